"""Putting back what a worker or its code had no right to change.

A sandbox cannot guard a path that does not exist yet, and some workers run outside it. So the protected
files are copied before each step and compared after it. What is taken out is set aside, not deleted.
"""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from onward.bank.layout import Bank
from onward.base import git
from onward.base.files import relative, remove, write_atomic
from onward.base.userdirs import common_git_dir
from onward.project.worktrees import own_git_dir
from onward.runner.folders import COARSEST_TICK_NS, Picker, lasting_signature, signature, walk
from onward.runner.receipt import run_folder
from onward.runner.repository import position
from onward.runner.territory import BYTECODE, WORKTREES, Territory, ignored_paths, is_notable, within

_SCHEMA = """PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS files(path PRIMARY KEY, signature, mode, data);
CREATE TABLE IF NOT EXISTS watch(json)"""
_GIT_FILES = ("config", "config.worktree", "commondir", "info/exclude", "info/attributes", "info/grafts")
# New folders of these names can be made again, and may be large.
_CACHES = (".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox")
_BUILDS = ("node_modules", "target")
Watch = dict[str, Any]


class Custody:
    """The copies are on disk, so a watch that `kill -9` cut short can be ended by the next process."""

    def __init__(self, bank: Bank) -> None:
        self.bank, self.root, self.folder = bank, bank.root, run_folder(bank.root)
        self.aside = os.path.join(self.folder, "set-aside")

    def begin(self, territory: Territory, sealed: Sequence[str], *, with_cache: bool) -> None:
        """Copy all that is protected, less the `sealed` paths, which a sandbox holds read-only."""
        watch: Watch = {
            "territory": territory._replace(origin=None),
            "sealed": sealed,
            "since": time.time_ns(),
            "git": [],
        }
        if ".git" not in sealed:
            watch |= {
                "position": position(self.root),
                "cache": self._cache_signatures() if with_cache else None,
            }
            watch["git"] = [*dict.fromkeys([own_git_dir(self.root), common_git_dir(self.root) or self.root])]
        with self._database() as database:
            held = dict(database.execute("SELECT path, signature FROM files"))
            for path, status in self._files(territory, watch):
                if held.pop(os.fsencode(path), None) != signature(status):
                    row = (
                        os.fsencode(path),
                        lasting_signature(status),
                        status.st_mode,
                        self._content(path, status),
                    )
                    database.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", row)
            database.executemany("DELETE FROM files WHERE path = ?", [(path,) for path in held])
            database.execute("DELETE FROM watch")
            database.execute("INSERT INTO watch VALUES (?)", (json.dumps(watch),))

    def end(self, *, is_late: bool = False, dry: bool = False) -> list[str]:
        """Undo the forbidden changes since `begin`, and name them. `dry` only names them.

        `is_late` is for the watch of a run that was cut short, since when a person may have been at work.
        """
        with self._database() as database:
            if not (row := database.execute("SELECT json FROM watch").fetchone()):
                return []
            watch = json.loads(row[0])
            territory, self._dry = Territory(*watch["territory"]), dry
            changed, rules = self._changes(database, territory, watch)
            for path in changed:
                self._put_back(database, path)
            changed = [path for path in changed if not (os.path.isabs(path) and path.endswith("/index"))]
            if dry and any(os.path.isabs(path) for path in changed):
                return changed  # git's settings were changed, so git is not run
            if "position" in watch:
                changed += self._history(*watch["position"])
                self._drop_cache(watch["cache"])
            ignored = ignored_paths(self.root)
            if rules and self._exposes(territory, ignored):
                changed += rules
                for path in rules:
                    self._put_back(database, path)
                ignored = territory.ignored if dry else ignored_paths(self.root)
            changed = [
                path
                for path in changed
                if within(path, territory.protected) or not within(os.path.dirname(path), ignored)
            ]
            # What only a new rule ignores may be older than the worker, whatever its name.
            changed += self._sweep(territory, ignored, watch["since"], may_delete=not (rules or is_late))
        if not dry:
            self.forget()
        return changed

    def forget(self) -> None:
        """End the watch and keep the checkout as it is."""
        with self._database() as database:
            database.execute("DELETE FROM watch")

    def _files(self, territory: Territory, watch: Watch) -> Iterator[tuple[str, os.stat_result]]:
        """The files in custody. Those in git's own folders have absolute paths."""
        ignored, sealed = {path.rstrip("/") for path in territory.ignored}, set(watch["sealed"])
        bulky = {path for path in ignored if path not in territory.protected and not self._is_bank(path)}
        skipped = {*sealed, *bulky, WORKTREES, *self._cache_folder()}
        is_protected = territory.protection()
        holders = {os.path.dirname(path) for path in territory.protected}

        def picker(folder: str) -> Picker | None:
            return None if folder in holders or is_protected(folder) else is_notable

        for path, is_folder in walk(self.root, skipped=skipped, picker=picker):
            name = path.rpartition("/")[2]
            if (
                path not in sealed
                and (not is_folder or name == ".git")
                and (name == ".gitignore" or is_protected(path))
            ):
                yield path, os.lstat(os.path.join(self.root, path))
        for folder in watch["git"]:
            hooks = [path for path, _ in walk(folder, "hooks")]
            index = ["index"] if folder == watch["git"][0] else []  # another worktree's may change meanwhile
            for location in (os.path.join(folder, name) for name in (*_GIT_FILES, *index, *hooks)):
                if os.path.lexists(location):
                    yield location, os.lstat(location)

    def _changes(
        self, database: sqlite3.Connection, territory: Territory, watch: Watch
    ) -> tuple[list[str], list[str]]:
        """The protected files that differ from their copies, and the ignore rules that do."""
        held, changed = dict(database.execute("SELECT path, signature FROM files")), []
        for path, status in self._files(territory, watch):
            if held.pop(key := os.fsencode(path), None) != signature(status):
                copy = database.execute("SELECT mode, data FROM files WHERE path = ?", (key,)).fetchone()
                if not copy or copy != (status.st_mode, self._content(path, status, len(copy[1]) + 1)):
                    changed.append(path)
        changed += map(os.fsdecode, held)
        rules = [path for path in changed if path.endswith(".gitignore") and not territory.is_protected(path)]
        return sorted(set(changed) - set(rules)), rules

    def _put_back(self, database: sqlite3.Connection, path: str) -> None:
        if self._dry:
            return
        location = os.path.join(self.root, path)
        folder = self.root
        for name in [] if os.path.isabs(path) else path.split("/")[:-1]:
            folder = os.path.join(folder, name)
            if os.path.islink(folder) or os.path.isfile(folder):  # the copy would go through it
                self._set_aside(relative(self.root, folder))
        self._set_aside(path)
        for mode, data in database.execute(
            "SELECT mode, data FROM files WHERE path = ?", (os.fsencode(path),)
        ):
            if stat.S_ISLNK(mode):
                os.makedirs(os.path.dirname(location), exist_ok=True)
                os.symlink(data, location)
            elif stat.S_ISREG(mode):
                write_atomic(location, data)
                os.chmod(location, stat.S_IMODE(mode))

    def _history(self, branch: str, commit: str) -> list[str]:
        """Go back to the branch and commit. The files keep the work, and the reflog keeps any commits."""
        if position(self.root) == (branch, commit):
            return []
        if not self._dry:
            reason = ("-m", "onward: undo a worker's change of history")
            quiet = ("-c", f"core.hooksPath={os.devnull}")
            git.git(self.root, *quiet, "update-ref", *reason, "--no-deref", branch or "HEAD", commit)
            if branch:
                git.git(self.root, *quiet, "symbolic-ref", *reason, "HEAD", branch)
        return ["HEAD"]

    def _exposes(self, territory: Territory, ignored: list[str]) -> bool:
        """Whether a file that was ignored, and may be private, would now be committed."""
        lost = (path for path in set(territory.ignored) - set(ignored) if not within(path, ignored))
        return any(os.path.lexists(os.path.join(self.root, path)) for path in lost)

    def _sweep(self, territory: Territory, ignored: list[str], since: int, *, may_delete: bool) -> list[str]:
        """Take out new ignored files: no review shows them, and yet checks and people would run them."""
        known, taken = {path.rstrip("/") for path in territory.ignored}, []
        paths = [path.rstrip("/") for path in ignored if not territory.is_lasting(path)]
        for path in paths:  # the list grows as it is read
            name, location = os.path.basename(path), os.path.join(self.root, path)
            if within(path, territory.protected):
                continue
            if name == BYTECODE:
                places = [location, *(os.path.join(location, each) for each, _ in walk(location))]
                if not self._dry and any(
                    os.lstat(each).st_ctime_ns >= since - COARSEST_TICK_NS for each in places
                ):
                    _delete(location)
            elif path in known or within(path, known):
                continue
            elif any(each.startswith(f"{path}/") for each in known):
                inner = (f"{path}/{each}" for each in os.listdir(location)) if _is_folder(location) else ()
                paths += [each for each in inner if not territory.is_lasting(each)]
            elif name not in _CACHES and not (may_delete and name in _BUILDS):
                taken.append(path)
                self._set_aside(path)
            elif not self._dry:
                _delete(location)
        return taken

    def _set_aside(self, path: str) -> None:
        location = os.path.join(self.root, path)
        if not self._dry and os.path.lexists(location):
            name = relative(self.root, location).replace("../", "").replace(".git/", "_git/")
            target = os.path.join(self.aside, f"{name}.{time.time_ns()}")
            os.makedirs(os.path.dirname(target), exist_ok=True)
            if stat.S_IFMT(os.lstat(location).st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                shutil.move(location, target)
            else:
                remove(location)

    def _cache_signatures(self) -> dict[str, str]:
        found = (each for folder in self._cache_folder() for each in walk(self.root, folder))
        return {
            path: signature(os.lstat(os.path.join(self.root, path)))
            for path, is_folder in found
            if not is_folder
        }

    def _drop_cache(self, before: dict[str, str] | None) -> None:
        """Onward trusts the passes and indexes in its cache, so one that was touched goes."""
        if not self._dry and before is not None and self._cache_signatures() != before:
            for folder in self._cache_folder():
                _delete(os.path.join(self.root, folder))

    def _cache_folder(self) -> list[str]:
        return [self.bank.path(glob[:-3]) for glob in self.bank.bookkeeping if glob.endswith(".cache/**")]

    def _is_bank(self, path: str) -> bool:
        return within(self.bank.folder, [path])

    def _content(self, path: str, status: os.stat_result, limit: int = -1) -> bytes:
        location = os.path.join(self.root, path)
        if stat.S_ISREG(status.st_mode):
            with open(location, "rb") as file:
                return file.read(limit)
        return os.fsencode(os.readlink(location)) if stat.S_ISLNK(status.st_mode) else b""

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(os.path.join(self.folder, "custody-1.sqlite"))) as database:
            database.executescript(_SCHEMA)
            with database:
                yield database


def _is_folder(location: str) -> bool:
    return os.path.isdir(location) and not os.path.islink(location)


def _delete(location: str) -> None:
    if _is_folder(location):
        shutil.rmtree(location)
    else:
        remove(location)
