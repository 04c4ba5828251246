"""What every verb needs: the bank, its settings and plan, and who is asking."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from onward.bank.layout import Bank, find_bank
from onward.base.errors import OnwardError

if TYPE_CHECKING:
    from onward.base.config import Settings
    from onward.plan.model import Task
    from onward.plan.view import Plan
    from onward.plan.writer import PlanWriter
    from onward.proof.checks import Check
    from onward.proof.evidence import Evidence, Record
    from onward.proof.runs import Confine, Echo, Runner

Verb = TypeVar("Verb", bound=Callable[..., object])
_FEW = 50  # up to this many tasks, reading their evidence files beats checking the ledger


class Workspace:
    """Nothing is read until it is needed, and each verb sees the files as they are then."""

    def __init__(self, path: str | os.PathLike[str] = ".", *, actor: str | None = None) -> None:
        self.start_folder = os.path.realpath(path)
        self._actor = actor
        self._looked_at: dict[str, Any] | None = None  # what a `steady` verb has read since the last write
        self.confine: Confine | None = None  # set while checks run on code that a worker wrote
        # For the audit: how the request came, what it was, and a name for it.
        self.door, self.operation, self.request = "python", "", os.urandom(6).hex()
        if not os.path.isdir(self.start_folder):
            raise OnwardError("no-folder", f"{os.fspath(path)} is not a folder", "name the project's folder")

    @cached_property
    def bank(self) -> Bank:
        if bank := find_bank(self.start_folder):
            return bank
        raise OnwardError("no-bank", "there is no bank here or above", "run `onward init` in the repository")

    @property
    def root(self) -> str:
        return self.bank.root

    @cached_property
    def actor(self) -> str:
        """The name given, else ONWARD_ACTOR, git's user.name or the login name."""
        if named := self._actor or os.environ.get("ONWARD_ACTOR"):
            return named
        from onward.base import git, system

        return git.ask(self.root, "config", "user.name") or system.login_name()

    def settings(self) -> Settings:
        from onward.index.settings import read_settings

        settings: Settings = self._look("settings", lambda: read_settings(self.bank))
        return settings

    def plan(self) -> Plan:
        """The plan as the files have it now."""
        self._look("plan", self._refresh_plan)
        return self._plan

    def _refresh_plan(self) -> None:
        self.bank.settle()
        self._plan.index.refresh()

    def _look(self, what: str, read: Callable[[], object]) -> Any:
        seen = {} if self._looked_at is None else self._looked_at
        if what not in seen:
            seen[what] = read()
        return seen[what]

    def _forget(self, news: object = None) -> None:
        if self._looked_at:
            self._looked_at.clear()

    @cached_property
    def _plan(self) -> Plan:
        from onward.index.plan import plan_index
        from onward.plan.view import Plan

        return Plan(plan_index(self.bank))

    @contextmanager
    def writing(self) -> Iterator[PlanWriter]:
        """Lock the bank and read the plan afresh. All edits made inside land together."""
        from onward.plan.writer import PlanWriter

        self.settings()  # a bank of a newer format is not written to
        with self.bank.change() as change:
            self._forget()
            self.bank.once_landed(self._forget, ())
            yield (writer := PlanWriter(self.bank, self.plan(), change))
            self.bank.once_landed(self._audit, writer.observed)

    def evidence(self, subject: str) -> Evidence:
        from onward.proof.evidence import read_evidence

        return read_evidence(self.bank, subject)

    def record(self, subject: str, *records: Record) -> None:
        """Add to a task's or milestone's evidence. Everything that Onward observes passes through here."""
        from onward.proof.evidence import append

        with self.bank.change() as change:
            append(self.bank, change, subject, self.actor, records)
            self.bank.once_landed(self._audit, ((subject, record) for record in records))

    def _audit(self, observed: list[tuple[str, Record]]) -> None:
        if observed and self.bank.is_audited():
            from onward.project.witness import changed

            changed(self, observed)

    def runner(self, subject: str, echo: Echo | None = None) -> Runner:
        from onward.proof.runs import Runner

        return Runner(self.bank, subject, echo, self.confine)

    def project_checks(self, plan: Plan) -> list[Check]:
        from onward.proof.checks import project_checks

        return project_checks(
            plan.index.query("SELECT name, command FROM harnesses"), self.settings(), self.bank.home
        )

    def with_proof(self, plan: Plan, tasks: Sequence[Task]) -> list[Task]:
        """The tasks with the project's checks, their proof and their owner filled in."""
        from onward.proof.claims import Claims

        shared = [check.command for check in self.project_checks(plan) if check.moment == "task"]
        worked = [task.id for task in tasks if task.state in ("completed", "in_progress")]
        if len(worked) > _FEW:
            from onward.proof.ledger import Ledger

            seen = Ledger(self.bank).summaries()
        else:
            seen = {name: ((evidence := self.evidence(name)).proof, evidence.owner) for name in worked}
        held = Claims(self.bank).elsewhere({task.id for task in tasks if task.is_open}.__contains__)
        completed = []
        for task in tasks:
            proof, owner = seen.get(task.id, ("claimed", None))
            owner = owner if task.state == "in_progress" else None
            checks = task.checks if task.retired else list(dict.fromkeys(task.checks + shared))
            completed.append(
                task._replace(
                    checks=checks,
                    proof=proof if task.state == "completed" else "none",
                    owner=held[task.id].holder if task.id in held else owner,
                )
            )
        return completed

    def task(self, name: str) -> Task:
        """The task with this ID or unique suffix, as it is now."""
        plan = self.plan()
        return self.with_proof(plan, [plan.task(name)])[0]


def steady(verb: Verb) -> Verb:
    """Spare a verb from looking at every file again and again: it looks once, and anew in and after `writing`."""

    @wraps(verb)
    def run(project: Workspace, *arguments: object, **options: object) -> object:
        outer = project._looked_at
        project._looked_at = {} if outer is None else outer
        try:
            return verb(project, *arguments, **options)
        finally:
            project._looked_at = outer

    return cast("Verb", run)
