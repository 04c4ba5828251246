"""Lint of banks with 1,000 files, as notes and as tasks with their evidence."""

import random
import shutil

from bench.tasks import make_bank
from bench.timing import ONWARD, commit_all, measure, report
from onward.memory.citing import cite
from onward.memory.notes import Note, render

# notes, finished tasks (one evidence file each)
SHAPES = [(0, 10), (1000, 10), (500, 500), (0, 1000)]


def make_project(root, notes, finished):
    """Every note cites a function, and AGENTS.md cites a path and a symbol for each source file."""
    make_bank(root, 2 * finished)
    words = [f"{first}{second}" for first in ("cart", "tax", "ship", "pay", "user") for second in range(400)]
    choose = random.Random(1).sample
    (root / "src").mkdir()
    (root / "onward/notes").mkdir(exist_ok=True)
    for part in range(50):
        functions = (f"def step_{part}_{step}(x):\n    return x + {step}\n\n\n" for step in range(20))
        (root / f"src/part{part}.py").write_text("".join(functions))
        with open(root / "AGENTS.md", "a") as file:
            file.write(f"\n- `src/part{part}.py` starts at `step_{part}_0()`.\n")
    for number in range(notes):
        anchors = cite(str(root), [f"src/part{number % 50}.py::step_{number % 50}_{number // 50}"])
        note = Note(f"note-{number}", " ".join(choose(words, 30)), anchors=anchors)
        (root / f"onward/notes/{note.id}.md").write_text(render(note))
    commit_all(root)


def run(folder):
    for notes, finished in SHAPES:
        root = folder / f"lint-{notes}-{finished}"
        make_project(root, notes, finished)

        def cold(number, root=root):
            shutil.rmtree(root / "onward/.cache", ignore_errors=True)
            return [ONWARD, "lint"]

        print(f"{notes:,} notes, {finished:,} evidence files")
        report("lint", measure([ONWARD, "lint"], root, runs=5), 60)
        report("lint, no cache", measure(cold, root, runs=3))
