"""What raises a passage besides its words: links from good matches, and the work in hand."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence

from onward.memory.catalog import Shelf, note_name
from onward.memory.hits import is_note, key_of
from onward.memory.ranking import Match, Query, fetch

LINK = 0.2  # of the best match's score goes to a note that is linked with it
WORK = 0.25  # of its own score is added to a note about the current task's files
PAST = 0.2  # of its own score is taken from text that is no longer current
_SEEDS = 3
_NEIGHBOURS = 10

_LINKED = """p.id IN (SELECT (SELECT min(id) FROM passages WHERE path = n.path) FROM (
    SELECT path FROM notes WHERE name IN (SELECT value FROM json_each(?))
    UNION SELECT path FROM edges WHERE relation = 'links' AND target IN (?, ?) LIMIT ?) n)"""


def follow_links(shelves: Sequence[Shelf], query: Query, matches: list[Match], where: str) -> None:
    """Raise, or add, the notes that the best few link to or are linked from. A hub passes on less."""
    known = {key_of(match): match for match in reversed(matches)}
    for seed, score in [(match, match.score) for match in matches[:_SEEDS] if is_note(match)]:
        name = note_name(seed.path)
        outward = seed.shelf.query(
            "SELECT target FROM edges WHERE path = ? AND +relation = 'links'", seed.path
        )
        names = (json.dumps([target for (target,) in outward]), name, name.rpartition("-")[2], _NEIGHBOURS)
        linked = [
            found for each in shelves for found in fetch(each, query, f"({where}) AND {_LINKED}", *names)
        ]
        for found in linked:
            if (match := known.setdefault(key_of(found), found)) is found:
                matches.append(found)
            if key_of(match) != key_of(seed):
                share = LINK * score / len(linked) ** 0.5
                match.scores["links"] = max(match.scores.get("links", 0), share)


def favour_work(matches: list[Match], work: Callable[[], Callable[[str], bool]]) -> None:
    """`work` gives a test for the task's files and globs. It is called only if some match names a file."""
    sql = "SELECT target FROM edges WHERE path = ? AND +relation IN ('cites', 'paths')"
    files = [(match, match.shelf.query(sql, match.path)) for match in matches if is_note(match)]
    if any(targets for _, targets in files):
        is_in_hand = work()
        for match, targets in files:
            if any(is_in_hand(target) for (target,) in targets):
                match.scores["task"] = WORK * match.score


def discount_past(matches: list[Match]) -> None:
    for match in matches:
        if match.state not in ("", "active") or match.kind in ("history", "archive", "handoff"):
            match.scores["past"] = -PAST * match.score
