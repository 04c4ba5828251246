"""Questions about the trail. What was not observed stays None, and every total comes with its coverage."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from onward.audit.store import AMOUNTS, Database
from onward.audit.waiting import Entry
from onward.base.text import counted

GROUPS = {"day": "substr(at, 1, 10)", "task": "subject", "model": "model", "run": "run"}
_SUMS = ", ".join(f"sum({name})" for name in AMOUNTS) + ", total(turns), total(turns * (cost IS NULL))"


class Filter(NamedTuple):
    """Empty fields match everything. `task` may be a milestone, which includes its tasks."""

    since: str = ""
    task: str = ""
    run: str = ""

    def where(self) -> str:
        """A condition on events or usage, for a query that is given `_asdict()`."""
        task = "(subject = :task OR subject > :task || '.' AND subject < :task || '/')"
        terms = ("at >= :since", task, "run = :run")
        return " AND ".join(term for term, value in zip(terms, self, strict=True) if value) or "1"

    def usage(self) -> str:
        """The rows to add up, as a table and a condition. Only a time needs the single turns."""
        return f"{'usage' if self.since else 'daily'} WHERE {self.where()}"


class Usage(NamedTuple):
    """Each amount is the sum over the turns that reported it. `unpriced` turns have no cost."""

    input: int | None = None
    cached: int | None = None
    cache_write: int | None = None
    output: int | None = None
    cost: float | None = None
    turns: int = 0
    unpriced: int = 0


class Run(NamedTuple):
    """One command or call, one session of a host, or one unattended run."""

    id: str
    door: str
    operation: str
    actor: str
    checkout: str
    started: str
    ended: str | None
    result: str
    tasks: list[str]
    events: int
    usage: Usage


class Message(NamedTuple):
    """`length` is that of the original. `text` is None if it was purged, or not asked for."""

    label: str
    length: int
    text: str | None
    purged: str | None


class Event(NamedTuple):
    id: str
    at: str
    run: str
    kind: str
    subject: str
    door: str
    actor: str
    checkout: str
    details: dict[str, Any]
    message: Message | None


class Coverage(NamedTuple):
    """`since` is when the trail begins. `reasons` say why it is not `complete`."""

    complete: bool
    since: str
    gaps: int
    reasons: list[str]


class Overview(NamedTuple):
    """In the groups, the key "" holds what could not be attributed."""

    enabled: bool
    runs: list[Run]
    run_count: int
    total: Usage
    by_day: dict[str, Usage]
    by_model: dict[str, Usage]
    coverage: Coverage


def runs(database: Database, wanted: Filter, limit: int = -1) -> list[Run]:
    """Newest first."""
    sql = f"SELECT * FROM runs WHERE {_of_runs(wanted)} ORDER BY started DESC LIMIT {int(limit)}"
    found = []
    for row in database.execute(sql, wanted._asdict()).fetchall():
        sql = "SELECT subject, count(*) FROM events WHERE run = ? GROUP BY subject ORDER BY min(at)"
        counts = dict(database.execute(sql, row[:1]))
        own = (list(filter(None, counts)), sum(counts.values()), total(database, Filter(run=row[0])))
        found.append(Run._make((*row, *own)))
    return found


def run_count(database: Database, wanted: Filter) -> int:
    return _number(database, f"SELECT count(*) FROM runs WHERE {_of_runs(wanted)}", wanted)


def events(
    database: Database, wanted: Filter, kind: str = "", limit: int = -1, *, content: bool = False
) -> Iterator[Event]:
    """Newest first."""
    sql = f"""SELECT events.*, label, length, {"text" if content else "NULL"}, purged
        FROM events LEFT JOIN messages USING (id) WHERE {wanted.where()} {"AND kind = :kind" * bool(kind)}
        ORDER BY at DESC, events.rowid DESC LIMIT {int(limit)}"""
    for row in database.execute(sql, wanted._asdict() | {"kind": kind}):
        yield Event._make((*row[:8], json.loads(row[8]), Message(*row[9:]) if row[9] else None))


def total(database: Database, wanted: Filter) -> Usage:
    sql = f"SELECT {_SUMS} FROM {wanted.usage()}"
    return _usage(*database.execute(sql, wanted._asdict()).fetchone())


def grouped(database: Database, wanted: Filter, by: str) -> dict[str, Usage]:
    sql = f"SELECT {GROUPS[by]}, {_SUMS} FROM {wanted.usage()} GROUP BY 1 ORDER BY 1"
    return {key: _usage(*sums) for key, *sums in database.execute(sql, wanted._asdict())}


def in_sessions(database: Database) -> dict[str, Usage]:
    """What hosts' sessions spent on each task. What the runner spent is in the task's evidence too."""
    sql = f"SELECT subject, {_SUMS} FROM usage WHERE id NOT LIKE 'runner %' GROUP BY 1"
    return {key: _usage(*sums) for key, *sums in database.execute(sql)}


def coverage(database: Database, wanted: Filter, waiting: list[Entry]) -> Coverage:
    def happened(kind: str, since: str = wanted.since) -> list[Event]:
        return list(events(database, Filter(since), kind))

    waiting = [each for each in reversed(waiting) if each.at >= wanted.since]
    gaps = [each.details.get("cause") for each in waiting if each.kind == "gap"]
    gaps += [each.details.get("cause") for each in happened("gap")]
    reasons = [f"{counted(len(gaps), 'gap')} in the record; the last: {gaps[0]}"] if gaps else []
    if unwritten := sum(each.kind != "gap" for each in waiting):
        reasons.append(f"{counted(unwritten, 'event')} not yet written")
    for pause in happened("disabled", "")[:1]:  # one that began earlier counts if it had not ended
        if all(each.at > wanted.since for each in happened("enabled", pause.at)):
            reasons.append(f"the audit was disabled on {pause.at[:10]}")
    reasons += [f"records before {event.at[:10]} have expired" for event in happened("expired")]
    silent = {
        "session": f"""SELECT count(*) FROM runs WHERE door = 'hook' AND {_of_runs(wanted)}
            AND NOT EXISTS (SELECT 1 FROM daily WHERE run = runs.id)
            AND (id NOT IN (SELECT run FROM transcripts) OR EXISTS (SELECT 1 FROM events INDEXED BY events_by_run
                WHERE run = runs.id AND kind NOT IN ('run_started', 'run_finished', 'commit')))""",
        "started task": f"""SELECT count(*) FROM (SELECT DISTINCT subject FROM events INDEXED BY events_by_subject
            WHERE kind IN ('start', 'done') AND {wanted.where()}) WHERE subject NOT IN (SELECT subject FROM daily)""",
        "turn": f"SELECT total(turns) FROM {wanted.usage()} AND (input IS NULL OR output IS NULL)",
    }
    for noun, sql in silent.items():
        if count := _number(database, sql, wanted):
            reasons.append(f"no token counts for {counted(count, noun)}")
    if unread := sum(
        _is_unread(*row) for row in database.execute("SELECT location, position FROM transcripts")
    ):
        reasons.append(f"{counted(unread, 'transcript')} not yet read to the end")
    since = database.execute("SELECT coalesce(min(at), '') FROM events").fetchone()[0]
    return Coverage(not reasons, since, len(gaps), reasons)


def _is_unread(location: str, position: int) -> bool:
    try:
        return os.path.getsize(location) != position
    except OSError:
        return False  # hosts delete old ones


def _of_runs(wanted: Filter) -> str:
    if not any(wanted):
        return "1"
    return f"id IN (SELECT run FROM events WHERE {wanted.where()} UNION SELECT run FROM {wanted.usage()})"


def _number(database: Database, sql: str, wanted: Filter) -> int:
    return int(database.execute(sql, wanted._asdict()).fetchone()[0])


def _usage(*sums: Any) -> Usage:
    *tokens, cost, turns, unpriced = sums
    return Usage._make((*tokens, cost and round(cost, 6), int(turns), int(unpriced)))
