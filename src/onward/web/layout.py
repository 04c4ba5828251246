"""Placing a small dependency graph in rows, with what comes first at the top."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from onward.project.dependencies import Edge

WIDTH, HEIGHT = 216, 72  # of a box
_GAP, _LANE, _DROP, _MARGIN = 20, 2, 48, 8
_IN_A_ROW = 4


class Line(NamedTuple):
    first: str
    then: str
    path: str  # as SVG spells it


class Drawing(NamedTuple):
    width: int
    height: int
    places: dict[str, tuple[int, int]]
    lines: list[Line]


def draw(names: Sequence[str], edges: Sequence[Edge]) -> Drawing:
    """An edge that a longer way implies is left out. Boxes without any edge come last."""
    before: dict[str, list[str]] = {name: [] for name in names}
    for first, then in edges:
        before[then].append(first)
    order, above = _sorted(before)
    backward = [(first, then) for first, then in edges if first not in above[then]]
    for name, firsts in before.items():
        forward = [first for first in firsts if first in above[name]]
        before[name] = [first for first in forward if not any(first in above[other] for other in forward)]
    linked = {name for edge in edges for name in edge}
    rows, row_of = _rows([name for name in order if name in linked], before)
    alone = [name for name in names if name not in linked]
    centres = _centres(rows, row_of, before)
    for start in range(0, len(alone), _IN_A_ROW):
        row = alone[start : start + _IN_A_ROW]
        slots = min(len(alone), _IN_A_ROW)
        centres.append({name: (at - (slots - 1) / 2) * (WIDTH + _GAP) for at, name in enumerate(row)})
        row_of |= dict.fromkeys(row, len(centres) - 1)
    spread = [
        x + side * WIDTH / 2 * (row_of[name] == number)
        for number, row in enumerate(centres)
        for name, x in row.items()
        for side in (-1, 1)
    ] or [0]
    shift = _MARGIN - min(spread)
    xs = [{name: round(x + shift) for name, x in row.items()} for row in centres]
    kept = [(first, then) for then in order for first in before[then]]
    return Drawing(
        round(max(spread) + shift + _MARGIN + _DROP * bool(backward)),
        _top(len(xs)) - _DROP + _MARGIN,
        {name: (xs[row][name] - WIDTH // 2, _top(row)) for name, row in row_of.items()},
        [Line(*edge, _down(xs, row_of, *edge)) for edge in kept]
        + [Line(*edge, _back(xs, row_of, *edge)) for edge in backward],
    )


def _sorted(before: dict[str, list[str]]) -> tuple[list[str], dict[str, set[str]]]:
    """The names, each after those that it waits for, and all that is above each. A cycle is cut anywhere."""
    above: dict[str, set[str]] = {}
    seen = set()

    def visit(name: str) -> None:
        seen.add(name)
        for first in before[name]:
            if first not in seen:
                visit(first)
        above[name] = {each for first in before[name] if first in above for each in (first, *above[first])}

    for name in before:
        if name not in seen:
            visit(name)
    return list(above), above


def _rows(order: list[str], before: dict[str, list[str]]) -> tuple[list[list[str]], dict[str, int]]:
    rows: list[list[str]] = []
    row_of: dict[str, int] = {}
    for name in order:
        row = max((row_of[first] + 1 for first in before[name]), default=0)
        while row < len(rows) and len(rows[row]) == _IN_A_ROW:
            row += 1
        if row == len(rows):
            rows.append([])
        rows[row].append(name)
        row_of[name] = row
    return rows, row_of


def _centres(
    rows: list[list[str]], row_of: dict[str, int], before: dict[str, list[str]]
) -> list[dict[str, float]]:
    """Each box goes below what it waits for. A line that passes a row gets a lane there, under its start's name."""
    last = {first: row_of[then] for row in rows for then in row for first in before[then]}
    centres: list[dict[str, float]] = []
    for number, row in enumerate(rows):
        upper = centres[-1] if centres else {}
        wanted = {name: x for name, x in upper.items() if last.get(name, 0) > number}
        for name in row:
            wanted[name] = sum(upper[first] for first in before[name]) / max(len(before[name]), 1)
        placed, edge = {}, 0.0
        for name in sorted(wanted, key=wanted.__getitem__):
            width = WIDTH if name in row else _LANE
            placed[name] = edge + width / 2
            edge += width + _GAP
        centres.append({name: x - (edge - _GAP) / 2 for name, x in placed.items()})
    return centres


def _top(row: int) -> int:
    return _MARGIN + row * (HEIGHT + _DROP)


def _down(xs: list[dict[str, int]], row_of: dict[str, int], first: str, then: str) -> str:
    x = xs[row_of[first]][first]
    path = f"M{x} {_top(row_of[first]) + HEIGHT}"
    for row in range(row_of[first] + 1, row_of[then] + 1):
        is_last = row == row_of[then]
        to, y = xs[row][then if is_last else first], _top(row)
        path += f"C{x} {y - 20} {to} {y - 36} {to} {y - 8}V{y - 1 if is_last else y + HEIGHT}"
        x = to
    return path


def _back(xs: list[dict[str, int]], row_of: dict[str, int], first: str, then: str) -> str:
    """The edge that closes a cycle goes up at the right."""
    (x, y), (to, end) = (
        (xs[row_of[name]][name] + WIDTH // 2, _top(row_of[name]) + HEIGHT // 2) for name in (first, then)
    )
    return f"M{x} {y}C{x + _DROP} {y} {to + _DROP} {end} {to + 1} {end}"
