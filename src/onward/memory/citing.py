"""Making anchors from citations."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from onward.base.errors import OnwardError, did_you_mean
from onward.base.files import is_inside, locate, relative
from onward.base.secrets import find_secrets
from onward.base.text import some
from onward.memory.anchors import MAX_ANCHORS, Anchor, parse_citation, sight
from onward.memory.drift import Search
from onward.memory.excerpts import is_withheld
from onward.memory.passages import Source, read_source

_QUOTED_LINES, _QUOTED_CHARACTERS, _KEY = 40, 2000, 160


def cite(root: str, citations: Iterable[str], here: str = "") -> list[Anchor]:
    """Anchor each citation to today's source. A path is read from `here`, if it is there, or from the root."""
    anchors = []
    for citation in citations:
        wanted = parse_citation(citation)
        near = os.path.join(here or root, wanted.path)
        location = near if os.path.lexists(near) else os.path.join(root, wanted.path)
        if not is_inside(root, location):
            message = f"{wanted.path} is outside the repository, where no clone could recheck it"
            raise OnwardError("outside-repository", message, "name it in the note's text instead")
        path = relative(root, locate(root, location))
        anchors += _anchored(root, wanted._replace(path=path))
    if len(anchors) > MAX_ANCHORS:
        raise OnwardError("bad-citation", f"a note can cite {MAX_ANCHORS} places", "split the note")
    return list(dict.fromkeys(anchors))


def renew(root: str, anchors: Iterable[Anchor]) -> list[Anchor]:
    """Anchor each to what stands in its place today."""
    renewed = []
    for anchor in anchors:
        now = sight(root, anchor)
        if not now.path:
            raise OnwardError(
                "bad-citation", now.change, "say where it is now with --cite, or retire the note"
            )
        lines = (now.first, now.last) if anchor.first else (0, 0)
        source = read_source(root, now.path)
        if anchor.symbol and not now.change and anchor.hash and source:
            anchor = anchor._replace(symbol=_name_at(source, anchor.symbol, now.first))
        renewed += _anchored(root, Anchor(now.path, anchor.symbol, *lines))
    return list(dict.fromkeys(renewed))


def standing(root: str, anchors: Iterable[Anchor]) -> list[str]:
    """Citations, as absolute paths, of what stands in the anchors' places. Those that are gone are dropped."""
    citations = []
    for anchor in anchors:
        with suppress(OnwardError):
            citations += [os.path.join(root, str(each)) for each in renew(root, [anchor])]
    return citations


def _name_at(source: Source, name: str, line: int) -> str:
    """A definition's name, after it may have moved to another class."""
    from onward.memory.symbols import find_symbol

    return next(
        (each.name for each in find_symbol(source, name.rpartition(".")[2]) if each.start == line), name
    )


def _anchored(root: str, wanted: Anchor) -> list[Anchor]:
    source = read_source(root, wanted.path)
    if not source:
        is_folder = os.path.isdir(os.path.join(root, wanted.path))
        fix = "name a folder with --path" if is_folder else "cite PATH, PATH::SYMBOL or PATH:FROM-TO"
        raise OnwardError("bad-citation", f"{wanted.path} is not a file", fix)
    if wanted.symbol:
        places = _definitions(source, wanted)
    elif wanted.first:
        places = [
            (wanted._replace(last=min(wanted.last, source.count)), *source.passage(wanted.first, wanted.last))
        ]
        if not 0 < wanted.first <= wanted.last or places[0][1] >= places[0][2] or source.is_binary:
            message = f"{wanted.path} has no text on those lines"
            raise OnwardError("bad-citation", message, f"cite FROM-TO within lines 1-{source.count}")
    else:
        places = [(wanted, 0, len(source.lines))]
    return [_held(root, source, *place) for place in places]


def _definitions(source: Source, wanted: Anchor) -> list[tuple[Anchor, int, int]]:
    """Several definitions may share one name, as overloads do."""
    from onward.memory.symbols import find_symbol, has_symbols, symbols

    found = find_symbol(source, wanted.symbol)
    names = list(dict.fromkeys(symbol.name for symbol in found))
    if not has_symbols(source.path):
        message, fix = f"Onward cannot find symbols in {source.path}", "cite lines instead"
    elif not names:
        hint = did_you_mean(wanted.symbol, [symbol.name for symbol in symbols(source)])
        message = f"{source.path} does not define {wanted.symbol}.{hint}"
        fix = "correct the name, or cite lines"
    elif len(names) > 1:
        raise OnwardError("bad-citation", f"{wanted} could be {some(names)}", "cite one of those")
    else:
        return [(wanted._replace(symbol=each.name), *source.passage(each.start, each.end)) for each in found]
    raise OnwardError("bad-citation", message, f"{fix}: {source.path}:FROM-TO")


def _held(root: str, source: Source, anchor: Anchor, start: int, end: int) -> Anchor:
    digest = source.hash(start, end)
    offset, quote = _quote(root, source, start, end)
    anchor = anchor._replace(hash=digest, quote=quote, offset=offset if anchor.first else 0)
    if (copies := len(source.find(digest))) > 1 and not anchor.is_whole_file:
        anchor = anchor._replace(copies=copies, around=_unique_around(source, start, end))
    return anchor._replace(twins=tuple(found.path for found in Search(root, [anchor]).elsewhere(anchor)))


def _unique_around(source: Source, start: int, end: int) -> str:
    reach = 1
    while True:
        digest = source.hash(max(start - reach, 0), min(end + reach // 2, len(source.lines)))
        if len(source.find(digest)) <= 1:
            return digest
        reach *= 2


def _quote(root: str, source: Source, start: int, end: int) -> tuple[int, str]:
    """A note is shared, so it repeats nothing that looks like a secret or that git is told to ignore."""
    if source.is_binary or is_withheld(root, source.path):
        return 0, ""
    text = source.text(start, end)
    if any(find_secrets(text)):
        return 0, ""
    if end - start <= _QUOTED_LINES and len(text) <= _QUOTED_CHARACTERS:
        return 0, text
    lines = [line.strip() for line in text.split("\n")]
    offset = max(range(len(lines)), key=lambda at: len(lines[at]) * (len(lines[at]) <= _KEY))
    return offset, lines[offset][:_KEY]
