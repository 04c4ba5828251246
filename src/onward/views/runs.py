"""Unattended runs as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onward.base.text import clip, counted
from onward.runner.meter import usage_line
from onward.views import Table, View

if TYPE_CHECKING:
    from onward.runner.chat import Offer
    from onward.runner.evaluation import Evaluation
    from onward.runner.loop import Report

_LISTED = 30
_SHELVED = "its work comes back with"
_LIMITS = ("requests", "commits", "seconds", "total_tokens")


def report_view(report: Report) -> View:
    spent, shown = report.spent, report.results[-_LISTED:]
    rows = [
        (each.subject, each.outcome, (each.commit or "")[:8], clip(each.detail or each.title, 90))
        for each in shown
    ]
    counts = [counted(int(spent.get(f"{noun}s", 0)), noun) for noun in ("task", "turn", "request", "commit")]
    return [
        f"Left out: {len(report.results) - _LISTED} earlier results (see --json)"
        if len(report.results) > _LISTED
        else "",
        Table(("Work", "Outcome", "Commit", "About"), rows),
        *(
            f"{each.subject}: {_SHELVED}{each.detail.rpartition(_SHELVED)[2]}"
            for each in shown
            if _SHELVED in each.detail
        ),
        *(
            f"The project's check `{each}` already failed before the run began."
            for each in report.already_failing
        ),
        f"Spent: {', '.join(counts)}, {spent.get('seconds', 0):.0f} s",
        f"Tokens: {usage_line(spent)}" if spent.get("turns") else "",
        f"Stopped (exit {report.exit_code}): {report.message}",
        f"Next: {report.fix.strip('`') if report.fix.startswith('`') and report.fix.count('`') == 2 else report.fix}",
    ]


def evaluation_view(evaluation: Evaluation) -> View:
    rows = [
        (
            clip(each.worker, 40),
            each.mode,
            f"{each.passed}/{each.trials} passed",
            f"{each.false_done} false done",
            counted(each.turns, "turn"),
            f"{'unknown' if each.tokens is None else f'{each.tokens:,}'} tokens",
            f"{each.seconds:.0f} s",
        )
        for each in evaluation.scores
    ]
    return [
        Table(("Worker", "Mode", "Passed", "False done", "Turns", "Tokens", "Time"), rows),
        f"Stopped early: {evaluation.stop}" if evaluation.stop else "",
        "Next: add --json for each trial, or --repeat N to see how much is chance",
    ]


def offer_view(offer: Offer) -> View:
    """The whole diff, since a person is about to approve it."""
    options = offer.options
    limits = [f"{getattr(options, f'max_{name}'):,.0f} {name.replace('_', ' ')}" for name in _LIMITS]
    worker = options.model if options.worker == "api" else options.worker
    image = f" with the image {options.image}" if offer.sandbox in ("podman", "docker") else ""
    return [
        f"Starts a bank: {', '.join(offer.founds)}" if offer.founds else "",
        offer.planned.diff.rstrip("\n"),
        *(f"warning: {each}; {each.fix}" for each in offer.planned.warnings),
        f"Project checks: {'; '.join(offer.checks)}" if offer.checks else "",
        f"Worker: {worker}. Commits: {options.commit}. Nothing is pushed.",
        f"Sandbox: {offer.sandbox}{image}" + (", so commands run as you" if offer.sandbox == "none" else ""),
        f"Limits: {options.max_runs} tasks of {options.max_turns} turns, {', '.join(limits)}, ${options.max_cost:g}",
    ]
