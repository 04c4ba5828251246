"""What the guard knows of a test, and what a language must say about its syntax."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tree_sitter import Node

# A dormant test looks like one, but the runner does not collect it by itself. A mixin's tests are such.
HELPER, DORMANT, TEST = range(3)
SKIP, MAYBE_SKIP, FOCUS, TRICK = "skip", "conditional skip", "focus", "trick"
SETUP = -1  # a function that the runner calls around every test in its group


class Assertion(NamedTuple):
    """`key` is the same however it is formatted. `hazards` are the reasons why it might not count.

    `shape` is the key with one blank for each run of `literals` and local names.
    """

    key: str
    text: str
    line: int
    hazards: Counter[str]
    is_constant: bool
    reads: frozenset[str]
    shape: str
    literals: Counter[str]


class Mark(NamedTuple):
    """Something that keeps tests from running or from failing."""

    kind: str
    key: str
    text: str
    line: int


class Unit:
    """A test, a helper, or a group of them: a file, class, module or `describe`."""

    def __init__(
        self, path: str, name: str, line: int, rank: int, parent: Unit | None, is_group: bool
    ) -> None:
        self.path, self.name, self.line, self.rank, self.is_group = path, name, line, rank, is_group
        self.parent = parent
        self.lineage: list[Unit] = [*(parent.lineage if parent else ()), self]
        self.title = "::".join(unit.name for unit in self.lineage[1:]) or "the file"
        self.assertions: list[Assertion] = []
        self.marks: list[Mark] = []
        self.mentions: set[str] = set()
        self.literals: Counter[str] = Counter()
        self.values: Counter[str] = Counter()  # the literals that reach its assertions
        self.calls = 0


class Opening(NamedTuple):
    """A node that begins a unit. `parts` are read as its content, and `cases` hold its parameters."""

    name: str
    rank: int
    parts: Sequence[Node]
    is_group: bool = False
    cases: Sequence[Node] = ()
    marks: Sequence[tuple[str, Node]] = ()


class Dialect(NamedTuple):
    """One language. The sets hold node types; `bindings` gives the fields of an assignment's two sides."""

    opening: Callable[[Node, Unit], Opening | None]
    assertion: Callable[[Node], Sequence[Node] | None]  # the parts that decide, if the node asserts
    mark: Callable[[Node], str | None]  # the kind, if the node is a mark
    swallows: Callable[[Node], Node | None]  # the child whose failures the node hides
    bindings: dict[str, tuple[str, str]]
    last_name_wins: bool = False


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def child(node: Node, name: str) -> str:
    """A field's text, with no spaces."""
    return "".join(text(node.child_by_field_name(name)).split())


def inner(node: Node | None) -> list[Node]:
    return [each for each in node.named_children if "comment" not in each.type] if node else []
