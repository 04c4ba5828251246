"""What moves a passage besides its words: links from good matches, the work in hand, age and repetition."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence

from onward.memory.catalog import Shelf, note_name
from onward.memory.hits import is_note, key_of, notes_where
from onward.memory.ranking import Match, Query, best_first

LINK = 0.2  # of the best match's score goes to a note that is linked with it
WORK = 0.25  # of its own score is added to a note about the current task's files
PAST = 0.2  # of its own score is taken from text that is no longer current
SAME_FILE = 0.7  # each further section of one document keeps this share
_SEEDS = 3
_NEIGHBOURS = 10

_LINKED = """(name IN (SELECT value FROM json_each(?))
    OR path IN (SELECT path FROM edges WHERE relation = 'links' AND target IN (?, ?)))"""


def follow_links(shelves: Sequence[Shelf], query: Query, matches: list[Match], where: str) -> None:
    """Raise, or add, the notes that the best few link to or are linked from. A hub passes on less."""
    known = {key_of(match): match for match in reversed(matches)}
    for seed, score in [(match, match.score) for match in matches[:_SEEDS] if is_note(match)]:
        name = note_name(seed.path)
        outward = seed.shelf.query(
            "SELECT target FROM edges WHERE path = ? AND +relation = 'links'", seed.path
        )
        names = (json.dumps([target for (target,) in outward]), name, name.rpartition("-")[2])
        sql = f"{_LINKED} AND EXISTS (SELECT 1 FROM passages WHERE path = n.path AND {where})"
        linked = notes_where(shelves, query, sql, *names, limit=_NEIGHBOURS)
        for found in linked:
            if (match := known.setdefault(key_of(found), found)) is found:
                matches.append(found)
            if key_of(match) != key_of(seed):
                share = LINK * score / len(linked) ** 0.5
                match.scores["links"] = max(match.scores.get("links", 0), share)


def favour_work(matches: list[Match], is_in_hand: Callable[[str], bool]) -> None:
    """`is_in_hand` says whether a file or glob belongs to the current task."""
    sql = "SELECT target FROM edges WHERE path = ? AND +relation IN ('cites', 'paths')"
    for match in filter(is_note, matches):
        if any(is_in_hand(target) for (target,) in match.shelf.query(sql, match.path)):
            match.scores["task"] = WORK * match.score


def spread(matches: list[Match]) -> None:
    """Keep one document from filling the top. Lessons and tasks stand alone, whichever file holds them."""
    seen: dict[str, int] = {}
    for match in best_first(matches):
        if not match.state and match.kind not in ("lesson", "task"):
            seen[match.path] = before = seen.get(match.path, -1) + 1
            match.scores["same file"] = (SAME_FILE ** min(before, 3) - 1) * match.score


def without_originals(shelf: Shelf, matches: list[Match]) -> list[Match]:
    """Drop a document that was imported as a note, if that note matched too or no longer holds."""
    if all(match.state for match in matches):
        return matches
    matched = {match.path for match in matches}
    sql = "SELECT target, path, status FROM edges JOIN notes USING (path) WHERE relation = 'imported'"
    copied = {target for target, path, status in shelf.query(sql) if path in matched or status != "active"}
    return [match for match in matches if match.state or match.kind != "doc" or match.path not in copied]


def discount_past(matches: list[Match]) -> None:
    for match in matches:
        if match.state not in ("", "active") or match.kind in ("history", "archive", "handoff"):
            match.scores["past"] = -PAST * match.score
