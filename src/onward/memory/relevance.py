"""Whether a match is worth showing to someone who did not search for it.

A rank says only that one passage beats another. This asks how much of what was said the passage accounts
for, on a scale that is the same for one note and for ten thousand.
"""

from __future__ import annotations

from collections.abc import Collection
from math import log, sqrt

from onward.memory.ranking import Match, Query

ENOUGH = 1.25  # the best match needs this much evidence
COMPANY = 0.8  # and the others this share of that
EVERYDAY = 0.5
PHRASE = 0.5  # added for each of two terms that stand together, as in the prompt
PER_SENTENCE = 0.15  # each sentence of a long prompt is one more chance of a coincidence
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 2.0, 0.6, 200
_IMAGINED, _IMAGINED_WITH_TERM = 400, 4  # passages added to the counts, so that a small store's say little


def convincing(query: Query, matches: list[Match]) -> list[Match]:
    """Those of `matches` that bear on the query, in their order."""
    passages = query.passages + _IMAGINED
    weights = {
        term: (EVERYDAY if term in query.everyday else 1)
        * sqrt(
            log(passages / (query.counts.get(term, 0) + _IMAGINED_WITH_TERM))
            / log(passages / _IMAGINED_WITH_TERM)
        )
        for term in set(query.terms)
    }

    def evidence(match: Match, terms: Collection[str], least: int) -> float:
        shared = match.places.keys() & terms
        if len(shared - query.everyday) < least:
            return 0
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * match.length / _USUAL_LENGTH)
        counts = {term: len(match.places[term]) or 1 for term in shared}
        found = sum(
            weights[term] * count * (_SATURATION + 1) / (count + damping) for term, count in counts.items()
        )
        phrases = sum(weights[a] + weights[b] for a, b in match.phrases if {a, b} <= shared)
        found += PHRASE * phrases * (_SATURATION + 1) / (1 + damping)
        return found / sqrt(sum(weights[term] for term in terms))

    def best(match: Match) -> float:
        by_sentence = max((evidence(match, sentence, 2) for sentence in query.sentences), default=0)
        return max(evidence(match, weights, 1), by_sentence / (1 + PER_SENTENCE * log(len(query.sentences))))

    strengths = [best(match) for match in matches]
    if max(strengths, default=0) < ENOUGH:
        return []
    return [match for match, strength in zip(matches, strengths, strict=True) if strength >= ENOUGH * COMPANY]
