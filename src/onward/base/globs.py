"""Path patterns, as in `src/**` or `*.md`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase

from onward.base.errors import OnwardError
from onward.base.files import is_inside

MAX_CHOICES = 200
_CHOICES = r"\{([^{},]*,[^{}]*)\}"


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test for paths relative to the repository root.

    `*` stays within one folder and `**` spans any number. A pattern that names a folder covers all below
    it, and a wildcard without a slash, such as `*.md`, applies at any depth. `{a,b}` is either.
    """
    parsed = [_segments(pattern) for pattern in spelled_out(patterns)]
    return lambda path: any(_matches(segments, path.split("/")) for segments in parsed)


def choices_in(pattern: str) -> int:
    """How many patterns its braces give, or some number past `MAX_CHOICES`."""
    count = 1
    for choices in re.findall(_CHOICES, pattern) if "{" in pattern else ():
        count = min(count * (choices.count(",") + 1), MAX_CHOICES + 1)
    return count


def spelled_out(patterns: Iterable[str]) -> list[str]:
    """The patterns, with one for each choice in braces."""
    found = []
    for pattern in patterns:
        if choices_in(pattern) > MAX_CHOICES:
            message = f"the braces in {pattern[:60]} give more than {MAX_CHOICES} patterns"
            raise OnwardError("bad-glob", message, "use a wildcard")
        first, *rest = re.split(_CHOICES, pattern) if "{" in pattern else [pattern]
        spelled = [first]
        for choices, after in zip(rest[::2], rest[1::2], strict=True):
            spelled = [start + choice.strip() + after for start in spelled for choice in choices.split(",")]
        found += spelled
    return found


def find(root: str, pattern: str, folder: str = "") -> list[str]:
    """The paths from `root` that match `pattern` in `folder`, in any letter case.

    Unlike `glob`, this follows no link out of `root`, and `**` follows none, since two links can make an
    endless tree. A hidden name matches only a pattern that starts with a dot.
    """
    root, found = os.path.realpath(root), [folder.strip("/")]
    for segment in pattern.lower().split("/"):
        above, found = found, found if segment == "**" else []
        for path in above:  # for `**`, this grows as it goes
            for entry in _entries(root, path):
                name = entry.name.lower()
                is_wanted = (
                    entry.is_dir(follow_symlinks=False) if segment == "**" else fnmatchcase(name, segment)
                )
                if is_wanted and (name[0] != "." or segment[0] == "."):
                    found.append(f"{path}/{entry.name}".lstrip("/"))
    return sorted(found)


def _entries(root: str, folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError):
        return list(os.scandir(os.path.join(root, folder))) if is_inside(root, folder) else []
    return []


def _segments(pattern: str) -> list[str]:
    segments = [part for part in pattern.replace(os.sep, "/").split("/") if part not in ("", ".")]
    return ["**", *segments] if "/" not in pattern and "*" in pattern else segments


def _matches(segments: list[str], parts: list[str]) -> bool:
    reached = {0}  # how many parts the segments so far can account for
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {
                count + 1
                for count in reached
                if count < len(parts) and (parts[count] == segment or fnmatchcase(parts[count], segment))
            }
        if not reached:
            return False
    return True
