"""Citations of source, held by content, and whether that content is still there."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from onward.base.errors import OnwardError
from onward.memory.passages import Source, read_source

MAX_ANCHORS = 50  # in one note
_LONGEST_PATH = 4096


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


def freshness(root: str, anchors: Iterable[Anchor], disputed: str = "") -> Freshness:
    """Recheck a note's anchors against the working tree. A disputed note is stale until someone decides."""
    anchors = list(anchors)
    changes = [f"disputed: {disputed}"] if disputed else []
    changes += [change for anchor in anchors if (change := sight(root, anchor).change)]
    if changes:
        return Freshness("stale", tuple(dict.fromkeys(changes)))
    return Freshness("fresh" if anchors and all(anchor.hash for anchor in anchors) else "unanchored")


def sight(root: str, anchor: Anchor) -> Sighting:
    try:
        source = read_source(root, anchor.path)
    except OnwardError as error:
        return Sighting("", change=error.message)
    if not anchor.hash:
        missing = "" if source else f"{anchor.path} does not exist"
        return Sighting(anchor.path, anchor.first, anchor.last, missing)
    if source and (found := intact(anchor, source, anchor.copies)):
        return found
    from onward.memory.drift import follow

    return follow(root, anchor, source)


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
    extra = {name: getattr(anchor, name) for name in ("hash", "copies", "around", "twins", "offset", "quote")}
    kept = {name: given for name, given in extra.items() if given != Anchor._field_defaults[name]}
    return {"at": str(anchor)} | kept if anchor.hash else str(anchor)


def anchor_from(data: Any) -> Anchor:
    """The reverse of `anchor_data`. Raises ValueError with the rest of a sentence about `cites`."""
    given = data if isinstance(data, dict) else {"at": data}
    texts = {name: given.get(name, "") for name in ("at", "hash", "quote", "around")}
    counts: dict[str, Any] = {"copies": given.get("copies", 1), "offset": given.get("offset", 0)}
    twins = given.get("twins", ())
    if not (
        texts["at"]
        and isinstance(twins, (list, tuple))
        and all(isinstance(text, str) for text in (*texts.values(), *twins))
        and len(texts["at"]) < _LONGEST_PATH
        and "\0" not in texts["at"]
        and all(isinstance(count, (str, int)) and str(count).isdecimal() for count in counts.values())
    ):
        raise ValueError("must list citations such as src/cart.py::total")
    numbers: dict[str, Any] = {name: int(count) for name, count in counts.items()}
    return parse_citation(texts.pop("at"))._replace(**texts, **numbers, twins=tuple(twins))
