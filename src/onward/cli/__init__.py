"""The `onward` command. Each module in `commands/` is one command; only the one called is imported.

A command module has a docstring (its help), `GROUP` (its heading in `--help`), `configure(parser)` and
`run(project, args) -> Reply`. One that cannot afford argparse has `main(folder, words) -> int` instead.
"""

import atexit
import gc
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import NamedTuple

from onward.base.errors import OnwardError, UsageError, did_you_mean
from onward.views import View, as_data, error_data, error_view, plain

INTERRUPTED = 130


class Reply(NamedTuple):
    """`data` is printed with `--json`, else `view`."""

    data: object
    view: View
    exit_code: int = 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. With no `argv` this is the whole program, which then ends without Python's slow teardown."""
    gc.set_threshold(100_000)  # most commands end before a collection would be worth its time
    if argv is not None:
        return _answer(list(argv))
    codes: list[int] = []
    atexit.register(_leave, codes)  # first, so that it runs after all other exit handlers
    codes.append(_answer(sys.argv[1:]))
    return codes[0]


def _leave(codes: list[int]) -> None:
    for code in codes:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(code)


def _answer(words: list[str]) -> int:
    as_json = "--json" in (words[: words.index("--")] if "--" in words else words)
    try:
        reply, stream = _run(words), sys.stdout
    except (Exception, KeyboardInterrupt) as failure:
        error = _explained(failure)
        view = error_view(error, with_output=not sys.stdout.isatty())
        reply, stream = Reply(error_data(error), view, error.exit_code), sys.stderr
    try:
        if as_json and reply.data is not None:
            print(json.dumps(as_data(reply.data)), flush=True)
        elif reply.view and stream.isatty():
            from onward.cli.terminal import show

            show(reply.view, stream)
        elif reply.view:
            stream.flush()
            stream.buffer.write(plain(reply.view).encode(errors="replace") + b"\n")
            stream.flush()
    except BrokenPipeError:
        pass  # the reader has seen enough
    return reply.exit_code


def command_names() -> list[str]:
    files = os.listdir(os.path.join(os.path.dirname(__file__), "commands"))
    return sorted(name[:-3] for name in files if name.endswith(".py") and name[0] != "_")


def command_module(name: str) -> ModuleType:
    if name not in command_names():
        message = f"{name} is not a command.{did_you_mean(name, command_names())}"
        if name in ("task", "tasks"):
            raise UsageError("the commands for tasks have no noun", "leave it out, as in `onward list`")
        raise UsageError(message, "see `onward --help`")
    __import__(qualified := f"{__name__}.commands.{name}")
    return sys.modules[qualified]


def _run(words: list[str]) -> Reply:
    folder, passed_on = ".", []
    while words and words[0].startswith("-"):
        option = words.pop(0)
        if option.startswith("-C") and (option[2:] or words):
            folder = os.path.join(folder, option[2:] or words.pop(0))
        elif option == "--json":
            passed_on.append(option)
        elif option in ("--version", "-V"):
            from onward import __version__

            return Reply({"version": __version__}, [f"onward {__version__}"])
        elif option in ("--help", "-h"):
            words = []
        else:
            raise UsageError(f"{option} is not an option here, or lacks its value", "see `onward --help`")
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"] if words[1:] else []
    if not words:
        from onward.cli.parsing import overview

        return Reply({"commands": command_names()}, [overview()])
    module = command_module(words[0])
    if hasattr(module, "main"):
        return Reply(None, [], module.main(folder, words[1:]))

    from onward.cli.parsing import command_parser
    from onward.project import Project

    args = command_parser(words[0], module).parse_args(words[1:])
    args.json = bool(passed_on or getattr(args, "json", False))
    project = Project(os.path.join(folder, getattr(args, "C", ".")))
    project.door, project.operation = "cli", f"{words[0]} {getattr(args, 'verb', None) or ''}".strip()
    reply: Reply = module.run(project, args)
    return reply


def _explained(failure: BaseException) -> OnwardError:
    if isinstance(failure, OnwardError):
        return failure
    if os.environ.get("ONWARD_DEBUG"):
        raise failure
    if isinstance(failure, KeyboardInterrupt):
        error = OnwardError("interrupted", "interrupted", "run the command again")
        error.exit_code = INTERRUPTED
        return error
    if isinstance(failure, UnicodeEncodeError):
        return UsageError("an argument is not UTF-8 text", "pass UTF-8 text")
    if isinstance(failure, OSError):
        message = ": ".join(str(part) for part in (failure.filename, failure.strerror or failure) if part)
        return OnwardError("system", message, "check the disk's space and permissions, then try again")
    message = f"Onward failed unexpectedly: {type(failure).__name__}: {failure}"
    return OnwardError("internal", message, "run it again with ONWARD_DEBUG=1 and report the traceback")
