"""A quick look at a codebase's shape, from file names and sizes alone."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

# Source beyond this, about 100,000 tokens, cannot be read whole before planning.
READABLE_BYTES = 400_000
_SMALLEST = 20_000  # a folder with less source is no context of its own
_SOURCE = r"\.([chr]|cc|clj|[ch]pp|[chr]s|dart|ex|go|java|m?jsx?|kt|lua|ml?|php|p[ly]|rb|scala|sh|sql|swift|tsx?|vue)$"
_NOT_OURS = (
    r"(^|/)(_?vendor|third_party|node_modules|dist|tests?|testdata|__tests__|fixtures|examples|docs)/"
    r"|(^|/)test_|[_.](test|spec|min)\."
)


class Context(NamedTuple):
    path: str
    files: int
    size: int


class Survey(NamedTuple):
    """`contexts` are the folders that could each have a dossier, largest first."""

    needs_archives: bool
    files: int
    size: int
    contexts: list[Context]


def is_source(path: str) -> bool:
    """The product's own code: no tests, examples or vendored libraries."""
    return bool(re.search(_SOURCE, path, re.IGNORECASE)) and not re.search(_NOT_OURS, path)


def survey_of(sizes: Mapping[str, int]) -> Survey:
    """A folder that holds most of the source, as `src` does, is opened up into its own folders."""
    total, contexts = sum(sizes.values()), []
    pending = [("", list(sizes))]
    for prefix, paths in pending:
        groups: dict[str, list[str]] = {}
        for path in paths:
            name, slash, _ = path[len(prefix) :].partition("/")
            groups.setdefault(prefix + name + slash if slash else prefix, []).append(path)
        for folder, inside in groups.items():
            size = sum(sizes[path] for path in inside)
            if folder != prefix and size > total / 2:
                pending.append((folder, inside))
            elif size >= _SMALLEST:
                is_loose = folder == prefix and len(groups) > 1
                pattern = f"{folder or './'}*.*" if is_loose else f"{folder}**"
                contexts.append(Context(pattern, len(inside), size))
    contexts.sort(key=lambda context: -context.size)
    return Survey(total > READABLE_BYTES, len(sizes), total, contexts)
