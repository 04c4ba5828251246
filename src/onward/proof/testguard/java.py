"""JUnit 3 to 5, with AssertJ, Hamcrest and Mockito."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from onward.proof.testguard.model import (
    DORMANT,
    HELPER,
    MAYBE_SKIP,
    SETUP,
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

_TESTS = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate"}
_ASSERTS = r"(?:[\w.]*(?:Assert\w{0,99}|Mockito)\s*\.\s*)?(?:assert\w*|fail|verify\w*)\s*\("


def _opening(node: Node, group: Unit) -> Opening | None:
    if node.type not in ("class_declaration", "method_declaration"):
        return None
    name, modifiers = child(node, "name"), [each for each in inner(node) if each.type == "modifiers"]
    annotations = {child(each, "name").rpartition(".")[2]: each for part in modifiers for each in inner(part)}
    words = {each.type for part in modifiers for each in part.children}
    parts = [*modifiers, *inner(node.child_by_field_name("body"))]
    if node.type == "class_declaration":
        return Opening(name, DORMANT if "abstract" in words else TEST, parts, is_group=True)
    if any(each.startswith("Before") for each in annotations) or name == "setUp":
        return Opening(name, SETUP, parts)
    if annotations.keys() & _TESTS or (name.startswith("test") and _extends_test_case(node)):
        cases = [each for label, each in annotations.items() if label.endswith("Source")]
        return Opening(name, DORMANT if words & {"private", "static"} else group.rank, parts, cases=cases)
    is_idle = re.fullmatch(r"assert[A-Z]\w*", name) and not inner(node.child_by_field_name("body"))
    return Opening(name, HELPER, parts, marks=[(TRICK, node)] if is_idle and "abstract" not in words else [])


def _extends_test_case(method: Node) -> bool:
    owner = method.parent.parent if method.parent else None
    return bool(owner and child(owner, "superclass").endswith("TestCase"))


def _assertion(node: Node) -> Sequence[Node] | None:
    if node.type == "assert_statement":
        return inner(node)[:1]
    if node.type != "method_invocation" or not re.match(_ASSERTS, text(node)):
        return None
    is_qualified = re.fullmatch(r"[\w.]*(?:Assert\w{0,99}|Mockito)", child(node, "object"))
    return inner(node)[1:] if is_qualified else [node]


def _mark(node: Node) -> str | None:
    if node.type not in ("marker_annotation", "annotation", "method_invocation"):
        return None
    name = child(node, "name").rpartition(".")[2]
    if name in ("Disabled", "Ignore"):
        return SKIP
    if re.match(r"(?:Dis|En)abled[A-Z]|assum(?:e|ing)[A-Z]", name) or (
        name == "Test" and "expected" in text(node)
    ):
        return MAYBE_SKIP
    return TRICK if "".join(text(node).split()) == "System.exit(0)" else None


def _swallows(node: Node) -> Node | None:
    for each in inner(node) if node.type.startswith("try") else ():
        caught = each.type == "catch_clause" and re.search(
            r"Assertion|Throwable|\bError\b", text(inner(each)[0])
        )
        if caught and not re.search(r"\bthrow\b|\bfail\(", text(each)):
            return node.child_by_field_name("body")
    return None


_BINDINGS = dict.fromkeys(("variable_declarator", "enhanced_for_statement"), ("name", "value"))
DIALECT = Dialect(
    _opening, _assertion, _mark, _swallows, _BINDINGS | {"assignment_expression": ("left", "right")}
)
