"""Which tasks can be worked at the same time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import NamedTuple

from onward.bank.clauses import is_too_much, values
from onward.base.globs import spelled_out
from onward.base.markdown import code_spans
from onward.plan.model import Task
from onward.plan.view import Plan

EVERYTHING = ["**"]


class Reach(NamedTuple):
    """The paths that a task writes and reads, as globs."""

    writes: list[str]
    reads: list[str]

    def clashes(self, other: Reach) -> bool:
        if EVERYTHING in (self.writes, other.writes):
            return True
        pairs = [*product(self.writes, other.writes + other.reads), *product(self.reads, other.writes)]
        return any(overlap(*pair) for pair in pairs)


class Scheduler:
    """Tasks that are `isolated` have a worktree each, so one that names no paths clashes with nothing."""

    def __init__(self, plan: Plan, *, isolated: bool) -> None:
        self.plan, self.isolated = plan, isolated
        self._fields: dict[str, dict[str, str]] = {}

    def wave(self, ready: Iterable[Task], running: Sequence[Task], room: int) -> list[Task]:
        """The first of the `ready` tasks, up to `room`, that fit beside the `running` ones and each other."""
        taken, chosen = {task.id: self.reach(task) for task in running}, list[Task]()
        for task in ready:
            if len(chosen) >= room:
                break
            if task.id not in taken and not any(map((reach := self.reach(task)).clashes, taken.values())):
                taken[task.id] = reach
                chosen.append(task)
        return chosen

    def waves(
        self, ready: list[Task], running: list[Task], room: int, count: int, taken: int = 0
    ) -> list[list[Task]]:
        """Up to `count` waves, if each is finished before the next. The first has `taken` less room, and may be empty."""
        found, finished = list[list[Task]](), set[str]()
        while len(found) < count and (ready or running):
            found.append(self.wave(ready, running, room if found else room - taken))
            ended, running = [*found[-1], *running], []
            finished.update(task.id for task in ended)
            freed = [each for task in ended for each in self.plan.dependants(task.id)]
            freed = [each for each in freed if all(wait.on in finished for wait in self.plan.waits(each))]
            left = {task.id: task for task in [*ready, *freed] if task.state == "pending"}
            ready = [task for name, task in left.items() if name not in finished]
        return found

    def reach(self, task: Task) -> Reach:
        """A task that names no paths has those of its milestone."""
        if task.milestone not in self._fields:
            self._fields[task.milestone] = self.plan.milestone(task.milestone).fields
        said = self._fields[task.milestone]
        if re.match(r"(?i)\W*no\b", said.get("parallel-safe", "")):
            return Reach(EVERYTHING, [])
        writes = task.scope or _paths(said.get("write set", "")) or ([] if self.isolated else EVERYTHING)
        if writes != EVERYTHING:
            also = [*task.clauses.get("produces", ()), *task.clauses.get("tests", ())]
            writes = writes + [name.partition("::")[0] for name in also]
        reads = task.clauses.get("consumes") or _paths(said.get("contracts read", ""))
        return Reach(spelled_out(writes), spelled_out(reads))


def overlap(first: str, second: str) -> bool:
    """Whether two globs may cover one file. In doubt they do."""
    ours, theirs = _segments(first), _segments(second)
    for one, other in zip(ours, theirs, strict=False):
        if "**" in (one, other):
            are_files = all(re.search(r"[^/]\.\w+$", each[-1]) for each in (ours, theirs))
            return not are_files or _may_agree(ours[-1], theirs[-1])
        if not _may_agree(one, other):
            return False
    return True


def _segments(pattern: str) -> list[str]:
    parts = [part for part in pattern.lower().replace("\\", "/").split("/") if part not in ("", ".")]
    return ["**", *parts] if "/" not in pattern and "*" in pattern else parts


def _may_agree(one: str, other: str) -> bool:
    """Whether one name can match both."""
    ours, theirs = (re.split(r"[*?]|\[(?:.*\]|.*)", each) for each in (one, other))
    if len(ours) == 1 or len(theirs) == 1:
        return fnmatchcase(one, other) or fnmatchcase(other, one)
    starts = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return starts and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))


def _paths(text: str) -> list[str]:
    listed = [span.code.strip() for span in code_spans(text)] or values("scope", text)
    if is_too_much("scope", listed):
        return EVERYTHING
    return [path for path in listed if path.lower() != "none"]
