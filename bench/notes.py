"""Writing, showing and tidying notes, in a small bank and a large one."""

import random

import onward
from bench.timing import ONWARD, commit_all, measure, report
from onward.memory.citing import cite
from onward.memory.notes import Note, render

MODULES = 20


def generate(folder, count):
    """A bank in which every fifth note cites a function. Returns the ID of one that does."""
    chance = random.Random(count)
    words = ["".join(chance.choices("abcdefghiklmnoprstuvw", k=chance.randint(3, 9))) for _ in range(6000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    (folder / "src").mkdir(parents=True)
    for module in range(MODULES):
        functions = (
            f"def step_{number}(value):\n    return value * {module} + {number}\n" for number in range(80)
        )
        (folder / f"src/part_{module}.py").write_text("\n\n".join(functions))
    commit_all(folder)
    onward.init(folder)
    anchors = cite(str(folder.resolve()), [f"src/part_{module}.py::step_7" for module in range(MODULES)])
    (folder / "onward/notes").mkdir()
    drawn = chance.choices(words, weights, k=count * 30)
    for number in range(count):
        cited = [] if number % 5 else [anchors[number // 5 % MODULES]]
        note = Note("", " ".join(drawn[number * 30 : number * 30 + 30]), anchors=cited, created="2026-01-01")
        (folder / f"onward/notes/note-{number}.md").write_text(render(note))
    commit_all(folder)
    return "note-0", " ".join(drawn[:15])


def run(folder):
    for count in (100, 10_000):
        bank = folder / f"notes-{count}"
        name, text = generate(bank, count)
        print(f"{count:,} notes")
        target = 12 if count == 10_000 else None
        report("remember", measure([ONWARD, "remember", text], bank), target)
        report(
            "remember --cite",
            measure([ONWARD, "remember", text, "--cite", "src/part_1.py::step_9"], bank),
            target,
        )
        report("remember --private", measure([ONWARD, "remember", text, "--private"], bank), target)
        report("show NOTE", measure([ONWARD, "show", name], bank))
        report("note confirm", measure([ONWARD, "note", "confirm", name], bank, runs=5))
        report("handoff", measure([ONWARD, "handoff", text], bank, runs=5))
        report("show --links", measure([ONWARD, "show", name, "--links"], bank, runs=3))
        report("inbox", measure([ONWARD, "inbox"], bank, runs=3))
        report("tidy", measure([ONWARD, "tidy"], bank, runs=3))
