"""Reading task rows from a status document."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from onward.bank import clauses
from onward.bank.names import AGGREGATE, MARKERS, OPEN_STATES, TASK_ID, derived_suffix
from onward.bank.references import references
from onward.bank.tables import Table, cells, tables
from onward.base.errors import Problem
from onward.base.markdown import ROW_STARTS, Document
from onward.base.text import clip

MAX_ROW_CHARACTERS = 100_000
CHECKBOX = re.compile(r"\s*[-*+] \[([ xX~!-])\] +(?=\S)")
LEADING_ID = re.compile(
    rf"(?:\[(?=[^\s\]]*+\]))?([*`~]*)({TASK_ID})\1(?:\](?:\([^()\s]*\))?)?(?:[:.)]?\s+(?:[-–—]\s+)?|$)"
)

_STATES = {marker[1].strip(): state for state, marker in MARKERS.items()} | {"x": "completed"}
_MARKER = re.compile(r"[`*]*\s*\\?\[\s*+(\S?)\s*\\?\]\s*[`*]*")
_STRAY_ROW = re.compile(r"[|｜]\s*`?\[[-+~!Xx ]\]`?\s*([|｜]|$)")
_NOT_TASKS = {"iteration", "severity", "symbol", "marker", "meaning", "interpretation", "milestone"}
_GATES = ("check", "scope", "metric")
_TITLES = ("item", "task", "title", "name", "what", "description")
_USE_MARKER = "use one of " + " ".join(f"`{marker}`" for marker in MARKERS.values())


class Columns(NamedTuple):
    """Where a table keeps each part of a task. `last` takes in any surplus cells."""

    title: int
    state: int
    notes: int
    id: int | None
    last: int | None
    header: tuple[str, ...]


class Row(NamedTuple):
    line: int
    id: str
    title: str
    state: str
    notes: str
    clauses: dict[str, list[str]]
    derived: bool  # the ID is not written in the row


def columns_of(table: Table) -> Columns | None:
    """None for a table that holds no tasks, such as the legend or the review's findings."""
    if _NOT_TASKS.intersection(table.header) and table.column("item", "task") is None:
        return None
    state, identifier = table.column("state", "status"), table.column("id", "task id")
    state = 1 if state is None else state
    free = [at for at in range(max(len(table.header), 2) + 2) if at not in (state, identifier)]
    title = table.column(*_TITLES)
    if title is None:
        title = identifier if identifier is not None and state == 1 else free[0]
    notes = table.column("notes", "note")
    if notes is None:
        unnamed = (
            at for at in free if at != title and not clauses.key_of("".join(table.header[at : at + 1]))
        )
        notes = next(unnamed, len(table.header))
    last = notes if notes >= max(len(table.header) - 1, state, title) else None
    return Columns(title, state, notes, identifier, last, table.header)


class StatusReader:
    """Reads one document. `offset` is the number of lines above it in its file."""

    def __init__(self, document: Document, path: str, milestone: str, offset: int = 0) -> None:
        self.document, self.path, self.milestone, self.offset = document, path, milestone, offset
        self.problems: list[Problem] = []
        self._occurrences: Counter[str] = Counter()

    def rows(self, choose: Callable[[Table, Columns], list[int]] | None = None) -> Iterator[Row]:
        """Every task. A caller that has some already can `choose` which of a table's rows to read."""
        seen = False
        for table in tables(self.document):
            if columns := columns_of(table):
                chosen = choose(table, columns) if choose else table.rows
                found = [row for at in chosen if (row := self._row(at, columns))]
                seen = seen or bool(found) or len(chosen) < len(table.rows)
                yield from found
        for at, line in self.document.prose():
            if line.startswith(ROW_STARTS):
                continue
            if "[" in line and _STRAY_ROW.search(line):
                self._report("malformed-row", at, "this task is not a table row", "start the line with |")
            elif self.milestone == AGGREGATE and (box := CHECKBOX.match(line)):
                yield self._checkbox(at, box)
            elif not seen and re.match(r"\s*[-*+] `?\[.\]", line):
                seen = True
                self._report("malformed-row", at, "tasks in a list are not read", "put them in a table")

    def _row(self, at: int, columns: Columns) -> Row | None:
        line = self.document.lines[at]
        if len(line) > MAX_ROW_CHARACTERS:
            message = f"the row is longer than {MAX_ROW_CHARACTERS:,} characters"
            self._report("malformed-row", at, message, "move its text to the task's brief in tasks/")
            return None
        texts = cells(line, columns.last)
        texts += [""] * (max(columns.notes, columns.state, columns.title, columns.id or 0) + 1 - len(texts))
        marker = _MARKER.fullmatch(texts[columns.state])
        if not marker or marker[1] not in _STATES:
            self._report_unread(at, texts, columns)
            return None
        title = texts[columns.title]
        identifier = self._column_id(at, texts[columns.id]) if columns.id is not None else None
        if not identifier and (match := LEADING_ID.match(title)):
            identifier, title = match[2], title[match.end() :]
        found: list[tuple[str, str]] = []
        for number, text in enumerate(texts):
            if text and number not in (columns.title, columns.state, columns.id):
                key = clauses.key_of("".join(columns.header[number : number + 1]))
                if key and number != columns.notes:
                    found.append((key, text))
                else:
                    found += [(clause.key, clause.value) for clause in clauses.clauses(text)]
        return self._task(at, identifier, title, _STATES[marker[1]], texts[columns.notes], found)

    def _checkbox(self, at: int, box: re.Match[str]) -> Row:
        lines, end = self.document.lines, at + 1
        while end < len(lines) and re.match(r"\s+(?![-*+] )\S", lines[end]):
            end += 1
        text = " ".join([lines[at][box.end() :].strip(), *(line.strip() for line in lines[at + 1 : end])])
        found = [(clause.key, clause.value) for clause in clauses.clauses(text)]
        return self._task(at, None, text, _STATES[box[1].strip().lower()], "", found)

    def _task(
        self,
        at: int,
        identifier: str | None,
        title: str,
        state: str,
        notes: str,
        found: list[tuple[str, str]],
    ) -> Row:
        said: dict[str, list[str]] = {}
        for key, value in found:
            if clauses.KINDS[key].form == "ids":
                items, unclear = references(value)
                if unclear:
                    said.setdefault("condition", []).extend(unclear)
                    if state in OPEN_STATES:
                        self.problems.append(unclear_dependency(self.path, at + self.offset + 1, unclear))
            elif not (items := clauses.values(key, value)) and value.strip(" .-–—").lower() not in (
                "",
                "none",
            ):
                if key not in _GATES:
                    continue  # prose that happens to start with a label, such as "Requirement: be quick"
                label = clauses.KINDS[key].labels[0]
                message = f'"{label}: {clip(value, 60)}" cannot be read'
                self._report("unreadable-clause", at, message, "put each command or path in backticks")
            if items:
                said.setdefault(key, []).extend(items)
        for key in [key for key, items in said.items() if clauses.is_too_much(key, items)]:
            self._report("unreadable-clause", at, clauses.PATH_LIMITS, "name their folders, or use a glob")
            del said[key]
        derived = not identifier
        if not identifier:
            self._occurrences[title] += 1
            identifier = f"{self.milestone}.{derived_suffix(title, self._occurrences[title])}"
        return Row(at + self.offset + 1, identifier, title or identifier, state, notes, said, derived)

    def _column_id(self, at: int, text: str) -> str | None:
        name = text.strip("`*# ")
        if re.fullmatch(TASK_ID, name):
            return name
        if re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
            return f"{self.milestone}.{name}"
        if name:
            message = f'"{clip(name, 40)}" cannot be an ID, so the task has a derived one'
            self._report("bad-id", at, message, "use letters, digits, dots and dashes", "warning")
        return None

    def _report_unread(self, at: int, texts: list[str], columns: Columns) -> None:
        parts = cells(self.document.lines[at])
        marked = [number for number, text in enumerate(parts) if _MARKER.fullmatch(text)]
        state = texts[columns.state]
        if not any(text.strip("-: ") for text in parts) or state.lower() in ("state", "status"):
            return
        if marked and marked[-1] > columns.state:
            fix = "write a pipe in the title as \\|, or move the marker to the State column"
            self._report(
                "malformed-row", at, f"the marker is in cell {marked[-1] + 1}, not the State cell", fix
            )
        elif (
            "state" in columns.header
            or ("status" in columns.header and columns.header[columns.title :][:1] in (("item",), ("task",)))
            or columns.state in marked
            or LEADING_ID.match(parts[0])
        ):
            message = f'the state of "{clip(texts[columns.title], 60)}" is "{clip(state, 30)}", not a marker'
            self._report("malformed-row", at, message, _USE_MARKER)

    def _report(self, rule: str, at: int, message: str, fix: str, severity: str = "error") -> None:
        self.problems.append(Problem(rule, self.path, at + self.offset + 1, message, fix, severity))


def unclear_dependency(path: str, line: int, unclear: list[str]) -> Problem:
    message = f'"{clip(", ".join(unclear), 120)}" names no task or milestone here, so it is not enforced'
    return Problem("unclear-dependency", path, line, message, "name an ID, or confirm it yourself", "warning")


def damage(document: Document, path: str) -> list[Problem]:
    """Merge conflicts, comments around rows and open fences, any of which can hide or double what a file says."""
    problems = [
        Problem(
            "merge-conflict",
            path,
            at + 1,
            "unresolved merge conflict",
            "run `onward resolve`, or edit it by hand",
        )
        for at, line in document.prose()
        if line.startswith(("<<<<<<<", ">>>>>>>"))
    ]
    if len(problems) % 2 == 0:
        problems = problems[::2]
    is_comment = False
    for at, line in document.prose():
        if is_comment and line.startswith(ROW_STARTS):
            message, fix = "a comment does not hide a row", "delete the row, or put it in a code fence"
            problems.append(Problem("malformed-row", path, at + 1, message, fix))
            is_comment = False
        is_comment = (is_comment or line.lstrip().startswith("<!--")) and "-->" not in line
    return problems + [
        Problem("open-fence", path, fence.at + 1, "this code fence hides all that follows", "close the fence")
        for fence in document.fences
        if not fence.closed
    ]
