"""A SQLite file that mirrors a set of files and is thrown away whenever it is in doubt."""

import marshal
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from onward.base.errors import OnwardError, Problem
from onward.base.files import read_text, remove
from onward.index.scan import Listing

Database = sqlite3.Connection
Files = Iterable[tuple[str, str | None]]

_SCHEMA = """
CREATE TABLE listings(source PRIMARY KEY, listing);
CREATE TABLE files(source, path, stamp, digest, settled, PRIMARY KEY(source, path)) WITHOUT ROWID;
CREATE INDEX unsettled_files ON files(source) WHERE NOT settled;
CREATE TABLE problems(rule, path, line, message, fix, severity, source);
CREATE INDEX problems_by_path ON problems(path, line);
"""
_WAIT_SECONDS = 30
_UNWRITABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}


class Source(NamedTuple):
    """`load` gets each changed file with its text, or with None if it is gone or unreadable.

    `glance`, unless it gives None, stands in for `scan` in telling whether anything changed.
    """

    name: str
    scan: Callable[[], Listing]
    load: Callable[[Database, Files], None]
    glance: Callable[[], int | None] = lambda: None


class Index:
    """`name` carries a version: raise it when the schema or a loader changes. `link` runs after loads."""

    def __init__(
        self,
        root: str,
        cache: str | None,
        name: str,
        schema: str,
        sources: Sequence[Source],
        link: Callable[[Database], None] | None = None,
    ) -> None:
        self.root, self.schema, self.sources, self.link = root, schema, sources, link
        self.location = os.path.join(cache, f"{name}.sqlite3") if cache else None
        self._database: Database | None = None

    def __del__(self) -> None:
        self._close()

    def refresh(self) -> None:
        """Catch up with the files."""
        self._attempt(self._refresh)

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Rows as of the last `refresh`."""
        return self._attempt(lambda database: database.execute(sql, parameters).fetchall()) or []

    def problems(self, where: str = "1", *parameters: object, limit: int = -1) -> list[Problem]:
        columns, order = ", ".join(Problem._fields), "severity, path, line"
        sql = f"SELECT {columns} FROM problems WHERE {where} ORDER BY {order} LIMIT {limit}"
        return [Problem(*row) for row in self.query(sql, *parameters)]

    def _attempt(self, work: Callable[[Database], list[Any] | None]) -> list[Any] | None:
        """A damaged file is made anew; if that fails too, or it cannot be written, memory serves."""
        for tries in range(3):
            try:
                database = self._database or self._open()
                if tries:
                    self._refresh(database)
                return work(database)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                self._close()
                if not self.location:
                    from onward.base.prerequisites import require_sqlite

                    require_sqlite()
                    raise
                if tries or getattr(error, "sqlite_errorcode", 0) & 0xFF in _UNWRITABLE:
                    self.location = None
                else:
                    with suppress(OSError):
                        remove(self.location)
        return None

    def _open(self) -> Database:
        self._database = database = sqlite3.connect(
            self.location or ":memory:", timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        if not database.execute("PRAGMA user_version").fetchone()[0]:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if not database.execute("PRAGMA user_version").fetchone()[0]:
                    for statement in f"{_SCHEMA}{self.schema};PRAGMA user_version = 1".split(";"):
                        database.execute(statement)
        return database

    def _close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _refresh(self, database: Database) -> None:
        version = database.execute("PRAGMA data_version").fetchall()
        behind = [each for source in self.sources if (each := self._behind(database, source))]
        if behind:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if database.execute("PRAGMA data_version").fetchall() != version:
                    # Another process wrote meanwhile, perhaps a newer view than ours.
                    behind = [(source, source.scan(), glance) for source, _, glance in behind]
                if sum(self._update(database, *each) for each in behind) and self.link:
                    self.link(database)

    def _behind(self, database: Database, source: Source) -> tuple[Source, Listing, int | None] | None:
        """What `_update` needs, if the source may have changed. The glance is never newer than the listing."""
        glance = source.glance()
        listing = {} if glance else source.scan()
        sql = """SELECT 1 FROM listings WHERE source = ?1 AND listing = ?2 AND NOT EXISTS
            (SELECT 1 FROM files INDEXED BY unsettled_files WHERE source = ?1 AND NOT settled)"""
        if database.execute(sql, (source.name, glance or marshal.dumps(listing, 2))).fetchall():
            return None
        return source, source.scan() if glance else listing, glance

    def _update(self, database: Database, source: Source, listing: Listing, glance: int | None) -> bool:
        """Load what changed, and say whether anything did."""
        sql = "SELECT path, CASE WHEN settled THEN stamp END FROM files WHERE source = ?"
        known = dict(database.execute(sql, (source.name,)))
        suspects = [path for path, stamp in listing.items() if known.get(path) != stamp]
        suspects += known.keys() - listing.keys()
        changed = self._changed(database, source.name, sorted(suspects), listing, known)
        first = next(changed, None)
        if first:
            from itertools import chain

            source.load(database, chain([first], changed))
        database.execute(
            "REPLACE INTO listings VALUES (?, ?)", (source.name, glance or marshal.dumps(listing, 2))
        )
        return bool(first)

    def _changed(
        self, database: Database, source: str, suspects: list[str], listing: Listing, known: Listing
    ) -> Iterator[tuple[str, str | None]]:
        from hashlib import sha256

        for path in suspects:
            if not path.isascii() and path != path.encode(errors="replace").decode():
                continue  # a name that is not UTF-8 cannot be stored, or cited
            key, text, failure = (source, path), None, None
            settled = _is_settled(os.path.join(self.root, path))
            try:
                text = read_text(self.root, path) if path in listing else None
            except OnwardError as error:
                failure = error.problem(path)
            digest = None if text is None else sha256(text.encode()).digest()
            sql = "SELECT digest FROM files WHERE source = ? AND path = ?"
            old = database.execute(sql, key).fetchone() if path in known else None
            if path in listing:
                values = (*key, listing[path], digest, settled)
                database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", values)
            else:
                database.execute("DELETE FROM files WHERE source = ? AND path = ?", key)
            if digest is None or old != (digest,):
                if old:
                    database.execute("DELETE FROM problems WHERE source = ? AND path = ?", key)
                report(database, source, [failure] if failure else [])
                yield path, text


def report(database: Database, source: str, problems: Iterable[Problem]) -> None:
    """Keep problems until their file changes."""
    if rows := [(*problem, source) for problem in problems]:
        database.executemany("INSERT INTO problems VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def forget(database: Database, path: str, *tables: str) -> None:
    for table in tables:
        database.execute(f"DELETE FROM {table} WHERE path = ?", (path,))


def _is_settled(location: str) -> bool:
    """Whether the clock has ticked since the file was written, so that another edit would change its stamp."""
    try:
        status = os.stat(location)
    except OSError:
        return True
    tick = 50_000_000 if status.st_mtime_ns % 10_000_000 else 2_000_000_000  # FAT counts in twos of seconds
    now = time.time_ns()
    return abs(now - status.st_mtime_ns) > tick and abs(now - status.st_ctime_ns) > tick
