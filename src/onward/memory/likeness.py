"""Whether two notes say nearly the same."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from onward.base.files import write_atomic

ALIKE = 0.7
_COMMON = "a all an and are as at be by for in is it its of on our that the this to we with"
_WORD = r"[^\W\u2e80-\ud7ff]+|\w"  # CJK is written without spaces, so each character counts
_RARE_WORDS, _NEIGHBOURS = 16, 16


def words(text: str) -> frozenset[str]:
    found = re.findall(r"\w+" if text.isascii() else _WORD, text.casefold())
    return frozenset(word.removesuffix("s") for word in set(found).difference(_COMMON.split()))


def are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    shared = len(one & other)
    return shared > 0 and shared >= ALIKE * (len(one) + len(other) - shared)


def duplicates(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """(later, earlier) positions of texts that are alike. Only a few that share rare words are compared."""
    bags = [words(text) for text in texts]
    counts = Counter(chain.from_iterable(bags))
    seen: dict[str, list[int]] = defaultdict(list)
    for at, bag in enumerate(bags):
        # Bags that are alike differ in few words, so they share two of the rarest few of each.
        rarest = sorted(sorted(bag), key=counts.__getitem__)[: int(len(bag) * (1 - ALIKE)) + 2]
        rare = [word for word in rarest if counts[word] > 1][:_RARE_WORDS]
        met = Counter(chain.from_iterable(seen[word][-_NEIGHBOURS:] for word in rare))
        earlier = sorted(other for other, shared in met.items() if shared >= min(len(bag), 2))
        if (twin := next((other for other in earlier if are_alike(bag, bags[other])), None)) is not None:
            yield at, twin
        else:
            for word in rare:
                seen[word].append(at)


def remembered_duplicates(texts: Sequence[str], cache: str | None) -> list[tuple[int, int]]:
    """`duplicates`, which is most of the cost of `inbox`, worked out once for each set of texts."""
    import json
    from hashlib import sha256

    if not cache:
        return list(duplicates(texts))
    key, location = sha256(json.dumps(texts).encode()).hexdigest(), os.path.join(cache, "duplicates-1.json")
    with suppress(OSError, ValueError, TypeError, KeyError), open(location, "rb") as file:
        return [(later, earlier) for later, earlier in json.load(file)[key]]
    pairs = list(duplicates(texts))
    with suppress(OSError):
        write_atomic(location, json.dumps({key: pairs}).encode())
    return pairs
