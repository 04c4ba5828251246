"""Small pieces of wording, and fitting text to a budget."""

from __future__ import annotations

import re
from collections.abc import Sequence

_CONTROL = r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(limit - 1, 0)].rstrip() + "…"


def tail(output: str, lines: int = 20, limit: int = 1500) -> str:
    """The end of a program's output, safe to print."""
    kept = [clip(line.rstrip(), 300) for line in printable(output.replace("\r", "\n")).split("\n")]
    end = "\n".join([line for line in kept if line][-lines:])
    return end if len(end) <= limit else "…" + end[-limit + 1 :]


def printable(text: str) -> str:
    """`text` without the characters that steer a terminal."""
    return text if text.replace("\n", "").isprintable() else re.sub(_CONTROL, "", re.sub("\r\n?", "\n", text))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some(items: Sequence[str], limit: int = 5) -> str:
    """The first few items and a count of the rest."""
    rest = len(items) - limit
    return ", ".join(items[:limit]) + (f" and {rest} more" if rest > 0 else "")


def first_lines(lines: Sequence[str], limit: int, how: str = "add --json") -> list[str]:
    """The first few lines, and one that counts the rest and says `how` to see them."""
    rest = len(lines) - limit
    return [*lines[:limit], f"and {rest} more: {how}"] if rest > 0 else list(lines)


def labelled(label: str, lines: Sequence[str], limit: int) -> str:
    """`first_lines` under a label, or "" if there are none."""
    return f"{label}:\n" + indent("\n".join(first_lines(lines, limit))) if lines else ""


def shell_word(text: str) -> str:
    """A name as one word of a command that someone will copy. Names come from files, and may hold anything."""
    if text and all(letter.isalnum() or letter in "-_./" for letter in text):
        return text
    from shlex import quote

    return quote(text)


def indent(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")
