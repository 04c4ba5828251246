"""Editing JSON that may have comments and trailing commas. Every byte outside the edit stays."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Path = Sequence[str | int]

_TOKEN = re.compile(
    r'(?P<blank>[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)|/\*.*|"(?:[^"\\\n]|\\.)*+"?|[\w.+-]+|.',
    re.DOTALL,
)
_CLOSERS = {"{": "}", "[": "]"}
_MAX_DEPTH = 100


class Node(NamedTuple):
    start: int
    end: int
    value: Any
    members: list[Member]


class Member(NamedTuple):
    key: str | int
    start: int  # of the key, in an object
    node: Node
    comma: int | None  # where the comma after it is


def get(text: str, path: Path = ()) -> Any:
    """The value at `path`, or None. Text that is not JSON raises `json.JSONDecodeError`."""
    node, rest = _nearest(text, path)
    return None if rest else node.value


def is_empty(text: str, path: Path) -> bool:
    """Whether there is an object or array at `path` that holds nothing, not even a comment."""
    node, rest = _nearest(text, path)
    return not rest and "".join(text[node.start : node.end].split()) in ("{}", "[]")


def put(text: str, path: Path, value: object) -> str:
    """Set a value, making the objects above it. The index after an array's last one adds to it."""
    node, rest = _nearest(text, path)
    if not rest:
        return text[: node.start] + _dumped(text, value, _indent_at(text, node.start)) + text[node.end :]
    for key in reversed(rest[1:]):
        value = {key: value} if isinstance(key, str) else [value]
    if not isinstance(node.value, dict if isinstance(rest[0], str) else list):
        kind = "an object" if isinstance(rest[0], str) else "an array"
        raise json.JSONDecodeError(f"Expecting {kind}", text, node.start)
    newline, outer = _newline(text), _indent_at(text, node.start)
    last = node.members[-1] if node.members else None
    is_on_own_line = last and "\n" in text[node.start : last.start]
    indent = _indent_at(text, last.start) if last and is_on_own_line else outer + _unit(text)
    entry = (f"{json.dumps(rest[0])}: " if isinstance(rest[0], str) else "") + _dumped(text, value, indent)
    before = text[: node.end - 1].rstrip()
    gap = text[len(before) : node.end - 1]
    if last and last.comma is None:
        before = before[: last.node.end] + "," + before[last.node.end :]
    elif last:
        entry += ","
    return (
        before + newline + indent + entry + (gap if "\n" in gap else newline + outer) + text[node.end - 1 :]
    )


def drop(text: str, path: Path) -> str:
    """Remove a member, with one comma and the blank space before it."""
    parent, rest = _nearest(text, path[:-1])
    found = [at for at, member in enumerate(parent.members) if member.key == path[-1]]
    if rest or not found:
        return text
    member = parent.members[found[-1]]
    comma = member.comma if member.comma is not None or not found[-1] else parent.members[-2].comma
    start = len(text[: member.start].rstrip())
    if text[member.node.end :].lstrip(" \t,")[:1] not in "\r\n":
        start = member.start  # what follows on this line must not join a comment on the line above
    cuts = [(start, member.node.end), *([] if comma is None else [(comma, comma + 1)])]
    for start, end in sorted(cuts, reverse=True):
        text = text[:start] + text[end:]
    return text


def _nearest(text: str, path: Path) -> tuple[Node, Path]:
    """The deepest node on the way to `path`, and the part of the path that is left."""
    tokens = _tokens(text)
    node = _parse(text, tokens, next(tokens), 0)
    if (extra := next(tokens))[0]:
        raise json.JSONDecodeError("Extra data", text, extra[1])
    for depth, key in enumerate(path):
        found = [member.node for member in node.members if member.key == key]
        if not found:
            return node, path[depth:]
        node = found[-1]  # of two equal keys, the hosts read the last
    return node, ()


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    yield from ((match[0], match.start()) for match in _TOKEN.finditer(text) if not match["blank"])
    while True:
        yield "", len(text)


def _parse(text: str, tokens: Iterator[tuple[str, int]], first: tuple[str, int], depth: int) -> Node:
    opener, start = first
    if opener not in _CLOSERS or depth > _MAX_DEPTH:
        try:
            return Node(start, start + len(opener), json.loads(opener), [])
        except ValueError:
            raise json.JSONDecodeError("Expecting a value", text, start) from None
    members: list[Member] = []
    token = next(tokens)
    while token[0] != _CLOSERS[opener]:
        if members and members[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting , or {_CLOSERS[opener]}", text, token[1])
        key, begins = len(members), token[1]
        if opener == "{":
            key = _parse(text, tokens, token, depth + 1).value
            if not isinstance(key, str) or next(tokens)[0] != ":":
                raise json.JSONDecodeError("Expecting a name in quotes and a colon", text, begins)
            token = next(tokens)
        node, token = _parse(text, tokens, token, depth + 1), next(tokens)
        members.append(Member(key, begins, node, token[1] if token[0] == "," else None))
        token = next(tokens) if token[0] == "," else token
    values = {member.key: member.node.value for member in members}
    return Node(start, token[1] + 1, values if opener == "{" else list(values.values()), members)


def _dumped(text: str, value: object, indent: str) -> str:
    return json.dumps(value, indent=_unit(text)).replace("\n", _newline(text) + indent)


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(text: str) -> str:
    indented = re.search(r'\n([ \t]+)"', text)
    return indented[1] if indented else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
