"""The user's own folders, which outlive `git clean` and are shared by a repository's worktrees."""

from __future__ import annotations

import os
from zlib import crc32

from onward.base import system


def user_data(*names: str) -> str:
    """A location for what the user would not want to lose, such as private notes."""
    return os.path.join(system.user_folder("XDG_DATA_HOME", ".local/share"), "onward", *names)


def user_state(*names: str) -> str:
    """A location for this machine's records, such as approvals and receipts."""
    return os.path.join(system.user_folder("XDG_STATE_HOME", ".local/state"), "onward", *names)


def project_data(root: str, *names: str) -> str:
    return user_data("projects", project_key(root), *names)


def project_state(root: str, *names: str) -> str:
    return user_state("projects", project_key(root), *names)


def project_key(root: str) -> str:
    """A folder name for the repository, the same from each of its worktrees."""
    main = main_checkout(root) or common_git_dir(root) or root
    return f"{os.path.basename(main)[:64]}-{crc32(os.fsencode(main)):08x}"


def main_checkout(root: str) -> str | None:
    """The checkout that holds the repository's `.git` folder. A submodule or a bare repository has none."""
    folder, name = os.path.split(common_git_dir(root) or "")
    return folder if name == ".git" else None


def common_git_dir(root: str) -> str | None:
    """The git directory that all worktrees share, found without starting git."""
    directory = os.path.join(root, ".git")
    if os.path.isfile(directory):
        directory = os.path.join(root, _first_line(directory).removeprefix("gitdir: "))
    if os.path.isfile(pointer := os.path.join(directory, "commondir")):
        directory = os.path.join(directory, _first_line(pointer))
    return os.path.realpath(directory) if os.path.isdir(directory) else None


def _first_line(location: str) -> str:
    with open(location, "rb") as file:
        return os.fsdecode(file.readline(4096).rstrip(b"\r\n"))
