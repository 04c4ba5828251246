"""Arguments that several commands share."""

from __future__ import annotations

import sys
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


def task_parts(args: Args) -> dict[str, Any]:
    """Those of `add_task_parts` that were given, as arguments for `add` and `edit`."""
    parts = {"checks": args.check, "after": args.after, "scope": args.scope, "note": args.note}
    return {name: value for name, value in parts.items() if value is not None}


def live_output(args: Args) -> Callable[[bytes], object] | None:
    """Where a check's output goes as it runs: to a person's terminal, and nowhere for an agent."""

    def echo(chunk: bytes) -> None:
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()

    return echo if sys.stdout.isatty() and not args.json else None
