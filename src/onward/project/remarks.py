"""What is worth saying about a run, beside its result."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from onward.base.errors import OnwardError
from onward.base.text import shell_word, some
from onward.project.guarding import Work
from onward.project.workspace import Workspace
from onward.proof.evidence import Record

if TYPE_CHECKING:
    from onward.proof.runs import Run, Runner


def on_failure(project: Workspace, work: Work | None, runner: Runner, run: Run) -> list[str]:
    said = []
    if work and run.signature:
        before = runner.has_failed(run.command, run.folder, work.pins.tree_of(run.command, run.folder))
        if before and run.command not in work.task.clauses.get("check", ()):
            how = "in the same way" if before == run.signature else "though with other output"
            said.append(
                f"This check already failed before {work.task.id} changed anything, {how}. Unless that is the "
                f'task\'s job, do not chase it: `onward block {work.task.id} "REASON"`.'
            )
    if run.signature:
        from onward.project.lessons import lessons_for

        said += lessons_for(project, run.signature, f"{run.error}\n{run.tail}")
    return said


def on_success(project: Workspace, work: Work, runs: Sequence[Run]) -> list[str]:
    said = [f"Flaky: `{run.command}` also failed on this same tree." for run in runs if is_flaky(work, run)]
    if work.changes.is_partial:
        said.append("The task's start is not in this clone, so the guards saw only uncommitted changes.")
    elif runs and work.evidence.all("start") and not work.changes.own:
        said.append("The task changed no file, so its checks do not show that anything was done.")
    if work.changes.own:
        from onward.memory.staleness import stale_citing

        with suppress(OnwardError, OSError):  # the task is closed, whatever state the notes are in
            if stale := stale_citing(project.bank, list(work.changes.own)):
                said.append(
                    f"Stale notes on what changed: {some(stale, 3)}; see `onward show {shell_word(stale[0])}`"
                )
    if any(failures_of(work, run) for run in runs):
        from onward.project.lessons import offer

        said += offer(project, work.task.id)
    return said


def failures_of(work: Work, run: Run) -> list[Record]:
    """The task's earlier failures of this check."""
    return [
        record
        for record in work.evidence.attempt
        if (record["event"], record.get("command"), record.get("folder"))
        == ("check", run.command, run.folder)
        and record.get("outcome") in ("failed", "timeout", "below-threshold")
    ]


def is_flaky(work: Work, run: Run) -> bool:
    return run.flaky or any(record.get("tree") == run.tree for record in failures_of(work, run))
