"""What `--parallel 4` gains with a worker of fixed latency, and what claims cost `next`."""

import os
import shutil

import onward
from bench.timing import ONWARD, commit_all, git, measure, once, report

TASKS = 12
LATENCIES = (5, 0)  # seconds; the second shows Onward's own time
CLAIMS = 20
WORKER = r"sleep %d; touch $(grep -oP -m1 '^Task .*: Make \K\w+').txt"


def run(folder):
    print(f"{TASKS} independent tasks on {os.cpu_count()} cores")
    for latency in LATENCIES if shutil.which("bwrap") else ():
        seconds = []
        for width in (1, 4):
            root = _project(folder / f"run-{latency}-{width}", TASKS)
            words = ["run", "--no-review", "--parallel", width, "--command", WORKER % latency]
            seconds.append(once([ONWARD, *words], root)[0])
            if [task.proof for task in onward.open(root).list()] != ["proven"] * TASKS:
                raise SystemExit("the run left a task unproven")
        gain = seconds[0] / seconds[1]
        verdict = f"target 3: {'met' if gain >= 3 else 'MISSED'}" if latency else ""
        print(
            f"  worker of {latency} s: serial {seconds[0]:.1f} s, parallel {seconds[1]:.1f} s, {gain:.2f}x  {verdict}"
        )
    root = _project(folder / "claims", 200)
    report("next, one checkout", measure([ONWARD, "next"], root), 5)
    git(root, "worktree", "add", "--quiet", "--detach", folder / "side")
    side = onward.open(folder / "side")
    for task in side.list()[:CLAIMS]:
        side.start(task.id)
    report(f"next, {CLAIMS} claims elsewhere", measure([ONWARD, "next"], root), 5)
    report("dispatch", measure([ONWARD, "dispatch", "--worktrees"], root))


def _project(root, count):
    root.mkdir()
    git(root, "init", "--quiet")
    git(root, "config", "user.name", "bench")
    git(root, "config", "user.email", "bench@example.com")
    onward.init(root)
    project = onward.open(root)
    for number in range(count):
        project.add(f"Make part{number}", checks=[f"test -f part{number}.txt"])
    commit_all(root)
    return root
