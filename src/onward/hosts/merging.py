"""Telling git to merge the bank by row."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from onward.bank.layout import MILESTONES, Bank, find_bank
from onward.base.git import ask
from onward.base.userdirs import common_git_dir
from onward.project.resolving import BY_ROW, BY_UNION

# Some git clients run with a PATH of their own.
DRIVER = (
    "if command -v onward >/dev/null; then onward resolve --driver %O %A %B %P;"
    " else git merge-file -L ours -L base -L theirs %A %O %B; fi"
)
_ATTRIBUTES = [*(f"/{glob} merge=onward" for glob in BY_ROW), *(f"/{glob} merge=union" for glob in BY_UNION)]


class Lines(NamedTuple):
    """Lines at the end of a file, unless it has the `sign` of them already."""

    location: str
    lines: list[str]
    sign: str

    def apply(self, text: str | None) -> str | None:
        text = text or ""
        if re.search(self.sign, text):
            return text
        newline = "\r\n" if "\r\n" in text else "\n"
        return text + newline * (text[-1:] not in ("", "\n")) + newline.join([*self.lines, ""])

    def undo(self, text: str, original: str | None) -> str | None:
        if re.search(self.sign, original or ""):
            return text
        left = re.sub("(?m)^" + "".join(rf"{re.escape(line)}(\r?\n|\Z)" for line in self.lines), "", text)
        if re.search(self.sign, left):
            raise ValueError("Onward's lines were edited since setup wrote them")
        return left if left.strip() or original is not None else None


def edits(folder: str) -> Iterator[Lines]:
    """The attributes are for the whole team. Git takes a driver only from each clone's own settings."""
    if (bank := find_bank(folder)) and (directory := common_git_dir(bank.root)):
        yield Lines(os.path.join(bank.root, bank.path(".gitattributes")), _ATTRIBUTES, "merge=onward")
        section = ['[merge "onward"]', f'\tdriver = "{DRIVER}"']
        yield Lines(os.path.join(directory, "config"), section, r'(?i)\[merge[ .]+"?onward"?\]')


def lack(bank: Bank) -> str:
    """What keeps git from merging the bank by row, or ""."""
    if not ask(bank.root, "check-attr", "merge", "--", bank.path(MILESTONES)).endswith(": onward"):
        return "no attribute names the merge driver"
    return "" if ask(bank.root, "config", "merge.onward.driver") else "this clone lacks the merge driver"
