"""Running checks on the working tree, and reusing a pass while nothing has changed."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from hashlib import sha256
from typing import NamedTuple

from onward.bank.layout import Bank
from onward.base import process, system
from onward.base.errors import OnwardError
from onward.base.files import locate, relative, remove
from onward.base.text import some, tail
from onward.proof import logs, output
from onward.proof.checkouts import redirected
from onward.proof.checks import Check
from onward.proof.evidence import Record
from onward.proof.tree import Snapshot, Worktree

Echo = Callable[[bytes], object]
# From (arguments, folder), the arguments that run in a sandbox for as long as the context lasts.
Confine = Callable[[list[str], str], AbstractContextManager[list[str]]]
_NOT_FOUND = 127
_NOTHING_COLLECTED = 5  # pytest and unittest


class Run(NamedTuple):
    """One run of a check. `tree` is the fingerprint that it ran on.

    `outcome` is `passed`, `failed`, `timeout`, `changed-tree`, `no-tests` or `below-threshold`. A run that did
    not pass has its masked `tail`, the key lines of that as `error`, and their `signature`.
    """

    command: str
    folder: str
    outcome: str
    exit: int | None
    seconds: float
    tree: str
    log: str
    tail: str = ""
    reused: bool = False
    changed: tuple[str, ...] = ()
    error: str = ""
    signature: str = ""
    flaky: bool = False  # it passed, and had failed on this same tree
    value: float | None = None  # what a metric measured

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def record(self) -> Record:
        kept = ("command", "folder", "outcome", "exit", "seconds", "tree")
        extras = [name for name in ("signature", "error", "flaky") if getattr(self, name)]
        extras += ["value"] * (self.value is not None)
        return {"event": "check"} | {name: getattr(self, name) for name in (*kept, *extras)}

    def refusal(self, again: str) -> tuple[str, str]:
        """Why this run proves nothing, and what to do. `again` is the command that tries again."""
        if self.outcome == "timeout":
            fix = f"make it finish, or raise `timeout` under [checks] in config.toml; then `{again}`"
            return f"`{self.command}` was stopped after {self.seconds:.0f} s", fix
        if self.outcome == "changed-tree":
            fix = f"if those files are output, add them to .gitignore; then `{again}`"
            return f"the tree changed while the checks ran: {some(self.changed)}", fix
        if self.outcome == "no-tests":
            fix = f"write the tests, or see why the runner does not find them; then `{again}`"
            return f"`{self.command}` ran no test, which proves nothing", fix
        if self.outcome == "below-threshold":
            return f"`{self.command}` {self.error}", f"try another approach, then `{again}`"
        if self.exit == _NOT_FOUND:
            return (
                f"`{self.command}` names a command that was not found",
                f"install or correct it; then `{again}`",
            )
        return f"`{self.command}` failed with exit code {self.exit}", f"fix the cause, then `{again}`"


class Runner:
    """Runs checks for one subject: a task, a milestone or, as "project", neither."""

    def __init__(self, bank: Bank, subject: str, echo: Echo | None, confine: Confine | None) -> None:
        self.bank, self.subject, self.echo, self.confine = bank, subject, echo, confine
        self.worktree = Worktree(bank)
        self.accepts_no_tests = False  # whether to go on after a run of zero tests, as a waiver does
        self.proved: Snapshot | None = None  # the tree that the last `run` ended on

    def run(self, checks: Sequence[Check], before: Snapshot, *, reuse: bool) -> list[Run]:
        """Run until one fails. Passes count only if the tree is the same afterwards."""
        runs, after = self._run_all(checks, before, reuse)
        changed = before.differences(after)
        if changed and self._goes_on(runs[-1]) and before.files.keys().isdisjoint(changed):
            # A first run often creates a lock file or the like. See whether the tree now holds still.
            before, (runs, after) = after, self._run_all(checks, after, reuse)
            changed = before.differences(after)
        self.proved = before
        if changed:
            return [
                run._replace(outcome="changed-tree", changed=tuple(changed), reused=False)
                if self._goes_on(run)
                else run
                for run in runs
            ]
        for run in runs:
            if run.passed and run.value is None:
                with open(self._receipt(run.command, run.folder), "w") as file:
                    file.write(run.tree)
        return runs

    def has_failed(self, command: str, folder: str, tree: str) -> str | None:
        """The signature with which a check has failed on a tree in this checkout, for any subject."""
        try:
            with open(self._failure(command, folder, tree), errors="replace") as file:
                return file.read()
        except OSError:
            return None

    def _goes_on(self, run: Run) -> bool:
        return run.passed or (self.accepts_no_tests and run.outcome == "no-tests")

    def _run_all(self, checks: Sequence[Check], before: Snapshot, reuse: bool) -> tuple[list[Run], Snapshot]:
        runs: list[Run] = []
        for check in checks:
            tree = before.fingerprint(check.paths)
            runs.append(
                (self._reused(check, tree) if reuse and not check.threshold else None)
                or self._run_one(check, tree)
            )
            if not self._goes_on(runs[-1]):
                break
        has_new_pass = any(self._goes_on(run) and not run.reused for run in runs)
        return runs, self.worktree.again(before) if has_new_pass else before

    def _reused(self, check: Check, tree: str) -> Run | None:
        """The receipt is in the cache, not the evidence: a pass that arrives as text is not trusted."""
        try:
            with open(self._receipt(check.command, check.folder), "rb") as file:
                if file.read() != tree.encode():
                    return None
        except OSError:
            return None
        log = relative(self.bank.root, self._log(check.command, check.folder))
        return Run(check.command, check.folder, "passed", 0, 0, tree, log, reused=True)

    def _run_one(self, check: Check, tree: str) -> Run:
        folder, log = locate(self.bank.root, check.folder), self._log(check.command, check.folder)
        if not os.path.isdir(folder):
            message = f"the folder {check.folder} of the check `{check.command}` does not exist"
            raise OnwardError("bad-config", message, "correct `folder` in config.toml")
        remove(self._receipt(check.command, check.folder))
        if self.echo:
            self.echo(f"$ {check.command}\n".encode())
        shell = system.shell(redirected(self.bank.root, check.command))
        with self.confine(shell, folder) if self.confine else nullcontext(shell) as arguments:
            code, seconds, end = process.run(
                arguments, folder=folder, timeout=check.timeout, log=log, echo=self.echo
            )
        outcome = "passed" if code == 0 else "timeout" if code is None else "failed"
        run = Run(check.command, check.folder, outcome, code, seconds, tree, relative(self.bank.root, log))
        if check.threshold and run.passed:
            run = _measured(run, check.threshold, end)
        elif code in (0, _NOTHING_COLLECTED) and _ran_no_tests(end, log):
            run = run._replace(outcome="no-tests")
        if run.passed:
            return run._replace(flaky=self.has_failed(run.command, run.folder, tree) is not None)
        end = output.masked(end)
        error = run.error or output.key_lines(end)
        run = run._replace(tail=tail(end), error=error, signature=output.signature(run.command, error))
        with open(self._failure(run.command, run.folder, tree), "w") as file:
            file.write(run.signature)
        return run

    def _failure(self, command: str, folder: str, tree: str) -> str:
        return os.path.join(self.bank.scratch("failures"), _digest(command, folder, tree))

    def _log(self, command: str, folder: str) -> str:
        return os.path.join(self.bank.scratch(logs.FOLDER), logs.log_name(self.subject, command, folder))

    def _receipt(self, command: str, folder: str) -> str:
        return os.path.join(self.bank.scratch("passes"), _digest(self.subject, command, folder))


def _digest(*parts: str) -> str:
    return sha256(repr(parts).encode()).hexdigest()


def _ran_no_tests(end: str, log: str) -> bool:
    """The end of the output raises the doubt. An earlier suite in the same command may settle it."""
    if not output.ran_no_tests(end):
        return False
    with open(log, encoding="utf-8", errors="replace") as file:
        return output.ran_no_tests(file.read())


def _measured(run: Run, threshold: str, end: str) -> Run:
    from onward.proof import metrics

    value = metrics.measured(output.masked(end))
    if value is not None and metrics.threshold(threshold).is_met(value):
        return run._replace(value=value)
    seen = "did not end with a line that holds one number" if value is None else f"measured {value:g}"
    return run._replace(outcome="below-threshold", value=value, error=f"{seen}; the threshold is {threshold}")
