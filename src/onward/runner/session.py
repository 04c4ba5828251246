"""What comes before a run's first step and after its last: the lock, the refusals and the recovery."""

from __future__ import annotations

import os
import shlex
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from onward.bank.layout import MILESTONES, Bank
from onward.base import git
from onward.base.errors import OnwardError, UsageError
from onward.base.files import is_inside
from onward.base.lock import locked
from onward.base.text import some
from onward.base.userdirs import user_state
from onward.project import dispatching, goals
from onward.project.witness import running
from onward.project.workspace import Workspace
from onward.runner import repository
from onward.runner.choosing import scope_of
from onward.runner.custody import Custody
from onward.runner.meter import Meter, Say
from onward.runner.options import Options, resolve
from onward.runner.receipt import Receipt, run_folder
from onward.runner.sandbox import choose_sandbox
from onward.runner.site import Run
from onward.runner.stops import RESUME, Stop
from onward.runner.territory import is_ledger


@contextmanager
def session(
    project: Workspace,
    given: Mapping[str, Any],
    say: Say,
    *,
    targets: Sequence[str] = (),
    resume: bool = False,
    found: str | None = None,
    adopt: Sequence[str] = (),
) -> Iterator[Run]:
    """Hold the checkout for a new or resumed run. `adopt` names uncommitted files that it is to commit."""
    root = project.root
    with repository.own_programs(root) as environment, _lock(root):
        require_repository(root)
        earlier = Receipt.read(root)
        if resume and (not earlier or earlier.data["state"] == "finished"):
            raise UsageError("this checkout has no unfinished run", "start one with `onward run`")
        settle_custody(project, found, say)
        _require_no_subagents(project)
        options = options_for(project, given, earlier.data.get("options") if earlier and resume else None)
        if earlier:
            _require_lanes_kept(earlier, options, resume)
        with repository.hardened(root, environment) as surroundings:
            sandbox = choose_sandbox(options, surroundings.environment)
            if earlier and resume:
                receipt = earlier
                _require_as_left(project, receipt, found)
            else:
                has_left_work = earlier and (earlier.jobs or earlier.data.get("left"))
                mine = users_changes(
                    project.bank, options, adopt, f"go on with {RESUME}, or " * bool(has_left_work)
                )
                receipt = Receipt.new(root, mine=mine, scope=scope_of(project, targets))
            receipt.save(state="running", left=None, options=options._replace(api_key="")._asdict())
            meter = Meter(receipt, options, say)
            try:
                with running(project, receipt.id, receipt.data):
                    yield Run(
                        options, receipt, meter, sandbox, surroundings, say, frozenset(receipt.data["mine"])
                    )
            finally:
                meter.add()
                receipt.save(left=None if repository.halfway(root) else _changes(project.bank))


def require_repository(root: str) -> None:
    if not os.path.exists(os.path.join(root, ".git")):
        raise Stop("not-a-repository", f"{root} is not a git repository", "run `git init` and commit")
    if not git.head(root):
        raise Stop("no-commit", "HEAD names no commit", "make a first commit")
    repository.require_settled(root)


def require_model(options: Options) -> None:
    if options.worker == "api" and not options.model:
        raise UsageError("no model is named", "set LLM_MODEL or --model, or use --worker claude or codex")
    if options.worker == "api" and not (options.api_key or options.api_base):
        raise UsageError("there is no API key", "set LLM_API_KEY, or --api-base for a local server")


def options_for(
    project: Workspace, given: Mapping[str, Any], earlier: Mapping[str, Any] | None = None
) -> Options:
    """A run's options, once the project is fit for one. A goal's commit policy outranks config.toml."""
    goal = goals.active(project)
    wished: dict[str, Any] = {"commit": goal.commit_policy} if goal else {}
    if goal and (goal.integration, given.get("commit") or goal.commit_policy) == ("local-rebase-ff", "task"):
        wished["parallel"] = goal.parallelism
    options = resolve(project.settings(), given, earlier or wished)
    if (options.parallel > 1 or options.remote) and options.commit not in ("", "task"):
        message = f"--parallel and --remote land a commit for each task, and the policy is {options.commit}"
        raise UsageError(message, "give --commit task, or run with --parallel 1")
    require_model(options)
    if options.report and (not os.path.isabs(options.report) or is_inside(project.root, options.report)):
        raise UsageError("RUN_REPORT must be an absolute path outside the repository", "correct it")
    if not any(
        os.path.exists(os.path.join(project.root, each, "AGENTS.md")) for each in ("", project.bank.home)
    ):
        raise Stop("no-instructions", "the repository has no AGENTS.md", "run `onward init`, and commit")
    plan = project.plan()
    for problem in [
        *plan.errors_in(project.bank.path(MILESTONES), 1),
        *(() if plan.tasks(limit=1) else plan.problems()),
    ]:
        if problem.severity == "error":
            raise Stop("bad-bank", str(problem), problem.fix)
    return options._replace(commit=options.commit or "task")


def users_changes(bank: Bank, options: Options, adopt: Sequence[str] = (), hint: str = "") -> list[str]:
    """The uncommitted files that are not the run's. Changes to the plan go into its first commit."""
    paths = [path for path in _changes(bank) if path not in adopt]
    if paths and not options.allow_dirty and options.commit != "none":
        raise Stop(
            "dirty",
            f"there are uncommitted changes: {some(paths)}",
            f"{hint}commit them, or give --allow-dirty",
        )
    return paths


@contextmanager
def _lock(root: str) -> Iterator[None]:
    if is_inside(root, user_state()):
        message = "Onward's state folder is inside the repository, where a worker could change it"
        raise Stop("lock-unusable", message, "set XDG_STATE_HOME to a folder outside")
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(os.path.join(run_folder(root), "lock"), timeout=0))
        except OnwardError:
            raise Stop(
                "locked", "another run is working in this checkout", "wait for it, or use a worktree"
            ) from None
        except (OSError, sqlite3.Error) as error:
            raise Stop(
                "lock-unusable", f"the run's lock cannot be taken: {error}", "make XDG_STATE_HOME writable"
            ) from None
        yield


def settle_custody(project: Workspace, found: str | None, say: Say) -> None:
    """After a crash, a forbidden change may be a worker's or, just as well, a person's since."""
    custody = Custody(project.bank)
    if found == "keep":
        custody.forget()
    if found != "undo" and (changed := custody.end(is_late=True, dry=True)):
        message = (
            f"the last run was cut short, and since its last step these have changed: {some(changed, 10)}"
        )
        raise Stop(
            "uncertain", message, "look at them; then add `--found keep` if they are yours, or `--found undo`"
        )
    if undone := custody.end(is_late=True):
        say(f"Undid changes to {some(undone)}; copies are in {custody.aside}")
    project.bank.scratch()  # the cache may have been dropped


def _require_no_subagents(project: Workspace) -> None:
    """A run would take their tasks for its own, and their edits for its worker's."""
    if names := [each.task.id for each in dispatching.outstanding(project)]:
        message = f"subagents are at work on {some(names)}"
        raise Stop("locked", message, "accept or release their tasks first; see `onward dispatch sweep`")


def _require_lanes_kept(earlier: Receipt, options: Options, resume: bool) -> None:
    """Work in the last run's worktrees is not thrown away, nor landed on another branch."""
    kept = {name: lane["root"] for name, lane in earlier.data.get("lanes", {}).items()}
    before = earlier.data.get("options", {})
    is_same = (before.get("remote"), before.get("branch")) == (options.remote, options.branch)
    for name, root in kept.items():
        if os.path.isdir(root) and not (resume and is_same):
            fix = f"go on with plain {RESUME}, or drop it: `git worktree remove --force {shlex.quote(root)}`"
            raise Stop("dirty", f"the last run has unfinished work on {name} in a worktree", fix)


def _require_as_left(project: Workspace, receipt: Receipt, found: str | None) -> None:
    branch, _ = repository.position(project.root)
    for job in (job for name, job in receipt.jobs.items() if name not in receipt.data.get("lanes", ())):
        if job["branch"] != branch or not git.is_ancestor(project.root, job["base"]):
            message = f"the run worked on {job['branch'] or 'no branch'} at {job['base'][:10]}, and HEAD has left that"
            raise Stop("history-changed", message, "go back there, or start afresh with `onward run`")
    left, mine = receipt.data.get("left"), receipt.data["mine"]
    if left is not None and found != "keep" and receipt.data["options"]["commit"] != "none":
        changed = [
            path
            for path, state in _changes(project.bank).items()
            if left.get(path) != state and path not in mine
        ]
        if changed:
            message = f"these files were changed after the run stopped: {some(changed, 10)}"
            raise Stop(
                "uncertain", message, "commit them, or add `--found keep` to make them part of its work"
            )


def _changes(bank: Bank) -> dict[str, str]:
    """The uncommitted files outside the ledger, each with its size and time."""
    found = {}
    for path in repository.uncommitted(bank.root):
        if not is_ledger(bank, path):
            status = (
                os.lstat(location) if os.path.lexists(location := os.path.join(bank.root, path)) else None
            )
            found[path] = f"{status.st_size} {status.st_mtime_ns}" if status else "gone"
    return found
