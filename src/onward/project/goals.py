"""Verbs for goals: a run through several milestones, with a commit policy and grants."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from hashlib import sha256
from typing import NamedTuple

from onward.bank.goals import ACTIVE, DRAFT, Goal, goal_text, read_goal
from onward.bank.layout import MILESTONES
from onward.bank.milestones import specs
from onward.bank.names import AGGREGATE
from onward.bank.references import references
from onward.base.errors import OnwardError, UsageError, did_you_mean
from onward.base.files import read_located, remove, write_atomic
from onward.base.markdown import Document
from onward.base.text import one_line
from onward.base.userdirs import project_state
from onward.plan.grants import (
    ACTIONS,
    EXECUTORS,
    Decision,
    Grant,
    Request,
    Scope,
    decide,
    read_grants,
    read_requirements,
)
from onward.plan.model import Milestone
from onward.plan.proposal import Problems
from onward.plan.pursuit import Pursuit, pursuit
from onward.plan.view import Plan
from onward.plan.writer import PlanWriter
from onward.project.founding import with_agents_block
from onward.project.workspace import Workspace

PROTOCOL = "GOAL.md"


class Need(NamedTuple):
    request: Request
    decision: Decision


class Standing(NamedTuple):
    """The active goal or else, with `active` off, the draft."""

    path: str
    active: bool
    goal: Goal
    pursuit: Pursuit
    checksum: str
    approved: bool
    grants: list[Grant]
    needs: list[Need]


def active(project: Workspace) -> Goal | None:
    text = project.bank.read(ACTIVE)
    return None if text is None else _read(text, project.bank.path(ACTIVE))[0]


def standing(project: Workspace) -> Standing | None:
    """Progress, and the answer to each requirement of the goal's milestones."""
    for name in (ACTIVE, DRAFT):
        if (text := project.bank.read(name)) is not None:
            goal, grants = _read(text, path := project.bank.path(name))
            approved = _is_approved(project, text)
            requests = _requirements(project, goal.order)
            needs = [Need(each, decide(goal, grants, each, is_approved=approved)) for each in requests]
            progress = pursuit(goal, project.plan())
            return Standing(path, name == ACTIVE, goal, progress, checksum(text), approved, grants, needs)
    return None


def suggest(
    project: Workspace, milestones: Sequence[str] = (), *, priority: bool = False, commit: str = "none"
) -> str:
    """Write a draft request, by default for every active milestone. Returns its path."""
    with project.writing() as writer:
        _write(writer, DRAFT, _request(project, milestones, priority, commit))
    return project.bank.path(DRAFT)


def start(
    project: Workspace,
    milestones: Sequence[str] = (),
    *,
    priority: bool = False,
    commit: str | None = None,
    file: str | None = None,
) -> None:
    """Make a goal the active one: that of `milestones`, else of `file`, else the draft, else the whole plan."""
    if file and (milestones or priority or commit):
        raise UsageError("a request in a file sets its own order and policy", "give the file or the options")
    with project.writing() as writer:
        origin = file or project.bank.path(DRAFT)
        text = (
            read_located(os.path.join(project.start_folder, file), file) if file else project.bank.read(DRAFT)
        )
        if file and text is None:
            raise OnwardError("no-file", f"there is no file {file}", "write one with `onward goal suggest`")
        if text is not None and not milestones and (priority or commit):
            raise UsageError(f"{origin} sets its own order and policy", "edit it, or name the milestones")
        if milestones or text is None:
            text = _request(project, milestones, priority, commit or "none")
        _require_possible(project, _read(text, origin)[0])
        _write(writer, ACTIVE, text)


def stop(project: Workspace) -> bool:
    """End the active goal, and any approval of it. Says whether there was one."""
    with project.writing() as writer:
        writer.change.write(project.bank.path(ACTIVE), None)
        remove(_approval(project))
        return bool(writer.change.edits)


def approve(project: Workspace, shown: str) -> None:
    """Record the checksum that a person has approved. The door makes sure that it was a person."""
    write_atomic(_approval(project), shown.encode(), 0o600)


def may(
    project: Workspace,
    action: str,
    milestone: str | None = None,
    scope: Scope | None = None,
    executor: str = EXECUTORS[0],
) -> Decision:
    """Whether the active goal lets this be done, in `milestone` or else in the one being worked on."""
    if action not in ACTIONS:
        raise UsageError(
            f"{action} is not an action.{did_you_mean(action, ACTIONS)}", f"use one of {', '.join(ACTIONS)}"
        )
    if (text := project.bank.read(ACTIVE)) is None:
        return Decision("ask", "no goal is active")
    goal, grants = _read(text, project.bank.path(ACTIVE))
    plan = project.plan()
    current = {name.partition("-")[0] for name in pursuit(goal, plan).current}
    named = plan.milestone(milestone).id if milestone else current.pop() if len(current) == 1 else None
    required = _requirements(project, [named.partition("-")[0]] if named else goal.order)
    explicit = any(each.action == action and each.explicit for each in required)
    inside = not named or named in goal.order or named.partition("-")[0] in goal.order
    request = Request(action, named, scope or {}, executor, explicit)
    decision = decide(goal, grants, request, is_approved=_is_approved(project, text))
    return (
        decision
        if inside or decision.verdict == "denied"
        else Decision("ask", f"{named} is no part of the goal")
    )


def revisit(project: Workspace, milestone: str) -> list[str]:
    """The active milestones whose specifications should be read again once `milestone` is delivered."""
    plan, text = project.plan(), project.bank.read(ACTIVE)
    source = plan.milestone(milestone)
    return _affected(source, plan.milestones(), read_goal(text or "", ACTIVE)[0].impacts.get(source.id, ()))


def checksum(text: str) -> str:
    """Of the file's bytes, which reading leaves as they are."""
    return sha256(text.encode()).hexdigest()


def _read(text: str, path: str) -> tuple[Goal, list[Grant]]:
    goal, unread = read_goal(text, path)
    grants = read_grants(goal, problems := Problems(path, unread))
    problems.require_none("bad-goal")
    return goal, grants


def _requirements(project: Workspace, milestones: Sequence[str]) -> list[Request]:
    document, problems = (
        Document(project.bank.read(MILESTONES) or ""),
        Problems(project.bank.path(MILESTONES)),
    )
    wanted = [spec for spec in specs(document) if spec.id in milestones]
    found = [
        each for spec in wanted for each in read_requirements(document, spec.at, spec.end, spec.id, problems)
    ]
    problems.require_none("bad-requirement")
    return found


def _request(project: Workspace, names: Sequence[str], priority: bool, commit: str) -> str:
    known = {
        each.id: each
        for each in project.plan().milestones()
        if each.kind == "status" and each.id != AGGREGATE
    }
    if not (listed := one_line(" ".join(names or _in_order(project.plan(), list(known))))):
        raise OnwardError("no-milestone", "no milestone is active", "plan one with `onward plan apply FILE`")
    goal, _ = _read(f"STATUS_ORDER: {listed}\nCOMMIT_POLICY: {one_line(commit)}", "the request")
    impacts = {
        name: found
        for name, each in known.items()
        if name in goal.order and (found := _affected(each, known.values()))
    }
    goal = goal._replace(strict=not priority, impacts=impacts)
    _require_possible(project, goal)
    return goal_text(goal, project.bank.path(PROTOCOL), {name: each.path for name, each in known.items()})


def _in_order(plan: Plan, known: list[str]) -> list[str]:
    """Priority order, with each milestone's dependencies brought ahead of it."""
    awaited = {name: _awaited(plan, name) for name in known}
    try:
        TopologicalSorter(awaited).prepare()
    except CycleError:
        return known  # milestones whose tasks interleave have no strict order, and only a priority fits
    ordered: dict[str, None] = {}
    pending = list(reversed(known))
    while pending:
        first = next((each for each in awaited[pending[-1]] if each in awaited and each not in ordered), None)
        if first:
            pending.append(first)
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def _require_possible(project: Workspace, goal: Goal) -> None:
    plan = project.plan()
    places = {name: number for number, name in enumerate(goal.order)}
    for number, name in enumerate(goal.order):
        for other in plan.milestone(name).after if name not in goal.conditional else ():
            if other not in places and plan.milestones(only=other):
                message = f"{name} cannot begin until {other} is closed, which is no part of the goal"
                raise OnwardError("bad-goal", message, f"put {other} before it")
        for other in _awaited(plan, name) if goal.strict else ():
            if places.get(other, 0) > number:
                raise OnwardError(
                    "bad-goal",
                    f"{name} waits for {other}, which comes later",
                    f"put {other} first, or use --priority",
                )


def _awaited(plan: Plan, milestone: str) -> list[str]:
    """The other milestones that must deliver something before this one can close."""
    names = dict.fromkeys(target.partition(".")[0] for target in plan.awaited_by(milestone))
    return [name for name in names if name != milestone]


def _affected(source: Milestone, others: Iterable[Milestone], also: Sequence[str] = ()) -> list[str]:
    named = {*also, *references(source.fields.get("downstream impacts", "")).names}
    return [each.id for each in others if each.id in named or source.id in each.after]


def _write(writer: PlanWriter, name: str, text: str) -> None:
    """Write a request, and the protocol if there is none. Grants and denials are never lost by the way."""
    old = writer.change.read(path := writer.bank.path(name)) or text
    if old != text and "grant_id" in old:
        fix = "run `onward goal stop` first" if name == ACTIVE else "edit it, or delete it first"
        raise OnwardError("has-grants", f"{path} holds grants, which would be lost", fix)
    writer.change.write(path, text)
    if writer.change.read(path := writer.bank.path(PROTOCOL)) is None:
        writer.change.write(path, with_agents_block(Document(""), path, PROTOCOL))


def _approval(project: Workspace) -> str:
    return project_state(project.root, "goal-approval")


def _is_approved(project: Workspace, text: str) -> bool:
    return read_located(_approval(project), "the goal's approval") == checksum(text)
