"""Taking and releasing tasks across the worktrees of a repository."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.plan.model import Task
from onward.project.workspace import Workspace
from onward.proof.claims import HOURS, Claims


class Released(NamedTuple):
    task: Task
    holder: str


@contextmanager
def taking(project: Workspace) -> Iterator[Callable[..., None]]:
    """Hold off other worktrees while a task is chosen. The function claims one, by default for this checkout."""
    claims, hours = Claims(project.bank), project.settings().table("claims", hours=HOURS)["hours"]
    if hours <= 0:
        raise project.settings().invalid("hours in [claims] must be above 0")
    with claims.changing() as held:

        def take(subject: str, checkout: str = "") -> None:
            held[subject] = claims.new(subject, project.actor, hours, checkout)

        yield take


def release(project: Workspace, name: str) -> Released:
    """End a task's claim, whoever holds it. If it is in progress here, it becomes pending. No work is undone."""
    with Claims(project.bank).changing() as held, project.writing() as writer:
        task = project.task(name)
        if not task.owner and task.state != "in_progress":
            raise OnwardError("not-claimed", f"nobody holds {task.id}", "see `onward status`")
        held.pop(task.id, None)
        if task.state == "in_progress":
            writer.edit(task, state="pending")
            project.record(task.id, {"event": "stop", "state": "pending"})
    return Released(project.task(task.id), task.owner or "nobody")
