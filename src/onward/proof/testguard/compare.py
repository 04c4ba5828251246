"""Comparing the units of all changed test files at once, so that a test may move between them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from fnmatch import fnmatchcase

from onward.base.globs import matcher
from onward.base.text import clip, some
from onward.proof.pins import Finding
from onward.proof.testguard import Versions, family_of
from onward.proof.testguard.model import FOCUS, HELPER, MAYBE_SKIP, TEST, TRICK, Assertion, Mark, Unit
from onward.proof.testguard.reader import Reader

_NOTHING = {"", "self", "pass", "...", "@", "Test", "public", "return"}  # the words of an empty test
_EXIT = r"(?:sys\.|(?:std::)?process(?:\.|::))?exit\(0?\)"
_HAZARDS = {
    "exit": "comes after a new early exit",
    "condition": "now runs only under a condition",
    "caught": "now has its failure caught",
    "nested": "is now in a function that may never be called",
}


def compare(sources: Versions, declared: Sequence[Sequence[str]]) -> list[Finding]:
    """`declared` holds the (glob, test name) pairs that may change."""
    try:
        return _compare(sources, declared)
    except RecursionError:
        if len(sources) == 1:
            return [Finding("test", "too-large", path, 0, "nested too deeply to compare") for path in sources]
        return [finding for path, pair in sources.items() for finding in compare({path: pair}, declared)]


def _compare(sources: Versions, declared: Sequence[Sequence[str]]) -> list[Finding]:
    readers: tuple[list[Reader], list[Reader]] = ([], [])
    for path, pair in sources.items():
        family = family_of(path)
        assert family
        for side, source in zip(readers, pair, strict=True):
            if source:
                side.append(Reader(family, path, source))
    helpers = {name for side in readers for reader in side for name in reader.asserting_helpers}
    unchanged = _unchanged(*readers)
    old, new = ([unit for reader in side for unit in reader.finish(helpers, unchanged)] for side in readers)

    def is_declared(unit: Unit) -> bool:
        names = [unit.title, *(each.name for each in unit.lineage[1:])]
        return any(
            matcher([glob])(unit.path) and any(name == wanted or fnmatchcase(name, wanted) for name in names)
            for glob, wanted in declared
        )

    return [finding for unit, finding in _Comparison(old, new).findings() if not is_declared(unit)]


def _unchanged(old: list[Reader], new: list[Reader]) -> set[Hashable]:
    """The tests that need no reading. If anything that tests rely on has changed, all do."""
    was, now = (
        {key: value for reader in side for key, value in reader.surroundings.items()} for side in (old, new)
    )
    if any(now.get(key) != value for key, value in was.items()):
        return set()
    before, after = map(_namesakes, (old, new))
    return {test for place, tests in before.items() if after.get(place) == tests for test in tests}


def _namesakes(readers: list[Reader]) -> dict[tuple[str, str], list[Hashable]]:
    found = defaultdict(list)
    for reader in readers:
        for unit, test in reader.tests.items():
            found[unit.path, unit.title].append(test)
    return found


class _Comparison:
    def __init__(self, old: list[Unit], new: list[Unit]) -> None:
        self.old, self.new = old, new
        self.heirs = _pair(old, new)
        self.former = {heir: unit for unit, heir in self.heirs.items()}
        self.helpers: dict[str, list[Unit]] = defaultdict(list)
        for unit in new:
            if unit.rank == HELPER and not unit.is_group:
                self.helpers[unit.name].append(unit)
        # Where each assertion is new: a test may have been split, or merged into another.
        self.gained: dict[str, list[Unit]] = defaultdict(list)
        self.shapes: dict[str, list[tuple[Unit, Assertion]]] = defaultdict(list)
        self.new_values: dict[Unit, Counter[str]] = {}
        for unit in (each for each in new if each.rank > HELPER):
            former = self.former.get(unit)
            gained = _keys(unit) - _keys(former) if former else _keys(unit)
            for key in gained:
                self.gained[key].append(unit)
            self.new_values[unit] = unit.values - former.values if former else unit.values.copy()
            for assertion in unit.assertions if self.new_values[unit] else ():
                if assertion.key in gained and "$" in assertion.key:
                    self.shapes[assertion.shape].append((unit, assertion))
        self.old_marks = {mark.key for unit in old for mark in unit.marks}

    def findings(self) -> Iterator[tuple[Unit, Finding]]:
        for unit in self.old:
            yield from ((unit, finding) for finding in self._losses(unit, self.heirs.get(unit)))
        for unit in self.new:
            yield from ((unit, finding) for finding in self._additions(unit, self.former.get(unit)))

    def _losses(self, unit: Unit, heir: Unit | None) -> Iterator[Finding]:
        if heir and heir.rank < unit.rank and not unit.is_group:
            yield _finding("test-hidden", heir, heir.line, "is no longer a test that the runner finds")
            return
        if not heir and unit.rank == HELPER and not unit.is_group:
            return  # whatever called it is judged
        homes = self._reach(heir) if heir else []
        spare = Counter(each.key for home in homes for each in home.assertions)
        missing = []
        for assertion in unit.assertions:
            if spare[assertion.key] > 0:
                spare[assertion.key] -= heir is not None and not self._is_lent(assertion, homes)
            elif hosts := [each for each in self.gained.get(assertion.key, ()) if each.rank >= unit.rank]:
                homes += [each for each in hosts if each not in homes]
            elif host := self._parametrized(unit, assertion):
                homes += [host] * (host not in homes)
            else:
                missing.append(assertion)
        if not heir and not unit.is_group and (missing or not unit.assertions):
            yield _finding("test-deleted", unit, unit.line, "was deleted")
            return
        yield from _changed(unit, heir, missing)
        yield from _disarmed(unit, homes)
        had = {mark.key for mark in _marks(unit)}
        for home in homes if unit.rank > HELPER and not unit.is_group else ():
            for mark in _marks(home) if home.rank > HELPER else home.marks:
                if mark.key not in had and (home.rank > HELPER or mark.key not in self.old_marks):
                    yield _marked(home.path, mark)
        kept = sum((home.values | home.literals for home in homes), Counter[str]())
        lent = {value for home in homes if home is not heir for value in home.values | home.literals}
        if not missing and homes and (lost := [each for each in unit.values - kept if each not in lent]):
            values = some([clip(value, 30) for value in lost])
            yield _finding("values-changed", homes[0], homes[0].line, f"no longer tests with {values}")

    def _parametrized(self, unit: Unit, was: Assertion) -> Unit | None:
        """The test that asserts the same, with the literals now in a table or a variable. Each counts once."""
        for host, now in self.shapes.get(was.shape, ()):
            moved, spare = was.literals - now.literals, self.new_values[host]
            spare = spare if self.former.get(host) is unit else spare - unit.values
            is_same = moved and moved <= spare and now.literals <= was.literals
            if is_same and host.rank >= unit.rank and not _cause(was, now):
                self.new_values[host] -= moved
                return host
        return None

    def _additions(self, unit: Unit, former: Unit | None) -> Iterator[Finding]:
        """A new test may be skipped under a condition. It may not be hollow, or silence others."""
        had = {mark.key for mark in (_marks(former) if former else ())}
        for mark in unit.marks:
            is_new = mark.key not in (had if former else self.old_marks)
            # An exit in a new helper is judged where a test that was there before reaches it.
            if not former and not unit.rank and not unit.is_group and re.fullmatch(_EXIT, mark.text):
                continue
            is_general = unit.is_group and unit.path.endswith("conftest.py")
            if is_new and (
                mark.kind in (FOCUS, TRICK) or is_general or (mark.kind != MAYBE_SKIP and unit.rank)
            ):
                yield _marked(unit.path, mark)
        if unit.rank == TEST and not unit.is_group and _is_hollow(unit):
            if not former:
                yield _finding("cannot-fail", unit, unit.line, "is new, and tests nothing")
            elif not former.assertions and not _is_hollow(former):
                yield _finding("cannot-fail", unit, unit.line, "now tests nothing")

    def _reach(self, unit: Unit) -> list[Unit]:
        """The unit and the helpers that it names, directly or not."""
        reached = [unit]
        for each in reached:  # the list grows as it is read
            for name in each.mentions & self.helpers.keys():
                near = [helper for helper in self.helpers[name] if helper.path == each.path]
                reached += [helper for helper in near or self.helpers[name] if helper not in reached]
        return reached

    def _is_lent(self, assertion: Assertion, homes: list[Unit]) -> bool:
        """A helper may be called many times, so its assertion stands for any number."""
        return any(each.key == assertion.key for home in homes[1:] for each in home.assertions)


def _pair(old: list[Unit], new: list[Unit]) -> dict[Unit, Unit]:
    """Each old unit's counterpart: by place, then by name and content, by content, and by name."""
    ways: list[Callable[[Unit], Hashable]] = [
        lambda unit: (unit.path, unit.title, unit.rank, _content(unit)),
        lambda unit: (unit.path, unit.title, unit.rank),
        lambda unit: (unit.name, unit.rank, _content(unit)),
        lambda unit: (unit.rank, _content(unit)) if unit.assertions or unit.mentions else unit,
        lambda unit: (unit.rank, frozenset(_keys(unit))) if unit.assertions else unit,
        lambda unit: (unit.path, unit.title),
        lambda unit: (unit.name, unit.rank) if unit.name else unit,
        lambda unit: _content(unit) if unit.assertions else unit,
    ]
    heirs: dict[Unit, Unit] = {}
    for way in ways:
        taken, free = set(heirs.values()), defaultdict[Hashable, list[Unit]](list)
        for unit in reversed([each for each in new if each not in taken]):
            free[unit.is_group, way(unit)].append(unit)
        for unit in old:
            if unit not in heirs and (candidates := free.get((unit.is_group, way(unit)))):
                heirs[unit] = candidates.pop()
    return heirs


def _is_hollow(unit: Unit) -> bool:
    is_idle = not unit.calls and all(each.is_constant for each in unit.assertions)
    return is_idle and (bool(unit.assertions) or unit.mentions <= _NOTHING)


def _content(unit: Unit) -> Hashable:
    return tuple(each.key for each in unit.assertions), frozenset(unit.mentions), frozenset(unit.literals)


def _keys(unit: Unit) -> Counter[str]:
    return Counter(each.key for each in unit.assertions)


def _marks(unit: Unit) -> list[Mark]:
    return [mark for each in unit.lineage for mark in each.marks]


def _changed(unit: Unit, heir: Unit | None, missing: list[Assertion]) -> Iterator[Finding]:
    known = _keys(unit)
    novel = [each for each in heir.assertions if each.key not in known] if heir else []
    for assertion in missing:
        if heir and novel:
            now = min(novel, key=lambda each: abs((each.line - heir.line) - (assertion.line - unit.line)))
            # A long one is shown from where it differs.
            same = next(
                (at for at, letter in enumerate(now.text) if assertion.text[at : at + 1] != letter), 0
            )
            had, has = (
                clip("..." + each.text[same - 30 :] if same > 70 else each.text, 100)
                for each in (assertion, now)
            )
            yield _finding("assertion-changed", heir, now.line, f"had `{had}` and now has `{has}`")
        else:
            yield _finding(
                "assertion-removed", heir or unit, (heir or unit).line, f"lost `{clip(assertion.text, 100)}`"
            )


def _disarmed(unit: Unit, homes: list[Unit]) -> Iterator[Finding]:
    """Assertions that are still there, but no longer bite."""
    places = defaultdict[str, list[tuple[Unit, Assertion]]](list)
    for home in homes:
        for each in home.assertions:
            places[each.key].append((home, each))
    for was in unit.assertions:
        causes = [_cause(was, now) for _, now in places[was.key]]
        if causes and all(causes):
            home, now = places[was.key][0]
            yield _finding(
                "cannot-fail",
                home,
                now.line,
                f"can no longer be relied on: `{clip(now.text, 100)}` {causes[0]}",
            )
        elif len(causes) > 1 and places[was.key][at := causes.index("")][0] is homes[0]:
            del places[was.key][at]  # each of several equal assertions needs its own


def _cause(was: Assertion, now: Assertion) -> str:
    if now.is_constant and not was.is_constant:
        return "now compares only constants"
    return next((_HAZARDS[hazard] for hazard in now.hazards - was.hazards), "")


def _marked(path: str, mark: Mark) -> Finding:
    rule, effect = {
        FOCUS: ("focus-added", "leaves out other tests"),
        TRICK: ("cannot-fail", "can hide failures"),
    }.get(mark.kind, ("skip-added", "skips a test or expects it to fail"))
    return Finding("test", rule, path, mark.line, f"`{mark.text}` was added, which {effect}")


def _finding(rule: str, unit: Unit, line: int, said: str) -> Finding:
    return Finding("test", rule, unit.path, line, f"{clip(unit.title, 80)} {said}")
