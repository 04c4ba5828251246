"""A subagent's worktree. It is inside the checkout, which is all that some hosts let an agent write to."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from onward.base.errors import OnwardError
from onward.base.files import locate, remove, write_atomic
from onward.base.git import ask, git, head, is_ancestor, split
from onward.base.lock import locked
from onward.base.text import some, tail
from onward.project import claiming, worktrees
from onward.project.workspace import Workspace
from onward.proof.tree import Worktree

FOLDER = claiming.WORKTREES
GONE = ("no-worktree", "edited-here")  # after these refusals, `done` is the way on
_PATIENCE = 3600  # seconds to wait for the checks of another `accept`
_APPLY = ("apply", "--whitespace=nowarn")


def location(project: Workspace, name: str) -> str:
    return locate(project.root, f"{FOLDER}/{name}")


def names(project: Workspace) -> list[str]:
    folder = locate(project.root, FOLDER)
    found = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [name for name in found if os.path.isfile(os.path.join(folder, name, ".git"))]


def coordinator(project: Workspace) -> Workspace:
    """The project itself or, from a subagent's worktree, the one that sent it."""
    above, folder = os.path.split(os.path.dirname(project.root))
    return (
        Workspace(os.path.join(above, project.bank.home), actor=project.actor)
        if folder == FOLDER
        else project
    )


def require_possible(project: Workspace, tasks: Sequence[str]) -> None:
    if not head(project.root):
        raise OnwardError("no-commit", "a worktree needs a commit to begin at", "commit, then dispatch")
    words = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    if entries := split(git(project.root, *words, *Worktree(project.bank).pathspec)):
        message = f"a worktree would lack the uncommitted changes in {some([each[3:] for each in entries])}"
        raise OnwardError("dirty", message, "commit them, or leave out --worktrees")
    for name in tasks:
        if name in names(project) and not remove_if_spare(project, name):
            fix = f"take what you need from it, then run {_removal(project, name)}"
            raise OnwardError("dirty", f"an earlier worktree for {name} has changes", fix)


def make(project: Workspace, name: str) -> None:
    write_atomic(location(project, ".gitignore"), b"*\n")
    worktrees.add_worktree(project.root, location(project, name), "HEAD")
    worktrees.fill(project.root, location(project, name))


def remove_if_spare(project: Workspace, name: str) -> bool:
    """Remove a worktree that has no change, or none but those that were accepted."""
    accepted = _applied(project, name) if _is_completed(project, name) else b""
    if is_spare := _patch(project, name) in (b"", accepted):
        worktrees.remove_worktree(project.root, location(project, name))
    return is_spare


@contextmanager
def brought_in(project: Workspace, name: str | None) -> Iterator[None]:
    """Give the checkout the changes of this task's worktree and of no other, one caller at a time.

    If the body raises they are taken out again; else the worktree goes.
    """
    with locked(os.path.join(project.bank.scratch(), "accepting"), timeout=_PATIENCE):
        for each in names(project):
            if claiming.is_sent_away(project, each):
                _take_out(project, each)  # left by a crash, or for a sign-off
        if not name:
            yield
            return
        _bring_in(project, name)
        try:
            with claiming.counted_here(project, name):
                yield
        except BaseException as failure:
            if (
                getattr(failure, "code", "") != "needs-sign-off"
            ):  # a person signs off on the tree that they see
                _take_out(project, name)
            raise
        worktrees.remove_worktree(project.root, location(project, name))


def _bring_in(project: Workspace, name: str) -> None:
    """The patch is noted before it is applied, so that it can be taken out after a crash."""
    there = location(project, name)
    if name not in names(project):
        fix = f"run `onward done {name}` if its work is here, or else `onward release {name}`"
        raise OnwardError("no-worktree", f"the worktree of {name} is gone", fix)
    if not (patch := _patch(project, name)):
        return
    if cause := _apply(project, patch, "--check"):
        fix = f"commit here; have a subagent commit in {there} and merge that commit; then accept again"
        raise OnwardError("conflict", f"the work on {name} conflicts with this checkout: {cause}", fix)
    write_atomic(_note(project, name), patch)
    git(project.root, *_APPLY, stdin=patch)


def _take_out(project: Workspace, name: str) -> None:
    if not (patch := _applied(project, name)) or _is_completed(project, name):
        return
    if _apply(project, patch, "--reverse") and _apply(project, patch, "--check"):
        message = f"the work on {name} was brought into this checkout, and has been edited here since"
        fix = f"go on with it here: run {_removal(project, name)}, then `onward done {name}`"
        raise OnwardError("edited-here", message, fix)
    remove(_note(project, name))


def _apply(project: Workspace, patch: bytes, how: str) -> str:
    """What git has against it, or ""."""
    try:
        git(project.root, *_APPLY, how, stdin=patch)
    except OnwardError as error:
        return tail(error.message, 4, 400)
    return ""


def _note(project: Workspace, name: str) -> str:
    return os.path.join(worktrees.own_git_dir(location(project, name)), "onward-applied.patch")


def _applied(project: Workspace, name: str) -> bytes:
    with suppress(FileNotFoundError), open(_note(project, name), "rb") as file:
        return file.read()
    return b""


def _is_completed(project: Workspace, name: str) -> bool:
    return project.evidence(name).proof != "claimed"


def _removal(project: Workspace, name: str) -> str:
    return f"`git worktree remove --force {shlex.quote(location(project, name))}`"


def _patch(project: Workspace, name: str) -> bytes:
    """All that a worktree has changed, committed or not, less the bank's bookkeeping."""
    there, pathspec = location(project, name), Worktree(project.bank).pathspec
    if not os.path.exists(os.path.join(worktrees.own_git_dir(there), "index")):
        return b""  # a crash came before it had files
    base = ask(there, "merge-base", "HEAD", head(project.root) or "HEAD")
    began = str((project.evidence(name).last("start") or {}).get("base"))
    if is_ancestor(there, began) and (not base or is_ancestor(there, base, began)):
        base = began  # this checkout has left that commit, which is no part of the work
    git(there, "add", "--all", *pathspec)
    return git(there, "diff-index", "--cached", "--binary", "--patch", "--no-ext-diff", base, *pathspec)
