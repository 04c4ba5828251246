"""What `run`, `chat` and `eval` share: the options, and progress as it happens."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from onward.base.text import printable
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.runner.options import DEFAULTS, SECTIONS, SPECS, flag


def add_run_options(parser: Parser, *, without: Collection[str] = ()) -> None:
    """`without` names the sections of the help that mean nothing to the command."""
    for heading, specs in SECTIONS.items():
        if heading not in without:
            section = parser.add_argument_group(heading)
            for name in specs:
                section.add_argument(flag(name), **_argument(name))


def run_options(args: Args) -> dict[str, Any]:
    return {name: getattr(args, name, None) for name in SPECS}


def project_at(project: Project, folder: str) -> Project | None:
    """Tabilet's commands take the project's folder as an argument."""
    location = os.path.join(project.start_folder, folder)
    return Project(location) if os.path.isdir(location) else None


@contextmanager
def progress(*, is_live: bool = True) -> Iterator[Callable[[str], object]]:
    """A function that shows a line on standard error, above a spinner on a terminal."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as tidily as on Ctrl-C
    if is_live and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

        console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        columns = (SpinnerColumn(), TimeElapsedColumn(), "working; Ctrl-C stops, and loses nothing")
        with Progress(*columns, console=console, transient=True, refresh_per_second=4) as spinner:
            spinner.add_task("", total=None)
            yield lambda line: console.print(printable(line), soft_wrap=True)
    else:
        yield _log


def _argument(name: str) -> dict[str, Any]:
    spec, default = SPECS[name], DEFAULTS[name]
    remarks = [f"default: {default}"] if default and default != -1 else []
    remarks += [f"${variable}" for variable in spec.variables[:1]]
    text = f"{spec.help} ({'; '.join(remarks)})" if remarks else spec.help
    if isinstance(default, bool):
        return {"action": "store_const", "const": True, "help": text}
    shape = "|".join(spec.choices) or ("N" if isinstance(default, (int, float)) else "TEXT")
    return {"action": "append" if isinstance(default, tuple) else "store", "metavar": shape, "help": text}


def _log(line: str) -> None:
    with suppress(OSError):  # the work goes on if nobody reads
        print(printable(line), file=sys.stderr, flush=True)
