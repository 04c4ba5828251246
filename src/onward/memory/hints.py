"""Notes that nobody asked for: for a prompt, a file or a task. Usually there are none.

Hooks run these on every prompt, so they read only the notes' index and never load a model.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice

from onward.bank.layout import Bank
from onward.memory.catalog import ACTIVE, EDGES, Catalog, Shelf, note_name, targets_of
from onward.memory.hits import Hit, current, distinct, hit, key_of, note_used, notes_where
from onward.memory.ranking import Match, Query, best_first, rank
from onward.memory.relevance import convincing

# The brief has the directives and the handoff, and points to the documents. Dormant notes wait for a search.
_VOLUNTEERED = "state IN ('active', 'superseded', '') AND kind NOT IN ('directive', 'handoff', 'bank')"
_WITH_EDGE = f"{ACTIVE} AND kind != 'handoff' AND n.path IN ({EDGES})"
_CONSIDERED = 5  # only the best matches can be relevant
_SHORTEST_END = 5  # of a note's ID, which alone names it
_NEWEST = 40  # of the notes about one set of files


def for_prompt(bank: Bank, prompt: str, *, exclude: Collection[str] = (), limit: int = 4) -> list[Hit]:
    """Notes and lessons that clearly bear on `prompt`. `exclude` has the keys of hits already shown."""
    query = Query(prompt)
    if query.everyday.issuperset(query.terms):
        return []
    found = islice(_relevant(Catalog(bank).shelves, query, _VOLUNTEERED), limit)
    return note_used(bank, [hit(bank.root, query, match) for match in found if key_of(match) not in exclude])


def for_files(
    bank: Bank, paths: Sequence[str], *, exclude: Collection[str] = (), limit: int = 3
) -> list[Hit]:
    """Active notes that cite one of these files, then those whose `paths:` match one."""
    shelves, query = Catalog(bank).shelves, Query("")
    globs = targets_of(shelves, "paths", lambda glob: any(map(_matcher([glob]), paths)))
    matches = _with_edge(shelves, query, "cites", paths) + _with_edge(shelves, query, "paths", globs)
    found = (match for match in _live(shelves, query, matches) if key_of(match) not in exclude)
    return note_used(bank, [hit(bank.root, query, match) for match in islice(found, limit)])


def for_task(shelves: Sequence[Shelf], query: Query, task: str, scope: Sequence[str]) -> Iterator[Match]:
    """Notes that the task names or that name it, then those on its subject, then those on its files."""
    names = [note_name(word.strip("`.,;:()")) for word in query.text.split()[:200]]
    sql = "status != 'retired' AND name IN (SELECT value FROM json_each(?))"
    matches = notes_where(shelves, query, sql, json.dumps([name for name in names if not name.isalpha()]))
    for end in {name for name in names if name.isalnum() and name[0].isalpha() and name[1:2].isdecimal()}:
        if len(end) >= _SHORTEST_END:
            matches += notes_where(shelves, query, "status != 'retired' AND name GLOB '*-' || ?", end)
    matches += _with_edge(shelves, query, "links", [task])
    matches += _relevant(shelves, query, f"{_VOLUNTEERED} AND state != ''")
    if scope:
        cited = targets_of(shelves, "cites", _matcher(scope))
        globs = targets_of(shelves, "paths", lambda glob: overlaps(glob, scope))
        matches += best_first(
            _with_edge(shelves, query, "cites", cited) + _with_edge(shelves, query, "paths", globs)
        )
    return (match for match in _live(shelves, query, matches) if match.kind not in ("directive", "handoff"))


def directives(shelves: Sequence[Shelf]) -> list[Match]:
    """The standing orders of every store, the oldest first."""
    sql = f"kind = 'directive' AND {ACTIVE}"
    matches = notes_where(shelves, Query(""), sql, limit=-1)[::-1]
    return [match for match in _live(shelves, Query(""), matches) if match.kind == "directive"]


def overlaps(glob: str, scope: Sequence[str]) -> bool:
    """Whether a path or glob lies within the scope, or holds a part of it."""
    return _matcher(scope)(glob) or any(map(_matcher([glob]), scope))


def _relevant(shelves: Sequence[Shelf], query: Query, where: str) -> Iterator[Match]:
    matches = rank(shelves, query, where, depth=_CONSIDERED * 3, effort=400)
    return _live(shelves, query, convincing(query, matches[:_CONSIDERED]))


def _live(shelves: Sequence[Shelf], query: Query, matches: list[Match]) -> Iterator[Match]:
    return (match for match in distinct(current(shelves, query, matches)) if match.state != "dormant")


def _with_edge(shelves: Sequence[Shelf], query: Query, relation: str, targets: Sequence[str]) -> list[Match]:
    if not targets:
        return []
    return notes_where(shelves, query, _WITH_EDGE, relation, json.dumps(list(targets)), limit=_NEWEST)


def _matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    from onward.base.globs import matcher

    return matcher(globs)
