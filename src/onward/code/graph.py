"""Finding definitions, and the calls that reach them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from onward.base.syntax import language_of
from onward.index.store import Index

_COLUMNS = "short, kind, s.path, line, end, name"
_ORDER = (
    "kind = 'declaration', (SELECT is_test FROM sources WHERE path = s.path), kind = 'variable', path, line"
)
_LINKS = "SELECT alias, target, member, by_name FROM links WHERE path = ?"
_SELF = ("self", "this", "cls", "Self")
_FAMILIES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c"}
_NEEDS_IMPORTS = ("python", "javascript")  # a bare name is never another file's unless it was imported
_BARE_METHODS = ("java", "c")  # a method calls its siblings with no receiver
_MAX_HOPS = 40


class Symbol(NamedTuple):
    name: str
    kind: str
    path: str
    line: int
    end: int
    qualified: str


class Call(NamedTuple):
    path: str
    line: int
    caller: str | None  # None at the top of a file
    callee: str
    by_name: bool  # only the name fits: no import or scope shows that this is the definition meant


class _Meaning(NamedTuple):
    path: str | None  # None for something from outside the project
    name: str
    by_name: bool


class Graph:
    """The code as of the index's last refresh."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._rows = cache(index.query)
        self._kinds: dict[str, dict[str, str]] = {}

    def find(self, name: str) -> list[Symbol]:
        """Definitions called `name`, `Type.name` or `path::name`."""
        path, _, rest = name.partition("::")
        if not (rest and language_of(path)):
            path, rest = "", name
        dotted = rest.strip().removesuffix("()").replace("::", ".")
        found = self._symbols("short = ?", dotted.rpartition(".")[2])
        found = [each for each in found if f"/{each.path}".endswith(f"/{path}") or not path]
        return [each for each in found if f".{each.qualified}".endswith(f".{dotted}")] or [
            each for each in found if f".{_module_of(each.path)}.{each.qualified}".endswith(f".{dotted}")
        ]

    def search(self, part: str) -> list[Symbol]:
        """Definitions whose name holds `part` in any letter case, the shortest first."""
        found = self._symbols(
            "instr(lower(CASE WHEN instr(?1, '.') THEN name ELSE short END), lower(?1))", part
        )
        return sorted(found, key=lambda each: len(each.name))

    def outline(self, path: str) -> list[Symbol]:
        return self._symbols("path = ?", path)

    def has_file(self, path: str) -> bool:
        return bool(self.index.query("SELECT 1 FROM sources WHERE path = ?", path))

    def callers(self, symbols: Sequence[Symbol]) -> list[Call]:
        """Where any of `symbols` is called, built or extended. Certain calls come first."""
        wanted = {(each.path, each.qualified): each for each in symbols}
        calls: dict[tuple[str, int], Call] = {}
        for name in sorted(self._aliases(symbols)):
            namesakes = [each for each in symbols if each.name == name]
            for path, line, receiver in self.index.query(
                "SELECT path, line, receiver FROM calls WHERE name = ?", name
            ):
                scopes = self._scopes(path, line)
                meanings = self._meanings(path, scopes, receiver, name)
                fits = [
                    (wanted[m.path, m.name], m.by_name)
                    for m in meanings
                    if m.path and (m.path, m.name) in wanted
                ]
                # A C declaration stands for the definition in another file.
                declared = {
                    m.name for m in meanings if m.path and self._defined(m.path)[m.name] == "declaration"
                }
                fits += [(each, False) for each in namesakes if each.qualified in declared]
                if not meanings:
                    imported = not receiver and any(row[0] == name for row in self._rows(_LINKS, path))
                    fits = [
                        (each, True) for each in namesakes if imported or _could_mean(path, receiver, each)
                    ]
                if fits and ((path, line) not in calls or calls[path, line].by_name):
                    callee, by_name = fits[0]
                    calls[path, line] = Call(
                        path, line, scopes[0] if scopes else None, callee.qualified, by_name
                    )
        return sorted(calls.values(), key=lambda call: (call.by_name, call.path, call.line))

    def importers(self, symbol: Symbol) -> list[tuple[str, int, bool]]:
        """The path and line of each import that names the symbol, and whether it is a guess."""
        top = symbol.qualified.partition(".")[0]
        sql = "SELECT path, line, target, by_name FROM links WHERE member = ? AND target IS NOT NULL"
        return [
            (path, line, bool(by_name))
            for path, line, target, by_name in self.index.query(sql, top)
            if any(meaning.path == symbol.path for meaning in self._lookup(target, top, set()))
        ]

    def siblings(self, path: str) -> list[str]:
        """The other files of a Go or Java package."""
        sql = "SELECT b.path FROM sources a JOIN sources b USING (package) WHERE a.path = ?1 AND b.path != ?1"
        return [row[0] for row in self._rows(sql, path)]

    def _symbols(self, where: str, value: str) -> list[Symbol]:
        sql = f"SELECT {_COLUMNS} FROM symbols s WHERE {where} ORDER BY {_ORDER}"
        return [Symbol(*row) for row in self.index.query(sql, value)]

    def _aliases(self, symbols: Sequence[Symbol]) -> set[str]:
        """Every name that imports give the symbols."""
        names = [*{each.name for each in symbols}]
        sql = """SELECT DISTINCT alias FROM links WHERE member = ?1 AND alias NOT IN (?1, 'default')
            UNION SELECT b.alias FROM links a JOIN links b ON b.target = a.path
            WHERE a.member = ?1 AND a.alias = 'default' AND coalesce(b.member, 'default') = 'default'"""
        for name in names:
            names += [
                alias for (alias,) in self.index.query(sql, name) if alias not in (*names, None, "default")
            ]
        return set(names)

    def _defined(self, path: str) -> dict[str, str]:
        if path not in self._kinds:
            self._kinds[path] = dict(self.index.query("SELECT name, kind FROM symbols WHERE path = ?", path))
        return self._kinds[path]

    def _scopes(self, path: str, line: int) -> list[str]:
        """The name of the definition around a line, then each of its containers."""
        sql = """SELECT name FROM symbols WHERE path = ?1 AND ?2 BETWEEN start AND end AND kind != 'variable'
            ORDER BY start DESC, length(name) DESC LIMIT 1"""
        parts = [part for (name,) in self.index.query(sql, path, line) for part in name.split(".")]
        return [".".join(parts[:length]) for length in range(len(parts), 0, -1)]

    def _meanings(self, path: str, scopes: list[str], receiver: str, name: str) -> list[_Meaning]:
        """What a call refers to, as far as scopes and imports show."""
        on_self = receiver in _SELF
        dotted = name if on_self or not receiver else f"{receiver}.{name}"
        for scope in scopes:
            kind = self._defined(path).get(inner := f"{scope}.{dotted}")
            if (
                kind
                and (_family(path) in _BARE_METHODS or (kind == "method") == on_self or receiver)
                and (
                    not (
                        kind == "method" and inner.split(".")[-2:] == [name, name]
                    )  # a constructor is its class
                )
            ):
                return [_Meaning(path, inner, False)]
        if on_self:
            return []
        names = [*(f"{scope}.{dotted}" for scope in scopes if _family(path) == "c"), dotted]
        return next(filter(None, (self._lookup(path, each, set()) for each in names)), [])

    def _lookup(self, path: str, name: str, seen: set[tuple[str, str]]) -> list[_Meaning]:
        """Follow a name through a file's definitions, imports and package."""
        if (path, name) in seen or name.count(".") > _MAX_HOPS or len(seen) > 10 * _MAX_HOPS:
            return []
        seen.add((path, name))
        if name in self._defined(path):
            return [_Meaning(path, name, False)]
        found = []
        for target, wanted, by_name in self._routes(path, name):
            if target is None:
                found.append(_Meaning(None, name, False))
            else:
                further = self._lookup(target, wanted, seen)
                found += [each._replace(by_name=each.by_name or bool(by_name)) for each in further]
        if not found and self.siblings(path):
            sql = """SELECT s.path FROM symbols s JOIN sources b USING (path) JOIN sources a USING (package)
                WHERE short = ? AND name = ? AND a.path = ?"""
            rows = self._rows(sql, name.rpartition(".")[2], name, path)
            found = [_Meaning(other, name, False) for (other,) in rows]
        return found

    def _routes(self, path: str, name: str) -> Iterator[tuple[Any, str, bool]]:
        """Where each of the file's imports says to look for the name, and under what name."""
        for alias, target, member, by_name in self._rows(_LINKS, path):
            if member and member[-1] == "*":
                if target:
                    yield target, member[:-1] + name, by_name
            elif alias and f"{name}.".startswith(f"{alias}."):
                rest = name[len(alias) + 1 :]
                yield target, ".".join(filter(None, (member, rest))) or "default", by_name
                if rest and not member:
                    yield target, f"default.{rest}", by_name


def _family(path: str) -> str:
    language = language_of(path) or ""
    return _FAMILIES.get(language, language)


def _module_of(path: str) -> str:
    return path.rpartition(".")[0].replace("/", ".").removesuffix(".__init__")


def _could_mean(path: str, receiver: str, symbol: Symbol) -> bool:
    family = _family(path)
    if family != _family(symbol.path):
        return False
    if receiver:
        may_be_module = receiver.isidentifier() if family in ("rust", "c") else "." in receiver
        return symbol.kind in ("method", "declaration") or family in ("javascript", "java") or may_be_module
    return family not in _NEEDS_IMPORTS and (symbol.kind != "method" or family in _BARE_METHODS)
