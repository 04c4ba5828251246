"""Applying edits backwards to the working tree, by a three-way merge where a file has changed again."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from onward.base.errors import OnwardError
from onward.base.files import locate, remove, write_atomic
from onward.base.git import git, split
from onward.proof.tree import Edit, Snapshot, Worktree

Entries = dict[str, str | None]  # each path's "mode blob", or None for no file
_QUIET = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.splitIndex=false")


def undone(worktree: Worktree, edits: Mapping[str, Edit], now: Snapshot) -> tuple[Entries, list[str]]:
    """What each path must become, and the paths where that would lose someone's later work."""
    entries: Entries = {}
    conflicts = []
    for path, (old, new) in edits.items():
        present = now.files.get(path)
        if present == old or any(entry and entry.startswith("160000") for entry in (old, new)):
            continue  # a submodule's files are its own repository's
        if present == new:
            entries[path] = old
        elif not (joined := merged(worktree, present, new, old)):
            conflicts.append(path)
        elif joined != present:
            entries[path] = joined
    created = [path for path, entry in entries.items() if entry and path not in now.files]
    return entries, sorted(
        conflicts + [path for path in created if _is_occupied(worktree.root, path, entries)]
    )


def lost_in_filters(worktree: Worktree, paths: Iterable[str], now: Snapshot) -> list[str]:
    """The files that could not be brought back as they are, such as notebooks whose output git strips."""
    asked = b"".join(os.fsencode(f"{path}\0") for path in paths if now.files.get(path, "").startswith("100"))
    answers = split(worktree.git("check-attr", "-z", "--stdin", "filter", stdin=asked))
    lost = []
    for path, driver in zip(answers[::3], answers[2::3], strict=True):
        if driver not in ("unspecified", "unset") and os.path.isfile(location := locate(worktree.root, path)):
            kept = worktree.git("cat-file", "--filters", f"--path={path}", now.files[path].partition(" ")[2])
            with open(location, "rb") as file:
                lost += [path] * (file.read().splitlines() != kept.splitlines())
    return lost


def apart_from(
    worktree: Worktree, edits: Mapping[str, Edit], others: Iterable[Mapping[str, Edit]]
) -> tuple[dict[str, Edit], set[str]]:
    """`edits` as they would be had the `others` been made first, and the paths where they cannot be told apart."""
    left, tangled = dict(edits), set()
    for theirs in others:
        for path in left.keys() & theirs.keys():
            (old, new), their = left[path], theirs[path]
            if old in their:
                left[path] = Edit(their.new, new)
            elif joined := merged(worktree, old, *their):
                left[path] = Edit(joined, new)
            else:
                tangled.add(path)
    return {path: edit for path, edit in left.items() if edit.old != edit.new}, tangled


def once_ignored(worktree: Worktree, tree: str, edits: Mapping[str, Edit]) -> set[str]:
    """Files that look new only because `tree` ignored them. No snapshot tells what they held then."""
    from tempfile import TemporaryDirectory

    if not any(os.path.basename(path) == ".gitignore" for path in edits):
        return set()
    files = snapshot_of(worktree, tree).files
    rules = {path: entry for path, entry in files.items() if os.path.basename(path) == ".gitignore"}
    contents = worktree.read(rules.values())
    added = b"".join(os.fsencode(f"./{path}\0") for path, edit in edits.items() if not edit.old)
    with TemporaryDirectory(dir=worktree.bank.scratch("tmp")) as folder:
        for path, entry in rules.items():
            write_atomic(locate(os.path.realpath(folder), path), contents[entry])
        env = worktree.env | {"GIT_WORK_TREE": folder}
        listed = git(folder, "check-ignore", "--no-index", "-z", "--stdin", env=env, stdin=added, check=False)
    return {path.removeprefix("./") for path in split(listed)}


def tree_with(worktree: Worktree, now: Snapshot, entries: Entries) -> str:
    absent = "0 " + "0" * len(now.tree)
    ordered = sorted(entries.items(), key=lambda item: item[1] is not None)
    listing = b"".join(os.fsencode(f"{entry or absent}\t{path}\0") for path, entry in ordered)
    with worktree.staged() as env:
        git(worktree.root, *_QUIET, "read-tree", now.tree, env=env)
        git(worktree.root, *_QUIET, "update-index", "-z", "--index-info", env=env, stdin=listing)
        return git(worktree.root, *_QUIET, "write-tree", env=env).decode().strip()


def check_out(worktree: Worktree, old: str, new: str) -> None:
    """Git refuses, before it writes anything, if one of the files is no longer as in `old`."""
    with worktree.staged() as env:
        only_these = ("--no-recurse-submodules", "--no-sparse-checkout")
        git(worktree.root, *_QUIET, "read-tree", "-m", "-u", *only_these, old, new, env=env)


def snapshot_of(worktree: Worktree, tree: str) -> Snapshot:
    listed = worktree.git("ls-tree", "-r", "-z", tree)  # its `--format` would quote names, even with `-z`
    return Snapshot(re.sub(rb"(\d+) \w+ (\w+)(\t[^\0]*\0)", rb"H \1 \2 0\3", listed), tree)


def merged(worktree: Worktree, present: str | None, base: str | None, wanted: str | None) -> str | None:
    """The present file with the edit from `base` to `wanted`, or None if the two conflict."""
    versions = [entry for entry in (present, base, wanted) if entry and entry.startswith("100")]
    if len(versions) < 3:
        return None
    contents, folder = worktree.read(versions), worktree.bank.scratch("tmp")
    names = [os.path.join(folder, os.urandom(6).hex()) for _ in versions]
    modes = [entry.partition(" ")[0] for entry in versions]
    try:
        for name, version in zip(names, versions, strict=True):
            worktree.git("cat-file", "-e", version.partition(" ")[2])
            with open(name, "wb") as file:
                file.write(contents[version])
        text = worktree.git("merge-file", "--stdout", *names)
        blob = worktree.git("hash-object", "-w", "--stdin", stdin=text).decode().strip()
        return f"{modes[2] if modes[0] == modes[1] else modes[0]} {blob}"
    except OnwardError:
        return None
    finally:
        for name in names:
            remove(name)


def _is_occupied(root: str, path: str, entries: Entries) -> bool:
    """Whether a file that stays, such as an ignored one, is at, above or below a path to be created."""
    parts, location = path.split("/"), os.path.join(root, path)
    for above in ("/".join(parts[:count]) for count in range(1, len(parts) + 1)):
        place = os.path.join(root, above)
        if os.path.islink(place) or os.path.isfile(place):
            return entries.get(above, "") is not None
    below = (os.path.join(folder, name) for folder, _, names in os.walk(location) for name in names)
    return any(
        entries.get(os.path.relpath(each, root).replace(os.sep, "/"), "") is not None for each in below
    )
