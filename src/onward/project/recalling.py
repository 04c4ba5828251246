"""Finding what the project knows."""

import os
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from onward.base.errors import OnwardError, Problem, UsageError, did_you_mean
from onward.memory import boosts, embedding
from onward.memory.catalog import Catalog
from onward.memory.documents import DEFAULT_DOCS, document_shelf
from onward.memory.embedding import Progress
from onward.memory.hits import SHOWN, Hit, current, distinct, hit, note_used, notes_where
from onward.memory.ranking import Match, Query, best_first, rank
from onward.project.workspace import Workspace

if TYPE_CHECKING:
    from onward.memory.semantic import Meanings

MAX_LIMIT = 1000
_FEW = 3
NOTE_KINDS = ("note", "fact", "decision", "lesson", "directive", "requirement", "handoff")
KINDS = (*NOTE_KINDS, "bank", "task", "trace", "archive", "history", "doc")


class Recalled(NamedTuple):
    """`terms` are what was looked for, with their weights. `problems` name files that were not fully read.

    `semantic` is `on` or `off`; or `available`, if words found little and the extra lacks only its model.
    """

    hits: list[Hit]
    more: bool
    terms: dict[str, float]
    problems: list[Problem]
    semantic: str


def recall(
    project: Workspace,
    query: str,
    limit: int = 10,
    *,
    kinds: Sequence[str] = (),
    all: bool = False,
    semantic: bool | None = None,
) -> list[Hit]:
    """The best matches for `query`, which is plain text. `all` adds what was superseded or retired.

    Meaning counts too once `embed` has fetched a model, unless `semantic` is False.
    """
    return search(project, query, limit, kinds=kinds, all=all, semantic=semantic).hits


def search(
    project: Workspace,
    query: str,
    limit: int = 10,
    *,
    kinds: Sequence[str] = (),
    all: bool = False,
    semantic: bool | None = None,
    progress: Progress | None = None,
) -> Recalled:
    """`recall`, with what is needed to explain it. With no query, the newest notes of `kinds`."""
    is_listing = not query.strip()
    if is_listing and not kinds:
        raise UsageError("the query is empty", 'say what to look for: onward recall "retry limit"')
    checked_limit(limit)
    semantic = False if is_listing else semantic
    searcher, asked = (
        Searcher(project, kinds=kinds, all=all, semantic=semantic, progress=progress),
        Query(query),
    )
    found = searcher.newest(asked, limit + 1) if is_listing else searcher.best(asked, limit, spare=1)
    is_available = searcher.may_embed and len(found) < _FEW and embedding.is_installed()
    return Recalled(
        note_used(project.bank, [hit(project.root, asked, match) for match in found[:limit]]),
        len(found) > limit,
        {term: round(weight, 2) for term, weight in asked.weights.items()},
        [problem for shelf in searcher.shelves for problem in shelf.problems()],
        "on" if searcher.meanings else "available" if is_available else "off",
    )


def embed(project: Workspace, model: str | None = None, *, progress: Progress | None = None) -> int:
    """Fetch `model`, or the usual one if there is none yet, and embed the project. Returns how many passages."""
    from onward.memory.semantic import fetch_model

    project.bank  # noqa: B018 - nothing is downloaded for a project that does not exist
    if model or not embedding.is_ready():
        folder = os.path.join(project.start_folder, model or "")
        fetch_model(folder if model and os.path.isdir(folder) else model or embedding.DEFAULT_MODEL)
    meanings = Searcher(project, semantic=True, progress=progress).meanings
    return meanings.embedded if meanings else 0


def checked_limit(limit: int) -> int:
    if not 1 <= limit <= MAX_LIMIT:
        raise UsageError(f"{limit} is no number of hits to show", f"give a limit from 1 to {MAX_LIMIT}")
    return limit


class Searcher:
    """Everything searchable as it is now, for any number of queries."""

    def __init__(
        self,
        project: Workspace,
        *,
        kinds: Sequence[str] = (),
        all: bool = False,
        semantic: bool | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.project, self.all = project, all
        self.where = f"({'1' if all else SHOWN}) AND ({_of_kinds(kinds)})"
        settings = project.settings().table("recall", docs=list(DEFAULT_DOCS), semantic=True)
        self.may_embed = settings["semantic"] if semantic is None else semantic
        if semantic and not embedding.is_ready():
            fix = "install '.[semantic]' from a clone of Onward, then run `onward recall --embed`"
            raise OnwardError("no-model", "search by meaning has no model yet", fix)
        self.notes = Catalog(project.bank).shelves
        self.shelves = [*self.notes, document_shelf(project.bank, settings["docs"])]
        self.meanings: Meanings | None = None
        if self.may_embed and embedding.is_ready():
            from onward.memory import semantic as by_meaning

            self.meanings = by_meaning.Meanings(self.shelves, self.where, progress)

    def best(self, query: Query, limit: int, *, spare: int = 0) -> list[Match]:
        """The first `limit` matches, and up to `spare` more that do not make the search any deeper."""
        depth = max(50, limit * 3)
        matches = rank(self.shelves, query, self.where, depth=depth)
        if self.meanings:
            matches = best_first(self.meanings.fuse(query, matches, depth))
        boosts.follow_links(self.notes, query, matches, self.where)
        boosts.favour_work(matches, lambda target: self._is_in_hand(target))
        boosts.discount_past(matches)
        boosts.spread(matches)
        matches = matches if self.all else boosts.without_originals(self.notes[0], matches)
        return self._shown(query, best_first(matches), limit + spare)

    def newest(self, query: Query, limit: int) -> list[Match]:
        fits = f"EXISTS (SELECT 1 FROM passages WHERE path = n.path AND {self.where})"
        sql = fits if self.all else f"status = 'active' AND {fits}"
        return self._shown(query, notes_where(self.notes, query, sql, limit=limit), limit)

    def _shown(self, query: Query, matches: list[Match], limit: int) -> list[Match]:
        return list(islice(distinct(matches if self.all else current(self.notes, query, matches)), limit))

    @cached_property
    def _is_in_hand(self) -> Callable[[str], bool]:
        """A test for the files of the tasks in progress: in their scope, or saved since they were started."""
        from onward.memory.hints import overlaps

        tasks = self.project.plan().tasks(states=["in_progress"], limit=10)
        scope = [glob for task in tasks for glob in task.scope]
        starts = (self.project.evidence(task.id).last("start") for task in tasks)
        since = min((str(start.get("at", "~")) for start in starts if start), default="")
        root = self.project.root

        def is_in_hand(target: str) -> bool:
            if scope and overlaps(target, scope):
                return True
            if not since or not os.path.isfile(location := os.path.join(root, target)):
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
