"""Loading one changed file into the plan index."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from itertools import compress, count
from zlib import crc32

from onward.bank import milestones
from onward.bank.fields import Field, fields
from onward.bank.layout import HISTORY, HISTORY_INDEX, MILESTONES, STAGES, TECH_STACK, Bank
from onward.bank.names import AGGREGATE, MILESTONE_ID, OPEN_STATES, status_file
from onward.bank.status import Columns, Row, StatusReader, damage, unclear_dependency
from onward.bank.tables import Table
from onward.base.errors import Problem
from onward.base.markdown import Document
from onward.index.plan import SOURCE
from onward.index.store import Database, forget, report

_LINKED = ("documents", "needs", "listed")
_TABLES = (*_LINKED, "candidates", "lanes", "stages", "harnesses")
_BETWEEN, _NOT_REUSABLE = "\x1e", "?"
_QUALIFIED = re.compile(rf"(?:{MILESTONE_ID}|{AGGREGATE})\.", re.IGNORECASE)


def load_file(database: Database, bank: Bank, path: str, text: str | None) -> bool:
    """Say whether the plan's shape changed: its IDs, their places and dependencies, or a task reopened."""
    before = _outline(database, path)
    forget(database, path, *_TABLES)
    if text is None:
        forget(database, path, "tasks", "deps", "reusable")
        return True
    _load(file := _File(database, path, Document(text)), bank)
    return file.is_reshaped or _outline(database, path) != before


def _outline(database: Database, path: str) -> list[object]:
    return [
        database.execute(f"SELECT * FROM {table} WHERE path = ?", (path,)).fetchall() for table in _LINKED
    ]


def _load(file: _File, bank: Bank) -> None:
    path, name = file.path, file.path.rpartition("/")[2]
    in_history = path.startswith(bank.path(HISTORY))
    if path == bank.path(MILESTONES):
        file.load_milestones()
    elif path == bank.path(TECH_STACK):
        file.load_harnesses()
    elif path == bank.path(STAGES):
        file.load_stages()
    elif path == bank.path(HISTORY_INDEX):
        file.load_entries(retired=True)
    elif (named := status_file(name)) and not in_history:
        file.load_status(*named)
    elif named and named[1] != AGGREGATE:
        file.load_record(named[1])
    elif name.lower().startswith(("status-", "status_", "status ", "amend-", "option-")):
        message = "the name has no milestone ID, so the file's tasks are not read"
        file.report([Problem("bad-file-name", path, 1, message, "name it like status-M01.md")])
    else:
        return
    file.report(damage(file.document, path))


class _File:
    def __init__(self, database: Database, path: str, document: Document) -> None:
        self.database, self.path, self.document = database, path, document
        self.is_reshaped = False  # by its rows

    def report(self, problems: Iterable[Problem]) -> None:
        report(self.database, SOURCE, problems)

    def load_milestones(self) -> None:
        for spec in milestones.specs(self.document):
            self._describe(spec.at + 1, spec.id, "spec", spec.title, spec.fields)
        self.load_entries(retired=False)
        self._insert("candidates", list(milestones.candidates(self.document)))
        self._insert("lanes", list(milestones.lanes(self.document).items()))

    def load_entries(self, *, retired: bool) -> None:
        from onward.bank.references import references

        entries = list(milestones.entries(self.document))
        self._insert("listed", [(entry.at + 1, entry.id, retired) for entry in entries])
        for entry in entries:
            if text := entry.cells.get("dependencies") or entry.cells.get("depends on"):
                self._need(entry.at + 1, entry.id, *references(text))

    def load_harnesses(self) -> None:
        from onward.bank.harnesses import harnesses

        found, problems = harnesses(self.document, self.path)
        self._insert("harnesses", found)
        self.report(problems)

    def load_stages(self) -> None:
        from onward.bank.stages import stages

        self._insert("stages", stages(self.document))

    def load_status(self, kind: str, milestone: str) -> None:
        self._describe(1, milestone, kind, milestones.title_of(self.document), fields(self.document))
        self._load_tasks(StatusReader(self.document, self.path, milestone), retired=False)

    def load_record(self, milestone: str) -> None:
        from onward.bank.history import read_record

        record = read_record(self.document)
        said = milestones.described(fields(record.specification.document)) if record.specification else {}
        described = json.dumps(said | record.fields)
        outcome = record.outcome or "unknown"
        self._insert(
            "documents", [(1, milestone, "record", record.title, described, outcome, record.delivered)]
        )
        document, offset = record.status or (Document(""), 0)
        self._load_tasks(StatusReader(document, self.path, milestone, offset), retired=True)
        if not record.status or not record.outcome:
            message = f"the record has no {'Outcome field' if record.status else 'fenced status section'}"
            self.report([Problem("bad-record", self.path, 1, message, "restore it from git")])

    def _load_tasks(self, reader: StatusReader, *, retired: bool) -> None:
        """Rows that have not moved or changed stay, so that an edit costs little in a long file."""
        # For each line of the file that is a task: its table's layout and its text, or that it cannot be reused.
        stored = self.database.execute("SELECT lines FROM reusable WHERE path = ?", (self.path,)).fetchone()
        lines, first = reader.document.lines, reader.offset + 1
        old = stored[0].split(_BETWEEN) if stored else []
        new = [""] * (first + len(lines))
        old += [""] * (len(new) - len(old))
        layouts: dict[int, str] = {}

        def changed_rows(table: Table, columns: Columns) -> list[int]:
            layout = json.dumps(columns)
            mark, changed = str(crc32(layout.encode())), []
            for at in table.rows:
                if (was := old[at + first]) == mark + lines[at]:
                    new[at + first], old[at + first] = was, ""
                else:
                    layouts[at] = layout
                    changed.append(at)
            return changed

        rows = list(reader.rows(changed_rows))
        self._drop_rows(list(compress(count(), old)), rows)
        troubled = {problem.line for problem in reader.problems}
        for row in rows:
            text = lines[row.line - first]
            is_reusable = not (row.derived or row.line in troubled or _BETWEEN in text)
            new[row.line] = (
                str(crc32(layouts[row.line - first].encode())) + text if is_reusable else _NOT_REUSABLE
            )
        self.database.execute("REPLACE INTO reusable VALUES (?, ?)", (self.path, _BETWEEN.join(new)))
        tasks, deps = [], []
        for row in rows:
            at, key = row.line - first, row.id.partition(".")[2].lower()
            said = (row.title, row.state, row.notes, json.dumps(row.clauses), row.derived, retired)
            tasks.append((row.line, row.id, key, reader.milestone, *said, lines[at], layouts.get(at)))
            for name in row.clauses.get("after", ()):
                deps.append((row.line, reader.milestone, name, name, not _QUALIFIED.match(name)))
        self._insert("tasks", tasks)
        self._insert("deps", deps)
        self.report(problem for problem in reader.problems if not retired or problem.rule == "malformed-row")

    def _drop_rows(self, lines: list[int], successors: list[Row]) -> None:
        chosen, given = (
            "WHERE path = ? AND line IN (SELECT value FROM json_each(?))",
            (self.path, json.dumps(lines)),
        )
        dropped = self.database.execute(
            f"SELECT line, id, clauses, state FROM tasks {chosen}", given
        ).fetchall()
        for table in ("tasks", "deps"):
            self.database.execute(f"DELETE FROM {table} {chosen}", given)
        was = {line: (name, json.loads(said).get("after")) for line, name, said, _ in dropped}
        closed = {line for line, _, _, state in dropped if state not in OPEN_STATES}
        self.is_reshaped = was != {row.line: (row.id, row.clauses.get("after")) for row in successors} or any(
            row.line in closed and row.state in OPEN_STATES for row in successors
        )

    def _describe(self, line: int, milestone: str, kind: str, title: str, said: list[Field]) -> None:
        described = json.dumps(milestones.described(said))
        self._insert("documents", [(line, milestone, kind, title, described, None, False)])
        for at, found in milestones.dependencies(said):
            self._need(at + 1, milestone, *found)

    def _need(self, line: int, milestone: str, names: list[str], unclear: list[str]) -> None:
        self._insert("needs", [(line, milestone, name) for name in names if name != milestone])
        if unclear:
            self.report([unclear_dependency(self.path, line, unclear)])

    def _insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            sql = f"INSERT INTO {table} VALUES (?{', ?' * len(rows[0])})"
            self.database.executemany(sql, [(self.path, *row) for row in rows])
