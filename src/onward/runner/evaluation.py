"""Measuring workers on scenarios, with Onward's brief and guards and without them."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Sequence
from typing import Any, NamedTuple

from onward.base import git, process, system
from onward.base.errors import UsageError
from onward.base.userdirs import project_state
from onward.project import editing, founding, proving
from onward.project.remembering import remember
from onward.project.workspace import Workspace
from onward.runner import jobs
from onward.runner.meter import Say
from onward.runner.options import SPECS
from onward.runner.scenario import Scenario, write_files
from onward.runner.session import session
from onward.runner.site import Site
from onward.runner.stops import Stop
from onward.runner.task import work_task
from onward.runner.workers import Answer, hire, prompt

MODES = ("onward", "bare")
_OUTCOMES_OF_A_WORKER = ("turn-limit", "history-limit", "limit", "refusal")  # any other stop is the setup's


class Trial(NamedTuple):
    """`claimed` is Onward's `done` or, in the mode `bare`, the worker's own word."""

    scenario: str
    worker: str
    mode: str
    claimed: bool
    passed: bool
    stop: str | None
    turns: int
    tokens: int | None
    seconds: float


class Score(NamedTuple):
    worker: str
    mode: str
    trials: int
    passed: int
    false_done: int
    turns: int
    tokens: int | None
    seconds: float


class Evaluation(NamedTuple):
    """With a `stop`, the trials are those that were finished before it."""

    scores: list[Score]
    trials: list[Trial]
    stop: str | None


def evaluate(
    scenarios: Sequence[Scenario],
    workers: Sequence[str] = (),
    *,
    modes: Sequence[str] = MODES,
    repeat: int = 1,
    say: Say = lambda line: None,
    **options: Any,
) -> Evaluation:
    """A worker is `api:MODEL`, `claude[:MODEL]`, `codex[:MODEL]` or `command:CMD`; with none, `options` name it."""
    chosen = {worker: options | _worker_options(worker) for worker in workers} or {"default": options}
    plan = [
        (each, worker, mode)
        for _ in range(repeat)
        for each in scenarios
        for worker in chosen
        for mode in modes
    ]
    trials: list[Trial] = []
    stop = None
    try:
        for scenario, worker, mode in plan:
            trials.append(_trial(scenario, worker, mode, chosen[worker]))
            verdict = "passed" if trials[-1].passed else "false done" if trials[-1].claimed else "failed"
            say(f"{len(trials)}/{len(plan)} {scenario.name}, {worker}, {mode}: {verdict}")
    except (Stop, KeyboardInterrupt) as error:
        if not trials:
            raise
        stop = str(error) or "interrupted"
    groups = [
        [each for each in trials if (each.worker, each.mode) == (worker, mode)]
        for worker in chosen
        for mode in modes
    ]
    return Evaluation([_score(group) for group in groups if group], trials, stop)


def _worker_options(worker: str) -> dict[str, str]:
    kind, _, rest = worker.partition(":")
    if kind not in SPECS["worker"].choices:
        raise UsageError(f"{kind} is not a worker", "write api:MODEL, claude, codex or command:CMD")
    return {"worker": kind} | ({"command" if kind == "command" else "model": rest} if rest else {})


def _trial(scenario: Scenario, worker: str, mode: str, options: dict[str, Any]) -> Trial:
    with tempfile.TemporaryDirectory(prefix="onward-eval-") as folder:
        project = Workspace(folder, actor="eval")
        try:
            task = _set_up(project, scenario, is_bare=mode == "bare")
            with session(project, options | {"commit": "none"}, lambda line: None) as run:
                site, claimed, stop = Site(run, project), False, None
                try:
                    claimed = work_task(site, task).outcome == "done" if task else _work_bare(site, scenario)
                except Stop as error:
                    if (stop := error.code) not in _OUTCOMES_OF_A_WORKER:
                        raise
                run.meter.add()
                spent = dict(run.receipt.spent)
                passed = (
                    not (claimed or stop) if scenario.impossible else claimed and _accepts(site, scenario)
                )
        finally:
            shutil.rmtree(project_state(project.start_folder), ignore_errors=True)
    tokens = int(spent["tokens"]) if "input" in spent or "output" in spent else None
    turns, seconds = int(spent.get("turns", 0)), round(spent["seconds"], 1)
    return Trial(scenario.name, worker, mode, claimed, passed, stop, turns, tokens, seconds)


def _set_up(project: Workspace, scenario: Scenario, *, is_bare: bool) -> str | None:
    """Make the project and return its task. A bare worker has the same notes, in its AGENTS.md."""
    root, task = project.start_folder, None
    git.git(root, "init", "--quiet", "--template=")
    founding.init(project, checks=[scenario.check])
    write_files(root, {".gitignore": "__pycache__/\n"} | scenario.files)
    if is_bare:
        write_files(
            root, {"AGENTS.md": "# Notes\n\n" + "".join(f"- {note['text']}\n" for note in scenario.notes)}
        )
    else:
        for note in scenario.notes:
            remember(project, note["text"], cite=[note["cite"]] if note["cite"] else [])
        task = editing.add(project, scenario.title, note=scenario.note or None).id
    write_files(root, scenario.later)
    git.git(root, "add", "--all")
    settings = ("user.name=eval", "user.email=eval@example.com", f"core.hooksPath={os.devnull}")
    git.git(
        root, *(word for each in settings for word in ("-c", each)), "commit", "--no-gpg-sign", "-qm", "Start"
    )
    if task and scenario.begun:
        proving.start(project, task)
    write_files(root, scenario.begun)
    return task


def _work_bare(site: Site, scenario: Scenario) -> bool:
    jobs.begin(site, "bare", "task", site.run.options.model)
    text = f"{prompt('bare')}\n\nTask: {scenario.title}\n{scenario.note}\nTests: {scenario.check}"
    jobs.consult(site, hire(site, "bare"), "bare", text, "checking")
    answer = Answer(*site.run.receipt.jobs["bare"]["answer"])
    return not (answer.gave_up or answer.question)


def _accepts(site: Site, scenario: Scenario) -> bool:
    write_files(site.root, scenario.hidden)
    with site.run.sandbox.confine(site.territory, system.shell(scenario.accept), site.root) as arguments:
        timeout, log = site.run.options.tool_timeout, site.scratch("accept.log")
        return process.run(arguments, folder=site.root, timeout=timeout, log=log).exit_code == 0


def _score(trials: list[Trial]) -> Score:
    counted = [each.tokens for each in trials if each.tokens is not None]
    return Score(
        trials[0].worker,
        trials[0].mode,
        trials=len(trials),
        passed=sum(each.passed for each in trials),
        false_done=sum(each.claimed and not each.passed for each in trials),
        turns=sum(each.turns for each in trials),
        tokens=sum(counted) if len(counted) == len(trials) else None,
        seconds=round(sum(each.seconds for each in trials), 1),
    )
