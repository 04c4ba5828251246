"""The plan as text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from onward.base.errors import Problem
from onward.base.text import clip, counted, indent, some
from onward.plan.model import Progress, Task, Wait
from onward.project.reading import Next, next_command
from onward.views import Table, View

if TYPE_CHECKING:
    from onward.project.reporting import Detail, Status

_PROBLEMS = 5
_ROWS = 20
_TITLE = 100


def state_of(task: Task) -> str:
    """A finished task is shown by its proof, since that is what a reader needs to know."""
    names = {"completed": task.proof, "historical": "superseded", "in_progress": "in progress"}
    return names.get(task.state, task.state)


def headline(task: Task) -> str:
    return f"{task.id} [{state_of(task)}] {clip(task.title, 200)}"


def changed_view(verb: str, task: Task, *remarks: str, waits: Sequence[Wait] = ()) -> View:
    return [f"{verb} {headline(task)}", *remarks, f"Next: {next_command(task, waits=waits)}"]


def withdrawn_view(verb: str, detail: Detail) -> View:
    stranded = f"Still waiting for it: {some(detail.dependants)}. Use `onward edit ID --after OTHER`."
    return changed_view(verb, detail.task, stranded if detail.dependants else "")


def problems_view(problems: Sequence[Problem], limit: int = _PROBLEMS) -> list[str]:
    lines = [f"{problem.severity}: {problem}; {problem.fix}" for problem in problems[:limit]]
    rest = len(problems) - limit
    return lines + [f"{counted(rest, 'more problem')}: onward status --json"] * (rest > 0)


def next_view(upcoming: Next) -> View:
    errors = [problem for problem in upcoming.problems if problem.severity == "error"]
    problems = upcoming.remarks + problems_view(errors)
    ending = f"Next: {upcoming.command}"
    if task := upcoming.task:
        conditions = [f"Confirm first: {condition}" for condition in task.clauses.get("condition", ())]
        return [headline(task), *(f"Check: {check}" for check in task.checks), *conditions, *problems, ending]
    if not upcoming.remaining:
        return ["No task is open.", *problems, ending]
    shown = upcoming.waiting[:_ROWS]
    waits = [
        f"{each.id} {clip(each.title, 50)}: {some([wait.reason for wait in each.waits])}" for each in shown
    ]
    if shown and upcoming.remaining > len(shown):
        waits.append(f"and {upcoming.remaining - len(shown)} more: onward list, onward show ID")
    return ["No task is ready.", indent("\n".join(waits)) if waits else "", *problems, ending]


def detail_view(detail: Detail) -> View:
    task, milestone = detail.task, detail.milestone
    facts = {
        "Milestone": f"{milestone.id} {milestone.title}" + " (retired)" * milestone.retired,
        "Row": f"{task.path}:{task.line}",
        "Brief": detail.brief,
        "Owner": task.owner,
        "Notes": task.notes,
        "Checks": "\n".join(task.checks),
        "Waits for": "\n".join(wait.reason for wait in detail.waits[:_ROWS]),
        "Needed by": some(detail.dependants, _ROWS),
        "Goal": milestone.fields.get("goal"),
        "Acceptance": milestone.fields.get("acceptance"),
        "Evidence": "\n".join(map(_record_line, detail.evidence[-10:])),
    }
    lines = [
        f"{label}:\n{indent(clip(text, 4000))}" if "\n" in text else f"{label}: {clip(text, 4000)}"
        for label, text in facts.items()
        if text
    ]
    return [
        f"{task.id} [{state_of(task)}] {task.title}",
        *lines,
        f"Next: {next_command(task, waits=detail.waits)}",
    ]


def list_view(tasks: Sequence[Task], problems: Sequence[Problem], limit: int) -> View:
    """Where not all fit, open tasks get the room first."""
    kept = sorted(sorted(range(len(tasks)), key=lambda at: not tasks[at].is_open)[:limit])
    rows = [(tasks[at].id, state_of(tasks[at]), clip(tasks[at].title, _TITLE)) for at in kept]
    rest = len(tasks) - len(rows)
    return [
        Table(("Task", "State", "Title"), rows) if rows else "No tasks.",
        f"{rest} more: narrow with --milestone or --state, or raise --limit" if rest else "",
        *problems_view(problems),
        "Next: onward next" if tasks else f"Next: {next_command(None)}",
    ]


def status_view(status: Status) -> View:
    states = status.states
    counts = status.proof | {
        "in progress": states["in_progress"],
        "ready": status.ready,
        "waiting": states["pending"] - status.ready,
        "blocked": states["blocked"],
        "cancelled": states["cancelled"],
        "superseded": states["historical"],
    }
    summary = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    total = sum(states.values())
    usual = "onward brief" if total else next_command(None)
    stage = next((stage for stage in status.stages if stage["current"]), None)
    rows = [_progress_row(each) for each in sorted(status.milestones, key=_is_finished)[:_ROWS]]
    extras = {
        "more active milestone": len(status.milestones) - len(rows),
        "retired milestone": status.retired,
        "candidate direction": len(status.candidates),
    }
    return [
        f"{counted(total, 'task')}: {summary}" if total else "No tasks.",
        f"Stage: {stage['id']} {stage['name']}" if stage else "",
        Table(("Milestone", "Closed", "Title"), rows),
        ", ".join(counted(count, name) for name, count in extras.items() if count),
        *(headline(task) + f" ({task.owner or 'no owner'})" for task in status.in_progress[:_PROBLEMS]),
        *(f"{claim.subject} is claimed by {claim.holder}" for claim in status.claims[:_ROWS]),
        *(f"{headline(task)}: {clip(task.says('blocked'), _TITLE)}" for task in status.blocked[:_PROBLEMS]),
        *problems_view(status.problems, 10),
        f"An unattended run {status.stopped_run}." if status.stopped_run else "",
        f"Next: {'onward run --resume' if status.stopped_run else usual}",
    ]


def _is_finished(progress: Progress) -> bool:
    return bool(progress.states) and _closed(progress) == sum(progress.states.values())


def _closed(progress: Progress) -> int:
    return sum(progress.states.get(state, 0) for state in ("completed", "cancelled", "historical"))


def _progress_row(progress: Progress) -> tuple[str, str, str]:
    title = clip(progress.title, 70) + " (waits for a dependency)" * progress.waiting
    return progress.milestone, f"{_closed(progress)}/{sum(progress.states.values())}", title


def _record_line(record: dict[str, object]) -> str:
    keys = ("at", "event", "outcome", "proof", "state", "command")
    said = " ".join(str(record[key]) for key in keys if record.get(key))
    return clip(f"{said} ({record.get('actor')})", 200)
