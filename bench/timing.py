"""Timing a process against the interpreter's own start-up, in the same moments."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ONWARD = str(Path(sys.executable).parent / "onward")
BASELINE = [sys.executable, "-c", "pass"]

# A child's peak memory includes its parent's at the fork, so a small parent of its own starts it.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Timing(NamedTuple):
    ratio: float
    megabytes: float


def once(command, folder, stdin=""):
    """Seconds and peak megabytes of a command that must succeed."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, cwd=folder, env=env, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return tuple(map(float, done.stdout.split()))


def measure(command, folder, *, runs=11, stdin=""):
    """The median of `runs` after one warm-up, over the median of a baseline run before each.

    `command` may be a function of the run's number, which can also prepare that run. So may `stdin`.
    """
    samples = []
    for number in range(runs + 1):
        words = command(number) if callable(command) else command
        given = stdin(number) if callable(stdin) else stdin
        time.sleep(0.06)  # files that were just written are read twice, to be sure; people are slower
        samples.append((once(BASELINE, folder)[0], *once(words, folder, given)))
    baselines, seconds, megabytes = zip(*samples[1:], strict=True)
    return Timing(statistics.median(seconds) / statistics.median(baselines), max(megabytes))


def report(label, timing, target=None, remark=""):
    verdict = "" if target is None else f"target {target:g}: {'met' if timing.ratio <= target else 'MISSED'}"
    print(f"  {label:<34}{timing.ratio:7.1f}x {timing.megabytes:5.0f} MB  {verdict:<20}{remark}", flush=True)


def git(folder, *words):
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def commit_all(folder):
    """Commit, then let git's index settle so that it trusts the files' times."""
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "-m", "Generate")
    time.sleep(1.1)
    git(folder, "status")
