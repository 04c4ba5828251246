"""What the evidence leaves for a person."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from onward.base.text import some
from onward.proof.evidence import Evidence, Record


class Matter(NamedTuple):
    """`kind` is `question`, `sign-off`, `waiver` or `regression`. A question may hold up a `task`."""

    kind: str
    subject: str
    text: str
    task: str = ""


def unapproved_waivers(evidence: Evidence) -> list[str]:
    """Each guard that was overridden and each check that was replaced since the last approval, in words."""
    texts = []
    for record in _since(evidence, "waiver", "waiver", "check-replaced"):
        if record["event"] == "waiver":
            listed = record.get("findings")
            found = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
            what = some([f"{each.get('path')}: {each.get('message')}" for each in found], 20)
        else:
            fate = f"replaced by `{record['by']}`" if record.get("by") else "retired"
            what = f"the check `{record.get('command')}` was {fate}"
        texts.append(f"{record.get('reason')} ({what})")
    return texts


def regressions(evidence: Evidence) -> set[str]:
    """The commands that `verify` saw fail and that have not passed or been replaced since."""
    failing: set[str] = set()
    for record in evidence.all("regressed", "recovered", "check-replaced", "done"):
        if record["event"] == "done":
            failing.clear()
        elif record["event"] == "regressed":
            failing.add(str(record.get("command")))
        else:
            failing.discard(str(record.get("command")))
    return failing


def matters_in(subject: str, evidence: Evidence) -> Iterator[Matter]:
    if (asked := evidence.last("question", "answer")) and asked["event"] == "question":
        yield Matter("question", subject, str(asked.get("text")), str(asked.get("task") or ""))
    waits = _since(evidence, "sign-off", "awaiting", "done", "closed")
    if waits and waits[-1]["event"] == "awaiting":
        yield Matter("sign-off", subject, str(waits[-1].get("criteria")))
    yield from (Matter("waiver", subject, text) for text in unapproved_waivers(evidence))
    yield from (Matter("regression", subject, f"`{each}` fails") for each in sorted(regressions(evidence)))


def _since(evidence: Evidence, approved: str, *events: str) -> list[Record]:
    found: list[Record] = []
    for record in evidence.all("approval", *events):
        if record["event"] != "approval":
            found.append(record)
        elif record.get("of") == approved:
            found.clear()
    return found
