"""Running checks on the working tree, and reusing a pass while nothing has changed."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import NamedTuple

from onward.bank.layout import Bank
from onward.base import process, system
from onward.base.errors import OnwardError
from onward.base.files import locate, relative, remove
from onward.base.text import some, tail
from onward.proof import logs
from onward.proof.checks import Check
from onward.proof.evidence import Record
from onward.proof.tree import Snapshot, Worktree

Echo = Callable[[bytes], object]
Confine = Callable[[list[str], str], list[str]]  # (arguments, folder) to arguments that run in a sandbox
_NOT_FOUND = 127


class Run(NamedTuple):
    """`outcome` is `passed`, `failed`, `timeout` or `changed-tree`. `tree` is the fingerprint it ran on."""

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

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def record(self) -> Record:
        kept = ("command", "folder", "outcome", "exit", "seconds", "tree")
        return {"event": "check"} | {name: getattr(self, name) for name in kept}

    def refusal(self, again: str) -> tuple[str, str]:
        """Why this run proves nothing, and what to do. `again` is the command that tries again."""
        if self.outcome == "timeout":
            fix = f"make it finish, or raise `timeout` under [checks] in config.toml; then `{again}`"
            return f"`{self.command}` was stopped after {self.seconds:.0f} s", fix
        if self.outcome == "changed-tree":
            fix = f"if those files are output, add them to .gitignore; then `{again}`"
            return f"the tree changed while the checks ran: {some(self.changed)}", fix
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

    def run(self, checks: Sequence[Check], before: Snapshot, *, reuse: bool) -> list[Run]:
        """Run until one fails. Passes count only if the tree is the same afterwards."""
        runs, after = self._run_all(checks, before, reuse)
        changed = before.differences(after)
        if changed and runs[-1].passed and before.files.keys().isdisjoint(changed):
            # A first run often creates a lock file or the like. See whether the tree now holds still.
            before, (runs, after) = after, self._run_all(checks, after, reuse)
            changed = before.differences(after)
        if changed:
            return [
                run._replace(outcome="changed-tree", changed=tuple(changed), reused=False)
                if run.passed
                else run
                for run in runs
            ]
        for run in runs:
            if run.passed:
                with open(self._receipt(run.command, run.folder), "w") as file:
                    file.write(run.tree)
        return runs

    def _run_all(self, checks: Sequence[Check], before: Snapshot, reuse: bool) -> tuple[list[Run], Snapshot]:
        runs: list[Run] = []
        for check in checks:
            tree = before.fingerprint(check.paths)
            runs.append((self._reused(check, tree) if reuse else None) or self._run_one(check, tree))
            if not runs[-1].passed:
                break
        has_new_pass = any(run.passed and not run.reused for run in runs)
        return runs, self.worktree.snapshot() if has_new_pass else before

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
        arguments = system.shell(check.command)
        arguments = self.confine(arguments, folder) if self.confine else arguments
        code, seconds, output = process.run(
            arguments, folder=folder, timeout=check.timeout, log=log, echo=self.echo
        )
        outcome = "passed" if code == 0 else "timeout" if code is None else "failed"
        shown = relative(self.bank.root, log)
        return Run(check.command, check.folder, outcome, code, seconds, tree, shown, tail(output))

    def _log(self, command: str, folder: str) -> str:
        return os.path.join(self.bank.scratch(logs.FOLDER), logs.log_name(self.subject, command, folder))

    def _receipt(self, command: str, folder: str) -> str:
        return os.path.join(
            self.bank.scratch("passes"), sha256(repr((self.subject, command, folder)).encode()).hexdigest()
        )
