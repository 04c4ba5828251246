"""Recall, the prompt hook and the brief, over stores of generated notes."""

import itertools
import json
import os
import random
import shutil

import onward
from bench.tasks import make_bank
from bench.timing import ONWARD, commit_all, measure, report
from onward.memory.citing import cite
from onward.memory.notes import Note, render

SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
FILLERS = ("the", "a", "of", "is", "to", "and", "when", "in")


def make_notes(root, count):
    """Notes of about 60 words, as frequent as Zipf's law has them. Each cites a function. Returns their texts."""
    chance = random.Random(count)
    words = ["".join(chance.choices(SYLLABLES, k=3)) for _ in range(20_000)]
    shares = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(words))))
    (root / "src").mkdir()
    for number in range(50):
        functions = (f"def step{n}(cart):\n    return cart.total * {n} + {number}\n\n\n" for n in range(40))
        (root / f"src/part{number}.py").write_text("".join(functions))
    anchors = [cite(str(root), [f"src/part{number % 50}.py::step{number // 50}"]) for number in range(200)]
    (root / "onward/notes").mkdir()
    texts = []
    for number in range(count):
        said = chance.choices(words, cum_weights=shares, k=40)
        texts.append(
            " ".join(f"{word} {chance.choice(FILLERS)}" if n % 2 else word for n, word in enumerate(said))
        )
        note = Note(
            "", texts[-1], created="2027-01-01T00:00:00Z", tags=said[:2], anchors=anchors[number % 200]
        )
        (root / f"onward/notes/{said[0]}-{number}.md").write_text(render(note))
    commit_all(root)
    return texts


def in_new_sessions(event):
    """A hook's input for each run. A note is shown only once in a session."""
    return lambda number: json.dumps(event | {"session_id": os.urandom(6).hex()})


def time_store(folder, count):
    root = folder / f"notes-{count}"
    pending = make_bank(root, 1000)
    texts = make_notes(root, count)
    onward.open(root).start(pending[0])
    question = " ".join(texts[7].split()[:12])

    def row(label, command, target=None, **options):
        report(label, measure(command, root, **options), target)

    def hook(label, prompt, target=None, **options):
        event = {"hook_event_name": "UserPromptSubmit", "cwd": str(root), "prompt": prompt}
        row(
            f"prompt hook, {label}",
            [ONWARD, "hook", "claude"],
            target,
            stdin=in_new_sessions(event),
            **options,
        )

    def cold(number):
        shutil.rmtree(root / "onward/.cache")
        return [ONWARD, "recall", question]

    def edited(number):
        (root / "onward/notes/edited.md").write_text(f"{texts[number]} {number}")
        return [ONWARD, "recall", question]

    print(f"{count:,} notes, 1,000 tasks")
    row("cold index", cold, 150 if count == 5000 else None, runs=2)
    row("recall, anchors rechecked", [ONWARD, "recall", question], 7 if count == 5000 else None)
    row("recall, 5,000 words", [ONWARD, "recall", " ".join(texts[:84])], runs=3)
    row("recall after an edit", edited, runs=3)
    target = 6 if count > 5000 else 4.5
    hook("with notes", question, target)
    hook("silent", "How long should I boil an egg for a runny yolk?", target)
    hook("5,000 words", ". ".join(texts[:84]), runs=3)
    row("brief", [ONWARD, "brief"])


def run(folder):
    for count in (100, 5000, 10_000):
        time_store(folder, count)
