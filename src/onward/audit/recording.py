"""Adding to the trail, and owning up when that fails."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from onward.audit import store, waiting
from onward.audit.switch import Switch, moment, read_switch
from onward.audit.waiting import Entry, Origin
from onward.bank.layout import Bank
from onward.base.errors import OnwardError

Record = dict[str, Any]

MAX_MESSAGE = 1024
_BRIEF_WAIT = 0.25  # seconds that other work waits for the audit's lock
_SCANNED = 64 * 1024  # of a long message, so that a secret across the cut is seen whole
# The fields of a record that are kept. A field that is named in neither list is never stored.
_METADATA = frozenset(
    """from to state cause proof outcome exit seconds command folder flaky value tree base commit snapshot
    count iteration clean task worker model sandbox checkpoint partial result capture keep_days
    message""".split()  # noqa: SIM905
)
_MESSAGES = ("text", "reason", "note", "said")
_KINDS = {"usage": "job"}  # the runner's summary of a job; the usage itself is kept turn by turn
NOBODY = Origin("", "", "", "", "")  # for what the audit says of itself


class Trail:
    def __init__(self, database: store.Database, switch: Switch) -> None:
        self.database, self.switch = database, switch

    def begin(self, origin: Origin, at: str = "") -> None:
        """Make sure of a run's row."""
        sql = "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, NULL, 'unknown')"
        self.database.execute(sql, (*origin, at or moment()))

    def finish(self, run: str, result: str | None, at: str = "") -> None:
        """With no result, the run is under way again."""
        values = (result and (at or moment()), result or "unknown", run)
        self.database.execute("UPDATE runs SET ended = ?, result = ? WHERE id = ?", values)

    def add(self, origin: Origin, subject: str, record: Record, *, name: str = "", at: str = "") -> None:
        """An event with a `name` is added only once."""
        event = _entry(origin, subject, record)
        self._insert(event._replace(id=name or event.id, at=at or event.at), _message(record))

    def enter(self, entries: Sequence[Entry], messages: Sequence[str] = ()) -> None:
        """Add events with their runs. A command with no result of its own was part of a host's session."""
        with store.transaction(self.database):
            for at, each in enumerate(entries):
                origin = each.origin
                if origin.run:
                    is_session = origin.door == "cli" and not each.result
                    self.begin(origin._replace(door="hook") if is_session else origin, each.at)
                self._insert(each, messages[at] if messages else "")
                if each.result:
                    self.finish(origin.run, each.result, each.at)

    def _insert(self, event: Entry, message: str) -> None:
        run, door, _, actor, checkout = event.origin
        values = (event.id, event.at, run, event.kind, event.subject, door, actor, checkout)
        sql = "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self.database.execute(sql, (*values, json.dumps(event.details)))
        if message and self.switch.keeps_messages:
            sql = "INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, NULL)"
            self.database.execute(sql, (event.id, *_kept(message)))


@contextmanager
def writing(bank: Bank, switch: Switch, wait: float = store.PATIENT) -> Iterator[Trail]:
    """The trail, with whatever was waiting added first."""
    with store.opened(switch.database, wait=wait, writing=True) as database:
        waiting.hand_over(bank, switch, (trail := Trail(database, switch)).enter)
        yield trail


def observe(
    bank: Bank,
    origin: Origin,
    observed: Sequence[tuple[str, Record]],
    result: str,
    then: Callable[[Trail], object],
) -> None:
    """Add what a change did, and `then` do what can be made up later. On a failure the events wait, less messages."""
    entries = [_entry(origin, subject, record, result) for subject, record in observed]
    messages = [_message(record) for _, record in observed]

    def work(trail: Trail) -> None:
        trail.enter(entries, messages)
        then(trail)

    switch, error = _tried(bank, work)
    if error:
        is_cut = bool(switch and switch.keeps_messages and any(messages))
        is_kept = waiting.put_aside(bank, switch, entries + [_gap(error)] * is_cut)
        if not is_kept or getattr(error, "code", "") != store.UNUSABLE:  # a lock or a sandbox needs nobody
            _warn(error)


def attempt(bank: Bank, work: Callable[[Trail], object]) -> None:
    """Call `work(trail)` if the audit is on. Any failure is noted as a gap, and no more."""
    switch, error = _tried(bank, work)
    if error:
        waiting.put_aside(bank, switch, [_gap(error)])
        _warn(error)


def _tried(bank: Bank, work: Callable[[Trail], object]) -> tuple[Switch | None, Exception | None]:
    switch = None
    try:
        if (switch := read_switch(bank)) and switch.enabled:
            with writing(bank, switch, _BRIEF_WAIT) as trail:
                work(trail)
    except Exception as error:
        return switch, error
    return switch, None


def _entry(origin: Origin, subject: str, record: Record, result: str = "") -> Entry:
    details = {key: value for key, value in record.items() if key in _METADATA and value is not None}
    if "command" in details:
        details["command"] = _masked(str(details["command"]))
    kind = str(_KINDS.get(record["event"], record["event"]))
    return Entry(os.urandom(6).hex(), moment(), kind, subject, result, origin, details)


def _message(record: Record) -> str:
    return "\n".join(str(record[key]) for key in _MESSAGES if record.get(key))


def _gap(error: Exception) -> Entry:
    return _entry(NOBODY, "", {"event": "gap", "cause": _cause(error)})


def _cause(error: Exception) -> str:
    return error.message if isinstance(error, OnwardError) else f"{type(error).__name__}: {error}"


def _warn(error: Exception) -> None:
    with suppress(OSError, ValueError):
        print(f"warning: the audit cannot be written: {_cause(error)}", file=sys.stderr)


def _kept(text: str) -> tuple[str, int, str]:
    """A message's label, its whole length, and what is stored of it."""
    safe = _masked(text[:_SCANNED].encode(errors="replace").decode())
    is_cut = len(safe) > MAX_MESSAGE or len(text) > _SCANNED
    return "incomplete" if is_cut else "exact" if safe == text else "redacted", len(text), safe[:MAX_MESSAGE]


def _masked(text: str) -> str:
    from onward.base.secrets import mask

    return mask(text)
