"""A quick look at a codebase's shape, from file names and sizes alone."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

# Source beyond this, about 100,000 tokens, cannot be read whole before planning.
READABLE_BYTES = 400_000
_SMALLEST = 20_000  # a folder with less source is no context of its own
_SOURCE = frozenset(
    [".c", ".cc", ".clj", ".cpp", ".cs", ".dart", ".erl", ".ex", ".go", ".h", ".hpp", ".hs", ".java", ".jl", ".js", ".jsx", ".kt", ".lua", ".m", ".ml", ".mjs", ".php", ".pl", ".py", ".r", ".rb", ".rs", ".scala", ".sh", ".sql", ".svelte", ".swift", ".tf", ".ts", ".tsx", ".vue", ".zig"]
)
_NOT_OURS = frozenset(
    ["vendor", "_vendor", "third_party", "node_modules", "dist", "test", "tests", "testdata", "__tests__", "fixtures", "examples", "docs"]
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
    *folders, name = path.split("/")
    is_test = name.startswith("test_") or any(
        mark in name for mark in ("_test.", ".test.", ".spec.", ".min.")
    )
    return os.path.splitext(name)[1].lower() in _SOURCE and not is_test and _NOT_OURS.isdisjoint(folders)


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
