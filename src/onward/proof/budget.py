"""How often `done` may fail before a person must look. It is counted from the evidence alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.proof.evidence import Record

FAILURES = 4  # the first is free, then three corrections


class Budget(NamedTuple):
    """`exhausted` is why no try is left, or ""."""

    spent: int
    limit: int
    exhausted: str


def rounds(text: str) -> int | None:
    """The `Rounds:` clause as a number, if there is one."""
    number = text.lower().removesuffix(".").removesuffix("rounds").strip()
    if text and not (number.isdecimal() and len(number) < 7 and int(number)):
        raise OnwardError("unreadable-clause", f'"{text}" is no number of rounds', "write `Rounds: 5`")
    return int(number) if text else None


def count(records: Sequence[Record], round_limit: int | None) -> Budget:
    """A task with rounds may repeat itself: most experiments miss."""
    spent, limit = 0, round_limit or FAILURES
    recent: list[Record] = []  # the failures since the last grant
    for record in records:
        if record["event"] == "failed":
            spent += 1
            recent.append(record)
        elif record["event"] == "approval" and record.get("of") == "budget":
            more = record.get("attempts")
            limit = (spent if _is_stuck(recent) and not round_limit else max(limit, spent)) + (
                more if isinstance(more, int) else FAILURES - 1
            )
            recent = []
    last = f": {recent[-1].get('summary')}" if recent and recent[-1].get("summary") else ""
    if spent >= limit:
        return Budget(spent, limit, f"{spent} {'rounds' if round_limit else 'tries'} failed{last}")
    if not round_limit and _is_stuck(recent):
        return Budget(spent, limit, f"the same failure again, with no progress{last}")
    return Budget(spent, limit, "")


def _is_stuck(failures: Sequence[Record]) -> bool:
    """The same failure twice on one tree, or after each of two corrections."""

    def repeats(times: int, *keys: str) -> bool:
        last = failures[-times:]
        return (
            len(last) == times
            and all(each.get("cause") == "check" for each in last)
            and all(each.get(key) == last[0].get(key) for each in last for key in keys)
        )

    return repeats(2, "signature", "tree") or repeats(3, "signature")
