"""Verbs that only look at the plan."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from onward.bank.names import MARKERS, OPEN_STATES
from onward.base.errors import OnwardError, Problem, UsageError, did_you_mean
from onward.base.text import clip, some
from onward.plan.model import Milestone, Progress, Task, Wait
from onward.plan.view import Plan
from onward.project.workspace import Workspace
from onward.proof.evidence import Record

MAX_LISTED = 50


class Waiting(NamedTuple):
    id: str
    title: str
    waits: list[Wait]


class Next(NamedTuple):
    """With no `task`, `waiting` says what holds up the first of the `remaining` open tasks."""

    task: Task | None
    waiting: list[Waiting]
    remaining: int
    problems: list[Problem]


class Detail(NamedTuple):
    task: Task
    milestone: Milestone
    waits: list[Wait]
    dependants: list[str]
    brief: str | None  # the path of tasks/<id>.md, if there is one
    evidence: list[Record]


class Status(NamedTuple):
    """Counts cover the active milestones."""

    bank: str
    states: dict[str, int]
    proof: dict[str, int]
    ready: int
    in_progress: list[Task]
    blocked: list[Task]
    milestones: list[Progress]
    retired: int
    stages: list[dict[str, Any]]
    candidates: list[dict[str, Any]]
    problems: list[Problem]


def next_task(project: Workspace) -> Next:
    """The caller's work in progress, else the first ready task, else what each open task waits for."""
    plan = project.plan()
    problems = plan.problems()
    for task in own_tasks(project, plan) or project.with_proof(plan, plan.ready(limit=1)):
        return Next(task, [], plan.count_open(), problems)
    held = project.with_proof(plan, plan.tasks(states=OPEN_STATES, limit=MAX_LISTED))
    waiting = [Waiting(task.id, task.title, obstacles(plan, task)) for task in held]
    return Next(None, waiting, plan.count_open(), problems)


def show(project: Workspace, name: str) -> Detail:
    """All that is known about one task."""
    plan = project.plan()
    (task,) = project.with_proof(plan, [plan.task(name)])
    brief = project.bank.path(f"tasks/{task.id}.md")
    return Detail(
        task,
        plan.milestone(task.milestone),
        plan.waits(task) if task.is_open else [],
        [dependant.id for dependant in plan.dependants(task.id)],
        brief if os.path.exists(os.path.join(project.root, brief)) else None,
        project.evidence(task.id).records,
    )


def list_tasks(
    project: Workspace, *, all: bool = False, milestone: str | None = None, states: Sequence[str] = ()
) -> list[Task]:
    """The tasks of active milestones, in priority order. `all` adds those of retired ones."""
    plan = project.plan()
    states = [state.lower().replace("-", "_") for state in states]
    for state in states:
        if state not in MARKERS:
            message = f"{state} is not a state.{did_you_mean(state, MARKERS)}"
            raise UsageError(message, f"use one of {', '.join(MARKERS)}")
    named = plan.milestone(milestone).id if milestone else None
    return project.with_proof(plan, plan.tasks(states=states, milestone=named, retired=all or bool(named)))


def status(project: Workspace) -> Status:
    """Progress, with proven and claimed work told apart."""
    from onward.proof.ledger import Ledger

    plan, ledger = project.plan(), Ledger(project.bank)
    progress, completed = plan.progress(), plan.completed_ids()
    proof = {kind: len(ledger.with_proof(kind).intersection(completed)) for kind in ("proven", "waived")}
    held = [plan.tasks(states=[state], limit=MAX_LISTED) for state in ("in_progress", "blocked")]
    return Status(
        bank=project.bank.folder or ".",
        states={state: sum(each.states.get(state, 0) for each in progress) for state in MARKERS},
        proof=proof | {"claimed": len(completed) - sum(proof.values())},
        ready=plan.count_ready(),
        in_progress=project.with_proof(plan, held[0]),
        blocked=project.with_proof(plan, held[1]),
        milestones=progress,
        retired=plan.count_retired(),
        stages=plan.outlook("stages"),
        candidates=plan.outlook("candidates"),
        problems=plan.problems() + ledger.index.problems(),
    )


def next_command(task: Task | None, remaining: int = 0) -> str:
    """The command that takes the work on from here."""
    if not task:
        return "onward status" if remaining else 'onward add "TITLE" --check "COMMAND"'
    if task.is_open and task.state != "pending" and not task.checks:
        return f'onward edit {task.id} --check "COMMAND"'
    verb = {"pending": "start", "in_progress": "done", "blocked": "unblock"}.get(task.state)
    return f"onward {verb} {task.id}" if verb and task.is_open else "onward next"


def own_tasks(project: Workspace, plan: Plan) -> list[Task]:
    """Tasks in progress that the caller started, or else those that nobody did."""
    started = project.with_proof(plan, plan.tasks(states=["in_progress"]))
    usable = [task for task in started if not _is_duplicate(plan, task)]
    mine = [task for task in usable if task.owner and task.owner == project.actor]
    return mine or [task for task in usable if not task.owner]


def current_task(project: Workspace, plan: Plan) -> Task | None:
    """The task that a command means when it is given no ID."""
    tasks = own_tasks(project, plan)
    if len(tasks) > 1:
        message = f"several tasks are in progress: {some([task.id for task in tasks])}"
        raise OnwardError("which-task", message, "name the one that you mean")
    return tasks[0] if tasks else None


def obstacles(plan: Plan, task: Task) -> list[Wait]:
    """Everything that keeps an open task from being the caller's next."""
    found = []
    if task.state == "blocked":
        found.append(
            Wait(None, f"blocked: {clip(task.says('blocked') or task.notes, 200) or 'no reason given'}")
        )
    if task.owner:
        found.append(Wait(None, f"in progress with {task.owner}"))
    if _is_duplicate(plan, task):
        found.append(Wait(None, "another row has the same ID"))
    return found + plan.waits(task) or [Wait(None, "optional work, which starts only by name")]


def _is_duplicate(plan: Plan, task: Task) -> bool:
    return any(problem.rule == "duplicate-id" for problem in plan.errors_in(task.path, task.line))
