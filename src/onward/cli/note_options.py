"""Arguments that the commands on notes share."""

import sys

from onward.base.errors import UsageError
from onward.cli.parsing import Parser

_MAX_INPUT = 1 << 20


def add_citations(parser: Parser, summary: str = "the source that it rests on") -> None:
    text = f"{summary}: PATH, PATH::SYMBOL or PATH:FROM-TO; repeatable"
    parser.add_argument("--cite", action="append", default=[], metavar="PLACE", help=text)


def text_of(argument: str) -> str:
    """The argument or, for `-`, standard input."""
    if argument != "-":
        return argument
    data = sys.stdin.buffer.read(_MAX_INPUT + 1)
    if len(data) > _MAX_INPUT:
        raise UsageError("standard input is larger than 1 MiB", "keep one fact a note")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("standard input is not UTF-8 text", "pass UTF-8 text") from None
