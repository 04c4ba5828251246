"""The test guard: did a task's changes make the tests that it found any weaker?"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from onward.base.globs import matcher
from onward.proof.checks import Check
from onward.proof.pins import Finding

if TYPE_CHECKING:
    from onward.proof.tree import Edit, Snapshot, Worktree

MAX_BYTES = 2 * 1024 * 1024


class Family(NamedTuple):
    """`module` describes the language. Its runner collects the `collected` paths; `support` holds helpers."""

    module: str
    suffixes: tuple[str, ...]
    collected: str
    support: str = r"(^|/)(tests?|testing|__tests__|spec)/"
    sign: bytes = b""  # what the content must hold, where the name does not tell


_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
FAMILIES = (
    Family(
        "python",
        (".py",),
        r"(^|/)(test_[^/]*|[^/]*_tests?|tests?)\.py$",
        r"(^|/)(tests?/|testing/|conftest|test)",
    ),
    Family("javascript", _SCRIPTS, r"[._-](test|spec)\.\w+$|(^|/)(tests?/|__tests__/|test[.-][^/]*$)"),
    Family("go", (".go",), r"_test\.go$", r"_test\.go$"),
    Family("rust", (".rs",), r"", sign=b"test"),
    Family("java", (".java",), r"(^|/)(Test[^/]*|[^/]*(Tests?|TestCase|IT))\.java$"),
)
# Runners do not look in these folders.
_UNSEEN = r"(^|/)(\.[^/]+|node_modules|testdata|vendor|build|dist|venv)/"
# What tests feed to the code may itself look like a bad test.
_SAMPLES = r"(^|/)(_*fixtures_*|testdata|tests?/data)/(?!.*conftest)"
_OTHER_TEST = (
    r"(^|/)(test_[^/]*|[^/]*[._-](test|spec)|[^/]*Tests?)\.(sh|rb|c|cc|cpp|cs|kt|php|swift|exs|scala|dart)$"
)
_EXPECTED_OUTPUT = (".snap", ".snapshot", ".golden", ".ambr")

Versions = Mapping[str, tuple[bytes | None, bytes | None]]  # each path before and after


def weakened(
    worktree: Worktree,
    edits: Mapping[str, Edit],
    now: Snapshot,
    checks: Sequence[Check],
    declared: Sequence[str],
) -> list[Finding]:
    """Only the changed files that bear on tests are read."""
    if not edits:
        return []
    from onward.proof.testguard import runners

    wanted = {
        path: edit
        for path, edit in edits.items()
        if family_of(path)
        or path.endswith(_EXPECTED_OUTPUT)
        or runners.reader(path, checks)
        or _is_other(path)
    }
    contents = worktree.read(entry for edit in wanted.values() for entry in edit)
    versions = {
        path: (contents[old] if old else None, contents[new] if new else None)
        for path, (old, new) in wanted.items()
    }

    def had_tests(folder: str) -> bool:
        added = {path for path, edit in edits.items() if not edit.old}
        likely = (
            path for path in now.files if "test" in path.lower() or "spec" in path or path.endswith(".rs")
        )
        old = (path for path in likely if path.startswith(folder) and path not in added)
        return any(family_of(path) or _is_other(path) for path in old)

    return judge(versions, checks, declared, had_tests)


def judge(
    versions: Versions,
    checks: Sequence[Check] = (),
    declared: Sequence[str] = (),
    had_tests: Callable[[str], bool] = lambda folder: True,
) -> list[Finding]:
    """`declared` holds globs, each with an optional `::TEST`. A folder's first tests may bring any settings."""
    from onward.proof.testguard import runners

    is_free = matcher(name for name in declared if "::" not in name)
    found = [*runners.changed(versions, checks, had_tests), *_plain_files(versions)]
    sources = {path: pair for path, pair in versions.items() if _holds_tests(path, pair)}
    for path, pair in list(sources.items()):
        if any(len(content or b"") > MAX_BYTES for content in pair):
            del sources[path]
            if pair[0] and not (pair[1] or b"").startswith(pair[0]):
                message = f"changed, and too large to compare (over {MAX_BYTES >> 20} MiB)"
                found.append(Finding("test", "too-large", path, 0, message))
    if sources:
        from onward.proof.testguard.compare import compare

        found += compare(sources, [name.split("::", 1) for name in declared if "::" in name])
    samples = {path for path, (old, _) in versions.items() if old is None and re.search(_SAMPLES, path)}
    found = [each for each in found if not (each.rule == "cannot-fail" and each.path in samples)]
    return sorted(
        {each for each in found if not is_free(each.path)}, key=lambda each: (each.path, each.line, each)
    )


def family_of(path: str) -> Family | None:
    for family in FAMILIES:
        if path.endswith(family.suffixes) and (re.search(family.collected, path) or is_support(family, path)):
            return family
    return None


def is_support(family: Family, path: str) -> bool:
    return bool(re.search(family.support, path))


def is_collected(family: Family, path: str) -> bool:
    return bool(re.search(family.collected, path)) and not re.search(_UNSEEN, path)


def _holds_tests(path: str, pair: tuple[bytes | None, bytes | None]) -> bool:
    family = family_of(path)
    return bool(family and any(family.sign in content for content in pair if content))


def _is_other(path: str) -> bool:
    return "est" in path + "est" * ("spec" in path) and bool(re.search(_OTHER_TEST, path))


def _plain_files(versions: Versions) -> Iterator[Finding]:
    """Tests in languages that are not parsed, and stored output: these may grow or move, and no more."""
    arrived = {new for old, new in versions.values() if old is None}
    names = {path.rpartition("/")[2] for path, (old, new) in versions.items() if old is None and new}
    for path, (old, new) in versions.items():
        if not old or (new is None and old in arrived):
            continue
        if new is None and _is_other(path) and path.rpartition("/")[2] not in names:
            yield Finding("test", "test-deleted", path, 0, "the test file was deleted")
        elif path.endswith(_EXPECTED_OUTPUT) and set(old.splitlines()) - set((new or b"").splitlines()):
            yield Finding(
                "test", "snapshot-changed", path, 0, "stored expected output was changed or removed"
            )
