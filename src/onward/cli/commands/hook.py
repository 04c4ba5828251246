"""Answer a host's hook event, given on standard input.

`onward setup` installs this. Whatever goes wrong, it prints nothing and exits 0.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onward.cli.parsing import Parser

GROUP = "setup"


def configure(parser: Parser) -> None:
    parser.add_argument("host", metavar="HOST", help="claude, codex, gemini, cursor, copilot or opencode")
    parser.add_argument(
        "origin", metavar="ORIGIN", nargs="?", help="where the hook is installed, such as plugin"
    )


def main(folder: str, words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        from onward.cli.parsing import command_parser

        command_parser("hook", sys.modules[__name__]).print_help()
        return 0
    try:
        from onward.hosts.hooks import MAX_EVENT_BYTES, respond

        data = sys.stdin.buffer.read(MAX_EVENT_BYTES)
        is_off = os.environ.get("ONWARD_HOOKS") == "off" or os.environ.get("ONWARD_WORKER")
        if not is_off and (answer := respond(folder, words, data)):
            print(answer, flush=True)
    except Exception:
        if os.environ.get("ONWARD_DEBUG"):
            raise
    return 0
