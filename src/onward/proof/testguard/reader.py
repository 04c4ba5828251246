"""Reading a test file into units, in any language that has a dialect."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Sequence
from importlib import import_module
from typing import NamedTuple

from tree_sitter import Node

from onward.base import syntax
from onward.base.text import clip, one_line
from onward.proof.testguard import Family, flow, is_collected
from onward.proof.testguard.model import (
    DORMANT,
    HELPER,
    MAYBE_SKIP,
    SETUP,
    SKIP,
    Assertion,
    Dialect,
    Mark,
    Opening,
    Unit,
    child,
    inner,
    text,
)
from onward.proof.testguard.tokens import CALLS, Token, key_of, tokens

# Assertions that take a message after one argument, and after two.
_OF_ONE = r"(?i)assert|(?:assert)?(?:is)?(?:not?)?(?:ok|true|false|null|nil|none|error)"
_OF_TWO = r"(?i)(?:assert)?(?:not|deep|strict|list|dict|count)*(?:equals?|same|is|isnot|in|isinstance)"
_HELPER = r"(?!check_(?:call|output)$)_*(?:assert|check|verify|expect|andExpect)(?![a-z])"


class _Binding(NamedTuple):
    at: int
    value: Node


class _Site(NamedTuple):
    """An assertion or, with `callee`, a call that is one if its function asserts."""

    node: Node
    parts: Sequence[Node]
    hazards: tuple[str, ...]
    callee: str = ""


class Reader:
    """Groups and helpers are read at once. Tests are read by `finish`, which can leave some out."""

    def __init__(self, family: Family, path: str, source: bytes) -> None:
        self.dialect: Dialect = import_module(f"{__package__}.{family.module}").DIALECT
        self.is_collected = is_collected(family, path)
        self.units = [file := Unit(path, "", 1, HELPER, None, is_group=True)]
        self._sites: dict[Unit, list[_Site]] = defaultdict(list)
        self._bindings: dict[Unit, dict[str, list[_Binding]]] = defaultdict(lambda: defaultdict(list))
        self._set_up: set[str] = set()  # variables that a hook assigns for the tests
        self._cases: dict[Unit, Sequence[Node]] = {}
        self._tokens: dict[Node, list[Token]] = {}
        self._unread: dict[Unit, tuple[Opening, tuple[str, ...]]] = {}
        self._exits = 0
        # Equal in two versions of a file, these show that a test and all that it relies on are unchanged.
        self.tests: dict[Unit, Hashable] = {}
        self._helpers: list[tuple[str, Hashable]] = []
        self._visit(
            syntax.parse(syntax.language_of(path) or "", source.removeprefix(b"\xef\xbb\xbf")), file, ()
        )

    @property
    def asserting_helpers(self) -> set[str]:
        helpers = (unit for unit in self.units if unit.rank == HELPER and not unit.is_group)
        return {unit.name for unit in helpers if any(not site.callee for site in self._sites[unit])}

    @property
    def surroundings(self) -> dict[Hashable, list[Hashable]]:
        """All that the tests rely on: helpers, shared values, and their groups' marks."""
        found: dict[Hashable, list[Hashable]] = defaultdict(list)
        for title, content in self._helpers:
            found[self.units[0].path, title].append(content)
        for group in (unit for unit in self.units if unit.is_group):
            found[group.path, group.title, "marks"].append(tuple(mark.key for mark in group.marks))
            for name, bindings in self._bindings[group].items():
                found[group.path, group.title, "value", name] += [each.value.text for each in bindings]
        return found

    def finish(self, helpers: set[str], unchanged: Container[Hashable]) -> list[Unit]:
        """`helpers` names the functions that assert, in any changed file."""
        for unit, (opening, hazards) in self._unread.items():
            if self.tests[unit] not in unchanged:
                self._read(unit, opening, hazards)
        for unit in self.units:
            sites = [site for site in self._sites[unit] if _asserts(site.callee, helpers)]
            unit.assertions = [self._assertion(unit, site) for site in sites]
            cases = tokens(self._cases.get(unit, ()))
            names = {name for each in unit.assertions for name in each.reads}
            fed = self._feeding(unit, names | {token.text for token in cases if token.kind == "name"})
            unit.values = Counter(token.text for token in (*cases, *fed) if token.kind == "literal")
        if self.dialect.last_name_wins:
            latest = {unit.title: unit for unit in self.units}
            for unit in self.units:
                if unit.rank > HELPER and any(latest[each.title] is not each for each in unit.lineage):
                    unit.rank = DORMANT
                elif not unit.is_group and latest[unit.title] is not unit and unit.name in helpers:
                    unit.assertions = []
        return self.units

    def _visit(self, node: Node, unit: Unit, hazards: tuple[str, ...]) -> None:
        kind, dialect = node.type, self.dialect
        if unit.is_group and (opening := dialect.opening(node, unit)):
            return self._open(node, opening, unit, hazards)
        if mark := dialect.mark(node):
            unit.marks.append(_mark(MAYBE_SKIP if mark == SKIP and "condition" in hazards else mark, node))
        if not node.child_count:
            return None
        if (parts := dialect.assertion(node)) is not None:
            self._sites[unit].append(_Site(node, parts, hazards + ("exit",) * self._exits))
            if kind in CALLS or kind in ("await_expression", "member_expression"):
                return self._visit_callbacks(node, unit, hazards)
        elif kind in CALLS:
            unit.calls += 1
            if node.parent and node.parent.type in ("expression_statement", "await", "await_expression"):
                callee = re.split(
                    r"\W", child(node, "function") or child(node, "name") or child(node, "macro")
                )[-1]
                self._sites[unit].append(_Site(node, [node], hazards + ("exit",) * self._exits, callee))
        is_declaring = kind.endswith("parameters") or kind == "as_pattern_target"
        if given := node if is_declaring else node.child_by_field_name("parameter"):
            for token in tokens([given]):
                self._bindings[unit].setdefault(token.text, [])
        if kind in dialect.bindings:
            self._bind(unit, *map(node.child_by_field_name, dialect.bindings[kind]))
            if unit.is_group and kind == "assignment_expression":
                self._set_up.add(child(node, "left"))
        elif kind == "call_expression":
            self._bind(unit, *_iteration(node))
        exits, hidden = self._exits, dialect.swallows(node)
        hazards += flow.hazards(node) if parts is None else ()
        for each in node.named_children:
            self._visit(each, unit, (*hazards, "caught") if each == hidden else hazards)
        if flow.contains_its_exits(node) or parts is not None:
            self._exits = exits
        elif kind in flow.EXITS:
            self._exits += 1
        return None

    def _visit_callbacks(self, node: Node, unit: Unit, hazards: tuple[str, ...]) -> None:
        """An assertion's own calls are part of it. Functions that it is given may hold others."""
        for each in node.named_children:
            if each.type in flow.FUNCTIONS:
                self._visit(each, unit, hazards)
            else:
                self._visit_callbacks(each, unit, hazards)

    def _open(self, node: Node, opening: Opening, parent: Unit, hazards: tuple[str, ...]) -> None:
        rank = opening.rank if self.is_collected else min(opening.rank, DORMANT)
        unit = Unit(
            parent.path, opening.name, node.start_point.row + 1, max(rank, HELPER), parent, opening.is_group
        )
        unit.marks = [_mark(kind, each) for kind, each in opening.marks]
        self.units.append(unit)
        hazards += ("exit",) * self._exits
        if rank > HELPER and not unit.is_group:
            self._unread[unit] = opening, hazards
            sources = tuple(each.text for each in (node, *opening.cases))
            self.tests[unit] = (
                unit.path,
                unit.title,
                rank,
                hazards,
                sources,
                *(mark.key for mark in unit.marks),
            )
            return
        if not unit.is_group:
            self._helpers.append((unit.title, tuple(part.text for part in opening.parts)))
        self._read(unit, opening, hazards)
        if rank == SETUP:
            parent.marks += unit.marks

    def _read(self, unit: Unit, opening: Opening, hazards: tuple[str, ...]) -> None:
        self._cases[unit], exits, self._exits = opening.cases, self._exits, 0
        for part in opening.parts:
            if part.type == "identifier":  # a lone parameter
                self._bindings[unit].setdefault(text(part), [])
            self._visit(part, unit, hazards)
        self._exits = exits
        if not unit.is_group:
            every = tokens([*opening.parts, *opening.cases])
            unit.mentions = {token.text for token in every if token.kind != "literal"}
            unit.literals = Counter(token.text for token in every if token.kind == "literal")

    def _bind(self, unit: Unit, target: Node | None, value: Node | None) -> None:
        if target and value:
            names = [token.text for token in tokens([target]) if token.kind == "name"]
            for name in names if "." not in text(target) and "[" not in text(target).lstrip("([") else ():
                self._bindings[unit][name].append(_Binding(value.end_byte, value))

    def _assertion(self, unit: Unit, site: _Site) -> Assertion:
        """Local names are numbered, so that renaming one changes nothing."""
        found, local, order = tokens(site.parts), self._bindings[unit], dict[str, int]()
        found = found[: len(found) - len(tokens(_message(site.node)))] if not site.callee else found
        words = [
            f"${order.setdefault(token.text, len(order))}"
            if token.kind == "name" and (token.text in local or token.text in self._set_up)
            else token.text
            for token in found
        ]
        operands = [] if site.node.has_error else tokens(_operands(site.parts))
        has_values = any(token.kind for token in operands)  # an assertion about types has none
        shape = [
            "_" if token.kind == "literal" or word[0] in "$[]:" else word
            for token, word in zip(found, words, strict=True)
            if word
        ]
        return Assertion(
            " ".join(filter(None, words)),
            one_line(text(site.node)),
            site.node.start_point.row + 1,
            Counter(site.hazards),
            has_values and not site.callee and self._is_constant(unit, operands, site.node.start_byte),
            frozenset(token.text for token in found if token.kind == "name"),
            re.sub(r"\b_(?: _\b)+", "_", " ".join(shape)),
            Counter(token.text for token in found if token.kind == "literal"),
        )

    def _is_constant(self, unit: Unit, found: list[Token], at: int) -> bool:
        """Whether the tokens hold only literals, and names that were last given only those."""
        for token in found:
            if token.kind == "call":
                return False
            if token.kind == "name":
                earlier = [each for each in self._bindings[unit].get(token.text, ()) if each.at < at]
                if not earlier or not self._is_constant(
                    unit, self._value(earlier[-1]), earlier[-1].value.start_byte
                ):
                    return False
        return True

    def _feeding(self, unit: Unit, names: set[str]) -> list[Token]:
        """The tokens of all that is assigned to `names`, to the names in that, and so on."""
        queue, found, seen = list(names), list[Token](), set[Node]()
        for name in queue:  # the list grows as it is read
            scopes = (self._bindings[scope] for scope in reversed(unit.lineage))
            for binding in next((scope[name] for scope in scopes if name in scope), ()):
                if binding.value not in seen:
                    seen.add(binding.value)
                    found += (value := self._value(binding))
                    fresh = {token.text for token in value if token.kind == "name"} - names
                    names |= fresh
                    queue += fresh
        return found

    def _value(self, binding: _Binding) -> list[Token]:
        if binding.value not in self._tokens:
            self._tokens[binding.value] = tokens([binding.value])
        return self._tokens[binding.value]


def _asserts(callee: str, helpers: set[str]) -> bool:
    """A helper in a file that did not change is known only by its name."""
    return not callee or callee in helpers or bool(re.match(_HELPER, callee))


def _message(call: Node) -> list[Node]:
    """The last arguments of an assertion, if they only say what a failure means."""
    given = inner(call.child_by_field_name("arguments"))
    name = (child(call, "function") or child(call, "name")).rpartition(".")[2]
    count = 1 if re.fullmatch(_OF_ONE, name) else 2 if re.fullmatch(_OF_TWO, name) else 0
    if not count or len(given) <= count or (call.type == "method_invocation" and "string" in given[0].type):
        return []  # JUnit 4 puts its message first
    rest = given[count + (text(given[0]) == "t") :]
    return rest if rest and re.match(r"""msg\s*=|f?['"`]""", text(rest[0])) else []


def _iteration(call: Node) -> tuple[Node | None, Node | None]:
    """The two sides of `ROWS.forEach(ROW => ...)`."""
    callee = call.child_by_field_name("function")
    if callee and child(callee, "property") == "forEach":
        for given in inner(call.child_by_field_name("arguments")):
            row = given.child_by_field_name("parameters") or given.child_by_field_name("parameter")
            return row, callee.child_by_field_name("object")
    return None, None


def _operands(parts: Sequence[Node]) -> list[Node]:
    """What an asserting call is given, without the names of the assertion itself."""
    found = []
    for part in parts:
        if not re.match(
            r"(?:await\s+)?(?:(?:self|t)\.)?(?:assert|expect|require|Assert|debug_assert)(?![a-z])",
            text(part),
        ):
            found.append(part)
        elif part.type not in ("identifier", "property_identifier"):
            for each in inner(part):
                is_given = each.type in ("arguments", "argument_list", "token_tree")
                found += inner(each) if is_given else _operands([each]) if each.child_count else []
    return found


def _mark(kind: str, node: Node) -> Mark:
    """Rewording the reason leaves it the same mark."""
    key = key_of([node]) or text(node).strip()
    key = re.sub(r"""reason = (['"]).*?\1""", "", key) if kind != SKIP else re.sub(r"""(['"]).*\1""", "", key)
    return Mark(kind, key, clip(one_line(text(node)), 80), node.start_point.row + 1)
