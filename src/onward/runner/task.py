"""Working one task in one checkout, from its start to its commit."""

from __future__ import annotations

import shutil
from typing import Any

from onward.base.errors import OnwardError
from onward.base.text import clip, indent, some
from onward.brief import brief
from onward.plan.model import Task
from onward.project import editing, goals, proving
from onward.project.standing import finished_origin
from onward.proof.tree import Worktree
from onward.runner import baseline, jobs, repository
from onward.runner.jobs import Result
from onward.runner.site import Site
from onward.runner.stops import RESUME, Stop, awaiting_sign_off
from onward.runner.territory import is_ledger
from onward.runner.workers import Answer, Worker, hire, prompt

_CORRECTABLE = ("check-failed", "guard-refused")
_UNWORKABLE = ("no-check", "unreadable-clause", "budget-spent")


def work_task(site: Site, name: str) -> Result:
    """Take a task to `done` or `blocked`, or go on from the receipt's step. Any other end raises `Stop`."""
    run = site.run
    if settled := jobs.resumed(site, name):
        return settled
    if name not in run.receipt.jobs:
        run.meter.require("tasks", "commits", "seconds", "requests", "tokens", "cost")
        _require_authority(site, task := site.project.task(name))
        with run.receipt.lock:  # so that no save has the count without the job
            run.meter.add(tasks=1)
            jobs.begin(site, name, "task", run.options.model, was_begun=task.state == "in_progress")
    if run.receipt.jobs[name]["step"] != "shelving":
        _attempt(site, name)
    task = site.project.task(name)
    if task.state == "completed":
        result, subject = Result(name, task.title, "done", _left_out(site, name)), f"{name} {task.title}"
    else:
        result, subject = (
            Result(name, task.title, "blocked", _shelve(site, task)),
            f"Block {name} {task.title}",
        )
    return jobs.wind_up(site, result, f"{clip(subject, 100)}\n" if run.options.commit == "task" else None)


def _left_out(site: Site, name: str) -> str:
    """Say so where the commit will lack a part of the work that was proven."""
    if not site.run.mine or site.run.options.commit == "none":
        return ""
    evidence = site.project.evidence(name)
    trees = [str(each.get("snapshot")) for each in (finished_origin(evidence), evidence.last("done") or {})]
    paths = sorted(site.run.mine.intersection(Worktree(site.project.bank).diff(*trees) or ()))
    return f"commit {some(paths)} yourself, as its changes there are mixed with yours" if paths else ""


def _attempt(site: Site, name: str) -> None:
    """Alternate worker and `done`. The correction budget ends this, by blocking the task."""
    receipt, worker = site.run.receipt, None
    job = receipt.jobs[name]
    feedback = job.get("feedback", "")
    try:
        task = site.project.task(name)
        is_begun = task.state == "in_progress"
        if task.state in ("pending", "in_progress"):
            _require_tools(site, task)
            task = proving.start(site.project, name)
            site.run.say(f"{name} {clip(task.title, 80)}")
            if not is_begun:
                receipt.intend(name, job["step"], failing=baseline.failing(site, name))
            is_begun = _unshelve(site, name) or is_begun
        while task.state == "in_progress":
            if job["step"] != "checking" or job["failures"] != _failures(site, name):
                job["failures"] = _failures(site, name)  # so that a crash in `done` spends no second try
                worker = _consult(site, task, worker, feedback, is_begun)
            answer = Answer(*job["answer"])
            if answer.question or answer.gave_up:
                receipt.intend(name, "shelving", question=answer.question, reason=answer.gave_up)
                return
            if not (feedback := _finish(site, name)):
                return
            job["step"], task = "working", site.project.task(name)
    except OnwardError as error:
        if error.code not in _UNWORKABLE:
            raise
        receipt.intend(name, "shelving", reason=f"{error.message}; {error.fix}")


def _consult(site: Site, task: Task, worker: Worker | None, feedback: str, is_begun: bool) -> Worker:
    if not worker:
        worker = hire(site, task.id)
        parts = [prompt("task"), brief(site.project, task.id).text.rpartition("\nNext: ")[0]]
        changed = repository.uncommitted(site.root) if is_begun else []
        if changed := [path for path in changed if not is_ledger(site.project.bank, path)]:
            parts.append(f"Uncommitted, perhaps an earlier worker's start on this task: {some(changed, 20)}")
        parts.append(baseline.for_worker(site.run.receipt.jobs[task.id].get("failing", {})))
        feedback = "\n\n".join(filter(None, [*parts, feedback])).strip()
    jobs.consult(site, worker, task.id, feedback, then="checking")
    return worker


def _finish(site: Site, name: str) -> str:
    """Run `done`. If it refuses, say why, for the worker."""
    site.run.meter.require("seconds")
    try:
        proving.done(site.project, name)
    except OnwardError as error:
        if error.code == "needs-sign-off":
            raise awaiting_sign_off(name, error) from None
        if error.code not in _CORRECTABLE:
            raise
        site.run.say(f"{name} refused: {clip(error.message.splitlines()[0], 200)}")
        return _feedback(error, site.undone)
    return ""


def _feedback(error: OnwardError, undone: list[str]) -> str:
    details: dict[str, Any] = error.details
    lines = [f"Onward refused the work: {error.message}"]
    lines += [indent(each.tail) for each in details.get("runs") or () if not each.passed and each.tail]
    lines += [f"  {each.path}:{each.line}: {each.message}" for each in (details.get("findings") or ())[:20]]
    lines += details.get("remarks") or ()
    lines += [f"Your changes to these were undone: {some(undone, 10)}"] if undone else []
    return clip("\n".join(lines), 6000) + "\nFix the cause, or GIVE UP. You cannot waive a guard."


def _failures(site: Site, name: str) -> int:
    return len(site.project.evidence(name).all("failed"))


def _shelve(site: Site, task: Task) -> str:
    """Block the task and take its work out of the tree, so that the next task starts clean."""
    from onward.project.asking import ask

    project, job = site.project, site.run.receipt.intend(task.id, "shelving")
    if task.state in ("pending", "in_progress"):
        if job.get("question"):
            ask(project, job["question"], task=task.id)
        else:
            editing.block(
                project, task.id, clip(job.get("reason") or "the run was stopped", 300).replace("`", "")
            )
    if job.get("failing") and not job.get("question"):
        _add_to_reason(site, task.id, baseline.for_row(job["failing"]))
    reason = clip(project.task(task.id).says("blocked") or task.state, 450 if job.get("failing") else 200)
    evidence = project.evidence(task.id)
    if not evidence.origin or not (kept := jobs.set_work_aside(site, task.id, task.id)):
        return reason
    if evidence.records[-1]["event"] != "shelved":
        record = {"event": "shelved", "checkpoint": kept.name, "snapshot": kept.tree}
        project.record(task.id, record | {"asked": bool(job.get("question"))})
    return f"{reason}; its work comes back with `onward revert {kept.name} --apply`"


def _add_to_reason(site: Site, name: str, remark: str) -> None:
    with site.project.writing() as writer:
        task = site.project.task(name)
        if task.state == "blocked" and baseline.ALREADY not in (reason := task.says("blocked")):
            writer.edit(task, said={"blocked": [f"{reason} ({remark})"]})


def _unshelve(site: Site, name: str) -> bool:
    """Bring back work that only waited for an answer, if it is in this checkout and nothing is in its way."""
    last = site.project.evidence(name).last("shelved", "unshelved", "stop") or {}
    if not last.get("asked"):
        return False
    from onward.project.reverting import list_checkpoints, revert

    for kept in list_checkpoints(site.project):
        if (kept.name, kept.tree) == (last.get("checkpoint"), last.get("snapshot")):
            try:
                revert(site.project, kept.name, apply=True)
            except OnwardError as error:
                site.run.say(f"{name} starts afresh: {error.message}")
    site.project.record(name, {"event": "unshelved"})
    return True


def _require_tools(site: Site, task: Task) -> None:
    """A program that the user has and the sandbox lacks is no fault of the task's."""
    path = site.run.surroundings.environment.get("PATH")
    words = {check.command.split()[0] for check in proving.checks_of(site.project, site.project.plan(), task)}
    programs = sorted(word for word in words if "/" not in word and shutil.which(word, path=path))
    site.run.sandbox.require_fit(site.territory, programs)


def _require_authority(site: Site, task: Task) -> None:
    """Pause where the goal says that a milestone needs an action that nobody has granted."""
    if not (standing := goals.active(site.project) and goals.standing(site.project)):
        return
    due = (None, task.milestone.partition("-")[0])
    needs = [(request.action, decision) for request, decision in standing.needs if request.milestone in due]
    needs = [(action, decision) for action, decision in needs if action != "git.commit"]
    if "none" not in (site.run.options.commit, standing.goal.commit_policy):
        needs.append(("git.commit", goals.may(site.project, "git.commit", task.milestone)))
    for action, decision in needs:
        if decision.verdict == "denied" or (decision.verdict == "ask" and due[1] in standing.goal.order):
            code = "approval-stale" if standing.grants and not standing.approved else "paused"
            message = f"{task.milestone} needs {action}: {decision.reason}"
            raise Stop(code, message, f"see `onward goal`; then {RESUME}")
