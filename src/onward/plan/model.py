"""What a plan is made of."""

from typing import NamedTuple

from onward.bank.names import OPEN_STATES


class Task(NamedTuple):
    """`checks`, `proof` and `owner` are complete only on tasks that come from a `Project`."""

    id: str
    title: str
    state: str
    milestone: str
    after: list[str]
    checks: list[str]
    proof: str
    scope: list[str]
    owner: str | None
    notes: str
    clauses: dict[str, list[str]]
    path: str
    line: int
    retired: bool

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES and not self.retired

    def says(self, key: str) -> str:
        """A clause as text, or "" if the row has none."""
        return "; ".join(self.clauses.get(key, ()))


class Milestone(NamedTuple):
    """`kind` is `status`, `amend`, `option` or `record`. `fields` are its goal, acceptance and so on."""

    id: str
    title: str
    kind: str
    path: str
    retired: bool
    outcome: str | None
    after: list[str]
    fields: dict[str, str]
    spec_line: int | None  # in milestone.md


class Wait(NamedTuple):
    """One thing that keeps a task from starting. `on` is an ID, if a dependency is the cause."""

    on: str | None
    reason: str


class Progress(NamedTuple):
    milestone: str
    title: str
    waiting: bool
    states: dict[str, int]
