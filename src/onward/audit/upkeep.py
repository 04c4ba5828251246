"""Erasing messages, and copying the trail out and back."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from onward.audit import reading, store
from onward.audit.recording import Trail
from onward.audit.store import Database
from onward.audit.switch import moment
from onward.audit.waiting import Origin
from onward.base.errors import OnwardError
from onward.base.files import remove, staging_place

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
    with _new_file(location) as staged, closing(sqlite3.connect(staged)) as copy:
        database.backup(copy)
        copy.executescript("PRAGMA journal_mode = DELETE; DELETE FROM transcripts")


def set_aside_if_damaged(location: str) -> str | None:
    """Where the database went, if it did."""
    try:
        with store.opened(location) as database:
            if _is_sound(database):
                return None
    except OnwardError as error:
        if error.code != "audit-damaged" or not os.path.getsize(location):
            return None
    aside = f"{location}.damaged-{os.urandom(2).hex()}"
    for ending in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            os.replace(location + ending, aside + ending)
    return aside


@contextmanager
def backed_up(location: str) -> Iterator[Database]:
    """A sound copy of a backup, so that the file itself is only ever read."""
    import shutil
    import tempfile

    if not os.path.isfile(location):
        raise OnwardError("no-file", f"{location} is not a file", "name a file from `onward audit backup`")
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "backup")
        for ending in ("", "-wal"):
            if os.path.isfile(location + ending):
                shutil.copyfile(location + ending, copy + ending)
        try:
            with store.opened(copy) as source:
                sql = f"SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name IN {_RESTORED}"
                is_whole = source.execute(sql).fetchone()[0] == len(_RESTORED)
                if not is_whole or not _is_sound(source):
                    raise OnwardError("audit-damaged", f"{copy} is damaged", "")
        except OnwardError as error:
            fix = error.fix if error.code == "audit-newer" else "name a file from `onward audit backup`"
            raise OnwardError(error.code, error.message.replace(copy, location), fix) from None
        with store.opened(copy) as source:
            yield source


def _is_sound(database: Database) -> bool:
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
        store.add_up(database)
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

    with _new_file(location) as staged, open(staged, "w") as file:
        return sum(bool(file.write(json.dumps(line) + "\n")) for line in lines())


@contextmanager
def _new_file(location: str) -> Iterator[str]:
    """Where to write a private file, which gets its name once it is whole and replaces nothing."""
    if os.path.lexists(location):
        raise OnwardError("file-exists", f"{location} exists already", "name a new file")
    if not os.path.isdir(folder := os.path.dirname(location)):
        raise OnwardError("no-folder", f"{folder} is not a folder", "make it, or name another")
    os.close(os.open(staged := staging_place(location), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    try:
        yield staged
        os.replace(staged, location)
    finally:
        remove(staged)
