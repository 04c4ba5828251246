"""A milestone's end: a review by a fresh worker, tasks for what it finds, and closure."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from onward.base import git
from onward.base.errors import OnwardError
from onward.base.text import clip, counted, some
from onward.project import closing, editing, reviewing
from onward.project.reverting import checkpoint
from onward.project.reviewing import Review
from onward.project.standing import standing_checks
from onward.project.workspace import Workspace
from onward.runner import jobs
from onward.runner.jobs import Result
from onward.runner.repository import uncommitted
from onward.runner.site import Site
from onward.runner.stops import awaiting_sign_off
from onward.runner.territory import is_ledger
from onward.runner.workers import Answer, hire, prompt

_NO_VERDICT = "End with `REVIEW: clean`, or with a `FINDING P1:`, `P2:` or `P3:` line for each finding."
_LEFT_OPEN = (
    "review-limit",
    "open-rows",
    "open-child",
    "open-dependency",
    "unproven-row",
    "no-check",
    "no-successor",
    "nothing-delivered",
    "no-milestone-id",
)


def close_milestone(site: Site, name: str) -> Result:
    """One pass. It ends `closed`, `reviewed` with new tasks to work, or `blocked`."""
    run = site.run
    if settled := jobs.resumed(site, name):
        return settled
    if name not in run.receipt.jobs:
        run.meter.require("commits", "seconds")
        jobs.begin(site, name, "milestone", run.options.review_model or run.options.model)
    title = site.project.plan().milestone(name).title
    try:
        outcome, detail = _conclude(site, name)
    except OnwardError as error:
        if error.code == "needs-sign-off":
            raise awaiting_sign_off(name, error) from None
        if error.code not in (*_LEFT_OPEN, "check-failed"):
            raise
        outcome, detail = "blocked", f"{error.message}; {error.fix}"
    is_due = run.options.commit == "task" or (run.options.commit, outcome) == ("milestone", "closed")
    subject = clip(f"{'Close' if outcome == 'closed' else 'Review'} {name} {title}", 100)
    return jobs.wind_up(site, Result(name, title, outcome, detail), f"{subject}\n" if is_due else None)


def _conclude(site: Site, name: str) -> tuple[str, str]:
    plan = site.project.plan()
    if plan.milestone(name).retired:
        return "closed", ""
    if not any(task.is_open for task in plan.tasks(milestone=name)):
        state = reviewing.review_state(site.project, name)
        if state.gate == "active" and not (state := _review(site, state)).gate:
            return "blocked", "the reviewer gave no verdict"
    if fixes := [task.id for task in site.project.plan().tasks(milestone=name) if task.is_open]:
        return "reviewed", f"{counted(len(fixes), 'finding')} to fix: {some(fixes)}"
    site.run.receipt.intend(name, "closing")
    try:
        closed = closing.close(site.project, name)
    except OnwardError as error:
        runs: Any = error.details.get("runs") or ()
        failed = [each for each in runs if each.outcome == "failed" and each.folder == site.project.bank.home]
        if error.code != "check-failed" or not failed:
            raise
        title = f"Make the checks of {name} pass together"
        return (
            "reviewed",
            f"{error.message}: {editing.add(site.project, title, milestone=name, checks=[failed[0].command]).id}",
        )
    return "closed", f"reconsider {some(closed.downstream)}" if closed.downstream else ""


def _review(site: Site, state: Review) -> Review:
    """Have a pass made and record it, with its fixes. With no verdict, `gate` is empty."""
    name, receipt = state.milestone.id, site.run.receipt
    job = receipt.jobs[name]
    if job["step"] != "judging" or job["passes"] != state.iterations:
        job["passes"] = state.iterations
        if "before" not in job:
            mark = checkpoint(site.project, f"review-{name}-{os.urandom(3).hex()}")
            receipt.intend(name, "reviewing", before=mark.name)
        worker = hire(site, name, site.run.options.review_model)
        for text in (_assignment(site, state), _NO_VERDICT):
            jobs.consult(site, worker, name, text, then="reviewed")
            if (answer := Answer(*job["answer"])).is_clean or answer.findings:
                break
        jobs.set_work_aside(site, name, job["before"])
        receipt.intend(name, "judging")
    if not ((answer := Answer(*job["answer"])).is_clean or answer.findings):
        return state._replace(gate="")
    reviewer = site.open(f"{site.actor} (reviewer)")
    findings = [f"{severity}: {text}" for severity, text in answer.findings]
    blocking = [each for each in findings if each[:2] in reviewing.BLOCKING]
    with reviewer.bank.change():  # the pass and its tasks land together
        reviewing.review(reviewer, name, findings, note=f"by a fresh {site.run.options.worker} worker")
        _add_fixes(reviewer, name, blocking if state.iterations + 1 < state.limit else [])
    return reviewing.review_state(site.project, name)


def _add_fixes(project: Workspace, name: str, findings: Sequence[str]) -> None:
    """A fix must keep the milestone's checks passing. The next review judges whether it is one."""
    with project.writing() as writer:
        tasks = [task for task in writer.plan.tasks(milestone=name) if task.state == "completed"]
        checks = list(
            dict.fromkeys(each for task in tasks for each in standing_checks(task, project.evidence(task.id)))
        )
        rows = [(writer.new_id(name), f"Fix {each}", "pending", {"check": checks}) for each in findings]
        if rows:
            writer.add_rows(writer.plan.milestone(name).path, rows)


def _assignment(site: Site, state: Review) -> str:
    milestone, bank = state.milestone, site.project.bank
    tasks = [
        f"{task.id} {clip(task.title, 100)}" for task in site.project.plan().tasks(milestone=milestone.id)
    ]
    lines = [prompt("review"), "", f"Milestone {milestone.id}: {milestone.title}"]
    lines += [
        f"{key.capitalize()}: {clip(text, 1200)}"
        for key in ("goal", "scope", "acceptance")
        if (text := milestone.fields.get(key))
    ]
    lines.append(f"Tasks: {some(tasks, 30)}")
    if state.base:
        changed = git.split(
            git.git(site.root, "diff-index", "--name-only", "-z", state.base, "--", check=False)
        )
        changed = [
            path for path in dict.fromkeys(changed + uncommitted(site.root)) if not is_ledger(bank, path)
        ]
        lines.append(f"Changed (see `git diff {state.base[:12]}` and `git status`): {some(changed, 60)}")
    lines += [
        f"The last pass found this; see whether it is fixed: {each.severity} {each.text}"
        for each in state.findings
        if each.blocks
    ]
    return "\n".join(lines)
