"""The database. Unlike an index it cannot be made again, so nothing here repairs it by starting over."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from onward.base.errors import OnwardError
from onward.base.files import write_atomic

Database = sqlite3.Connection

APPLICATION = 0x4F6E7741  # "OnwA", in the file's header
TOKENS = ("input", "cached", "cache_write", "output")
AMOUNTS = (*TOKENS, "cost")
PATIENT = 10.0  # seconds that a person's own audit command waits for a lock

# Step N takes a database from version N to N + 1. Add steps; never change one.
_STEPS = (
    f"""PRAGMA application_id = {APPLICATION};
    CREATE TABLE runs(id PRIMARY KEY, door, operation, actor, checkout, started, ended, result);
    CREATE INDEX runs_by_time ON runs(started);
    CREATE TABLE events(id UNIQUE, at, run, kind, subject, door, actor, checkout, details);
    CREATE INDEX events_by_time ON events(at);
    CREATE INDEX events_by_run ON events(run);
    CREATE INDEX events_by_kind ON events(kind, at);
    CREATE TABLE messages(id PRIMARY KEY, label, length, text, purged);
    CREATE TABLE usage(id PRIMARY KEY, at, run, subject, model, turns, input, cached, cache_write, output, cost);
    CREATE INDEX usage_by_run ON usage(run);
    CREATE TABLE transcripts(location PRIMARY KEY, format, run, position, state)""",
)
VERSION = len(_STEPS)


def create(location: str) -> None:
    """Make an empty database, for its owner's eyes only, in a folder that git ignores."""
    _require_plain(location)
    write_atomic(os.path.join(os.path.dirname(location), ".gitignore"), b"*\n")
    os.close(os.open(location, os.O_CREAT | os.O_WRONLY, 0o600))


@contextmanager
def opened(location: str, *, wait: float = PATIENT, writing: bool = False) -> Iterator[Database]:
    """A connection to a database that exists. Whatever SQLite raises meanwhile becomes a refusal."""
    _require_plain(location)
    if not os.path.isfile(location):
        raise OnwardError("audit-missing", f"{location} is gone", "run `onward audit enable`, or restore it")
    try:
        with closing(sqlite3.connect(location, timeout=wait, isolation_level=None)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            version = _version(database, location)
            if writing:
                database.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")
            if version < VERSION and (writing or version):
                _upgrade(database)
            elif not version:
                raise OnwardError("audit-damaged", f"{location} is empty", "run `onward audit enable`")
            if not writing:
                database.execute("PRAGMA query_only = ON")
            yield database
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            fix = "run `onward audit restore BACKUP`, or move the file away and run `onward audit enable`"
            raise OnwardError("audit-damaged", f"{location} is damaged: {error}", fix) from None
        fix = "check the disk's space and permissions, and what else has it open; then try again"
        raise OnwardError("audit-unusable", f"{location} cannot be used: {error}", fix) from None


@contextmanager
def transaction(database: Database) -> Iterator[None]:
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield


def _version(database: Database, location: str) -> int:
    sql = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, version, tables = database.execute(sql).fetchone()
    if application != APPLICATION and (tables or application or version):
        raise OnwardError("audit-foreign", f"{location} is not Onward's audit", "name one of its backups")
    if version > VERSION:
        message = f"{location} has schema {version}; this Onward knows up to {VERSION}"
        raise OnwardError("audit-newer", message, "upgrade Onward")
    return int(version)


def _upgrade(database: Database) -> None:
    database.execute("PRAGMA journal_mode = WAL")  # so that a reader never holds up a writer
    with transaction(database):
        for step in _STEPS[database.execute("PRAGMA user_version").fetchone()[0] :]:
            for statement in step.split(";"):
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {VERSION}")


def _require_plain(location: str) -> None:
    if os.path.realpath(location) != location:
        raise OnwardError("audit-link", f"the path {location} has a symbolic link in it", "remove the link")
