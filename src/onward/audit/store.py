"""The database. Unlike an index it cannot be made again, so nothing here repairs it by starting over."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from onward.base.errors import OnwardError

Database = sqlite3.Connection

APPLICATION = 0x4F6E7741  # "OnwA", in the file's header
TOKENS = ("input", "cached", "cache_write", "output")
AMOUNTS = (*TOKENS, "cost")
UNUSABLE = "audit-unusable"  # the code for a database that is locked, or where nothing can be written
PATIENT = 10.0  # seconds that a person's own audit command waits for a lock

# Step N takes a database from version N to N + 1. Add steps; never change one.
# `daily` adds up `usage` by day and has its columns, so that totals need not read every turn.
_STEPS = (
    f"""PRAGMA application_id = {APPLICATION};
    CREATE TABLE runs(id PRIMARY KEY, door, operation, actor, checkout, started, ended, result);
    CREATE INDEX runs_by_time ON runs(started);
    CREATE TABLE events(id UNIQUE, at, run, kind, subject, door, actor, checkout, details);
    CREATE INDEX events_by_time ON events(at);
    CREATE INDEX events_by_run ON events(run);
    CREATE INDEX events_by_kind ON events(kind, at);
    CREATE INDEX events_by_subject ON events(subject, kind, at);
    CREATE TABLE messages(id PRIMARY KEY, label, length, text, purged);
    CREATE TABLE usage(id PRIMARY KEY, at, run, subject, model, turns, input, cached, cache_write, output, cost);
    CREATE INDEX usage_by_run ON usage(run, at);
    CREATE INDEX usage_by_time ON usage(at);
    CREATE TABLE daily(at, run, subject, model, turns, input, cached, cache_write, output, cost);
    CREATE INDEX daily_by_run ON daily(run, at);
    CREATE INDEX daily_by_subject ON daily(subject);
    CREATE TABLE transcripts(location PRIMARY KEY, format, run, position, state)""",
)
VERSION = len(_STEPS)


def create(location: str) -> None:
    """Make an empty database, for its owner's eyes only."""
    os.makedirs(os.path.dirname(location), 0o700, exist_ok=True)
    os.close(os.open(location, os.O_CREAT | os.O_WRONLY, 0o600))


@contextmanager
def opened(location: str, *, wait: float = PATIENT, writing: bool = False) -> Iterator[Database]:
    """A connection to a database that exists. Whatever SQLite raises meanwhile becomes a refusal."""
    if not os.path.isfile(location):
        raise OnwardError("audit-missing", f"{location} is gone", "run `onward audit enable`, or restore it")
    try:
        with closing(_connect(location, wait, writing)) as database:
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
        raise OnwardError(UNUSABLE, f"{location} cannot be used: {error}", fix) from None


@contextmanager
def transaction(database: Database) -> Iterator[None]:
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield


def add_up(database: Database, where: str = "1", *parameters: str) -> None:
    """Make `daily` agree with `usage`, for the runs and whole days that `where` selects."""
    database.execute(f"DELETE FROM daily WHERE {where}", parameters)
    sums = ", ".join(f"sum({name})" for name in ("turns", *AMOUNTS))
    sql = f"""INSERT INTO daily SELECT substr(at, 1, 10), run, subject, model, {sums} FROM usage WHERE {where}
        GROUP BY 1, 2, 3, 4, cost IS NULL, input IS NULL, output IS NULL"""
    database.execute(sql, parameters)


def _connect(location: str, wait: float, writing: bool) -> Database:
    """Even a reader makes the write-ahead log's files. Where it may not, and there is no log, it needs none."""
    if writing or os.access(os.path.dirname(location), os.W_OK) or os.path.exists(f"{location}-wal"):
        return sqlite3.connect(location, timeout=wait, isolation_level=None)
    from pathlib import Path

    return sqlite3.connect(f"{Path(location).as_uri()}?immutable=1", isolation_level=None, uri=True)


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
