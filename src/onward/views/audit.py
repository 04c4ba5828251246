"""The audit trail as text."""

from __future__ import annotations

from onward.audit.reading import Coverage, Event, Run, Usage
from onward.base.text import clip, counted, one_line, some
from onward.project.auditing import Spending, Status
from onward.views import Table, View

_GROUPS_LISTED = 30
_HASHES = ("tree", "base", "snapshot")


def status_view(status: Status) -> View:
    if not status.database:
        return ["The audit is off.", "Next: onward audit enable"]
    kept = f"for {counted(status.keep_days, 'day')}" if status.keep_days else "for good"
    captured = "metadata and messages" if status.capture == "relevant" else "metadata only"
    nouns = {"runs": "run", "events": "event", "messages": "message", "usage": "usage record"}
    return [
        f"The audit is {'on' if status.enabled else 'off'}: {captured}, kept {kept}.",
        f"Database: {status.database}",
        ", ".join(counted(count, nouns[name]) for name, count in (status.counts or {}).items()),
        f"Problem: {status.problem}" if status.problem else "",
        *(_coverage(status.coverage) if status.coverage and not status.problem else ()),
        f"Next: onward audit {'runs' if status.enabled else 'enable'}",
    ]


def runs_view(runs: list[Run], has_more: bool) -> View:
    rows = [
        (
            run.id[-12:].partition("Z-")[2] or run.id[-12:],
            _time(run.started),
            f"{run.door} {run.operation}",
            run.result if run.ended else "open",
            clip(run.actor, 20),
            some(run.tasks, 3),
            _tokens(run.usage) if run.usage.turns else "",
        )
        for run in runs
    ]
    header = ("Run", "Started (UTC)", "Door", "Result", "Actor", "Tasks", "Tokens")
    return [*_listed(Table(header, rows), "runs", has_more), "Next: onward audit events --run RUN"]


def events_view(events: list[Event], has_more: bool) -> View:
    rows = [(each.id, _time(each.at), each.door, each.subject, each.kind, _details(each)) for each in events]
    header = ("Event", "Time (UTC)", "Door", "Subject", "Kind", "Details")
    return [*_listed(Table(header, rows), "events", has_more), "Next: onward audit usage"]


def usage_view(spending: Spending) -> View:
    groups = list(spending.groups.items())[::-1]
    if spending.by != "day":
        groups.sort(key=lambda group: sum(amount or 0 for amount in group[1][:4]), reverse=True)
    rows = [(clip(key, 50) or f"no {spending.by}", _tokens(each)) for key, each in groups[:_GROUPS_LISTED]]
    return [
        f"Total: {_tokens(spending.total)}",
        *_coverage(spending.coverage),
        Table((spending.by.title(), "Tokens"), rows) if rows else "",
        f"{len(groups) - len(rows)} more: add --json" * (len(groups) > len(rows)),
        "Next: onward audit runs",
    ]


def _listed(table: Table, noun: str, has_more: bool) -> View:
    return [table if table.rows else f"No {noun}.", f"There are older {noun}: raise --limit" * has_more]


def _coverage(coverage: Coverage) -> list[str]:
    state = "complete" if coverage.complete else "incomplete:"
    return [f"Coverage since {coverage.since[:10]} is {state}", *(f"  {each}" for each in coverage.reasons)]


def _tokens(usage: Usage) -> str:
    counts = zip(("input", "cached", "cache write", "output"), usage, strict=False)
    shown = ", ".join(f"{name} {'unknown' if count is None else f'{count:,}'}" for name, count in counts)
    if usage.cost is None:
        return f"{shown}; cost unknown"
    return f"{shown}; ${usage.cost:.4f}" + f" and {counted(usage.unpriced, 'turn')} unpriced" * bool(
        usage.unpriced
    )


def _details(event: Event) -> str:
    details = {key: str(value) for key, value in event.details.items() if key not in _HASHES and value != ""}
    details |= {"commit": details["commit"][:10]} if "commit" in details else {}
    said = clip(one_line(", ".join(f"{key} {value}" for key, value in details.items())), 160)
    if message := event.message:
        label = "purged" if message.purged else message.label
        said += f" [{label}, {counted(message.length, 'character')}] {one_line(message.text or '')}"
    return said.strip()


def _time(at: str) -> str:
    return at[:19].replace("T", " ")
