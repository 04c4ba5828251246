"""Checking a proposal against the bank and turning it into file edits."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from onward.bank import specs
from onward.bank.names import MARKERS, OPEN_STATES
from onward.bank.status import MAX_ROW_CHARACTERS
from onward.base.errors import OnwardError, Problem, did_you_mean
from onward.base.markdown import as_code
from onward.base.text import clip, printable
from onward.plan import outlook
from onward.plan.ids import DEFAULT_LANE, MilestoneIds
from onward.plan.intake import with_findings
from onward.plan.model import Milestone
from onward.plan.order import Order, Work
from onward.plan.proposal import CandidatePlan, DocumentEdit, MilestonePlan, Problems, Proposal, TaskPlan
from onward.plan.rendering import Row, clean, write_milestones, write_tasks
from onward.plan.writer import PlanWriter

# A task's fields, and the clauses that hold them.
LISTS = {
    "checks": "check",
    "scope": "scope",
    "consumes": "consumes",
    "produces": "produces",
    "changes_tests": "tests",
    "requirements": "requirement",
}
TEXTS = ("tier", "signoff", "rounds", "metric", "threshold", "source", "note")
_HINTS = 5  # a search for close names costs as much as the whole proposal


class Staged(NamedTuple):
    """The IDs of the proposal's milestones and new tasks, in its order, and of each local name."""

    milestones: list[str]
    tasks: list[str]
    names: dict[str, str]
    warnings: list[Problem]
    replaced: list[DocumentEdit]  # for the knowledge journal


def stage(writer: PlanWriter, proposal: Proposal, *, seed: str = "", has_checks: bool = False) -> Staged:
    """Put a proposal's edits into the writer's change, or raise with all its problems.

    The same `seed` gives the same task IDs. `has_checks` says that the project checks every task.
    """
    problems = Problems(proposal.origin, proposal.unread)
    proposal = with_findings(writer.plan, proposal, problems)
    staging = _Staging(writer, problems, seed or os.urandom(8).hex(), has_checks)
    milestones = staging.name_milestones(proposal.milestones)
    added = [
        row for pair in zip(milestones, proposal.milestones, strict=True) for row in staging.name_tasks(*pair)
    ]
    changed = [row for plan in proposal.changes if (row := staging.find_task(plan))]
    stages = outlook.stage_stages(writer, proposal.stages, problems)
    said = [staging.fields(*pair, stages) for pair in zip(milestones, proposal.milestones, strict=True)]
    clauses = {row.id: staging.clauses(row) for row in added + changed}
    staging.order.link_inputs(writer.bank.root)
    staging.order.check()
    promoted = [
        CandidatePlan(each.promotes, drop=True, line=each.line)
        for each in proposal.milestones
        if each.promotes
    ]
    outlook.stage_candidates(writer, [*promoted, *proposal.candidates], problems)
    replaced = outlook.stage_documents(writer, proposal.documents, problems)
    problems.require_none()
    write_milestones(writer, staging.known, list(zip(milestones, proposal.milestones, said, strict=True)))
    write_tasks(writer, staging.known, changed + added, clauses)
    return Staged(milestones, [row.id for row in added], staging.names, problems.found, replaced)


class _Staging:
    def __init__(self, writer: PlanWriter, problems: Problems, seed: str, has_checks: bool) -> None:
        self.writer, self.plan, self.problems = writer, writer.plan, problems
        self.seed, self.has_checks = seed, has_checks
        self.known = {each.id: each for each in self.plan.milestones(retired=True)}
        self.ids = MilestoneIds(writer.bank, self.plan)
        self.order = Order(self.plan, problems)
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
            self.order.needs.setdefault(named[-1], [])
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

    def fields(self, milestone: str, plan: MilestonePlan, stages: dict[str, str]) -> specs.Said:
        """The fields that the plan gives, by label. An empty one is to be removed."""
        texts = {"Goal": plan.goal, "Acceptance": plan.acceptance, "Sign-off": plan.signoff}
        texts |= {"Review": plan.review, "Source": plan.source}
        said: dict[str, str | Sequence[str] | None] = dict.fromkeys(("Goal", "Scope", "Acceptance", "Check"))
        said |= {label: clean(text) or None for label, text in texts.items()}
        said["Scope"] = None if plan.scope is None else [item for item in map(clean, plan.scope) if item]
        if plan.checks is not None:
            said["Check"] = [as_code(each) for each in self._one_a_line(plan.checks, "checks", plan)]
        if plan.review not in ("", "independent"):
            self.problems.error(plan.line, "bad-value", "`review` can only be independent", "or leave it out")
        for label, names in (
            ("Depends on", plan.after),
            ("Downstream impacts", plan.impacts),
            ("Lineage", plan.lineage),
        ):
            if names is not None:
                said[label] = ", ".join(found := self._resolve(names, plan.line))
                if label == "Depends on":
                    self.order.needs[milestone], self.order.lines[milestone] = found, plan.line
        said["Stage"] = stages.get(clean(plan.stage).lower()) if plan.stage else None
        if plan.stage and not said["Stage"]:
            self.problems.error(
                plan.line, "unknown-stage", f"there is no stage {plan.stage}", "add it under `stages`"
            )
        given = {label: value for label, value in said.items() if value is not None}
        if milestone not in self.known and not given.get("Acceptance"):
            message = f'"{clip(plan.title or plan.promotes, 60)}" has no acceptance'
            self.problems.warn(plan.line, "no-acceptance", message, "say what must be true when it is done")
        elif (given or plan.details) and milestone in self.known and not self.known[milestone].spec_line:
            message = f"{milestone} has no specification in milestone.md"
            self.problems.error(plan.line, "no-specification", message, "edit its own file by hand")
        return given

    def clauses(self, row: Row) -> dict[str, Sequence[str]]:
        """The clauses that the plan gives. An empty one is to be removed."""
        plan, old = row.plan, row.old
        title = clean(plan.title) or (old.title if old else "")
        state = plan.state or (old.state if old else "pending")
        said: dict[str, Sequence[str]] = {"after": (after := self._resolve(plan.after or (), plan.line))}
        if old and plan.after is None:
            after += old.after
        for field, key in LISTS.items():
            if (items := getattr(plan, field)) is not None:
                said[key] = self._one_a_line(items, field, plan)
        said |= {key: [clean(text)] for key in TEXTS if (text := getattr(plan, key)).strip()}
        if old and plan.state:
            said["blocked"] = []
        if plan.reason.strip():
            said["blocked" if state == "blocked" else "reason"] = [clean(plan.reason)]
        if plan.successor:
            said["successor"] = self._resolve([plan.successor], plan.line)
        if state not in MARKERS or (state == "historical") != bool(plan.successor):
            fix = "use pending, blocked, cancelled, or historical with a `successor`"
            self.problems.error(plan.line, "bad-value", f'"{clip(title, 60)}" cannot be {state}', fix)
        if (
            len(title) + sum(len(item) + 9 for items in said.values() for item in items)
            > MAX_ROW_CHARACTERS // 2
        ):
            self.problems.error(
                plan.line, "bad-value", f'"{clip(title, 60)}" is too long', "move text to `brief`"
            )
        if state in OPEN_STATES:
            now = {**old.clauses, **said} if old else said
            files = (now.get(key, ()) for key in ("scope", "consumes", "produces"))
            self.order.work[row.id] = Work._make(
                (row.id, row.milestone, title, after, *files, plan.line or 1)
            )
            if not now.get("check"):
                remark = (
                    "so only the project's checks stand behind it"
                    if self.has_checks
                    else "so nothing can prove it"
                )
                self.problems.warn(
                    plan.line, "no-check", f'"{clip(title, 60)}" has no check, {remark}', "add `checks`"
                )
        else:
            self.order.work.pop(row.id, None)
        return said

    def _one_a_line(self, items: Sequence[str], field: str, plan: TaskPlan | MilestonePlan) -> list[str]:
        found = [printable(item).strip() for item in items if item.strip()]
        if any(len(item.splitlines()) > 1 for item in found):
            message = f'each of the {field} of "{clip(plan.title or plan.id, 60)}" must be one line'
            self.problems.error(plan.line, "bad-value", message, "use a list, && or a script")
        return found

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

    def _resolve(self, names: Sequence[str], line: int) -> list[str]:
        """The IDs of local names, milestones and tasks. A task here is named in full or by its whole suffix."""
        found = []
        for name in (
            part.strip() for each in names for part in ([each] if each in self.names else each.split(","))
        ):
            if name in self.names:
                found.append(self.names[name])
            elif name.upper() in self.known or name.upper() in self.order.needs:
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
