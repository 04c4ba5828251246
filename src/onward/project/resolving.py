"""Repairing the conflicts that git leaves in a bank."""

import os
import subprocess
from typing import NamedTuple

from onward.bank.layout import HISTORY, HISTORY_INDEX, MILESTONES, Bank
from onward.bank.merge import Merger
from onward.bank.retirement import without_milestone
from onward.bank.status import Row, StatusReader
from onward.base.errors import OnwardError
from onward.base.files import read_located, relative, write_atomic
from onward.base.git import git, split
from onward.base.globs import matcher
from onward.base.markdown import Document
from onward.base.system import program
from onward.memory.stores import JOURNAL
from onward.plan.writer import PlanWriter
from onward.project.collisions import (
    MENTIONING,
    Sides,
    finished_sides,
    in_bank,
    merging_sides,
    milestone_files,
    renumber,
    version,
)
from onward.project.workspace import Workspace

# What is merged by row, and by union. Globs are relative to the bank's folder.
BY_ROW = (
    MILESTONES,
    HISTORY_INDEX,
    JOURNAL,  # by entry: a union would drop the fence lines that two entries share
    "memory-bank/status*.md",
    "memory-bank/amend-*.md",
    "memory-bank/option-*.md",
)
BY_UNION = ("evidence/*.jsonl",)
_IN_RECORD = """EXISTS (SELECT 1 FROM tasks r
    WHERE r.retired AND (r.id, r.milestone, r.title) = (t.id, t.milestone, t.title))"""
_REVIVED = f"SELECT DISTINCT path, milestone FROM tasks t WHERE NOT retired AND {_IN_RECORD}"
_NOT_IN_RECORD = f"SELECT id, title FROM tasks t WHERE path = ? AND NOT {_IN_RECORD} ORDER BY line"


class Stranded(NamedTuple):
    """A status file that one side retired, and the titles, by ID, of the rows that the other added or changed."""

    milestone: str
    path: str
    rows: dict[str, str]


class Resolved(NamedTuple):
    """`conflicts` are the paths, in the bank or not, that still need a person."""

    merged: list[str]
    renumbered: dict[str, str]
    conflicts: list[str]
    replaced: str | None  # the folder that keeps the files as they were
    stranded: list[Stranded]


def merge_files(base: str, ours: str, theirs: str, path: str) -> bool:
    """Git's merge driver: leave the result in the file `ours`, and say whether it is clean."""
    merger = Merger(path)
    try:
        texts = [read_located(location, path) or "" for location in (base, ours, theirs)]
    except OnwardError:  # to fail here would leave our side alone, with no marker to say so
        command = [program("git"), "merge-file", "-Lours", "-Lbase", "-Ltheirs", ours, base, theirs]
        return subprocess.run(command).returncode == 0
    write_atomic(os.path.abspath(ours), merger.merge(*texts).encode())
    return not merger.conflicts


def resolve(project: Workspace) -> Resolved:
    """Merge and stage the bank's conflicted files, renumbering a milestone that both sides opened."""
    bank, root = project.bank, project.root
    is_mergeable = matcher([f"./{pattern}" for pattern in (*BY_ROW, *BY_UNION)])
    is_mentioning, unmerged = matcher(MENTIONING), _unmerged(root)
    sides = merging_sides(bank) or (None if unmerged else finished_sides(bank))
    with bank.change() as change:
        # A file with no markers left has been resolved by hand.
        marked = {
            path
            for path in unmerged
            if is_mentioning(in_bank(bank, path)) and "<<<<<<<" in (change.read(path) or "")
        }
        versions = {
            path: [version(root, blobs.get(stage), path) for stage in "123"]
            for path, blobs in unmerged.items()
            if path in marked and is_mergeable(in_bank(bank, path))
        }
        new_ids, renumbered = renumber(bank, sides, marked) if sides else ({}, {})
        versions |= renumbered
        mergers = {path: Merger(path) for path in versions}
        kept = _replace(bank, {path: mergers[path].merge(*texts) or None for path, texts in versions.items()})
    clean = {path for path, merger in mergers.items() if not merger.conflicts}
    conflicts = sorted((unmerged.keys() | versions.keys()) - clean)
    stranded = _stranded(bank, sides, conflicts) if sides and conflicts else []
    if not any(in_bank(bank, path) for path in conflicts):
        with project.writing() as writer:
            edits, stranded = _revived(writer)
            kept = _replace(bank, edits) or kept
        clean, conflicts = clean | edits.keys(), conflicts + [each.path for each in stranded]
    names = b"".join(os.fsencode(path) + b"\0" for path in clean)
    git(root, "update-index", "--add", "--remove", "-z", "--stdin", stdin=names)
    return Resolved(sorted(clean), new_ids, conflicts, kept and relative(root, kept), stranded)


def _replace(bank: Bank, texts: dict[str, str | None]) -> str | None:
    """Returns the folder that keeps the files as they were, if any was replaced."""
    kept = None
    with bank.change() as change:
        for path, text in texts.items():
            if (before := change.read(path)) not in (None, text):
                kept = bank.scratch("before-resolve")
                write_atomic(os.path.join(kept, path), str(before).encode())
            change.write(path, text)
    return kept


def _revived(writer: PlanWriter) -> tuple[dict[str, str | None], list[Stranded]]:
    """A merge brings back a plan that was squashed and then retired. These edits take it out again."""
    edits: dict[str, str | None] = {}
    stranded, index = [], writer.bank.path(MILESTONES)
    revived = dict(writer.plan.index.query(_REVIVED))
    for path, name in revived.items():
        if rows := dict(writer.plan.index.query(_NOT_IN_RECORD, path)):
            stranded.append(Stranded(name, path, rows))
        else:
            edits[path] = None
    if revived:
        edits[index] = without_milestone(writer.intact(index), *revived.values())
    return edits, stranded


def _stranded(bank: Bank, sides: Sides, conflicts: list[str]) -> list[Stranded]:
    base, ours, theirs = (milestone_files(bank, commit) for commit in sides)
    found = []
    for name, path in base.items():
        for closer, other in ((ours, sides.theirs), (theirs, sides.ours)):
            is_retired = closer.get(name, path) != path and closer[name].startswith(bank.path(HISTORY))
            if is_retired and (path in conflicts or closer[name] in conflicts):
                before, after = (_rows(bank, commit, path, name) for commit in (sides.base, other))
                rows = {key: row.title for key, row in after.items() if before.get(key) != row}
                found += [Stranded(name, path if path in conflicts else closer[name], rows)] * bool(after)
    return found


def _rows(bank: Bank, commit: str, path: str, milestone: str) -> dict[str, Row]:
    reader = StatusReader(Document(version(bank.root, f"{commit}:{path}", path)), path, milestone)
    return {row.id: row._replace(line=0) for row in reader.rows()}


def _unmerged(root: str) -> dict[str, dict[str, str]]:
    """Each conflicted path's blob at stages 1 (base), 2 (ours) and 3 (theirs)."""
    found: dict[str, dict[str, str]] = {}
    for entry in split(git(root, "ls-files", "--unmerged", "-z")):
        details, _, path = entry.partition("\t")
        _, blob, stage = details.split()
        found.setdefault(path, {})[stage] = blob
    return found
