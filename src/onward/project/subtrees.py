"""A subagent's worktree. It is inside the checkout, which is all that some hosts let an agent write to."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from onward.base.errors import OnwardError
from onward.base.files import locate, write_atomic
from onward.base.git import ask, git, head, split
from onward.base.text import some, tail
from onward.project import claiming, worktrees
from onward.project.workspace import Workspace
from onward.proof.tree import Worktree

FOLDER = claiming.WORKTREES
_CORRECTABLE = ("check-failed", "guard-refused")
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


def require_possible(project: Workspace, name: str) -> None:
    if not head(project.root):
        raise OnwardError("no-commit", "a worktree needs a commit to begin at", "commit, then dispatch")
    words = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    entries = split(git(project.root, *words, *Worktree(project.bank).pathspec))
    if entries:
        message = f"a worktree would lack the uncommitted changes in {some([each[3:] for each in entries])}"
        raise OnwardError("dirty", message, "commit them, or leave out --worktrees")
    if name in names(project) and not remove_if_unchanged(project, name):
        kept = shlex.quote(location(project, name))
        fix = f"take what you need from it, then run `git worktree remove --force {kept}`"
        raise OnwardError("dirty", f"an earlier worktree for {name} has changes", fix)


def make(project: Workspace, name: str) -> None:
    write_atomic(location(project, ".gitignore"), b"*\n")
    worktrees.add_worktree(project.root, location(project, name), "HEAD")
    worktrees.fill(project.root, location(project, name))


def remove_if_unchanged(project: Workspace, name: str) -> bool:
    if is_unchanged := not _patch(project, name):
        worktrees.remove_worktree(project.root, location(project, name))
    return is_unchanged


@contextmanager
def brought_in(project: Workspace, name: str) -> Iterator[None]:
    """Give the checkout a worktree's changes. If the body raises they are taken out again; else the worktree goes."""
    if name not in names(project):
        fix = f"run `onward done {name}` if its work is here, or else `onward release {name}`"
        raise OnwardError("no-worktree", f"the worktree of {name} is gone", fix)
    root, there, patch = project.root, location(project, name), _patch(project, name)
    try:
        if patch:
            git(root, *_APPLY, stdin=patch)
    except OnwardError as error:
        try:
            git(root, *_APPLY, "--reverse", "--check", stdin=patch)  # an `accept` that was cut short
        except OnwardError:
            fix = f"commit here; have a subagent commit in {there} and merge that commit; then accept again"
            message = f"the work on {name} conflicts with this checkout: {tail(error.message, 4, 400)}"
            raise OnwardError("conflict", message, fix) from None
    try:
        with claiming.counted_here(project, name):
            yield
    except BaseException as failure:
        # A person signs off on the tree that they see.
        if patch and getattr(failure, "code", "") != "needs-sign-off":
            git(root, *_APPLY, "--reverse", stdin=patch)
        if isinstance(failure, OnwardError):
            failure.fix = _advice(project, name, failure)
        raise
    worktrees.remove_worktree(root, there)


def _advice(project: Workspace, name: str, failure: OnwardError) -> str:
    """What `done` advises is for work that is in this checkout."""
    there, again = location(project, name), f"`onward dispatch accept {name}`"
    if project.task(name).state != "in_progress":
        return f"{failure.fix}; the work stays in {there}"
    if failure.code in _CORRECTABLE:
        return f"have that corrected in {there}; then {again}"
    return failure.fix.replace(f"`onward done {name}`", again)


def _patch(project: Workspace, name: str) -> bytes:
    """All that a worktree has changed, committed or not, less the bank's bookkeeping."""
    there, pathspec = location(project, name), Worktree(project.bank).pathspec
    base = ask(there, "merge-base", "HEAD", head(project.root) or "HEAD")
    git(there, "add", "--all", *pathspec)
    return git(there, "diff-index", "--cached", "--binary", "--patch", "--no-ext-diff", base, *pathspec)
