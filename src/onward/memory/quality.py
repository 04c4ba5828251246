"""Cases with known answers, and how well a ranking meets them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from math import log2
from typing import Any, NamedTuple

from onward.base.errors import OnwardError

_FORM = 'write each case as {"query": "retry limit", "relevant": ["onward/notes/retry.md"]}'


class Case(NamedTuple):
    query: str
    relevant: list[str]


class Scores(NamedTuple):
    precision_at_k: float
    recall_at_k: float
    hit_rate_at_k: float
    mrr: float
    ndcg_at_k: float


def read_cases(name: str, text: str) -> list[Case]:
    """JSON Lines, a JSON list, or `{"cases": [...]}`."""
    text, decoder, at = text.removeprefix("\ufeff").rstrip(), json.JSONDecoder(), 0
    entries: list[Any] = []
    try:
        while at < len(text):
            value, at = decoder.raw_decode(text, json.decoder.WHITESPACE.match(text, at).end())  # type: ignore[attr-defined]
            value = value.get("cases", value) if isinstance(value, dict) else value
            entries += value if isinstance(value, list) else [value]
    except (ValueError, RecursionError) as error:
        raise OnwardError("bad-cases", f"{name} is not JSON or JSON Lines: {error}", _FORM) from None
    if not entries:
        raise OnwardError("bad-cases", f"{name} has no cases", _FORM)
    return [_case(f"{name}: case {number}", entry) for number, entry in enumerate(entries, 1)]


def _case(place: str, entry: Any) -> Case:
    given = {key.lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    query, relevant = given.get("query"), given.get("relevant")
    relevant = relevant if isinstance(relevant, list) else [relevant]
    if not isinstance(query, str) or not query.strip():
        raise OnwardError("bad-cases", f"{place} has no query", _FORM)
    if not relevant or not all(isinstance(each, str) and each.strip() for each in relevant):
        raise OnwardError("bad-cases", f"{place} names nothing as relevant", _FORM)
    return Case(query, [each.strip().replace("\\", "/").removeprefix("./") for each in relevant])


def score(ranked: Sequence[str], relevant: set[str], k: int) -> Scores:
    """`ranked` has no repeats."""
    ranks = [rank for rank, path in enumerate(ranked[:k], 1) if path in relevant]
    ideal = sum(1 / log2(rank + 1) for rank in range(1, min(len(relevant), k) + 1))
    return Scores(
        len(ranks) / k,
        len(ranks) / len(relevant),
        float(bool(ranks)),
        1 / ranks[0] if ranks else 0,
        sum(1 / log2(rank + 1) for rank in ranks) / ideal,
    )
