"""Finding a bank, and where it keeps each kind of file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from onward.base import system
from onward.base.cache import open_cache
from onward.base.errors import OnwardError
from onward.base.files import is_inside, locate, read_text, relative

if TYPE_CHECKING:
    from onward.base.change import Change

MILESTONES = "memory-bank/milestone.md"
TECH_STACK = "memory-bank/tech-stack.md"
HISTORY = "docs/history"
HISTORY_INDEX = "docs/history/index.md"
STAGES = "stages.md"
CONFIG = "config.toml"
FOLDERS = ("onward", "tabilet")

# What Onward writes as work goes on. It is no part of the tree that checks prove.
_BOOKKEEPING = (
    MILESTONES,
    "memory-bank/status*.md",
    "memory-bank/amend-*.md",
    "memory-bank/option-*.md",
    "memory-bank/suggested.txt",
    "memory-bank/goal.txt",
    "docs/history/*.md",
    "evidence/*.jsonl",
    "notes/**/*.md",
    "traces/*.md",
    "**/.*.onward-tmp",
)


class Bank:
    """`root` is the repository. `folder` is the bank's place in it, "" for a root-level bank."""

    def __init__(self, root: str, folder: str) -> None:
        self.root, self.folder = root, folder
        self._change: Change | None = None
        self._waiting: dict[Callable[[list[Any]], None], list[Any]] = {}

    def path(self, name: str) -> str:
        """A name in the bank as a path relative to the repository root."""
        return f"{self.folder}/{name}" if self.folder else name

    def read(self, name: str) -> str | None:
        return read_text(self.root, self.path(name))

    @property
    def home(self) -> str:
        """The folder of the project that the bank describes, relative to the root. Checks run here."""
        parent, _, name = self.folder.rpartition("/")
        return parent if name in FOLDERS else self.folder

    @property
    def bookkeeping(self) -> list[str]:
        """Globs, relative to the bank's folder."""
        return [*_BOOKKEEPING, f"{self._cache_name}/**"]

    @property
    def audit_switch(self) -> str:
        """The name of a file in the shared git directory, where no clone, pull or worker can put one."""
        return "-".join(filter(None, ["onward-audit", self.home.replace("/", "%")]))

    def is_audited(self) -> bool:
        try:
            return bool(os.stat(os.path.join(self.root, ".git", self.audit_switch)))
        except OSError as error:
            # Windows does not tell a missing file from a path that goes through one.
            if not isinstance(error, NotADirectoryError) and not system.IS_WINDOWS:
                return False
        from onward.base.userdirs import common_git_dir

        common = common_git_dir(self.root)
        return bool(common and os.path.exists(os.path.join(common, self.audit_switch)))

    @cached_property
    def cache(self) -> str | None:
        """The location of the disposable files, or None in a read-only checkout."""
        path = self.path(self._cache_name)
        return open_cache(os.path.join(self.root, path)) if is_inside(self.root, path) else None

    def scratch(self, name: str = "") -> str:
        """A folder in the cache, for work that cannot do without one."""
        if self.cache and not os.path.isdir(self.cache):
            del self.cache  # it was deleted, which is allowed at any time
        if not self.cache or not os.access(self.cache, os.W_OK):
            raise OnwardError(
                "read-only",
                f"{self.path(self._cache_name)} cannot be written",
                "make the checkout writable, and that path a plain folder",
            )
        folder = os.path.join(self.cache, name)
        os.makedirs(folder, exist_ok=True)
        return folder

    @contextmanager
    def change(self) -> Iterator[Change]:
        """Lock the bank and collect edits, which land together at the end. Nested calls join in."""
        from onward.base.change import Change, recover
        from onward.base.lock import locked

        if self._change:
            yield self._change
            return
        journal = os.path.join(self.scratch(), "journal")
        with locked(os.path.join(self.scratch(), "lock")):
            recover(journal)
            self._change = Change(self.root)
            try:
                yield self._change
                self._change.commit(journal)
                for listener, news in self._waiting.items():
                    listener(news)
            finally:
                self._change, self._waiting = None, {}

    def once_landed(self, listener: Callable[[list[Any]], None], news: Iterable[Any]) -> None:
        """Within a change: if it lands, give the listener all its news in one call."""
        self._waiting.setdefault(listener, []).extend(news)

    def settle(self) -> None:
        """Wait for a change that is landing, or finish one that was interrupted."""
        if self.cache and os.path.exists(os.path.join(self.cache, "journal")):
            with self.change():
                pass

    @property
    def _cache_name(self) -> str:
        # Beside a root-level bank, `.cache` may be the project's own.
        return "memory-bank/.cache" if self.folder == self.home else ".cache"


def repository_root(start: str) -> str | None:
    return next((folder for folder in _upwards(start) if _is_repository(folder)), None)


def find_bank(start: str) -> Bank | None:
    """The nearest bank at or above `start`, within one repository."""
    for folder in _upwards(start):
        found = [
            os.path.normpath(os.path.join(folder, name))
            for name in (*FOLDERS, ".")
            if os.path.lexists(os.path.join(folder, name, MILESTONES))
        ]
        if found:
            return _bank_at(folder, found)
        if _is_repository(folder):
            break
    return None


def _bank_at(folder: str, found: list[str]) -> Bank:
    inside_bank = found[0] == folder and os.path.basename(folder) in FOLDERS
    root = repository_root(folder) or (os.path.dirname(folder) if inside_bank else folder)
    places = sorted({relative(root, locate(root, relative(root, place))) for place in found})
    if len(places) > 1:
        names = " and ".join(f"{place}/memory-bank" for place in places)
        raise OnwardError("two-banks", f"there is more than one bank: {names}", "move or remove all but one")
    return Bank(root, "" if places[0] == "." else places[0])


def _is_repository(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def _upwards(start: str) -> Iterator[str]:
    folder = os.path.realpath(start)
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder
