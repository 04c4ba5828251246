"""The working tree as git sees it, taken without touching the user's index or object store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple

from onward.bank.layout import Bank
from onward.base.errors import OnwardError
from onward.base.files import remove
from onward.base.git import git, split
from onward.base.globs import matcher
from onward.base.meanwhile import Background
from onward.base.userdirs import project_state

# Running a check leaves these behind in projects that do not ignore them yet.
LITTER = ("**/__pycache__/**", ".coverage", "coverage.xml", "coverage.out", "lcov.info")
# Git on Windows takes a backslash in a pathspec for a slash.
_ESCAPES = {"*": "[*]", "?": "[?]", "[": "[[]", "\\": "\\\\"}
_SUBMODULE = b"160000 "
_SETTINGS = ("safecrlf=false", "splitIndex=false", f"hooksPath={os.devnull}", "looseCompression=1")
_QUIET = [word for setting in _SETTINGS for word in ("-c", f"core.{setting}")]
_QUIET += ["-c", "index.skipHash=true"]  # a copy that lasts for one command needs no checksum


class Edit(NamedTuple):
    """A path's "mode blob" before and after. None stands for no file."""

    old: str | None
    new: str | None


class _Index(NamedTuple):
    content: bytes
    time: int


class Snapshot:
    """Every tracked and untracked file that git does not ignore, less the bank's bookkeeping."""

    def __init__(self, listing: bytes, tree: str = "", index: _Index | None = None) -> None:
        self._listing = listing  # "tag mode blob stage\tpath\0" for each file
        self.tree = tree  # the ID of a git tree, if the snapshot was kept
        self.index = index  # git's index for it, if that alone can show a change

    @cached_property
    def files(self) -> dict[str, str]:
        """Each path's mode and blob ID."""
        entries = (entry.partition("\t") for entry in split(self._listing))
        return {path: details[2:-2] for details, _, path in entries}

    def fingerprint(self, paths: Sequence[str] = ()) -> str:
        """A digest of the files that match `paths`. If none does, or there are no `paths`, of all."""
        wanted = matcher(paths)
        chosen = [f"{blob} {path}" for path, blob in self.files.items() if wanted(path)] if paths else []
        return sha256(os.fsencode("\0".join(chosen))).hexdigest()[:32] if chosen else self._digest

    @cached_property
    def _digest(self) -> str:
        return sha256(self._listing).hexdigest()[:32]

    def differences(self, other: Snapshot) -> list[str]:
        if self._listing == other._listing:
            return []
        return sorted({path for path, _ in self.files.items() ^ other.files.items()})


class Worktree:
    """New blobs go to a store of Onward's own, so this works where the git directory is read-only."""

    def __init__(self, bank: Bank, root: str | None = None) -> None:
        self.bank, self.root = bank, root or bank.root
        folder = "".join(_ESCAPES.get(letter, letter) for letter in bank.path(""))
        own = [] if root else [folder + pattern for pattern in bank.bookkeeping]
        self.pathspec = ["--", ".", *map(_excluded, (*own, *LITTER))]

    def snapshot(self, *, keep: bool = False) -> Snapshot:
        """`keep` also stores it as a git tree, to compare with or go back to."""
        with self.staged() as env:
            index = _saved(env["GIT_INDEX_FILE"])
            writing = Background(lambda: self._write(env) if keep else "")
            listing, tree = self._list(env), writing.result()
            # Git does not look at files that are marked assume-unchanged or skip-worktree.
            if listing.count(b"\0H ") + listing.startswith(b"H ") < listing.count(b"\0"):
                self._distrust([entry for entry in split(listing) if entry[0] != "H"], env)
                self._add(env)
                listing, tree, index = self._list(env), self._write(env) if keep else "", None
        if _SUBMODULE in listing:
            listing, index = listing + self._submodules(listing), None
        return Snapshot(listing, tree, index)

    def again(self, before: Snapshot) -> Snapshot:
        """The tree now. Finding that it is still `before` takes one look and no staging."""
        if before.index:
            with self._index(before.index) as env:
                asked = ("ls-files", "--others", "--exclude-standard")
                new = Background(lambda: git(self.root, *asked, *self.pathspec, env=env))
                edited = git(self.root, "diff-files", "--name-only", "-z", env=env)
                if not new.result() and all(map(self.is_bookkeeping, split(edited))):
                    return before
        return self.snapshot()

    def git(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
        """Run git so that it sees the snapshots as well as the repository's own objects."""
        return git(self.root, *arguments, env=self.env, stdin=stdin, check=check)

    def diff(self, old: str, new: str) -> dict[str, Edit] | None:
        """How two trees or commits differ, less the bookkeeping, or None if one of them is not here."""
        if not (old.isalnum() and new.isalnum()):
            return None  # IDs come from evidence files, which anyone can write
        env = self.env | {
            "GIT_INDEX_FILE": os.path.join(self.env["GIT_DIR"], "none")
        }  # or git loads it in vain
        try:
            return raw_edits(
                split(git(self.root, "diff-tree", "-r", "-z", old, new, *self.pathspec, env=env))
            )
        except OnwardError:
            return None

    def read(self, entries: Iterable[str | None]) -> dict[str | None, bytes]:
        """The content of each "mode blob". What is absent or no file is empty."""
        found: dict[str | None, bytes] = dict.fromkeys(entries, b"")
        wanted = [entry for entry in found if entry and entry.startswith(("100", "120"))]
        names = "".join(entry.partition(" ")[2] + "\n" for entry in wanted)
        output = BytesIO(self.git("cat-file", "--batch", stdin=names.encode()) if wanted else b"")
        for entry in wanted:
            if (size := output.readline().split()[-1]).isdigit():
                found[entry] = output.read(int(size) + 1)[:-1]
        return found

    def is_bookkeeping(self, path: str) -> bool:
        return self._bookkeeping(path)

    @cached_property
    def _bookkeeping(self) -> Callable[[str], bool]:
        return matcher([*map(self.bank.path, self.bank.bookkeeping), *LITTER])

    @contextmanager
    def staged(self) -> Iterator[dict[str, str]]:
        """The environment in which git's index holds the working tree."""
        with self._index(_saved(self._places[0])) as env:
            self._add(env)
            yield env

    @contextmanager
    def _index(self, saved: _Index | None) -> Iterator[dict[str, str]]:
        index = os.path.join(self.bank.scratch("tmp"), f"index-{os.urandom(6).hex()}")
        try:
            if saved:
                with open(index, "wb") as file:
                    file.write(saved.content)
                # Git rereads the files that are as new as the index, so the copy keeps its time.
                os.utime(index, ns=(saved.time, saved.time))
            yield self.env | {"GIT_INDEX_FILE": index}
        finally:
            remove(index)

    @cached_property
    def env(self) -> dict[str, str]:
        """The environment in which git finds the blobs of snapshots beside the repository's own."""
        _, objects, directory = self._places
        durable, cached = project_state(self.bank.root, "objects"), self.bank.scratch("objects")
        with suppress(OSError):
            os.makedirs(durable, 0o700, exist_ok=True)
        # An agent's sandbox may allow no write outside the repository.
        store, other = (durable, cached) if os.access(durable, os.W_OK) else (cached, durable)
        others = [each.replace("\\", "\\\\").replace('"', '\\"') for each in (objects, other)]
        return {
            "GIT_DIR": directory,
            "GIT_WORK_TREE": self.root,
            "GIT_OBJECT_DIRECTORY": store,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(f'"{each}"' for each in others),
        }

    @cached_property
    def _places(self) -> list[str]:
        """The index, object store and git directory. Outside a repository, an empty one stands in."""
        if os.path.exists(os.path.join(self.root, ".git")):
            questions = ("--git-path", "index", "--git-path", "objects", "--git-dir")
            answers = os.fsdecode(git(self.root, "rev-parse", *questions)).splitlines()
            return [os.path.join(self.root, answer) for answer in answers]
        directory = self.bank.scratch("git")
        git(directory, "init", "--quiet", "--bare", "--template=")
        return [os.path.join(directory, name) for name in ("index", "objects", "")]

    def _add(self, env: dict[str, str]) -> None:
        git(
            self.root, *_QUIET, "add", "--all", "--sparse", "--no-warn-embedded-repo", *self.pathspec, env=env
        )

    def _distrust(self, entries: list[str], env: dict[str, str]) -> None:
        """Enter files anew, with no flags or times, so that git reads them. A sparse checkout's gaps stay."""
        again = [
            entry[2:]
            for entry in entries
            if entry[0] not in "Ss" or os.path.lexists(os.path.join(self.root, entry.partition("\t")[2]))
        ]
        given = b"".join(os.fsencode(entry) + b"\0" for entry in again)
        git(self.root, *_QUIET, "update-index", "-z", "--index-info", env=env, stdin=given)

    def _write(self, env: dict[str, str]) -> str:
        return git(self.root, *_QUIET, "write-tree", "--missing-ok", env=env).decode().strip()

    def _list(self, env: dict[str, str]) -> bytes:
        return git(self.root, "ls-files", "--stage", "-v", "-z", *self.pathspec, env=env)

    def _submodules(self, listing: bytes) -> bytes:
        """The files of nested repositories, whose uncommitted edits the outer one does not see."""
        nested = b""
        for entry in listing.split(b"\0"):
            path = entry.partition(b"\t")[2]
            location = os.path.join(self.root, os.fsdecode(path))
            if entry[2:].startswith(_SUBMODULE) and os.path.exists(os.path.join(location, ".git")):
                inner = Worktree(self.bank, location).snapshot()._listing.split(b"\0")[:-1]
                nested += b"".join(line.replace(b"\t", b"\t" + path + b"/", 1) + b"\0" for line in inner)
        return nested


def _excluded(pattern: str) -> str:
    """`git add` refuses a pathspec that begins with an ignored name, even to exclude it.

    Brackets round its last plain letter hide it, and leave git a prefix to rule most paths out by.
    """
    name, slash, rest = pattern.partition("/")
    if not set(name) & set("*[\\"):
        at = max((at for at, letter in enumerate(name) if letter.isascii() and letter.isalnum()), default=-1)
        name = f"{name[:at]}[{name[at]}]{name[at + 1 :]}" if at >= 0 else f"{name[:-1]}\\{name[-1]}"
    return f":(exclude,glob){name}{slash}{rest}"


def _saved(location: str) -> _Index | None:
    try:
        with open(location, "rb") as file:
            return _Index(file.read(), os.fstat(file.fileno()).st_mtime_ns)
    except FileNotFoundError:
        return None


def raw_edits(fields: Sequence[str]) -> dict[str, Edit]:
    """Git's `--raw -z` output. For a merge, `old` is the first parent's."""
    edits = {}
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        words = details.lstrip("\n:").split()[:-1]
        modes, blobs = words[: len(words) // 2], words[len(words) // 2 :]
        edits[path] = Edit(*(f"{modes[at]} {blobs[at]}" if int(modes[at]) else None for at in (0, -1)))
    return edits
