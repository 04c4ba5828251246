"""Having a command test its own checkout, where an editable install leads to another one of the repository."""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress

from onward.base.userdirs import common_git_dir, main_checkout

_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_ASSIGNMENT = rf"""\w+=(?:{_QUOTED}|[^\s'"\\;&|])*[ \t]+"""
# Passes over what is only text: quotes, a comment, a here-document. Group 1 ends in a real assignment.
_NEW_PATH = (
    rf"(?s){_QUOTED}|(?<!\S)#[^\n]*|<<.*"
    rf"|((?:^|[;&|\n]|(?<!=)\()[ \t]*(?:(?:env|export)[ \t]+)?(?:{_ASSIGNMENT})*PYTHONPATH=)"
)


def redirection(root: str, module_path: str = "") -> dict[str, str]:
    """The variables with which any Python imports the project from `root`. A lone checkout needs none."""
    if not (others := other_checkouts(root)):
        return {}
    return {
        "ONWARD_CHECKOUTS": os.pathsep.join([root, *others]),
        "PYTHONPATH": os.pathsep.join(filter(None, [_STARTUP, module_path])),
    }


def redirected(root: str, command: str) -> str:
    """A shell command that sets those variables first, and keeps them where it sets PYTHONPATH itself."""
    if not (variables := redirection(root)):
        return command
    words = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    separator = shlex.quote(os.pathsep)
    command = re.sub(
        _NEW_PATH, lambda found: found[0] + (shlex.quote(_STARTUP) + separator) * bool(found[1]), command
    )
    return f'export {words}${{PYTHONPATH:+{separator}"$PYTHONPATH"}}; {command}'


def other_checkouts(root: str) -> list[str]:
    """The repository's other checkouts, found without starting git."""
    if not (common := common_git_dir(root)) or not os.path.isdir(folder := os.path.join(common, "worktrees")):
        return []
    found = {main_checkout(root) or root}
    for name in os.listdir(folder):
        with suppress(OSError), open(os.path.join(folder, name, "gitdir"), "rb") as file:
            pointer = os.path.join(folder, name, os.fsdecode(file.readline(4096).rstrip(b"\r\n")))
            found.add(os.path.dirname(os.path.realpath(pointer)))
    return sorted(found - {root})
