"""Events that could not be written yet. They wait in a file for the next process that can write.

A host's sandbox lets an agent's commands write to the checkout only. Its hooks run outside it.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from onward.audit.switch import Switch
from onward.bank.layout import Bank
from onward.base.errors import OnwardError
from onward.base.files import read_located, remove

_NAME = "audit-waiting.jsonl"


class Origin(NamedTuple):
    """The run that something belongs to, and how it came."""

    run: str
    door: str
    operation: str
    actor: str
    checkout: str


class Entry(NamedTuple):
    """An event as it is stored. With a `result`, its run is one command, and is over."""

    id: str
    at: str
    kind: str
    subject: str
    result: str
    origin: Origin
    details: dict[str, Any]


def put_aside(bank: Bank, switch: Switch | None, entries: Sequence[Entry]) -> bool:
    """Whether there was a place for them."""
    lines = "".join(f"\n{json.dumps(each._asdict())}" for each in entries)  # the line before may be torn
    for location in _files(bank, switch):
        with suppress(OSError):
            with open(location, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(lines)
            return True
    return False


def entries(bank: Bank, switch: Switch) -> list[Entry]:
    return [entry for location in _files(bank, switch) for entry in _entries_in(location)]


def hand_over(bank: Bank, switch: Switch, keep: Callable[[list[Entry]], object]) -> None:
    """A file that grew meanwhile stays, so `keep` may get an entry twice."""
    for location in _files(bank, switch):
        if found := list(_entries_in(location)):
            keep(found)
            if len(list(_entries_in(location))) == len(found):
                remove(location)


def _files(bank: Bank, switch: Switch | None) -> list[str]:
    folders = (switch and os.path.dirname(switch.database), bank.cache)
    locations = [os.path.join(folder, _NAME) for folder in folders if folder]
    return [location for location in locations if not os.path.islink(location)]


def _entries_in(location: str) -> Iterator[Entry]:
    with suppress(OnwardError):
        for line in (read_located(location, location) or "").splitlines():
            with suppress(ValueError, TypeError, RecursionError):
                *texts, origin, details = Entry(**json.loads(line))
                yield Entry._make((*map(str, texts), Origin(*map(str, origin)), dict(details)))
