"""Control flow that can keep an assertion from running, by the node types of all the grammars."""

from __future__ import annotations

import re

from tree_sitter import Node

from onward.proof.testguard.model import text

_CONDITIONS = {
    "if_statement",
    "if_expression",
    "while_statement",
    "while_expression",
    "match_arm",
    "case_clause",
}
_CONDITIONS |= {
    "conditional_expression",
    "ternary_expression",
    "switch_case",
    "expression_case",
    "switch_block",
}
_CONDITIONS |= {"except_clause", "catch_clause", "boolean_operator", "binary_expression"}
_LOOPS = {"for_statement", "for_in_statement", "for_expression", "enhanced_for_statement"}
FUNCTIONS = {
    "function_definition",
    "lambda",
    "function_declaration",
    "function_expression",
    "arrow_function",
}
FUNCTIONS |= {
    "func_literal",
    "closure_expression",
    "function_item",
    "lambda_expression",
    "method_declaration",
}
FUNCTIONS |= {"method_definition", "generator_function"}
EXITS = {"return_statement", "return_expression", "continue_statement", "break_statement"}
_EMPTY_LOOP = r"\b(?:in|of|range) *(?:\[\]|\(\)|range\(0\)|0\b(?!\.\.)|0\.\.0\b)|< *0 *;"


def hazards(node: Node) -> tuple[str, ...]:
    """Why what the node holds might not run."""
    kind = node.type
    if kind in _CONDITIONS:
        return ("condition",)
    if kind in _LOOPS and (body := node.child_by_field_name("body")):
        header = (node.text or b"")[: body.start_byte - node.start_byte].decode(errors="replace")
        return ("condition",) * bool(re.search(_EMPTY_LOOP, header))
    if kind in FUNCTIONS and node.parent:
        if node.parent.type not in ("arguments", "argument_list"):
            return ("nested",) * (node.parent.type != "call_expression")
        return ("nested",) * text(node.parent.parent).startswith(("setTimeout", "setImmediate"))
    return ()


def contains_its_exits(node: Node) -> bool:
    """Whether the code after the node runs, whatever exit is taken inside it."""
    return node.type in FUNCTIONS or (node.type in _LOOPS and not re.search(rb"\breturn\b", node.text or b""))
