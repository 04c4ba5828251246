"""States, markers and IDs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

MARKERS = {
    "pending": "[ ]",
    "in_progress": "[~]",
    "completed": "[+]",
    "blocked": "[!]",
    "cancelled": "[X]",
    "historical": "[-]",
}
OPEN_STATES = ("pending", "in_progress", "blocked")

MILESTONE_ID = r"[A-Z][0-9]{2,3}(?:-[0-9]{2})?"
TASK_ID = MILESTONE_ID + r"\.[A-Za-z0-9]{1,32}(?:[.-][0-9]{1,8}){0,4}"
AGGREGATE = "status"  # stands in for the milestone of the oldest layout's single status.md

_LETTERS = "abcdefghjkmnpqrstvwxyz"
_DIGITS = "23456789"


def new_suffix(is_taken: Callable[[str], bool]) -> str:
    """A random end for a task ID, so that clones need not agree on a counter."""
    while is_taken(suffix := _spell(os.urandom(8), 5)):
        pass
    return suffix


def derived_suffix(title: str, occurrence: int) -> str:
    """The end of the ID of a row that has none. Rows added around it do not change it."""
    from hashlib import sha256

    return _spell(sha256(f"{occurrence} {' '.join(title.split())}".encode()).digest(), 8)


def _spell(seed: bytes, length: int) -> str:
    # A letter and then a digit: never a word, and never a number that a person would assign.
    number, suffix = int.from_bytes(seed), ""
    for alphabet in (_LETTERS, _DIGITS, *[_LETTERS + _DIGITS] * (length - 2)):
        number, choice = divmod(number, len(alphabet))
        suffix += alphabet[choice]
    return suffix


def status_file(name: str) -> tuple[str, str] | None:
    """The kind (`status`, `amend` or `option`) and milestone ID in a status file's name."""
    if name.lower() == "status.md":
        return "status", AGGREGATE
    match = re.fullmatch(rf"(status|amend|option)-({MILESTONE_ID})\.md", name, re.IGNORECASE)
    return (match[1].lower(), match[2].upper()) if match else None
