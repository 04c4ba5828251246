"""Check runs and the guards' findings as text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from onward.base.text import clip, indent
from onward.views import View

if TYPE_CHECKING:
    from onward.plan.model import Task
    from onward.project.proving import Checked, Done
    from onward.proof.pins import Finding
    from onward.proof.runs import Run

_FINDINGS = 15
_TERMS = {
    "scope": "Scope",
    "tests": "May change these tests",
    "metric": "Metric",
    "threshold": "Threshold",
    "rounds": "Rounds",
    "signoff": "A person must sign off",
}


def started_view(task: Task, baseline: Sequence[Run] = ()) -> View:
    from onward.views.tasks import changed_view

    terms = [f"Check: {check}" for check in task.checks]
    terms += [f"{label}: {task.says(key)}" for key, label in _TERMS.items() if task.says(key)]
    before = [f"Before any change, {run.outcome}: {run.command}" for run in baseline]
    return changed_view("Started", task, *terms, *before)


def checked_view(checked: Checked) -> View:
    from onward.project.reading import next_command

    task, runs = checked.task, runs_view(checked.runs)
    if not task:
        return [*runs, "No task is in progress, so only the project's checks ran.", "Next: onward brief"]
    if checked.findings:
        advice = 'Undo them or, if the task needs them, close it with `onward done --waive "REASON"`.'
        refused = findings_view("`done` will refuse these changes:", checked.findings)
        return [*runs, *refused, advice, f"Next: onward check {task.id}"]
    return [*runs, f"Next: {next_command(task)}"]


def done_view(done: Done) -> View:
    from onward.views.tasks import headline

    return [
        *runs_view(done.runs),
        *findings_view("Waived, and put in the inbox:", done.waived),
        *done.remarks,
        f"Done: {headline(done.task)}",
        f"Then: {headline(done.next)}" if done.next else "No other task is ready.",
        f"Next: {done.command}",
    ]


def runs_view(runs: Sequence[Run], *, with_output: bool = True) -> list[str]:
    lines = []
    for run in runs:
        where = f" in {run.folder}" if run.folder else ""
        took = "earlier, on this same tree" if run.reused else f"{run.seconds:.1f} s"
        value = "" if run.value is None else f", measured {run.value:g}"
        lines.append(f"{run.outcome}: {run.command}{where} ({took}{value}{', flaky' * run.flaky})")
        if run.outcome not in ("passed", "changed-tree"):
            output = f"{run.tail}\n" if with_output and run.tail else ""
            lines.append(indent(f"{output}full log: {run.log}"))
    return lines


def findings_view(heading: str, findings: Sequence[Finding]) -> list[str]:
    lines = [indent(clip(str(finding), 300)) for finding in findings[:_FINDINGS]]
    rest = len(findings) - len(lines)
    return [heading, *lines, f"  and {rest} more: add --json" if rest else ""] if findings else []


def refusal_view(details: Mapping[str, Any], *, with_output: bool = True) -> list[str]:
    """What a refused `check` or `done` saw."""
    lines = runs_view(details.get("runs") or (), with_output=with_output)
    lines += findings_view("The guards of `done` refuse these changes:", details.get("findings") or ())
    lines += details.get("remarks") or ()
    if budget := details.get("budget"):
        left = f"Failed tries: {budget.spent} of {budget.limit}. `onward check` spends none."
        if details.get("runs") and "rounds" not in details["task"].clauses:
            left += " The same failure again, with nothing changed, blocks the task at once."
        reason = budget.exhausted.partition(":")[0]
        lines.append(f"The budget is spent ({reason}), and the task is blocked." if reason else left)
    return lines
