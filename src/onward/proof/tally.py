"""What a set of tasks cost, added up from their evidence. What was not observed stays unknown."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from onward.proof.evidence import Evidence, Record

USAGE = ("input", "cached", "cache_write", "output", "cost")


class Effort(NamedTuple):
    """One task's. `attempts` counts each `done`, refused or not. `seconds` runs from a start to its end."""

    attempts: int | None
    seconds: float | None
    check_seconds: float | None
    waivers: list[str]
    usage: dict[str, float | None]


class Regression(NamedTuple):
    """A check that had closed the task `proved` and then failed during `task`."""

    task: str
    command: str
    proved: str


def effort(evidence: Evidence) -> Effort:
    usage = evidence.all("usage")
    return Effort(
        len(evidence.all("failed", "done")) if evidence.last("start", "failed", "done") else None,
        _worked(evidence),
        _sum(evidence.all("check"), "seconds"),
        [str(record.get("reason")) for record in evidence.all("waiver")],
        {name: _sum(usage, name) for name in USAGE},
    )


def regressions(tasks: Mapping[str, Evidence]) -> list[Regression]:
    events = [(task, record) for task, evidence in tasks.items() for record in evidence.all("check", "done")]
    proved: dict[str, str] = {}
    found: dict[tuple[str, str], Regression] = {}
    for task, record in sorted(events, key=lambda event: str(event[1].get("at"))):
        if record["event"] == "done":
            passes = record.get("checks") if isinstance(record.get("checks"), list) else None
            proved |= {str(each.get("command")): task for each in passes or () if isinstance(each, dict)}
        elif record.get("outcome") == "failed" and (command := str(record.get("command"))) in proved:
            found.setdefault((task, command), Regression(task, command, proved[command]))
    return list(found.values())


def _sum(records: list[Record], key: str) -> float | None:
    numbers = [record[key] for record in records if type(record.get(key)) in (int, float)]
    return sum(numbers) if records and len(numbers) == len(records) else None


def _worked(evidence: Evidence) -> float | None:
    spans, began = [], None
    try:
        for record in evidence.all("start", "stop", "done"):
            moment = datetime.fromisoformat(str(record.get("at"))).timestamp()
            if record["event"] == "start":
                began = began or moment
            elif began:
                spans.append(moment - began)
                began = None
    except ValueError:
        return None
    return sum(spans) if spans and not began else None
