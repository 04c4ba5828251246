"""Argument parsers, and the overview in `onward --help`."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

from onward.base.errors import UsageError, did_you_mean
from onward.cli import command_module, command_names

Args = argparse.Namespace

GROUPS = {
    "daily": "Every day",
    "tasks": "Tasks",
    "plan": "Planning",
    "proof": "Proof",
    "memory": "Memory and code",
    "agents": "Running agents",
    "setup": "Setting up",
}
_DAILY = ("brief", "start", "done", "add", "remember", "recall")


class Parser(argparse.ArgumentParser):
    """Takes `--json` and `-C` anywhere, and raises where argparse would exit."""

    def __init__(self, **options: Any) -> None:
        # A fixed width spares argparse from importing shutil to measure the terminal.
        formatter = partial(argparse.RawDescriptionHelpFormatter, width=100, max_help_position=30)
        options.update(allow_abbrev=False, formatter_class=formatter)
        super().__init__(**options)
        self.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object"
        )
        self.add_argument("-C", metavar="DIR", default=argparse.SUPPRESS, help=argparse.SUPPRESS)

    def error(self, message: str) -> NoReturn:
        options = [name for action in self._actions for name in action.option_strings]
        stray = message.partition("unrecognized arguments: ")[2].split()
        hint = did_you_mean(stray[0], options) if stray else ""
        raise UsageError(f"{message}.{hint}" if hint else message, f"see `{self.prog} --help`")

    def verbs(self, *, required: bool = True, lists: bool = False) -> Callable[[str, str], Parser]:
        """For a noun such as `milestone`: a function that adds a verb. The one given lands in `args.verb`.

        A noun that `lists` its things when it has no verb takes `list` to mean the same.
        """
        verbs = self.add_subparsers(
            dest="verb", metavar="VERB", required=required and not lists, prog=self.prog
        )
        if lists:
            verbs.add_parser("list").set_defaults(verb=None)
        return lambda name, summary: verbs.add_parser(name, help=summary, description=summary)


def command_parser(name: str, module: ModuleType) -> Parser:
    parser = Parser(prog=f"onward {name}", description=module.__doc__)
    module.configure(parser)
    return parser


def whole_parser() -> Parser:
    """Every command at once, for completion and the command reference."""
    parser = Parser(prog="onward")
    add = parser.verbs()
    for name in command_names():
        module = command_module(name)
        module.configure(add(name, summary(module)))
    return parser


def summary(module: ModuleType) -> str:
    return (module.__doc__ or "").partition("\n")[0]


def overview() -> str:
    names = command_names()
    modules = {name: command_module(name) for name in [*(name for name in _DAILY if name in names), *names]}
    lines = ["usage: onward [-C DIR] COMMAND ... [--json]"]
    for group, heading in GROUPS.items():
        listed = [
            f"  {name:<11}{summary(module)}" for name, module in modules.items() if group == module.GROUP
        ]
        lines += ["", f"{heading}:", *listed] if listed else []
    return "\n".join([*lines, "", "`onward COMMAND --help` says more. Any unique end of an ID names a task."])
