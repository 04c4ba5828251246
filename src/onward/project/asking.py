"""Questions for a person. Each has an evidence file of its own, so that branches never conflict over one."""

from __future__ import annotations

from typing import NamedTuple

from onward.bank.names import new_suffix
from onward.base.errors import OnwardError, UsageError
from onward.base.text import clip, one_line, printable, some
from onward.plan.model import Task
from onward.project.workspace import Workspace
from onward.proof.ledger import Ledger

MAX_CHARACTERS = 4000


class Question(NamedTuple):
    id: str
    text: str
    task: str | None


class Answered(NamedTuple):
    """`note` is the path of the decision."""

    question: Question
    note: str
    unblocked: str | None


class Asked(NamedTuple):
    """`answer` and `note`, the path of the decision, are empty while the question is open."""

    question: Question
    answer: str
    note: str


def ask(project: Workspace, text: str, *, task: str | None = None, block: bool = True) -> Question:
    """Put a question in the inbox. It blocks `task`, by default the caller's own, unless `block` is off."""
    from onward.plan import rules
    from onward.project.reading import current_task

    text = _checked(text, "question")
    with project.writing() as writer:
        held = None if not block else writer.plan.task(task) if task else current_task(project, writer.plan)
        name = "Q-" + new_suffix(lambda suffix: bool(project.evidence(f"Q-{suffix}").records))
        if held:
            rules.require_state(held, "block")
        if held and held.state != "blocked":
            writer.edit(held, state="blocked", said={"blocked": [_reason(name, text)]})
        if held and held.state == "in_progress":
            project.record(held.id, {"event": "stop", "state": "blocked", "cause": "question"})
        question = Question(name, text, held.id if held else None)
        project.record(name, {"event": "question", "text": text, "task": question.task})
    return question


def answer(project: Workspace, name: str, text: str) -> Answered:
    """Answer a question, named by its ID or its task's. The answer is kept as a decision."""
    from onward.project.remembering import remember

    text = _checked(text, "answer")
    with project.writing() as writer:
        matters = [each for each in Ledger(project.bank).matters() if each.kind == "question"]
        waiting = [Question(each.subject, each.text, each.task or None) for each in matters]
        question = _chosen(waiting, name)
        about = f" ({question.task})" if question.task else ""
        decision = f"{question.text}{about}\n\nAnswer from {project.actor}: {text}"
        title = f"{clip(question.text, 70)} {clip(text, 70)}"
        note = remember(project, decision, kind="decision", title=title).note.path
        project.record(question.id, {"event": "answer", "text": text, "note": note})
        held = (
            writer.plan.task(question.task) if question.task and writer.plan.has_task(question.task) else None
        )
        if not held or not held.is_open:
            return Answered(question, note, None)
        told = f"Answered in {note}: {clip(question.text, 120)} {clip(text, 240)}"
        said = {"note": [" ".join([*held.clauses.get("note", ()), told])]}
        others = [each for each in waiting if each.task == held.id and each != question]
        is_held = bool(awaited_question(held))
        if is_held:
            said["blocked"] = [_reason(each.id, each.text) for each in others[:1]]
        is_freed = is_held and not others
        writer.edit(held, state="pending" if is_freed else None, said=said)
    return Answered(question, note, held.id if is_freed else None)


def asked(project: Workspace, name: str) -> Asked | None:
    """The question with this ID, if there is one."""
    name = f"Q-{name[2:].lower()}"
    if not name[2:].isalnum() or not (record := (evidence := project.evidence(name)).last("question")):
        return None
    question = Question(name, str(record.get("text")), str(record.get("task") or "") or None)
    given = evidence.last("answer") or {}
    return Asked(question, str(given.get("text", "")), str(given.get("note", "")))


def awaited_question(task: Task) -> str | None:
    """The ID of the question that blocks a task, if one does."""
    name = task.says("blocked").partition(":")[0].removeprefix("question ")
    return name if task.state == "blocked" and name.startswith("Q-") and name[2:].isalnum() else None


def _reason(name: str, text: str) -> str:
    return f"question {name}: {clip(text, 200)}"


def _chosen(waiting: list[Question], name: str) -> Question:
    end = name.strip().lower()
    found = [
        each for each in waiting if end and any(n.lower().endswith(end) for n in (each.id, each.task or ""))
    ]
    if len(found) > 1:
        message = f"{name} could be {some([each.id for each in found])}"
        raise OnwardError("ambiguous-question", message, "name one; see `onward inbox`")
    if not found:
        raise OnwardError(
            "unknown-question", f"no open question is named {clip(name, 60)}", "see `onward inbox`"
        )
    return found[0]


def _checked(text: str, what: str) -> str:
    from onward.base.secrets import mask

    text = printable(one_line(text))
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise UsageError(
            f"the {what} must have 1 to {MAX_CHARACTERS:,} characters", "put long text in a file and name it"
        )
    return mask(text)
