"""Spending a task's correction budget."""

from __future__ import annotations

import json

from onward.base.errors import OnwardError
from onward.base.text import clip, one_line
from onward.plan.model import Task
from onward.project.workspace import Workspace
from onward.proof import budget
from onward.proof.budget import Budget
from onward.proof.evidence import Evidence, Record
from onward.proof.pins import Pins


def budget_of(project: Workspace, task: Task, *pending: Record) -> Budget:
    """What the task and those that it superseded have spent, were `pending` recorded too."""
    own = project.evidence(task.id)
    inherited = [record for each in predecessors(project, task) for record in each.attempt]
    records = sorted(inherited, key=lambda record: str(record.get("at"))) + own.attempt + list(pending)
    row = Pins.read(own.origin.get("pins")).row if "pins" in own.origin else task.clauses
    return budget.count(records, budget.rounds("; ".join(row.get("rounds", ()))))


def predecessors(project: Workspace, task: Task) -> list[Evidence]:
    """The evidence of each task that this one superseded, directly or not."""
    sql = "SELECT id, clauses FROM tasks WHERE state = 'historical' AND instr(lower(notes), lower(?))"
    names, index = [task.id], project.plan().index
    for heir in names:  # the list grows as it is read
        for name, clauses in index.query(sql, heir):
            named = " ".join(json.loads(clauses).get("successor", ())).lower().split()
            if name not in names and heir.lower() in [word.strip("`.,()") for word in named]:
                names.append(name)
    return [project.evidence(name) for name in names[1:]]


def require_budget(project: Workspace, task: Task) -> None:
    """Refuse a task that has no try left, and block it again if it was unblocked."""
    if (left := budget_of(project, task)).exhausted:
        task = _block(project, task, left)
        message = f"{task.id} has spent its budget: {left.exhausted}"
        raise OnwardError("budget-spent", message, ask_for_more(task), task=task, budget=left)


def spend(project: Workspace, task: Task, *records: Record) -> tuple[Task, Budget]:
    """Record a failed `done`. The one that ends the budget blocks the task in the same step."""
    with project.bank.change():
        left = budget_of(project, task, *records)
        project.record(task.id, *records)
        return (_block(project, task, left) if left.exhausted else task), left


def ask_for_more(task: Task) -> str:
    return f"stop, and leave what you learned with `onward handoff`; a person grants more with `onward approve {task.id}`"


def _block(project: Workspace, task: Task, left: Budget) -> Task:
    with project.writing() as writer:
        task = project.task(task.id)
        if task.state not in ("pending", "in_progress"):
            return task
        reason = clip(one_line(f"budget spent, {left.exhausted}".replace("`", "")), 200)
        writer.edit(task, state="blocked", said={"blocked": [reason]})
        project.record(task.id, {"event": "stop", "state": "blocked", "cause": "budget", "reason": reason})
    return task._replace(state="blocked", owner=None, clauses=task.clauses | {"blocked": [reason]})
