"""`start` and `done` in a repository of 20,000 files, with and without the time that git spends scanning it."""

import os
import statistics
import time

import onward
from bench.timing import BASELINE, ONWARD, Timing, commit_all, git, measure, once, report
from onward.proof.tree import Worktree

FILES = 20_000
TEST = "def test_{0}():\n    assert total([{0}]) == {0}\n\n"


def make_repository(root):
    for number in range(FILES):
        path = root / f"src/part{number // 100}/module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {number}\n")
    git(root, "init", "--quiet")
    onward.init(root)  # first, or it would make pytest a check
    (root / "test_cart.py").write_text("".join(map(TEST.format, range(100))))
    commit_all(root)
    git(root, "config", "user.name", "bench")
    git(root, "gc", "--quiet")


def run(folder):
    make_repository(root := folder / "large")
    project = onward.open(root)

    def task():
        return project.add("Work", checks=["true"], scope=["src/**", "test_*.py"]).id

    def done_after(path, text, *, commit=False):
        def prepare(number):
            name = project.start(task()).id
            with open(root / path, "a") as file:
                file.write(text.format(os.urandom(3).hex().translate(str.maketrans("abcdef0", "1234567"))))
            if commit:
                git(root, "commit", "--quiet", "--all", "-m", "Work")
            return [ONWARD, "done", name]

        return prepare

    print(f"{FILES:,} files")
    scan = measure(["git", "--no-optional-locks", "status", "--porcelain"], root)
    report("git status", scan)
    staging, looking = own_scans(project)
    rows = {  # `done` has git stage the tree before its checks, and look at it again after them
        "done, source changed": (done_after("src/part0/module0.py", "# {0}\n"), [staging, looking]),
        "done, source committed": (
            done_after("src/part0/module0.py", "# {0}\n", commit=True),
            [staging, looking],
        ),
        "done, a test added to 100": (done_after("test_cart.py", TEST), [staging, looking]),
        "start": (lambda number: [ONWARD, "start", task()], [staging]),
    }
    for label, (command, scans) in rows.items():
        whole = measure(command, root)
        strict = whole.ratio - len(scans) * scan.ratio
        remark = f"{whole.ratio:.1f}x in all; {strict:.1f}x less one `git status` a scan"
        report(label, Timing(whole.ratio - sum(scans), whole.megabytes), 12, remark)


def own_scans(project):
    """What git takes to stage the unchanged tree, and to look at it again."""
    worktree, samples = Worktree(project.bank), []
    before = worktree.snapshot()
    for _ in range(11):
        baseline, began = once(BASELINE, project.root)[0], time.perf_counter()
        with worktree.staged():
            staged = time.perf_counter()
        worktree.again(before)
        samples.append(((staged - began) / baseline, (time.perf_counter() - staged) / baseline))
    return map(statistics.median, zip(*samples, strict=True))
