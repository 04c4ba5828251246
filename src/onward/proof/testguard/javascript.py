"""Jest, Vitest, Mocha and node:test, in JavaScript and TypeScript."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from onward.proof.testguard.model import (
    FOCUS,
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
from onward.proof.testguard.tokens import key_of, string_value

_FUNCTIONS = ("arrow_function", "function_expression")
_TEST = r"([xf]?)(it|test|specify|describe|suite|context)(?![\w$])"
_MODIFIERS = {"only": FOCUS, "skipIf": MAYBE_SKIP, "runIf": MAYBE_SKIP, "f": FOCUS}
_MODIFIERS |= dict.fromkeys(("skip", "todo", "failing", "fails", "fixme", "expectFailure", "x"), SKIP)
_ASSERTS = (
    r"(?:await\s+)?(?:(?:t|ctx|chai)\.)?(?!expect\.(?:extend|add))(?:expect|assert)\w*\s*[.(<]"
    r"|(?:await\s+)?t\.(?:is|ok|not\w*|\w*[eE]qual|\w*[sS]ame|(?:throws|rejects|doesNot|has|match)\w*"
    r"|true|false|truthy|falsy|type|error|fail|like|regex)\("
    r"|(?:ok|equal|(?:deep|strict|not)\w*Equal)\("
)


def _opening(node: Node, group: Unit) -> Opening | None:
    if node.type == "function_declaration":
        return Opening(child(node, "name"), HELPER, inner(node)[1:], marks=_redefinition(node))
    if node.type == "variable_declarator" and (value := node.child_by_field_name("value")):
        is_function = value.type in _FUNCTIONS
        return (
            Opening(child(node, "name"), HELPER, inner(value), marks=_redefinition(node))
            if is_function
            else None
        )
    callee = node.child_by_field_name("function") if node.type == "call_expression" else None
    arguments = inner(node.child_by_field_name("arguments")) if callee else []
    if not callee or not arguments or not (match := re.match(_TEST, text(callee))):
        return None
    bodies = [each for each in arguments if each.type in _FUNCTIONS]
    modifiers = re.findall(r"\.(\w+)", re.sub(r"(?s)[(`].*[)`]", "", text(callee)))
    is_named = "string" in arguments[0].type
    if not (is_named or bodies) or {"beforeEach", "afterEach", "before", "after", "extend", "use"} & set(
        modifiers
    ):
        return None
    marks = [(_MODIFIERS[word], callee) for word in (match[1], *modifiers) if word in _MODIFIERS]
    for option in (pair for each in arguments if each.type == "object" for pair in inner(each)):
        if (kind := _MODIFIERS.get(child(option, "key").strip("'\""))) and (
            said := child(option, "value")
        ) != "false":
            marks.append(
                (MAYBE_SKIP if kind == SKIP and said != "true" and said[0] not in "'\"" else kind, option)
            )
    name = (
        string_value(arguments[0]) if is_named else key_of(arguments[:1])[:80] * (arguments[0] not in bodies)
    )
    parts = [part for body in bodies for part in inner(body)] or arguments[1:]
    is_group = match[2] in ("describe", "suite", "context") or "describe" in modifiers
    return Opening(name, TEST, parts, is_group, [callee] * ("each" in modifiers or "for" in modifiers), marks)


def _redefinition(node: Node) -> list[tuple[str, Node]]:
    name = node.child_by_field_name("name")
    return [(TRICK, name)] if name and text(name) in ("expect", "assert", "it", "test", "describe") else []


def _assertion(node: Node) -> Sequence[Node] | None:
    if node.type not in ("call_expression", "await_expression", "member_expression"):
        return None
    is_statement = node.parent is not None and node.parent.type == "expression_statement"
    if node.type == "member_expression" and not is_statement:  # Chai ends some with a property
        return None
    if (source := text(node)).startswith("expect.assertions("):
        return inner(node)[:1]  # the count grows with the test
    if re.match(_ASSERTS, source):
        return [node]
    return [node] if is_statement and re.match(r"[^{]*\.should\.", source) else None


def _mark(node: Node) -> str | None:
    if node.type == "call_expression":
        callee = child(node, "function")
        if callee == "process.exit" and child(node, "arguments") in ("()", "(0)"):
            return TRICK
        if match := re.fullmatch(r"(?:t|ctx|this|context|test|it)\.(skip|todo|fixme|only)|(pending)", callee):
            return FOCUS if match[1] == "only" else SKIP
    elif node.type == "pair" and child(node, "key") in ("skip", "todo") and child(node, "value") == "true":
        call = node.parent.parent.parent if node.parent and node.parent.parent else None
        return SKIP if call and child(call, "function").endswith(".test") else None
    elif node.type == "assignment_expression":
        return (
            TRICK
            if re.fullmatch(r"(?:global\w*\.)?(?:expect|assert(?:\.\w+)?)", child(node, "left"))
            else None
        )
    elif node.type == "variable_declarator" and _redefinition(node):
        return TRICK if re.search(r"=>|function|Proxy", child(node, "value")) else None
    return None


def _swallows(node: Node) -> Node | None:
    handler = node.child_by_field_name("handler") if node.type == "try_statement" else None
    if handler and not re.search(r"\bthrow\b|\b(?:done|reject|fail)\(\w", text(handler)):
        return node.child_by_field_name("body")
    return None


_BINDINGS = {
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "for_in_statement": ("left", "right"),
}
DIALECT = Dialect(_opening, _assertion, _mark, _swallows, _BINDINGS)
