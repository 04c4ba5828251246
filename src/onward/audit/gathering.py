"""Bringing in what others recorded: usage from transcripts, and commits from git. Each is safe to repeat."""

from __future__ import annotations

import json
import math
import os
import time
from bisect import bisect_right
from collections.abc import Callable

from onward.audit.recording import NOBODY, Trail
from onward.audit.store import AMOUNTS, Database, add_up, transaction
from onward.audit.switch import moment
from onward.audit.transcripts import Turn, read_turns
from onward.audit.waiting import Origin

_DAY = "RETURNING run, substr(at, 1, 10)"
# A reply that is written again may have grown.
_LARGER = ", ".join(
    f"{name} = coalesce(max({name}, excluded.{name}), {name}, excluded.{name})" for name in AMOUNTS
)
_USAGE = f"INSERT INTO usage VALUES ({', '.join('?' * 11)}) ON CONFLICT DO UPDATE SET {_LARGER} {_DAY}"
_MADE_HERE = ("commit", "cherry-pick", "revert")  # how git's reflog begins the entry of a new commit
_REFLOG_ENTRIES = 1000
_TRANSITIONS = 1000  # how far back the start of a task is looked for


def follow(trail: Trail, location: str, name: str, run: str) -> None:
    """Have a transcript read from now on. `name` is its format."""
    sql = "INSERT OR IGNORE INTO transcripts VALUES (?, ?, ?, 0, '{}')"
    trail.database.execute(sql, (location, name, run))


def gather_usage(trail: Trail, run: str | None = None, limit: float = math.inf) -> None:
    """Read what is new in one run's transcripts, or in all of them."""
    database = trail.database
    sql = "SELECT * FROM transcripts WHERE run = coalesce(?, run)"
    for location, name, owner, position, kept in database.execute(sql, (run,)).fetchall():
        if not os.path.isfile(location) or (size := os.path.getsize(location)) == position:
            continue
        state = json.loads(kept)
        turns, position = read_turns(name, location, position if position < size else 0, state, limit)
        earliest = _earliest(trail)
        turns = [turn._replace(run=turn.run or owner) for turn in turns if turn.at >= earliest]
        latest = max((turn.at for turn in turns if not turn.subject), default="")
        task_at = _worked_on(database, owner, latest)
        with transaction(database):
            days = {
                day for turn in turns for day in _add(trail, name, turn, turn.subject or task_at(turn.at))
            }
            for day in days:
                add_up(database, "run = ?1 AND at >= ?2 AND at < ?2 || '~'", *day)
            sql = "UPDATE transcripts SET position = ?, state = ? WHERE location = ?"
            database.execute(sql, (position, json.dumps(state), location))


def gather_commits(trail: Trail, origin: Origin) -> None:
    """The commits made in a checkout. Those since the origin's run began count as that run's."""
    from onward.base import git

    sql = "SELECT started FROM runs WHERE id = ?"
    (began,) = trail.database.execute(sql, (origin.run,)).fetchone() or ("never",)
    words = ("--walk-reflogs", f"-{_REFLOG_ENTRIES}", "--date=unix", "--no-show-signature", "-z")
    listed = git.git(origin.checkout, "log", *words, "--format=%H%n%gd%n%gn%n%gs", "HEAD", "--", check=False)
    with transaction(trail.database):
        for entry in listed.decode(errors="replace").split("\0")[:-1]:
            commit, selector, person, action = entry.split("\n", 3)
            at = moment(int(selector.partition("{")[2].rstrip("}")) + 0.9995)  # git counts whole seconds
            is_new = action.startswith(_MADE_HERE) or "Merge made by" in action
            if is_new and at >= _earliest(trail):
                by = origin._replace(run=origin.run if at >= began else "", door="git", actor=person)
                add_commit(trail, by, "", commit, at)


def add_commit(trail: Trail, origin: Origin, subject: str, commit: str, at: str = "") -> None:
    if subject:  # the reflog, which knows no task, may have been read first
        trail.database.execute("DELETE FROM events WHERE id = ?", (commit[:12],))
    trail.add(origin, subject, {"event": "commit", "commit": commit}, name=commit[:12], at=at)


def expire(trail: Trail) -> None:
    """Drop what is older than `keep_days`, and leave one event to say so."""
    if not (cutoff := _cutoff(trail)):
        return
    database, old = trail.database, "FROM events WHERE at < ? AND kind != 'expired'"
    with transaction(database):
        database.execute(f"DELETE FROM messages WHERE id IN (SELECT id {old})", (cutoff,))
        dropped = database.execute(f"DELETE {old}", (cutoff,)).rowcount
        if dropped + database.execute("DELETE FROM usage WHERE at < ?", (cutoff,)).rowcount:
            add_up(database, "at < ? || '~'", cutoff[:10])
            sql = """DELETE FROM runs WHERE started < ? AND NOT EXISTS (SELECT 1 FROM events WHERE run = runs.id)
                AND NOT EXISTS (SELECT 1 FROM usage WHERE run = runs.id)"""
            database.execute(sql, (cutoff,))
            database.execute("DELETE FROM transcripts WHERE run != '' AND run NOT IN (SELECT id FROM runs)")
            database.execute("DELETE FROM events WHERE kind = 'expired'")
            trail.add(NOBODY, "", {"event": "expired"}, at=cutoff)


def _earliest(trail: Trail) -> str:
    return max(trail.switch.since, _cutoff(trail))


def _cutoff(trail: Trail) -> str:
    days = trail.switch.keep_days
    return moment(max(time.time() - days * 86400, 0)) if days else ""


def _add(trail: Trail, name: str, turn: Turn, subject: str) -> list[tuple[str, str]]:
    """Each run and day whose sums this changes. A turn counts for those of its first sighting."""
    if name == "runner":  # a run has its row by now, so this is a chat
        trail.begin(Origin(turn.run, "runner", "chat", "", ""), turn.at)
    values = (f"{name} {turn.id}", turn.at, turn.run, subject, turn.model or "", turn.turns)
    days = trail.database.execute(_USAGE, (*values, *turn.amounts)).fetchall()
    if not turn.turns and turn.amounts[-1] is not None:  # a worker's last word: the cost of all its turns
        sql = f"UPDATE usage SET cost = 0 WHERE run = ? AND subject = ? AND cost IS NULL {_DAY}"
        days += trail.database.execute(sql, (turn.run, subject))
    return days


def _worked_on(database: Database, run: str, until: str) -> Callable[[str], str]:
    """The task of a session at each time: the last that it started, else the only one in progress in its checkout."""
    sql = f"""SELECT at, subject, run, json_extract(details, '$.to') = 'in_progress' FROM events
        WHERE kind = 'transition' AND instr(details, 'in_progress')
        AND checkout = (SELECT checkout FROM runs WHERE id = ?) AND at <= ?
        ORDER BY at DESC LIMIT {_TRANSITIONS}"""
    times, tasks = [""], [""]
    starters: dict[str, str] = {}
    for at, task, starter, is_start in reversed(database.execute(sql, (run, until)).fetchall()):
        starters.pop(task, None)
        starters |= {task: starter} if is_start else {}
        own = [task for task, starter in starters.items() if starter == run]
        times.append(at)
        tasks.append(own[-1] if own else next(iter(starters)) if len(starters) == 1 else "")
    return lambda at: tasks[bisect_right(times, at) - 1]
