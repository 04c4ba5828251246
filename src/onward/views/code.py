"""The code graph's answers as text."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from onward.base.errors import Problem
from onward.base.text import counted, first_lines, some
from onward.project.coding import Callers, Found, Impact, Map, outline_text
from onward.views import View

if TYPE_CHECKING:
    from onward.code.graph import Symbol
    from onward.code.impact import Dependant

MAP_FRAME = 120  # characters that `map_view` adds to the files
_BY_NAME = " (by name only)"


def found_view(name: str, found: Found, limit: int) -> View:
    if not (symbols := found.symbols or found.similar):
        return [f"Nothing here is called {name}.", _unread(found.unread), "Next: onward code map"]
    return [
        "" if found.symbols else f"Nothing is called exactly {name}. Names that hold it:",
        *first_lines([_symbol(each) for each in symbols], limit),
        _unread(found.unread),
        f"Next: onward code callers {_address(symbols[0])}",
    ]


def callers_view(found: Callers, limit: int) -> View:
    several = len({each.qualified for each in found.symbols}) > 1
    lines = [
        f"{call.path}:{call.line} {f'in {call.caller}' if call.caller else 'at the top level'}"
        + (f" calls {call.callee}" if several and not call.by_name else "")
        + _BY_NAME * call.by_name
        for call in found.callers
    ]
    guesses = sum(call.by_name for call in found.callers)
    total = counted(len(lines), "call") + (f", {guesses} matched by name only" if guesses else "")
    return [
        *first_lines([_symbol(each) for each in found.symbols], min(limit, 5)),
        f"{total}:"
        if lines
        else "No calls found. It may still be passed as a value or reached by reflection.",
        *first_lines(lines, limit),
        _unread(found.unread),
        f"Next: onward code impact {_address(found.symbols[0])}",
    ]


def impact_view(impact: Impact, limit: int) -> View:
    if not impact.changed:
        return ["Nothing has changed.", "Next: onward code impact FILE, or --since BRANCH"]
    notes = [f"{note.path} {note.title} (cites {note.cites})" for note in impact.notes]
    return [
        f"Changed: {some(impact.changed)}",
        *_section("Test files to run", [_dependant(each) for each in impact.tests], limit),
        *_section("Files that depend on it", [_dependant(each) for each in impact.dependants], limit),
        *(_section("Notes that cite it", notes, limit) if notes else ()),
        f"Not source, so their users are unknown: {some(impact.unknown)}" if impact.unknown else "",
        "Next: run the tests above"
        if impact.tests
        else "Next: run the project's checks; no test was found for this",
    ]


def map_view(found: Map) -> View:
    if not found.files and not found.omitted:
        return ["No source files in a language that Onward reads.", "Next: onward code --help"]
    return [
        *map(outline_text, found.files),
        f"Left out: {counted(found.omitted, 'file')}; name a folder or raise --budget."
        if found.omitted
        else "",
        "Next: onward code map FOLDER, or onward code find NAME",
    ]


def _symbol(symbol: Symbol) -> str:
    return f"{symbol.path}:{symbol.line} {symbol.kind} {symbol.qualified}"


def _address(symbol: Symbol) -> str:
    return shlex.quote(f"{symbol.path}::{symbol.qualified}")


def _dependant(each: Dependant) -> str:
    how = f"uses {each.uses}" if each.uses else "changed"
    return f"{each.path}:{each.line} {how}{_BY_NAME * each.by_name}" + f", {each.calls} calls" * (
        each.calls > 1
    )


def _section(title: str, lines: list[str], limit: int) -> list[str]:
    return [f"{title}: {len(lines) or 'none found'}", *(f"  {line}" for line in first_lines(lines, limit))]


def _unread(problems: Sequence[Problem]) -> str:
    return f"Not read: {some([f'{each.path} ({each.message})' for each in problems], 2)}" if problems else ""
