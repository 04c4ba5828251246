"""Syntax trees, for the test guard, symbol anchors and the code graph.

A language is a row of `GRAMMARS` and a file in `queries/`. Above its `; References` line, a pattern captures
a definition as `@KIND` and its `@name` (and `@owner`, for a method declared outside its type). A `@scope` lends
its name to what it holds. Below that line, a pattern captures a `@call` and its `@receiver`, a `@loose` call
whose receiver is unknown, or an imported `@module` with the `@member` taken from it and its local `@alias`.
`@default` is the name that a module exports as itself.
"""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

Match = dict[str, list["Node"]]


class Grammar(NamedTuple):
    suffixes: tuple[str, ...]
    module: str
    queries: tuple[str, ...]
    function: str = "language"


class Definition(NamedTuple):
    """Lines count from 1. `start` to `end`, both included, hold all of it, decorators too."""

    name: str  # with its containers, joined by dots in every language: `Cart.total`
    kind: str
    line: int  # where its name stands
    start: int
    end: int


_TYPED = ("javascript", "typescript")
GRAMMARS = {
    "python": Grammar((".py", ".pyi"), "tree_sitter_python", ("python",)),
    "javascript": Grammar((".js", ".jsx", ".mjs", ".cjs"), "tree_sitter_javascript", ("javascript", "jsx")),
    "typescript": Grammar((".ts", ".mts", ".cts"), "tree_sitter_typescript", _TYPED, "language_typescript"),
    "tsx": Grammar((".tsx",), "tree_sitter_typescript", (*_TYPED, "jsx"), "language_tsx"),
    "go": Grammar((".go",), "tree_sitter_go", ("go",)),
    "rust": Grammar((".rs",), "tree_sitter_rust", ("rust",)),
    "java": Grammar((".java",), "tree_sitter_java", ("java",)),
    "c": Grammar((".c",), "tree_sitter_c", ("c",)),
    "cpp": Grammar((".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"), "tree_sitter_cpp", ("c", "cpp")),
}
_MAX_DEPTH = 1000  # of the tree; each name holds those of its containers, so depth costs its square
_CALLABLE = ("function", "method")
_WITH_METHODS = ("class", "struct", "interface", "enum", "scope")
_BY_SUFFIX = {suffix: name for name, grammar in GRAMMARS.items() for suffix in grammar.suffixes}


def language_of(path: str) -> str | None:
    return _BY_SUFFIX.get(os.path.splitext(path)[1].lower())


@cache
def load_language(name: str) -> Language:
    from tree_sitter import Language

    grammar = GRAMMARS[name]
    return Language(getattr(import_module(grammar.module), grammar.function)())


def parse(language: str, source: bytes) -> Node:
    """The root of the tree. Source with syntax errors still gives one."""
    from tree_sitter import Parser

    return Parser(load_language(language)).parse(source).root_node


def definitions(path: str, text: str) -> list[Definition]:
    """What a source file defines, in order; nothing for an unknown language. Local variables are left out."""
    language = language_of(path)
    return defined_in(matches(language, text, references=False)) if language else []


def named(found: list[Definition], name: str) -> list[Definition]:
    """Those called `name` in full or, failing that, by its end. Overloads and property setters give several."""
    name = name.replace("::", ".").removesuffix("()")
    return [each for each in found if each.name == name] or [
        each for each in found if each.name.endswith(f".{name}")
    ]


def matches(language: str, text: str, *, references: bool) -> list[Match]:
    """What the language's query captures, in the order of its patterns."""
    from tree_sitter import QueryCursor

    source = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace")
    (cursor := QueryCursor(load_query(language, references))).set_max_start_depth(_MAX_DEPTH)
    found = cursor.matches(parse(language, source))
    return [match for _, match in sorted(found, key=lambda each: each[0])]


@cache
def load_query(language: str, references: bool) -> Query:
    from tree_sitter import Query

    parts = []
    for name in GRAMMARS[language].queries:
        with open(
            os.path.join(os.path.dirname(__file__), "queries", f"{name}.scm"), encoding="utf-8"
        ) as file:
            parts += file.read().split("; References\n")[: 1 + references]
    return Query(load_language(language), "\n".join(parts))


def defined_in(found: list[Match]) -> list[Definition]:
    """Where patterns capture one name twice, the first gives its kind and the widest its span."""
    by_name: dict[int, tuple[Node, str, Match]] = {}
    for match in found:
        if "name" in match:
            kind = next(key for key in match if key not in ("name", "owner") and key[0] != "_")
            node, place = match[kind][0], match["name"][0].start_byte
            other, kind, _ = by_name.get(place, (node, kind, match))
            by_name[place] = (node if node.start_byte < other.start_byte else other, kind, match)
    listed = []
    around: list[tuple[int, str, str]] = []  # the end, kind and name of each open container
    for node, kind, match in sorted(
        by_name.values(), key=lambda each: (each[0].start_byte, -each[0].end_byte)
    ):
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        _, outer_kind, outer = around[-1] if around else (0, "", "")
        if kind in ("variable", "declaration") and outer_kind in _CALLABLE:
            continue
        own = dotted(".".join(text_of(match[key][0]) for key in ("owner", "name") if key in match))
        name = f"{outer}.{own}" if outer else own
        if kind == "function" and (outer_kind in _WITH_METHODS or "." in own):
            kind = "method"
        if kind not in ("variable", "declaration", "type", "macro"):
            around.append((node.end_byte, kind, name))
        if kind != "scope" and own not in ("", "_"):
            row, column = node.end_point
            line = match["name"][0].start_point[0] + 1
            listed.append(
                Definition(name, kind, line, node.start_point[0] + 1, max(row + bool(column), line))
            )
    return listed


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def dotted(name: str) -> str:
    """`Box<T>::put` as `Box.put`."""
    return ".".join(
        part.strip() if "operator" in part else part.partition("<")[0].strip() for part in name.split("::")
    )
