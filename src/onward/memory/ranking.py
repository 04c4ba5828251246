"""Scoring passages against a query.

FTS5 proposes candidates. They are scored here, with statistics from all shelves together, because FTS5's
own scores cannot be compared between indexes and are zero for any word in half of a small store.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import exp, log
from typing import TYPE_CHECKING

from onward.base.text import printable
from onward.memory.english import STOP_WORDS, is_everyday
from onward.memory.words import Vocabulary, forms

if TYPE_CHECKING:
    from onward.memory.catalog import Shelf

SATURATION = 2.0  # BM25's k1
LENGTH_EFFECT = 0.9  # BM25's b
SHORTEST_SECTION = 0.75  # of the usual length: a short note says one thing, but a short section is a fragment
HEAD = 2.0  # occurrences that one in a title, tag or cited name is worth
LEAD, LEAD_TERMS = 0.4, 30  # the extra worth of a passage's first terms, and how quickly it fades
NEAR, NEAR_TERMS = 0.35, 6  # the weight of two neighbours in the query that are close in the passage
REPEAT = 0.7  # a term said n times in the query counts n to this power
EVERYDAY = 0.6  # the weight of a word that is common in any talk

MAX_WORDS = 2000  # of a longer query, the distinct words at its start and end
MAX_TERMS = 32  # the rarest
RARE_SHARE = 0.5  # of a query's weight, with which its rare terms alone choose the candidates
_COLUMNS = "p.id, p.path, line, kind, state, length, title, head, body"


class Query:
    """`terms` are in the order typed. Stop words count only in quotes, or when there is nothing else."""

    def __init__(self, text: str) -> None:
        self.text = text
        words = (printable(text) if "\x1b" in text else text).split()  # pasted output may be in colour
        if len(words) > MAX_WORDS:
            words = list(dict.fromkeys(words))
            del words[MAX_WORDS // 2 : max(len(words), MAX_WORDS) - MAX_WORDS // 2]
        said = [(form, at) for at, word in enumerate(words) for form in forms(word[:MAX_WORDS])]
        kept = [(form, at) for form, at in said if form not in STOP_WORDS or _is_quoted(words[at])]
        kept = (kept or said)[: MAX_WORDS * 2]
        stems = Vocabulary().stems(distinct := {form for form, _ in kept})
        self.terms = [stems[form] for form, _ in kept]
        ends = list(accumulate((word[-1] in ".?!" for word in words), initial=0))
        sentences: dict[int, set[str]] = {}
        for form, at in kept:
            sentences.setdefault(ends[at], set()).add(stems[form])
        self.sentences = list(sentences.values())
        self.everyday = {stems[form] for form in distinct if is_everyday(form)}
        self.counts: dict[str, int] = {}  # of passages, for each term that any has
        self.weights: dict[str, float] = {}
        self.pairs: list[tuple[str, str]] = []
        self.passages, self.usual_length = 0, 1.0

    def weigh(self, shelves: Sequence[Shelf]) -> None:
        """Learn how rare each term is."""
        times = dict.fromkeys(self.terms, 0)
        for term in self.terms:
            times[term] += 1
        length = 0
        sql = "SELECT term, doc FROM json_each(?) CROSS JOIN terms ON term = value"
        for shelf in shelves:
            for passages, terms in shelf.query("SELECT passages, length FROM totals WHERE passages"):
                self.passages, length = self.passages + passages, length + terms
                for term, count in shelf.query(sql, json.dumps(list(times))):
                    self.counts[term] = self.counts.get(term, 0) + count
        self.usual_length = length / self.passages if length else 1.0
        weights = {
            term: log(1 + (self.passages - count + 0.5) / (count + 0.5)) * times[term] ** REPEAT
            for term, count in self.counts.items()
        }
        for term in self.everyday & weights.keys():
            weights[term] *= EVERYDAY
        self.weights = dict(sorted(weights.items(), key=lambda item: -item[1])[:MAX_TERMS])
        known = [term for term in self.terms if term in self.weights]
        self.pairs = [pair for pair in dict.fromkeys(pairwise(known)) if pair[0] != pair[1]][: MAX_TERMS * 2]


class Match:
    """A passage and its `scores`, by what earned them. `places` has where each of the query's terms is."""

    def __init__(self, shelf: Shelf, row: tuple[int, str, int, str, str, int, str, str, str]) -> None:
        self.shelf = shelf
        (
            self.id,
            self.path,
            self.line,
            self.kind,
            self.state,
            self.length,
            self.title,
            self.head,
            self.body,
        ) = row
        self.scores: dict[str, float] = {}
        self.places: dict[str, list[int]] = {}
        self.phrases: list[tuple[str, str]] = []  # neighbours in the query that are so here too
        self.replaces = ""  # the superseded note that led here

    @property
    def score(self) -> float:
        return sum(self.scores.values())


def rank(
    shelves: Sequence[Shelf], query: Query, where: str = "1", *, depth: int = 50, effort: int = 1500
) -> list[Match]:
    """Up to `depth` passages from each shelf, the best first. `effort` is how many FTS5 may have to score."""
    if not query.passages:
        query.weigh(shelves)
    if not query.weights:
        return []
    rare: list[str] = []
    for term in sorted(query.weights, key=query.counts.__getitem__):
        effort -= query.counts[term]
        if effort < 0 and rare:
            break
        rare.append(term)
    every = list(query.weights)
    is_mostly_rare = sum(map(query.weights.__getitem__, rare)) >= RARE_SHARE * sum(query.weights.values())
    found = []
    for shelf in shelves:
        ids = _candidates(shelf, rare if is_mostly_rare else every, rare, where, depth)
        if len(ids) < depth and len(rare) < len(every):
            ids = _candidates(shelf, every, every, where, depth)
        found += fetch(shelf, query, ids)
    return best_first(found)


def fetch(shelf: Shelf, query: Query, ids: list[int]) -> list[Match]:
    """These passages in this order, scored by their words."""
    sql = f"""SELECT {_COLUMNS} FROM json_each(?) CROSS JOIN passages p ON p.id = value
        CROSS JOIN search ON search.rowid = p.id"""
    matches = [Match(shelf, row) for row in shelf.query(sql, json.dumps(ids))] if ids else []
    for match in matches if query.weights else ():
        _score(query, match)
    return matches


def best_first(matches: list[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (-match.score, match.path, match.line))


def _candidates(shelf: Shelf, terms: list[str], required: list[str], where: str, depth: int) -> list[int]:
    """Passages with any of `required`, the best by `terms` first. OFFSET makes SQLite sort before it joins."""
    only = "WHERE +rowid IN (SELECT rowid FROM search(?))" if len(required) < len(terms) else ""
    ranked = f"SELECT rowid AS id FROM search(?) {only} ORDER BY bm25(search, {HEAD}) LIMIT -1 OFFSET 0"
    sql = f"SELECT id FROM ({ranked}) CROSS JOIN passages USING (id) WHERE {where} LIMIT {depth}"
    return [passage for (passage,) in shelf.query(sql, _any_of(terms), *[_any_of(required)] * bool(only))]


def _score(query: Query, match: Match) -> None:
    weights, places = query.weights, match.places
    for at, term in enumerate(match.body.replace(",", " ").split()):
        if term in weights:
            places.setdefault(term, []).append(at)
    head = weights.keys() & match.head.replace(",", " ").split()
    length = max(match.length / query.usual_length, 0 if match.state else SHORTEST_SECTION)
    damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * length)

    def worth(count: float) -> float:
        return count * (SATURATION + 1) / (count + damping)

    words = lead = title = near = 0.0
    for term in head:
        places.setdefault(term, [])
    for term, found in places.items():
        words += weights[term] * worth(len(found))
        if found:
            lead += weights[term] * LEAD * exp(-found[0] / LEAD_TERMS)
        if term in head:  # a title counts the same however long the text under it is
            title += weights[term] * (worth(len(found) + HEAD * damping / SATURATION) - worth(len(found)))
    for first, second in query.pairs:
        if places.get(first) and places.get(second):
            closeness = _closeness(places[first], places[second])
            near += NEAR * (weights[first] + weights[second]) / 2 * worth(closeness)
            if closeness >= 0.5:
                match.phrases.append((first, second))
    match.scores = {"words": words, "lead": lead, "title": title, "near": near}


def _closeness(firsts: list[int], seconds: list[int]) -> float:
    """How often the second term is near the first. Right after it counts 1, and other places less."""
    total, at = 0.0, 0
    for first in firsts:
        while at < len(seconds) and seconds[at] < first:
            at += 1
        after = seconds[at] - first if at < len(seconds) else NEAR_TERMS + 1
        gap = min(after, first - seconds[at - 1] + 1) if at else after
        total += 1 / gap if gap <= NEAR_TERMS else 0
    return total


def _is_quoted(word: str) -> bool:
    word = word.rstrip(".,:;?!)")
    return len(word) > 2 and word[0] in "`'\"" and word[-1] == word[0]


def _any_of(terms: list[str]) -> str:
    return " OR ".join(f'"{term}"' for term in terms)  # a term never holds a quote
