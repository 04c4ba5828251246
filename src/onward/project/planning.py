"""Verbs that change the plan through a proposal."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from onward.base.change import Change
from onward.base.errors import OnwardError, Problem
from onward.base.files import read_located, remove, write_atomic
from onward.base.markdown import Document
from onward.memory import journal
from onward.plan.model import Milestone
from onward.plan.proposal import MilestonePlan, Proposal
from onward.plan.staging import stage
from onward.plan.writer import PlanWriter
from onward.project.workspace import Workspace


class Planned(NamedTuple):
    """What a proposal does. `token` lets `apply` write exactly this. Only a preview has a `diff`."""

    milestones: list[str]
    tasks: list[str]
    names: dict[str, str]
    warnings: list[Problem]
    files: list[str]
    diff: str
    token: str


def preview(project: Workspace, proposal: Proposal) -> Planned:
    """Check a proposal and give its exact diff. Nothing is written."""
    writer = PlanWriter(project.bank, project.plan(), Change(project.root))
    return _staged(project, writer, proposal, os.urandom(8).hex())._replace(diff=diff_of(writer.change))


def apply(project: Workspace, proposal: Proposal, *, shown: str | None = None) -> Planned:
    """Write all of a proposal or nothing. With a preview's token as `shown`, only what that showed."""
    with project.writing() as writer:
        planned = _staged(project, writer, proposal, shown.partition("-")[0] if shown else "")
        if shown and planned.token != shown:
            message = "the proposal, or a file that it edits, has changed since it was shown"
            raise OnwardError("changed", message, f"look again with `onward plan show {proposal.origin}`")
    return planned


def show_file(project: Workspace, path: str, text: str | None = None) -> Planned:
    """`preview` for a file, or for `text` under that name. `apply_file` holds to what this shows."""
    planned = preview(project, read_proposal(project, path, text))
    if project.bank.cache:
        write_atomic(_receipt(project, path, text), planned.token.encode())
    return planned


def apply_file(project: Workspace, path: str, text: str | None = None) -> Planned:
    proposal, receipt = read_proposal(project, path, text), _receipt(project, path, text)
    planned = apply(project, proposal, shown=read_located(receipt, receipt))
    remove(receipt)
    return planned


def read_proposal(project: Workspace, path: str, text: str | None = None) -> Proposal:
    from onward.plan.proposal_file import parse_proposal

    if text is None and (text := read_located(os.path.join(project.start_folder, path), path)) is None:
        raise OnwardError(
            "no-file", f"there is no file {path}", "see `onward guide proposals` for the format"
        )
    return parse_proposal(text, path)


def new_milestone(
    project: Workspace,
    title: str,
    *,
    lane: str | None = None,
    goal: str | None = None,
    acceptance: str | None = None,
    scope: Sequence[str] | None = None,
    after: Sequence[str] | None = None,
    stage: str | None = None,
    promotes: str | None = None,
) -> Milestone:
    """Open a milestone with no tasks, last in priority. `promotes` names the candidate that it replaces."""
    plan = MilestonePlan(
        title,
        lane=lane or "",
        goal=goal or "",
        acceptance=acceptance or "",
        scope=scope,
        after=after,
        stage=stage or "",
        promotes=promotes or "",
    )
    identifier = apply_part(project, Proposal([plan])).milestones[0]
    return project.plan().milestone(identifier)


def apply_part(project: Workspace, proposal: Proposal) -> Planned:
    """`apply` for a short command, whose problems have no place in a file."""
    try:
        return apply(project, proposal)
    except OnwardError as error:
        problems = error.details.get("problems")
        if not isinstance(problems, list):
            raise
        raise OnwardError(problems[0].rule, problems[0].message, problems[0].fix) from None


def diff_of(change: Change) -> str:
    return "".join(
        line for path, text in change.edits.items() for line in _diff(path, change.before[path], text)
    )


def _staged(project: Workspace, writer: PlanWriter, proposal: Proposal, seed: str) -> Planned:
    has_checks = any(check.moment == "task" for check in project.project_checks(writer.plan))
    staged = stage(writer, proposal, seed=seed, has_checks=has_checks)
    edits = writer.change.edits
    digest = sha256(
        ascii([(path, writer.change.before[path], text) for path, text in edits.items()]).encode()
    )
    for edit in staged.replaced:  # after the digest, since each entry has the time in it
        heading = edit.section or os.path.basename(edit.path)
        said = {"heading": heading, "old": edit.old, "reason": edit.reason}
        journal.record(project.bank, writer.change, source=edit.path, replacement=edit.path, **said)
    files, token = list(writer.change.edits), f"{seed}-{digest.hexdigest()[:24]}"
    return Planned(staged.milestones, staged.tasks, staged.names, staged.warnings, files, "", token)


def _receipt(project: Workspace, path: str, text: str | None) -> str:
    name = os.path.realpath(os.path.join(project.start_folder, path)) if text is None else text
    return os.path.join(project.bank.scratch("shown"), sha256(ascii(name).encode()).hexdigest()[:24])


def _diff(path: str, before: str | None, after: str | None) -> Iterator[str]:
    names = ("/dev/null" if before is None else f"a/{path}", "/dev/null" if after is None else f"b/{path}")
    for line in difflib.unified_diff(Document(before or "").lines, Document(after or "").lines, *names, n=1):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
