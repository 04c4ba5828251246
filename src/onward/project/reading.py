"""Which task comes next, and what holds up the others."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onward.bank.names import AGGREGATE, OPEN_STATES
from onward.base.errors import OnwardError, Problem
from onward.base.text import clip, some
from onward.plan.model import Task, Wait
from onward.plan.view import Plan
from onward.project.workspace import Workspace, steady
from onward.proof.claims import Claim, Claims

MAX_LISTED = 50
_GOAL = "memory-bank/goal.txt"  # `bank.goals.ACTIVE`, whose module most commands need not load
_CLOSABLE = f"""SELECT id FROM milestones m WHERE retired = 0 AND id != '{AGGREGATE}'
    AND NOT EXISTS (SELECT 1 FROM tasks WHERE path = m.path AND state IN {OPEN_STATES})
    AND EXISTS (SELECT 1 FROM tasks WHERE path = m.path)
    AND NOT EXISTS (SELECT 1 FROM problems WHERE path = m.path AND severity = 'error')
    AND id NOT IN (SELECT substr(id, 1, instr(id, '-') - 1) FROM milestones WHERE kind = 'amend')
    ORDER BY rank"""


class Waiting(NamedTuple):
    id: str
    title: str
    waits: list[Wait]


class Next(NamedTuple):
    """With no `task`, `waiting` says what holds up the first of the `remaining` open tasks.

    `closable` are the milestones with no open row. `remarks` tell of them, and of the active goal.
    """

    task: Task | None
    waiting: list[Waiting]
    remaining: int
    problems: list[Problem]
    closable: list[str]
    remarks: list[str]
    command: str


class Course(NamedTuple):
    """What the active goal leaves open: its `milestones`, in order."""

    milestones: list[str]
    remarks: list[str]
    problems: list[Problem]
    idle_command: str


@steady
def next_task(project: Workspace) -> Next:
    """The caller's work in progress, else the first ready task, else what each open task waits for."""
    plan = project.plan()
    course, remaining = _course(project, plan), plan.count_open()
    problems = (course.problems if course else []) + plan.problems()
    closable = [name for name in _closable(plan) if not course or name in course.milestones]
    remarks = course.remarks if course else []
    closing = f"onward milestone review {closable[0]}" if closable else ""
    for task in own_tasks(project, plan) or project.with_proof(plan, _free(project, plan, course, 1)):
        remarks += [f"Every row of {some(closable, 3)} is closed: {closing}"] * bool(closable)
        remarks += _before_closing(project, plan, closable)
        return Next(task, [], remaining, problems, closable, remarks, next_command(task))
    names: Sequence[str | None] = course.milestones if course else [None]
    held = [
        task for name in names for task in plan.tasks(states=OPEN_STATES, milestone=name, limit=MAX_LISTED)
    ]
    waiting = [
        Waiting(task.id, task.title, obstacles(plan, task))
        for task in project.with_proof(plan, held[:MAX_LISTED])
    ]
    remarks += [f"Every row of {some(closable, 3)} is closed."] * bool(closable)
    remarks += _before_closing(project, plan, closable)
    command = closing or (course.idle_command if course else next_command(None, remaining))
    if not closing and any(task.state == "blocked" for task in held):
        command = "onward inbox"
    if course and course.milestones and not (held or closable):
        command = f'onward add "TITLE" --milestone {course.milestones[0]} --check "COMMAND"'
    return Next(None, waiting, remaining, problems, closable, remarks, command)


def ready_tasks(project: Workspace, plan: Plan) -> list[Task]:
    """Every task that could start now, within the active goal and in its order."""
    return project.with_proof(plan, _free(project, plan, _course(project, plan), -1))


def claimed(project: Workspace, plan: Plan) -> dict[str, Claim]:
    """The open tasks that other worktrees hold."""
    sql = f"SELECT 1 FROM tasks WHERE id = ? AND state IN {OPEN_STATES} AND NOT retired"
    return Claims(project.bank).elsewhere(lambda name: bool(plan.index.query(sql, name)))


def command_after(project: Workspace, finished: Task, following: Task | None) -> str:
    """What comes after closing a task: its milestone's end, if that was the last row."""
    if finished.milestone in _closable(project.plan()):
        return f"onward milestone review {finished.milestone}"
    return next_command(following) if following else next_task(project).command


def next_command(task: Task | None, remaining: int = 0, *, waits: Sequence[Wait] = ()) -> str:
    """The command that takes the work on from here."""
    if not task:
        return "onward status" if remaining else 'onward add "TITLE" --check "COMMAND"'
    if task.state == "pending" and (waits or task.owner):
        return "onward next"
    if task.state == "blocked" and task.says("blocked").startswith("budget spent"):
        return "onward brief"  # only a person can grant more, so `unblock` would go in a circle
    if task.is_open and task.state != "pending" and not task.checks:
        return f'onward edit {task.id} --check "COMMAND"'
    verb = {"pending": "start", "in_progress": "done", "blocked": "unblock"}.get(task.state)
    return f"onward {verb} {task.id}" if verb and task.is_open else "onward next"


def own_tasks(project: Workspace, plan: Plan) -> list[Task]:
    """Tasks in progress that the caller started, or else those that nobody did and that wait for nothing."""
    started = project.with_proof(plan, plan.tasks(states=["in_progress"]))
    usable = [task for task in started if not _is_duplicate(plan, task)]
    mine = [task for task in usable if task.owner and task.owner == project.actor]
    return mine or [task for task in usable if not task.owner and not plan.waits(task)]


def current_task(project: Workspace, plan: Plan) -> Task | None:
    """The task that a command means when it is given no ID."""
    tasks = own_tasks(project, plan)
    if len(tasks) > 1:
        message = f"several tasks are in progress: {some([task.id for task in tasks])}"
        raise OnwardError("which-task", message, "name the one that you mean")
    return tasks[0] if tasks else None


def named_or_current(project: Workspace, name: str | None, command: str) -> Task:
    if task := project.task(name) if name else current_task(project, project.plan()):
        return task
    raise OnwardError("which-task", "you have no task in progress", f"name one: `onward {command} ID`")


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


def _before_closing(project: Workspace, plan: Plan, closable: list[str]) -> Iterator[str]:
    """Remarks on the first milestone that could be closed: its unproven rows, and what its review found."""
    for milestone in closable[:1]:
        rows = plan.tasks(states=["completed"], milestone=milestone, limit=MAX_LISTED)
        if names := [task.id for task in rows if project.evidence(task.id).proof == "claimed"]:
            yield f"Only claimed, not proven: {some(names, 3)}; onward done {names[0]}"
        if (last := project.evidence(milestone).last("review") or {}).get("clean") is False:
            from onward.project.reviewing import findings_of

            found = [f"{each.severity}: {clip(each.text, 200)}" for each in findings_of(last) if each.blocks]
            yield f"The last review of {milestone} found, to fix before the next: {some(found, 3)}"


def _closable(plan: Plan) -> list[str]:
    return [name for (name,) in plan.index.query(_CLOSABLE)]


def _free(project: Workspace, plan: Plan, course: Course | None, limit: int) -> list[Task]:
    held = claimed(project, plan)
    ready = _ready(plan, course, limit if limit < 0 else limit + len(held))
    return [task for task in ready if task.id not in held][: None if limit < 0 else limit]


def _ready(plan: Plan, course: Course | None, limit: int) -> list[Task]:
    if not course:
        return plan.ready(limit=limit)
    found: list[Task] = []
    for name in course.milestones:
        if len(found) != limit:
            found += plan.ready(milestone=name, limit=limit)
    return found


def _course(project: Workspace, plan: Plan) -> Course | None:
    """With no goal this costs one stat. A goal that cannot be read leaves nothing open."""
    path = project.bank.path(_GOAL)
    if not os.path.exists(os.path.join(project.root, path)):
        return None
    from onward.bank.goals import read_goal
    from onward.plan.pursuit import pursuit

    goal, problems = read_goal(project.bank.read(_GOAL) or "", path)
    if problems:
        return Course(
            [], ["The active goal cannot be read. Correct it, or stop it."], problems, "onward goal stop"
        )
    standing = pursuit(goal, plan)
    left = f"now {some(standing.current, 3)}" + f", then {some(standing.later, 3)}" * bool(standing.later)
    left = "reached" if standing.is_reached else left if standing.current else "held up"
    remarks = [f"Goal: {left}; commit policy: {goal.commit_policy}"]
    if standing.skipped:
        remarks.append(
            f"Conditional: {some(standing.skipped, 3)}; if the trigger holds, start a task of it by ID"
        )
    for name in standing.unknown:
        problems.append(Problem("bad-goal", path, 1, f"{name} is not in this bank", "start the goal anew"))
    return Course(
        standing.current, remarks, problems, "onward goal stop" if standing.is_reached else "onward goal"
    )
