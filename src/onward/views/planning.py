"""Proposals as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onward.base.text import counted, first_lines, some
from onward.views import View

if TYPE_CHECKING:
    from onward.project.planning import Planned

DIFF_BUDGET = 24_000
_WARNINGS = 12


def preview_view(planned: Planned, command: str, budget: int = DIFF_BUDGET) -> View:
    """`command` is the one that applies the proposal."""
    if not planned.files:
        return ["The proposal changes nothing.", *_warnings(planned), "Next: onward status"]
    return [
        f"Would write {_summary(planned)}.",
        *_warnings(planned),
        *diff_view(planned.diff, budget),
        f"Next: {command}",
    ]


def applied_view(planned: Planned) -> View:
    names = [f"{name} = {identifier}" for name, identifier in planned.names.items()]
    return [
        f"Wrote {_summary(planned)}." if planned.files else "Nothing to change.",
        f"Names: {some(names, 20)}" if names else "",
        *_warnings(planned),
        "Next: onward brief",
    ]


def diff_view(diff: str, budget: int = DIFF_BUDGET) -> View:
    shown = diff if len(diff) <= budget else diff[: diff.rfind("\n", 0, budget) + 1]
    rest = diff.count("\n", len(shown))
    return [shown.rstrip("\n"), f"{counted(rest, 'more line')} of the diff: add --json" if rest else ""]


def _summary(planned: Planned) -> str:
    tasks = f": {counted(len(planned.tasks), 'new task')} in {some(list(dict.fromkeys(planned.milestones)))}"
    return counted(len(planned.files), "file") + tasks * bool(planned.milestones)


def _warnings(planned: Planned) -> list[str]:
    return first_lines([f"warning: {each}; {each.fix}" for each in planned.warnings], _WARNINGS)
