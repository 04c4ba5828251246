"""Checkpoints, and taking back a task's changes while keeping everyone else's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from onward.base import clock, git
from onward.base.errors import OnwardError, UsageError
from onward.base.globs import matcher
from onward.base.text import clip, some
from onward.plan.model import Task
from onward.project.guarding import Work
from onward.project.reading import current_task
from onward.project.workspace import Workspace
from onward.proof import checkpoints, undoing
from onward.proof.changes import Origin, changes_since, without
from onward.proof.checkpoints import Checkpoint
from onward.proof.evidence import Evidence, evidence_path
from onward.proof.tree import Edit, Snapshot, Worktree


class Reverted(NamedTuple):
    """`undo` is set once the patch is applied: reverting that checkpoint takes the revert back."""

    target: str
    paths: list[str]
    patch: str
    undo: str | None


def checkpoint(project: Workspace, name: str) -> Checkpoint:
    """Keep the working tree under a name."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name) or name.startswith("undo-"):
        raise UsageError(
            f'"{clip(name, 70)}" cannot name a checkpoint', "use one word that does not start with undo-"
        )
    worktree = Worktree(project.bank)
    with project.bank.change():
        if project.plan().has_task(name) or any(each.name == name for each in checkpoints.saved(worktree)):
            raise OnwardError("checkpoint-exists", f"the name {name} is taken", "choose another")
        kept = Checkpoint(name, clock.now(), worktree.snapshot(keep=True).tree, git.head(project.root) or "")
        checkpoints.save(worktree, kept)
    return kept


def list_checkpoints(project: Workspace) -> list[Checkpoint]:
    """This checkout's named checkpoints, oldest first."""
    return checkpoints.saved(Worktree(project.bank))


def revert(
    project: Workspace, name: str | None = None, *, paths: Sequence[str] = (), apply: bool = False
) -> Reverted:
    """The patch that takes back a task's changes, or those since a checkpoint. Only `apply` changes files."""
    worktree = Worktree(project.bank)
    with project.bank.change():
        saved, now = checkpoints.saved(worktree), worktree.snapshot(keep=True)
        if kept := next((each for each in saved if each.name == name), None):
            target, edits = kept.name, _since_checkpoint(worktree, kept, now)
        else:
            task = _task(project, name)
            target, edits = task.id, _of_task(project, task, worktree, now)
        for pattern in paths:
            if not any(map(matcher([pattern]), edits)):
                fix = f"give a path from the repository's root; `onward revert {target}` lists them"
                raise OnwardError("unchanged-path", f"{target} has no change in {pattern}", fix)
        wanted = matcher(paths or ["**"])
        entries, conflicts = undoing.undone(
            worktree, {p: edit for p, edit in edits.items() if wanted(p)}, now
        )
        if conflicts:
            message = f"later edits or ignored files are in the way in {some(conflicts)}; nothing was changed"
            fix = "revert the other files with --path, and edit these by hand"
            raise OnwardError("revert-conflict", message, fix, conflicts=conflicts)
        if not entries:
            return Reverted(target, [], "", None)
        tree, undo = undoing.tree_with(worktree, now, entries), None
        patch = worktree.git("diff-tree", "--patch", "--no-ext-diff", "--no-textconv", now.tree, tree)
        if apply:
            undo = f"undo-{sum(bool(each.until) for each in saved) + 1}"
            checkpoints.save(
                worktree, Checkpoint(undo, clock.now(), now.tree, git.head(project.root) or "", tree)
            )
            undoing.check_out(worktree, now.tree, tree)
            if not kept:
                project.record(target, {"event": "reverted", "paths": sorted(entries)})
    return Reverted(target, sorted(entries), patch.decode(errors="replace"), undo)


def _task(project: Workspace, name: str | None) -> Task:
    fix = "name a task, or one of those that `onward checkpoint` lists"
    try:
        task = project.task(name) if name else current_task(project, project.plan())
    except OnwardError as error:
        error.fix = fix if error.code == "unknown-task" else error.fix
        raise
    if not task:
        raise OnwardError("which-task", "you have no task in progress", fix)
    return task


def _since_checkpoint(worktree: Worktree, kept: Checkpoint, now: Snapshot) -> dict[str, Edit]:
    edits = _between(worktree, kept.name, kept.tree, kept.until or now.tree)
    origin = Origin(kept.base, kept.tree)
    return edits if kept.until else changes_since(worktree, origin, git.head(worktree.root), now).own


def _of_task(project: Workspace, task: Task, worktree: Worktree, now: Snapshot) -> dict[str, Edit]:
    """From its start to its `done`, or to now, less others' commits and the tasks that were finished meanwhile."""
    evidence = project.evidence(task.id)
    began, ended = _span(evidence)
    _between(worktree, task.id, began, ended or now.tree)
    if not ended:
        others = [each for each in project.plan().tasks(states=["in_progress"]) if each.id != task.id]
        theirs, ours = matcher(pattern for each in others for pattern in each.scope), matcher(task.scope)
        edits = Work(project, task, worktree, now).settled.own
        return {path: edit for path, edit in edits.items() if ours(path) or not theirs(path)}
    start, done = evidence.origin, evidence.last("done") or {}
    origin = Origin(str(start.get("base") or ""), began, evidence_path(project.bank, task.id))
    head = str(done.get("commit") or "")
    edits = changes_since(
        worktree, origin, head if head.isalnum() else None, undoing.snapshot_of(worktree, ended)
    ).own
    for other in project.plan().tasks(states=["completed"], retired=True):
        theirs_too = project.evidence(other.id)
        moment = str((theirs_too.last("done") or {}).get("at"))
        if other.id != task.id and str(start.get("at")) < moment < str(done.get("at")):
            edits = without(worktree, edits, worktree.diff(*_span(theirs_too)) or {})
    return edits


def _span(evidence: Evidence) -> tuple[str, str]:
    """The trees at a task's start and, if it is finished, at its `done`."""
    last = evidence.last("start", "done") or {}
    ended = last.get("snapshot") if last.get("event") == "done" else ""
    return str(evidence.origin.get("snapshot") or ""), str(ended or "")


def _between(worktree: Worktree, name: str, old: str, new: str) -> dict[str, Edit]:
    if (edits := worktree.diff(old, new)) is None:
        message = f"there is no checkpoint of {name} on this machine: `start` makes one, and it stays where it was made"
        raise OnwardError("no-checkpoint", message, "take its commits back with `git revert`")
    return edits
