"""Changing the plan's files, within a change that holds the bank's lock."""

from __future__ import annotations

import json
from collections.abc import Sequence

from onward.bank import edits
from onward.bank.layout import MILESTONES, Bank
from onward.bank.names import derived_suffix, new_suffix
from onward.bank.status import Columns
from onward.base.change import Change
from onward.base.errors import OnwardError
from onward.base.markdown import Document
from onward.plan.model import Task
from onward.plan.view import Plan


class PlanWriter:
    """`plan` must have been read under the same lock. It does not show this change's own edits."""

    def __init__(self, bank: Bank, plan: Plan, change: Change) -> None:
        self.bank, self.plan, self.change = bank, plan, change
        self._suffixes: set[str] = set()
        self._written: dict[str, str] = {}  # rows that this change has already edited
        self.observed: list[tuple[str, dict[str, object]]] = []  # what became of each task, for the audit

    def edit(
        self,
        task: Task,
        *,
        state: str | None = None,
        title: str | None = None,
        said: edits.Clauses | None = None,
    ) -> None:
        sql = "SELECT text, columns FROM tasks WHERE path = ? AND line = ?"
        ((text, layout),) = self.plan.index.query(sql, task.path, task.line)
        document = Document(self.change.read(task.path) or "")
        at = _position(document, task, self._written.get(task.id, text))
        columns = None
        if layout:
            *places, header = json.loads(layout)
            columns = Columns._make([*places, tuple(header)])
        new = edits.edited_row(document.lines[at], columns, task.id, state=state, title=title, said=said)
        document.lines[at] = self._written[task.id] = new
        self.change.write(task.path, str(document))
        if state and state != task.state:
            self.observed.append((task.id, {"event": "transition", "from": task.state, "to": state}))
        elif new.rstrip() != text.rstrip():
            self.observed.append((task.id, {"event": "edit"}))

    def new_id(self, milestone: str, seed: str = "") -> str:
        """A random ID. With a `seed` the same ones come again, so that a preview can show them."""
        suffix = derived_suffix(seed, len(self._suffixes))[:5] if seed else ""
        if seed and self._is_taken(suffix):
            return self.new_id(milestone, seed + "+")
        self._suffixes.add(suffix := suffix or new_suffix(self._is_taken))
        return f"{milestone}.{suffix}"

    def _is_taken(self, suffix: str) -> bool:
        return suffix in self._suffixes or self.plan.has_suffix(suffix)

    def add_rows(self, path: str, rows: Sequence[tuple[str, str, str, edits.Clauses]]) -> None:
        """Append an (ID, title, state, clauses) for each task to a status file."""
        self.change.write(path, edits.with_rows(self.intact(path), rows))
        self.observed += [(task, {"event": "transition", "to": state}) for task, _, state, _ in rows]

    def add_milestones(self, new: Sequence[tuple[str, str, str]], *, first: bool = False) -> None:
        """Write the specification, index row and empty status file of each (ID, title, body)."""
        from onward.bank import specs

        index = self.bank.path(MILESTONES)
        document = self.intact(index)
        self.change.write(index, specs.with_milestones(document, new, first=first))
        for milestone, title, _ in new:
            path = self.status_path(milestone)
            if self.change.read(path) is not None:
                raise OnwardError("milestone-exists", f"{path} exists already", "choose another milestone ID")
            self.change.write(path, specs.new_status(milestone, title).replace("\n", document.newline))

    def status_path(self, milestone: str) -> str:
        return self.bank.path(f"memory-bank/status-{milestone}.md")

    def intact(self, path: str) -> Document:
        """A file to add to. In a conflict or an open fence, the addition could be lost."""
        for problem in self.plan.errors_in(path):
            if problem.rule in ("merge-conflict", "open-fence"):
                raise problem.refusal()
        return Document(self.change.read(path) or "")


def _position(document: Document, task: Task, text: str) -> int:
    """Rows may have been added above the task, by this change or by an editor that takes no lock."""
    for at in range(task.line - 1, len(document.lines)):
        if document.lines[at].rstrip("\r\n") == text.rstrip("\r\n"):
            return at
    raise OnwardError("changed", f"{task.path} was edited meanwhile", "run the command again")
