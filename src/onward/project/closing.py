"""Closing a milestone: what must hold before it is retired."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from onward.base.errors import OnwardError, UsageError
from onward.base.secrets import mask
from onward.base.text import clip, one_line, some
from onward.project import goals, reviewing
from onward.project.retiring import Ending, is_empty_option, retire, withdraw_rows
from onward.project.reviewing import Case
from onward.project.standing import readable_project_checks, standing_checks
from onward.project.workspace import Workspace
from onward.proof.checks import Check, distinct, own_checks
from onward.proof.runs import Echo, Run


class Closed(NamedTuple):
    """`downstream` are the active milestones to reconsider. `candidates` are the directions that were added."""

    milestone: str
    outcome: str
    record: str
    runs: list[Run]
    downstream: list[str]
    candidates: list[str]


def close(
    project: Workspace,
    name: str | None = None,
    *,
    reviewed: bool = False,
    cancelled: bool = False,
    superseded_by: str | None = None,
    legacy: bool = False,
    reason: str = "",
    consolidated: str = "",
    follow_ups: Sequence[str] = (),
    echo: Echo | None = None,
) -> Closed:
    """Retire a milestone. `reviewed` also records a clean review pass, once the checks have passed."""
    case = Case(project, name)
    ending = _ending(case, cancelled, superseded_by, legacy, mask(one_line(reason)))
    checks = _gates(case, ending, reviewed)
    runs = project.runner(case.id, echo).run(checks, case.snapshot, reuse=True) if checks else []
    records = [run.record() for run in runs if not run.reused]
    for run in reversed(runs):
        if not run.passed:
            project.record(case.id, *records)
            message, fix = run.refusal(f"onward milestone close {case.id}")
            if any(run.command in standing_checks(*pair) for pair in zip(case.tasks, case.work, strict=True)):
                fix += "; if that task's check is out of date, see `onward verify replace --help`"
            raise OnwardError("check-failed", message, fix, runs=runs)
    with project.writing() as writer:
        case = Case(project, case.id)
        if _gates(case, ending, reviewed) != checks or any(
            case.snapshot.fingerprint(check.paths) != run.tree
            for check, run in zip(checks, runs, strict=True)
        ):
            message = f"{case.id} or the tree was changed while the checks ran"
            raise OnwardError("changed", message, "run the command again")
        project.record(case.id, *records)
        withdraw_rows(case, writer, ending)
        if _needs_pass(case, ending):
            case.record_pass(writer, [], ending.reason)
        criteria = case.terms.signoff if ending.outcome == "completed" else ""
        if not criteria or case.is_signed:
            record, deferred = retire(case, writer, ending, runs, consolidated, follow_ups)
            return Closed(case.id, ending.outcome, record, runs, _downstream(case), deferred)
        project.record(case.id, {"event": "awaiting", "criteria": criteria, "tree": case.tree})
    fix = f"a person runs `onward approve {case.id}`; then close it again"
    raise OnwardError(
        "needs-sign-off", f"{case.id} waits for a sign-off: {clip(criteria, 300)}", fix, runs=runs
    )


def _ending(case: Case, cancelled: bool, successor: str | None, legacy: bool, reason: str) -> Ending:
    if cancelled + bool(successor) + legacy != bool(reason):
        message = "a reason goes with exactly one of --cancelled, --superseded-by and --legacy"
        raise UsageError(message, 'for example, `--cancelled --reason "WHY"`')
    if not successor:
        return Ending("cancelled" if cancelled else "completed", reason)
    heir = case.plan.milestone(successor)
    if heir.id == case.id or heir.outcome in ("cancelled", "superseded"):
        raise UsageError(f"{heir.id} cannot be the successor", "name another active or completed milestone")
    return Ending("superseded", reason, heir.id)


def _gates(case: Case, ending: Ending, reviewed: bool) -> list[Check]:
    """Refuse unless only the checks and a sign-off stand before the closure. Returns those checks."""
    for child in case.plan.milestones():
        if child.kind == "amend" and child.id.partition("-")[0] == case.id != child.id:
            message = f"{case.id} is held up by its amendment {child.id}"
            raise OnwardError("open-child", message, f"close it first: `onward milestone close {child.id}`")
    for task in case.tasks:
        if task.state == "historical" and not task.says("successor").strip():
            message = f"{task.path}:{task.line}: {task.id} is superseded but names no successor"
            raise OnwardError("no-successor", message, "add `Successor: ID` to its notes")
    checks = _require_delivered(case, ending) if ending.outcome == "completed" else []
    if _needs_pass(case, ending):
        if not reviewed:
            raise _needs_review(case, ending)
        case.require_may_pass(ending.reason)
    return checks


def _require_delivered(case: Case, ending: Ending) -> list[Check]:
    project = case.project
    case.require_closed_rows()
    finished = [pair for pair in zip(case.tasks, case.work, strict=True) if pair[0].state == "completed"]
    if not finished:
        fix = f'add a task, or withdraw it: `onward milestone close {case.id} --cancelled --reason "WHY"`'
        raise OnwardError("nothing-delivered", f"{case.id} has no completed task", fix)
    if any(each.waiting for each in case.plan.progress() if each.milestone == case.id):
        message = f"{case.id} depends on work that is not delivered: {some(case.milestone.after)}"
        raise OnwardError("open-dependency", message, "close that first, or change the dependency")
    for task, evidence in finished:
        if evidence.proof == "claimed" and (evidence.records or task.says("signoff") or task.says("metric")):
            message = f"{task.id} is marked complete, but `done` never accepted it"
            raise OnwardError("unproven-row", message, f"run `onward done {task.id}`")
    if ending.is_legacy and (case.count or any(each.records for each in case.work)):
        message = f"{case.id} has recorded work or review passes, so its closure is no legacy one"
        raise OnwardError("not-legacy", message, f"review it: `onward milestone review {case.id}`")
    commands = case.terms.checks + [each for pair in finished for each in standing_checks(*pair)]
    shared = [each for each in readable_project_checks(project, case.plan) if each.moment != "ci"]
    checks = distinct(shared + own_checks(commands, project.settings(), project.bank.home))
    if not (
        checks
        or case.terms.signoff
        or ending.is_legacy
        or all(each.proof != "claimed" for _, each in finished)
    ):
        fix = "add a line **Check.** `COMMAND` or **Sign-off.** CRITERIA to its specification"
        raise OnwardError("no-check", f"{case.id} has no check, so nothing can prove it", fix)
    return checks


def _needs_pass(case: Case, ending: Ending) -> bool:
    return not (ending.is_legacy or is_empty_option(case) or case.is_passed)


def _needs_review(case: Case, ending: Ending) -> OnwardError:
    case.require_pass_left()
    blocking = [each.text for each in reviewing.findings_of(case.last_pass) if each.blocks]
    if blocking:
        message = f"the last review of {case.id} found: {clip(some(blocking), 400)}"
    elif case.last_pass:
        message = f"the clean review of {case.id} does not cover the work as it is now"
    else:
        message = f"{case.id} has no clean review"
    if ending.outcome != "completed":
        return OnwardError(
            "needs-review", message, "check that it leaves nothing broken, then add --reviewed"
        )
    return OnwardError("needs-review", message, f"see `onward milestone review {case.id}`")


def _downstream(case: Case) -> list[str]:
    """Active milestones that depend on this one or on its tasks, that it or the goal names, or that are its options."""
    sql = """SELECT milestone FROM (SELECT milestone, target FROM needs UNION ALL SELECT milestone, target FROM deps)
        WHERE target = ?1 OR target IN (SELECT id FROM tasks WHERE milestone = ?1)"""
    named = {row[0] for row in case.plan.index.query(sql, case.id)}
    named.update(goals.revisit(case.project, case.id))
    others = [each.id for each in case.plan.milestones() if each.id != case.id]
    return [name for name in others if name in named or name.partition("-")[0] == case.id]
