"""The index of notes and all other searchable text. Parsers load only when a file changed.

Each store of notes has an index in its own cache, so private text never reaches the checkout. The project's
also holds the bank's core documents. Tasks, history and the project's docs, which only `recall` reads, have
one more.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from onward.bank.layout import Bank
from onward.base.errors import OnwardError, Problem
from onward.index.scan import Listing, Watched, scan_files
from onward.index.store import Database, Files, Index, Source
from onward.memory.stores import Store, stores

if TYPE_CHECKING:
    from onward.memory.notes import Note

SUFFIXES = (".md", ".MD", ".Md", ".markdown")
CORE_DOCUMENTS = ("product", "architecture", "tech-stack", "lessons")
ACTIVE = "status = 'active' AND NOT dormant"

# A passage is a note, a section or a task row, or part of a long one. `search` has its terms under its `id`.
# `edges.relation` is `cites` (a file), `paths` (a glob), `signature`, `supersedes`, `links` or `imported`.
# `notes.anchors` and `notes.targets` (less citations) are JSON or NULL, and `data` has the note's other fields.
_SCHEMA = """
CREATE TABLE passages(id INTEGER PRIMARY KEY AUTOINCREMENT, path, line, kind, state, length, title, labels, text);
CREATE INDEX passages_by_path ON passages(path, length);
CREATE VIRTUAL TABLE search USING fts5(head, body, tokenize = "ascii tokenchars '.+#'");
CREATE VIRTUAL TABLE terms USING fts5vocab(search, row);
CREATE TABLE totals(passages, length);
CREATE TABLE notes(path PRIMARY KEY, name, id COLLATE NOCASE, kind, status, dormant, scope, store, created,
    title, aliases, disputed, length, digest, targets, anchors, data, text);
CREATE INDEX notes_by_name ON notes(name);
CREATE INDEX notes_by_id ON notes(id);
CREATE INDEX notes_by_kind ON notes(kind);
CREATE INDEX notes_to_tidy ON notes(length, status, dormant, kind, disputed, digest);
CREATE INDEX linking_notes ON notes(path) WHERE targets NOTNULL;
CREATE TABLE edges(path, relation, target COLLATE NOCASE);
CREATE INDEX edges_by_path ON edges(path);
CREATE INDEX edges_by_target ON edges(relation, target);
CREATE TABLE vectors(id INTEGER PRIMARY KEY, model, data)
"""
EDGES = "SELECT path FROM edges WHERE relation = ? AND target IN (SELECT value FROM json_each(?))"
_WHOLE = "path, text, anchors, data"


class Shelf:
    """One index, and the store whose paths it holds."""

    def __init__(self, store: Store, name: str, scans: dict[str, Callable[[], Listing] | Watched]) -> None:
        self.store = store
        self._refusals: dict[str, Problem] = {}
        sources = [self._source(source, scan) for source, scan in scans.items()]
        self.index = Index(store.bank.root, store.bank.cache, f"{name}-3", _SCHEMA, sources, _count)
        self.query = self.index.query
        store.bank.settle()
        self.index.refresh()

    def problems(self) -> list[Problem]:
        found = [*self._refusals.values(), *self.index.problems()]
        return [problem._replace(path=self.store.shown(problem.path)) for problem in found]

    def _source(self, name: str, scan: Callable[[], Listing] | Watched) -> Source:
        store, refusals = self.store, self._refusals

        def scan_or_name() -> Listing:
            try:
                return scan.scan() if isinstance(scan, Watched) else scan()
            except OnwardError as error:
                refusals[name] = error.problem(store.bank.path(name))
                return {}

        def load(database: Database, files: Files) -> None:
            from onward.memory.catalog_load import load_files

            load_files(database, store, name, files)

        return Source(name, scan_or_name, load, scan.glance if isinstance(scan, Watched) else lambda: None)


class Catalog:
    """The notes of every store, as the files had them when this was first used. Make one for each verb.

    With `shared`, only those in the checkout: what a teammate's clone would see.
    """

    def __init__(self, bank: Bank, *, shared: bool = False) -> None:
        self.bank, self.shared = bank, shared

    @cached_property
    def shelves(self) -> list[Shelf]:
        return [_note_shelf(store) for store in stores(self.bank)[: 1 if self.shared else None]]

    def find(self, where: str = "1", *parameters: object) -> list[Note]:
        """Notes by a condition on the columns of `notes`."""
        sql = f"SELECT {_WHOLE} FROM notes WHERE {where} ORDER BY +path"
        return [_note(shelf, *row) for shelf in self.shelves for row in shelf.query(sql, *parameters)]

    def rows(self, columns: str, where: str = "1", *parameters: object) -> list[Any]:
        """A few columns of what `find` would find, in no order, which is far quicker for many notes."""
        sql = f"SELECT {columns} FROM notes WHERE {where}"
        return [row for shelf in self.shelves for row in shelf.query(sql, *parameters)]

    def has(self, where: str) -> bool:
        """Whether `find` would find any."""
        return any(shelf.query(f"SELECT 1 FROM notes WHERE {where} LIMIT 1") for shelf in self.shelves)

    def related(self, relation: str, targets: Sequence[str]) -> list[Note]:
        """Notes of any status with one of `targets` as a cited file (`cites`), a `signature`, and so on."""
        return self.find(f"path IN ({EDGES})", relation, json.dumps(list(targets)))

    def closest(self, text: str, limit: int = 5) -> list[Note]:
        """The active and dormant notes whose words are most like `text`, the closest first."""
        from onward.memory.ranking import Query, rank

        matches = rank(self.shelves, Query(text), "state IN ('active', 'dormant')", depth=limit * 4)
        sql = f"SELECT {_WHOLE} FROM notes WHERE path = ?"
        places = dict.fromkeys((match.shelf, match.path) for match in matches)
        return [_note(shelf, *row) for shelf, path in list(places)[:limit] for row in shelf.query(sql, path)]

    def problems(self) -> list[Problem]:
        """What could not be read or understood."""
        return [problem for shelf in self.shelves for problem in shelf.problems()]


def may_cite(bank: Bank, paths: Sequence[str]) -> bool:
    """Whether any note cited one of these files when the notes were last read. This looks at no note's file."""
    sql = f"SELECT 1 FROM ({EDGES}) LIMIT 1"
    return any(Shelf(store, "notes", {}).query(sql, "cites", json.dumps(paths)) for store in stores(bank))


def _note_shelf(store: Store) -> Shelf:
    bank = store.bank
    scans: dict[str, Callable[[], Listing] | Watched] = {
        "notes": Watched(bank.root, store.folder, SUFFIXES, recursive=True)
    }
    if store.name == "project":
        scans["memory-bank"] = lambda: scan_files(bank.root, core_documents(bank))
    return Shelf(store, "notes", scans)


def targets_of(shelves: Sequence[Shelf], relation: str, fits: Callable[[str], bool]) -> list[str]:
    """The cited files, `paths` globs and so on that pass a test."""
    sql = "SELECT DISTINCT target COLLATE BINARY FROM edges WHERE relation = ?"
    return [target for shelf in shelves for (target,) in shelf.query(sql, relation) if fits(target)]


def core_documents(bank: Bank) -> list[str]:
    return [bank.path(f"memory-bank/{name}.md") for name in CORE_DOCUMENTS]


def note_id(reference: str) -> str:
    """The ID, in lower case, in a note's path or in a wiki link to it."""
    name = reference.strip("[] ").partition("|")[0].partition("#")[0].strip().lower()
    if name.endswith((".md", ".markdown")):
        name = f"/{name}".rpartition(".")[0].split("/notes/", 1)[-1]
    return name.removeprefix("/").removeprefix("dormant/")


def note_name(reference: str) -> str:
    """The last part of that ID, by which links are followed."""
    return note_id(reference).rpartition("/")[2]


def _count(database: Database) -> None:
    database.execute(
        "REPLACE INTO totals(rowid, passages, length) SELECT 1, count(*), total(length) FROM passages"
    )


def _note(shelf: Shelf, path: str, text: str, anchors: str | None, data: str) -> Note:
    from onward.memory.anchors import unpacked
    from onward.memory.notes import Note

    given: dict[str, Any] = json.loads(data)
    given = {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}
    return Note(**given, text=text, anchors=unpacked(anchors), path=shelf.store.shown(path))
