"""Whether two notes say nearly the same."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

ALIKE = 0.7
_COMMON = "a all an and are as at be by for in is it its of on our that the this to we with"
_WORD = r"[^\W\u2e80-\ud7ff]+|\w"  # CJK is written without spaces, so each character counts
_RARE_WORDS, _NEIGHBOURS = 8, 8


def words(text: str) -> frozenset[str]:
    found = re.findall(r"\w+" if text.isascii() else _WORD, text.casefold())
    return frozenset(word.removesuffix("s") for word in set(found).difference(_COMMON.split()))


def are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    shared = len(one & other)
    return shared > 0 and shared >= ALIKE * (len(one) + len(other) - shared)


def duplicates(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """(later, earlier) positions of texts that are alike. Only a few that share a rare word are compared."""
    bags = [words(text) for text in texts]
    counts = Counter(word for bag in bags for word in bag)
    seen: dict[str, list[int]] = defaultdict(list)
    for at, bag in enumerate(bags):
        # Two bags that are alike must share one of the rarest words of each.
        enough = min(int(len(bag) * (1 - ALIKE)) + 1, _RARE_WORDS)
        rare = [word for word in sorted(bag, key=lambda word: (counts[word], word)) if counts[word] > 1][
            :enough
        ]
        earlier = sorted({other for word in rare for other in seen[word][-_NEIGHBOURS:]})
        if (twin := next((other for other in earlier if are_alike(bag, bags[other])), None)) is not None:
            yield at, twin
        else:
            for word in rare:
                seen[word].append(at)
