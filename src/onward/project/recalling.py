"""Finding what the project knows."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from onward.base.errors import Problem, UsageError, did_you_mean
from onward.memory import boosts
from onward.memory.catalog import Catalog, Shelf
from onward.memory.documents import DEFAULT_DOCS, document_shelf
from onward.memory.hits import SHOWN, Hit, current, distinct, hit
from onward.memory.ranking import Match, Query, best_first, rank
from onward.project.workspace import Workspace

MAX_LIMIT = 1000
KINDS = (
    *("note", "fact", "decision", "lesson", "directive", "requirement", "handoff"),
    *("bank", "task", "trace", "archive", "history", "doc"),
)


class Recalled(NamedTuple):
    """`terms` are what was looked for, with their weights. `problems` name files that were not fully read."""

    hits: list[Hit]
    more: bool
    terms: dict[str, float]
    problems: list[Problem]


def recall(
    project: Workspace, query: str, limit: int = 10, *, kinds: Sequence[str] = (), all: bool = False
) -> list[Hit]:
    """The best matches for `query`, which is plain text. `all` adds what was superseded or retired."""
    return search(project, query, limit, kinds=kinds, all=all).hits


def search(
    project: Workspace, query: str, limit: int = 10, *, kinds: Sequence[str] = (), all: bool = False
) -> Recalled:
    """`recall`, with what is needed to explain it."""
    if not query.strip():
        raise UsageError("the query is empty", 'say what to look for: onward recall "retry limit"')
    searcher, asked = Searcher(project, kinds=kinds, all=all), Query(query)
    found = searcher.best(asked, checked_limit(limit) + 1)
    hits = [hit(project.root, asked, match) for match in found[:limit]]
    terms = {term: round(weight, 2) for term, weight in asked.weights.items()}
    problems = [problem for shelf in searcher.shelves for problem in shelf.problems()]
    return Recalled(hits, len(found) > limit, terms, problems)


def checked_limit(limit: int) -> int:
    if not 1 <= limit <= MAX_LIMIT:
        raise UsageError(f"{limit} is no number of hits to show", f"give a limit from 1 to {MAX_LIMIT}")
    return limit


class Searcher:
    """Everything searchable as it is now, for any number of queries."""

    def __init__(self, project: Workspace, *, kinds: Sequence[str] = (), all: bool = False) -> None:
        self.project, self.all = project, all
        self.where = f"({'1' if all else SHOWN}) AND ({_of_kinds(kinds)})"
        settings = project.settings().table("recall", docs=list(DEFAULT_DOCS))
        self.notes = Catalog(project.bank).shelves
        self.shelves: list[Shelf] = [*self.notes, document_shelf(project.bank, settings["docs"])]

    def best(self, query: Query, limit: int) -> list[Match]:
        matches = rank(self.shelves, query, self.where, depth=max(50, limit * 3))
        boosts.follow_links(self.notes, query, matches, self.where)
        boosts.favour_work(matches, self._work)
        boosts.discount_past(matches)
        matches = best_first(matches)
        return list(islice(distinct(matches if self.all else current(self.notes, query, matches)), limit))

    def _work(self) -> Callable[[str], bool]:
        """A test for the files of the tasks in progress: in their scope, or saved since they were started."""
        from onward.base.globs import matcher

        tasks = self.project.plan().tasks(states=["in_progress"], limit=10)
        scope = [glob for task in tasks for glob in task.scope]
        starts = (self.project.evidence(task.id).last("start") for task in tasks)
        since = min((str(start.get("at", "~")) for start in starts if start), default="")
        in_scope = matcher(scope)

        def is_in_hand(target: str) -> bool:
            if scope and (in_scope(target) or any(map(matcher([target]), scope))):
                return True
            location = os.path.join(self.project.root, target)
            if not since or not os.path.isfile(location):
                return False
            return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(os.path.getmtime(location))) > since

        return is_in_hand


def _of_kinds(kinds: Sequence[str]) -> str:
    conditions = []
    for given in kinds:
        if (kind := given.lower().removesuffix("s")) not in KINDS:
            raise UsageError(f"{given} is not a kind.{did_you_mean(kind, KINDS)}", f"use {', '.join(KINDS)}")
        conditions.append("state NOT IN ('', 'replaced')" if kind == "note" else f"kind = '{kind}'")
    return " OR ".join(conditions) or "1"
