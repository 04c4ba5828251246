"""Giving a proposal's parts their IDs, and finding what its names mean."""

from __future__ import annotations

import re
from collections.abc import Sequence

from onward.bank.names import OPEN_STATES
from onward.base.errors import OnwardError, did_you_mean
from onward.base.text import clip
from onward.plan.ids import DEFAULT_LANE, MilestoneIds
from onward.plan.model import Milestone
from onward.plan.proposal import MilestonePlan, Problems, TaskPlan
from onward.plan.rendering import Row, clean
from onward.plan.writer import PlanWriter

_HINTS = 5  # a search for close names costs as much as the whole proposal


class Naming:
    """`known` are the bank's milestones, `named` the proposal's, and `names` gives each local name's ID."""

    def __init__(self, writer: PlanWriter, problems: Problems, seed: str) -> None:
        self.writer, self.plan, self.problems, self.seed = writer, writer.plan, problems, seed
        self.known = {each.id: each for each in self.plan.milestones(retired=True)}
        self.ids = MilestoneIds(writer.bank, self.plan)
        self.named: set[str] = set()
        self.names: dict[str, str] = {}
        self.changed: set[str] = set()
        self.hints = _HINTS

    def name_milestones(self, plans: Sequence[MilestonePlan]) -> list[str]:
        """IDs that were chosen are taken first, so that none is also given out."""
        chosen = [self._chosen_id(plan) if plan.id else "" for plan in plans]
        active = {
            (each.title, each.fields.get("source", "")): each
            for each in self.known.values()
            if not each.retired
        }
        named: list[str] = []
        for plan, identifier in zip(plans, chosen, strict=True):
            title = clean(plan.title or plan.promotes)
            if identifier not in self.known:
                if not title:
                    self.problems.error(
                        plan.line, "missing-value", "a new milestone needs a title", "give one"
                    )
                elif twin := active.get((title, clean(plan.source))):
                    message = f'"{clip(title, 60)}" is planned already, as {twin.id}'
                    self.problems.error(
                        plan.line, "planned-already", message, f"add to it with `id: {twin.id}`"
                    )
            named.append(identifier or self._new_id(plan, len(named)))
            self._name(plan.name, named[-1], plan.line)
        self.named.update(named)
        return named

    def name_tasks(self, milestone: str, plan: MilestonePlan) -> list[Row]:
        existing = self.plan.tasks(milestone=milestone, states=OPEN_STATES) if milestone in self.known else []
        titles = {(each.title, each.says("source")): each.id for each in existing}
        rows = []
        for task in plan.tasks:
            if task.id:
                message = f"a new task cannot have the ID {task.id}: Onward gives out IDs, and reuses none"
                self.problems.error(task.line, "reused-id", message, "use `name`, or move it to `changes`")
            elif not (title := clean(task.title)):
                self.problems.error(task.line, "missing-value", "a new task needs a title", "give one")
            elif twin := titles.get((title, clean(task.source))):
                message = f'"{clip(title, 60)}" is planned already, as {twin}'
                self.problems.error(task.line, "planned-already", message, "leave it out, or use `changes`")
            rows.append(Row(self.writer.new_id(milestone, self.seed), milestone, task))
            self._name(task.name, rows[-1].id, task.line)
        return rows

    def find_task(self, plan: TaskPlan) -> Row | None:
        try:
            if not plan.id.strip():
                raise OnwardError("missing-value", "a change needs the `id` of a task", "see `onward list`")
            task = self.plan.task(plan.id)
            if not task.is_open:
                message = f"{task.id} is {'retired' if task.retired else task.state}, and finished work stays as it is"
                raise OnwardError("finished-work", message, "plan a new task that follows it up")
            if task.id in self.changed:
                raise OnwardError("bad-value", f"{task.id} is changed twice", "join the two changes")
            if task.state == "in_progress" and plan.state:
                raise OnwardError(
                    "wrong-state", f"{task.id} is in progress", "use `onward block` or `onward cancel`"
                )
        except OnwardError as error:
            self.problems.error(plan.line, error.code, error.message, error.fix)
            return None
        self.changed.add(task.id)
        self._name(plan.name, task.id, plan.line)
        return Row(task.id, task.milestone, plan, task)

    def _chosen_id(self, plan: MilestonePlan) -> str:
        identifier, fix = plan.id.strip().upper(), "leave `id` out to get a new one"
        old: Milestone | None = self.known.get(identifier)
        if old and old.retired:
            message = f"{identifier} is retired, and finished work stays as it is"
            self.problems.error(plan.line, "finished-work", message, f"{fix}, and name it in `lineage`")
        elif old and plan.title and clean(plan.title) != old.title:
            message = f'{identifier} is "{clip(old.title, 60)}", and an ID is never reused'
            self.problems.error(plan.line, "reused-id", message, f"leave `title` out to add to it, or {fix}")
        elif old and (plan.first or plan.lane.upper() not in ("", identifier[0])):
            message = f"{identifier} has its lane and its place already"
            self.problems.error(plan.line, "bad-value", message, "to put it first, use `onward goal start`")
        elif not old and not (plan.title and re.fullmatch("[A-Z](?!00)[0-9]{2}", identifier)):
            message = f"there is no milestone {clip(plan.id, 40)}.{did_you_mean(identifier, self.known)}"
            self.problems.error(plan.line, "unknown-milestone", message, fix)
        elif not old and not self.ids.claim(identifier):
            message = f"{identifier} is taken: here, in history, or on another branch or worktree"
            self.problems.error(plan.line, "reused-id", message, fix)
        return identifier

    def _new_id(self, plan: MilestonePlan, number: int) -> str:
        lanes = plan.lane.strip().upper() or DEFAULT_LANE
        try:
            if not re.fullmatch("[A-Z]+", lanes):
                raise OnwardError(
                    "bad-value", f'"{clip(plan.lane, 40)}" is not a lane', "use one letter, A to Z"
                )
            return self.ids.new(lanes)
        except OnwardError as error:
            self.problems.error(plan.line, error.code, error.message, error.fix)
            return f"milestone {number + 1}"

    def _name(self, name: str, identifier: str, line: int) -> None:
        if name and self.names.setdefault(name, identifier) != identifier:
            self.problems.error(line, "reused-name", f"the name {clip(name, 60)} is used twice", "rename one")

    def resolve(self, names: Sequence[str], line: int) -> list[str]:
        """The IDs of local names, milestones and tasks. A task here is named in full or by its whole suffix."""
        found = []
        for name in (
            part.strip() for each in names for part in ([each] if each in self.names else each.split(","))
        ):
            if name in self.names:
                found.append(self.names[name])
            elif name.upper() in self.known or name.upper() in self.named:
                found.append(name.upper())
            elif self.plan.has_task(name) or self.plan.has_suffix(name.lower()):
                found += self._existing(name, line)
            elif name:
                self.hints -= 1
                hint = did_you_mean(name, self.names) if self.hints >= 0 else ""
                message = f"{clip(name, 60)} is no name in this proposal and no ID in the bank.{hint}"
                self.problems.error(
                    line, "missing-dependency", message, "give that task a `name`, or use its ID"
                )
        return list(dict.fromkeys(found))

    def _existing(self, name: str, line: int) -> list[str]:
        try:
            task = self.plan.task(name)
        except OnwardError as error:
            self.problems.error(line, error.code, error.message, error.fix)
            return []
        if task.state in ("cancelled", "historical"):
            self.problems.warn(
                line, "dead-dependency", f"{task.id} will never be delivered", "wait for another task"
            )
        return [task.id]
