"""Source as tokens that no formatter changes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from tree_sitter import Node

from onward.proof.testguard.model import child, text

CALLS = {"call", "call_expression", "method_invocation", "macro_invocation", "new_expression"}
CALLS |= {"object_creation_expression", "await"}
_STRINGS = {"string", "concatenated_string", "string_literal", "interpreted_string_literal"}
_STRINGS |= {"raw_string_literal", "char_literal", "character_literal", "rune_literal", "jsx_text"}
_NUMBERS = {"integer", "float", "number", "int_literal", "float_literal", "integer_literal"}
_NUMBERS |= {"decimal_integer_literal", "decimal_floating_point_literal", "hex_integer_literal"}
_WORDS = {"true", "false", "none", "null", "nil", "undefined", "null_literal", "boolean_literal"}
_GROUPED = {"binary_operator", "boolean_operator", "not_operator", "comparison_operator", "binary_expression"}
_MEMBERS = {
    "attribute": "attribute",
    "keyword_argument": "name",
    "field_access": "field",
    "method_invocation": "name",
}
_TYPED = {"non_null_expression", "as_expression", "satisfies_expression"}
_LAYOUT = {",", ";", "(", ")", "{", "}", "\\", ""}


class Token(NamedTuple):
    """`kind` is `name` for what may be a variable, `literal`, `call`, or "" for the rest."""

    kind: str
    text: str


def tokens(nodes: Iterable[Node]) -> list[Token]:
    found: list[Token] = []
    for node in nodes:
        _add(node, found)
    return found


def key_of(nodes: Iterable[Node]) -> str:
    return " ".join(token.text for token in tokens(nodes) if token.text)


def string_value(node: Node) -> str:
    if node.type == "concatenated_string":
        return "".join(string_value(part) for part in node.named_children if part.type == "string")
    source = text(node).replace("\r\n", "\n")
    if not (match := re.fullmatch(r"""(\w*)#*(\"\"\"|'''|["'`])(.*)\2#*""", source, re.DOTALL)):
        return " ".join(source.split())
    value = re.sub(r"""\\(['"])""", r"\1", match[3])
    if "\\" in value:
        value = re.sub(r"\\[xuU][0-9a-fA-F]+", lambda escape: escape[0].lower(), value)
    if "f" in match[1].lower():  # formatters also format what an f-string holds
        value = re.sub(r"\{[^{}]*\}", lambda field: re.sub(r"[\s'\",()]", "", field[0]), value)
    return re.sub(r"\n[ \t]*", "\n", value)  # moving code indents its long strings too


def _add(node: Node, found: list[Token]) -> None:
    kind = node.type
    if "comment" in kind or kind == "line_continuation":
        return
    if (kind in _STRINGS and node.is_named) or (
        kind == "template_string" and b"${" not in (node.text or b"")
    ):
        pair = parent if (parent := node.parent) and parent.type == "pair" else None
        if pair and pair.children[0] == node and pair.parent and pair.parent.type == "object":
            found.append(Token("", string_value(node)))  # in JavaScript, a key may lose its quotes
            return
        if (value := string_value(node)) or kind != "jsx_text":
            found.append(Token("literal", repr(value)))
        if b"{" in (node.text or b"") and kind != "jsx_text":
            found += [Token("call", "") for part in node.named_children if part.type == "interpolation"]
    elif kind in _NUMBERS and node.is_named:
        found.append(Token("literal", _number(text(node))))
    elif (
        kind in ("unary_operator", "unary_expression")
        and node.children[0].type == "-"
        and node.children[-1].type in _NUMBERS
    ):
        found.append(Token("literal", "-" + _number(text(node.children[-1]))))
    elif kind in _TYPED:
        _add(node.children[0], found)
    elif kind in _WORDS:
        found.append(Token("literal", text(node)))
    elif not node.child_count:
        if (word := text(node)) not in _LAYOUT:
            found.append(
                Token("name" if kind in ("identifier", "shorthand_property_identifier") else "", word)
            )
    else:
        _add_inner(node, found)


def _add_inner(node: Node, found: list[Token]) -> None:
    kind = node.type
    # A chain of one operator means the same with or without its parentheses.
    is_grouped = kind in _GROUPED and not _continues_chain(node)
    member = node.child_by_field_name(_MEMBERS[kind]) if kind in _MEMBERS else None
    if kind in CALLS:
        found.append(Token("call", ""))
    if is_grouped:
        found.append(Token("", "("))
    for each in node.children:
        if kind == "union_type" and each.type == "|":
            continue  # formatters put one before the first member too
        if each == member:
            found.append(Token("", text(each)))
        else:
            _add(each, found)
    if is_grouped:
        found.append(Token("", ")"))


def _continues_chain(node: Node) -> bool:
    parent = node.parent
    while parent and parent.type == "parenthesized_expression":
        parent = parent.parent
    operator = child(node, "operator")
    return bool(parent and operator in ("&&", "||", "and", "or") and child(parent, "operator") == operator)


def _number(source: str) -> str:
    source = source.lower().replace("_", "")
    try:
        return (
            repr(int(source, 0))
            if source.isdigit() or source[:2] == "0x"
            else repr(float(source)).removesuffix(".0")
        )
    except ValueError:
        return source
