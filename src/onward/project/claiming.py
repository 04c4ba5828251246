"""Taking and releasing tasks across the worktrees of a repository."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.plan.model import Task
from onward.project.workspace import Workspace
from onward.proof.claims import HOURS, Claims

WORKTREES = ".onward-worktrees"  # where subagents work
_brought_in: set[tuple[str, str]] = set()  # the checkouts and tasks that this process is accepting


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


def release(project: Workspace, name: str | None = None) -> Released:
    """End a task's claim, whoever holds it. If it is in progress here, it becomes pending. No work is undone."""
    from onward.project.reading import named_or_current

    with Claims(project.bank).changing() as held, project.writing() as writer:
        task = named_or_current(project, name, "release")
        if not task.owner and task.state != "in_progress":
            raise OnwardError("not-claimed", f"nobody holds {task.id}", "see `onward status`")
        held.pop(task.id, None)
        if task.state == "in_progress":
            writer.edit(task, state="pending")
            project.record(task.id, {"event": "stop", "state": "pending"})
    return Released(project.task(task.id), task.owner or "nobody")


def is_sent_away(project: Workspace, name: str) -> bool:
    """Whether the task is with a subagent that has a worktree."""
    return bool((project.evidence(name).last("dispatched", "stop", "done") or {}).get("worktree"))


def require_here(project: Workspace, task: Task) -> None:
    """Refuse to judge this checkout for a task whose work is in a subagent's worktree."""
    there = os.path.join(project.root, WORKTREES, task.id)
    if task.state != "in_progress" or not os.path.isdir(there) or (project.root, task.id) in _brought_in:
        return
    if is_sent_away(project, task.id):
        fix = (
            f"finish the work there, then run `onward dispatch accept {task.id}`; "
            f"or take the task back with `onward release {task.id}`"
        )
        raise OnwardError("in-worktree", f"the work on {task.id} is not here but in {there}", fix)


@contextmanager
def counted_here(project: Workspace, name: str) -> Iterator[None]:
    """For as long as the checkout has the changes of the task's worktree."""
    _brought_in.add((project.root, name))
    try:
        yield
    finally:
        _brought_in.discard((project.root, name))
