"""Finding the two sides of a merge, and renumbering a milestone that both opened under one ID."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from onward.bank.layout import HISTORY, MILESTONES, Bank
from onward.bank.milestones import specs, title_of
from onward.bank.names import AGGREGATE, status_file
from onward.bank.renumber import renumbered_path, renumbered_text
from onward.base.errors import OnwardError
from onward.base.files import read_text
from onward.base.git import ask, changed_files, git, split
from onward.base.globs import matcher
from onward.base.markdown import Document
from onward.plan.rules import next_milestone_id

Versions = dict[str, list[str]]  # each path's text in the base, ours and theirs

# The files that may name a milestone, from the bank's folder.
MENTIONING = (
    "./memory-bank/*",
    "./docs/history/*.md",
    "./evidence/*.jsonl",
    "./tasks/*.md",
    "./notes/**/*.md",
    "./traces/*.md",
    "./stages.md",
)
_MAINLINES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "@{upstream}")


class Sides(NamedTuple):
    """The commits of a merge."""

    base: str
    ours: str
    theirs: str


def merging_sides(bank: Bank) -> Sides | None:
    """Of the merge, squash, cherry-pick or rebase in progress."""
    root = bank.root
    squashed = re.search(r"(?m)^commit ([0-9a-f]{40,})$", _git_file(root, "SQUASH_MSG"))
    if theirs := ask(root, "rev-parse", "--verify", "--quiet", "MERGE_HEAD") or (squashed and squashed[1]):
        base = ask(root, "merge-base", "HEAD", theirs)
        return Sides(base, "HEAD", theirs) if base else None
    # Git may leave REBASE_HEAD behind when a rebase ends.
    is_rebasing = any(_git_file(root, f"rebase-{kind}/onto") for kind in ("merge", "apply"))
    name = "REBASE_HEAD" if is_rebasing else "CHERRY_PICK_HEAD"
    base = ask(root, "rev-parse", "--verify", "--quiet", f"{name}^")
    return Sides(base, "HEAD", name) if base else None


def finished_sides(bank: Bank) -> Sides | None:
    """A record and a status file of one ID merge with no conflict. Ours is the last commit with only the record."""
    commits = ask(bank.root, "rev-list", "--topo-order", "HEAD").split()
    for name, path in milestone_files(bank, "HEAD").items() if commits else ():
        record = bank.path(f"{HISTORY}/status-{name}.md")
        if path != record and read_text(bank.root, record) is not None:
            asked = "".join(f"{commit}:{record}\n{commit}:{path}\n" for commit in commits)
            found = git(bank.root, "cat-file", "--batch-check=there", stdin=os.fsencode(asked)).splitlines()
            for commit, retired, active in zip(commits, found[::2], found[1::2], strict=True):
                if retired == b"there" != active:
                    return Sides(commit, commit, "HEAD")
    return None


def renumber(bank: Bank, sides: Sides, marked: Collection[str]) -> tuple[dict[str, str], Versions]:
    """The IDs that change now, and the files to merge for that. `marked` are the paths that hold markers."""
    base, ours, theirs = files = [milestone_files(bank, commit) for commit in sides]
    newcomer, taken = 1 if _is_ours_unmerged(bank.root, sides) else 2, {*base, *ours, *theirs}
    new_ids: dict[str, str] = {}
    fresh: dict[str, str] = {}
    for name in sorted(ours.keys() & theirs.keys()):
        is_reopened = base.get(name, "").startswith(bank.path(HISTORY)) and base[name] != theirs[name]
        if (name in base and not is_reopened) or _is_shared(bank, sides, name, ours[name], theirs[name]):
            continue
        path = files[newcomer][name]
        title = title_of(Document(version(bank.root, f"{sides[newcomer]}:{path}", path)))
        while True:  # past what is not committed yet, unless an earlier run put this milestone there
            taken.add(new_id := next_milestone_id(taken, name[0]))
            there = read_text(bank.root, renumbered_path(path, {name: new_id}))
            if there is None or title_of(Document(there)) == renumbered_text(title, "", {name: new_id}):
                break
        if there is not None:
            new_ids[name] = new_id
        elif path in marked or ours[name] != theirs[name]:  # or else a person has joined the two
            new_ids[name] = fresh[name] = new_id
    if fresh:
        _require_last_commit(bank.root, sides, fresh)
    versions = _renumbered(bank, sides, newcomer, new_ids, marked) if new_ids else {}
    return fresh, {path: texts for path, texts in versions.items() if fresh or path in marked}


def milestone_files(bank: Bank, commit: str) -> dict[str, str]:
    """Each milestone's status file or else its record."""
    folders = [bank.path(f"{name}/") for name in ("memory-bank", HISTORY)]
    paths = split(git(bank.root, "--literal-pathspecs", "ls-tree", "--name-only", "-z", commit, *folders))
    named = ((status_file(path.rpartition("/")[2]), path) for path in paths)
    return {kind[1]: path for kind, path in named if kind and kind[0] == "status" and kind[1] != AGGREGATE}


def in_bank(bank: Bank, path: str) -> str:
    return path.removeprefix(bank.path("")) if path.startswith(bank.path("")) else ""


def version(root: str, blob: str | None, path: str) -> str:
    """A version of a file as it would be checked out, or "" if there is none."""
    try:
        return (
            git(root, "cat-file", "--filters", f"--path={path}", blob, check=False).decode() if blob else ""
        )
    except UnicodeDecodeError:
        raise OnwardError("not-utf-8", f"a version of {path} is not UTF-8", "resolve it by hand") from None


def _is_shared(bank: Bank, sides: Sides, milestone: str, *paths: str) -> bool:
    """Whether it is one milestone: with a task in common, as after a squash, or opened alike, as by `add`."""
    index, identities, tasks = bank.path(MILESTONES), [], []
    for commit, path in zip(sides[1:], paths, strict=True):
        known = specs(Document(version(bank.root, f"{commit}:{index}", index)))
        said = [field.value for spec in known if spec.id == milestone for field in spec.fields]
        text = version(bank.root, f"{commit}:{path}", path)
        identities.append((path, title_of(Document(text)), said))
        # A random ID names one task. A number needs its title too.
        tasks.append(set(re.findall(rf"(?m)^\| *{milestone}\.(\w{{5,}}|\w+ +[^|\s][^|]*)", text)))
    return identities[0] == identities[1] or bool(tasks[0] & tasks[1])


def _require_last_commit(root: str, sides: Sides, names: Collection[str]) -> None:
    if sides.theirs == "REBASE_HEAD" and ask(root, "rev-list", "REBASE_HEAD..ORIG_HEAD"):
        verb = "rebase"
    elif sides.theirs == "CHERRY_PICK_HEAD" and _git_file(root, "sequencer/todo").count("\n") > 1:
        verb = "cherry-pick"
    else:
        return
    message = f"both sides opened {', '.join(names)}, and later commits of this {verb} would keep that ID"
    raise OnwardError("cannot-renumber", message, f"run `git {verb} --abort`, merge instead, then resolve")


def _renumbered(
    bank: Bank, sides: Sides, newcomer: int, new_ids: dict[str, str], marked: Collection[str]
) -> Versions:
    root, mentions = bank.root, matcher(MENTIONING)
    versions: Versions = {}
    changed = split(git(root, "diff", "--name-only", "--no-renames", "-z", sides.base, sides[newcomer]))
    for path in changed_files(root, sides.base) if sides.theirs == "HEAD" else changed:
        if not mentions(in_bank(bank, path)):
            continue
        texts = [version(root, f"{commit}:{path}", path) for commit in sides]
        moved, kept = path if texts[0] else renumbered_path(path, new_ids), texts[3 - newcomer]
        older = texts[0]
        if path not in marked and not (kept and moved != path):  # merged already, perhaps by a person
            older, texts = f"{older}\n{kept}", ["", "", ""]
            texts[newcomer] = read_text(root, path) or ""
        old = texts[newcomer]
        new = renumbered_text(old, older, new_ids, is_evidence=path.endswith(".jsonl"))
        if old and (moved != path or new != old):
            texts[newcomer] = "" if moved != path else new
            versions |= {moved: ["", "", new], path: texts}
    return versions


def _is_ours_unmerged(root: str, sides: Sides) -> bool:
    """The side that the main line already holds keeps its IDs."""
    for mainline in _MAINLINES if not sides.theirs.endswith("HEAD") else ():
        if ask(root, "rev-parse", "--verify", "--quiet", mainline):
            ours, theirs = (bool(ask(root, "rev-list", "-1", f"{mainline}..{side}")) for side in sides[1:])
            if ours != theirs:
                return ours
    return False


def _git_file(root: str, name: str) -> str:
    location = os.path.join(root, ask(root, "rev-parse", "--git-path", name))
    if not os.path.isfile(location):
        return ""
    with open(location, encoding="utf-8", errors="replace") as file:
        return file.read()
