"""Changing the plan's files, within a change that holds the bank's lock."""

from __future__ import annotations

import json
from collections.abc import Sequence

from onward.bank import edits
from onward.bank.layout import MILESTONES, Bank
from onward.bank.names import new_suffix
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

    def new_id(self, milestone: str) -> str:
        suffix = new_suffix(lambda suffix: suffix in self._suffixes or self.plan.has_suffix(suffix))
        self._suffixes.add(suffix)
        return f"{milestone}.{suffix}"

    def add_rows(self, path: str, rows: Sequence[tuple[str, str, str, edits.Clauses]]) -> None:
        """Append an (ID, title, state, clauses) for each task to a status file."""
        self.change.write(path, edits.with_rows(self._intact(path), rows))

    def add_milestone(self, milestone: str, title: str, body: str) -> str:
        """Write the specification, index row and empty status file. Returns that file's path."""
        index, path = self.bank.path(MILESTONES), self.bank.path(f"memory-bank/status-{milestone}.md")
        if self.change.read(path) is not None:
            raise OnwardError("milestone-exists", f"{path} exists already", "choose another milestone ID")
        document = self._intact(index)
        self.change.write(index, edits.with_milestone(document, milestone, title, body))
        self.change.write(path, edits.new_status(milestone, title).replace("\n", document.newline))
        return path

    def _intact(self, path: str) -> Document:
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
