"""What a change may break: the files that depend on it, nearest first."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.base.files import read_text
from onward.code.graph import Graph, Symbol

Edge = tuple[str, int, str, bool]  # a path and line, what it uses, and whether only a name fits

# Files of one Go or Java package need no import, so there a used name is the edge.
NEIGHBOURS = """SELECT c.path AS path, min(c.line) AS line, s.path AS target, min(s.kind = 'method') AS by_name
    FROM sources home CROSS JOIN symbols s USING (path) CROSS JOIN calls c ON c.name = s.short
    JOIN sources away ON away.path = c.path AND away.package = home.package
    WHERE home.package > '' AND c.path != s.path AND away.is_test >= home.is_test AND {}
    GROUP BY c.path, s.path"""


class Dependant(NamedTuple):
    path: str
    line: int  # of the import or call
    uses: str  # the file or symbol that leads towards the change
    distance: int  # 0 for a changed file itself
    by_name: bool  # some edge on the way was matched only by name
    is_test: bool
    calls: int  # of the changed symbols, in this file


def dependants(graph: Graph, paths: Sequence[str], symbols: Sequence[Symbol] = ()) -> list[Dependant]:
    """Past a symbol's direct users, whole files count: that errs towards running a test."""
    tests = {row[0] for row in graph.index.query("SELECT path FROM sources WHERE is_test")}
    found: dict[str, Dependant] = {}
    callers = graph.callers(symbols)
    calls = Counter(call.path for call in callers)

    def reach(edges: list[Edge], distance: int) -> list[Dependant]:
        new = []
        for path, line, uses, by_name in sorted(edges, key=lambda edge: (edge[3], edge[0], edge[1])):
            if path not in found:
                found[path] = Dependant(path, line, uses, distance, bool(by_name), path in tests, calls[path])
                new.append(found[path])
        return new

    changed = reach([(path, 1, "", False) for path in paths], 0)
    edges = [(call.path, call.line, call.callee, call.by_name) for call in callers]
    for symbol in symbols:
        edges += [(path, line, symbol.qualified, guess) for path, line, guess in graph.importers(symbol)]
        edges += _edges_without_calls(graph, symbol, calls)
    edges += _edges_to_deleted(graph, [path for path in paths if not graph.has_file(path)])
    level, distance = changed, 1
    while level or edges:
        edges += [edge for each in level for edge in _edges_to(graph, each, tests)]
        level, edges, distance = reach(edges, distance), [], distance + 1
    stems = {_subject(path): path for path in [*paths, *(symbol.path for symbol in symbols)]}
    reach([(test, 1, stems[_subject(test)], True) for test in tests if _subject(test) in stems], 1)
    return sorted(found.values(), key=lambda each: (each.distance, each.by_name, each.path))


def _edges_without_calls(graph: Graph, symbol: Symbol, calling: Container[str]) -> Iterator[Edge]:
    """A function may be passed as a value. Anything else may also be used without its name."""
    sql = "SELECT path, min(line) FROM links WHERE target = ? AND coalesce(member, '*') = '*' GROUP BY path"
    seeing = dict.fromkeys(graph.siblings(symbol.path), 1) | dict(graph.index.query(sql, symbol.path))
    for path, line in (seeing | {symbol.path: symbol.line}).items():
        is_home = path == symbol.path
        if path not in calling and (symbol.kind != "function" or _mentions(graph, path, symbol) > is_home):
            yield path, line, symbol.qualified, not is_home


def _mentions(graph: Graph, path: str, symbol: Symbol) -> int:
    try:
        return len(
            re.findall(rf"(?<!\w){re.escape(symbol.name)}(?!\w)", read_text(graph.index.root, path) or "")
        )
    except OnwardError:
        return 0


def _edges_to(graph: Graph, changed: Dependant, tests: set[str]) -> Iterator[Edge]:
    rows = graph.index.query("SELECT path, line, target, by_name FROM links WHERE target = ?", changed.path)
    folder, _, name = changed.path.rpartition("/")
    stem, suffix = os.path.splitext(name)
    if suffix in (".go", ".java"):
        rows += graph.index.query(NEIGHBOURS.format("home.path = ?"), changed.path)
        if suffix == ".go" and changed.path not in tests:  # `go test` builds the whole package
            rows += [(path, 1, changed.path, False) for path in graph.siblings(changed.path) if path in tests]
    elif suffix in (".c", ".cc", ".cpp", ".cxx"):  # its users include a header, and call into it
        sql = """SELECT c.path, min(c.line), s.path, 1 FROM symbols s JOIN calls c ON c.name = s.short
            WHERE s.path = ? AND kind IN ('function', 'method') AND EXISTS (SELECT 1 FROM symbols
                WHERE short = s.short AND name = s.name AND kind = 'declaration' AND path != s.path) GROUP BY c.path"""
        rows += graph.index.query(sql, changed.path)
        for (header,) in graph.index.query("SELECT target FROM links WHERE path = ?", changed.path):
            if header and _subject(header) == stem.lower():  # constructors and operators show no call
                sql = "SELECT path, line, ?, 1 FROM links WHERE target = ?"
                rows += graph.index.query(sql, changed.path, header)
    elif f"/{changed.path}".endswith(
        ("/src/lib.rs", "/src/main.rs")
    ):  # each of these is built with the crate
        beside = (path for path in tests if path.startswith(f"{folder.removesuffix('src')}tests/"))
        rows += [(path, 1, changed.path, False) for path in beside]
    elif name == "conftest.py":
        below = (path for path in tests if path.endswith(".py") and path.startswith(folder and f"{folder}/"))
        rows += [(path, 1, changed.path, False) for path in below]
    elif stem == "__init__" and not changed.distance:  # importing a package's module runs this first
        sql = "SELECT path, line, ?1, by_name FROM links WHERE target > ?2 || '/' AND target < ?2 || '0'"
        rows += graph.index.query(sql, changed.path, folder)
    return ((path, line, target, by_name or changed.by_name) for path, line, target, by_name in rows)


def _edges_to_deleted(graph: Graph, paths: list[str]) -> list[Edge]:
    """The imports that would lead to these files if they were still there."""
    from onward.base.syntax import language_of

    if not (deleted := {path for path in paths if language_of(path)}):
        return []
    from onward.code.load import links
    from onward.code.modules import Modules

    query = graph.index.query
    present = [row[0] for row in query("SELECT path FROM sources")]
    modules = Modules(
        [*present, *deleted], query("SELECT * FROM packages"), os.path.basename(graph.index.root)
    )
    rows = links(modules, query("SELECT * FROM imports"))
    edges = [(path, line, target, by_name) for path, line, _, target, _, by_name in rows if target in deleted]
    for path in deleted:
        if (suffix := os.path.splitext(path)[1]) in (".go", ".java"):
            edges += [(other, 1, path, True) for other in modules.within(os.path.dirname(path), suffix)]
    return edges


def _subject(path: str) -> str:
    """`cart` for cart.py, test_cart.py, cart.test.ts and CartTest.java."""
    stem = os.path.basename(path).partition(".")[0].lower()
    stem = stem.removeprefix("test_").removesuffix("_test").removesuffix("test")
    return path if stem in ("", "index", "mod", "lib", "main", "__init__") else stem
