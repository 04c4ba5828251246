"""Whether two notes say nearly the same."""

from __future__ import annotations

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from onward.base.files import write_atomic
from onward.memory.catalog import ACTIVE, Catalog
from onward.memory.notes import Note

ALIKE = 0.7
_COMMON = "a all an and are as at be by for in is it its of on our that the this to we with"
_WORD = r"[^\W\u2e80-\ud7ff]+|\w"  # CJK is written without spaces, so each character counts
_RARE_WORDS, _NEIGHBOURS = 16, 16
_CANDIDATES, _FEW = 8, 30
_COMPARED = f"{ACTIVE} AND kind != 'handoff'"
_AMONG = "rowid IN (SELECT rowid FROM notes WHERE digest IN (SELECT value FROM json_each(?)))"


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


def similar(catalog: Catalog, text: str) -> list[Note]:
    """The few active or dormant notes that say nearly the same as `text`, the closest first."""
    bag = words(text)
    return [note for note in catalog.closest(text, _CANDIDATES) if are_alike(bag, words(note.text))]


def twins(catalog: Catalog) -> list[tuple[str, str, str]]:
    """The path and ID of each active note that says nearly the same as an older one, and the ID of that one.

    Comparing them all is slow, so the pairs are kept, by digest, for as long as no edit can have altered them.
    """
    cache = catalog.bank.cache
    location = cache and os.path.join(cache, f"duplicates-{'shared' if catalog.shared else 'all'}-2.json")
    digests = {digest for (digest,) in catalog.rows("digest", _COMPARED)}
    known: set[int] = set()
    pairs: dict[int, int] = {}
    with suppress(OSError, ValueError, TypeError), open(location or os.devnull, "rb") as file:
        listed, paired = json.load(file)
        known, pairs = set(listed), dict(paired)
    if known != digests:
        pairs = {later: earlier for later, earlier in pairs.items() if later in digests}
        if not digests.issuperset(pairs.values()) or not _are_novel(catalog, digests - known):
            rows = sorted(catalog.rows("created, id, digest, text", _COMPARED))
            pairs = {rows[one][2]: rows[other][2] for one, other in duplicates([row[3] for row in rows])}
        if location:
            with suppress(OSError):
                write_atomic(location, json.dumps([list(digests), list(pairs.items())]).encode())
    sql = f"SELECT digest, path, id FROM notes WHERE {_AMONG}"
    places = {
        digest: (shelf.store.shown(path), name)
        for shelf in (catalog.shelves if pairs else ())
        for digest, path, name in shelf.query(sql, json.dumps([*pairs, *pairs.values()]))
    }
    return [(*places[one], places[other][1]) for one, other in pairs.items() if {one, other} <= places.keys()]


def _are_novel(catalog: Catalog, digests: set[int]) -> bool:
    """Whether these notes are few, and each is like no other."""
    return len(digests) <= _FEW and all(
        other.path == note.path
        for note in (catalog.find(_AMONG, json.dumps(list(digests))) if digests else ())
        for other in similar(catalog, note.text)
    )
