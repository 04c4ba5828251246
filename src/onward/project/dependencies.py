"""Parts of the dependency graph that are small enough to read."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from onward.project.glance import Card, Glance, Tally

MAX_NODES = 40

# A target is spelled as the task or milestone that it names.
_TARGET = "coalesce((SELECT id FROM tasks WHERE id = d.target), upper(d.target))"
_AROUND = f"""SELECT {_TARGET}, t.id FROM json_each(?1) j CROSS JOIN tasks t ON t.id = j.value
        CROSS JOIN deps d ON d.path = t.path AND d.line = t.line
    UNION ALL SELECT {_TARGET}, t.id FROM json_each(?1) j CROSS JOIN deps d ON d.target = j.value
        CROSS JOIN tasks t ON t.path = d.path AND t.line = d.line"""
_BETWEEN = """SELECT DISTINCT upper(substr(target, 1, instr(target || '.', '.') - 1)), milestone
    FROM (SELECT target, milestone FROM deps UNION ALL SELECT target, milestone FROM needs)
    WHERE substr(target, 1, length(milestone) + 1) != milestone || '.'"""

Edge = tuple[str, str]  # what must come first, and what waits for it


class Part(NamedTuple):
    """`beyond` counts the neighbours that had no room."""

    nodes: dict[str, Card | Tally]
    edges: list[Edge]
    beyond: int = 0


def of_milestones(glance: Glance, tallies: Sequence[Tally]) -> Part:
    """One milestone waits for another if it, or one of its tasks, waits for that one or for a task of it."""
    own = [tally.milestone.id for tally in tallies]
    return _with_neighbours(glance, own, glance.plan().index.query(_BETWEEN))


def of_tasks(glance: Glance, cards: Sequence[Card]) -> Part:
    """These tasks. A neighbour in another milestone is shown as that milestone."""
    own = dict.fromkeys(card.id for card in cards)
    homes = {card.milestone for card in cards}

    def collapsed(name: str) -> str:
        card = glance.by_id.get(name)
        return card.milestone if card and card.milestone not in homes else name

    edges = [(collapsed(first), collapsed(then)) for first, then in _around(glance, own)]
    waiting = {then for first, then in edges if first in own}
    for card in cards:  # what a milestone waits for holds up its first tasks
        if card.id not in waiting and card.milestone in glance.tallies:
            edges += [(name, card.id) for name in glance.tallies[card.milestone].milestone.after]
    awaited = {first for first, _ in edges}
    edges += [(card.id, card.milestone) for card in cards if card.milestone in awaited]
    return _with_neighbours(glance, list(own), edges)


def around_task(glance: Glance, name: str, *, steps: int) -> Part:
    """A task, with what leads to it and what follows from it up to `steps` away, the nearest first."""
    found, edges = dict.fromkeys([name]), list[Edge]()
    before, after = {name}, {name}
    for _ in range(steps):
        if len(found) > MAX_NODES:
            break
        near = _around(glance, sorted(before | after))
        before = {first for first, then in near if then in before} - found.keys()
        after = {then for first, then in near if first in after} - found.keys()
        found |= dict.fromkeys(sorted(before) + sorted(after))
        edges += near
    return _part(glance, list(found), edges, MAX_NODES)


def _around(glance: Glance, names: Iterable[str]) -> list[Edge]:
    return glance.plan().index.query(_AROUND, json.dumps(list(names)))


def _with_neighbours(glance: Glance, own: list[str], edges: list[Edge]) -> Part:
    inside = set(own)
    touching = [edge for edge in edges if not inside.isdisjoint(edge)]
    names = list(dict.fromkeys([*own, *(name for edge in touching for name in edge)]))
    return _part(glance, names, touching, len(inside) + MAX_NODES // 4)


def _part(glance: Glance, names: list[str], edges: list[Edge], limit: int) -> Part:
    nodes: dict[str, Card | Tally] = {
        name: glance.by_id.get(name)
        or glance.tallies.get(name)
        or Card(name, "Not in this bank", "missing", "", False)
        for name in names[:limit]
    }
    kept = [(first, then) for first, then in edges if first != then and first in nodes and then in nodes]
    return Part(nodes, list(dict.fromkeys(kept)), len(names) - len(nodes))
