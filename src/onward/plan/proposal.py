"""A change of plan, as data. Files, importers, reviews and short commands all come down to this.

In every part, None or "" leaves a thing unsaid, and `line` is where problems with the part are reported.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from onward.base.errors import OnwardError, Problem
from onward.base.text import counted, labelled

Texts = Sequence[str] | None


class TaskPlan(NamedTuple):
    """A new task or, in `Proposal.changes`, the new parts of the task `id`.

    `after` and `successor` take the `name` of another part of the proposal, or an ID from the bank.
    `reason` says why the task is blocked or cancelled. A completed task arrives as claimed.
    """

    title: str = ""
    name: str = ""
    id: str = ""
    after: Texts = None
    checks: Texts = None
    scope: Texts = None
    consumes: Texts = None
    produces: Texts = None
    changes_tests: Texts = None
    requirements: Texts = None
    tier: str = ""
    signoff: str = ""
    rounds: str = ""
    metric: str = ""
    threshold: str = ""
    source: str = ""
    note: str = ""
    brief: str = ""
    state: str = ""
    reason: str = ""
    successor: str = ""
    line: int = 1


class MilestonePlan(NamedTuple):
    """A new milestone or, if `id` is an active one, its new fields and tasks.

    `lane` may hold several letters: each is used once those before it are full. `promotes` names the
    candidate direction that this replaces. `details` is text of any length, which is kept in a fence.
    A new milestone is last in priority, unless it is `first`.
    """

    title: str = ""
    name: str = ""
    id: str = ""
    lane: str = ""
    first: bool = False
    goal: str = ""
    scope: Texts = None
    acceptance: str = ""
    checks: Texts = None
    signoff: str = ""
    review: str = ""
    after: Texts = None
    impacts: Texts = None
    stage: str = ""
    promotes: str = ""
    lineage: Texts = None
    source: str = ""
    details: str = ""
    tasks: Sequence[TaskPlan] = ()
    line: int = 1


class CandidatePlan(NamedTuple):
    direction: str = ""
    why: str = ""
    trigger: str = ""
    drop: bool = False
    line: int = 1


class StagePlan(NamedTuple):
    """A new stage, or the new parts of the stage `id`."""

    name: str = ""
    id: str = ""
    intent: str = ""
    current: bool = False
    withdrawn: bool = False
    line: int = 1


class DocumentEdit(NamedTuple):
    """`text` replaces `old`, or else the body of `section`, or else goes at the end.

    What it replaces is kept in the knowledge journal, with the `reason`.
    """

    path: str = ""
    section: str = ""
    old: str = ""
    text: str = ""
    reason: str = ""
    line: int = 1


class Finding(NamedTuple):
    """One claim of an outside review, and what the present code says about it."""

    title: str = ""
    source: str = ""
    source_severity: str = ""
    severity: str = ""
    disposition: str = ""
    evidence: str = ""
    milestone: str = ""
    checks: Texts = None
    scope: Texts = None
    trigger: str = ""
    line: int = 1


class Proposal(NamedTuple):
    """`origin` is what problems call the proposal. `unread` is what was wrong with its file."""

    milestones: Sequence[MilestonePlan] = ()
    changes: Sequence[TaskPlan] = ()
    candidates: Sequence[CandidatePlan] = ()
    stages: Sequence[StagePlan] = ()
    documents: Sequence[DocumentEdit] = ()
    findings: Sequence[Finding] = ()
    origin: str = "proposal"
    unread: Sequence[Problem] = ()


class Problems:
    """Collects everything that is wrong with a proposal, so that one attempt shows it all."""

    def __init__(self, origin: str, found: Sequence[Problem] = ()) -> None:
        self.origin, self.found = origin, list(found)

    def error(self, line: int, rule: str, message: str, fix: str) -> None:
        self.found.append(Problem(rule, self.origin, line, message, fix))

    def warn(self, line: int, rule: str, message: str, fix: str) -> None:
        self.found.append(Problem(rule, self.origin, line, message, fix, "warning"))

    def require_none(self, code: str = "bad-proposal") -> None:
        errors = sorted((each for each in self.found if each.severity == "error"), key=lambda each: each.line)
        if len(errors) == 1:
            raise OnwardError(code, str(errors[0]), errors[0].fix, problems=errors)
        if errors:
            message = labelled(
                counted(len(errors), "problem"), [f"{each}; {each.fix}" for each in errors], _LISTED
            )
            raise OnwardError(code, message, "correct each one; nothing was written", problems=errors)


_LISTED = 40
