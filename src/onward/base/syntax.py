"""Syntax trees, for the test guard, symbol anchors and the code graph."""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node


class Grammar(NamedTuple):
    suffixes: tuple[str, ...]
    module: str
    function: str = "language"


GRAMMARS = {
    "python": Grammar((".py", ".pyi"), "tree_sitter_python"),
    "javascript": Grammar((".js", ".jsx", ".mjs", ".cjs"), "tree_sitter_javascript"),
    "typescript": Grammar((".ts", ".mts", ".cts"), "tree_sitter_typescript", "language_typescript"),
    "tsx": Grammar((".tsx",), "tree_sitter_typescript", "language_tsx"),
    "go": Grammar((".go",), "tree_sitter_go"),
    "rust": Grammar((".rs",), "tree_sitter_rust"),
    "java": Grammar((".java",), "tree_sitter_java"),
    "c": Grammar((".c",), "tree_sitter_c"),
    "cpp": Grammar((".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"), "tree_sitter_cpp"),
}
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
