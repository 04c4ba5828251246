"""Banks and repositories of awkward shapes, each at one size and at ten times that."""

import onward
from bench.tasks import make_bank
from bench.timing import ONWARD, commit_all, measure, report
from onward.bank.history import record_text

PROSE = "The cart keeps its total in cents, and `total()` rounds half up; see [the notes](product.md).\n"


def long_specifications(root, scale):
    path = root / "onward/memory-bank/milestone.md"
    path.write_text(
        path.read_text().replace("Build it.\n", "Build it.\n\n" + (PROSE * 13 + "\n") * scale * 5)
    )
    return f"milestone.md of {path.stat().st_size // 1000} kB"


def retired_records(root, scale):
    (folder := root / "onward/docs/history").mkdir(parents=True)
    for number in range(200 * scale):
        name = f"{'ABCDEFGHIJKLOPQRSTUVW'[number // 99]}{number % 99 + 1:02}"
        rows = "".join(f"| {name}.{row} Old work {row} | `[+]` | Check: `true` |\n" for row in range(5))
        said = {"Milestone": name, "Outcome": "completed", "Review": "passed"}
        (folder / f"status-{name}.md").write_text(
            record_text(name, "Old", said, f"## {name} - Old\n\n{PROSE}", rows)
        )
    return f"{200 * scale:,} retired records"


def many_files(root, scale):
    for number in range(10_000 * scale):
        if number % 100 == 0:
            (folder := root / f"src/part{number // 100}").mkdir(parents=True)
        (folder / f"file{number}.txt").write_text(f"{number}\n")
    return f"{10_000 * scale:,} source files"


def time_shape(root, shape, scale):
    pending = make_bank(root, 200)
    print(shape(root, scale))
    commit_all(root)
    project = onward.open(root)

    def done(number):
        project.start(pending[number])
        (root / "work.txt").write_text(str(number))
        return [ONWARD, "done"]

    for words in (["next"], ["status"], ["brief"], ["recall", "cart total"], ["add", "More"]):
        report(words[0], measure([ONWARD, *words], root, runs=5))
    report("done", measure(done, root, runs=5))
    report("git status, for comparison", measure(["git", "status", "--porcelain"], root, runs=5))


def run(folder):
    for shape in (long_specifications, retired_records, many_files):
        for scale in (1, 10):
            time_shape(folder / f"{shape.__name__}-{scale}", shape, scale)
