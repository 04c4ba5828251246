"""Rust's `#[test]` functions, in test modules and under tests/."""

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

_TEST = r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b"
_ASSERT = r"(?:\w+::)*(?:debug_|prop_)?assert\w*"
# How many arguments decide. The rest are the message.
_DECIDING = {"assert": 1, "assert_eq": 2, "assert_ne": 2}


def _opening(node: Node, group: Unit) -> Opening | None:
    if node.type not in ("function_item", "mod_item", "macro_definition"):
        return None
    name, attributes = child(node, "name"), _attributes(node)
    said = ["".join(text(each).split()) for each in attributes]
    marks = [
        (kind, each) for each, words in zip(attributes, said, strict=True) if (kind := _attribute_mark(words))
    ]
    body = node.child_by_field_name("body")
    is_for_tests = any(re.match(r"#\[cfg\(.*(?<!not\()\btest\b", each) for each in said) or group.rank == TEST
    if node.type == "mod_item":
        # `mod tests;` is all that makes the tests in that file run.
        return Opening(name, TEST if is_for_tests else HELPER, inner(body or node), bool(body), marks=marks)
    if node.type == "macro_definition":
        return Opening(name, HELPER, [], marks=[(TRICK, inner(node)[0])] * (name in _DECIDING))
    if any(re.match(_TEST, each) for each in said):
        cases = [each for each, words in zip(attributes, said, strict=True) if "case" in words]
        return Opening(name, TEST, inner(body), cases=cases, marks=marks)
    # The assertions of the code under test are not the guard's business.
    is_helper = is_for_tests or re.search(r"(^|/)tests?(/|\.rs)", group.path)
    return Opening(name, HELPER, inner(body) if is_helper else [])


def _attributes(node: Node) -> list[Node]:
    found = []
    while (before := node.prev_named_sibling) and (
        before.type == "attribute_item" or "comment" in before.type
    ):
        found += [before] * (before.type == "attribute_item")
        node = before
    return found


def _attribute_mark(words: str) -> str | None:
    if words.startswith("#[ignore"):
        return SKIP
    is_condition = re.match(r"#!?\[(?:cfg\((?!test\))|cfg_attr\(.*ignore|should_panic)", words)
    return MAYBE_SKIP if is_condition else None  # a new test may expect a panic


def _assertion(node: Node) -> Sequence[Node] | None:
    if node.type != "macro_invocation" or not re.fullmatch(_ASSERT, name := child(node, "macro")):
        return None
    words = inner(node)[-1].children
    commas = [at for at, word in enumerate(words) if word.type == ","]
    count = _DECIDING.get(name, len(words))
    is_message = len(commas) >= count and words[commas[count - 1] + 1].type == "string_literal"
    return [inner(node)[0], *words[: commas[count - 1] if is_message else None]]


def _mark(node: Node) -> str | None:
    if node.type == "inner_attribute_item":
        return _attribute_mark("".join(text(node).split()))
    is_exit = node.type == "call_expression" and child(node, "function").endswith("process::exit")
    return TRICK if is_exit and child(node, "arguments") == "(0)" else None


def _swallows(node: Node) -> Node | None:
    is_catch = node.type == "call_expression" and child(node, "function").endswith("catch_unwind")
    return node.child_by_field_name("arguments") if is_catch else None


_BINDINGS = dict.fromkeys(("let_declaration", "for_expression"), ("pattern", "value"))
_BINDINGS |= {"const_item": ("name", "value"), "assignment_expression": ("left", "right")}
DIALECT = Dialect(_opening, _assertion, _mark, _swallows, _BINDINGS)
