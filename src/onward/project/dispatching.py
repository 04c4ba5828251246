"""Handing tasks to a host's own subagents, and taking their work back. Only the coordinator closes a task."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from onward.base import git
from onward.base.errors import OnwardError, UsageError
from onward.base.secrets import mask
from onward.base.text import clip, one_line
from onward.brief import brief
from onward.plan.model import Task
from onward.plan.waves import Scheduler
from onward.project import claiming, editing, proving, reading, subtrees
from onward.project.suggestions import keep_suggestion
from onward.project.workspace import Workspace
from onward.project.worktrees import checks_of_finished, remove_remains, subjects_of
from onward.proof.checkouts import redirected
from onward.proof.evidence import Record

OUTCOMES = ("done", "concerns", "needs-context", "blocked")
WIDTH = 4
_WAVES = 5
_MOST_NOTES = 5
_RULES = """You are one of several agents at work on this project. Do only the task below, in {place}.
Weaken no test. Do not commit, do not edit the plan or notes, and run no `onward start` or `onward done`.
Run the task's checks yourself."""
_ENDING = """End with one command. The outcome is done, concerns (done, with doubts), needs-context or blocked:
  onward -C {folder} dispatch report {task} OUTCOME "WHAT THE COORDINATOR SHOULD KNOW"
Add --note "FACT" for a lasting fact that the code does not show."""


class Dispatched(NamedTuple):
    """A task that is with a subagent. `outcome` is "" until that has reported."""

    task: Task
    worktree: str | None
    outcome: str
    said: str
    notes: list[str]


class Assignment(NamedTuple):
    task: Task
    worktree: str | None
    brief: str


class Accepted(NamedTuple):
    """`kept` are the paths of the new notes, and `passed_over` the suggestions that were not kept."""

    task: Task
    kept: list[str]
    passed_over: list[str]


class Swept(NamedTuple):
    """`unclaimed` are worktrees that still hold changes, though their tasks are with no subagent."""

    out: list[Dispatched]
    released: list[str]
    removed: list[str]
    unclaimed: list[str]


def waves(
    project: Workspace, *, worktrees: bool = False, limit: int = WIDTH, count: int = _WAVES
) -> list[list[Task]]:
    """What could go out now, and in the waves after it. `limit` includes the tasks that are out already."""
    if limit < 1:
        raise UsageError("a wave holds at least one task", "give a --limit above 0")
    plan = project.plan()
    running = plan.tasks(states=["in_progress"]) + [
        plan.task(name) for name in reading.claimed(project, plan)
    ]
    ready, scheduler = reading.ready_tasks(project, plan), Scheduler(plan, isolated=worktrees)
    return scheduler.waves(ready, running, limit, count, taken=len(outstanding(project)))


def send(project: Workspace, *, worktrees: bool = False, limit: int = WIDTH) -> list[Assignment]:
    """Start the first wave, and give each task its brief."""
    wave = next(iter(waves(project, worktrees=worktrees, limit=limit, count=1)), [])
    if not wave:
        raise OnwardError("nothing-ready", "no task can go out now", "see `onward dispatch sweep`")
    for task in wave:
        proving.checks_of(project, project.plan(), task)  # nothing could accept a task with no check
    if worktrees:
        subtrees.require_possible(project, [task.id for task in wave])
    for task in wave:
        if worktrees:
            subtrees.make(project, task.id)  # first, so that no task is out with half a worktree
        with claiming.taking(project), project.bank.change():
            proving.start(project, task.id)
            project.record(task.id, {"event": "dispatched", "worktree": worktrees})
    return [assignment(project, task.id) for task in wave]


def assignment(project: Workspace, name: str) -> Assignment:
    """All that a subagent with an empty context needs."""
    out = _dispatched(project, name)
    place = f"the worktree {out.worktree}" if out.worktree else f"{project.root}, which the others share"
    parts = [
        _RULES.format(place=place),
        _how_to_test(out.worktree) if out.worktree and os.path.isdir(out.worktree) else "",
        brief(project, out.task.id).text.rpartition("\nNext: ")[0],
        f"An earlier agent reported {out.outcome}: {out.said}" if out.said else "",
        _ENDING.format(folder=shlex.quote(os.path.join(project.root, project.bank.home)), task=out.task.id),
    ]
    return Assignment(out.task, out.worktree, "\n\n".join(filter(None, parts)))


def report(
    project: Workspace, name: str, outcome: str, said: str = "", notes: Sequence[str] = ()
) -> Dispatched:
    """Record a subagent's result. It closes nothing and keeps no note."""
    project = subtrees.coordinator(project)
    words = outcome.lower().replace("_", " ").replace("-", " ").split()
    if (outcome := "-".join(words).removeprefix("done-with-")) not in OUTCOMES:
        raise UsageError(f"{clip(outcome, 40)} is not an outcome", f"use one of {', '.join(OUTCOMES)}")
    if outcome != "done" and not said.strip():
        raise UsageError(f"{outcome} needs a reason", "say it after the outcome")
    if len(notes) > _MOST_NOTES or any(len(text) > 2000 for text in (said, *notes)):
        raise UsageError(f"a report holds {_MOST_NOTES} notes, and 2,000 characters in a text", "shorten it")
    task = _dispatched(project, name).task
    said, *notes = (one_line(mask(text)) for text in (said, *notes))
    project.record(task.id, {"event": "reported", "outcome": outcome, "said": said, "notes": notes})
    return _dispatched(project, task.id)


def accept(
    project: Workspace,
    name: str,
    *,
    keep: Sequence[int] = (),
    waive: str | None = None,
    echo: proving.Echo | None = None,
) -> Accepted:
    """Close a task that was reported done, once its checks pass here, or block one that was reported blocked.

    `keep` numbers the suggested notes to keep, from 1. `waive` is a reason to override the guards, as in `done`.
    For a task that was accepted already, this only keeps notes.
    """
    task = project.task(name)
    settled = _settled(project, task)
    out = settled or _dispatched(project, name)
    if out.outcome in ("", "needs-context"):
        message = f"{task.id} needs context: {out.said}" if out.outcome else f"{task.id} has no report yet"
        raise OnwardError("not-reported", message, f"give a subagent `onward dispatch brief {task.id}`")
    if wrong := [number for number in keep if not 0 < number <= len(out.notes)]:
        raise UsageError(f"{task.id} has no suggested note {wrong[0]}", "see `onward dispatch sweep`")
    if not settled:
        _settle(project, out, waive, echo)
    chosen = [text for number, text in enumerate(out.notes, 1) if number in keep]
    kept = [keep_suggestion(project, task.id, text).path for text in chosen]
    return Accepted(project.task(task.id), kept, [text for text in out.notes if text not in chosen])


def sweep(project: Workspace, *, release: bool = False) -> Swept:
    """List what is still out, and remove the worktrees that nobody needs and that hold no change.

    `release` first makes the tasks that have no report pending again.
    """
    silent = [each.task.id for each in outstanding(project) if release and not each.outcome]
    for name in silent:
        claiming.release(project, name)
    out = outstanding(project)
    remove_remains(project.root, os.path.join(project.root, subtrees.FOLDER), [each.worktree for each in out])
    spare = [name for name in subtrees.names(project) if name not in {each.task.id for each in out}]
    removed = [name for name in spare if subtrees.remove_if_spare(project, name)]
    return Swept(
        out, silent, removed, [subtrees.location(project, name) for name in spare if name not in removed]
    )


def outstanding(project: Workspace) -> list[Dispatched]:
    plan = project.plan()
    started = project.with_proof(plan, plan.tasks(states=["in_progress"]))
    return [each for task in started if (each := _state(project, task))]


def _how_to_test(worktree: str) -> str:
    if not git.ask(worktree, "ls-files", "--", "*pyproject.toml", "*setup.py", "*setup.cfg"):
        return ""
    return (
        f"Python may import another checkout's code, so run tests thus:\n  {redirected(worktree, 'COMMAND')}"
    )


def _dispatched(project: Workspace, name: str) -> Dispatched:
    task = project.task(name)
    if task.state == "in_progress" and (out := _state(project, task)):
        return out
    raise OnwardError("not-dispatched", f"{task.id} is with no subagent", "see `onward dispatch sweep`")


def _state(project: Workspace, task: Task, back: int = 0) -> Dispatched | None:
    """How the task stands with its subagent, or stood `back` steps ago."""
    evidence = project.evidence(task.id)
    steps = evidence.all("dispatched", "reported", "stop", "done")
    last: Record = steps[-1 - back] if len(steps) > back else {}
    if last.get("event") not in ("dispatched", "reported"):
        return None
    is_apart = (evidence.last("dispatched") or {}).get("worktree")
    notes = [str(each) for each in last["notes"]] if isinstance(last.get("notes"), list) else []
    worktree = subtrees.location(project, task.id) if is_apart else None
    return Dispatched(task, worktree, str(last.get("outcome", "")), str(last.get("said", "")), notes)


def _settled(project: Workspace, task: Task) -> Dispatched | None:
    """The report of a task that has ended as that said."""
    out = _state(project, task, back=1)
    outcomes = {"completed": ("done", "concerns"), "blocked": ("blocked",)}.get(task.state, ())
    return out if out and out.outcome in outcomes else None


def _settle(project: Workspace, out: Dispatched, waive: str | None, echo: proving.Echo | None) -> None:
    if out.outcome == "blocked":
        editing.block(project, out.task.id, out.said)
        return
    try:
        with subtrees.brought_in(project, out.task.id if out.worktree else None):
            _require_others_pass(project, out.task, echo)
            proving.done(project, out.task.id, echo=echo, waive=waive)
    except OnwardError as error:
        error.fix = _advice(project, out, error)
        raise


def _advice(project: Workspace, out: Dispatched, failure: OnwardError) -> str:
    """What `done` advises is for the caller's own work, in this checkout."""
    name = out.task.id
    again = f"`onward dispatch accept {name}`"
    if out.worktree and project.task(name).state != "in_progress":
        return f"{failure.fix}; the work stays in {out.worktree}"
    if out.worktree and failure.code in ("check-failed", "guard-refused"):
        waiver = '; if the task needs it, say why with `--waive "REASON"`' * (failure.code == "guard-refused")
        return f"have that corrected in {out.worktree}; then {again}{waiver}"
    return (
        failure.fix if failure.code in subtrees.GONE else failure.fix.replace(f"`onward done {name}`", again)
    )


def _require_others_pass(project: Workspace, task: Task, echo: proving.Echo | None) -> None:
    """Work that was finished while this task was out must still pass beside it."""
    since = str((project.evidence(task.id).last("dispatched") or {}).get("at"))
    # Only a file that differs from the task's base can hold a later `done`.
    base = str(project.evidence(task.id).origin.get("base") or "")
    folder = project.bank.path("evidence")
    paths = git.split(git.git(project.root, "ls-files", "-z", "--others", "--", folder, check=False))
    if base.isalnum():
        paths += git.split(
            git.git(project.root, "diff-index", "--name-only", "-z", base, "--", folder, check=False)
        )
    later = {
        name
        for name in subjects_of(paths)
        if str((project.evidence(name).last("done") or {}).get("at", "")) >= since
    }
    if checks := checks_of_finished(project, later):
        runner = project.runner(task.id, echo)
        if not (runs := runner.run(checks, runner.worktree.snapshot(), reuse=True))[-1].passed:
            message, fix = runs[-1].refusal(f"onward dispatch accept {task.id}")
            raise OnwardError("check-failed", f"{task.id} breaks finished work: {message}", fix, runs=runs)
