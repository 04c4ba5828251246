"""One checkout during a run: its project, its sandbox, and the custody of what is not the worker's."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from onward.bank.layout import Bank
from onward.base.files import relative
from onward.base.text import some
from onward.project.workspace import Workspace
from onward.runner.custody import Custody
from onward.runner.meter import Meter, Say
from onward.runner.options import Options
from onward.runner.receipt import Receipt, run_folder
from onward.runner.repository import Surroundings, require_not_halfway
from onward.runner.sandbox.shell import Sandbox
from onward.runner.territory import Territory, survey


class Run(NamedTuple):
    """What all the checkouts of a run share. `mine` are the user's uncommitted paths, which stay so."""

    options: Options
    receipt: Receipt
    meter: Meter
    sandbox: Sandbox
    surroundings: Surroundings
    say: Say
    mine: frozenset[str]
    origin: Territory | None = None  # in a worktree, the user's own checkout

    def survey(self, bank: Bank) -> Territory:
        found = survey(bank, self.options.sandbox_write, self.surroundings.obeyed, self.options.sandbox_read)
        return found._replace(origin=self.origin)


class Site:
    """Make one for each task, before its worker starts. It belongs to one thread."""

    def __init__(self, run: Run, project: Workspace) -> None:
        self.run, self.root, self.folder = run, project.root, run_folder(project.root)
        self.territory = run.survey(project.bank)
        self.custody = Custody(project.bank)
        self.undone: list[str] = []  # the forbidden changes so far
        self._start, self.actor = project.start_folder, project.actor
        self.project = self.open(self.actor)

    def open(self, actor: str) -> Workspace:
        """The project, with every check in the sandbox."""
        project = Workspace(self._start, actor=actor)
        project.confine = self._confine
        return project

    @contextmanager
    def watched(self, *, is_worker: bool = False) -> Iterator[None]:
        """Undo whatever forbidden happens inside, before Onward or git looks at the checkout again.

        A merge or the like may be a person's, so then nothing is undone: the watch stays for the next run.
        """
        require_not_halfway(self.root)
        sealed = self.run.sandbox.sealed(
            self.territory, escorted=is_worker and self.run.options.worker != "api"
        )
        is_exposed = is_worker and ".git" not in sealed
        self.custody.begin(self.territory, sealed, with_cache=is_exposed)
        try:
            yield
        finally:
            require_not_halfway(self.root)
            if undone := [relative(self.root, os.path.join(self.root, each)) for each in self.custody.end()]:
                self.undone += undone
                self.run.say(f"Undid changes to {some(undone)}; copies are in {self.custody.aside}")
            if is_exposed:
                self.project = self.open(self.actor)  # the old one may hold a dropped index open

    def scratch(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @contextmanager
    def _confine(self, arguments: list[str], folder: str) -> Iterator[list[str]]:
        with self.watched(), self.run.sandbox.confine(self.territory, arguments, folder) as confined:
            yield confined
