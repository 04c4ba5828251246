"""A milestone or a question as text, for `show`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onward.base.text import clip, first_lines, indent, labelled
from onward.views import View
from onward.views.tasks import state_of

if TYPE_CHECKING:
    from onward.plan.model import Milestone, Task
    from onward.project.asking import Asked
    from onward.project.reviewing import Finding

_ROWS = 20


def milestone_view(milestone: Milestone, tasks: list[Task], findings: list[Finding]) -> View:
    """`findings` are those of the last review pass."""
    name, said = milestone.id, milestone.fields
    rows = [
        f"{task.id} [{state_of(task)}] {clip(task.title, 100)}"
        for task in sorted(tasks, key=lambda task: not task.is_open)
    ]
    if not tasks and not milestone.retired:
        following = f'onward add "TITLE" --milestone {name} --check "COMMAND"'
    elif milestone.retired or any(task.is_open for task in tasks):
        following = "onward next"
    else:
        following = f"onward milestone review {name}"
    return [
        f"{name} [{f'retired, {milestone.outcome}' if milestone.retired else 'active'}] {milestone.title}",
        f"File: {milestone.path}",
        *(f"{key.title()}: {clip(said[key], 1500)}" for key in ("goal", "acceptance") if said.get(key)),
        labelled("Last review", [f"{each.severity}: {clip(each.text, 200)}" for each in findings], _ROWS),
        *map(indent, first_lines(rows, _ROWS, f"onward list --milestone {name}")),
        f"Next: {following}",
    ]


def question_view(asked: Asked) -> View:
    question = asked.question
    return [
        f"{question.id} [{'answered' if asked.answer else 'open'}] {question.text}",
        f"Task: {question.task}" if question.task else "",
        f"Answer: {asked.answer}\nKept in: {asked.note}" if asked.answer else "",
        "Next: onward next" if asked.answer else f'Next: onward answer {question.id} "ANSWER"',
    ]
