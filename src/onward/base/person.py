"""Asking a person. A terminal does not prove that one is there, but an agent's tool call has none."""

from __future__ import annotations

import sys

from onward.base.errors import OnwardError
from onward.base.text import printable


def confirm(what: str, command: str) -> None:
    """Show `what` at the terminal, and raise unless "yes" is typed. `command` is what a person runs."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        fix = f"ask a person to run `{command}` in their own terminal"
        raise OnwardError("needs-terminal", "only a person at a terminal can approve this", fix)
    print(f"{printable(what)}\nType yes to approve: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() != "yes":
        raise OnwardError("not-approved", "nothing was approved", f"run `{command}` again to approve")
