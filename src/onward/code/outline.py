"""The shape of the code: its most used files and names, and how its folders depend on each other."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from onward.code.graph import Graph, Symbol
from onward.code.impact import NEIGHBOURS

MAX_MODULES, MAX_ARROWS = 20, 60
_NAMES_PER_FILE = 6
_BORROWED = {"vendor", "_vendor", "vendored", "third_party", "third-party", "dist"}
_USES = """SELECT name, count(DISTINCT path) FROM (
    SELECT member AS name, path FROM links WHERE target = ?1
    UNION SELECT name, path FROM calls WHERE name IN (SELECT short FROM symbols WHERE path = ?1) AND +path IN (
        SELECT path FROM links WHERE target = ?1
        UNION SELECT b.path FROM sources a JOIN sources b USING (package) WHERE a.path = ?1)) GROUP BY name"""


class Ranked(NamedTuple):
    path: str
    dependants: int
    symbols: list[Symbol]  # the most used, in the file's order
    more: int


class Arrow(NamedTuple):
    source: str
    target: str
    weight: int
    by_name: bool


class Outline:
    """Of the files at or below `folder`. Tests count neither as files nor as users."""

    def __init__(self, graph: Graph, folder: str = "") -> None:
        self.graph, self.folder = graph, folder
        sources = graph.index.query("SELECT path FROM sources WHERE NOT is_test OR path LIKE '%.rs'")
        code = {row[0] for row in sources}
        self.paths = {path for path in code if not folder or f"{path}/".startswith(f"{folder}/")}
        rows = graph.index.query(
            f"""SELECT path, target, min(by_name) FROM (SELECT path, target, by_name FROM links WHERE target != path
            UNION ALL SELECT path, target, by_name FROM ({NEIGHBOURS.format(1)})) GROUP BY path, target"""
        )
        self.edges = [row for row in rows if row[0] in code and row[1] in self.paths]

    def ranked(self) -> Iterator[Ranked]:
        """The files that most others depend on come first, and copies of other projects last."""
        users = Counter(target for _, target, _ in self.edges)
        for path in sorted(self.paths, key=lambda path: (self._is_borrowed(path), -users[path], path)):
            yield self._entry(path, users[path])

    def arrows(self) -> tuple[list[str], list[Arrow]]:
        """Folders are opened into their parts, the largest first, for as long as the diagram stays readable."""
        groups = {"": sorted(self.paths)}
        closed: set[str] = set()
        while openable := [name for name in groups if name not in closed]:
            name = max(openable, key=lambda name: len(groups[name]))
            closed.add(name)
            for with_files in (True, False):  # failing that, the folder's own files stay together
                parts: dict[str, list[str]] = {}
                for path in groups[name]:
                    head, slash, _ = path[len(name) :].partition("/")
                    parts.setdefault(name + head + slash if slash or with_files else name, []).append(path)
                fits = len(groups) + len(parts) - 1 <= MAX_MODULES or (len(groups) == 1 and not with_files)
                if fits and not self._is_borrowed(name):
                    del groups[name]
                    groups |= parts
                    break
        largest = sorted(groups, key=lambda name: -len(groups[name]))[: 2 * MAX_MODULES]
        home = {path: name or "./" for name in largest for path in groups[name]}
        pairs = [
            ((home[path], home[to]), guess) for path, to, guess in self.edges if path in home and to in home
        ]
        counts = Counter(pair for pair, _ in pairs if pair[0] != pair[1])
        sure = {pair for pair, guess in pairs if not guess}
        return sorted({*home.values()}), [
            Arrow(*pair, count, pair not in sure) for pair, count in counts.most_common()
        ]

    def _entry(self, path: str, dependants: int) -> Ranked:
        uses = {name: count for name, count in self.graph.index.query(_USES, path) if name and name[0] != "_"}
        symbols = list(
            {each.qualified: each for each in self.graph.outline(path) if each.kind != "module"}.values()
        )
        symbols.sort(
            key=lambda each: (-uses.get(each.name, 0), each.qualified.count("."), each.name[0] == "_")
        )
        shown = symbols if len(self.paths) == 1 else symbols[:_NAMES_PER_FILE]
        return Ranked(path, dependants, sorted(shown, key=lambda each: each.line), len(symbols) - len(shown))

    def _is_borrowed(self, path: str) -> bool:
        return not _BORROWED.isdisjoint(path[len(self.folder) :].split("/"))


def mermaid(modules: list[str], arrows: list[Arrow]) -> str:
    """An arrow counts pairs of files, and is dotted if all of them were matched only by name."""
    number = {name: at for at, name in enumerate(modules)}
    lines = ["flowchart LR", *(f'  m{at}["{_label(name)}"]' for name, at in number.items())]
    for source, target, count, by_name in arrows[:MAX_ARROWS]:
        lines.append(f"  m{number[source]} {'-.->' if by_name else '-->'}|{count}| m{number[target]}")
    if len(arrows) > MAX_ARROWS:
        lines.append(f"  %% {len(arrows) - MAX_ARROWS} lighter arrows are left out")
    return "\n".join(lines)


def _label(name: str) -> str:
    """Mermaid reads quotes, HTML and Markdown emphasis in a label."""
    return re.sub(r"[^\w/. -]|\b_|_\b|(?<=_)_|_(?=_)", lambda match: f"#{ord(match[0])};", name)
