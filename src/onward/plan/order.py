"""The order of open work as a proposal would leave it: cycles, inputs, tests and scopes that collide."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from onward.bank.names import OPEN_STATES
from onward.base.files import is_inside
from onward.base.globs import matcher
from onward.base.text import clip, some
from onward.index.plan_link import cycles
from onward.plan.proposal import Problems
from onward.plan.view import Plan

_START = "start of "
_RIVALS_TRIED = 8  # for each task, so that a plan in which all scopes meet stays linear
_TEST_FILE = (
    r"(?i)(?=.*(test|spec))\w[\w./-]*\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|php|sh|cc?|cpp|cs|exs|swift)"
)


class Work(NamedTuple):
    """An open task. `line` is its place in the proposal, or 0 if the proposal leaves it alone."""

    id: str
    milestone: str
    title: str
    after: list[str]
    clauses: Mapping[str, Sequence[str]]
    line: int

    @property
    def scope(self) -> Sequence[str]:
        return self.said("scope")

    def said(self, key: str) -> Sequence[str]:
        return self.clauses.get(key, ())


class Order:
    """Starts as the bank has it. `needs` holds what each active milestone waits for."""

    def __init__(self, plan: Plan, problems: Problems) -> None:
        self.problems = problems
        self.needs = {each.id: each.after for each in plan.milestones()}
        self.lines: dict[str, int] = {}  # of the milestones whose needs the proposal sets
        self.work: dict[str, Work] = {}
        for task in plan.tasks(states=OPEN_STATES):
            self.work[task.id] = Work(task.id, task.milestone, task.title, task.after, task.clauses, 0)

    def link_inputs(self, root: str) -> None:
        """Make each proposed task wait for the task that produces what it consumes."""
        first: dict[str, str] = {}
        for work in reversed(self.work.values()):
            first |= dict.fromkeys(map(_path, work.said("produces")), work.id)
        latest: dict[str, str] = {}
        for work in self.work.values():
            for wanted in work.said("consumes") if work.line else ():
                path = _path(wanted)
                exists = next(matching_files(root, path), None)
                maker = _maker(latest, path) or (None if exists else _maker(first, path))
                if maker and maker != work.id:
                    work.after.extend({maker} - set(work.after))
                elif not exists:
                    message = f'"{clip(work.title, 60)}" consumes {wanted}, which does not exist'
                    self.problems.error(work.line, "missing-input", message, "list it in a task's `produces`")
            latest |= dict.fromkeys(map(_path, work.said("produces")), work.id)

    def check_tests(self, root: str) -> None:
        """Warn of a check whose test file is still to be written, by a task that may not write it."""
        promised = {
            _path(name) for work in self.work.values() for name in (*work.scope, *work.said("produces"))
        }
        for work in (work for work in self.work.values() if work.line and work.scope):
            for path in (path for check in work.said("check") for path in _test_files(check)):
                if path in promised or next(matching_files(root, path), None):
                    continue
                writers = [work, *(self.work[name] for name in work.after if name in self.work)]
                allowed = [
                    *map(_path, work.said("tests")),
                    *(name for each in writers for name in each.scope),
                ]
                if not matcher(allowed)(path):
                    message = (
                        f'"{clip(work.title, 60)}" runs {path}, which does not exist and is outside its scope'
                    )
                    self.problems.warn(
                        work.line, "test-out-of-scope", message, "add it to `scope`, or `done` will refuse it"
                    )

    def check(self) -> None:
        edges = self._edges()
        found = list(cycles(edges))
        for cycle in found:
            names = list(dict.fromkeys(name.removeprefix(_START) for name in cycle))
            lines = [self.work[name].line if name in self.work else self.lines.get(name, 0) for name in names]
            if any(lines):
                shown = [
                    f'"{clip(self.work[name].title, 40)}"' if name in self.work else name for name in names
                ]
                message = f"dependency cycle through {some(shown, 8)}"
                self.problems.error(
                    max(lines), "dependency-cycle", message, "remove one of these dependencies"
                )
        if not found and any(work.line and work.scope for work in self.work.values()):
            self._check_scopes(edges)

    def _edges(self) -> dict[str, list[str]]:
        """A task waits for its milestone's start, and a milestone's end waits for its tasks."""
        edges = {name: [_START + name] for name in self.needs}
        edges |= {_START + name: list(needs) for name, needs in self.needs.items()}
        for work in self.work.values():
            edges[work.id] = [*work.after, _START + work.milestone]
            edges.setdefault(work.milestone, []).append(work.id)
        return edges

    def _check_scopes(self, edges: dict[str, list[str]]) -> None:
        """Sets of tasks are bit masks over `seen`, which is in an order that puts dependencies first."""
        seen: list[Work] = []
        before: dict[str, int] = {}
        at: dict[str, int] = {}
        below: dict[str, int] = {}
        for node in TopologicalSorter(edges).static_order():
            before[node] = 0
            for awaited in edges.get(node, ()):
                before[node] |= before[awaited]
            if not (work := self.work.get(node)) or not work.scope:
                continue
            bit, near = 1 << len(seen), 0
            for folders in (list(_folders(re.split(r"[^/]*[*?[]", each)[0])) for each in work.scope):
                near |= below.get(folders[0], 0)
                at[folders[0]] = at.get(folders[0], 0) | bit
                for folder in folders:
                    near |= at.get(folder, 0)
                    below[folder] = below.get(folder, 0) | bit
            before[node] |= bit
            self._warn_of_overlap(work, seen, near & ~before[node])
            seen.append(work)

    def _warn_of_overlap(self, work: Work, seen: list[Work], rivals: int) -> None:
        for _ in range(min(_RIVALS_TRIED, rivals.bit_count())):
            rival = seen[number := rivals.bit_length() - 1]
            rivals ^= 1 << number
            shared = [*filter(matcher(work.scope), rival.scope), *filter(matcher(rival.scope), work.scope)]
            if shared and (line := max(work.line, rival.line)):
                message = f'"{clip(rival.title, 40)}" and "{clip(work.title, 40)}" both change {shared[0]}'
                self.problems.warn(
                    line, "scope-overlap", message, "order them with `after`, or narrow a scope"
                )
                return


def matching_files(root: str, pattern: str) -> Iterator[str]:
    """What a path or glob names in the repository."""
    anywhere = "**/" if "*" in pattern and "/" not in pattern else ""
    for each in (glob.escape(pattern), anywhere + pattern) if is_inside(root, pattern) else ():
        yield from glob.iglob(each, root_dir=root, recursive=True)


def _test_files(check: str) -> Iterator[str]:
    """The test files that a command names. After a `cd`, their places are not known."""
    words = [_path(word) for word in re.split(r"""[\s"';&|()]+""", check)]
    for before, word in pairwise(["", *words] if "cd" not in words else ()):
        if re.fullmatch(_TEST_FILE, word):
            yield word
        elif (
            "unittest" in words and before != "-k" and (module := re.match(r"(\w+\.)*?test_\w+(?!/)\b", word))
        ):
            yield f"{module[0].replace('.', '/')}.py"


def _path(named: str) -> str:
    """The file of `path::symbol`."""
    return named.partition("::")[0].removeprefix("./").removesuffix("/**").rstrip("/")


def _maker(makers: dict[str, str], path: str) -> str | None:
    return next((makers[folder] for folder in _folders(path) if folder in makers), None)


def _folders(path: str) -> Iterator[str]:
    """A path, then each folder above it, down to ""."""
    yield (path := path.removeprefix("./").strip("/"))
    while path:
        yield (path := path.rpartition("/")[0])
