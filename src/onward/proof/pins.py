"""What a task promised when it began, and the guards that hold it to that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from onward.base.globs import matcher
from onward.proof.checks import Check

# The clauses that decide when a task is finished, and what a message calls each.
_TERMS = {"signoff": "sign-off", "rounds": "round budget", "metric": "metric", "threshold": "threshold"}
CLAUSES = ("check", "scope", "tests", *_TERMS)


class Finding(NamedTuple):
    """Something that `done` refuses without a waiver. `guard` is `pin`, `scope` or `test`."""

    guard: str
    rule: str
    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.message}"


class Pins(NamedTuple):
    """The row's clauses, and the project's checks as {command, folder, paths, tree}."""

    row: dict[str, list[str]]
    checks: list[dict[str, Any]]

    @classmethod
    def read(cls, stored: object) -> Pins:
        """From a record, which may have been edited into any shape."""
        given = stored if isinstance(stored, dict) else {}
        checks = [each for each in _list(given.get("checks")) if isinstance(each, dict)]
        return cls({key: [str(item) for item in _list(given.get(key))] for key in CLAUSES}, checks)

    def stored(self) -> dict[str, Any]:
        return {key: value for key, value in (*self.row.items(), ("checks", self.checks)) if value}

    def tree_of(self, command: str, folder: str) -> str:
        """The fingerprint, at the start, of what one of the project's checks depends on."""
        same = (
            each for each in self.checks if (each.get("command"), each.get("folder")) == (command, folder)
        )
        return str(next(same, {}).get("tree", ""))


def pinned_row(clauses: Mapping[str, list[str]]) -> dict[str, list[str]]:
    return {key: list(clauses.get(key, ())) for key in CLAUSES}


def pinned_check(check: Check, tree: str) -> dict[str, Any]:
    return {"command": check.command, "folder": check.folder, "paths": list(check.paths), "tree": tree}


def row_findings(
    pinned: Mapping[str, list[str]],
    clauses: Mapping[str, list[str]],
    commands: set[str],
    path: str,
    line: int,
) -> Iterator[Finding]:
    """Adding a check or a sign-off is free. `commands` are all that will run, wherever they are written."""
    for command in pinned["check"]:
        if command not in commands:
            yield Finding("pin", "check-dropped", path, line, f"the check `{command}` was dropped or changed")
    for key, name in _TERMS.items():
        was, now = pinned[key], clauses.get(key, [])
        if was != now and (was or key == "rounds"):
            message = f'the {name} was "{"; ".join(was) or "none"}" and is "{"; ".join(now) or "none"}"'
            yield Finding("pin", f"{key}-changed", path, line, message)


def check_findings(pinned: Iterable[dict[str, Any]], checks: Sequence[Check], path: str) -> Iterator[Finding]:
    now = {(check.command, check.folder): set(check.paths) for check in checks}
    for each in pinned:
        command, was = str(each.get("command")), set(map(str, _list(each.get("paths"))))
        paths = now.get((command, str(each.get("folder"))))
        if paths is None:
            yield Finding("pin", "check-dropped", path, 0, f"the check `{command}` was dropped or changed")
        elif paths and not (was and was <= paths):
            yield Finding("pin", "check-narrowed", path, 0, f"the check `{command}` now covers fewer paths")


def scope_findings(scope: Sequence[str], allowed: Sequence[str], changed: Iterable[str]) -> list[Finding]:
    """The changes outside `scope`. With no scope, nothing is outside."""
    inside, message = matcher([*scope, *allowed]), f"changed outside the scope ({', '.join(scope)})"
    return [
        Finding("scope", "out-of-scope", path, 0, message) for path in changed if scope and not inside(path)
    ]


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
