"""A task's own changes: the tree now against the tree at its start, with others' work counted into the start."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from onward.base import clock
from onward.base.git import ask, git
from onward.proof.tree import Edit, Snapshot, Worktree, raw_edits

# Reflog entries that move HEAD to a commit and do not make it.
_MOVES = r"(?i)^(?:checkout|reset|clone|initial pull|branch)|^[^:]*(?:: fast.forward|\((?:start|finish|abort|reset)\)|$)"


class Origin(NamedTuple):
    """Where a task began: the commit, the kept snapshot, the time, its evidence file and who has worked on it."""

    base: str
    snapshot: str = ""
    at: str = ""
    evidence: str = ""
    actors: frozenset[str] = frozenset()


class Changes(NamedTuple):
    """`theirs` came with others' commits. `is_partial`: the start is not in this clone, so HEAD stood in."""

    own: dict[str, Edit]
    theirs: dict[str, Edit]
    is_partial: bool = False


class _Commit(NamedTuple):
    id: str
    author: str
    authored: str  # who, when and what, which a rebase keeps
    edits: dict[str, Edit]


class _Step(NamedTuple):
    """An entry of HEAD's reflog."""

    id: str
    action: str
    authored: str
    at: str


def changes_since(
    worktree: Worktree, origin: Origin, head: str | None, now: Snapshot, *, is_present: bool = True
) -> Changes:
    """In the present tree, the commits of an unfinished merge have arrived too."""
    edits = worktree.diff(origin.snapshot, now.tree)
    began_here = edits is not None
    if edits is None and (edits := worktree.diff(origin.base, now.tree)) is None:
        return Changes(worktree.diff(head or "", now.tree) or {}, {}, is_partial=bool(head))
    if began_here:
        edits = _less_ignored(worktree, origin, edits)
    is_merging = is_present and os.path.exists(os.path.join(worktree.env["GIT_DIR"], "MERGE_HEAD"))
    if not head or (head == origin.base and not is_merging):
        return Changes(edits, {})
    span = f"{origin.base}..{head}" if origin.base.isalnum() else head
    commits = list(_commits(worktree, span, *["MERGE_HEAD"] * is_merging))
    reflog = list(_reflog(worktree))
    ours = _own_commits(worktree, commits, reflog, origin, began_here)
    if len(ours) == len(commits) and not _has_switched(reflog, origin, ours):
        return Changes(edits, {})
    touched, theirs = set(worktree.diff(head, now.tree) or ()), dict[str, Edit]()
    for commit in commits:
        if commit.id in ours:
            touched.update(commit.edits)
        else:
            for path, edit in commit.edits.items():
                theirs[path] = Edit(edit.old, theirs.get(path, edit).new)
    # A file that came with their commits and was put back as it had been is also a change.
    for path in touched & theirs.keys() - edits.keys():
        if path in now.files or theirs[path].old is None:
            edits[path] = Edit(now.files.get(path), now.files.get(path))
    own = {
        path: edit for path, edit in edits.items() if path in touched and not worktree.is_bookkeeping(path)
    }
    return Changes(without(worktree, own, theirs), theirs)


def without(worktree: Worktree, edits: Mapping[str, Edit], theirs: Mapping[str, Edit]) -> dict[str, Edit]:
    """`edits` as they would be had `theirs` been made first."""
    left = {}
    for path, (old, new) in edits.items():
        if their := theirs.get(path):
            is_plain = old in their or not (old and their.old and their.new)
            old = their.new if is_plain else _merged(worktree, old, their)
        if old != new:
            left[path] = Edit(old, new)
    return left


def _less_ignored(worktree: Worktree, origin: Origin, edits: dict[str, Edit]) -> dict[str, Edit]:
    """An untracked file that is still there was not deleted by being ignored. A test could then change unseen."""
    gone = (path for path, edit in edits.items() if not edit.new and not _is_test(path))
    if not (ignored := {path for path in gone if os.path.lexists(os.path.join(worktree.root, path))}):
        return edits
    if origin.base:
        dirty = worktree.diff(origin.base, origin.snapshot) or {}
        ignored &= {path for path, edit in dirty.items() if not edit.old}
    ignored = {path for path in ignored if not os.path.isdir(os.path.join(worktree.root, path))}
    return {path: edit for path, edit in edits.items() if path not in ignored}


def _is_test(path: str) -> bool:
    from onward.proof.testguard import family_of, is_collected

    return bool((family := family_of(path)) and is_collected(family, path))


def _merged(worktree: Worktree, ours: str | None, their: Edit) -> str | None:
    """A file with both edits or, if they conflict, with theirs."""
    from onward.proof.undoing import merged

    return merged(worktree, ours, *their) or their.new


def _commits(worktree: Worktree, *revisions: str) -> Iterator[_Commit]:
    """Newest first. A merge lists only the files that differ from every parent."""
    options = (
        "--topo-order",
        "--raw",
        "-c",
        "--root",
        "-z",
        "--no-abbrev",
        "--no-renames",
        "--no-show-signature",
    )
    log = git(
        worktree.root, "log", *options, "--format=%x00%x01%H %at %ae %f%x01%an", *revisions, "--", check=False
    )
    for entry in os.fsdecode(log).split("\0\1")[1:]:
        header, *fields = entry.split("\0")
        identity, _, author = header.partition("\1")
        commit, _, authored = identity.partition(" ")
        yield _Commit(commit, author, authored, raw_edits([field for field in fields if field.strip("\n")]))


def _reflog(worktree: Worktree) -> Iterator[_Step]:
    options = ("--no-show-signature", "--date=unix", "--format=%H%x01%gs%x01%at %ae %f%x01%gd")
    for line in ask(worktree.root, "log", "-g", *options, "HEAD", "--").split("\n"):
        if len(fields := line.split("\1")) == 4:
            yield _Step._make([*fields[:3], clock.stamp(int(fields[3].partition("{")[2][:-1]))])


def _has_switched(reflog: list[_Step], origin: Origin, ours: set[str]) -> bool:
    """Whether the task moved to another branch. What stays on the old one is not lost, as after a reset."""
    away = (
        each for each in reflog if each.at >= origin.at and each.id != origin.base and each.id not in ours
    )
    return next(
        (each.action.startswith("checkout") for each in away if re.search(_MOVES, each.action)), False
    )


def _own_commits(
    worktree: Worktree, commits: list[_Commit], reflog: list[_Step], origin: Origin, began_here: bool
) -> set[str]:
    """Those made in this checkout since the start. For a task begun elsewhere, its authors' too."""
    # A clock can be wrong or set back, but whatever came after HEAD was last at the base came after the start.
    later = next((at for at, each in enumerate(reflog) if each.id == origin.base), 0)
    since = reflog[:later] + [each for each in reflog[later:] if each.at >= origin.at]
    made = [each for each in since if not re.search(_MOVES, each.action)]
    here, authored = {each.id for each in made}, {each.authored for each in made}
    # The commit that brings the task's first record is the task's, even when it comes back squashed.
    first = [each for each in commits if each.edits.get(origin.evidence, Edit("", "")).old is None]
    ours = {each.id for each in first} | {each.id for each in commits if each.id in here}
    if began_here and reflog:
        # Own commits that were rebased elsewhere come back under new IDs.
        gone = authored - {each.authored for each in commits if each.id in here}
        gone -= {each.authored for each in reflog if each.id == origin.base}
        return ours | {each.id for each in commits if each.authored in gone}
    authors = {*origin.actors, *(each.author for each in first), ask(worktree.root, "config", "user.name")}
    return ours | {each.id for each in commits if each.author in authors}
