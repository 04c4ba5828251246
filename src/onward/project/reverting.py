"""Checkpoints, and taking back a task's changes while keeping everyone else's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from onward.base import clock, git
from onward.base.errors import OnwardError, UsageError
from onward.base.files import locate
from onward.base.globs import matcher
from onward.base.system import folder_entries
from onward.base.text import clip, some
from onward.plan.model import Task
from onward.project.guarding import open_scopes
from onward.project.reading import current_task
from onward.project.standing import finished_origin
from onward.project.workspace import Workspace
from onward.proof import checkpoints, undoing
from onward.proof.changes import Origin, changes_since
from onward.proof.checkpoints import Checkpoint
from onward.proof.evidence import FOLDER, Record, evidence_path
from onward.proof.pins import Pins
from onward.proof.tree import Edit, Snapshot, Worktree

_CLOCK_SLACK = 2  # seconds; FAT counts in twos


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
            target, (edits, tangled) = kept.name, _of_checkpoint(worktree, kept, now)
        else:
            task = _task(project, name)
            target, (edits, tangled) = task.id, _of_task(project, task, worktree, now)
        for pattern in paths:
            if not any(map(matcher([pattern]), edits)):
                fix = f"give a path from the repository's root; `onward revert {target}` lists them"
                raise OnwardError("unchanged-path", f"{target} has no change in {pattern}", fix)
        wanted = matcher(paths or ["**"])
        entries, conflicts = undoing.undone(
            worktree, {p: edit for p, edit in edits.items() if wanted(p)}, now
        )
        if conflicts := sorted({*conflicts, *filter(wanted, tangled)}):
            message = f"later edits or ignored files are in the way in {some(conflicts)}; nothing was changed"
            fix = "revert the other files with --path, and edit these by hand"
            raise OnwardError("revert-conflict", message, fix, conflicts=conflicts)
        if filtered := undoing.lost_in_filters(worktree, entries, now):
            message = f"a git filter keeps part of {some(filtered)} out of checkpoints; nothing was changed"
            fix = "revert the other files with --path, and edit these by hand"
            raise OnwardError("revert-conflict", message, fix, conflicts=filtered)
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


def _of_checkpoint(worktree: Worktree, kept: Checkpoint, now: Snapshot) -> tuple[dict[str, Edit], set[str]]:
    if kept.until:
        return _between(worktree, kept.name, kept.tree, kept.until), set()
    return _own(worktree, kept.name, Origin(kept.base, kept.tree, kept.at), git.head(worktree.root), now, [])


def _of_task(
    project: Workspace, task: Task, worktree: Worktree, now: Snapshot
) -> tuple[dict[str, Edit], set[str]]:
    """From its start to its `done`, or to now, less what other tasks did meanwhile."""
    evidence = project.evidence(task.id)
    start = evidence.origin or finished_origin(evidence)
    done = {} if evidence.origin else evidence.last("done") or {}
    began, ended = _tree(start), _tree(done) if done else now.tree
    first, last = str(start.get("at")), str(done.get("at", clock.now()))
    _between(worktree, task.id, began, ended)
    beside = list(open_scopes(project, task, first))
    ours, scopes, others = matcher(task.scope), list(beside), []
    for its_start, its_done in _finished_since(project, task, first):
        # Times count in seconds, so the tasks just before and just after are told by their trees.
        if _tree(its_start) == ended or _tree(its_done) == began or str(its_start.get("at", "")) > last:
            continue
        scope = Pins.read(its_start.get("pins")).row["scope"]
        scopes += scope
        if str(its_done.get("at")) <= last:
            span, inside = worktree.diff(_tree(its_start), _tree(its_done)) or {}, matcher(scope or ["**"])
            others.append({path: edit for path, edit in span.items() if inside(path) or not ours(path)})
    origin = Origin(str(start.get("base") or ""), began, first, evidence_path(project.bank, task.id))
    head = str(done.get("commit") or "") if done else git.head(project.root) or ""
    end = undoing.snapshot_of(worktree, ended) if done else now
    edits, tangled = _own(worktree, task.id, origin, head * head.isalnum(), end, others, is_present=not done)
    # With no scope of its own, only a task that is still open can be told from those beside it.
    theirs = matcher(scopes if task.scope else [] if done else beside)
    edits = {path: edit for path, edit in edits.items() if ours(path) or not theirs(path)}
    return edits, tangled & edits.keys()


def _finished_since(project: Workspace, task: Task, first: str) -> list[tuple[Record, Record]]:
    """The `start` and `done` of each other task, in the order that they were finished. Older files are not read."""
    spans = []
    for entry in folder_entries(locate(project.root, project.bank.path(FOLDER))):
        written = clock.stamp(entry.stat(follow_symlinks=False).st_mtime + _CLOCK_SLACK)
        if written >= first and entry.name != f"{task.id}.jsonl":
            evidence = project.evidence(entry.name.removesuffix(".jsonl"))
            if (done := evidence.last("done")) and first <= str(done.get("at")):
                spans.append((finished_origin(evidence), done))
    return sorted(spans, key=lambda span: str(span[1].get("at")))


def _own(
    worktree: Worktree,
    name: str,
    origin: Origin,
    head: str | None,
    end: Snapshot,
    others: list[dict[str, Edit]],
    is_present: bool = True,
) -> tuple[dict[str, Edit], set[str]]:
    """What changed since `origin`, less others' commits and the `others`, and where those are tangled with it."""
    everything = _between(worktree, name, origin.snapshot, end.tree)
    changes = changes_since(worktree, origin, head, end, is_present=is_present)
    shared = {path: edit for path, edit in everything.items() if path in changes.theirs}
    shared, tangled = undoing.apart_from(worktree, shared, [changes.theirs])
    ignored = undoing.once_ignored(worktree, origin.snapshot, everything)
    edits = {path: edit for path, edit in (changes.own | shared).items() if path not in ignored}
    edits, more = undoing.apart_from(worktree, edits, others)
    return edits, (tangled | more) & edits.keys()


def _tree(record: Record) -> str:
    return str(record.get("snapshot") or "")


def _between(worktree: Worktree, name: str, old: str, new: str) -> dict[str, Edit]:
    if (edits := worktree.diff(old, new)) is None:
        message = f"there is no checkpoint of {name} on this machine: `start` makes one, and it stays where it was made"
        raise OnwardError("no-checkpoint", message, "take its commits back with `git revert`")
    return edits
