"""Arguments that several commands share."""

from __future__ import annotations

import sys
from argparse import SUPPRESS
from collections.abc import Callable
from typing import Any

from onward.cli.parsing import Args, Parser


def add_task_parts(parser: Parser) -> None:
    parser.add_argument(
        "--check", action="append", metavar="CMD", help="a command that must pass; repeatable"
    )
    parser.add_argument("--after", action="append", metavar="ID", help="a task or milestone to wait for")
    parser.add_argument("--scope", action="append", metavar="GLOB", help="files that the task may change")
    parser.add_argument("--note", metavar="TEXT", help="what the title does not say")
    parser.add_argument(
        "--changes-tests", action="append", metavar="GLOB[::TEST]", help="tests that the task may change"
    )
    parser.add_argument("--sign-off", metavar="CRITERIA", help="what a person must approve before it is done")
    parser.add_argument("--rounds", metavar="N", help="how many tries a discovery or experiment gets")
    parser.add_argument("--metric", metavar="CMD", help="a command whose last line holds a number")
    parser.add_argument("--threshold", metavar="'>= N'", help="what the metric must reach")


def task_parts(args: Args) -> dict[str, Any]:
    """Those of `add_task_parts` that were given, as arguments for `add` and `edit`."""
    parts = {"checks": args.check, "after": args.after, "scope": args.scope, "note": args.note}
    parts["clauses"] = _terms(args) or None
    return {name: value for name, value in parts.items() if value is not None}


def _terms(args: Args) -> dict[str, list[str]]:
    from onward.project.editing import single_lines

    texts = {
        "signoff": args.sign_off,
        "rounds": args.rounds,
        "metric": args.metric,
        "threshold": args.threshold,
    }
    terms = {key: single_lines([text], key) for key, text in texts.items() if text is not None}
    if args.changes_tests is not None:
        terms["tests"] = single_lines(args.changes_tests, "test")
    if terms.get("rounds") or terms.get("threshold"):
        from onward.proof import budget, metrics

        budget.rounds("".join(terms.get("rounds", ())))
        for text in terms.get("threshold", ()):
            metrics.threshold(text)
    return terms


def add_reason(parser: Parser) -> None:
    """A last argument that other commands take as `--reason`, and so may be given that way too."""
    parser.add_argument("reason", metavar="REASON", nargs="?", default=SUPPRESS)
    parser.add_argument("--reason", default="", help=SUPPRESS)


def live_output(args: Args) -> Callable[[bytes], object] | None:
    """Where a check's output goes as it runs: to a person's terminal, and nowhere for an agent."""

    def echo(chunk: bytes) -> None:
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()

    return echo if sys.stdout.isatty() and not args.json else None
