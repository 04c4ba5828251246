"""Writing tasks. Each function returns the whole new text and changes only its own bytes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from onward.bank import clauses
from onward.bank.names import MARKERS
from onward.bank.status import CHECKBOX, LEADING_ID, MAX_ROW_CHARACTERS, Columns, columns_of
from onward.bank.tables import cells, new_table, row, tables, with_cell
from onward.base.errors import OnwardError
from onward.base.markdown import Document, as_code

Clauses = Mapping[str, Sequence[str]]
TASK_HEADER = ("Item", "State", "Notes")


def edited_row(
    line: str,
    columns: Columns | None,
    task: str,
    *,
    state: str | None = None,
    title: str | None = None,
    said: Clauses | None = None,
) -> str:
    """A task's line with a new state, title or clauses. `columns` is None for a checkbox."""
    if columns is None:
        return _edited_checkbox(line, task, state, bool(title or any((said or {}).values())))
    texts = cells(line, columns.last) + [""] * (max(columns.notes, len(columns.header)) + 1)
    new = dict(enumerate(texts))
    if state:
        marker = MARKERS[state]
        new[columns.state] = as_code(marker) if "`" in texts[columns.state] else marker
    if title:
        written = LEADING_ID.match(texts[columns.title])
        in_own_cell = columns.id not in (None, columns.title) and texts[columns.id or 0]
        # A derived ID comes from the title, so it is written out before the title changes.
        prefix = "" if in_own_cell else written[0].rstrip() + " " if written else f"{task} "
        new[columns.title] = prefix + title
    for key, items in (said or {}).items():
        _set_clause(new, columns, key, items)
    for column, text in new.items():
        if text != texts[column]:
            line = with_cell(line, column, text, columns.last)
    return _within_limit(line)


def with_rows(document: Document, tasks: Sequence[tuple[str, str, str, Clauses]]) -> str:
    """The status document with a row for each (ID, title, state, clauses) after its last task."""
    for table in reversed(list(tables(document))):
        columns = columns_of(table)
        has_tasks = any("`[" in document.lines[at] for at in table.rows[:5])
        if columns and ("state" in table.header or has_tasks):
            return document.replaced(table.end, table.end, "".join(_row(columns, *task) for task in tasks))
    return with_rows(Document(document.with_block(len(document.lines), new_table(TASK_HEADER))), tasks)


def _row(columns: Columns, task: str, title: str, state: str, said: Clauses) -> str:
    texts = [""] * max(len(columns.header), columns.notes + 1, columns.state + 1)
    texts[columns.state] = f"`{MARKERS[state]}`"
    texts[columns.title] = f"{task} {title}"
    if columns.id is not None and columns.id != columns.title:
        texts[columns.id], texts[columns.title] = task, title
    own = {clauses.key_of(name): at for at, name in enumerate(columns.header) if at != columns.notes}
    written = {key: clauses.written(key, items) for key, items in said.items() if items}
    for key in written.keys() & own.keys():
        texts[own[key]] = written.pop(key).partition(": ")[2]
    texts[columns.notes] = "; ".join(written.values())
    return _within_limit(row(texts))


def _set_clause(texts: dict[int, str], columns: Columns, key: str, items: Sequence[str]) -> None:
    """Put the clause in its own column if the table has one, else in Notes, and in no other cell."""
    own = [at for at, name in enumerate(columns.header) if clauses.key_of(name) == key]
    target = next((at for at in own if at != columns.notes), None)
    for column, text in texts.items():
        if column == target:
            texts[column] = clauses.written(key, items).partition(": ")[2] if items else ""
        elif column not in (columns.title, columns.state, columns.id):
            here = column == columns.notes and target is None
            texts[column] = clauses.with_clause(text, key, items if here else ())


def _edited_checkbox(line: str, task: str, state: str | None, needs_cells: bool) -> str:
    box = CHECKBOX.match(line)
    if not box or needs_cells or state in (None, "cancelled"):
        raise OnwardError(
            "checkbox-task",
            f"{task} is a checkbox, which can only be started and finished",
            "edit the line by hand, or move it to a task table",
        )
    mark = "x" if state == "completed" else MARKERS[state][1]
    return line[: box.start(1)] + mark + line[box.end(1) :]


def _within_limit(line: str) -> str:
    if len(line) > MAX_ROW_CHARACTERS or re.search("[\0\x1b]", line):
        raise OnwardError(
            "bad-text",
            f"a task's row holds at most {MAX_ROW_CHARACTERS:,} characters, and no control characters",
            "put long text in the task's brief, tasks/<id>.md",
        )
    return line
