"""Colour and tables, for a person at a terminal."""

from __future__ import annotations

from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from onward.bank.names import TASK_ID
from onward.base.text import printable
from onward.views import Table, View

_STATE = r"(?m)(?:^|(?<=\[)|(?<=\d ))(?:{})(?=$|[\]:,])"
_STYLES = {
    r"(?m)^[A-Z][\w ,]{0,30}:(?=\s)|^fix:": "bold",
    rf"\b{TASK_ID}": "cyan",
    r"(?m)(?<=^Next: ).*|`[^`\n]+`": "bold cyan",
    _STATE.format("proven|passed|fresh"): "green",
    _STATE.format("claimed|waived|warning|in progress|stale"): "yellow",
    _STATE.format("error|failed|timeout|changed-tree|blocked"): "red",
    _STATE.format("cancelled|superseded"): "dim",
}


def show(view: View, stream: TextIO) -> None:
    console = Console(file=stream)
    for block in view:
        if isinstance(block, Table) and block.rows:
            table = RichTable(*block.header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for column in table.columns[:-1]:
                column.no_wrap = True
            for row in block.rows:
                table.add_row(*map(_styled, row))
            console.print(table)
        elif isinstance(block, str) and block:
            console.print(_styled(block), soft_wrap=True)


def _styled(text: str) -> Text:
    """A `Text` is never read as markup."""
    styled = Text(printable(text))
    for pattern, style in _STYLES.items():
        styled.highlight_regex(pattern, style)
    return styled
