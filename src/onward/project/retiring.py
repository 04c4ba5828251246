"""Retiring a milestone: writing its record, and taking it out of the active files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from onward.bank import retirement, specs
from onward.bank.layout import MILESTONES
from onward.bank.milestones import candidates
from onward.base import git
from onward.base.markdown import Document, as_code
from onward.base.secrets import mask
from onward.base.text import one_line
from onward.plan.writer import PlanWriter
from onward.project import reviewing
from onward.project.reviewing import Case
from onward.proof.runs import Run


class Ending(NamedTuple):
    """`reason` is the disposition or, for a completed milestone, why its closure is a legacy one."""

    outcome: str
    reason: str = ""
    successor: str = ""

    @property
    def is_legacy(self) -> bool:
        return self.outcome == "completed" and bool(self.reason)


def is_empty_option(case: Case) -> bool:
    return case.milestone.kind == "option" and not case.tasks


def withdraw_rows(case: Case, writer: PlanWriter, ending: Ending) -> None:
    """A record holds at least one row, and no open one."""
    said = {"blocked": [], "reason": [f"the milestone was {ending.outcome}"]}
    for task in case.tasks:
        if task.is_open:
            writer.edit(task, state="cancelled", said=said)
        if task.state == "in_progress":
            case.project.record(task.id, {"event": "stop", "state": "cancelled"})
    if not case.tasks and not is_empty_option(case):
        writer.add_rows(case.milestone.path, [(writer.new_id(case.id), "Plan the work", "cancelled", said)])


def retire(
    case: Case,
    writer: PlanWriter,
    ending: Ending,
    runs: list[Run],
    consolidated: str,
    follow_ups: Sequence[str],
) -> tuple[str, list[str]]:
    """Returns the record's path and the candidate directions that were added."""
    bank, change, milestone = writer.bank, writer.change, case.milestone
    file = os.path.basename(milestone.path)
    anchor = retirement.anchor_of(case.specification.headings[0].title)
    closure = _closure(case, ending, runs, mask(consolidated))
    title = specs.as_heading(milestone.title)
    (path,) = retirement.write_records(bank, change, [(closure, title, str(case.specification))])

    active = Document(retirement.without_milestone(writer.intact(bank.path(MILESTONES)), case.id))
    known = {each.direction for each in candidates(active)}
    deferred = [each for each in _follow_ups(case, follow_ups) if specs.as_cell(each[0]) not in known]
    change.write(bank.path(MILESTONES), specs.with_candidates(active, deferred, ()))
    for (other,) in case.plan.index.query("SELECT path FROM files WHERE digest IS NOT NULL"):
        text = change.read(other) if other.startswith(bank.path("memory-bank/")) else None
        if text and (file in text or f"#{anchor}" in text):
            change.write(other, retirement.with_moved_links(Document(text), file, anchor))
    accepted = case.terms.checks if ending.outcome == "completed" else []
    closed = {"event": "closed", "outcome": ending.outcome, "commit": git.head(bank.root), "checks": accepted}
    case.project.record(case.id, closed)
    return path, [each[0] for each in deferred]


def _closure(case: Case, ending: Ending, runs: list[Run], consolidated: str) -> retirement.Closure:
    root, extension = case.project.root, case.extension
    commit = git.head(root)
    return retirement.Closure(
        case.id,
        os.path.basename(case.milestone.path),
        _verification(case, ending, runs),
        outcome=ending.outcome,
        commit=commit or "",
        is_dirty=bool(commit and git.git(root, "status", "--porcelain", "--untracked-files=normal")),
        passes=0 if is_empty_option(case) else case.count,
        legacy=ending.reason if ending.is_legacy else "",
        consolidated=consolidated.strip(),
        disposition="" if ending.outcome == "completed" else f"{ending.reason} (by {case.project.actor})",
        successor=ending.successor,
        limit=str(case.limit) if extension else "",
        limit_approval=f"{extension.get('actor')}, {extension.get('at')}" if extension else "",
    )


def _verification(case: Case, ending: Ending, runs: list[Run]) -> str:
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
            if not finding.blocks:
                why.setdefault(finding.text, f"A {finding.severity} finding of the review of {case.id}.")
    return [(direction, reason, "Someone asks for it.") for direction, reason in why.items()]
