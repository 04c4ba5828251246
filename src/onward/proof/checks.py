"""Which commands prove a task."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from onward.base.config import Settings

MOMENTS = ("task", "milestone", "ci")
DEFAULT_TIMEOUT = 1800.0


class Check(NamedTuple):
    """`folder` and `paths` are relative to the repository root. No `paths` means the whole tree.

    A check with a `threshold` is a metric: the number that it prints must meet that.
    """

    command: str
    folder: str
    timeout: float
    paths: tuple[str, ...] = ()
    moment: str = "task"
    threshold: str = ""


def own_checks(commands: Iterable[str], settings: Settings, home: str) -> list[Check]:
    return [Check(command, home, _default_timeout(settings)) for command in commands]


def project_checks(harnesses: Sequence[tuple[str, str]], settings: Settings, home: str) -> list[Check]:
    """The harness table's (name, command) rows, as `[[check]]` entries refine them and add to them."""
    timeout = _default_timeout(settings)
    entries = settings.tables(
        "check", name="", command="", folder=home, paths=[], moment="task", timeout=timeout
    )
    refined: set[tuple[str, str]] = set()
    configured = []
    for entry in entries:
        name, given, moment = entry["name"].lower(), entry["command"], entry["moment"].lower()
        rows = [row for row in harnesses if (row[1] == given if given else row[0].lower() == name)]
        if not rows and not given:
            raise settings.invalid(f'[[check]] needs a command, or the name of a harness; "{name}" is none')
        if moment not in MOMENTS:
            raise settings.invalid(f"moment in [[check]] must be one of {', '.join(MOMENTS)}")
        if entry["timeout"] <= 0:
            raise settings.invalid("timeout in [[check]] must be above 0")
        refined.update(rows)
        for command in [given] if given else [row[1] for row in rows]:
            configured.append(
                Check(command, entry["folder"], entry["timeout"], tuple(entry["paths"]), moment)
            )
    plain = own_checks([row[1] for row in harnesses if row not in refined], settings, home)
    return distinct(plain + configured)


def distinct(checks: Iterable[Check]) -> list[Check]:
    """The first of each command in each folder."""
    found: dict[tuple[str, str], Check] = {}
    for check in checks:
        found.setdefault((check.command, check.folder), check)
    return list(found.values())


def _default_timeout(settings: Settings) -> float:
    timeout = float(settings.table("checks", timeout=DEFAULT_TIMEOUT)["timeout"])
    if timeout <= 0:
        raise settings.invalid("timeout in [checks] must be above 0")
    return timeout
