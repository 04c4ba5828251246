"""A run: one job after another until nothing is left, a limit is reached or a person is needed."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from onward.base import clock
from onward.base.errors import OnwardError, UsageError
from onward.project.workspace import Workspace
from onward.runner import baseline, choosing
from onward.runner.choosing import Scope
from onward.runner.jobs import Result
from onward.runner.meter import Say
from onward.runner.milestone import close_milestone
from onward.runner.session import session
from onward.runner.site import Run, Site
from onward.runner.stops import RESUME, Stop, as_stop
from onward.runner.task import work_task


class Report(NamedTuple):
    """`stop` is a key of `stops.EXIT_CODES`. `results` and `spent` cover the run since it first began."""

    run: str
    stop: str
    exit_code: int
    message: str
    fix: str
    sandbox: str
    results: list[Result]
    spent: dict[str, float]
    already_failing: list[str]  # the project's checks that failed before any work


def run(
    project: Workspace,
    targets: Sequence[str] = (),
    *,
    resume: bool = False,
    found: str | None = None,
    adopt: Sequence[str] = (),
    say: Say = lambda line: None,
    **options: Any,
) -> Report:
    """Work the named tasks and milestones, or else the active goal or the whole plan. It raises only if
    it cannot begin. `options` are those of `runner.options.Options`."""
    try:
        if resume and targets:
            raise UsageError("a resumed run keeps its own tasks", "leave out the IDs, or --resume")
        with session(
            project, options, say, targets=targets, resume=resume, found=found, adopt=adopt
        ) as begun:
            say(f"Run {begun.receipt.id}: worker {begun.options.worker}, sandbox {begun.sandbox.name}")
            try:
                stop = _work(begun, project, Scope(*begun.receipt.data["scope"]))
            except OnwardError as error:
                stop = as_stop(error)
            except KeyboardInterrupt:
                stop = Stop("interrupted", "interrupted", RESUME)
            return _report(begun, stop)
    except OnwardError as error:
        raise as_stop(error) from None


def _work(run: Run, project: Workspace, scope: Scope) -> Stop:
    receipt, earlier = run.receipt, len(run.receipt.results)
    while True:
        for subject, job in list(receipt.jobs.items()):
            if subject not in receipt.data.get("lanes", ()):
                (work_task if job["kind"] == "task" else close_milestone)(Site(run, project), subject)
        if run.options.parallel > 1 or run.options.remote or receipt.data.get("lanes"):
            from onward.runner.team import Team

            return Team(run, project, scope).work()
        project = Workspace(project.start_folder, actor=project.actor)  # a job may have dropped the cache
        stuck = choosing.stuck(receipt.results[earlier:])
        if not run.options.no_review and (finished := choosing.closable(project, scope, stuck)):
            close_milestone(Site(run, project), finished[0])
            continue
        if not any(scope):
            run.meter.require("tasks")  # as in Tabilet, even if nothing is left
        choosing.require_one_in_progress(project, scope)
        if not (tasks := choosing.workable(project, scope)):
            return choosing.ending(project, scope, stuck)
        work_task(Site(run, project), tasks[0].id)


def _report(run: Run, stop: Stop) -> Report:
    receipt = run.receipt
    run.meter.add()
    receipt.save(state=stop.code)
    results = [Result(**each) for each in receipt.results]
    report = Report(
        receipt.id,
        stop.code,
        stop.exit_code,
        stop.message,
        stop.fix,
        run.sandbox.name,
        results,
        dict(receipt.spent),
        baseline.commands(receipt),
    )
    if run.options.report:
        line = (
            {"schema": "onward.run-report/v1", "at": clock.now()}
            | report._asdict()
            | {"results": receipt.results}
        )
        with open(run.options.report, "a") as file:
            file.write(json.dumps(line) + "\n")
    return report
