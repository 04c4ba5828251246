"""Snapshots to go back to. They live with Onward's own git objects: no ref, stash or index knows them."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from onward.base.errors import OnwardError
from onward.base.files import read_located, remove, write_atomic
from onward.base.meanwhile import Background
from onward.base.userdirs import project_state
from onward.proof.tree import Worktree

_MAX_PACKS = 40
_LOOSE_SECONDS = 14 * 24 * 3600
_PACKING = ("--quiet", "--non-empty", "--window=0", "--compression=1")


class Checkpoint(NamedTuple):
    """`base` was HEAD. One that a revert made has `until`, the tree that the revert left."""

    name: str
    at: str
    tree: str
    base: str
    until: str = ""


def preserve(worktree: Worktree, tree: str) -> None:
    """Copy what a snapshot borrows from the repository, where a rebase and `git gc` could take it away.

    Only the objects that the last preserved tree lacks are copied.
    """
    folder = os.path.join(worktree.env["GIT_OBJECT_DIRECTORY"], "pack")
    marker = os.path.join(folder, "preserved")
    if (last := read_located(marker, marker)) == tree:
        return
    os.makedirs(folder, exist_ok=True)
    try:
        wanted = f"{tree}\n^{last}\n" if last else f"{tree}\n"
        options = (*_PACKING, "--revs", "--missing=allow-any")
        worktree.git("pack-objects", *options, f"{folder}/pack", stdin=wanted.encode())
    except OnwardError:
        remove(marker)  # the store is damaged or full: work goes on, and the next call copies everything
        return
    write_atomic(marker, tree.encode())
    packs = [name for name in os.listdir(folder) if name.startswith("pack-") and name.endswith(".pack")]
    if len(packs) > _MAX_PACKS:
        with suppress(FileNotFoundError):  # another worktree is doing the same
            _join(worktree, folder, packs)
            _drop_unpreserved(worktree.env["GIT_OBJECT_DIRECTORY"])


def _join(worktree: Worktree, folder: str, packs: list[str]) -> None:
    smaller = sorted(packs, key=lambda name: os.path.getsize(os.path.join(folder, name)))[:-1]
    names = "\n".join([*smaller, ""]).encode()
    joined = worktree.git(
        "pack-objects", *_PACKING, "--stdin-packs", f"{folder}/pack", stdin=names, check=False
    )
    for name in smaller:
        if joined and joined.decode().strip() not in name:
            for suffix in (".idx", ".pack", ".rev"):
                remove(os.path.join(folder, name.removesuffix(".pack") + suffix))


def _drop_unpreserved(store: str) -> None:
    """All that is preserved is in packs. A loose object only serves the command that wrote or touched it."""
    from glob import escape, glob

    for location in glob(os.path.join(escape(store), "??", "*")):
        if time.time() - os.path.getmtime(location) > _LOOSE_SECONDS:
            remove(location)


def preserving(worktree: Worktree, tree: str) -> Background[None]:
    """Preserve a tree during a `with` block. If that fails, the snapshot lasts as long as git keeps its parts."""
    return Background(lambda: preserve(worktree, tree))


def save(worktree: Worktree, checkpoint: Checkpoint) -> None:
    for tree in filter(None, (checkpoint.tree, checkpoint.until)):
        preserve(worktree, tree)
    location = _list_in(worktree, worktree.env["GIT_OBJECT_DIRECTORY"])
    line = json.dumps(checkpoint._asdict()) + "\n"
    write_atomic(location, ((read_located(location, location) or "") + line).encode())


def saved(worktree: Worktree) -> list[Checkpoint]:
    """This checkout's named checkpoints, oldest first."""
    found = []
    for store in (project_state(worktree.root, "objects"), worktree.bank.scratch("objects")):
        location = _list_in(worktree, store)
        for line in (read_located(location, location) or "").splitlines():
            record = json.loads(line)
            found.append(Checkpoint._make(record.get(name, "") for name in Checkpoint._fields))
    return sorted(found, key=lambda checkpoint: checkpoint.at)


def _list_in(worktree: Worktree, store: str) -> str:
    return os.path.join(store, "info", f"checkpoints-{crc32(os.fsencode(worktree.root)):08x}.jsonl")
