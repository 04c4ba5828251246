"""One list of what needs a person."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from onward.base.text import shell_word
from onward.project.asking import awaited_question
from onward.project.workspace import Workspace
from onward.proof.ledger import Ledger

# The kinds, most pressing first, and the command that deals with each.
_COMMANDS = {
    "question": 'onward answer {} "ANSWER"',
    "sign-off": "onward approve {}",
    "run": "onward run --resume",
    "regression": "onward verify",
    "waiver": "onward approve {}",
    "blocked": "onward unblock {}",
}
_NEEDS_APPROVAL = ("budget spent", "the review stopped")


class Item(NamedTuple):
    kind: str
    subject: str
    text: str
    command: str


def inbox(project: Workspace) -> list[Item]:
    """Questions, sign-offs, a stopped run, regressions, waivers, blocked tasks and notes in doubt, in that order."""
    ranks = {kind: rank for rank, kind in enumerate(_COMMANDS)}
    items = [item for source in SOURCES for item in source(project)]
    return sorted(items, key=lambda item: ranks.get(item.kind, len(ranks)))


def waived_in(project: Workspace, milestone: str) -> list[str]:
    """The milestone and those of its tasks that have a waiver which no person has approved."""
    own = {milestone, *(task.id for task in project.plan().tasks(milestone=milestone, retired=True))}
    return sorted({each.subject for each in Ledger(project.bank).matters() if each.kind == "waiver"} & own)


def _from_evidence(project: Workspace) -> Iterator[Item]:
    index = project.plan().index
    is_active = """SELECT 1 FROM tasks WHERE id = ?1 AND state NOT IN ('cancelled', 'historical') AND NOT retired
        UNION ALL SELECT 1 FROM milestones WHERE id = ?1 AND NOT retired"""
    is_unfinished = "SELECT 1 FROM tasks WHERE id = ? AND state != 'completed'"
    for kind, subject, text, task in Ledger(project.bank).matters():
        if kind == "regression" and index.query(is_unfinished, subject):
            continue  # reopened or cancelled, so nobody says that its checks pass
        if kind != "sign-off" or index.query(is_active, subject):
            yield Item(
                kind,
                subject,
                f"{text} (holds {task})" if task else text,
                _COMMANDS[kind].format(shell_word(subject)),
            )


def _blocked_tasks(project: Workspace) -> Iterator[Item]:
    for task in project.plan().tasks(states=["blocked"]):
        reason = task.says("blocked") or task.notes or "no reason given"
        if (name := awaited_question(task)) and not project.evidence(name).last("answer"):
            continue  # the question stands for it
        subject = task.milestone if reason.startswith(_NEEDS_APPROVAL[1]) else task.id
        command = _COMMANDS["waiver" if reason.startswith(_NEEDS_APPROVAL) else "blocked"]
        yield Item("blocked", task.id, f"{task.title}: {reason}", command.format(shell_word(subject)))


def _notes_in_doubt(project: Workspace) -> Iterator[Item]:
    from onward.project.tidying import inbox_items

    return (Item("note", each.path, each.message, each.fix) for each in inbox_items(project))


def _stopped_run(project: Workspace) -> Iterator[Item]:
    from onward.runner.unfinished import unfinished_run

    if run := unfinished_run(project):
        yield Item("run", *run, _COMMANDS["run"])


SOURCES: tuple[Callable[[Workspace], Iterator[Item]], ...] = (
    _from_evidence,
    _stopped_run,
    _blocked_tasks,
    _notes_in_doubt,
)
