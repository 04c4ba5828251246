"""Go's `testing`, with testify."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from onward.proof.testguard.model import (
    HELPER,
    MAYBE_SKIP,
    SKIP,
    TEST,
    TRICK,
    Dialect,
    Opening,
    Unit,
    child,
    inner,
    text,
)

_FAILS = r"(?:t\w?|b|f|c|tb|\w+\.T\(\))\.(?:Error|Fatal|Fail)(?:f|Now)?"
_LIBRARY = r"(?:assert|require|is|qt|s|suite)\.[A-Z].*"


def _opening(node: Node, group: Unit) -> Opening | None:
    if node.type not in ("function_declaration", "method_declaration"):
        return None
    name, body = child(node, "name"), node.child_by_field_name("body")
    if name == "TestMain":
        marks = [] if ".Run()" in text(body) or "(m" in text(body) else [(TRICK, inner(node)[0])]
        return Opening(name, HELPER, inner(body), marks=marks)
    is_test = re.match(r"(?:Test|Fuzz|Example)(?![a-z])", name)
    return Opening(name, TEST if is_test else HELPER, [body] if body else [])


def _assertion(node: Node) -> Sequence[Node] | None:
    """`if CONDITION { t.Error(...) }` asserts its condition. The message is free."""
    if node.type == "if_statement" and any(map(_fails, _statements(node.child_by_field_name("consequence")))):
        return [part for name in ("initializer", "condition") if (part := node.child_by_field_name(name))]
    if node.type == "call_expression":
        if re.fullmatch(_LIBRARY, callee := child(node, "function")) and not callee.endswith((".Run", ".T")):
            return [node]
        if re.fullmatch(_FAILS, callee) and not _is_conditional(node):
            return inner(node)[:1]
    return None


def _statements(block: Node | None) -> list[Node]:
    return [
        each for part in inner(block) for each in (inner(part) if part.type == "statement_list" else [part])
    ]


def _fails(statement: Node) -> bool:
    return statement.type == "expression_statement" and bool(re.match(_FAILS + r"\(", text(statement)))


def _is_conditional(call: Node) -> bool:
    block = call.parent.parent if call.parent else None
    block = block.parent if block and block.type == "statement_list" else block
    return bool(block and block.parent and block.parent.child_by_field_name("consequence") == block)


def _mark(node: Node) -> str | None:
    if node.type == "comment":
        return MAYBE_SKIP if re.match(r"//go:build |// \+build ", text(node)) else None
    if node.type == "call_expression":
        callee = child(node, "function")
        if callee == "os.Exit" and child(node, "arguments") == "(0)":
            return TRICK
        return SKIP if re.fullmatch(r"(?:t\w?|b|f|\w+\.T\(\))\.Skip(?:f|Now)?", callee) else None
    return None


_BINDINGS = dict.fromkeys(
    ("short_var_declaration", "assignment_statement", "range_clause"), ("left", "right")
)
_BINDINGS |= dict.fromkeys(("var_spec", "const_spec"), ("name", "value"))
DIALECT = Dialect(_opening, _assertion, _mark, lambda node: None, _BINDINGS)
