"""Which worktree has which task: onward/claims.json in the git directory that they share.

A claim is written once. Whether it still holds is read from the evidence in its holder's worktree.
"""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from onward.bank.layout import Bank
from onward.base import clock
from onward.base.errors import OnwardError
from onward.base.files import read_located, write_atomic
from onward.proof.evidence import evidence_path, read_evidence

HOURS = 24.0
_UNMERGED_SECONDS = 14 * 86_400  # finished work waits this long to be merged


class Claim(NamedTuple):
    """`since` and `until` are Unix times. Each new record of the task moves `until` on."""

    subject: str
    actor: str
    checkout: str
    since: float
    until: float
    is_finished: bool = False

    @property
    def holder(self) -> str:
        return f"{self.actor} in {self.checkout}" + " (finished there, not merged)" * self.is_finished


_changing: dict[Bank, dict[str, Claim]] = {}


class Claims:
    """One bank's claims, as seen from one checkout."""

    def __init__(self, bank: Bank) -> None:
        self.bank = bank

    def elsewhere(self, is_wanted: Callable[[str], bool] = bool) -> dict[str, Claim]:
        """What other worktrees hold. With no other worktree, this is two stats."""
        directory = os.path.join(self.bank.root, ".git")
        if not os.path.exists(os.path.join(directory, "worktrees")) and not os.path.isfile(directory):
            return {}
        others = (each for each in self._read().values() if each.checkout != self.bank.root)
        held = (self._standing(each) for each in others if is_wanted(each.subject))
        return {each.subject: each for each in held if each}

    @contextmanager
    def changing(self) -> Iterator[dict[str, Claim]]:
        """Lock the claims, and save the changes made to them. A read-only git directory keeps none.

        Take this lock before the bank's. Nested calls join in.
        """
        from onward.base.lock import locked

        if self.bank in _changing:
            yield _changing[self.bank]
            return
        with ExitStack() as stack:
            if location := self._location():
                try:
                    os.makedirs(os.path.dirname(location), exist_ok=True)
                    stack.enter_context(locked(f"{location}.lock"))
                except (OSError, sqlite3.Error):
                    location = None
            before = self._read()
            claims, now = dict(before), time.time()
            _changing[self.bank] = claims
            stack.callback(_changing.pop, self.bank)
            yield claims
            if location and claims != before:
                kept = (
                    each
                    for each in claims.values()
                    if now < each.since + _UNMERGED_SECONDS or self._standing(each)
                )
                with suppress(OSError):
                    write_atomic(location, json.dumps([each[:5] for each in kept]).encode())

    def new(self, subject: str, actor: str, hours: float = HOURS, checkout: str = "") -> Claim:
        return Claim(subject, actor, checkout or self.bank.root, now := time.time(), now + hours * 3600)

    def _standing(self, claim: Claim) -> Claim | None:
        """The claim as it is now, or None if it has ended."""
        if not os.path.exists(os.path.join(claim.checkout, ".git")):
            return None
        theirs, active = Bank(claim.checkout, self.bank.folder), claim.since
        with suppress(OSError):
            active = max(active, os.path.getmtime(f"{theirs.root}/{evidence_path(theirs, claim.subject)}"))
        last = read_evidence(theirs, claim.subject).last("start", "stop", "done") or {}
        since = clock.stamp(claim.since)
        event = last.get("event") if str(last.get("at")) >= since else None
        is_merged = theirs.root != self.bank.root and last in read_evidence(self.bank, claim.subject).records
        if event == "stop" or (event == "done" and is_merged):
            return None
        until = active + (_UNMERGED_SECONDS if event == "done" else claim.until - claim.since)
        return claim._replace(until=until, is_finished=event == "done") if time.time() < until else None

    def _location(self) -> str | None:
        from onward.base.userdirs import common_git_dir

        common = common_git_dir(self.bank.root)
        return common and os.path.join(common, "onward", self.bank.home, "claims.json")

    def _read(self) -> dict[str, Claim]:
        """Claims only spare work, so a damaged file counts as empty."""
        location = self._location()
        try:
            rows = json.loads((location and read_located(location, location)) or "[]")
            return {
                str(subject): Claim(str(subject), str(actor), str(checkout), float(since), float(until))
                for subject, actor, checkout, since, until, *_ in rows
            }
        except (OnwardError, ValueError, TypeError):
            return {}
