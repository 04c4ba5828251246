"""A lock between processes and threads that ends with its holder."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from onward.base.errors import OnwardError


@contextmanager
def locked(location: str, timeout: float = 60) -> Iterator[None]:
    """Hold an exclusive transaction on an empty database: SQLite's locks are portable and already loaded."""
    with closing(sqlite3.connect(location, timeout=timeout, isolation_level=None)) as database:
        if os.path.getsize(location):
            os.truncate(location, 0)  # nothing is ever stored here, so any content is damage
        try:
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise OnwardError(
                "locked", f"another Onward process has held the lock for {timeout:g} s", "try again"
            ) from None
        yield
