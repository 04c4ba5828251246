"""pytest and unittest."""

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

_ASSERTS = r"(?:^|\.)(?:assert\w+|fail|raises|warns|deprecated_call)$"
_SKIPS = r"(?:^|\.)(?:skip|xfail|skipTest|SkipTest|expectedFailure)$"
_MAYBE_SKIPS = r"(?:^|\.)(?:skipif|skipIf|skipUnless|importorskip)$"
_EXITS = ("sys.exit", "os._exit", "pytest.exit", "exit", "quit")


def _opening(node: Node, group: Unit) -> Opening | None:
    definition = node.child_by_field_name("definition") if node.type == "decorated_definition" else node
    if not definition or definition.type not in ("function_definition", "class_definition"):
        return None
    name, decorators = child(definition, "name"), inner(node)[:-1] if definition != node else []
    cases = [case for each in decorators for case in _cases(each)]
    parts = [*decorators, *(each for each in inner(definition) if each.type in ("parameters", "block"))]
    if definition.type == "class_definition":
        is_found = name.startswith("Test") or child(definition, "superclasses") not in ("", "()", "(object)")
        is_found &= not re.search(
            r"(?m)^[ \t]+def __init__\(self\)", text(definition)
        ) or not name.startswith("Test")
        return Opening(name, TEST if is_found else DORMANT, parts, is_group=True, cases=cases)
    said = " ".join(map(text, decorators))
    if re.match(r"(?i)(?:async)?set_?up", name) or "autouse" in said:
        return Opening(name, SETUP, parts, cases=cases)
    rank = min(TEST, group.rank if group.parent else TEST) if name.startswith("test") else HELPER
    marks = (
        [(TRICK, definition.children[1])]
        if re.fullmatch(r"assert[A-Z]\w*|fail", name) and _is_idle(definition)
        else []
    )
    return Opening(
        name, HELPER if "fixture" in said and "usefixtures" not in said else rank, parts, False, cases, marks
    )


def _cases(decorator: Node) -> list[Node]:
    """The values that it gives a test, without the names of the parameters or of the cases."""
    call = inner(decorator)[0] if inner(decorator) else decorator
    if child(call, "function").endswith("parametrize"):
        given = inner(call.child_by_field_name("arguments"))
        given = given[bool(given) and given[0].type != "keyword_argument" :]
        return [each for each in given if child(each, "name") not in ("ids", "argnames")]
    return [decorator] if re.search(r"parameterized|params *=", text(decorator)) else []


def _is_idle(function: Node) -> bool:
    return not re.search(r"assert|raise|fail", child(function, "body"))


def _assertion(node: Node) -> Sequence[Node] | None:
    if node.type == "assert_statement":
        return inner(node)[:1]
    if node.type == "raise_statement" and text(node).startswith("raise AssertionError"):
        return node.children[:1]
    if node.type == "call" and re.search(_ASSERTS, child(node, "function")):
        # What `raises` wraps is part of what it asserts.
        if (item := node.parent) and item.type == "as_pattern":
            item = item.parent
        statement = item.parent.parent if item and item.type == "with_item" and item.parent else None
        return [node, *inner(statement.child_by_field_name("body"))[-1:]] if statement else [node]
    return None


def _mark(node: Node) -> str | None:
    if node.type == "assignment":
        target = child(node, "left")
        is_off = target.endswith("__test__") and child(node, "right") != "True"
        return SKIP if is_off else TRICK if re.search(r"\.(?:assert[A-Z]\w*|raises|fail)$", target) else None
    if node.type in ("call", "attribute", "identifier"):
        name = child(node, "function") or text(node)
        if name in _EXITS:
            return TRICK if child(node, "arguments") in ("()", "(0)") and not _is_for_script(node) else None
        if ("kip" in name or "ail" in name) and (node.type == "call" or _is_applied(node)):
            is_runners = "." not in name or re.match(r"pytest|unittest|mark|self|cls", name)
            if is_runners and re.search(_SKIPS, name):
                return SKIP
            return MAYBE_SKIP if re.search(_MAYBE_SKIPS, name) else None
    return None


def _is_for_script(node: Node) -> bool:
    while node.parent and node.parent.parent:
        node = node.parent
    return child(node, "condition").startswith("__name__==")


def _is_applied(node: Node) -> bool:
    """A mark needs no call as a decorator, when raised, or as `pytest.mark.NAME`."""
    around = parent.type if (parent := node.parent) else ""
    is_marker = node.type == "attribute" and child(node, "object").endswith("mark")
    return around in ("decorator", "raise_statement") or (is_marker and around != "call")


def _swallows(node: Node) -> Node | None:
    if node.type == "try_statement":
        handlers = [each for each in inner(node) if each.type == "except_clause"]
        broad = (
            each
            for each in handlers
            if re.match(r"except\s*+(?::|.*(?:Assertion|\bException|Base))", text(each))
        )
        if any(not re.search(r"\braise\b|\bfail\(", text(each)) for each in broad):
            return node.child_by_field_name("body")
    elif node.type == "with_statement" and re.search(
        r"suppress|aises\(.{0,500}(?:Assert|\bException)", text(inner(node)[0])
    ):
        return node.child_by_field_name("body")
    return None


_BINDINGS = dict.fromkeys(("assignment", "for_statement", "for_in_clause"), ("left", "right"))
DIALECT = Dialect(_opening, _assertion, _mark, _swallows, _BINDINGS, last_name_wins=True)
