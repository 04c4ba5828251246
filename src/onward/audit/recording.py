"""Adding to the trail, and owning up when that fails."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from onward.audit import store
from onward.audit.switch import Switch, moment, read_switch
from onward.bank.layout import Bank
from onward.base.errors import OnwardError
from onward.base.files import read_located, remove

Record = dict[str, Any]

MAX_MESSAGE = 1024
_BRIEF_WAIT = 0.25  # seconds that other work waits for the audit's lock
_SCANNED = 64 * 1024  # of a long message, so that a secret across the cut is seen whole
_GAPS = "audit-gaps.jsonl"
# The fields of a record that are kept. A field that is named in neither list is never stored.
_METADATA = frozenset(
    """from to state cause proof outcome exit seconds command folder flaky value tree base commit snapshot
    count iteration clean task worker model sandbox checkpoint partial result capture keep_days before
    message""".split()  # noqa: SIM905
)
_MESSAGES = ("text", "reason", "note", "said")
_KINDS = {"usage": "job"}  # the runner's summary of a job; the usage itself is kept turn by turn


class Origin(NamedTuple):
    """The run that something belongs to, and how it came."""

    run: str
    door: str
    operation: str
    actor: str
    checkout: str


NOBODY = Origin("", "", "", "", "")  # for what the audit says of itself


class Trail:
    def __init__(self, database: store.Database, switch: Switch) -> None:
        self.database, self.switch = database, switch

    def begin(self, origin: Origin, at: str = "") -> bool:
        """Make sure of a run's row, and say whether it is new."""
        sql = "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, NULL, 'unknown')"
        return bool(self.database.execute(sql, (*origin, at or moment())).rowcount)

    def finish(self, run: str, result: str | None) -> None:
        """With no result, the run is under way again."""
        values = (result and moment(), result or "unknown", run)
        self.database.execute("UPDATE runs SET ended = ?, result = ? WHERE id = ?", values)

    def add(self, origin: Origin, subject: str, record: Record, *, name: str = "", at: str = "") -> None:
        """An event with a `name` is added only once."""
        details = {key: value for key, value in record.items() if key in _METADATA and value is not None}
        if "command" in details:
            details["command"] = _masked(str(details["command"]))
        name, kind = name or os.urandom(6).hex(), _KINDS.get(record["event"], record["event"])
        who = (origin.door, origin.actor, origin.checkout)
        values = (name, at or moment(), origin.run, kind, subject, *who, json.dumps(details))
        self.database.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
        text = "\n".join(str(record[key]) for key in _MESSAGES if record.get(key))
        if text and self.switch.capture == "relevant":
            self.database.execute(
                "INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, NULL)", (name, *_kept(text))
            )

    def adopt_gaps(self, bank: Bank) -> None:
        """Move the gaps that were noted beside the database into it."""
        for location in _gap_files(bank, self.switch):
            if gaps := list(_gaps_in(location)):
                with store.transaction(self.database):
                    for gap in gaps:
                        self.add(NOBODY, "", gap | {"event": "gap"}, name=gap["id"], at=gap["at"])
                if len(list(_gaps_in(location))) == len(gaps):
                    remove(location)


@contextmanager
def writing(switch: Switch, wait: float = store.PATIENT) -> Iterator[Trail]:
    """A database that was deleted is begun again, with a gap to say so."""
    if is_lost := bool(switch.since) and not os.path.lexists(switch.database):
        store.create(switch.database)
    with store.opened(switch.database, wait=wait, writing=True) as database:
        trail = Trail(database, switch)
        if is_lost:
            trail.add(NOBODY, "", {"event": "gap", "cause": "the database was deleted"})
        yield trail


def attempt(bank: Bank, work: Callable[[Trail], object], count: int = 1) -> None:
    """Call `work(trail)` if the audit is on. Any failure is noted as a gap of `count` events, and no more."""
    switch = None
    try:
        if (switch := read_switch(bank)) and switch.enabled:
            with writing(switch, _BRIEF_WAIT) as trail:
                work(trail)
    except Exception as error:
        cause = error.message if isinstance(error, OnwardError) else f"{type(error).__name__}: {error}"
        _note_gap(bank, switch, cause, count)


def pending_gaps(bank: Bank, switch: Switch) -> list[Record]:
    return [gap for location in _gap_files(bank, switch) for gap in _gaps_in(location)]


def _note_gap(bank: Bank, switch: Switch | None, cause: str, count: int) -> None:
    line = json.dumps({"id": os.urandom(6).hex(), "at": moment(), "cause": cause, "count": count})
    for location in _gap_files(bank, switch):
        with suppress(OSError):
            with open(location, "a") as file:
                file.write(f"\n{line}\n")  # the line before may be torn
            break
    with suppress(OSError, ValueError):
        print(f"warning: the audit has a gap: {cause}", file=sys.stderr)


def _gap_files(bank: Bank, switch: Switch | None) -> Iterable[str]:
    """A host's sandbox may let a command write to its own checkout only."""
    beside = [f"{switch.database}.{_GAPS}"] if switch else []
    cached = [os.path.join(bank.cache, _GAPS)] if bank.cache else []
    return [location for location in beside + cached if os.path.realpath(location) == location]


def _gaps_in(location: str) -> Iterator[Record]:
    with suppress(OnwardError):
        for line in (read_located(location, location) or "").splitlines():
            with suppress(ValueError, KeyError, TypeError):
                gap = json.loads(line)
                yield {key: str(gap[key]) for key in ("id", "at", "cause")} | {"count": int(gap["count"])}


def _kept(text: str) -> tuple[str, int, str]:
    """A message's label, its whole length, and what is stored of it."""
    safe = _masked(text[:_SCANNED].encode(errors="replace").decode())
    is_cut = len(safe) > MAX_MESSAGE or len(text) > _SCANNED
    return "incomplete" if is_cut else "exact" if safe == text else "redacted", len(text), safe[:MAX_MESSAGE]


def _masked(text: str) -> str:
    from onward.base.secrets import mask

    return mask(text)
