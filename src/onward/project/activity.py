"""What happened and what it cost, from the evidence alone. Anyone can write evidence, so no value is trusted."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from onward.audit.reading import Usage
from onward.audit.store import AMOUNTS
from onward.bank.layout import Bank
from onward.base.text import clip, counted
from onward.index.store import Database, Files, Index, forget
from onward.proof.attention import Matter, matters_in
from onward.proof.evidence import Evidence, Record
from onward.proof.ledger import evidence_source

KINDS = {
    "work": ("start", "stop", "done", "failed", "closed", "reverted", "shelved"),
    "checks": ("check", "regressed", "recovered", "rechecked", "check-replaced"),
    "people": ("question", "answer", "awaiting", "approval", "waiver", "review"),
    "usage": ("usage",),
}
_SCHEMA = """
CREATE TABLE events(path, subject, at, actor, event, tone, summary, detail);
CREATE INDEX events_by_path ON events(path);
CREATE INDEX events_by_time ON events(at);
CREATE TABLE proofs(path PRIMARY KEY, subject, proof) WITHOUT ROWID;
CREATE TABLE matters(path, kind, subject, text);
CREATE INDEX matters_by_path ON matters(path);
CREATE TABLE jobs(path, subject, at, run, model, input, cached, cache_write, output, cost);
CREATE INDEX jobs_by_path ON jobs(path)
"""
_SPENT = "sum(input), sum(cached), sum(cache_write), sum(output), sum(cost), count(*), count(*) - count(cost)"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", re.ASCII)
_LARGEST = 1e12

# For each event, its tone and the words for it. Fields of the record fill the braces.
_WORDS = {
    "start": ("", "Started", ""),
    "stop": ("warn", "Stopped as {state}", "{reason}"),
    "pin": ("", "Checks and tests pinned", ""),
    "check": ("bad", "Check {outcome}", "{command}"),
    "failed": ("bad", "Refused as not done", "{summary}"),
    "done": ("good", "Done, {proof}", ""),
    "waiver": ("warn", "Guards waived", "{reason}"),
    "awaiting": ("warn", "Sign-off requested", "{criteria}"),
    "approval": ("good", "Approved: {of}", "{criteria}"),
    "question": ("warn", "Asked", "{text}"),
    "answer": ("good", "Answered", "{text}"),
    "review": ("warn", "Review pass {iteration}", "{note}"),
    "closed": ("good", "Closed as {outcome}", ""),
    "regressed": ("bad", "Regressed", "{command}"),
    "recovered": ("good", "Recovered", "{command}"),
    "check-replaced": ("warn", "Check replaced", "{command}"),
    "shelved": ("warn", "Work set aside", "{checkpoint}"),
    "usage": ("", "Worker finished: {outcome}", "{model}"),
}


class Event(NamedTuple):
    """`tone` is `good`, `bad`, `warn` or empty. `at` is empty if the record has no time."""

    subject: str
    at: str
    actor: str
    event: str
    tone: str
    summary: str
    detail: str


class Run(NamedTuple):
    id: str
    ended: str
    models: list[str]
    subjects: list[str]
    usage: Usage


def activity(bank: Bank) -> Activity:
    """All of it, as the files have it now."""
    index = Index(bank.root, bank.cache, "activity-4", _SCHEMA, [evidence_source(bank, _load)])
    index.refresh()
    return Activity(index)


class Activity:
    """Listing the evidence files is most of a page's time, so this one index also has proofs and matters."""

    def __init__(self, index: Index, subject: str = "") -> None:
        self._index, self._subject = index, subject

    def of(self, subject: str) -> Activity:
        """Only a task's records, or those of a milestone and its tasks."""
        return Activity(self._index, subject)

    def proofs(self) -> dict[str, str]:
        """The subjects that are `proven` or `waived`."""
        return dict(self._select("subject, proof FROM proofs WHERE 1"))

    def matters(self) -> list[Matter]:
        return [
            Matter(*row) for row in self._select("kind, subject, text FROM matters WHERE 1", "ORDER BY rowid")
        ]

    def count(self, kind: str = "") -> int:
        return int(self._select(f"count(*) FROM events WHERE {_of_kind(kind)}")[0][0])

    def events(self, kind: str = "", *, skip: int = 0, limit: int = 50) -> list[Event]:
        """Newest first."""
        asked = f"{', '.join(Event._fields)} FROM events WHERE {_of_kind(kind)}"
        return [
            Event(*row) for row in self._select(asked, f"ORDER BY at DESC, rowid DESC LIMIT {skip}, {limit}")
        ]

    def total(self) -> Usage | None:
        """None if no worker has reported. Here `turns` and `unpriced` count whole jobs."""
        return next((Usage(*row) for row in self._select(f"{_SPENT} FROM jobs WHERE 1", "GROUP BY ''")), None)

    def by_day(self) -> dict[str, Usage]:
        rows = self._select(f"substr(at, 1, 10), {_SPENT} FROM jobs WHERE at != ''", "GROUP BY 1")
        return {day: Usage(*spent) for day, *spent in rows}

    def runs(self, limit: int) -> list[Run]:
        """Newest first."""
        lists = "json_group_array(DISTINCT model), json_group_array(DISTINCT subject)"
        asked = f"run, max(at), {lists}, {_SPENT} FROM jobs WHERE 1"
        return [
            Run(name, ended, list(filter(None, json.loads(models))), json.loads(subjects), Usage(*spent))
            for name, ended, models, subjects, *spent in self._select(
                asked, f"GROUP BY run ORDER BY 2 DESC LIMIT {limit}"
            )
        ]

    def _select(self, asked: str, ending: str = "") -> list[Any]:
        within = "(?1 IN ('', subject) OR substr(subject, 1, length(?1) + 1) = ?1 || '.')"
        return self._index.query(f"SELECT {asked} AND {within} {ending}", self._subject)


def described(subject: str, record: Record) -> Event:
    """A record in words."""
    event = _text(record["event"])
    tone, summary, detail = _WORDS.get(event, ("", "{event}", ""))
    if record.get("outcome") == "passed" or record.get("clean") is True:
        tone = "good"
    elif record.get("proof") == "waived":
        tone = "warn"
    summary, detail = (
        re.sub(r"\{(\w+)}", lambda key: _text(record.get(key[1])), each) for each in (summary, detail)
    )
    if event == "review" and isinstance(found := record.get("findings"), list):
        summary += f": {counted(len(found), 'finding')}"
    at = _text(record.get("at"))
    at = at if _TIME.fullmatch(at) else ""
    return Event(subject, at, _text(record.get("actor")), event, tone, summary.rstrip(" ,:"), detail)


def spent_in(record: Record) -> Usage:
    """What one `usage` record reports."""
    amounts = (_amount(record.get(name)) for name in AMOUNTS)
    return Usage._make((*amounts, 1, _amount(record.get("cost")) is None))


def _of_kind(kind: str) -> str:
    return f"event IN ({', '.join(map(repr, KINDS[kind]))})" if kind in KINDS else "event != 'pin'"


def _text(value: object, limit: int = 500) -> str:
    return "" if value is None else clip(str(value), limit).encode(errors="replace").decode()


def _amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < _LARGEST else None


def _load(database: Database, files: Files) -> None:
    for path, text in files:
        forget(database, path, "events", "jobs", "proofs", "matters")
        subject = path.rpartition("/")[2].removesuffix(".jsonl")
        evidence = Evidence(text)
        if evidence.proof != "claimed":
            database.execute("INSERT INTO proofs VALUES (?, ?, ?)", (path, subject, evidence.proof))
        waiting = [
            (path, each.kind, subject, _text(each.text, 2000)) for each in matters_in(subject, evidence)
        ]
        database.executemany("INSERT INTO matters VALUES (?, ?, ?, ?)", waiting)
        for record in evidence.records:
            event = described(subject, record)
            database.execute("INSERT INTO events VALUES (?,?,?,?,?,?,?,?)", (path, *event))
            if event.event == "usage":
                said = (_text(record.get(name)) for name in ("run", "model"))
                job = (path, subject, event.at, *said, *spent_in(record)[: len(AMOUNTS)])
                database.execute("INSERT INTO jobs VALUES (?,?,?,?,?,?,?,?,?,?)", job)
