"""A mainline on a git remote. Its claims are refs there, and every push is a compare-and-swap."""

from __future__ import annotations

import json
import os
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from onward.base.errors import OnwardError, UsageError
from onward.base.git import ask, git, is_ancestor
from onward.base.remotes import exchange
from onward.base.text import some
from onward.project.workspace import Workspace
from onward.project.worktrees import add_worktree, remove_worktree
from onward.runner import repository
from onward.runner.choosing import Scope
from onward.runner.receipt import run_folder
from onward.runner.site import Run
from onward.runner.stops import RESUME, Stop
from onward.runner.team.mainline import ClaimLostError, Mainline

_TRIES = 4
_SUFFIX = ".claim"  # no ref may end in .lock, and an ID may


class _Seen(NamedTuple):
    """A claim's commit, the run that made it, and when this machine first saw it."""

    commit: str
    run: str
    lease: float
    since: float


class Remote(Mainline):
    """A holder renews its claim, and one that stays the same for a whole lease has expired.

    So the machines' clocks need not agree, and a holder that was only slow finds its ref changed.
    """

    def __init__(self, run: Run, project: Workspace) -> None:
        super().__init__(run, project)
        self.name, branch, self.lease = run.options.remote, run.options.branch, run.options.lease
        if self.name not in ask(self.root, "remote").split("\n") or self.name.startswith("-"):
            raise UsageError(f"this repository has no remote {self.name}", "see `git remote`")
        if not ask(self.root, "check-ref-format", "--normalize", f"refs/heads/{branch}"):
            raise UsageError(f"{branch} cannot name a branch", "give another with --branch")
        self._head, self._claims = f"refs/heads/{branch}", f"refs/onward/claims/{branch}/"
        self._copy = f"refs/onward/seen/{os.path.basename(run_folder(self.root))}/"
        self._view = os.path.join(run_folder(self.root), "worktrees", "view")
        self._id = run.receipt.data.setdefault("holder", os.urandom(8).hex())
        self._tip = self._shown = self._refusal = ""
        self._seen: dict[str, _Seen] = {}
        self._kept: set[str] = set()  # the claims that this run renews

    @contextmanager
    def opened(self) -> Iterator[None]:
        self._begin_branch()
        add_worktree(self.root, self._view, self._tip)
        ended = threading.Event()
        heart = threading.Thread(target=self._renew, args=(ended,), daemon=True)
        heart.start()
        try:
            yield
        finally:
            ended.set()
            heart.join()
            remove_worktree(self.root, self._view)

    def tip(self) -> str:
        if not (tip := self._fetch()):
            raise Stop("history-changed", f"{self._head} is gone from {self.name}", "start a new run")
        return tip

    def view(self) -> Workspace:
        with self.lock:
            if self.tip() != self._shown:
                git(self._view, "reset", "--quiet", "--hard", self._tip)
                self._shown = self._tip
            return self.project(self._view)

    def require_named(self, scope: Scope) -> None:
        if named := [name for name in self._lacking(scope) if name in scope.tasks]:
            raise self._left_out(named)

    def ending(self, stop: Stop, scope: Scope) -> Stop:
        """The checkout, and so its inbox, knows nothing of the run until the branch is pulled."""
        if lacking := self._lacking(scope):
            return self._left_out(lacking, "" if stop.code == "finished" else f"; there, {stop.message}")
        if stop.code == "finished":
            return Stop(stop.code, stop.message, self._pull())
        after = "`onward inbox`" if stop.code == "blocked" else stop.fix
        return Stop(stop.code, stop.message, f"`{self._pull()}`, then {after}")

    def patience(self) -> float:
        return min(self.lease, 25, *(seen.lease for seen in list(self._seen.values()))) / 5

    def held(self) -> set[str]:
        with self.lock:
            now = time.monotonic()
            others = {name: seen for name, seen in self._seen.items() if seen.run != self._id}
            return {name for name, seen in others.items() if now < seen.since + seen.lease}

    def take(self, subject: str, lane: str) -> bool:
        with self.lock:
            for _ in range(_TRIES):
                if subject in self.held():
                    return False
                old = self._seen[subject].commit if subject in self._seen else ""
                if self._stamp(subject, old):
                    self._kept.add(subject)
                    return True
                self._fetch()
            raise self._refused()

    def release(self, subject: str, lane: str) -> None:
        super().release(subject, lane)  # `start` has claimed it on this machine too
        with self.lock:
            self._kept.discard(subject)
            if mine := self._mine(subject):
                self._push({self._ref(subject): (mine, "")})  # if that fails, the claim expires

    def publish(self, subject: str, lane: str, parent: str, commit: str) -> bool:
        """The branch moves and the claim ends in one atomic push, or neither does."""
        with self.lock:
            for _ in range(_TRIES):
                if not (mine := self._mine(subject)):
                    raise ClaimLostError
                if self._tip != parent:
                    return False
                is_pushed = self._push({self._head: (parent, commit), self._ref(subject): (mine, "")})
                # A push can succeed though its answer is lost.
                if is_pushed or is_ancestor(self.root, commit, self.tip()):
                    self._kept.discard(subject)
                    return True
            raise self._refused()

    def _begin_branch(self) -> None:
        """The branch starts at this checkout's commit, or moves up to it once its work has been merged."""
        if paths := self._replanned():
            message = f"other machines cannot see the uncommitted changes in {some(paths)}"
            raise Stop("dirty", message, "commit them")
        head, tip = repository.position(self.root)[1], self._fetch()
        if tip != head and (not tip or is_ancestor(self.root, tip, head)):
            is_pushed = self._push({self._head: (tip, head)})
            if self._fetch() == tip and not is_pushed:
                raise self._refused()
        if not self._holds_checkout():
            self.run.say(
                f"{self._head} on {self.name} lacks commits of this checkout; its own plan is worked"
            )

    def _holds_checkout(self) -> bool:
        return is_ancestor(self.root, repository.position(self.root)[1], self._tip)

    def _lacking(self, scope: Scope) -> list[str]:
        """The checkout's open tasks that never reached the branch."""
        if self._holds_checkout():
            return []
        known = {task.id for task in self.view().plan().tasks(retired=True)}
        own = self.project().plan().tasks()
        return [task.id for task in own if task.is_open and scope.holds(task) and task.id not in known]

    def _left_out(self, names: list[str], more: str = "") -> Stop:
        branch = self.run.options.branch
        message = f"not worked, since {branch} on {self.name} lacks them: {some(names, 10)}{more}"
        fix = (
            f"`{self._pull()}`; on a conflict, `onward resolve` and commit; then run again, which pushes them"
        )
        return Stop("blocked", message, fix)

    def _pull(self) -> str:
        how = "" if self._holds_checkout() else " --no-rebase"
        return f"git pull{how} {self.name} {self.run.options.branch}"

    def _renew(self, ended: threading.Event) -> None:
        while not ended.wait(self.lease / 4):
            with self.lock, suppress(OnwardError, KeyboardInterrupt):
                for subject in self._kept:
                    if (mine := self._mine(subject)) and not self._stamp(subject, mine):
                        self._fetch()

    def _mine(self, subject: str) -> str:
        seen = self._seen.get(subject)
        return seen.commit if seen and seen.run == self._id else ""

    def _stamp(self, subject: str, old: str) -> bool:
        """Replace the claim `old` by a new one of this run's: an empty commit that says who holds it."""
        said = {"run": self._id, "lease": self.lease, "actor": self.actor, "machine": platform.node()}
        empty = git(self.root, "mktree").decode().strip()
        new = repository.commit_tree(self.root, empty, json.dumps(said | {"at": time.time()}))
        if is_taken := self._push({self._ref(subject): (old, new)}):
            self._seen[subject] = _Seen(new, self._id, self.lease, time.monotonic())
        return is_taken

    def _fetch(self) -> str:
        """Look at the branch and the claims. Returns the branch's commit, if it exists."""
        # A pattern may match nothing, where a name would be an error.
        wanted = [f"+{self._head}*:{self._copy}tip*", f"+{self._claims}*:{self._copy}claims/*"]
        quiet = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--refmap=")
        with self.lock:
            for pause in (1, 3, 0):
                if not (failure := exchange(self.root, "fetch", "--prune", *quiet, self.name, *wanted)):
                    break
                time.sleep(pause * min(self.lease / 30, 1))
            else:
                raise Stop(
                    "unreachable", f"{self.name} cannot be read: {failure}", f"see to that; then {RESUME}"
                )
            listed = ask(
                self.root, "for-each-ref", "--format=%(refname) %(objectname) %(subject)", self._copy
            )
            earlier, self._seen, self._tip = self._seen, {}, ""
            for line in filter(None, listed.split("\n")):
                name, commit, message = line.removeprefix(self._copy).split(" ", 2)
                if name == "tip":
                    self._tip = commit
                elif name.startswith("claims/") and name.endswith(_SUFFIX):
                    seen = earlier.get(subject := name.removeprefix("claims/").removesuffix(_SUFFIX))
                    self._seen[subject] = (
                        seen if seen and seen.commit == commit else self._read(commit, message)
                    )
            return self._tip

    def _read(self, commit: str, message: str) -> _Seen:
        try:
            said = json.loads(message)
            return _Seen(commit, str(said["run"]), max(1.0, float(said["lease"])), time.monotonic())
        except (ValueError, LookupError, TypeError):
            return _Seen(commit, "", self.lease, time.monotonic())

    def _push(self, updates: dict[str, tuple[str, str]]) -> bool:
        """Change each ref from its first value to its second, "" being none."""
        leases = [f"--force-with-lease={ref}:{old}" for ref, (old, _) in updates.items()]
        changes = [f"{new}:{ref}" for ref, (_, new) in updates.items()]
        only = ("--atomic", "--no-follow-tags", "--recurse-submodules=no")
        self._refusal = exchange(self.root, "push", *only, *leases, self.name, *changes)
        return not self._refusal

    def _refused(self) -> Stop:
        fix = f"get the right to push {self._head} and refs/onward/*; then {RESUME}"
        return Stop("unreachable", f"{self.name} refuses a push: {self._refusal}", fix)

    def _ref(self, subject: str) -> str:
        return f"{self._claims}{subject}{_SUFFIX}"
