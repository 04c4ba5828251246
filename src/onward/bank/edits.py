"""Writing tasks and milestones. Each function returns the whole new text and changes only its own bytes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from onward.bank import clauses
from onward.bank.milestones import entries, specs
from onward.bank.names import MARKERS
from onward.bank.status import CHECKBOX, LEADING_ID, MAX_ROW_CHARACTERS, Columns, columns_of
from onward.bank.tables import cells, new_table, row, tables, with_cell
from onward.base.errors import OnwardError
from onward.base.markdown import Document, as_code

Clauses = Mapping[str, Sequence[str]]
_TASK_HEADER = ("Item", "State", "Notes")
_INDEX_HEADER = ("Milestone", "Status File", "Summary")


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
    return with_rows(Document(document.with_block(len(document.lines), new_table(_TASK_HEADER))), tasks)


def new_status(milestone: str, title: str) -> str:
    return f"# Status {milestone} - {title}\n\n{new_table(_TASK_HEADER)}"


def with_milestone(document: Document, milestone: str, title: str, body: str) -> str:
    """milestone.md with a new specification, last in priority, and its index row."""
    known = specs(document)
    following = document.section("Candidate Directions")
    at = known[-1].end if known else following.at if following else len(document.lines)
    document = Document(document.with_block(at, f"## {milestone} - {title}\n\n{body}\n"))
    link = f"[status-{milestone}.md](status-{milestone}.md)"
    texts = {"milestone": milestone, "id": milestone, "status file": link, "status": link, "summary": title}
    texts |= {"goal": title, "name": title, "title": title}
    listed = {entry.at for entry in entries(document)}
    for table in tables(document):
        if table.header[:1] == ("milestone",) or listed.intersection(table.rows):
            new = [milestone, *(texts.get(name, "") for name in table.header[1:] or ("status", "summary"))]
            return document.replaced(table.end, table.end, row(new))
    index = f"## Status Files\n\n{new_table(_INDEX_HEADER)}{row([milestone, link, title])}"
    return document.with_block(specs(document)[0].at, index)


def _row(columns: Columns, task: str, title: str, state: str, said: Clauses) -> str:
    texts = dict.fromkeys(range(max(len(columns.header), columns.notes + 1, columns.state + 1)), "")
    texts[columns.state] = as_code(MARKERS[state])
    texts[columns.title] = f"{task} {title}"
    if columns.id is not None and columns.id != columns.title:
        texts[columns.id], texts[columns.title] = task, title
    for key, items in said.items():
        _set_clause(texts, columns, key, items)
    return _within_limit(row(list(texts.values())))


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
