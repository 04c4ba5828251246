"""Every command that writes, shows or tidies notes: in banks of three sizes, then in awkward shapes."""

import itertools
import json
import random

import onward
from bench.timing import ONWARD, commit_all, git, measure, report
from onward.memory.citing import cite
from onward.memory.notes import Note, render

MODULES = 20
LATIN, HAN = "abcdefghiklmnoprstuvw", [chr(0x4E00 + number * 7) for number in range(2500)]
CYRILLIC = "абвгдежзиклмнопрстуфё"


def sentences(count, letters=LATIN, gap=" ", longest=9):
    """Texts of 30 words, as frequent as Zipf's law has them."""
    chance = random.Random(count)
    words = ["".join(chance.choices(letters, k=chance.randint(longest // 3, longest))) for _ in range(6000)]
    drawn = chance.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=count * 30)
    return [gap.join(drawn[start : start + 30]) for start in range(0, len(drawn), 30)]


def source(module, functions):
    return "\n\n".join(f"def step_{n}(value):\n    return value * {module} + {n}\n" for n in range(functions))


def make(folder, notes):
    """A bank with a little source. `notes` gets the root, and gives `Note`s of which one is `note-0`."""
    (folder / "src").mkdir(parents=True)
    for module in range(MODULES):
        (folder / f"src/part_{module}.py").write_text(source(module, 80))
    git(folder, "init", "--quiet")
    onward.init(folder)
    for note in notes(folder.resolve()):
        file = folder / f"onward/notes/{note.id}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(render(note._replace(created="2026-01-01")))
    commit_all(folder)
    return folder


def numbered(texts):
    return [Note(f"note-{number}", text) for number, text in enumerate(texts)]


def usual(root, count):
    """Every fifth note cites a function."""
    anchors = itertools.cycle(cite(str(root), [f"src/part_{module}.py::step_7" for module in range(MODULES)]))
    for number, note in enumerate(numbered(sentences(count))):
        yield note if number % 5 else note._replace(anchors=[next(anchors)])


def deep(root, count):
    for number, note in enumerate(numbered(sentences(count))):
        yield note._replace(id="".join(f"{number >> bit & 1}/" for bit in range(10)) + "a/" * 2 + note.id)


def large(root, count):
    """One note in 400 has 200 KB."""
    texts = sentences(count * 4)
    long = ["\n\n".join(texts[count + start :][:950]) for start in range(0, count, 400)]
    return numbered(long + texts[len(long) : count])


def one_file(root, count):
    """Each note cites its own function of one file."""
    from onward.memory.anchors import Anchor
    from onward.memory.passages import Source

    (root / "src/all.py").write_text(text := source(99, count))
    file = Source("src/all.py", text.encode())
    for at, note in enumerate(numbered(sentences(count))):
        lines = at * 2, at * 2 + 2
        anchor = Anchor(file.path, f"step_{at}", hash=file.hash(*lines), quote=file.text(*lines))
        yield note._replace(anchors=[anchor])


def one_file_changed(root, count):
    yield from one_file(root, count)
    (root / "src/all.py").write_text(source(98, count))


def one_file_moved(root, count):
    yield from one_file(root, count)
    (root / "src/all.py").rename(root / "src/moved.py")


def linked(root, count):
    """Ten links from each note, and one to the first."""
    chance = random.Random(0)
    for note in numbered(sentences(count)):
        links = [f"[[note-{number}]]" for number in (0, *chance.sample(range(count), 10))]
        yield note._replace(text=f"{note.text} {' '.join(links)}")


def alike(root, count):
    texts = sentences(10)
    return numbered(f"{texts[number % 10]} case{number}" for number in range(count))


def foreign(root, count):
    return numbered(sentences(count // 2, HAN, "", 3) + sentences(count // 2, CYRILLIC))


SHAPES = {
    "in folders 12 deep": deep,
    "a few of 200 KB": large,
    "all citing one file": one_file,
    "all stale": one_file_changed,
    "all citing a file that moved": one_file_moved,
    "11 links in each": linked,
    "near-duplicates of ten": alike,
    "Chinese and Russian": foreign,
}


def time_verbs(bank, count):
    text, fresh = sentences(count)[0][:100], iter(sentences(99, CYRILLIC))
    project = onward.open(bank)

    def row(label, *words, target=None, runs=2):
        def command(run):
            return [ONWARD, *(word(run) if callable(word) else word for word in words)]

        report(label, measure(command, bank, runs=runs), target if count == 10_000 else None)

    def decided(run):
        name = project.new_trace("Choose a store").trace.id
        for step in ("orient", "inspect", "decide"):
            project.log_step(name, step, next(fresh))
        return name

    def with_news(run):
        project.remember(next(fresh))
        return "inbox"

    row("inbox", "inbox", target=10, runs=5)
    row("inbox after a new note", with_news)
    row("tidy", "tidy")
    row("show NOTE", "show", "note-0")
    row("show --links", "show", "note-0", "--links")
    row("show FILE --links", "show", "src/part_1.py", "--links")
    row("remember", "remember", text, target=12, runs=5)
    row("remember --cite", "remember", text, "--cite", "src/part_1.py::step_9", target=12, runs=5)
    row("remember --private", "remember", text, "--private", target=12)
    row("note confirm", "note", "confirm", "note-0")
    row("note dispute", "note", "dispute", "note-5", "It is wrong")
    row("note supersede", "note", "supersede", lambda run: f"note-{10 + run * 5}", text)
    row("note retire", "note", "retire", lambda run: f"note-{11 + run * 5}")
    row("handoff", "handoff", text)
    row("trace new", "trace", "new", "Choose a store")
    row("trace log", "trace", "log", decided(0), "inspect", text)
    row("trace promote", "trace", "promote", decided)


def time_shape(bank):
    said = next(bank.rglob("note-0.md")).read_text().rpartition("---\n")[2][:150]
    event = {"hook_event_name": "UserPromptSubmit", "prompt": said, "cwd": str(bank)}
    commands = (
        ["recall", said],
        ["hook", "claude"],
        ["inbox"],
        ["show", "note-0", "--links"],
        ["remember", said],
    )
    return [measure([ONWARD, *words], bank, runs=1, stdin=json.dumps(event)) for words in commands]


def run(folder):
    for count in (1000, 10_000):
        print(f"{count:,} notes")
        time_verbs(make(folder / f"notes-{count}", lambda root, count=count: usual(root, count)), count)
    print(f"{'2,000 notes':<34} recall    hook   inbox   links remember")
    for label, shape in SHAPES.items():
        timings = time_shape(make(folder / shape.__name__, lambda root, shape=shape: shape(root, 2000)))
        ratios = "".join(f"{timing.ratio:7.1f}x" for timing in timings)
        print(f"  {label:<31}{ratios} {max(timing.megabytes for timing in timings):5.0f} MB", flush=True)
