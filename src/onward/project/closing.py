"""Closing a milestone: its gates, and then its retirement in one step."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from onward.bank import history, specs
from onward.bank.layout import HISTORY, HISTORY_INDEX, MILESTONES
from onward.bank.milestones import candidates
from onward.base import clock, git
from onward.base.errors import OnwardError, UsageError
from onward.base.markdown import Document, as_code
from onward.base.secrets import mask
from onward.base.text import clip, one_line, some
from onward.plan.writer import PlanWriter
from onward.project import goals, reviewing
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


class _Ending(NamedTuple):
    """`reason` is the disposition or, for a completed milestone, why its closure is a legacy one."""

    outcome: str
    reason: str = ""
    successor: str = ""

    @property
    def is_legacy(self) -> bool:
        return self.outcome == "completed" and bool(self.reason)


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
            raise OnwardError("check-failed", *run.refusal(f"onward milestone close {case.id}"), runs=runs)
    with project.writing() as writer:
        case = Case(project, case.id)
        if _gates(case, ending, reviewed) != checks or any(
            case.snapshot.fingerprint(check.paths) != run.tree
            for check, run in zip(checks, runs, strict=True)
        ):
            message = f"{case.id} or the tree was changed while the checks ran"
            raise OnwardError("changed", message, "run the command again")
        project.record(case.id, *records)
        _withdraw_rows(case, writer, ending)
        if _needs_pass(case, ending):
            case.record_pass(writer, [], ending.reason)
        criteria = case.terms.signoff if ending.outcome == "completed" else ""
        if not criteria or case.is_signed:
            return _retire(case, writer, ending, runs, consolidated, follow_ups)
        project.record(case.id, {"event": "awaiting", "criteria": criteria, "tree": case.tree})
    fix = f"a person runs `onward approve {case.id}`; then close it again"
    raise OnwardError(
        "needs-sign-off", f"{case.id} waits for a sign-off: {clip(criteria, 300)}", fix, runs=runs
    )


def _ending(case: Case, cancelled: bool, successor: str | None, legacy: bool, reason: str) -> _Ending:
    if cancelled + bool(successor) + legacy != bool(reason):
        message = "a reason goes with exactly one of --cancelled, --superseded-by and --legacy"
        raise UsageError(message, 'for example, `--cancelled --reason "WHY"`')
    if not successor:
        return _Ending("cancelled" if cancelled else "completed", reason)
    heir = case.plan.milestone(successor)
    if heir.id == case.id or heir.outcome in ("cancelled", "superseded"):
        raise UsageError(f"{heir.id} cannot be the successor", "name another active or completed milestone")
    return _Ending("superseded", reason, heir.id)


def _gates(case: Case, ending: _Ending, reviewed: bool) -> list[Check]:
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


def _require_delivered(case: Case, ending: _Ending) -> list[Check]:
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


def _is_empty_option(case: Case) -> bool:
    return case.milestone.kind == "option" and not case.tasks


def _needs_pass(case: Case, ending: _Ending) -> bool:
    return not (ending.is_legacy or _is_empty_option(case) or case.is_passed)


def _needs_review(case: Case, ending: _Ending) -> OnwardError:
    case.require_pass_left()
    blocking = [
        each.text for each in reviewing.findings_of(case.last_pass) if each.severity in reviewing.BLOCKING
    ]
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


def _withdraw_rows(case: Case, writer: PlanWriter, ending: _Ending) -> None:
    """A record holds at least one row, and no open one."""
    said = {"blocked": [], "reason": [f"the milestone was {ending.outcome}"]}
    for task in case.tasks:
        if task.is_open:
            writer.edit(task, state="cancelled", said=said)
        if task.state == "in_progress":
            case.project.record(task.id, {"event": "stop", "state": "cancelled"})
    if not case.tasks and not _is_empty_option(case):
        writer.add_rows(case.milestone.path, [(writer.new_id(case.id), "Plan the work", "cancelled", said)])


def _retire(
    case: Case,
    writer: PlanWriter,
    ending: _Ending,
    runs: list[Run],
    consolidated: str,
    follow_ups: Sequence[str],
) -> Closed:
    bank, change, milestone = writer.bank, writer.change, case.milestone
    file, index = os.path.basename(milestone.path), bank.path(HISTORY_INDEX)
    path, title = bank.path(f"{HISTORY}/{file}"), specs.as_heading(milestone.title)
    if change.read(path) is not None:
        raise OnwardError(
            "duplicate-milestone", f"{path} exists already", "give the active milestone a new ID"
        )
    anchor = history.anchor_of(case.specification.headings[0].title)
    said = _envelope(case, ending, runs, file, anchor, mask(consolidated))
    status = Document(change.read(milestone.path) or "")
    change.write(
        path, history.record_text(case.id, title, said, str(case.specification), "".join(status.lines))
    )
    listed = history.with_entry(
        change.read(index), case.id, ending.outcome, said["Retired"], file, specs.as_cell(title)
    )
    has_journal = bank.read(f"{HISTORY}/knowledge.md") is not None
    change.write(index, history.with_journal_link(listed) if has_journal else listed)

    active = Document(history.without_milestone(writer.intact(bank.path(MILESTONES)), case.id))
    known = {each.direction for each in candidates(active)}
    deferred = [each for each in _follow_ups(case, follow_ups) if specs.as_cell(each[0]) not in known]
    change.write(bank.path(MILESTONES), specs.with_candidates(active, deferred, ()))
    change.write(milestone.path, None)
    for (other,) in case.plan.index.query("SELECT path FROM files WHERE digest IS NOT NULL"):
        text = change.read(other) if other.startswith(bank.path("memory-bank/")) else None
        if text and (file in text or f"#{anchor}" in text):
            change.write(other, history.with_moved_links(Document(text), file, anchor))
    accepted = case.terms.checks if ending.outcome == "completed" else []
    closed = {"event": "closed", "outcome": ending.outcome, "commit": git.head(bank.root), "checks": accepted}
    case.project.record(case.id, closed)
    return Closed(case.id, ending.outcome, path, runs, _downstream(case), [each[0] for each in deferred])


def _envelope(
    case: Case, ending: _Ending, runs: list[Run], file: str, anchor: str, consolidated: str
) -> dict[str, str]:
    """The record's fields. Other tools accept these two paths with `tabilet/` before them or with nothing."""
    bank = case.project.bank
    folder = "tabilet/memory-bank" if os.path.basename(bank.folder) == "tabilet" else "memory-bank"
    commit = git.head(bank.root)
    is_dirty = commit and git.git(bank.root, "status", "--porcelain", "--untracked-files=normal")
    review, iterations = "passed", str(case.count)
    if ending.is_legacy:
        review, iterations = "legacy", "not recorded"
    elif _is_empty_option(case):
        review, iterations = "not applicable", "0"
    extension, is_child = case.extension, case.milestone.kind != "status"
    return {
        "Milestone": case.id,
        "Outcome": ending.outcome,
        "Retired": clock.today(),
        "Source status": f"{folder}/{file}",
        "Source specification": f"{folder}/{file}" if is_child else f"{folder}/milestone.md#{anchor}",
        "Evidence": commit or "unversioned",
        "Worktree": "includes uncommitted changes" if is_dirty else "clean" if commit else "unversioned",
        "Review": review,
        "Review iterations": iterations,
        "Verification": _verification(case, ending, runs),
        "Consolidated into": consolidated.strip() or "none named",
        "Disposition": "" if ending.outcome == "completed" else f"{ending.reason} (by {case.project.actor})",
        "Successor": ending.successor,
        "Legacy closure": ending.reason if ending.is_legacy else "",
        "Review limit": str(case.limit) if extension else "",
        "Review limit approval": f"{extension.get('actor')}, {extension.get('at')}" if extension else "",
    }


def _verification(case: Case, ending: _Ending, runs: list[Run]) -> str:
    """Commands, the review and the sign-off, each as what it is."""
    parts = [
        f"Checks passed: {', '.join(as_code(run.command) for run in runs)}" if runs else "No check was run"
    ]
    proofs = [
        each.proof for task, each in zip(case.tasks, case.work, strict=True) if task.state == "completed"
    ]
    if proofs:
        parts.append("Tasks: " + ", ".join(f"{proofs.count(kind)} {kind}" for kind in sorted(set(proofs))))
    if case.last_pass:
        independent = ", independently" if case.terms.independent else ""
        parts.append(f"Reviewed by {case.last_pass.get('actor')}{independent}")
    if ending.outcome == "completed" and case.terms.signoff:
        signer = [
            each.get("actor") for each in case.evidence.all("approval") if each.get("of") == "sign-off"
        ][-1]
        parts.append(f"Signed off by {signer}: {case.terms.signoff.rstrip('.')}")
    return ". ".join(parts) + "."


def _follow_ups(case: Case, given: Sequence[str]) -> list[tuple[str, str, str]]:
    """Candidate directions: what the caller names, and the minor findings that the reviews left."""
    why = {mask(one_line(text)): f"Left open when {case.id} closed." for text in given if text.strip()}
    for record in case.evidence.all("review"):
        for finding in reviewing.findings_of(record):
            if finding.severity not in reviewing.BLOCKING:
                why.setdefault(finding.text, f"A {finding.severity} finding of the review of {case.id}.")
    return [(direction, reason, "Someone asks for it.") for direction, reason in why.items()]


def _downstream(case: Case) -> list[str]:
    """Active milestones that depend on this one or on its tasks, that it or the goal names, or that are its options."""
    sql = """SELECT milestone FROM (SELECT milestone, target FROM needs UNION ALL SELECT milestone, target FROM deps)
        WHERE target = ?1 OR target IN (SELECT id FROM tasks WHERE milestone = ?1)"""
    named = {row[0] for row in case.plan.index.query(sql, case.id)}
    named.update(goals.revisit(case.project, case.id))
    others = [each.id for each in case.plan.milestones() if each.id != case.id]
    return [name for name in others if name in named or name.partition("-")[0] == case.id]
