"""A retrospective as text."""

from __future__ import annotations

from collections.abc import Callable

from onward.base.text import clip, counted
from onward.project.retrospect import Retro, Total
from onward.views import Table, View
from onward.views.tasks import state_of

_LISTED = 10


def retro_view(retro: Retro) -> View:
    milestone, totals = retro.milestone, retro.totals
    costly = sorted(
        retro.tasks, key=lambda each: (each.effort.attempts or 0, each.effort.seconds or 0), reverse=True
    )
    rows = [
        (
            task.id,
            state_of(task),
            _known(effort.attempts, _attempts),
            _known(effort.seconds, _time),
            clip(task.title, 60),
        )
        for task, effort in costly[:_LISTED]
    ]
    waivers = [
        f"Waived in {task.id}: {clip(reason, 160)}"
        for task, effort in retro.tasks
        for reason in effort.waivers
    ]
    broken = [
        f"Regression in {each.task}: `{clip(each.command, 100)}`, which closed {each.proved}"
        for each in retro.regressions
    ]
    tokens = ", ".join(
        f"{key} {_total(totals[key], '{:,.0f}'.format)}" for key in ("input", "cached", "output")
    )
    counts = (
        counted(len(costly), "task"),
        counted(len(waivers), "waiver"),
        counted(len(broken), "regression"),
    )
    return [
        f"{milestone.id} {clip(milestone.title, 100)} ({milestone.outcome or 'active'}): {counts[0]} worked on",
        f"Attempts: {_total(totals['attempts'], '{:.0f}'.format)}; {', '.join(counts[1:])}",
        f"Review passes: {_known(retro.review_passes, str)}",
        f"Time: {_total(totals['seconds'], _time)}; in checks: {_total(totals['check_seconds'], _time)}",
        f"Tokens: {tokens}; cost: {_total(totals['cost'], '${:.2f}'.format)}",
        Table(("Task", "State", "Attempts", "Time", "Title"), rows),
        *waivers[:_LISTED],
        *broken[:_LISTED],
        *retro.offers[:_LISTED],
        "There is more: add --json"
        * (max(len(costly), len(waivers), len(broken), len(retro.offers)) > _LISTED),
        "Next: onward brief",
    ]


def _total(total: Total, spell: Callable[[float], str]) -> str:
    partly = total.value is not None and total.unknown
    return _known(total.value, spell) + f" (unknown for {total.unknown} more)" * bool(partly)


def _known(value: float | None, spell: Callable[[float], str]) -> str:
    return "unknown" if value is None else spell(value)


def _attempts(count: float) -> str:
    return counted(int(count), "attempt")


def _time(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )
