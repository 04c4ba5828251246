"""Starting a task, checking it and closing it with proof."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from onward.bank.layout import MILESTONES, TECH_STACK
from onward.base import git
from onward.base.errors import OnwardError, UsageError
from onward.base.globs import matcher
from onward.base.meanwhile import Background
from onward.plan import rules
from onward.plan.model import Task
from onward.plan.view import Plan
from onward.project import budgeting, claiming, reading, remarks, verdicts
from onward.project.guarding import Work, pins_now
from onward.project.workspace import Workspace, steady
from onward.proof.budget import rounds
from onward.proof.checkpoints import preserving
from onward.proof.checks import Check, distinct, own_checks
from onward.proof.evidence import Record
from onward.proof.pins import Finding
from onward.proof.tree import Worktree

if TYPE_CHECKING:
    from onward.proof.runs import Run, Runner

Echo = Callable[[bytes], object]

# Loaded while git scans a large tree, the surest first.
_FOR_WRITING = ("onward.plan.writer", "onward.index.plan_load", "onward.index.plan_link")
_FOR_CLOSING = (
    *_FOR_WRITING,
    "onward.proof.testguard",
    "onward.proof.testguard.compare",
    "tree_sitter",
    "importlib.resources",  # for the grammars
)


class Checked(NamedTuple):
    """`findings` are what the guards of `done` would refuse."""

    task: Task | None
    runs: list[Run]
    findings: Sequence[Finding] = ()


class Done(NamedTuple):
    task: Task
    runs: list[Run]
    next: Task | None
    command: str  # what to run next
    waived: Sequence[Finding] = ()
    remarks: Sequence[str] = ()


@steady
def start(project: Workspace, name: str | None = None, *, take: bool = False) -> Task:
    """Begin a task, by default the next one. `take` takes it over from whoever started it."""
    worktree = Worktree(project.bank)
    with Background(lambda: worktree.snapshot(keep=True)) as scanning:  # before the lock: git may be slow
        task = project.task(name) if name else reading.next_task(project).task
        if not task:
            raise OnwardError("nothing-ready", "no task is ready", "see why with `onward next`")
        if task.is_open:
            budgeting.require_budget(project, task)
        now = scanning.result(importing=_FOR_WRITING)
    with preserving(worktree, now.tree), claiming.taking(project) as claim, project.writing() as writer:
        task = (None if name else reading.next_task(project).task) or project.task(task.id)
        rules.require_state(task, "start")
        _require_ready(project, writer.plan, task)
        if not take:
            _require_own(project, task)
        if task.owner != project.actor:
            _metrics(project, task)  # a term that cannot be read must not be pinned
            record: Record = {"event": "start", "base": git.head(project.root), "snapshot": now.tree}
            if not project.evidence(task.id).origin:
                record["pins"] = pins_now(project, task, now).stored()
            writer.edit(task, state="in_progress")
            project.record(task.id, record)
        claim(task.id)
    return project.task(task.id)


def baseline(project: Workspace, task: Task, *, echo: Echo | None = None) -> list[Run]:
    """Run each check once before the work, so that later failures can be told from old ones."""
    runner = project.runner(task.id, echo)
    now, runs = runner.worktree.snapshot(), list["Run"]()
    for each in checks_of(project, project.plan(), task):
        runs += runner.run([each], now, reuse=True)
        now = runner.worktree.again(now)
    project.record(task.id, *(run.record() for run in runs if not run.reused))
    return runs


@steady
def check(project: Workspace, name: str | None = None, *, echo: Echo | None = None) -> Checked:
    """Run a task's checks or, with no task named or in progress, the project's. A failure raises."""
    from onward.project.detaching import require_idle

    if task := project.task(name) if name else reading.current_task(project, project.plan()):
        claiming.require_here(project, task)
        require_idle(project, task)
    return run_checks(project, task, echo)


def run_checks(project: Workspace, task: Task | None, echo: Echo | None) -> Checked:
    checks = checks_of(project, project.plan(), task)
    runner = project.runner(task.id if task else "project", echo)
    now = runner.worktree.snapshot(keep=bool(task))
    work = Work(project, task, runner.worktree, now) if task and task.is_open else None
    runs = runner.run(_affected(work, checks) if work else checks, now, reuse=False)
    if task and not task.retired:
        project.record(task.id, *(run.record() for run in runs))
    findings = work.findings(checks) if work else []
    if failed := _failed(runs):
        refusal = failed.refusal(f"onward check {task.id}" if task else "onward check")
        said = remarks.on_failure(project, work, runner, failed)
        raise OnwardError("check-failed", *refusal, task=task, runs=runs, findings=findings, remarks=said)
    return Checked(task, runs, findings)


@steady
def done(
    project: Workspace,
    name: str | None = None,
    *,
    echo: Echo | None = None,
    waive: str | None = None,
    wait: float = 0,
) -> Done:
    """Close a task once its guards and checks pass on the present tree. This also proves a claimed row.

    `waive` is a reason to override the guards; nothing overrides a failed check. `wait` is how many seconds
    to wait for checks that run detached.
    """
    from onward.project.detaching import require_idle

    if waive is not None and not waive.strip():
        raise UsageError("a waiver needs a reason", 'write `--waive "REASON"`')
    if wait:
        require_idle(project, reading.named_or_current(project, name, "done"), wait)
    worktree = Worktree(project.bank)
    with Background(lambda: worktree.snapshot(keep=True)) as scanning:
        task = reading.named_or_current(project, name, "done")
        if task.proof in ("proven", "waived"):
            return Done(task, [], *_what_follows(project, task))
        claiming.require_here(project, task)
        require_idle(project, task)
        runner = project.runner(task.id, echo)
        runner.worktree, runner.accepts_no_tests = worktree, bool(waive)
        if task.is_open or task.state == "completed":
            _require_own(project, task)
            budgeting.require_budget(project, task)
        checks = _closing_checks(project, project.plan(), task)
        head = git.head(project.root)
        work = Work(project, task, worktree, scanning.result(importing=_FOR_CLOSING), head)
    work, runs, findings = _prove(work, checks, runner, bool(waive))
    records = [run.record() for run in runs if not run.reused]
    verdicts.require_sign_off(work, runs, records)
    if findings:
        records.append(verdicts.waiver(waive or "", findings))
    with preserving(worktree, work.now.tree):
        _close(project, task, checks, [*records, verdicts.closing_record(work, runs, findings)])
        task, said = project.task(task.id), remarks.on_success(project, work, runs)
        return Done(task, runs, *_what_follows(project, task), findings, said)


def _close(project: Workspace, task: Task, checks: list[Check], records: list[Record]) -> None:
    with project.writing() as writer:
        fresh = project.task(task.id)
        if (_closing_checks(project, writer.plan, fresh), fresh.clauses) != (checks, task.clauses):
            message = f"the row or the checks of {task.id} were changed while the checks ran"
            raise OnwardError("changed", message, f"run `onward done {task.id}` again")
        if fresh.state != "completed":
            writer.edit(fresh, state="completed")
        project.record(task.id, *records)


def _what_follows(project: Workspace, task: Task) -> tuple[Task | None, str]:
    upcoming = reading.next_task(project).task
    return upcoming, reading.command_after(project, task, upcoming)


def checks_of(project: Workspace, plan: Plan, task: Task | None) -> list[Check]:
    """The task's own checks, the project's, then its metric. One that cannot be read stops everything."""
    unreadable = plan.errors_in(project.bank.path(TECH_STACK))
    if task:
        unreadable += [
            each for each in plan.errors_in(task.path, task.line) if each.rule == "unreadable-clause"
        ]
    for problem in unreadable:
        raise problem.refusal()
    own = own_checks(task.clauses.get("check", ()) if task else (), project.settings(), project.bank.home)
    checks = distinct(own + [each for each in project.project_checks(plan) if each.moment == "task"])
    checks += _metrics(project, task) if task else []
    if checks or (task and task.says("signoff")):
        return checks
    for_all = '`onward init --check "COMMAND"` adds one for every task'
    if not task:
        raise OnwardError("no-check", "the project has no check", for_all)
    fix = f'add one with `onward edit {task.id} --check "COMMAND"`; {for_all}'
    raise OnwardError("no-check", f"{task.id} has no check, so nothing can prove it", fix, task=task)


def _metrics(project: Workspace, task: Task) -> list[Check]:
    rounds(task.says("rounds"))
    commands, threshold = task.clauses.get("metric", []), task.says("threshold")
    if not commands and not threshold:
        return []
    from onward.proof import metrics

    if len(commands) != 1 or not threshold:
        fix = f'run `onward edit {task.id} --metric "COMMAND" --threshold ">= 0.9"`'
        raise OnwardError("unreadable-clause", f"{task.id} needs one metric and its threshold", fix)
    metrics.threshold(threshold)
    return [own_checks(commands, project.settings(), project.bank.home)[0]._replace(threshold=threshold)]


def _prove(
    work: Work, checks: list[Check], runner: Runner, is_waived: bool
) -> tuple[Work, list[Run], list[Finding]]:
    """Guard, then check. What is returned has passed, but for findings that are waived."""
    from onward.project.detaching import take_failure

    project, task = work.project, work.task
    if (findings := work.findings(checks)) and not is_waived:
        verdicts.refuse_findings(work, findings)
    earlier = take_failure(project, task, checks, work.now)
    runs = [earlier] if earlier else runner.run(_affected(work, checks), work.now, reuse=True)
    hollow = [run for run in runs if is_waived and run.outcome == "no-tests"]
    if failed := _failed([run for run in runs if run not in hollow]):
        verdicts.refuse_run(work, runner, runs, failed)
    if runner.proved is not work.now:  # the checks made files, and those are part of what is closed
        work = Work(project, task, runner.worktree, runner.worktree.snapshot(keep=True))
        findings += [each for each in work.weakened_tests(checks) if each not in findings]
        if findings and not is_waived:
            verdicts.refuse_findings(work, findings)
    empty = [Finding("test", "no-tests", task.path, task.line, run.refusal("")[0]) for run in hollow]
    return work, runs, findings + empty


def _affected(work: Work, checks: list[Check]) -> list[Check]:
    """Leave out checks whose `paths` the task did not touch, unless that is unknown or leaves none."""
    if not any(each.paths for each in checks) or not work.evidence.all("start") or work.changes.is_partial:
        return checks

    def is_affected(each: Check) -> bool:
        wanted = matcher(each.paths)
        return any(map(wanted, work.changes.own)) or not any(map(wanted, work.now.files))

    return list(filter(is_affected, checks)) or checks


def _failed(runs: Sequence[Run]) -> Run | None:
    return next((run for run in reversed(runs) if not run.passed), None)


def _closing_checks(project: Workspace, plan: Plan, task: Task) -> list[Check]:
    rules.require_state(task, "finish")
    _require_ready(project, plan, task)
    _require_own(project, task)
    return checks_of(project, plan, task)


def _require_ready(project: Workspace, plan: Plan, task: Task) -> None:
    for problem in plan.errors_in(project.bank.path(MILESTONES), 1):
        raise problem.refusal()  # the file could not be read, so the milestone's dependencies are unknown
    rules.require_delivered(plan, task)


def _require_own(project: Workspace, task: Task) -> None:
    if task.owner and task.owner != project.actor:
        fix = f"pick another with `onward next`, or take it over with `onward start {task.id} --take`"
        raise OnwardError("not-yours", f"{task.id} is in progress with {task.owner}", fix)
