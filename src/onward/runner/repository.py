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
from onward.base.globs import matcher
from onward.base.text import some
from onward.project.worktrees import own_git_dir
from onward.proof.tree import LITTER
from onward.runner.receipt import run_folder
from onward.runner.stops import RESUME, Stop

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


def halfway(root: str) -> str:
    """The git command that has stopped halfway in this checkout, if any. Git is not run."""
    directory = own_git_dir(root)
    for mark, command in _HALFWAY.items():
        if os.path.exists(os.path.join(directory, mark)):
            return command
    if os.path.isfile(todo := os.path.join(directory, "sequencer", "todo")):  # between two commits
        with open(todo, "rb") as file:
            return "revert" if file.read(6) == b"revert" else "cherry-pick"
    return ""


def require_not_halfway(root: str) -> None:
    """A commit in the middle of a merge or the like would pass the other side's changes off as the run's."""
    if command := halfway(root):
        fix = f"finish it with `git {command} --continue`, or undo it with `git {command} --abort`"
        raise Stop("dirty", f"a git {command} is in progress", f"{fix}; then run again")


def require_settled(root: str) -> None:
    """Also refuse the conflicts that no command waits on, such as those of `git stash pop`."""
    require_not_halfway(root)
    if unmerged := split(git(root, "ls-files", "--unmerged", "-z")):
        paths = sorted({entry.partition("\t")[2] for entry in unmerged})
        raise Stop("dirty", f"git has unresolved conflicts in {some(paths)}", "resolve them, and commit")


def position(root: str) -> tuple[str, str]:
    """The branch, "" if there is none, and the commit."""
    commit, _, branch = ask(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").partition("\n")
    return ("" if branch == "HEAD" else branch), commit


def head_of(root: str, branch: str) -> str:
    """The commit to build on, if the checkout is still on the branch that the run began on."""
    require_not_halfway(root)
    present, commit = position(root)
    if present != branch:
        fix = f"go back to {branch or 'the commit that it had'}; then {RESUME}"
        raise Stop("history-changed", "the branch was changed during the run", fix)
    return commit


def uncommitted(root: str, places: Sequence[str] = ()) -> list[str]:
    """The changed and new files in these `places` or, with none, in the whole checkout."""
    words = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    listed = git(root, "--literal-pathspecs", *words, "--", *places)
    is_litter = matcher([*LITTER, "**/*.onward-tmp"])
    entries = [entry for entry in split(listed) if not (entry[0] == "?" and is_litter(entry[3:]))]
    modified = [entry[3:] for entry in entries if entry.startswith(" M")]
    same = _only_unfiltered(root, modified) if modified and os.path.exists(f"{root}/.gitattributes") else ()
    return [entry[3:] for entry in entries if entry[3:] not in same]


def prepare_commit(
    root: str, parent: str, paths: Sequence[str], message: str, filters: frozenset[str]
) -> str:
    """Stage `paths`, make a commit of them alone on `parent` and return its ID. No branch moves.

    A file that one of the `filters` would encrypt or send to LFS must not be committed as it is.
    """
    require_settled(root)
    if filters and (filtered := [path for path, name in _filters_of(root, paths).items() if name in filters]):
        refusal = f"a git filter applies to {some(filtered)}, and a run uses none"
        raise Stop("filter", refusal, f"look at the change and commit those files yourself; then {RESUME}")
    tree = _tree_with(root, paths)
    if not set(split(git(root, "diff-tree", "-r", "--name-only", "-z", parent, tree))) <= set(paths):
        env = {"GIT_INDEX_FILE": os.path.join(run_folder(root), f"index-{os.urandom(4).hex()}")}
        try:  # the user has staged more, which stays staged and out of the commit
            git(root, "read-tree", parent, env=env)
            tree = _tree_with(root, paths, env)
        finally:
            remove(env["GIT_INDEX_FILE"])
    return commit_tree(root, tree, message, parent)


def commit_tree(root: str, tree: str, message: str, *parents: str) -> str:
    words = [word for parent in parents for word in ("-p", parent)]
    return git(root, "commit-tree", "--no-gpg-sign", tree, *words, stdin=message.encode()).decode().strip()


def land_commit(root: str, parent: str, commit: str) -> None:
    git(root, "update-ref", "-m", "onward run", "HEAD", commit, parent)


def _tree_with(root: str, paths: Sequence[str], env: dict[str, str] | None = None) -> str:
    words = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
    git(root, *words, env=env, stdin=_listed(paths))
    return git(root, "write-tree", env=env).decode().strip()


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
