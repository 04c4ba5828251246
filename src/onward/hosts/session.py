"""What hooks remember between firings, and the receipts that they leave. Both live in the user's state folder."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Collection
from typing import Any

from onward.base.userdirs import project_state

RECEIPTS = "receipts.jsonl"
MARKS = "sessions.db"
_RECEIPT_BYTES = 256 * 1024  # then the file is set aside, in place of the one before
_TWIN_SECONDS = 10
_KEPT_SECONDS = 60 * 86400
_SCHEMA = """PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS marks(scope, kind, key, value, at, PRIMARY KEY (scope, kind, key)) WITHOUT ROWID"""


def state_folder(root: str) -> str:
    return project_state(root, "hooks")


class Marks:
    """Small facts about a `scope`: one agent's context, one session, or one checkout."""

    def __init__(self, database: sqlite3.Connection, scope: str) -> None:
        self.database, self.scope = database, scope

    def of(self, scope: str) -> Marks:
        return Marks(self.database, scope)

    def all(self, kind: str) -> dict[str, Any]:
        sql = "SELECT key, value FROM marks WHERE scope = ? AND kind = ?"
        return dict(self.database.execute(sql, (self.scope, kind)))

    def put(self, kind: str, key: str = "", value: object = 1) -> None:
        self.database.execute(
            "REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", (self.scope, kind, key, value, time.time())
        )

    def claim(self, kind: str, key: str) -> bool:
        """True for only the first caller, even among hooks that run at once."""
        sql = "INSERT OR IGNORE INTO marks VALUES (?, ?, ?, 1, ?)"
        return bool(self.database.execute(sql, (self.scope, kind, key, time.time())).rowcount)

    def clear(self, kind: str, value: object = None) -> bool:
        """Drop the marks of a kind, or those with this value, and say whether there were any."""
        sql = "DELETE FROM marks WHERE scope = ? AND kind = ? AND value = coalesce(?, value)"
        return bool(self.database.execute(sql, (self.scope, kind, value)).rowcount)

    def is_twin(self, moment: str, door: str) -> bool:
        """Whether the same event has just come by another door: a plugin, or another host's settings."""
        sql = """INSERT INTO marks VALUES (?, 'door', ?, ?, ?) ON CONFLICT DO UPDATE
            SET value = excluded.value, at = excluded.at WHERE value = excluded.value OR abs(at - excluded.at) > ?"""
        return not self.database.execute(sql, (self.scope, moment, door, time.time(), _TWIN_SECONDS)).rowcount

    def expire(self) -> None:
        self.database.execute("DELETE FROM marks WHERE at < ?", (time.time() - _KEPT_SECONDS,))


def open_marks(folder: str) -> tuple[sqlite3.Connection, bool]:
    """The database, and whether it will last."""
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        return _connect(os.path.join(folder, MARKS)), True
    except (OSError, sqlite3.OperationalError):
        return _connect(":memory:"), False


def _connect(location: str) -> sqlite3.Connection:
    database = sqlite3.connect(location, timeout=2, isolation_level=None)
    database.executescript(_SCHEMA)
    return database


def leave_receipt(folder: str, host: str, event: str, result: str) -> None:
    location = os.path.join(folder, RECEIPTS)
    line = json.dumps({"host": host, "event": event, "time": time.time(), "result": result})
    with open(location, "a", encoding="utf-8") as file:
        file.write(line + "\n")
        is_full = file.tell() > _RECEIPT_BYTES
    if is_full:
        os.replace(location, location + ".1")


def forget_receipts(root: str, hosts: Collection[str]) -> None:
    """Old receipts of a host that was taken out would pass for those of a plugin."""
    from onward.base.files import remove, write_atomic

    if left := receipts(root):
        kept = "".join(json.dumps(each) + "\n" for each in left if each["host"] not in hosts)
        write_atomic(location := os.path.join(state_folder(root), RECEIPTS), kept.encode())
        remove(location + ".1")


def receipts(root: str) -> list[dict[str, Any]]:
    """Oldest first."""
    from contextlib import suppress

    found = []
    for name in (RECEIPTS + ".1", RECEIPTS):
        with suppress(OSError), open(os.path.join(state_folder(root), name), "rb") as file:
            for line in file:
                with suppress(ValueError, KeyError, TypeError):
                    receipt = json.loads(line)
                    found.append({key: receipt[key] for key in ("host", "event", "time", "result")})
    return found
