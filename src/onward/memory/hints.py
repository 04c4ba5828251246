"""Notes that nobody asked for: for a prompt, a file or a task. Usually there are none.

Hooks run these on every prompt, so they read only the notes' index and never load a model.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from onward.bank.layout import Bank
from onward.memory.catalog import Catalog, Shelf
from onward.memory.hits import Hit, current, distinct, hit, key_of
from onward.memory.ranking import Match, Query, fetch, rank

# Directives and the handoff are in the brief, and dormant notes wait to be searched for.
_VOLUNTEERED = "state IN ('active', 'superseded', '') AND kind NOT IN ('directive', 'handoff')"


def for_prompt(bank: Bank, prompt: str, *, exclude: Collection[str] = (), limit: int = 3) -> list[Hit]:
    """Notes and sections that clearly bear on `prompt`. `exclude` has the keys of hits already shown."""
    shelves, query = Catalog(bank).shelves, Query(prompt)
    found = islice(relevant(shelves, query), limit)
    return [hit(bank.root, query, match) for match in found if key_of(match) not in exclude]


def for_files(
    bank: Bank, paths: Sequence[str], *, exclude: Collection[str] = (), limit: int = 3
) -> list[Hit]:
    """Active notes that cite one of these files, then those whose `paths:` match one."""
    shelves, query = Catalog(bank).shelves, Query("")
    found = (match for match in about_files(shelves, query, paths) if key_of(match) not in exclude)
    return [hit(bank.root, query, match) for match in islice(found, limit)]


def relevant(shelves: Sequence[Shelf], query: Query) -> Iterator[Match]:
    matches = rank(shelves, query, _VOLUNTEERED, depth=12, effort=600)
    convincing = [match for match in matches if len(match.places) >= max(2, len(set(query.terms)) / 2)]
    return (match for match in distinct(current(shelves, query, convincing)) if match.state != "dormant")


def about_files(shelves: Sequence[Shelf], query: Query, paths: Sequence[str]) -> Iterator[Match]:
    first = "p.id = (SELECT min(id) FROM passages WHERE path = ?)"
    sql = """SELECT path FROM edges JOIN notes USING (path) WHERE relation = ? AND status = 'active'
        AND NOT dormant AND kind != 'handoff' AND target IN (SELECT value FROM json_each(?)) ORDER BY created DESC"""

    def matches() -> Iterator[Match]:
        for relation in ("cites", "paths"):
            for shelf in shelves:
                targets = paths if relation == "cites" else _matching_globs(shelf, paths)
                for (path,) in shelf.query(sql, relation, json.dumps(list(targets))):
                    yield from current(shelves, query, fetch(shelf, query, first, path))

    return distinct(matches())


def _matching_globs(shelf: Shelf, paths: Sequence[str]) -> list[str]:
    if not (
        globs := shelf.query("SELECT DISTINCT target COLLATE BINARY FROM edges WHERE relation = 'paths'")
    ):
        return []
    from onward.base.globs import matcher

    return [glob for (glob,) in globs if any(map(matcher([glob]), paths))]
