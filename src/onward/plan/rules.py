"""What may happen to a task."""

from __future__ import annotations

from collections.abc import Sequence

from onward.base.errors import OnwardError
from onward.base.text import some
from onward.plan.model import Task
from onward.plan.view import Plan

# Each verb, and the states that it may start from.
_ALLOWED = {
    "start": ("pending", "in_progress"),
    "finish": ("pending", "in_progress", "completed"),
    "block": ("pending", "in_progress", "blocked"),
    "unblock": ("blocked",),
    "cancel": ("pending", "in_progress", "blocked"),
    "supersede": ("pending", "in_progress", "blocked"),
    "edit": ("pending", "in_progress", "blocked", "completed"),
}


def require_state(task: Task, verb: str) -> None:
    if task.retired:
        message = f"{task.id} belongs to the retired milestone {task.milestone}, which is frozen"
        raise OnwardError("retired", message, 'plan new work with `onward add "TITLE"`')
    if task.state not in _ALLOWED[verb]:
        fix = f"run `onward unblock {task.id}` first" if task.state == "blocked" else "see `onward next`"
        if task.proof == "claimed" and verb == "start":
            fix = f"it is only claimed: prove it with `onward done {task.id}`, or reopen its row as `[ ]`"
        message = f"cannot {verb} {task.id}: it is {task.state.replace('_', ' ')}"
        raise OnwardError("wrong-state", message, fix)


def require_delivered(plan: Plan, task: Task) -> None:
    if waits := plan.waits(task):
        is_lost = " was " in waits[0].reason  # cancelled, superseded or retired without delivering
        repoint = f'wait for something else with `onward edit {task.id} --after ID`, or for nothing with `--after ""`'
        raise OnwardError(
            "open-dependency",
            f"{task.id} waits: {some([wait.reason for wait in waits])}",
            repoint if is_lost else f"deliver {waits[0].on} first, or change the dependency",
            waits=waits,
        )


def resolve_dependencies(plan: Plan, names: Sequence[str], waiter: str | None, milestone: str) -> list[str]:
    """The full IDs of `names`, if a task of `milestone` can wait for them without waiting for itself."""
    targets = []
    for name in names:
        known = plan.milestones(retired=True, only=name)
        targets.append(known[0].id if known else plan.task(name).id)
    closing = {waiter, milestone} - {None}
    for target in targets:
        if reached := closing.intersection(plan.upstream(target)):
            message = f"waiting for {target} would make a cycle through {reached.pop()}"
            raise OnwardError("dependency-cycle", message, "leave that dependency out")
    return list(dict.fromkeys(targets))


def next_milestone_id(taken: set[str], lanes: str = "M") -> str:
    """The number after the highest, so that no ID is used twice, in the first of `lanes` that has room."""
    for lane in lanes:
        numbers = [int(name[1:].partition("-")[0]) for name in taken if name[0] == lane]
        if (number := max(numbers, default=0) + 1) <= 99:
            return f"{lane}{number:02}"
    free = sorted(set("ABCDEFGHIJKLMNOPQRSTUVWXYZ") - {name[0] for name in taken})
    raise OnwardError(
        "lane-full", f"lane {lanes[-1]} has used all 99 IDs", f"choose a new lane letter: {some(free)}"
    )
