"""Recording how a decision was reached, and closing that record only when its rules hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from onward.base import clock
from onward.base.errors import OnwardError, Problem, UsageError, did_you_mean
from onward.base.files import read_text
from onward.base.text import counted, shell_word, some
from onward.index.scan import scan_folder
from onward.memory import front, lookup, traces
from onward.memory.advice import require_safe
from onward.memory.catalog import Catalog
from onward.memory.notes import new_id
from onward.memory.traces import PATTERNS, STEPS, Step, Trace
from onward.project.remembering import Remembered, opened, remember
from onward.project.workspace import Workspace

if TYPE_CHECKING:
    from onward.proof.runs import Echo, Run


class Traced(NamedTuple):
    """`missing` says what must happen before the trace can close, and `next` is the command for the first."""

    trace: Trace
    missing: list[str]
    next: str
    runs: Sequence[Run] = ()


def new_trace(
    project: Workspace,
    objective: str,
    *,
    task: str | None = None,
    patterns: Sequence[str] = (),
    iterations: int = traces.ITERATIONS,
) -> Traced:
    """Open a trace. With a `task`, that task's checks verify it; otherwise the project's do."""
    patterns = [_one_of(pattern, tuple(PATTERNS), "pattern") for pattern in patterns]
    if not objective.strip() or iterations < 1:
        raise UsageError(
            "a trace needs an objective and at least one iteration", "see `onward trace new --help`"
        )
    require_safe(objective)
    subject = project.plan().task(task).id if task else ""
    name = new_id(objective)
    path = project.bank.path(f"{traces.FOLDER}/{name}.md")
    text = traces.render(
        Trace(name, path, objective, "open", subject, list(dict.fromkeys(patterns)), iterations)
    )
    with opened(project, "project") as (_, change):
        change.write(path, text)
    return standing(project, traces.read_trace(path, text)[0])


def log_step(
    project: Workspace,
    name: str,
    step: str,
    text: str = "",
    *,
    confidence: float | None = None,
    local: bool = False,
    echo: Echo | None = None,
) -> Traced:
    """Add a step. `verify` takes no text: it runs the checks, and raises if one fails."""
    step = _one_of(step, [each for each in STEPS if each != "promote"], "step")
    if step == "verify" and text:
        raise UsageError(
            "a verification is observed, not typed", f"run `onward trace log {shell_word(name)} verify`"
        )
    if step != "verify" and not text.strip():
        raise UsageError(f"the {step} step needs its text", "say what happened, in a line")
    if (step == "classify") != (confidence is not None) or not 0 <= (confidence or 0) <= 1:
        raise UsageError(
            "a classification, and no other step, has a confidence", "give it --confidence, from 0 to 1"
        )
    if local and step != "decide":
        raise UsageError("only a decision can be local", "leave out --local")
    require_safe(text)
    if step == "verify":
        trace, runs = _verify(project, _open(project, name), echo)
        return standing(project, trace)._replace(runs=runs)
    with opened(project, "project"):
        trace = _open(project, name)
        if step == "act":
            _require_budget(trace)
            for rule in (rule for rule in traces.EVERY_TRACE if not rule.holds(trace.steps)):
                raise OnwardError(
                    "trace-order", f"an action needs {rule.wanted} before it", _log(trace, rule.step)
                )
        mark = "local" if local else "" if confidence is None else f"{confidence:g}"
        trace = _add(project, trace, Step(step, text, mark))
    return standing(project, trace)


def promote(
    project: Workspace,
    name: str,
    text: str = "",
    *,
    scope: str = "",
    cite: Sequence[str] = (),
    supersedes: str | None = None,
) -> Remembered:
    """Keep the trace's decision as a note that names the trace as its source."""
    with opened(project, "project"):
        trace = _open(project, name)
        if not text and len(trace.unpromoted) != 1:
            message = f"{trace.id} has {counted(len(trace.unpromoted), 'decision')} to promote"
            raise OnwardError(
                "which-decision",
                message,
                f'say what stands: `onward trace promote {shell_word(trace.id)} "TEXT"`',
            )
        if supersedes and lookup.named(Catalog(project.bank), supersedes).store != "project":
            raise UsageError("a trace is shared, so its decision cannot be private", "leave out --supersedes")
        sources = [trace.path, trace.task]
        text = text or trace.unpromoted[0].text
        kept = remember(
            project, text, kind="decision", scope=scope, cite=cite, supersedes=supersedes, sources=sources
        )
        _add(project, trace, Step("promote", f"[[{kept.note.id}]]"))
    return kept


def close_trace(
    project: Workspace, name: str, report: str = "", *, blocked: bool = False, echo: Echo | None = None
) -> Traced:
    """Close a trace whose rules hold and whose checks pass on the present tree, or give it up as `blocked`."""
    require_safe(report)
    if blocked and not report.strip():
        raise UsageError("a blocked trace needs a report", "say what stopped the work")
    trace, runs = _open(project, name), list["Run"]()
    if not blocked:
        _require_complete(project, trace)
        if any(step.name == "act" for step in trace.steps) or "loop-until-done" in trace.patterns:
            trace, runs = _verify(project, trace, echo)
    with opened(project, "project") as (_, change):
        if _open(project, name).steps != trace.steps:
            raise OnwardError("changed", f"{trace.path} was edited meanwhile", "run the command again")
        if report.strip():
            _add(project, trace, Step("report", report))
        text = front.edited(change.read(trace.path) or "", {"status": "blocked" if blocked else "closed"})
        change.write(trace.path, text)
    return Traced(traces.read_trace(trace.path, text)[0], [], "onward brief", runs)


def show_trace(project: Workspace, name: str) -> Traced:
    return standing(project, _read(project, name)[0])


def standing(project: Workspace, trace: Trace) -> Traced:
    if trace.status != "open":
        return Traced(trace, [], "onward brief")
    wanted = [(rule.wanted, _log(trace, rule.step)) for rule in traces.unmet(trace)]
    promoted = [step.text.strip("[]") for step in trace.steps if step.name == "promote"]
    if trace.unpromoted or (promoted and not lookup.matching(Catalog(project.bank), promoted[-1])):
        wanted.append(("its decision kept as a note", f"onward trace promote {shell_word(trace.id)}"))
    return Traced(
        trace,
        [what for what, _ in wanted],
        wanted[0][1] if wanted else f"onward trace close {shell_word(trace.id)}",
    )


def read_traces(project: Workspace) -> tuple[list[Trace], list[Problem]]:
    found, problems = [], []
    for path in sorted(_paths(project)):
        try:
            trace, faults = traces.read_trace(path, read_text(project.root, path) or "")
        except OnwardError as error:
            problems.append(error.problem(path))
        else:
            found.append(trace)
            problems += faults
    return found, problems


def trace_paths(project: Workspace, name: str) -> list[str]:
    """The trace with this ID or path, or else those whose ID has this end."""
    name = name.strip().lower().removesuffix(".md")
    paths = {path.lower().removesuffix(".md"): path for path in _paths(project)}
    exact = [path for key, path in paths.items() if key == name or key.endswith(f"/{name}")]
    return exact or [path for key, path in paths.items() if key.endswith(f"-{name}")]


def _paths(project: Workspace) -> list[str]:
    return list(scan_folder(project.root, project.bank.path(traces.FOLDER), (".md",)))


def _read(project: Workspace, name: str) -> tuple[Trace, list[Problem]]:
    paths = trace_paths(project, name)
    if len(paths) != 1:
        message = f"{name} could be {some(paths)}" if paths else f"there is no trace {name}"
        raise OnwardError("unknown-trace", message, "see `onward trace list`")
    return traces.read_trace(paths[0], read_text(project.root, paths[0]) or "")


def _open(project: Workspace, name: str) -> Trace:
    trace, problems = _read(project, name)
    for problem in problems:
        raise problem.refusal()  # a rule that cannot be read must not be taken to hold
    if trace.status != "open":
        raise OnwardError(
            "trace-closed", f"{trace.id} is {trace.status}", "begin another with `onward trace new`"
        )
    return trace


def _add(project: Workspace, trace: Trace, step: Step) -> Trace:
    with opened(project, "project") as (_, change):
        text = traces.with_step(change.read(trace.path) or "", step._replace(at=clock.now()))
        change.write(trace.path, text)
    return traces.read_trace(trace.path, text)[0]


def _verify(project: Workspace, trace: Trace, echo: Echo | None) -> tuple[Trace, list[Run]]:
    """The file's own `verify` lines prove nothing. A pass counts if Onward sees it, or saw it on this tree."""
    from onward.project.proving import checks_of

    if [step.mark for step in trace.steps if step.name == "verify"][-1:] not in ([], ["passed"]):
        _require_budget(trace)
    task = project.task(trace.task) if trace.task else None
    runner = project.runner(task.id if task else "project", echo)
    runs = runner.run(checks_of(project, project.plan(), task), runner.worktree.snapshot(), reuse=True)
    failed = next((run for run in reversed(runs) if not run.passed), None)
    if task and not task.retired:
        project.record(task.id, *(run.record() for run in runs if not run.reused))
    shown = [failed] if failed else runs
    said = ", ".join(f"`{run.command}` on tree {run.tree[:12]}" for run in shown)
    trace = _add(project, trace, Step("verify", said, failed.outcome if failed else "passed"))
    if failed:
        raise OnwardError(
            "check-failed", *failed.refusal(f"onward trace log {shell_word(trace.id)} verify"), runs=runs
        )
    return trace, runs


def _require_complete(project: Workspace, trace: Trace) -> None:
    now = standing(project, trace)
    if now.missing:
        message = f"{trace.id} cannot close without {'; '.join(now.missing)}"
        raise OnwardError("trace-incomplete", message, now.next, missing=now.missing)


def _require_budget(trace: Trace) -> None:
    if trace.spent >= trace.iterations:
        message = f"{trace.id} has spent its {counted(trace.iterations, 'iteration')}"
        raise OnwardError(
            "budget-spent",
            message,
            f'stop and report: `onward trace close {shell_word(trace.id)} "WHY" --blocked`',
        )


def _log(trace: Trace, step: str) -> str:
    return f'onward trace log {shell_word(trace.id)} {step} "TEXT"' + " --confidence N" * (step == "classify")


def _one_of(word: str, choices: Sequence[str], noun: str) -> str:
    if word.lower() not in choices:
        raise UsageError(
            f"{word} is not a {noun}.{did_you_mean(word, choices)}", f"use one of {', '.join(choices)}"
        )
    return word.lower()
