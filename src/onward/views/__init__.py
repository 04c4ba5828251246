"""Results as text and as JSON, shared by the doors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from onward.base.errors import OnwardError
from onward.base.text import printable


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


View = Sequence[str | Table]


def plain(view: View) -> str:
    """A view with no colour or borders. Empty blocks are left out."""
    lines: list[str] = []
    for block in view:
        if isinstance(block, Table):
            widths = [max(map(len, column)) for column in zip(*block.rows, strict=True)]
            lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in block.rows]
        elif block:
            lines.append(block)
    return printable("\n".join(lines))


def as_data(value: Any) -> Any:
    """A result as JSON's types: named tuples become objects."""
    if hasattr(value, "_fields"):
        return dict(zip(value._fields, map(as_data, value), strict=True))
    if isinstance(value, (list, tuple)):
        return [as_data(item) for item in value]
    if isinstance(value, dict):
        return {key: as_data(item) for key, item in value.items()}
    return value


def error_data(error: OnwardError) -> dict[str, Any]:
    return {
        "error": {"code": error.code, "message": error.message, "fix": error.fix},
        **as_data(error.details),
    }


def error_view(error: OnwardError, *, with_output: bool = True) -> View:
    """`with_output` is off where a failed check's output has already been shown live."""
    shown: View = []
    if error.details.keys() & {"runs", "findings", "budget"}:
        from onward.views.proof import refusal_view

        shown = refusal_view(error.details, with_output=with_output)
    return [*shown, f"error: {error.message}", f"fix: {error.fix}"]
