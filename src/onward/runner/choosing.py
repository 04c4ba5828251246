"""What a run does next."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from onward.base.text import some
from onward.plan.model import Task
from onward.project import reading
from onward.project.workspace import Workspace
from onward.runner.stops import RESUME, Stop


class Scope(NamedTuple):
    """The tasks and milestones that were named. With neither, the active goal or else the whole plan."""

    tasks: list[str]
    milestones: list[str]

    def holds(self, task: Task) -> bool:
        return (
            not any(self)
            or task.id in self.tasks
            or task.milestone.partition("-")[0] in self.milestones
            or task.milestone in self.milestones
        )


def scope_of(project: Workspace, names: Sequence[str]) -> Scope:
    plan, scope = project.plan(), Scope([], [])
    for name in names:
        if found := plan.milestones(retired=True, only=name):
            scope.milestones.append(found[0].id)
        else:
            scope.tasks.append(plan.task(name).id)
    return scope


def workable(project: Workspace, scope: Scope) -> list[Task]:
    """The tasks that may be worked on now: the caller's own in progress, then the ready ones in order."""
    plan = project.plan()
    own = [task for task in reading.own_tasks(project, plan) if scope.holds(task) and not plan.waits(task)]
    ready = plan.ready() if any(scope) else reading.ready_tasks(project, plan)
    named = [
        task for name in scope.tasks if (task := plan.task(name)).state == "pending" and not plan.waits(task)
    ]
    held = reading.claimed(project, plan)
    found = {task.id: task for task in [*own, *filter(scope.holds, ready), *named]}
    return [task for task in found.values() if task.id not in held]


def closable(project: Workspace, scope: Scope, skipped: Collection[str] = ()) -> list[str]:
    """Milestones with no open row. Unless named, one counts only if Onward proved some of its work."""
    plan, found = project.plan(), []
    for name in scope.milestones if any(scope) else reading.next_task(project).closable:
        tasks = plan.tasks(milestone=name)
        if tasks and name not in skipped and not any(task.is_open for task in tasks):
            proofs = {task.proof for task in project.with_proof(plan, tasks)}
            found += [name] if any(scope) or proofs & {"proven", "waived"} else []
    return found


def stuck(results: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """The subjects of these results that ended blocked, each with its cause."""
    return {each["subject"]: each["detail"] for each in results if each["outcome"] == "blocked"}


def require_one_in_progress(project: Workspace, scope: Scope) -> None:
    """Their changes would be mixed in one tree."""
    own = [task.id for task in reading.own_tasks(project, project.plan()) if scope.holds(task)]
    if len(own) > 1:
        message = f"several tasks are in progress: {some(own)}"
        raise Stop("several-in-progress", message, "name one: `onward run ID`")


def ending(project: Workspace, scope: Scope, stuck: Mapping[str, str]) -> Stop:
    """Why there is nothing more to do. `stuck` says what kept each milestone from closing."""
    plan = project.plan()
    for name in closable(project, scope) if stuck else ():
        if name in stuck:
            message = f"{name} cannot be closed: {stuck[name]}"
            return Stop("closure-failed", message, f"see to that; then {RESUME}")
    if any(scope):
        tasks = [task for task in plan.tasks() if task.is_open and scope.holds(task)]
        waits = [(task.id, reading.obstacles(plan, task)) for task in project.with_proof(plan, tasks)]
    else:
        waits = [(each.id, each.waits) for each in reading.next_task(project).waiting]
        waits = [each for each in waits if plan.milestone(plan.task(each[0]).milestone).kind != "option"]
    if not waits:
        return Stop("finished", "nothing is left to do", "onward status")
    reasons = [f"{name} ({causes[0].reason})" for name, causes in waits]
    return Stop("blocked", f"only blocked or waiting tasks are left: {some(reasons, 3)}", "onward inbox")
