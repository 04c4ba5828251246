"""Several workers at once, each in a worktree, on one machine or many."""

from __future__ import annotations

import os
import queue
import shlex
import threading
import time
from collections.abc import Iterator
from itertools import count

from onward.base import process
from onward.base.errors import OnwardError
from onward.base.files import remove
from onward.base.text import some
from onward.plan.waves import Scheduler
from onward.project import worktrees
from onward.project.workspace import Workspace
from onward.proof.checkouts import redirection
from onward.runner import choosing
from onward.runner.choosing import Scope
from onward.runner.custody import Custody
from onward.runner.receipt import run_folder
from onward.runner.sandbox import choose_sandbox
from onward.runner.session import settle_custody
from onward.runner.site import Run
from onward.runner.stops import Stop, as_stop
from onward.runner.team.lane import CLAIM_LOST, Lane
from onward.runner.team.mainline import Mainline
from onward.runner.team.remote import Remote

_PARTING_SECONDS = 10
_SEARCH_PATHS = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH")


class Team:
    """Chooses and claims work, and gives each subject a thread. A worktree serves one subject after another."""

    def __init__(self, run: Run, project: Workspace, scope: Scope) -> None:
        self.run, self.scope, self.receipt = run, scope, run.receipt
        self.mainline = (Remote if run.options.remote else Mainline)(run, project)
        self.lanes = run.receipt.data.setdefault("lanes", {})
        self.folder = os.path.join(os.path.realpath(run_folder(project.root)), "worktrees")
        self.threads: dict[str, threading.Thread] = {}
        self.ended: queue.Queue[tuple[str, BaseException | None]] = queue.Queue()
        self.landing = threading.Lock()
        self.furnished: dict[str, Run] = {}  # the worktrees in use, each with the run as it is seen there
        self.allowance = run.meter.left("tasks")
        self.earlier = len(run.receipt.results)
        self.awaited: set[str] = set()

    def work(self) -> Stop:
        """After a stop nothing new begins, and what is under way is finished."""
        self._tidy()
        with self.mainline.opened():
            try:
                self.mainline.require_named(self.scope)
                self._resume()
                return self._coordinate()
            finally:
                self._disband()

    def _coordinate(self) -> Stop:
        stop: Stop | None = None
        while True:
            try:
                if not stop and not self._assign() and not self.threads:
                    return self._ending()
            except OnwardError as error:
                stop = as_stop(error)
            if stop and not self.threads:
                return stop
            try:
                is_full = stop or len(self.threads) >= self.run.options.parallel
                subject, failure = self.ended.get(timeout=None if is_full else self.mainline.patience())
            except queue.Empty:
                continue
            self.threads.pop(subject).join()
            if isinstance(failure, OnwardError):
                stop = stop or self._stopped(subject, as_stop(failure))
            elif failure:
                raise failure

    def _resume(self) -> None:
        for subject in list(self.lanes):
            lane = self._lane(subject)
            if not lane.has_work():
                lane.end()
            elif not os.path.isdir(lane.root):
                lane.drop("its worktree is gone")
            else:
                remove(f"{worktrees.own_git_dir(lane.root)}/index.lock")  # of a git that was killed
                settle_custody(self.mainline.project(lane.root), "undo", self.run.say)
                # Work that is ready may have landed already, which its lane will see.
                if self.mainline.take(subject, lane.root) or lane.state.get("result"):
                    self._launch(subject, is_new=False)
                else:
                    lane.drop(CLAIM_LOST)

    def _assign(self) -> bool:
        """Fill the free lanes. Returns whether other machines hold work that may yet fall to this one."""
        self.run.meter.require("seconds")
        with self.mainline.lock:
            view = self.mainline.view()
            while len(self.threads) < self.run.options.parallel:
                if not (choice := next(self._choices(view), None)):
                    break
                subject, kind = choice
                self.run.meter.require("commits", "requests", "tokens", "cost")
                root, is_new = self._free_worktree()
                is_taken = self.mainline.take(subject, root)
                view = self.mainline.view()  # another machine may have finished it just before
                if is_taken and choice in self._choices(view, subject):
                    self.allowance -= kind == "task"
                    with self.receipt.lock:
                        reported = len(self.receipt.results)
                        self.lanes[subject] = {"root": root, "kind": kind, "reported": reported}
                        self.receipt.save()
                    self._launch(subject, is_new=is_new)
                elif is_taken:
                    self.mainline.release(subject, root)
            return self._is_waiting(view)

    def _choices(self, view: Workspace, only: str = "") -> Iterator[tuple[str, str]]:
        """What could begin now, and its kind. `only` is a subject that this run has just claimed."""
        plan, busy = view.plan(), (self.mainline.held() | set(self.lanes)) - {only}
        if not self.run.options.no_review:
            closable = choosing.closable(view, self.scope, {*busy, *self._stuck()})
            yield from ((name, "milestone") for name in closable)
        if self.allowance <= 0:
            return
        if only:
            is_open = plan.has_task(only) and plan.task(only).state in ("pending", "in_progress")
            yield from [(only, "task")] * is_open
            return
        # A task that the user has begun may have its work in the files that the run leaves alone.
        ready = choosing.workable(view, self.scope)
        ready = [task for task in ready if task.state == "pending" or not self.run.mine]
        running = [task for name in busy if plan.has_task(name) and (task := plan.task(name)).is_open]
        yield from ((task.id, "task") for task in Scheduler(plan, isolated=True).wave(ready, running, 1))

    def _is_waiting(self, view: Workspace) -> bool:
        if not self.mainline.patience() or self.allowance <= 0 or self.threads:
            return False
        names = [task.id for task in choosing.workable(view, self.scope)]
        names += [] if self.run.options.no_review else choosing.closable(view, self.scope, self._stuck())
        if (awaited := self.mainline.held() if names else set()) - self.awaited:
            self.run.say(f"Waiting, as other machines have {some(sorted(awaited))}")
        self.awaited = awaited
        return bool(awaited or next(self._choices(view), None))

    def _ending(self) -> Stop:
        view = self.mainline.view()
        if passed_over := [task.id for task in choosing.workable(view, self.scope)]:
            self.run.meter.require("tasks")
            cause = "they overlap a task in another worktree, or were begun in your uncommitted files"
            stop = Stop("blocked", f"not worked, since {cause}: {some(passed_over)}", "onward status")
        else:
            stop = choosing.ending(view, self.scope, self._stuck())
        return self.mainline.ending(stop, self.scope)

    def _stuck(self) -> dict[str, str]:
        return choosing.stuck(self.receipt.results[self.earlier :])

    def _free_worktree(self) -> tuple[str, bool]:
        """A worktree that no subject has, and whether it is yet to be filled."""
        used = {lane["root"] for lane in self.lanes.values()}
        root = next(each for number in count(1) if (each := f"{self.folder}{os.sep}{number}") not in used)
        if is_new := root not in self.furnished:
            worktrees.add_worktree(self.mainline.root, root, self.mainline.tip())
        return root, is_new

    def _launch(self, subject: str, *, is_new: bool) -> None:
        def work() -> None:
            try:
                self._furnish(self.lanes[subject]["root"], is_new)
                self._lane(subject).work()
            except BaseException as failure:
                self.ended.put((subject, failure))
            else:
                self.ended.put((subject, None))

        self.threads[subject] = threading.Thread(target=work, daemon=True)
        self.threads[subject].start()

    def _furnish(self, root: str, is_new: bool) -> None:
        if root in self.furnished:
            return
        if is_new:
            worktrees.fill(self.mainline.root, root)
            Custody(self.mainline.project(root).bank).forget()  # of an earlier worktree in this place
        main, given = self.mainline.root, self.run.surroundings
        moves = worktrees.copy_environments(main, root, given.environment.get("PATH", ""))
        environment = given.environment | {
            name: worktrees.relocated(given.environment[name], moves)
            for name in given.environment.keys() & _SEARCH_PATHS
        }
        sandbox = choose_sandbox(self.run.options, environment)
        for variables in (sandbox.variables, environment):
            variables |= redirection(root, variables.get("PYTHONPATH", ""))
        obeyed = [worktrees.relocated(each, moves) for each in given.obeyed]
        self.furnished[root] = self.run._replace(
            sandbox=sandbox,
            surroundings=given._replace(environment=environment, obeyed=obeyed),
            mine=frozenset(),
            origin=self.run.survey(self.mainline.project().bank),
        )

    def _lane(self, subject: str) -> Lane:
        run = self.furnished.get(self.lanes[subject]["root"], self.run)
        return Lane(run, self.mainline, subject, self.landing)

    def _stopped(self, subject: str, stop: Stop) -> Stop:
        """A subject that had not begun is given back. Any other keeps its worktree."""
        lane = self.lanes.get(subject)
        if lane and self._lane(subject).has_work():
            stop.fix = stop.fix.replace("`onward approve", f"`onward -C {shlex.quote(lane['root'])} approve")
            stop.message += f" ({subject} is in the worktree {lane['root']})"
        elif lane:
            self._lane(subject).end()
        return stop

    def _disband(self) -> None:
        """End the threads that an interrupt has left."""
        if self.threads:
            self.run.meter.options = self.run.options._replace(max_seconds=0)  # so that no step begins
        deadline = time.monotonic() + _PARTING_SECONDS
        for thread in self.threads.values():
            while thread.is_alive() and time.monotonic() < deadline:
                process.interrupt_all()
                thread.join(0.05)
        self._tidy()

    def _tidy(self) -> None:
        """Remove the worktrees that hold no work, and the claims that a killed run has left in them."""
        self.mainline.release_all(
            lambda claim: os.path.dirname(claim.checkout) == self.folder and claim.subject not in self.lanes
        )
        kept = {lane["root"] for lane in self.lanes.values()}
        worktrees.remove_remains(self.mainline.root, self.folder, kept)
        for name in os.listdir(self.folder) if os.path.isdir(self.folder) else ():
            if (root := os.path.join(self.folder, name)) not in kept:
                worktrees.remove_worktree(self.mainline.root, root)
