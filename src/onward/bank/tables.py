"""Table rows, read line by line. A GFM parser would drop extra cells and rows after a blank line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onward.base.markdown import ROW_STARTS, Document

_PIPE = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[ \t]*\|[|:\s]*-[-|:\s]*")


class Table(NamedTuple):
    """`header` is in lower case and empty if there is none. `rows` and `end` are line positions."""

    header: tuple[str, ...]
    rows: list[int]
    at: int
    end: int

    def column(self, *names: str) -> int | None:
        return next((self.header.index(name) for name in names if name in self.header), None)


def tables(document: Document, start: int = 0, end: int | None = None) -> Iterator[Table]:
    """Each run of rows. A run with no header of its own continues the table above it in its section."""
    header: tuple[str, ...] = ()
    run: list[int] = []
    for at, line in [*document.unfenced(start, end), (-1, "")]:
        is_row = line.startswith(ROW_STARTS)
        if is_row and run and at == run[-1] + 1:
            if "-" in line[:8] and len(run) > 2 and _RULE.fullmatch(line):  # a table straight below another
                yield (table := _table(document, run[:-1], header))
                header, run = table.header, run[-1:]
            run.append(at)
            continue
        if run:
            yield (table := _table(document, run, header))
            header = table.header
        run = [at] if is_row else []
        if line.startswith("#"):
            header = ()


def _table(document: Document, run: list[int], inherited: tuple[str, ...]) -> Table:
    lines, at, end = document.lines, run[0], run[-1] + 1
    for number, position in enumerate(run[:3]):  # a title or empty row may stand above the header
        names = tuple(cell.strip("*_`: ").lower() for cell in cells(lines[position]))
        if "state" in names and "`[" not in lines[position]:
            return Table(names, _without_rule(lines, run[number + 1 :]), at, end)
    if len(run) > 1 and _RULE.fullmatch(lines[run[1]]) and "`[" not in lines[at]:
        return Table(tuple(cell.strip("*_`: ").lower() for cell in cells(lines[at])), run[2:], at, end)
    return Table(inherited, _without_rule(lines, run), at, end)


def _without_rule(lines: list[str], run: list[int]) -> list[int]:
    return [at for at in run[:2] if not _RULE.fullmatch(lines[at])] + run[2:]


def _pieces(line: str) -> tuple[str, list[str], str]:
    """What comes before the first cell, the cells as typed, and what follows the last."""
    content = line.rstrip()
    lead, *raw = _PIPE.split(content) if "\\|" in content else content.split("|")
    closed = len(raw) > 1 and not raw[-1]
    return lead + "|", raw[:-1] if closed else raw, "|" * closed + line[len(content) :]


def cells(line: str, last: int | None = None) -> list[str]:
    """A row's cells as text. Cells from `last` on count as one, so that a bare pipe there loses nothing."""
    raw = _joined(_pieces(line)[1], last)
    return [cell.strip().replace("\\|", "|") for cell in raw]


def with_cell(line: str, column: int, text: str, last: int | None = None) -> str:
    """The row with one cell replaced. Every other byte stays, padding included."""
    lead, raw, trail = _pieces(line)
    raw = _joined(raw, last)
    raw += [" "] * (column + 1 - len(raw))
    old = raw[column]
    left = old[: len(old) - len(old.lstrip())] if old.strip() else " "
    right = old[len(old.rstrip()) :] if old.strip() else " "
    if text.endswith("\\"):
        right = right or " "
    raw[column] = left + escape(text) + right if text else " "
    return lead + "|".join(raw) + trail


def row(texts: Sequence[str]) -> str:
    return "|" + "|".join(f" {escape(text)} " if text else " " for text in texts) + "|\n"


def new_table(header: Sequence[str]) -> str:
    return row(header) + "|---" * len(header) + "|\n"


def escape(text: str) -> str:
    return " ".join(text.splitlines()).replace("|", "\\|")


def _joined(raw: list[str], last: int | None) -> list[str]:
    return raw if last is None or len(raw) <= last + 1 else [*raw[:last], "|".join(raw[last:])]
