"""Where a goal stands, given the plan."""

from __future__ import annotations

from typing import NamedTuple

from onward.bank.goals import Goal
from onward.plan.view import Plan


class Pursuit(NamedTuple):
    """The goal's milestones. Work may come from `current`, which also has their required amendments."""

    current: list[str]
    later: list[str]
    retired: list[str]
    skipped: list[str]  # conditional, and not begun
    unknown: list[str]

    @property
    def is_reached(self) -> bool:
        return not (self.current or self.unknown)


def pursuit(goal: Goal, plan: Plan) -> Pursuit:
    """A conditional milestone joins in once one of its tasks is started, which says that its trigger holds."""
    rows = plan.index.query(
        """SELECT id, kind, EXISTS (SELECT 1 FROM tasks WHERE path = m.path AND state IN ('in_progress', 'completed'))
        FROM milestones m ORDER BY retired DESC, rank"""
    )
    known = {name: (kind, begun) for name, kind, begun in rows}
    found = Pursuit([], [], [], [], [])
    for name in goal.order:
        kind, begun = known.get(name, (None, False))
        if kind == "record":
            found.retired.append(name)
        elif name in goal.conditional and not begun:
            found.skipped.append(name)
        elif not kind:
            found.unknown.append(name)
        elif goal.strict and (found.current or found.unknown):
            found.later.append(name)
        else:
            amendments = [each for each, kind, _ in rows if kind == "amend" and each.startswith(f"{name}-")]
            found.current.extend([name, *amendments])
    return found
