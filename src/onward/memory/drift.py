"""What became of cited text that is no longer in its place: it moved, changed or is gone."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial

from onward.base.errors import OnwardError
from onward.base.text import clip, counted
from onward.memory.anchors import Anchor, Sighting, intact
from onward.memory.passages import Source, read_source
from onward.memory.stores import JOURNAL

MAX_FILES = 100
_ALIKE = 0.6
_SHOWN = 80


class Search:
    """Where else the text is that some anchors in one file cite. Git is asked once, when first needed."""

    def __init__(self, root: str, anchors: Sequence[Anchor]) -> None:
        self.root, self.anchors, self.path = root, anchors, anchors[0].path
        self._read = lru_cache(MAX_FILES)(partial(read_source, root))

    def elsewhere(self, anchor: Anchor) -> Iterator[Sighting]:
        """The cited text in other files that git does not ignore."""
        key, tried = _key(anchor) if len(self._holders) > MAX_FILES else b"", 0
        for path in self._holders:
            with suppress(OnwardError):
                if (source := self._read(path)) and key in source.data:
                    if found := intact(anchor, source):
                        yield found
                    if (tried := tried + 1) == MAX_FILES:
                        return

    @cached_property
    def _holders(self) -> list[str]:
        from onward.base.git import git, split

        stem, suffix = os.path.splitext(name := os.path.basename(self.path))
        tracked = "--untracked" if os.path.exists(os.path.join(self.root, ".git")) else "--no-index"
        keys = set(map(_key, self.anchors))
        search = ["grep", tracked, "--exclude-standard", "--no-color", "-lzF"]
        search += ["-e", ""] if b"" in keys else ["-f", "-"]  # git skips an empty line among patterns
        # A move keeps the kind of file, or at least its name. A backup or the journal's copy is no move.
        places = [f"*{suffix or stem}", f":(glob)**/{stem}.*", f":!*{JOURNAL}"]
        listed = split(git(self.root, *search, "--", *places, stdin=b"\n".join(keys), check=False))
        paths = [path for path in listed if path != self.path]
        paths = [path for path in paths if not os.path.basename(path).startswith(f"{name}.")]
        return sorted(paths, key=lambda path: os.path.basename(path) != name)


def follow(anchor: Anchor, source: Source | None, search: Search) -> Sighting:
    """`source` is the cited file, if it still exists."""
    left = _remains(anchor, source) if source else None
    if source and left:
        if source.hash(*left) == anchor.hash and (anchor.symbol or anchor.copies == 1):
            return Sighting(source.path, *source.span(*left))
        if _is_in_place(anchor, source, *left):
            return _changed(anchor, source, *left)
    if moved := next((found for found in search.elsewhere(anchor) if found.path not in anchor.twins), None):
        return moved
    if source and left:
        return _changed(anchor, source, *left)
    return Sighting("", change=f"{anchor} is gone" if source else f"{anchor.path} is gone")


def quoted_lines(anchor: Anchor) -> list[str]:
    """The cited text, if the note holds all of it."""
    lines = anchor.quote.split("\n")
    return lines if anchor.quote and len(lines) == Source.size_of(anchor.hash) else []


def _key(anchor: Anchor) -> bytes:
    """The longest piece of one cited line, by which to search for the rest."""
    pieces = anchor.quote.replace("\0", "\n").replace("\ufffd", "\n").split("\n")
    return max(pieces, key=len).strip()[:200].encode()


def _is_in_place(anchor: Anchor, source: Source, start: int, end: int) -> bool:
    """Whether this is surely the cited text after an edit, so that a copy of the old text is beside the point."""
    if not anchor.first:
        return True
    was = [line.strip() for line in quoted_lines(anchor)]
    now = {line.strip() for line in source.text(start, end).split("\n")}
    return len(was) == 1 or sum(line in now for line in was) * 2 >= len(was) > 0


def _remains(anchor: Anchor, source: Source) -> tuple[int, int] | None:
    """The passage that stands where the cited one stood."""
    if anchor.is_whole_file:
        return 0, len(source.lines)
    if anchor.symbol:
        from onward.memory.symbols import find_symbol

        passages = [source.passage(found.start, found.end) for found in find_symbol(source, anchor.symbol)]
        same = [passage for passage in passages if source.hash(*passage) == anchor.hash]
        size = Source.size_of(anchor.hash)
        return min(same or passages, key=lambda each: abs(each[1] - each[0] - size), default=None)
    return _likeness(anchor, source)


def _likeness(anchor: Anchor, source: Source) -> tuple[int, int] | None:
    """Each surviving line votes for where the passage starts. With no survivors, the closest line does."""
    from difflib import get_close_matches

    size, hint = Source.size_of(anchor.hash), source.passage(anchor.first, anchor.last)[0]
    lines, known = source.lines, source.places
    quoted = {line.strip(): at for at, line in enumerate(anchor.quote.split("\n"), anchor.offset)}
    if not anchor.quote:
        return (hint, min(hint + size, len(lines))) if hint < len(lines) else None
    unique = {line: at for line, at in quoted.items() if len(known.get(line, ())) == 1 and len(line) > 3}
    if anchor.copies > 1 or not unique:
        longest = max(quoted, key=len)
        around = (line.strip().decode(errors="replace") for line in lines[max(hint - 200, 0) : hint + 200])
        near = [line[:200] for line in around if line not in quoted]
        unique = dict.fromkeys(get_close_matches(longest[:200], near, 1, _ALIKE), quoted[longest])
    places = sorted((at, offset) for line, offset in unique.items() for at in known.get(line, ()))
    if not places:
        return None
    votes = Counter(at - offset for at, offset in places)
    start = max(votes, key=lambda start: (votes[start], -abs(start - hint)))
    starts = [at - offset for at, offset in places if abs(at - offset - start) <= size + 10]
    return max(starts[0], 0), max(min(starts[-1] + size, len(lines)), 0)


def _changed(anchor: Anchor, source: Source, start: int, end: int) -> Sighting:
    was, size = quoted_lines(anchor), Source.size_of(anchor.hash)
    if was and not source.is_binary:
        how = _first_difference(was, source.text(start, end).split("\n"))
    else:
        how = f"it had {counted(size, 'line')} and has {end - start}" if size != end - start else ""
    change = f"{anchor} changed: {how}" if how else f"{anchor} changed"
    return Sighting(source.path, *source.span(start, end), change)


def _first_difference(was: list[str], now: list[str]) -> str:
    from difflib import SequenceMatcher

    from onward.base.secrets import mask

    edits = [
        edit for edit in SequenceMatcher(None, was[:1000], now[:1000]).get_opcodes() if edit[0] != "equal"
    ]
    if not edits:
        return ""
    verb, at, _, place, _ = edits[0]
    old, new = (
        clip(mask("".join(line)[:2000].strip()), _SHOWN)
        for line in (was[at : at + 1], now[place : place + 1])
    )
    said = {"insert": f"`{new}` was added", "delete": f"`{old}` was removed"}.get(
        verb, f"`{old}` is now `{new}`"
    )
    said = f"`{old}` is indented differently" if verb == "replace" and old == new else said
    more = sum(max(edit[2] - edit[1], edit[4] - edit[3]) for edit in edits) - 1
    return f"{said}, and {counted(more, 'more line')}" if more else said
