"""Checks that run on after the command that began them has returned."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

from onward.base import system
from onward.base.errors import OnwardError
from onward.base.files import remove, write_atomic
from onward.base.lock import locked
from onward.plan.model import Task
from onward.project.workspace import Workspace
from onward.proof.checks import Check
from onward.proof.runs import Run
from onward.proof.tree import Snapshot


class Detached(NamedTuple):
    task: Task
    pid: int


def detach(project: Workspace, name: str | None = None) -> Detached:
    """Begin a task's checks in a process of their own. `done` picks up the result."""
    import subprocess

    from onward.project import claiming, proving, reading

    task = reading.named_or_current(project, name, "check --detach")
    claiming.require_here(project, task)
    proving.checks_of(project, project.plan(), task)
    if project.confine:
        raise OnwardError("confined", "a confined check cannot be detached", f"run `onward check {task.id}`")
    require_idle(project, task)
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, project.start_folder, task.id, project.actor],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        **system.APART,
    )
    assert child.stdout
    with child.stdout:
        if not child.stdout.readline():
            raise OnwardError("not-detached", "the checks could not be detached", "run them without --detach")
    return Detached(task, child.pid)


def require_idle(project: Workspace, task: Task, wait: float = 0) -> None:
    """Refuse while the task's detached checks run, after waiting up to `wait` seconds for their end."""
    if os.path.exists(lock := _place(project, task.id, "lock")):
        try:
            with locked(lock, wait):
                pass
        except OnwardError:
            fix = f"change no file, and run `onward done {task.id} --wait 100`"
            raise OnwardError("check-running", f"the checks of {task.id} are still running", fix) from None


def take_failure(project: Workspace, task: Task, checks: Sequence[Check], now: Snapshot) -> Run | None:
    """The failure of a detached run on this tree, once. Passes are reused like any others."""
    try:
        with open(location := _place(project, task.id, "json")) as file:
            run = Run(*json.load(file))
    except (OSError, ValueError, TypeError):
        return None
    remove(location)
    current = [(check.command, check.folder, now.fingerprint(check.paths)) for check in checks]
    return run._replace(reused=True) if (run.command, run.folder, run.tree) in current else None


def _place(project: Workspace, subject: str, suffix: str) -> str:
    return os.path.join(project.bank.scratch("detached"), f"{subject}.{suffix}")


def _main(folder: str, name: str, actor: str) -> None:
    from onward.project import proving

    project = Workspace(folder, actor=actor)
    with locked(_place(project, name, "lock"), 1):
        remove(_place(project, name, "json"))
        print("running", flush=True)
        try:
            proving.run_checks(project, project.task(name), None)
        except OnwardError as error:
            runs = error.details.get("runs")
            if isinstance(runs, list) and runs[-1].outcome in ("failed", "timeout"):
                write_atomic(_place(project, name, "json"), json.dumps(runs[-1]).encode())


if __name__ == "__main__":
    _main(*sys.argv[1:])
