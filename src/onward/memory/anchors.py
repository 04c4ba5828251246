"""Citations of source, held by content, and whether that content is still there."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from onward.base.errors import OnwardError
from onward.memory.passages import Source, read_source

MAX_ANCHORS = 50  # in one note
_LONGEST_PATH = 4096
_HELD = ("hash", "copies", "around", "twins", "offset", "quote")


class Anchor(NamedTuple):
    """A symbol, lines `first` to `last`, or with neither the whole file. Lines are only a hint.

    `hash` identifies the cited text; a citation typed by hand has none until its note is confirmed.
    `quote` is that text or, if it is long, one line by which to search for it, `offset` lines into it.
    Where the text was not unique, `copies` counts it in its file, `around` is the hash of a wider passage
    that was unique, and `twins` are the other files that had it.
    """

    path: str
    symbol: str = ""
    first: int = 0
    last: int = 0
    hash: str = ""
    quote: str = ""
    offset: int = 0
    copies: int = 1
    around: str = ""
    twins: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.symbol:
            return f"{self.path}::{self.symbol}"
        return f"{self.path}:{self.first}-{self.last}" if self.first else self.path

    @property
    def is_whole_file(self) -> bool:
        return not self.symbol and not self.first


class Sighting(NamedTuple):
    """Where an anchor's text, or what is left of it, is now. `change` is empty if the text is intact."""

    path: str
    first: int = 0
    last: int = 0
    change: str = ""


class Freshness(NamedTuple):
    """`state` is `fresh`, `stale` or `unanchored`. `changes` has a line for each thing that changed."""

    state: str
    changes: tuple[str, ...] = ()


def freshness(
    root: str, anchors: Iterable[Anchor], disputed: str = "", seen: dict[Anchor, Sighting] | None = None
) -> Freshness:
    """Recheck a note's anchors against the working tree, unless `seen` has their sightings already.

    A disputed note is stale until someone decides.
    """
    anchors = list(anchors)
    seen = seen or sightings(root, anchors)
    changes = [f"disputed: {disputed}"] if disputed else []
    changes += [seen[anchor].change for anchor in anchors if seen[anchor].change]
    if changes:
        return Freshness("stale", tuple(dict.fromkeys(changes)))
    return Freshness("fresh" if anchors and all(anchor.hash for anchor in anchors) else "unanchored")


def sight(root: str, anchor: Anchor) -> Sighting:
    return sightings(root, [anchor])[anchor]


def sightings(root: str, anchors: Iterable[Anchor]) -> dict[Anchor, Sighting]:
    """Each file is read once, and what left it is searched for once, however many anchors it has."""
    by_file: dict[str, list[Anchor]] = {}
    for anchor in dict.fromkeys(anchors):
        by_file.setdefault(anchor.path, []).append(anchor)
    seen: dict[Anchor, Sighting] = {}
    for path, own in by_file.items():
        try:
            source = read_source(root, path)
        except OnwardError as error:
            seen |= dict.fromkeys(own, Sighting("", change=error.message))
            continue
        for anchor in sorted(own, key=lambda anchor: anchor.hash):  # those of one size together
            if not anchor.hash:
                missing = "" if source else f"{path} does not exist"
                seen[anchor] = Sighting(path, anchor.first, anchor.last, missing)
            elif source and (found := intact(anchor, source, anchor.copies)):
                seen[anchor] = found
        if lost := [anchor for anchor in own if anchor not in seen]:
            from onward.memory.drift import Search, follow

            search = Search(root, lost)
            seen |= {anchor: follow(anchor, source, search) for anchor in lost}
    return seen


def intact(anchor: Anchor, source: Source, copies: int = 1) -> Sighting | None:
    """The cited text in `source`, if it is there word for word."""
    starts = source.find(anchor.hash)
    size = source.size_of(anchor.hash)
    if anchor.is_whole_file:
        starts = starts if size == len(source.lines) else []
    elif len(starts) < copies and not source.find(anchor.around):
        return None  # one of several copies is gone, and it was this one
    elif anchor.symbol:
        starts = [start for start in starts if source.stands_alone(start, start + size)]
    spans = [source.span(start, start + size) for start in starts]
    return Sighting(source.path, *min(spans, key=lambda span: abs(span[0] - anchor.first))) if spans else None


def parse_citation(text: str) -> Anchor:
    """`PATH`, `PATH::SYMBOL`, `PATH:FROM-TO` or `PATH:LINE`; also `PATH#L1-L9`, as forges link to lines."""
    path, colons, symbol = text.strip().partition("::")
    if colons:
        return Anchor(path, symbol.strip().removesuffix("()").replace("::", "."))
    stem, _, lines = path.replace("#L", ":").rpartition(":")
    numbers = [number.strip().lstrip("L") for number in lines.replace("–", "-").split("-")]
    if stem and len(numbers) <= 2 and all(number.isdecimal() and len(number) < 10 for number in numbers):
        return Anchor(stem, "", int(numbers[0]) or -1, int(numbers[-1]))
    return Anchor(path)


def anchor_data(anchor: Anchor) -> str | dict[str, object]:
    """An anchor as JSON's types, as a note stores it."""
    kept = {name: given for name in _HELD if (given := getattr(anchor, name)) != Anchor._field_defaults[name]}
    return {"at": str(anchor)} | kept if anchor.hash else str(anchor)


def anchor_from(data: Any) -> Anchor:
    """The reverse of `anchor_data`. Raises ValueError with the rest of a sentence about `cites`."""
    given: dict[str, Any] = data if isinstance(data, dict) else {"at": data}
    texts = given.get("at", ""), given.get("hash", ""), given.get("quote", ""), given.get("around", "")
    at, digest, quote, around = texts
    offset, copies, twins = str(given.get("offset", 0)), str(given.get("copies", 1)), given.get("twins", ())
    if not (
        isinstance(twins, (list, tuple))
        and set(map(type, (*texts, *twins))) == {str}
        and 0 < len(at) < _LONGEST_PATH
        and "\0" not in at
        and offset.isdecimal()
        and copies.isdecimal()
    ):
        raise ValueError("must list citations such as src/cart.py::total")
    return Anchor(*parse_citation(at)[:4], digest, quote, int(offset), int(copies), around, tuple(twins))


def unpacked(anchors: str | None) -> tuple[Anchor, ...]:
    """Anchors from the index, which has them as JSON."""
    return tuple(Anchor._make([*fields, tuple(twins)]) for *fields, twins in json.loads(anchors or "[]"))
