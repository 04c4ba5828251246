"""What a run spends, and the limits on it. Every turn's usage passes through `Meter.turn`."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable
from typing import Any

from onward.audit.reading import Usage as Usage
from onward.audit.store import TOKENS
from onward.base import clock
from onward.base.userdirs import project_state
from onward.runner.options import Options, flag
from onward.runner.receipt import Receipt
from onward.runner.stops import Stop

TURNS = "turns.jsonl"  # in the project's state folder: a line for each turn of every run
Say = Callable[[str], object]

# Each counter, the option that caps it, and the stop that it causes.
_LIMITS = {
    "tasks": ("max_runs", "task-limit"),
    "commits": ("max_commits", "limit"),
    "requests": ("max_requests", "limit"),
    "seconds": ("max_seconds", "limit"),
    "tokens": ("max_total_tokens", "limit"),
    "cost": ("max_cost", "limit"),
}


def usage_of(counts: Iterable[int | None]) -> Usage:
    """From counts in the order of `TOKENS`. None is unknown, and `input` leaves out the cache's share."""
    fresh, cached, written, output = counts
    return Usage(fresh, cached, written, output)


def usage_line(counts: dict[str, Any]) -> str:
    shown = [f"{name} {'unknown' if counts.get(name) is None else f'{counts[name]:,}'}" for name in TOKENS]
    return ", ".join(shown + ([] if counts.get("cost") is None else [f"${counts['cost']:.4f}"]))


class Meter:
    """Counts for the whole run and for each subject, kept in the receipt so that they survive a stop."""

    def __init__(self, receipt: Receipt, options: Options, say: Say) -> None:
        self.receipt, self.options, self.say = receipt, options, say
        self._counted_until = time.monotonic()

    def add(self, subject: str | None = None, **amounts: float | None) -> None:
        """Count in memory. The receipt's next save keeps it."""
        with self.receipt.lock:
            now, spent = time.monotonic(), self.receipt.spent
            spent["seconds"] = round(spent.get("seconds", 0) + now - self._counted_until, 4)
            self._counted_until = now
            for counts in [spent, self.of(subject)] if subject else [spent]:
                for name, amount in amounts.items():
                    if amount is not None:
                        counts[name] = counts.get(name, 0) + amount

    def of(self, subject: str) -> dict[str, float]:
        counts: dict[str, float] = self.receipt.jobs[subject].setdefault("spent", {})
        return counts

    def left(self, counter: str) -> float:
        self.add()
        return float(getattr(self.options, _LIMITS[counter][0]) - self.receipt.spent.get(counter, 0))

    def turns_left(self, subject: str) -> int:
        return self.options.max_turns - int(self.of(subject).get("turns", 0))

    def require(self, *counters: str) -> None:
        for counter in counters:
            if self.left(counter) <= 0:
                option, stop = _LIMITS[counter]
                message = f"the limit on {counter} is reached: {getattr(self.options, option):,}"
                raise Stop(stop, message, f"go on with `onward run --resume {flag(option)} MORE`")

    def require_turn(self, subject: str) -> None:
        self.require("requests", "seconds", "tokens", "cost")
        if self.turns_left(subject) <= 0:
            message = f"{subject} has used its {self.options.max_turns} turns"
            raise Stop("turn-limit", message, "go on with `onward run --resume --max-turns MORE`")

    def request(self, subject: str) -> None:
        """Count a request before it is sent."""
        self.add(subject, requests=1)
        self.receipt.save()

    def turn(self, subject: str, model: str, usage: Usage, *, turns: int = 1, guess: int = 0) -> None:
        """Record a reply. Where it reports no usage, `guess` counts towards the token limit."""
        counts = {name: getattr(usage, name) for name in TOKENS}
        known = [count for count in counts.values() if count is not None]
        counts["cost"] = self._priced(usage) if usage.cost is None else usage.cost
        with self.receipt.lock:
            self.add(subject, turns=turns, tokens=sum(known) if known else guess, **counts)
            self.receipt.save()
            line = {
                "run": self.receipt.id,
                "at": clock.now(),
                "subject": subject,
                "model": model,
                "turns": turns,
            }
            with open(project_state(self.receipt.root, TURNS), "a") as log:
                log.write(json.dumps(line | counts) + "\n")
        number = self.of(subject)["turns"]
        self.say(f"{subject} {f'turn {number}' if turns else 'also reported'}: {usage_line(counts)}")

    def _priced(self, usage: Usage) -> float | None:
        if not self.options.prices or (usage.input is None and usage.output is None):
            return None
        fresh, output, *cache = map(float, self.options.prices)
        rates = [fresh, *[*cache, fresh, fresh][:2], output]
        return sum(rate * (count or 0) for rate, count in zip(rates, usage, strict=False)) / 1e6
