"""Where the work of several workers comes together, and who may work on what."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from onward.base.errors import OnwardError
from onward.base.git import git
from onward.base.text import tail
from onward.project import claiming
from onward.project.workspace import Workspace
from onward.proof.claims import Claim, Claims
from onward.runner import repository
from onward.runner.choosing import Scope
from onward.runner.site import Run
from onward.runner.stops import RESUME, Stop
from onward.runner.territory import ledger

_FORWARD = ("--quiet", "--ff-only", "--no-squash", "--no-overwrite-ignore", "--no-autostash")


class ClaimLostError(Exception):
    """Someone else has the subject now, so this work must not land."""


class Mainline:
    """The checkout's own branch, with the claims of its worktrees. Any thread may call any method."""

    def __init__(self, run: Run, project: Workspace) -> None:
        self.run, self.root, self.actor, self.home = run, project.root, project.actor, project.bank.home
        self.lock = threading.RLock()  # held while the plan is read or changed
        self._branch = run.receipt.data.setdefault("branch", repository.position(self.root)[0])

    def project(self, root: str = "") -> Workspace:
        return Workspace(f"{root or self.root}/{self.home}", actor=self.actor)

    @contextmanager
    def opened(self) -> Iterator[None]:
        yield

    def tip(self) -> str:
        """The latest commit. Changes to the plan are committed first, since worktrees see no others."""
        with self.lock:
            commit = repository.head_of(self.root, self._branch)
            with self.project().bank.change():
                if paths := self._replanned():
                    parent, filters = commit, self.run.surroundings.filters
                    commit = repository.prepare_commit(self.root, parent, paths, "Update the plan\n", filters)
                    repository.land_commit(self.root, parent, commit)
            return commit

    def view(self) -> Workspace:
        """The project as the mainline has it now."""
        return self.project()

    def require_named(self, scope: Scope) -> None:
        """Refuse a task that was named and that the mainline lacks. The checkout's own branch has them all."""

    def ending(self, stop: Stop, scope: Scope) -> Stop:
        """What to tell the user when the mainline has nothing more to do."""
        return stop

    def patience(self) -> float | None:
        """The seconds between looks at what others hold. A person in another worktree is not waited for."""
        return None

    def held(self) -> set[str]:
        """The subjects that others held when the mainline was last looked at."""
        return set(Claims(self.project().bank).elsewhere())

    def take(self, subject: str, lane: str) -> bool:
        """Claim a subject for the worktree `lane`, unless someone else has it."""
        project = self.project()
        with claiming.taking(project) as claim:
            other = Claims(project.bank).elsewhere(subject.__eq__).get(subject)
            if is_free := not other or other.checkout == lane:
                claim(subject, lane)
        return is_free

    def release(self, subject: str, lane: str) -> None:
        self.release_all(lambda claim: (claim.subject, claim.checkout) == (subject, lane))

    def release_all(self, is_dropped: Callable[[Claim], bool]) -> None:
        with Claims(self.project().bank).changing() as held:
            for claim in list(filter(is_dropped, held.values())):
                del held[claim.subject]

    def publish(self, subject: str, lane: str, parent: str, commit: str) -> bool:
        """Move the mainline from `parent` to `commit`, and end the claim. False means that it had moved."""
        with self.lock:
            if self.tip() != parent:
                return False
            with Claims(bank := self.project().bank).changing() as held, bank.change():
                if subject in held and held[subject].checkout != lane:
                    raise ClaimLostError
                try:
                    git(self.root, "-c", "gc.auto=0", "merge", *_FORWARD, commit)
                except OnwardError as error:
                    message = f"{subject} cannot land in this checkout: {tail(error.message, 4, 400)}"
                    raise Stop("dirty", message, f"commit or move those changes; then {RESUME}") from None
                held.pop(subject, None)
        return True

    def _replanned(self) -> list[str]:
        bank = self.project().bank
        return repository.uncommitted(self.root, ledger(bank))
