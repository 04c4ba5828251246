"""Repairing the conflicts that git leaves in a bank."""

import os
from typing import NamedTuple

from onward.bank.layout import HISTORY, HISTORY_INDEX, MILESTONES, Bank
from onward.bank.merge import Merger
from onward.bank.milestones import specs, title_of
from onward.bank.names import AGGREGATE, status_file
from onward.bank.renumber import renumbered_path, renumbered_text
from onward.bank.status import Row, StatusReader
from onward.base.errors import OnwardError
from onward.base.files import read_located, relative, write_atomic
from onward.base.git import ask, git, split
from onward.base.globs import matcher
from onward.base.markdown import Document
from onward.memory.stores import JOURNAL
from onward.plan.rules import next_milestone_id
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

_MENTIONING = (
    "memory-bank/*",
    "docs/history/*.md",
    "tasks/*.md",
    "notes/**/*.md",
    "traces/*.md",
    "stages.md",
)
_MAINLINES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "@{upstream}")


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


class _Sides(NamedTuple):
    """The commits of the merge in progress."""

    base: str
    ours: str
    theirs: str


def merge_files(base: str, ours: str, theirs: str, path: str) -> bool:
    """Git's merge driver: leave the result in the file `ours`, and say whether it is clean."""
    merger = Merger(path)
    texts = [read_located(location, path) or "" for location in (base, ours, theirs)]
    write_atomic(os.path.abspath(ours), merger.merge(*texts).encode())
    return not merger.conflicts


def resolve(project: Workspace) -> Resolved:
    """Merge and stage the bank's conflicted files, renumbering a milestone that both sides opened."""
    bank, root = project.bank, project.root
    is_mergeable = matcher([f"./{pattern}" for pattern in (*BY_ROW, *BY_UNION)])
    unmerged = _unmerged(root)
    sides = _sides(root)
    new_ids = _collisions(bank, sides) if sides else {}
    with bank.change() as change:
        versions = {
            path: [_text(root, blobs.get(stage), path) for stage in "123"]
            for path, blobs in unmerged.items()
            # A file with no markers left has been resolved by hand.
            if is_mergeable(_in_bank(bank, path)) and "<<<<<<<" in (change.read(path) or "")
        }
        if sides and new_ids:
            versions |= _renumbered(bank, sides, new_ids)
        clean, kept = [], None
        for path, texts in versions.items():
            merger = Merger(path)
            if (before := change.read(path)) is not None:
                kept = bank.scratch("before-resolve")
                write_atomic(os.path.join(kept, path), before.encode())
            change.write(path, merger.merge(*texts) or None)
            clean += [] if merger.conflicts else [path]
    names = b"".join(os.fsencode(path) + b"\0" for path in clean)
    git(root, "update-index", "--add", "--remove", "-z", "--stdin", stdin=names)
    conflicts = sorted((unmerged.keys() | versions.keys()) - set(clean))
    stranded = _stranded(bank, sides, conflicts) if sides and conflicts else []
    return Resolved(sorted(clean), new_ids, conflicts, kept and relative(root, kept), stranded)


def _stranded(bank: Bank, sides: _Sides, conflicts: list[str]) -> list[Stranded]:
    base, ours, theirs = (_milestone_files(bank, commit) for commit in sides)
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
    reader = StatusReader(Document(_text(bank.root, f"{commit}:{path}", path)), path, milestone)
    return {row.id: row._replace(line=0) for row in reader.rows()}


def _unmerged(root: str) -> dict[str, dict[str, str]]:
    """Each conflicted path's blob at stages 1 (base), 2 (ours) and 3 (theirs)."""
    found: dict[str, dict[str, str]] = {}
    for entry in split(git(root, "ls-files", "--unmerged", "-z")):
        details, _, path = entry.partition("\t")
        _, blob, stage = details.split()
        found.setdefault(path, {})[stage] = blob
    return found


def _sides(root: str) -> _Sides | None:
    if theirs := ask(root, "rev-parse", "--verify", "--quiet", "MERGE_HEAD"):
        base = ask(root, "merge-base", "HEAD", theirs)
        return _Sides(base, "HEAD", theirs) if base else None
    for name in ["CHERRY_PICK_HEAD", "REBASE_HEAD"] if _unmerged(root) else []:
        if base := ask(root, "rev-parse", "--verify", "--quiet", f"{name}^"):
            return _Sides(base, "HEAD", name)
    return None


def _collisions(bank: Bank, sides: _Sides) -> dict[str, str]:
    """A new ID for each that the two sides gave to different milestones."""
    base, ours, theirs = (_milestone_files(bank, commit) for commit in sides)
    taken = {*base, *ours, *theirs}
    new_ids: dict[str, str] = {}
    for name in sorted((ours.keys() & theirs.keys()) - base.keys()):
        if _identity(bank, sides.ours, name, ours[name]) != _identity(bank, sides.theirs, name, theirs[name]):
            taken.add(new_ids.setdefault(name, next_milestone_id(taken, name[0])))
    if new_ids and sides.theirs == "REBASE_HEAD" and ask(bank.root, "rev-list", "REBASE_HEAD..ORIG_HEAD"):
        message = (
            f"both sides opened {', '.join(new_ids)}, and later commits of this rebase would keep that ID"
        )
        raise OnwardError("cannot-renumber", message, "run `git rebase --abort`, merge instead, then resolve")
    return new_ids


def _milestone_files(bank: Bank, commit: str) -> dict[str, str]:
    folders = [bank.path(f"{name}/") for name in ("memory-bank", HISTORY)]
    paths = split(git(bank.root, "--literal-pathspecs", "ls-tree", "--name-only", "-z", commit, *folders))
    named = ((status_file(path.rpartition("/")[2]), path) for path in paths)
    return {kind[1]: path for kind, path in named if kind and kind[0] == "status" and kind[1] != AGGREGATE}


def _identity(bank: Bank, commit: str, milestone: str, path: str) -> tuple[str, str, list[str]]:
    """Two sides that opened the very same milestone, as `add` does by itself, simply share it."""
    index = bank.path(MILESTONES)
    known = specs(Document(_text(bank.root, f"{commit}:{index}", index)))
    said = [field.value for spec in known if spec.id == milestone for field in spec.fields]
    return path, title_of(Document(_text(bank.root, f"{commit}:{path}", path))), said


def _renumbered(bank: Bank, sides: _Sides, new_ids: dict[str, str]) -> dict[str, list[str]]:
    """The three versions of each file that the renumbering touches."""
    root, newcomer = bank.root, 1 if _is_ours_unmerged(bank.root, sides) else 2
    mentions = matcher([f"./{pattern}" for pattern in (*_MENTIONING, *BY_UNION)])
    changed = split(git(root, "diff", "--name-only", "--no-renames", "-z", sides.base, sides[newcomer]))
    versions = {}
    for path in (path for path in changed if mentions(_in_bank(bank, path))):
        texts = [_text(root, f"{commit}:{path}", path) for commit in sides]
        old = texts[newcomer]
        new = old if path.endswith(".jsonl") else renumbered_text(old, texts[0], new_ids)
        moved = path if texts[0] else renumbered_path(path, new_ids)
        if moved != path:
            versions[moved] = ["", "", new]
        if moved != path or new != old:
            texts[newcomer] = "" if moved != path else new
            versions[path] = texts
    return versions


def _is_ours_unmerged(root: str, sides: _Sides) -> bool:
    """The side that the main line already holds keeps its IDs."""
    for mainline in _MAINLINES if sides.theirs.isalnum() else ():
        if ask(root, "rev-parse", "--verify", "--quiet", mainline):
            ours, theirs = (bool(ask(root, "rev-list", "-1", f"{mainline}..{side}")) for side in sides[1:])
            if ours != theirs:
                return ours
    return False


def _in_bank(bank: Bank, path: str) -> str:
    return path.removeprefix(bank.path("")) if path.startswith(bank.path("")) else ""


def _text(root: str, blob: str | None, path: str) -> str:
    """A version of a file as it would be checked out, or "" if there is none."""
    try:
        return (
            git(root, "cat-file", "--filters", f"--path={path}", blob, check=False).decode() if blob else ""
        )
    except UnicodeDecodeError:
        raise OnwardError("not-utf-8", f"a version of {path} is not UTF-8", "resolve it by hand") from None
