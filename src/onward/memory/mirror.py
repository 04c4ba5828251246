"""A store of notes as a git history, merged with other machines' so that no edit is lost."""

from __future__ import annotations

import os
import platform
import re
from contextlib import suppress
from typing import NamedTuple

from onward.bank.merge import Merger
from onward.base.errors import OnwardError
from onward.base.git import git, split
from onward.base.remotes import exchange
from onward.memory.stores import FOLDER, JOURNAL, Store

Files = dict[str, str]  # each path's blob
_SYNCED = rf"(?!.*(^|/)\.)(({FOLDER}|traces)/[^\\]+\.md|{re.escape(JOURNAL)})"
_OWN = "refs/heads/notes"
_OTHERS = "refs/remotes/machines/"
_ISOLATION = (
    f"core.hooksPath={os.devnull}",
    f"core.attributesFile={os.devnull}",
    "core.autocrlf=false",
    "core.fileMode=false",
    "user.name=Onward",
    "user.email=onward@localhost",
)


class Mirrored(NamedTuple):
    """`received` are the files that changed here. `conflicts` are new ones, each with a second wording."""

    store: str
    branch: str
    received: list[str]
    conflicts: list[str]
    is_pushed: bool


class Mirror:
    """The history is inside the store, so a store that was wiped is filled again and deletes nothing."""

    def __init__(self, store: Store, prefix: str) -> None:
        self.store, self.root, self.prefix = store, store.bank.root, prefix
        directory = os.path.join(self.root, ".sync")
        self.env = {"GIT_DIR": directory, "GIT_WORK_TREE": self.root, "GIT_INDEX_FILE": f"{directory}/index"}

    def sync(self, url: str) -> Mirrored:
        """Each machine pushes only to its own branch, so no push is refused for another's."""
        with self.store.bank.change():
            branch = f"{self.prefix}/{self._machine()}"
        wanted = f"+refs/heads/{self.prefix}/*:{_OTHERS}*"
        self._exchange("fetch", "--prune", "--no-tags", "--no-write-fetch-head", "--", url, wanted)
        with self.store.bank.change():
            before = after = self._commit_files()
            tips = self._git("for-each-ref", "--format=%(objectname) %(refname)", _OTHERS).split("\n")
            for tip in filter(None, tips):
                after = self._merge(after, tip.split()[0])
            # This refuses, and changes nothing, if a file was edited just now.
            self._git("read-tree", "-m", "-u", before, after)
            self._git("update-ref", _OWN, after)
        if is_new := f"{after} {_OTHERS}{branch.rpartition('/')[2]}" not in tips:
            self._exchange(
                "push", "--no-verify", "--no-follow-tags", "--", url, f"{after}:refs/heads/{branch}"
            )
        old, new = self._files(before), self._files(after)
        received = sorted({path for path, _ in old.items() ^ new.items()})
        shown = [self.store.shown(path) for path in received if "-conflict-" in path and path not in old]
        return Mirrored(self.store.name, branch, received, shown, is_new)

    def _machine(self) -> str:
        if not os.path.exists(os.path.join(self.env["GIT_DIR"], "HEAD")):
            self._git("init", "--quiet", "--template=")
        if not (name := self._git("config", "--local", "onward.machine", check=False)):
            host = re.sub("[^a-z0-9]+", "-", platform.node().partition(".")[0].lower())
            self._git("config", "onward.machine", name := f"{host or 'machine'}-{os.urandom(3).hex()}")
        return name

    def _commit_files(self) -> str:
        """Commit the store as it is."""
        listed = split(self._bytes("ls-files", "-z", "--cached", "--others", "--exclude=.*"))
        paths = [path for path in listed if re.fullmatch(_SYNCED, path)]
        names = b"".join(
            os.fsencode(path) + b"\0" for path in paths if not os.path.islink(f"{self.root}/{path}")
        )
        self._bytes("update-index", "--add", "--remove", "-z", "--stdin", stdin=names)
        tree, last = self._git("write-tree"), self._git("rev-parse", "--verify", "--quiet", _OWN, check=False)
        if last and self._git("rev-parse", f"{last}^{{tree}}") == tree:
            return last
        self._git("update-ref", _OWN, commit := self._commit(tree, *filter(None, [last])))
        return commit

    def _merge(self, ours: str, theirs: str) -> str:
        bases = self._git("merge-base", "--all", ours, theirs, check=False).split()
        if theirs in bases:
            return ours
        if ours in bases and self._is_plain(theirs):
            return theirs
        while len(bases) > 1:  # machines that synced at the same time
            bases[:2] = [self._merge(*bases[:2])]
        base, mine, other = self._files(bases[0]) if bases else {}, self._files(ours), self._files(theirs)
        merged: Files = {}
        for path in sorted(mine.keys() | other.keys()):
            merged |= self._merge_file(path, base.get(path, ""), mine.get(path, ""), other.get(path, ""))
        return self._commit(self._tree(merged), ours, theirs)

    def _merge_file(self, path: str, base: str, ours: str, theirs: str) -> Files:
        """An edit outlives a deletion. Where two edits disagree, each gets a file, alike on every machine."""
        if base in (ours, theirs) or ours == theirs:
            blob = theirs if ours == base else ours
            return {path: blob} if blob else {}
        if not (ours and theirs):
            return {path: ours or theirs}
        first, second = sorted([ours, theirs])
        with suppress(UnicodeDecodeError):
            texts = [
                self._bytes("cat-file", "blob", each).decode() if each else ""
                for each in (base, first, second)
            ]
            text = (merger := Merger(path)).merge(*texts)
            if not merger.conflicts or path == JOURNAL:
                return {
                    path: self._bytes("hash-object", "-w", "--stdin", stdin=text.encode()).decode().strip()
                }
        return {path: first, f"{path.removesuffix('.md')}-conflict-{second[:6]}.md": second}

    def _files(self, commit: str) -> Files:
        """Only plain files in the expected places, whatever the remote holds."""
        entries = (entry.split("\t", 1) for entry in split(self._bytes("ls-tree", "-r", "-z", commit)))
        return {
            path: details.split()[2]
            for details, path in entries
            if details.startswith("100") and re.fullmatch(_SYNCED, path)
        }

    def _is_plain(self, commit: str) -> bool:
        return self._tree(self._files(commit)) == self._git("rev-parse", f"{commit}^{{tree}}")

    def _tree(self, files: Files) -> str:
        env = {"GIT_INDEX_FILE": os.path.join(self.env["GIT_DIR"], "merging")}
        entries = b"".join(os.fsencode(f"100644 {blob}\t{path}\0") for path, blob in files.items())
        self._bytes("read-tree", "--empty", env=env)
        self._bytes("update-index", "-z", "--index-info", stdin=entries, env=env)
        return self._bytes("write-tree", env=env).decode().strip()

    def _commit(self, tree: str, *parents: str) -> str:
        listed = [word for parent in parents for word in ("-p", parent)]
        return self._git("commit-tree", "--no-gpg-sign", "-m", "Sync notes", tree, *listed)

    def _exchange(self, verb: str, *arguments: str) -> None:
        if failure := exchange(self.root, verb, *arguments, env=self.env):
            fix = f"see that `git {verb}` works there with no prompt; then `onward sync`"
            raise OnwardError("unreachable", f"the {verb} failed, and no note is lost: {failure}", fix)

    def _git(self, *arguments: str, check: bool = True) -> str:
        return self._bytes(*arguments, check=check).decode().strip()

    def _bytes(
        self, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None, check: bool = True
    ) -> bytes:
        settings = [word for setting in _ISOLATION for word in ("-c", setting)]
        return git(self.root, *settings, *arguments, env=self.env | (env or {}), stdin=stdin, check=check)
