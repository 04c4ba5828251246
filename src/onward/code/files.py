"""The files that belong to a project: all but those that git ignores, with or without git."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from onward.base import git
from onward.base.errors import OnwardError
from onward.base.files import read_text

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_FILES = 500_000
_NOT_OURS = (".git", "node_modules", "__pycache__")


def project_files(root: str) -> list[str]:
    """Paths from `root`. A link is listed and never followed; a tracked file may have been deleted."""
    listed = git.listed_files(root, check=False) if os.path.exists(os.path.join(root, ".git")) else []
    return [path for path in listed if "node_modules/" not in path] if listed else _walk(root)


def _walk(root: str) -> list[str]:
    found: list[str] = []
    pending: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    for prefix, rules in pending:
        try:
            entries = {entry.name: entry for entry in os.scandir(os.path.join(root, prefix))}
        except OSError:
            continue
        if prefix and "pyvenv.cfg" in entries:
            continue
        if ".gitignore" in entries and (own := ignore_rules(root, prefix)):
            rules = [(prefix, own), *rules]
        for name, entry in entries.items():
            path = prefix + name + "/" * entry.is_dir(follow_symlinks=False)
            verdicts = (spec.check_file(path[len(folder) :]).include for folder, spec in rules)
            if name in _NOT_OURS or next((each for each in verdicts if each is not None), False):
                continue
            if path[-1] == "/":
                pending.append((path, rules))
            else:
                found.append(path)
        if len(found) > MAX_FILES:
            message = f"{root} is no git repository and holds more than {MAX_FILES:,} files"
            raise OnwardError("too-many-files", message, "run this in the project's own folder")
    return sorted(found)


def ignore_rules(root: str, prefix: str) -> GitIgnoreSpec | None:
    """The .gitignore of the folder `prefix`, which is empty or ends in a slash."""
    from pathspec import GitIgnoreSpec

    try:
        text = read_text(root, f"{prefix}.gitignore")
        return GitIgnoreSpec.from_lines(text.removeprefix("\ufeff").splitlines()) if text else None
    except (OnwardError, ValueError):
        return None
