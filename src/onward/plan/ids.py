"""Milestone IDs, which are never used twice: not in this bank, its past, or any copy that git knows."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from string import ascii_uppercase

from onward.bank.layout import HISTORY, Bank
from onward.bank.names import AGGREGATE, status_file
from onward.base import git
from onward.base.errors import OnwardError
from onward.base.text import some
from onward.plan.view import Plan

DEFAULT_LANE = "M"
_LAST = 99


class MilestoneIds:
    """git is asked once, and only when an ID is wanted."""

    def __init__(self, bank: Bank, plan: Plan) -> None:
        self.bank, self.plan = bank, plan

    @cached_property
    def taken(self) -> set[str]:
        return (self.plan.milestone_ids() | _elsewhere(self.bank)) - {AGGREGATE}

    def new(self, lanes: str = DEFAULT_LANE) -> str:
        """The number after the highest, in the first of `lanes` that has room."""
        for lane in lanes:
            self._highest[lane] = number = self._highest.get(lane, 0) + 1
            if number <= _LAST:
                self.taken.add(identifier := f"{lane}{number:02}")
                return identifier
        free = [letter for letter in ascii_uppercase if letter not in self._highest]
        fix = f"choose a new lane letter: {some(free, 8)}"
        raise OnwardError("lane-full", f"lane {lanes[-1]} has used all {_LAST} IDs", fix)

    def claim(self, identifier: str) -> bool:
        """Take an ID that someone chose, and say whether it was free."""
        lane, is_free = identifier[0], identifier not in self.taken
        self._highest[lane] = max(self._highest.get(lane, 0), _number(identifier))
        self.taken.add(identifier)
        return is_free

    @cached_property
    def _highest(self) -> dict[str, int]:
        return {name[0]: _number(name) for name in sorted(self.taken, key=_number)}


def _number(identifier: str) -> int:
    return int(identifier[1:].partition("-")[0])


def _elsewhere(bank: Bank) -> set[str]:
    """The IDs of status files that any known branch ever had, or that another worktree has now."""
    folders = [bank.path("memory-bank"), bank.path(HISTORY)]
    added = ["--all", "--full-history", "--no-renames", "--diff-filter=A", "--no-show-signature"]
    globs = [f"{folder}/status-*" for folder in folders]
    paths = git.split(
        git.git(bank.root, "log", *added, "--format=", "--name-only", "-z", "--", *globs, check=False)
    )
    for entry in git.split(git.git(bank.root, "worktree", "list", "--porcelain", "-z", check=False)):
        for folder in folders if entry.startswith("worktree ") else ():
            with suppress(OSError):
                paths += os.listdir(os.path.join(entry.removeprefix("worktree "), folder))
    return {named[1] for path in paths if (named := status_file(os.path.basename(path)))}
