"""Check runs as text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from onward.base.text import indent

if TYPE_CHECKING:
    from onward.proof.runs import Run


def runs_view(runs: Sequence[Run], *, with_output: bool = True) -> list[str]:
    lines = []
    for run in runs:
        where = f" in {run.folder}" if run.folder else ""
        took = "earlier, on this same tree" if run.reused else f"{run.seconds:.1f} s"
        lines.append(f"{run.outcome}: {run.command}{where} ({took})")
        if run.outcome in ("failed", "timeout"):
            output = f"{run.tail}\n" if with_output and run.tail else ""
            lines.append(indent(f"{output}full log: {run.log}"))
    return lines
