"""Git during a run: nothing that a worker could have written is run, and commits take only what is meant."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from onward.base.files import is_inside, remove
from onward.base.git import ask, git, split
from onward.base.text import some
from onward.runner.receipt import run_folder
from onward.runner.stops import RESUME, Stop

_LITTER = r"__pycache__/|\.onward-tmp$"
# What git keeps in its directory during each command that can stop halfway.
_HALFWAY = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Surroundings(NamedTuple):
    environment: dict[str, str]  # the user's own, as it was before the run
    filters: frozenset[str]
    obeyed: list[str]  # the places that git's settings come from or point to


@contextmanager
def own_programs(root: str) -> Iterator[dict[str, str]]:
    """For the whole process, find no program or module in the checkout. Gives the environment as it was."""
    environment, modules = dict(os.environ), list(sys.path)
    outside = [
        folder for folder in os.get_exec_path() if os.path.isabs(folder) and not is_inside(root, folder)
    ]
    sys.path[:] = [folder for folder in modules if os.path.realpath(folder) != root]
    try:
        with _setting({"PATH": os.pathsep.join(outside)}):
            yield environment
    finally:
        sys.path[:] = modules


@contextmanager
def hardened(root: str, environment: dict[str, str]) -> Iterator[Surroundings]:
    """For the whole process, switch off git's hooks and filters."""
    fields = split(git(root, "config", "--list", "--show-origin", "-z"))
    settings = [entry.partition("\n") for entry in fields[1::2]]
    filters = frozenset(key[7:].rpartition(".")[0] for key, _, _ in settings if key.startswith("filter."))
    obeyed = [origin[5:] for origin in fields[::2] if origin.startswith("file:")]
    obeyed += [value for key, _, value in settings if key in ("core.hookspath", "core.attributesfile")]
    off = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}
    for name in filters:
        off |= {f"filter.{name}.{key}": "" for key in ("clean", "smudge", "process", "required")}
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    changes = {"GIT_CONFIG_COUNT": str(first + len(off))}
    for number, (key, value) in enumerate(off.items(), first):
        changes |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    with _setting(changes):
        yield Surroundings(environment, filters, sorted({os.path.join(root, place) for place in obeyed}))


def own_git_dir(root: str) -> str:
    directory = os.path.join(root, ".git")
    if os.path.isfile(directory):
        with open(directory, "rb") as file:
            directory = os.path.join(root, os.fsdecode(file.readline(4096).strip()).removeprefix("gitdir: "))
    return os.path.realpath(directory)


def require_settled(root: str) -> None:
    """A commit in the middle of a merge or the like would pass the other side's changes off as the run's."""
    directory = own_git_dir(root)
    commands = [name for mark, name in _HALFWAY.items() if os.path.exists(os.path.join(directory, mark))]
    if os.path.isfile(
        todo := os.path.join(directory, "sequencer", "todo")
    ):  # between two commits of a series
        with open(todo, "rb") as file:
            commands.append("revert" if file.read(6) == b"revert" else "cherry-pick")
    if commands:
        fix = f"finish it with `git {commands[0]} --continue`, or undo it with `git {commands[0]} --abort`"
        raise Stop("dirty", f"a git {commands[0]} is in progress", f"{fix}; then run again")
    if unmerged := split(git(root, "-c", "core.fsmonitor=false", "ls-files", "--unmerged", "-z")):
        paths = sorted({entry.partition("\t")[2] for entry in unmerged})
        raise Stop("dirty", f"git has unresolved conflicts in {some(paths)}", "resolve them, and commit")


def position(root: str) -> tuple[str, str]:
    """The branch, "" if there is none, and the commit."""
    commit, _, branch = ask(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").partition("\n")
    return ("" if branch == "HEAD" else branch), commit


def uncommitted(root: str) -> list[str]:
    listed = git(root, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    entries = [entry for entry in split(listed) if not (entry[0] == "?" and re.search(_LITTER, entry))]
    modified = [entry[3:] for entry in entries if entry.startswith(" M")]
    same = _only_unfiltered(root, modified) if modified and os.path.exists(f"{root}/.gitattributes") else ()
    return [entry[3:] for entry in entries if entry[3:] not in same]


def contains(root: str, commit: str) -> bool:
    return ask(root, "merge-base", commit, "HEAD") == commit


def require_unfiltered(root: str, paths: Sequence[str], filters: frozenset[str]) -> None:
    """A file that git would encrypt or send to LFS must not be committed as it is."""
    if filters and (filtered := [path for path, name in _filters_of(root, paths).items() if name in filters]):
        message = f"a git filter applies to {some(filtered)}, and a run uses none"
        raise Stop("filter", message, f"look at the change and commit those files yourself; then {RESUME}")


def prepare_commit(root: str, parent: str, paths: Sequence[str], message: str) -> str:
    """Make a commit of `paths` on `parent` and return its ID. No branch and no index changes."""
    env = {"GIT_INDEX_FILE": os.path.join(run_folder(root), f"index-{os.urandom(4).hex()}")}
    try:
        git(root, "read-tree", parent, env=env)
        stage(root, paths, env)
        tree = git(root, "write-tree", env=env).decode().strip()
    finally:
        remove(env["GIT_INDEX_FILE"])
    return (
        git(root, "commit-tree", "--no-gpg-sign", tree, "-p", parent, stdin=message.encode()).decode().strip()
    )


def land_commit(root: str, parent: str, commit: str) -> None:
    git(root, "update-ref", "-m", "onward run", "HEAD", commit, parent)


def stage(root: str, paths: Sequence[str], env: dict[str, str] | None = None) -> None:
    """Bring these entries of the index up to date. All else that the user staged stays staged."""
    git(
        root, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", env=env, stdin=_listed(paths)
    )


def _filters_of(root: str, paths: Sequence[str]) -> dict[str, str]:
    fields = split(git(root, "check-attr", "-z", "--stdin", "filter", stdin=_listed(paths)))
    return {path: name for path, name in zip(fields[::3], fields[2::3], strict=True) if name != "unspecified"}


def _only_unfiltered(root: str, modified: Sequence[str]) -> set[str]:
    """The files that look modified only because their filter is off: untouched since git last read them."""
    if not (filtered := _filters_of(root, modified)):
        return set()
    listing = os.fsdecode(git(root, "ls-files", "-z", "--debug"))
    times = re.findall(r"(?s)(.+?)\0  ctime: (\d+):(\d+)\n.*?flags: \w+\n", listing)
    return {
        path
        for path, seconds, rest in times
        if path in filtered
        and os.lstat(os.path.join(root, path)).st_ctime_ns == int(seconds) * 10**9 + int(rest)
    }


def _listed(items: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


@contextmanager
def _setting(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
