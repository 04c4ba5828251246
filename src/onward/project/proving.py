"""Starting a task, checking it and closing it with proof."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from onward.bank.layout import MILESTONES, TECH_STACK
from onward.base import git
from onward.base.errors import OnwardError
from onward.plan import rules
from onward.plan.model import Task
from onward.plan.view import Plan
from onward.project import reading
from onward.project.workspace import Workspace
from onward.proof.checks import Check, distinct, own_checks

if TYPE_CHECKING:
    from onward.proof.runs import Run, Runner
    from onward.proof.tree import Snapshot

Echo = Callable[[bytes], object]


class Checked(NamedTuple):
    task: Task | None
    runs: list[Run]


class Done(NamedTuple):
    task: Task
    runs: list[Run]
    next: Task | None


def start(project: Workspace, name: str | None = None, *, take: bool = False) -> Task:
    """Begin a task, by default the next one. `take` takes it over from whoever started it."""
    with project.writing() as writer:
        task = project.task(name) if name else reading.next_task(project).task
        if not task:
            raise OnwardError("nothing-ready", "no task is ready", "see why with `onward next`")
        rules.require_state(task, "start")
        _require_ready(project, writer.plan, task)
        if not take:
            _require_own(project, task)
        if task.owner != project.actor:
            writer.edit(task, state="in_progress")
            project.record(task.id, {"event": "start", "base": git.head(project.root)})
    return project.task(task.id)


def check(project: Workspace, name: str | None = None, *, echo: Echo | None = None) -> Checked:
    """Run a task's checks or, with no task named or in progress, the project's. A failure raises."""
    plan = project.plan()
    task = project.task(name) if name else reading.current_task(project, plan)
    runs = _run(project, task, checks_of(project, plan, task), echo, reuse=False)
    if task and not task.retired:
        project.record(task.id, *(run.record() for run in runs))
    _require_passed(task, runs, f"onward check {task.id}" if task else "onward check")
    return Checked(task, runs)


def done(project: Workspace, name: str | None = None, *, echo: Echo | None = None) -> Done:
    """Close a task once its checks pass on the present tree. This also proves a claimed row."""
    plan = project.plan()
    task = project.task(name) if name else reading.current_task(project, plan)
    if not task:
        raise OnwardError("which-task", "you have no task in progress", "name one: `onward done ID`")
    if task.proof in ("proven", "waived"):
        return Done(task, [], reading.next_task(project).task)
    checks = _closing_checks(project, plan, task)
    runs = _run(project, task, checks, echo, reuse=True)
    records = [run.record() for run in runs if not run.reused]
    if not all(run.passed for run in runs):
        project.record(task.id, *records, {"event": "failed"})
        _require_passed(task, runs, f"onward done {task.id}")
    with project.writing() as writer:
        task = project.task(task.id)
        if _closing_checks(project, writer.plan, task) != checks:
            message = f"the checks of {task.id} were changed while they ran"
            raise OnwardError("changed", message, f"run `onward done {task.id}` again")
        if task.state != "completed":
            writer.edit(task, state="completed")
        passes = [{"command": run.command, "folder": run.folder, "tree": run.tree} for run in runs]
        closed = {"event": "done", "proof": "proven", "commit": git.head(project.root), "checks": passes}
        project.record(task.id, *records, closed)
    return Done(project.task(task.id), runs, reading.next_task(project).task)


def checks_of(project: Workspace, plan: Plan, task: Task | None) -> list[Check]:
    """The task's own checks, then the project's. One that cannot be read stops everything."""
    unreadable = plan.errors_in(project.bank.path(TECH_STACK))
    if task:
        unreadable += [
            each for each in plan.errors_in(task.path, task.line) if each.rule == "unreadable-clause"
        ]
    for problem in unreadable:
        raise problem.refusal()
    own = own_checks(task.clauses.get("check", ()) if task else (), project.settings(), project.bank.home)
    if checks := distinct(own + [each for each in project.project_checks(plan) if each.moment == "task"]):
        return checks
    for_all = '`onward init --check "COMMAND"` adds one for every task'
    if not task:
        raise OnwardError("no-check", "the project has no check", for_all)
    fix = f'add one with `onward edit {task.id} --check "COMMAND"`; {for_all}'
    raise OnwardError("no-check", f"{task.id} has no check, so nothing can prove it", fix, task=task)


def _closing_checks(project: Workspace, plan: Plan, task: Task) -> list[Check]:
    rules.require_state(task, "finish")
    _require_ready(project, plan, task)
    _require_own(project, task)
    return checks_of(project, plan, task)


def _run(
    project: Workspace, task: Task | None, checks: list[Check], echo: Echo | None, *, reuse: bool
) -> list[Run]:
    runner = project.runner(task.id if task else "project", echo)
    before = runner.worktree.snapshot()
    return runner.run(_affected(project, task, checks, runner, before), before, reuse=reuse)


def _affected(
    project: Workspace, task: Task | None, checks: list[Check], runner: Runner, now: Snapshot
) -> list[Check]:
    """Leave out checks whose `paths` the task did not touch, unless that is unknown or leaves none."""
    from onward.base.globs import matcher

    starts = project.evidence(task.id).all("start") if task else []
    if not starts or not any(each.paths for each in checks):
        return checks
    changed = runner.worktree.changed_since(str(starts[0].get("base")), now)
    if changed is None:
        return checks

    def is_affected(each: Check) -> bool:
        wanted = matcher(each.paths)
        return any(map(wanted, changed)) or not any(map(wanted, now.files))

    return list(filter(is_affected, checks)) or checks


def _require_ready(project: Workspace, plan: Plan, task: Task) -> None:
    for problem in plan.errors_in(project.bank.path(MILESTONES), 1):
        raise problem.refusal()  # the file could not be read, so the milestone's dependencies are unknown
    rules.require_delivered(plan, task)


def _require_own(project: Workspace, task: Task) -> None:
    if task.owner and task.owner != project.actor:
        fix = f"pick another with `onward next`, or take it over with `onward start {task.id} --take`"
        raise OnwardError("not-yours", f"{task.id} is in progress with {task.owner}", fix)


def _require_passed(task: Task | None, runs: list[Run], again: str) -> None:
    for run in reversed(runs):
        if not run.passed:
            raise OnwardError("check-failed", *run.refusal(again), task=task, runs=runs)
