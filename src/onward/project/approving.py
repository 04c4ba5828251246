"""What only a person may allow: a sign-off, a waiver, more tries for a task, more passes for a review."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from onward.base import person
from onward.base.errors import OnwardError, UsageError
from onward.base.text import indent
from onward.plan.model import Milestone, Task
from onward.project.budgeting import budget_of
from onward.project.reviewing import STOPPED, Case
from onward.project.workspace import Workspace
from onward.proof.attention import unapproved_waivers
from onward.proof.evidence import Record
from onward.proof.tree import Worktree

KINDS = ("sign-off", "waiver", "budget")
MAX_MORE = 100


class Approved(NamedTuple):
    subject: str
    kinds: list[str]
    next: str


class _Request(NamedTuple):
    """What the person reads, what is then recorded, and the blocked tasks that this frees."""

    text: str
    record: Record
    frees: tuple[str, ...] = ()


def approve(
    project: Workspace,
    name: str,
    *,
    only: str | None = None,
    more: int = 3,
    confirm: Callable[[str, str], None] = person.confirm,
) -> Approved:
    """Approve what a task or milestone waits for, once `confirm` has shown it to a person."""
    if not 0 < more <= MAX_MORE:
        raise UsageError(f"--more must be from 1 to {MAX_MORE}", "give a number in that range")
    subject, requests = _requests(project, name, only, more)
    if not requests:
        message = f"{subject.id} has {f'no {only}' if only else 'nothing'} to approve"
        raise OnwardError("nothing-to-approve", message, "see `onward inbox`")
    shown = indent("\n".join(each.text for each in requests))
    confirm(f"{subject.id} {subject.title}\n{shown}", f"onward approve {subject.id}")
    with project.writing() as writer:
        if _requests(project, subject.id, only, more)[1] != requests:
            message = f"{subject.id} or the tree changed while you read this, so nothing was approved"
            raise OnwardError("changed", message, f"run `onward approve {subject.id}` again")
        for request in requests:
            project.record(subject.id, {"event": "approval"} | request.record)
            for task in request.frees:
                writer.edit(writer.plan.task(task), state="pending", said={"blocked": []})
    kinds = [str(each.record["of"]) for each in requests]
    finish = f"onward {'done' if isinstance(subject, Task) else 'milestone close'} {subject.id}"
    return Approved(
        subject.id,
        kinds,
        "onward next" if "budget" in kinds else finish if "sign-off" in kinds else "onward inbox",
    )


def _requests(
    project: Workspace, name: str, only: str | None, more: int
) -> tuple[Task | Milestone, list[_Request]]:
    milestones = project.plan().milestones(retired=True, only=name) if name else []
    subject = milestones[0] if milestones else project.task(name)
    requests = []
    if waivers := unapproved_waivers(project.evidence(subject.id)):
        requests.append(
            _Request("\n".join(f"Accept the waiver: {text}" for text in waivers), {"of": "waiver"})
        )
    if not subject.retired:
        requests += (
            _of_task(project, subject, more)
            if isinstance(subject, Task)
            else _of_milestone(Case(project, subject.id), more)
        )
    return subject, [each for each in requests if only in (None, each.record["of"])]


def _of_task(project: Workspace, task: Task, more: int) -> Iterator[_Request]:
    if not task.is_open and task.proof != "claimed":
        return
    if spent := budget_of(project, task).exhausted:
        frees = (task.id,) if task.state == "blocked" else ()
        yield _Request(f"Allow {more} more tries, after {spent}", {"of": "budget", "attempts": more}, frees)
    elif criteria := task.says("signoff"):
        record = {
            "of": "sign-off",
            "criteria": criteria,
            "tree": Worktree(project.bank).snapshot().fingerprint(),
        }
        if not any(record.items() <= each.items() for each in project.evidence(task.id).all("approval")):
            yield _Request(f"Sign off, on the files as they are now: {criteria}", record)


def _of_milestone(case: Case, more: int) -> Iterator[_Request]:
    if case.count >= case.limit and not case.is_passed:
        frees = tuple(
            each.id for each in case.tasks if each.is_open and each.says("blocked").startswith(STOPPED)
        )
        text = f"Allow {more} more review passes, after {case.count}"
        yield _Request(text, {"of": "budget", "limit": case.count + more}, frees)
    elif case.terms.signoff and not case.is_signed:
        record = {"of": "sign-off", "criteria": case.terms.signoff, "tree": case.tree}
        yield _Request(f"Sign off, on the files as they are now: {case.terms.signoff}", record)
