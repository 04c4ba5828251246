"""The oldest git and SQLite that will do. These are looked at by `doctor`, and after a failure."""

import sqlite3
from contextlib import closing

from onward.base.errors import OnwardError

OLDEST_GIT = (2, 36)  # for `worktree list -z` and `core.fsmonitor=false`
OLDEST_SQLITE = (3, 35)  # for `ON CONFLICT DO UPDATE` with no target
_EXTENSIONS = {"FTS5": "CREATE VIRTUAL TABLE t USING fts5(w)", "JSON": "SELECT json('1')"}


def require_git(version: str) -> None:
    """`version` is what `git --version` prints."""
    numbers = version.removeprefix("git version ").split(".")[:2]
    if all(map(str.isdigit, numbers)) and tuple(map(int, numbers)) < OLDEST_GIT:
        raise OnwardError("old-git", f"{version} is too old", f"install git {_spelt(OLDEST_GIT)} or later")


def require_sqlite() -> None:
    faults = ["is too old"] if sqlite3.sqlite_version_info < OLDEST_SQLITE else []
    with closing(sqlite3.connect(":memory:")) as database:
        for name, use in _EXTENSIONS.items():
            try:
                database.execute(use)
            except sqlite3.OperationalError:
                faults.append(f"lacks {name}")
    if faults:
        raise OnwardError(
            "old-sqlite",
            f"this Python's SQLite {sqlite3.sqlite_version} {' and '.join(faults)}",
            f"install Onward with a Python that has SQLite {_spelt(OLDEST_SQLITE)} or later, with FTS5 and JSON",
        )


def _spelt(version: tuple[int, int]) -> str:
    return ".".join(map(str, version))
