"""Numbers in words and as bars. What is unknown is never shown as zero."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from onward.audit.reading import Usage
from onward.project.glance import FINISHED, OPEN

DAYS = 21


class Segment(NamedTuple):
    """`start` and `size` are percentages."""

    name: str
    start: float
    size: float


class Column(NamedTuple):
    day: str
    label: str
    segments: list[Segment]
    is_partial: bool  # there was use on this day whose amount is unknown


class Chart(NamedTuple):
    """`top` is the label of the highest column, or empty if no amount is known."""

    top: str
    columns: list[Column]


def shares(counts: Mapping[str, int]) -> Iterator[Segment]:
    """The parts of a progress bar. Withdrawn tasks take no room."""
    kept = {name: counts.get(name, 0) for name in (*FINISHED, *OPEN)}
    return _stacked(kept, sum(kept.values()))


def fraction(counts: Mapping[str, int]) -> str:
    done, left = (sum(counts.get(name, 0) for name in names) for names in (FINISHED, OPEN))
    return f"{done:,} of {done + left:,}"


def amount(count: float | None) -> str:
    if count is None:
        return "unknown"
    units = ((1e9, "B"), (1e6, "M"), (1e3, "k"))
    size, unit = next(((size, unit) for size, unit in units if count >= size * 0.99995), (1, ""))
    return f"{count / size:.1f}".removesuffix(".0") + unit


def tokens(usage: Usage) -> str:
    parts = _tokens(usage)
    return amount(sum(parts.values()) if parts else None)


def cost(usage: Usage) -> str:
    if usage.cost is None:
        return "unknown"
    return "at least " * bool(usage.unpriced) + _dollars(usage.cost)


def charts(by_day: Mapping[str, Usage]) -> dict[str, Chart]:
    """Tokens and cost, over the days up to the last with any use."""
    known = {}
    for day, usage in by_day.items():
        with suppress(ValueError):
            known[date.fromisoformat(day)] = usage
    if not known or (last := max(known)).toordinal() < DAYS:
        return {}
    days = [last - timedelta(back) for back in reversed(range(DAYS))]
    used = {day: known[day] for day in days if day in known}
    parts = {
        "Tokens": {day: _tokens(usage) for day, usage in used.items()},
        "Cost": {day: {} if usage.cost is None else {"cost": usage.cost} for day, usage in used.items()},
    }
    drawn = {}
    for title, amounts in parts.items():
        is_cost = title == "Cost"
        top = max((sum(each.values()) for each in amounts.values() if each), default=None)
        columns = [
            Column(
                str(day),
                (cost if is_cost else tokens)(used[day]) if day in used else "no use recorded",
                list(_stacked(amounts.get(day, {}), top or 0)),
                day in used and (not amounts[day] or (is_cost and bool(used[day].unpriced))),
            )
            for day in days
        ]
        drawn[title] = Chart("" if top is None else (_dollars if is_cost else amount)(top), columns)
    return drawn


def _dollars(value: float | None) -> str:
    return f"${value:.4f}" if value and value < 0.01 else f"${value:,.2f}"


def _tokens(usage: Usage) -> dict[str, float]:
    counts = {name: getattr(usage, name) for name in ("cached", "cache_write", "input", "output")}
    return {name: count for name, count in counts.items() if count is not None}


def _stacked(amounts: Mapping[str, float], whole: float) -> Iterator[Segment]:
    start = 0.0
    for name, value in amounts.items():
        if value:
            yield Segment(name, round(start, 2), round(size := 100 * value / whole, 2))
            start += size
