"""Milestone IDs, which are never used twice: not in this bank, its past, or any copy that git knows."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property

from onward.bank.layout import HISTORY, Bank
from onward.bank.names import AGGREGATE, status_file
from onward.base import git
from onward.plan.rules import next_milestone_id
from onward.plan.view import Plan

DEFAULT_LANE = "M"


class MilestoneIds:
    """git is asked once, and only when an ID is wanted."""

    def __init__(self, bank: Bank, plan: Plan) -> None:
        self.bank, self.plan = bank, plan

    @cached_property
    def taken(self) -> set[str]:
        return (self.plan.milestone_ids() | _elsewhere(self.bank)) - {AGGREGATE}

    def new(self, lanes: str = DEFAULT_LANE) -> str:
        self.taken.add(identifier := next_milestone_id(self.taken, lanes))
        return identifier

    def claim(self, identifier: str) -> bool:
        """Take an ID that someone chose, and say whether it was free."""
        is_free = identifier not in self.taken
        self.taken.add(identifier)
        return is_free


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
