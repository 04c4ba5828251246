"""The checks that finished work still answers to, and replacing one that is out of date."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from onward.bank.layout import TECH_STACK
from onward.base.errors import OnwardError, UsageError, did_you_mean
from onward.base.secrets import mask
from onward.base.text import clip, one_line
from onward.plan.model import Milestone, Task
from onward.plan.view import Plan
from onward.project.workspace import Workspace
from onward.proof.checks import Check
from onward.proof.evidence import Evidence, Record


class Finished(NamedTuple):
    """A completed task or, with no `task`, a closed milestone."""

    id: str
    title: str
    path: str
    line: int
    commands: list[str]
    evidence: Evidence
    task: Task | None


class Replaced(NamedTuple):
    command: str
    by: str | None
    subjects: list[str]


def finished_work(
    project: Workspace, plan: Plan, wanted: Callable[[Task | Milestone], bool]
) -> Iterator[Finished]:
    for task in filter(wanted, plan.tasks(states=["completed"], retired=True)):
        evidence = project.evidence(task.id)
        yield Finished(
            task.id, task.title, task.path, task.line, standing_checks(task, evidence), evidence, task
        )
    for milestone in plan.milestones(retired=True):
        if milestone.retired and wanted(milestone):
            evidence = project.evidence(milestone.id)
            listed = (evidence.last("closed") or {}).get("checks")
            if listed and isinstance(listed, list):
                commands = _as_replaced([str(each) for each in listed], evidence)
                yield Finished(milestone.id, milestone.title, milestone.path, 1, commands, evidence, None)


def standing_checks(task: Task, evidence: Evidence) -> list[str]:
    """The row's own checks, and those that it was proven with, even if they were since taken out of the row."""
    pins = finished_origin(evidence).get("pins")
    pinned = pins.get("check") if isinstance(pins, dict) else None
    ran = outcomes(evidence.last("done") or {})
    kept = [each for each in map(str, pinned) if each in ran] if isinstance(pinned, list) else []
    # One that ran no test and was waived has never passed, so nothing can break it.
    commands = [each for each in (*task.clauses.get("check", ()), *kept) if ran.get(each) != "no-tests"]
    return _as_replaced(commands, evidence)


def outcomes(done: Record) -> dict[str, object]:
    """How each command of a `done` record ended."""
    ran = done.get("checks")
    runs = [each for each in ran if isinstance(each, dict)] if isinstance(ran, list) else []
    return {str(run.get("command")): run.get("outcome", "passed") for run in runs}


def finished_origin(evidence: Evidence) -> Record:
    """The record that pinned a task for the work that its last `done` accepted, or {}."""
    origin: Record = {}
    pending: Record = {}
    for record in evidence.all("start", "pin", "done"):
        origin, pending = (pending, {}) if record["event"] == "done" else (origin, pending or record)
    return origin


def readable_project_checks(project: Workspace, plan: Plan) -> list[Check]:
    for problem in plan.errors_in(project.bank.path(TECH_STACK)):
        raise problem.refusal()
    return project.project_checks(plan)


def replace_check(
    project: Workspace, command: str, by: str | None, reason: str, *, only: str | None = None
) -> Replaced:
    """Replace a check of finished work, or retire it if `by` is None. Like a waiver, this goes to the inbox."""
    command, by, reason = command.strip(), by and by.strip(), mask(one_line(reason))
    if not reason or by in ("", command) or len((by or "").splitlines()) > 1:
        raise UsageError(
            "this needs a reason, and a new command must be one new line", "see `onward verify --help`"
        )
    with project.writing() as writer:
        plan = writer.plan
        name = only and next((each.id for each in plan.milestones(retired=True, only=only)), None)
        name = name or (only and plan.task(only).id)
        work = list(finished_work(project, plan, lambda each: not name or each.id == name))
        holders = [each for each in work if command in each.commands]
        if not holders:
            hint = did_you_mean(command, {each for held in work for each in held.commands})
            message = f"no finished work has the check `{clip(command, 80)}`.{hint}"
            raise OnwardError(
                "unknown-check", message, "a check of the whole project is edited in tech-stack.md"
            )
        for each in holders:
            project.record(
                each.id, {"event": "check-replaced", "command": command, "by": by, "reason": reason}
            )
            if each.task and not each.task.retired:
                now = [by if old == command else old for old in each.commands]
                writer.edit(each.task, said={"check": list(dict.fromkeys(filter(None, now)))})
    return Replaced(command, by, [each.id for each in holders])


def _as_replaced(commands: list[str], evidence: Evidence) -> list[str]:
    for record in evidence.all("check-replaced"):
        commands = [
            str(record.get("by") or "") if each == record.get("command") else each for each in commands
        ]
    return list(dict.fromkeys(filter(None, commands)))
