"""The working tree as git sees it, taken without touching the user's index or object store."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import sha256

from onward.bank.layout import Bank
from onward.base.files import remove
from onward.base.git import ask, git, split
from onward.base.globs import matcher

# Running a check leaves these behind in projects that have no .gitignore yet.
_LITTER = ("**/__pycache__/**",)
_SUBMODULE = b"160000 "


class Snapshot:
    """Every tracked and untracked file that git does not ignore, less the bank's bookkeeping."""

    def __init__(self, listing: bytes) -> None:
        self._listing = listing  # "tag mode blob stage\tpath\0" for each file

    @cached_property
    def files(self) -> dict[str, str]:
        """Each path's mode and blob ID."""
        entries = (entry.partition("\t") for entry in split(self._listing))
        return {path: details[2:-2] for details, _, path in entries}

    def fingerprint(self, paths: Sequence[str] = ()) -> str:
        """A digest of the files that match `paths`. If none does, or there are no `paths`, of all."""
        wanted = matcher(paths)
        chosen = [f"{blob} {path}" for path, blob in self.files.items() if wanted(path)] if paths else []
        return sha256(os.fsencode("\0".join(chosen)) or self._listing).hexdigest()[:32]

    def differences(self, other: Snapshot) -> list[str]:
        if self._listing == other._listing:
            return []
        return sorted({path for path, _ in self.files.items() ^ other.files.items()})


class Worktree:
    """New blobs go to a store in the cache, so this works where the git directory is read-only."""

    def __init__(self, bank: Bank, root: str | None = None) -> None:
        self.bank, self.root = bank, root or bank.root
        folder = "".join(f"\\{letter}" if letter in "*?[\\" else letter for letter in bank.path(""))
        own = [] if root else [folder + pattern for pattern in bank.bookkeeping]
        # `git add` refuses a pathspec that starts with an ignored folder's name, even to exclude it.
        own = [pattern if pattern[0] in "*\\" else f"\\{pattern}" for pattern in own]
        self.pathspec = ["--", ".", *(f":(exclude,glob){pattern}" for pattern in (*own, *_LITTER))]

    def snapshot(self) -> Snapshot:
        with self.staged() as env:
            listing = self._list(env)
            # Git does not look at files that are marked assume-unchanged or skip-worktree.
            if any(tag in b"\0" + listing for tag in (b"\0h ", b"\0S ", b"\0s ")):
                flagged = [entry.partition("\t")[2] for entry in split(listing) if entry[0] != "H"]
                present = [path for path in flagged if os.path.lexists(os.path.join(self.root, path))]
                for option, paths in (("--no-assume-unchanged", flagged), ("--no-skip-worktree", present)):
                    names = b"".join(os.fsencode(path) + b"\0" for path in paths)
                    git(self.root, "update-index", option, "-z", "--stdin", env=env, stdin=names)
                self._add(env)
                listing = self._list(env)
        return Snapshot(listing + self._submodules(listing))

    def changed_since(self, commit: str, snapshot: Snapshot) -> list[str] | None:
        """The paths in which the snapshot differs from a commit, or None if the commit is not here."""
        if not commit.isalnum() or not ask(
            self.root, "rev-parse", "--verify", "--quiet", f"{commit}^{{tree}}"
        ):
            return None
        with self._index() as env:
            git(self.root, "read-tree", commit, env=env)
            return snapshot.differences(Snapshot(self._list(env)))

    @contextmanager
    def staged(self) -> Iterator[dict[str, str]]:
        """The environment in which git's index holds the working tree."""
        with self._index() as env:
            with suppress(FileNotFoundError), open(self._places[0], "rb") as original:
                with open(env["GIT_INDEX_FILE"], "wb") as copy:
                    copy.write(original.read())
                # Git rereads the files that are as new as the index, so the copy keeps its time.
                status = os.fstat(original.fileno())
                os.utime(copy.name, ns=(status.st_atime_ns, status.st_mtime_ns))
            self._add(env)
            yield env

    @contextmanager
    def _index(self) -> Iterator[dict[str, str]]:
        index = os.path.join(self.bank.scratch("tmp"), f"index-{os.urandom(6).hex()}")
        try:
            yield self.env | {"GIT_INDEX_FILE": index}
        finally:
            remove(index)

    @cached_property
    def env(self) -> dict[str, str]:
        """The environment in which git finds the blobs of snapshots beside the repository's own."""
        _, objects, directory = self._places
        quoted = objects.replace("\\", "\\\\").replace('"', '\\"')
        return {
            "GIT_DIR": directory,
            "GIT_WORK_TREE": self.root,
            "GIT_OBJECT_DIRECTORY": self.bank.scratch("objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"',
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
        settings = ("core.safecrlf=false", "core.splitIndex=false", "core.hooksPath=" + os.devnull)
        options = [word for setting in (*settings, "core.looseCompression=0") for word in ("-c", setting)]
        git(
            self.root,
            *options,
            "add",
            "--all",
            "--sparse",
            "--no-warn-embedded-repo",
            *self.pathspec,
            env=env,
        )

    def _list(self, env: dict[str, str]) -> bytes:
        return git(self.root, "ls-files", "--stage", "-v", "-z", *self.pathspec, env=env)

    def _submodules(self, listing: bytes) -> bytes:
        """The files of nested repositories, whose uncommitted edits the outer one does not see."""
        nested = b""
        for entry in listing.split(b"\0") if _SUBMODULE in listing else ():
            path = entry.partition(b"\t")[2]
            location = os.path.join(self.root, os.fsdecode(path))
            if entry[2:].startswith(_SUBMODULE) and os.path.exists(os.path.join(location, ".git")):
                inner = Worktree(self.bank, location).snapshot()._listing.split(b"\0")[:-1]
                nested += b"".join(line.replace(b"\t", b"\t" + path + b"/", 1) + b"\0" for line in inner)
        return nested
