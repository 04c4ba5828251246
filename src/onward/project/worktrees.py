"""Worktrees for tasks: making one fit to run the checks, and checking tasks' work together."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Collection, Container, Iterable, Mapping
from contextlib import suppress

from onward.base.files import is_inside, write_atomic
from onward.base.git import git, split
from onward.base.system import folder_entries
from onward.project.standing import finished_work
from onward.project.workspace import Workspace
from onward.proof.checkouts import other_checkouts
from onward.proof.checks import Check, own_checks

_PACKAGES = ("node_modules", "vendor")
# Where a virtual environment spells out its own place or, in an editable install, the project's.
_LOCATING = r"(^|/)((bin|Scripts)/[^/]+|pyvenv\.cfg|[^/]+\.(pth|egg-link)|_+editable[^/]*\.py)$"
_LARGEST_SCRIPT = 1 << 20


def own_git_dir(root: str) -> str:
    """Where git keeps this one checkout's index and state."""
    directory = os.path.join(root, ".git")
    if os.path.isfile(directory):
        with open(directory, "rb") as file:
            directory = os.path.join(root, os.fsdecode(file.readline(4096).strip()).removeprefix("gitdir: "))
    return os.path.realpath(directory)


def add_worktree(root: str, location: str, commit: str) -> None:
    """Register an empty worktree with no branch, in place of any that is there. `fill` gives it files."""
    remove_worktree(root, location)
    git(root, "worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", location, commit)


def fill(root: str, location: str) -> None:
    """Check a new worktree out, and give it the packages that are installed in the checkout `root`."""
    git(location, "reset", "--quiet", "--hard")
    ignored = split(git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
    for path in (path.rstrip("/") for path in ignored if path.endswith("/")):
        source, target = os.path.join(root, path), os.path.join(location, path)
        is_toolchain = os.path.basename(path) in _PACKAGES or os.path.isfile(f"{source}/pyvenv.cfg")
        if is_toolchain and os.path.isdir(os.path.dirname(target)) and not os.path.lexists(target):
            _transplant(source, target, {root: location})


def copy_environments(root: str, location: str, path: str) -> dict[str, str]:
    """Give a worktree its own copy, beside it, of each environment on `path` that leads into `root` from outside.

    Returns the new place of each of those, and of `root`.
    """
    moves = {root: location}
    for prefix in dict.fromkeys(os.path.dirname(each.rstrip("/")) for each in path.split(os.pathsep)):
        is_apart = not (is_inside(root, prefix) or is_inside(prefix, location))
        if os.path.isfile(f"{prefix}/pyvenv.cfg") and is_apart:
            installed = glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages/*")
            if any(_rewritten(each, {root: location}) for each in installed):
                moves[prefix] = f"{location}.venv{len(moves)}"
                shutil.rmtree(moves[prefix], ignore_errors=True)
                _transplant(prefix, moves[prefix], moves)
    return moves


def remove_worktree(root: str, location: str) -> None:
    with suppress(OSError):
        os.unlink(os.path.join(location, ".git"))  # first, or what a crash leaves would look like work
    shutil.rmtree(location, ignore_errors=True)
    git(root, "worktree", "remove", "--force", "--force", location, check=False)


def remove_remains(root: str, folder: str, spared: Container[object]) -> None:
    """Finish the removals in `folder` that a crash has cut short."""
    for location in other_checkouts(root):
        is_unused = os.path.dirname(location) == folder and location not in spared
        if is_unused and not os.path.exists(os.path.join(location, ".git")):
            remove_worktree(root, location)


def subjects_of(evidence_files: Iterable[str]) -> set[str]:
    return {os.path.basename(path).removesuffix(".jsonl") for path in evidence_files}


def checks_of_finished(project: Workspace, subjects: Collection[str]) -> list[Check]:
    """The checks that these tasks and milestones, where they are finished, still answer to."""
    work = finished_work(project, project.plan(), lambda each: each.id in subjects) if subjects else ()
    commands = [command for each in work for command in each.commands]
    return own_checks(dict.fromkeys(commands), project.settings(), project.bank.home)


def relocated(text: str, moves: Mapping[str, str]) -> str:
    """`text` with each path at or below a key of `moves` turned into the same in its new place."""
    places = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./-])(?:{places})(?![\w.-])", lambda found: moves[found[0]], text)


def _rewritten(location: str, moves: Mapping[str, str]) -> bytes:
    """What a script or an install's file must become, if it names a place that moves."""
    if (
        not re.search(_LOCATING, location)
        or not os.path.isfile(location)
        or os.path.getsize(location) > _LARGEST_SCRIPT
    ):
        return b""
    with open(location, "rb") as file:
        text = os.fsdecode(file.read())
    return b"" if "\0" in text or (moved := relocated(text, moves)) == text else os.fsencode(moved)


def _transplant(source: str, target: str, moves: Mapping[str, str]) -> None:
    """Files are shared by hard link. What names an old place is rewritten, or checks would test the code there."""

    def copy(old: str, new: str) -> None:
        if content := _rewritten(old, moves):
            return write_atomic(new, content, os.stat(old).st_mode & 0o777)
        try:
            return os.link(old, new)
        except OSError:
            shutil.copy2(old, new)

    folders = [(source, target)]
    for old, new in folders:  # the list grows as it is read
        os.mkdir(new)
        for entry in folder_entries(old):
            pair = os.path.join(old, entry.name), os.path.join(new, entry.name)
            with suppress(OSError):  # what cannot be read is nothing that a check reads
                if entry.is_symlink():
                    os.symlink(relocated(os.readlink(pair[0]), moves), pair[1])
                elif entry.is_file():
                    copy(*pair)
                elif entry.is_dir() and entry.name != "__pycache__" and os.access(pair[0], os.R_OK):
                    folders.append(pair)
