"""The steps that a task and a milestone share. Each may be repeated after a crash."""

from __future__ import annotations

from typing import Any, NamedTuple

from onward.audit.store import AMOUNTS
from onward.base.errors import OnwardError
from onward.base.git import is_ancestor
from onward.base.secrets import mask
from onward.base.text import clip, some
from onward.proof.checkpoints import Checkpoint
from onward.runner import repository
from onward.runner.site import Site
from onward.runner.stops import RESUME, Stop
from onward.runner.territory import within
from onward.runner.workers import Worker, read_answer


class Result(NamedTuple):
    """`outcome` is `done`, `blocked`, `reviewed` or `closed`."""

    subject: str
    title: str
    outcome: str
    detail: str = ""
    commit: str | None = None

    def __str__(self) -> str:
        return f"{self.subject} {self.outcome}" + (f": {self.detail}" if self.detail else "")


def consult(site: Site, worker: Worker, subject: str, prompt: str, then: str) -> None:
    """Give a worker its turn, and keep its answer in the receipt for the step `then`."""
    receipt, told = site.run.receipt, len(site.undone)
    job = receipt.intend(subject, "working")
    with site.watched(is_worker=True):
        text = worker.send(prompt)
    answer = read_answer(text)
    said = {"said": clip(mask(text[-4000:]), 1024)} if site.run.options.audit_capture == "relevant" else {}
    undone = [*job.get("undone", []), *site.undone[told:]][:50]
    receipt.intend(
        subject, then, answer=answer, notes=[*job.get("notes", []), *answer.notes], undone=undone, **said
    )


def wind_up(site: Site, result: Result, message: str | None) -> Result:
    """Record what was learned and spent, commit with `message` if there is one, and end the job."""
    receipt, subject = site.run.receipt, result.subject
    job = receipt.intend(subject, "recording", result=result, message=message)
    _keep_notes(site, subject)
    if not any(each.get("job") == job["id"] for each in site.project.evidence(subject).all("usage")):
        site.project.record(subject, usage_record(site, subject, result.outcome))
    result = result._replace(commit=_commit(site, subject, message) if message else None)
    receipt.finish(subject, result._asdict())
    if result.outcome != "blocked" or subject not in receipt.data.get("lanes", ()):
        site.run.say(str(result))  # a lane says it later, once the shelved work has its lasting name
    return result


def resumed(site: Site, subject: str) -> Result | None:
    """Finish a job whose outcome was already settled."""
    job = site.run.receipt.jobs.get(subject, {})
    return wind_up(site, Result(*job["result"]), job["message"]) if "result" in job else None


def usage_record(site: Site, subject: str, outcome: str) -> dict[str, Any]:
    run, job = site.run, site.run.receipt.jobs[subject]
    spent = run.meter.of(subject)
    record = {"event": "usage", "run": run.receipt.id, "job": job["id"], "outcome": outcome}
    record |= {"worker": run.options.worker, "model": job["model"] or None, "sandbox": run.sandbox.name}
    record |= {name: spent.get(name) for name in ("turns", "requests", *AMOUNTS)}
    record["seconds"] = round(run.receipt.spent["seconds"] - job["began"], 1)
    return record | {name: job[name] for name in ("undone", "said") if job.get(name)}


def begin(site: Site, subject: str, kind: str, model: str, **facts: object) -> None:
    run = site.run
    run.meter.add()
    repository.require_not_halfway(site.root)
    branch, commit = repository.position(site.root)
    identifier = f"{run.receipt.id}-{len(run.receipt.results)}-{subject}"
    facts |= {"id": identifier, "kind": kind, "model": model, "began": run.receipt.spent["seconds"]}
    run.receipt.intend(subject, "starting", branch=branch, base=commit, **facts)


def set_work_aside(site: Site, subject: str, since: str) -> Checkpoint | None:
    """Revert to a task's start or a checkpoint. Returns the checkpoint that takes that back, if it did anything.

    The user's uncommitted files become what they were then, unless that was before the run.
    """
    from onward.project.reverting import list_checkpoints, revert

    project, job = site.project, site.run.receipt.jobs[subject]
    spared = site.run.mine if job.get("was_begun") else ()

    def is_workers(path: str) -> bool:
        return path not in spared and not site.territory.is_protected(path)

    repository.require_settled(site.root)
    if "checkpoints" not in job:
        site.run.receipt.intend(subject, job["step"], checkpoints=len(list_checkpoints(project)))
    if any(map(is_workers, [*site.run.mine, *repository.uncommitted(site.root)])):
        try:
            if paths := list(filter(is_workers, revert(project, since).paths)):
                revert(project, since, paths=paths, apply=True)
        except OnwardError as error:
            message = f"the work on {subject} cannot be set aside: {error.message}"
            fix = f"commit or remove the uncommitted work yourself; then {RESUME}"
            raise Stop("uncertain", message, fix) from None
    return next((each for each in list_checkpoints(project)[job["checkpoints"] :] if each.until), None)


def _keep_notes(site: Site, subject: str) -> None:
    """A line that another task of the run has said is left to that one, whose note may not have landed yet."""
    receipt = site.run.receipt
    for text in receipt.jobs[subject].get("notes", ()):
        from onward.project.suggestions import gist, keep_suggestion

        with receipt.lock:
            if receipt.data.setdefault("remembered", {}).setdefault(gist(text), subject) != subject:
                continue
        try:
            keep_suggestion(site.open(f"{site.actor} (worker)"), subject, text)
        except OnwardError as error:
            site.run.say(f"A note was not kept: {error.message}")


def _commit(site: Site, subject: str, message: str) -> str | None:
    """The commit's ID is in the receipt before any branch has it, so it is never made twice."""
    root, run = site.root, site.run
    job = run.receipt.jobs[subject]
    if job.get("commit") and is_ancestor(root, job["commit"]):
        return str(job["commit"])
    parent = repository.head_of(root, job["branch"])
    paths = [path for path in repository.uncommitted(root) if path not in run.mine]
    if private := [path for path in paths if within(path, [*site.territory.hidden, *site.territory.ignored])]:
        run.say(f"Left uncommitted, as they may hold secrets: {some(private)}")
    if not (paths := [path for path in paths if path not in private]):
        return None
    commit = repository.prepare_commit(root, parent, paths, message, run.surroundings.filters)
    with run.receipt.lock:
        run.meter.add(commits=0 if job.get("commit") else 1)
        run.receipt.intend(subject, "committing", commit=commit)
    repository.land_commit(root, parent, commit)
    return commit
