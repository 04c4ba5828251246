"""Erasing messages, and copying the trail out and back."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from onward.audit import reading, store
from onward.audit.recording import Origin, Trail
from onward.audit.store import Database
from onward.audit.switch import moment
from onward.base.errors import OnwardError
from onward.base.files import remove

EXPORT_SCHEMA = "onward.audit/v1"
_RESTORED = ("runs", "events", "messages", "usage")


def purge(trail: Trail, origin: Origin, names: Sequence[str], reason: str) -> list[str]:
    """Erase the text of these messages, and return those that had any. Each keeps its label and length."""
    from onward.base.secrets import mask

    database, erased = trail.database, []
    with store.transaction(database):
        for name in names:
            if not database.execute("SELECT 1 FROM messages WHERE id = ?", (name,)).fetchone():
                raise OnwardError(
                    "unknown-message", f"{name} has no message", "see `onward audit events --content`"
                )
            sql = "UPDATE messages SET text = NULL, purged = ? WHERE id = ? AND purged IS NULL"
            if database.execute(sql, (moment(), name)).rowcount:
                trail.add(origin, "", {"event": "purged", "message": name, "cause": mask(reason)[:200]})
                erased.append(name)
    scrub(database)
    return erased


def scrub(database: Database) -> None:
    """Leave no old copy of any row: not in a page's slack, a free page or the write-ahead log."""
    database.executescript("PRAGMA temp_store = MEMORY; VACUUM")
    if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        message = "the text is not erased from the disk yet, because another program is reading the audit"
        raise OnwardError("audit-busy", message, "close that program and run the command again")


def backup(database: Database, location: str) -> None:
    with new_file(location), closing(sqlite3.connect(location)) as copy:
        database.backup(copy)
        copy.executescript("PRAGMA journal_mode = DELETE; DELETE FROM transcripts")


@contextmanager
def backed_up(location: str) -> Iterator[Database]:
    """A sound copy of a backup, so that the file itself is only ever read."""
    import shutil
    import tempfile

    if not os.path.isfile(location):
        raise OnwardError("no-file", f"{location} is not a file", "name a file from `onward audit backup`")
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(os.path.realpath(folder), "backup")
        for ending in ("", "-wal"):
            if os.path.isfile(location + ending):
                shutil.copyfile(location + ending, copy + ending)
        try:
            with store.opened(copy) as source:
                sql = f"SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name IN {_RESTORED}"
                is_whole = source.execute(sql).fetchone()[0] == len(_RESTORED)
                if not is_whole or not is_sound(source):
                    raise OnwardError("audit-damaged", f"{copy} is damaged", "")
        except OnwardError as error:
            fix = error.fix if error.code == "audit-newer" else "name a file from `onward audit backup`"
            raise OnwardError(error.code, error.message.replace(copy, location), fix) from None
        with store.opened(copy) as source:
            yield source


def is_sound(database: Database) -> bool:
    return bool(database.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")


def merge(database: Database, source: Database) -> int:
    """Add the rows that are missing, and count the events. What either side has purged stays purged."""
    added = {}
    with store.transaction(database):
        for table in _RESTORED:
            rows = source.execute(f"SELECT * FROM {table}")
            sql = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(rows.description))})"
            added[table] = database.executemany(sql, rows).rowcount
        tombstones = source.execute("SELECT purged, id FROM messages WHERE purged IS NOT NULL")
        database.executemany("UPDATE messages SET text = NULL, purged = ? WHERE id = ?", tombstones)
    scrub(database)
    return added["events"]


def export(
    database: Database, location: str, wanted: reading.Filter, coverage: reading.Coverage, *, content: bool
) -> int:
    """Write JSON lines, each with a `type`, and count them."""

    def lines() -> Iterator[dict[str, object]]:
        yield {"type": "export", "schema": EXPORT_SCHEMA, "at": moment(), "coverage": coverage._asdict()}
        for run in reading.runs(database, wanted):
            yield {"type": "run"} | run._asdict() | {"usage": run.usage._asdict()}
        for event in reading.events(database, wanted, content=content):
            yield {"type": "event"} | event._asdict() | {"message": event.message and event.message._asdict()}
        rows = database.execute(
            f"SELECT * FROM usage WHERE {wanted.where()} ORDER BY at DESC", wanted._asdict()
        )
        names = [column[0] for column in rows.description]
        yield from ({"type": "usage"} | dict(zip(names, row, strict=True)) for row in rows)

    with new_file(location), open(location, "w") as file:
        return sum(bool(file.write(json.dumps(line) + "\n")) for line in lines())


@contextmanager
def new_file(location: str) -> Iterator[None]:
    """A private file that replaces nothing, and is not left half-written."""
    try:
        os.close(os.open(location, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        raise OnwardError("file-exists", f"{location} exists already", "name a new file") from None
    try:
        yield
    except BaseException:
        remove(location)
        raise
