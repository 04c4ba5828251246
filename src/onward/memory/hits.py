"""From scored passages to what a reader sees: one hit a note, with a snippet and its freshness."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from onward.bank.layout import Bank
from onward.base.text import clip, one_line
from onward.memory.catalog import Shelf, note_id, note_name
from onward.memory.ranking import Match, Query, fetch

SNIPPET = 240
SHOWN = "state NOT IN ('retired', 'replaced')"  # a superseded note is matched, to lead to its successor
_HOPS = 50
# A short name means this note only if it is no note's whole ID.
_SUPERSEDES = """path != ?1 AND path IN (SELECT path FROM edges WHERE relation = 'supersedes' AND target IN (?2, ?3, ?4)
    AND (target = ?2 OR NOT EXISTS (SELECT 1 FROM notes WHERE id = target)))"""


class Hit(NamedTuple):
    """`id` is a note's, else empty. `state` is a note's status, `dormant`, or `replaced` for old wording.

    `changes` say why the hit is `stale`. `replaces` is the superseded note whose words led here.
    """

    path: str
    line: int
    title: str
    snippet: str
    freshness: str
    changes: tuple[str, ...]
    id: str
    kind: str
    state: str
    store: str
    replaces: str
    score: float
    scores: dict[str, float]
    key: str  # the same for the same note or section, wherever the query matched in it


def key_of(match: Match) -> str:
    path = match.shelf.store.shown(match.path)
    return path if is_note(match) else f"{path}#{match.title}"


def is_note(match: Match) -> bool:
    return match.state not in ("", "replaced")


def current(shelves: Sequence[Shelf], query: Query, matches: list[Match]) -> Iterator[Match]:
    """The matches in order, each superseded note giving its place and score to its successor, if it has one."""
    for match in matches:
        found: Match | None = match
        for _ in range(_HOPS):
            if not found or not is_note(found) or (following := _successor(shelves, query, found)) is found:
                break
            found = following
        else:
            found = None  # they supersede each other in a ring
        if found and found is not match:
            found.scores, found.replaces = match.scores, _note(match)["id"]
        if found and found.state not in ("retired", "replaced"):
            yield found


def distinct(matches: Iterator[Match] | list[Match]) -> Iterator[Match]:
    """The first match in each note or section."""
    seen = set()
    for match in matches:
        if (key := key_of(match)) not in seen:
            seen.add(key)
            yield match


def notes_where(
    shelves: Sequence[Shelf], query: Query, where: str, *parameters: object, limit: int = 50
) -> list[Match]:
    """The first passage of each note that meets a condition on `notes n`, the newest first in each store."""
    sql = f"""SELECT (SELECT id FROM passages WHERE path = n.path ORDER BY line, id) FROM notes n WHERE {where}
        ORDER BY created DESC, path DESC LIMIT {limit}"""
    return [
        match
        for shelf in shelves
        for match in fetch(shelf, query, [passage for (passage,) in shelf.query(sql, *parameters)])
    ]


def note_used(bank: Bank, hits: list[Hit]) -> list[Hit]:
    """Count the notes among `hits` as used, and pass the hits on."""
    if paths := [each.path for each in hits if each.id]:
        from onward.memory.usage import touch

        touch(bank, paths)
    return hits


def hit(root: str, query: Query, match: Match) -> Hit:
    """Rechecks the note's anchors, so call it only for what will be shown."""
    note = _note(match) if is_note(match) else {}
    state, changes = "unanchored", tuple[str, ...]()
    if note.get("anchors") or note.get("disputed"):
        from onward.memory.anchors import freshness, unpacked

        state, changes = freshness(root, unpacked(note["anchors"]), note.get("disputed", ""))
    below, snippet = _snippet(query, match, text_of(match))
    return Hit(
        path=match.shelf.store.shown(match.path),
        line=match.line + below,
        title=clip(match.title, 120),
        snippet=snippet or clip(note.get("description", ""), SNIPPET),
        freshness=state,
        changes=changes,
        id=note.get("id", ""),
        kind=match.kind,
        state=match.state,
        store=match.shelf.store.name,
        replaces=match.replaces,
        score=round(match.score, 3),
        scores={name: round(score, 3) for name, score in match.scores.items() if score},
        key=key_of(match),
    )


def text_of(match: Match) -> str:
    return "".join(text for (text,) in match.shelf.query("SELECT text FROM passages WHERE id = ?", match.id))


def _note(match: Match) -> dict[str, Any]:
    rows = match.shelf.query("SELECT data, anchors FROM notes WHERE path = ?", match.path)
    return json.loads(rows[0][0]) | {"anchors": rows[0][1]} if rows else {"id": ""}


def _successor(shelves: Sequence[Shelf], query: Query, match: Match) -> Match | None:
    """The note that replaced this one, itself if none did, or None if that note is not here.

    Within one store either may say so, since people add `supersedes:` by hand and leave the old note as it was.
    """
    if match.state == "superseded" and (name := note_id(_note(match).get("superseded_by", ""))):
        for condition in ("id = ?1", "name = ?1", "substr(name, -length(?1) - 1) = '-' || ?1"):
            for found in notes_where([match.shelf, *shelves], query, condition, name):
                if key_of(found) != key_of(match):
                    return found
    own, name = note_id(match.path), note_name(match.path)
    for found in notes_where(
        [match.shelf], query, _SUPERSEDES, match.path, own, name, name.rpartition("-")[2]
    ):
        return found
    return None if match.state == "superseded" else match


def _snippet(query: Query, match: Match, text: str) -> tuple[int, str]:
    """The stretch of `text` with most of the query in it, and how many lines down it begins."""
    words = text.split()
    first = len(text.partition("\n")[0].split()) if text.startswith("#") and "\n" in text else 0
    if len(whole := " ".join(words[first:])) <= SNIPPET:
        return 0, whole
    marks = [
        (at, term)
        for at, terms in enumerate(match.body.split(" ")[first : len(words)], first)
        for term in terms.split(",")
        if term in query.weights
    ][:200]
    reach = SNIPPET // 9

    def worth(number: int) -> float:
        terms = {term for at, term in marks[number : number + reach] if at < marks[number][0] + reach}
        return round(sum(map(query.weights.__getitem__, terms)), 6)

    number = max(range(len(marks)), key=worth, default=0)
    window = [mark for mark in marks[number : number + reach] if mark[0] < marks[number][0] + reach]
    best = window[0][0] if window else first
    rarest, term = max(window, key=lambda mark: query.weights[mark[1]], default=(first, ""))
    openings = (at + 1 for at in range(best - 1, max(best - 10, first - 1), -1) if words[at][-1] in ".:?!")
    start = first if best - first < 10 else next(openings, best - 3)
    if len(" ".join(words[start:rarest])) > SNIPPET * 3 // 4:
        start = rarest
    into = words[start].find(term) if len(words[start]) > SNIPPET // 2 else 0  # as in text without spaces
    shown = " ".join(words[start : start + SNIPPET])[max(into - 20, 0) :]
    above = text[: len(text) - len(text.split(None, rarest)[-1])].count("\n") if start > first else 0
    return above, clip(one_line(("…" if start > first or into > 20 else "") + shown), SNIPPET)
