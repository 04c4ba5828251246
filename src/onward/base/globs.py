"""Path patterns, as in `src/**` or `*.md`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test for paths relative to the repository root.

    `*` stays within one folder and `**` spans any number. A pattern that names a folder covers all below
    it, and a wildcard without a slash, such as `*.md`, applies at any depth.
    """
    parsed = [_segments(pattern) for pattern in patterns]
    return lambda path: any(_matches(segments, path.split("/")) for segments in parsed)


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
