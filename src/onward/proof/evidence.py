"""What Onward observed about each task: evidence/<id>.jsonl, one record a line, only ever added to."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from onward.bank.layout import Bank
from onward.base import clock
from onward.base.errors import OnwardError

if TYPE_CHECKING:
    from onward.base.change import Change

FOLDER = "evidence"
Record = dict[str, Any]


class Evidence:
    """One task's records, oldest first. A line that is no record, such as a torn last one, proves nothing."""

    def __init__(self, text: str | None) -> None:
        self.records = [record for line in (text or "").split("\n") if (record := _record(line))]
        # A merge of two branches' lines leaves them out of order.
        if all(isinstance(record.get("at"), str) for record in self.records):
            self.records.sort(key=lambda record: record["at"])

    def all(self, *events: str) -> list[Record]:
        return [record for record in self.records if record["event"] in events]

    def last(self, *events: str) -> Record | None:
        return next((record for record in reversed(self.records) if record["event"] in events), None)

    @property
    def proof(self) -> str:
        """What stands behind the row, if it is marked complete."""
        record = self.last("start", "failed", "done") or {}
        proof = record.get("proof") if record.get("event") == "done" else None
        return proof if proof in ("proven", "waived") else "claimed"

    @property
    def attempt(self) -> list[Record]:
        """The records since the task was last done: all of them, unless it was opened again."""
        ends = [at for at, record in enumerate(self.records) if record["event"] == "done"]
        return self.records[max(ends, default=-1) + 1 :]

    @property
    def origin(self) -> Record:
        """The record that pinned the task, or {}. Starting again changes nothing."""
        return next((record for record in self.attempt if record["event"] in ("start", "pin")), {})

    @property
    def owner(self) -> str | None:
        """Who is working on the task, if it is in progress."""
        record = self.last("start", "stop", "done") or {}
        return str(record.get("actor") or "") or None if record.get("event") == "start" else None

    @property
    def last_failure(self) -> Record | None:
        """The latest failed run of a command that has not passed since."""
        passed = set()
        for record in reversed(self.all("check")):
            if record.get("outcome") == "passed":
                passed.add(str(record.get("command")))
            elif str(record.get("command")) not in passed:
                return record
        return None


def evidence_path(bank: Bank, subject: str) -> str:
    return bank.path(f"{FOLDER}/{subject}.jsonl")


def read_evidence(bank: Bank, subject: str) -> Evidence:
    try:
        return Evidence(bank.read(f"{FOLDER}/{subject}.jsonl"))
    except OnwardError:
        return Evidence(None)  # the ledger reports the file


def append(bank: Bank, change: Change, subject: str, actor: str, records: Iterable[Record]) -> None:
    """Add records, each with an `event`, stamped with the time and the actor."""
    for record in records:
        stamped = {"event": record["event"], "at": clock.now(), "actor": actor} | record
        change.append_line(evidence_path(bank, subject), json.dumps(stamped))


def _record(line: str) -> Record | None:
    try:
        record = json.loads(line.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and isinstance(record.get("event"), str) else None
