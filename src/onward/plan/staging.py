"""Checking a proposal against the bank and turning it into file edits."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from onward.bank import specs
from onward.bank.names import MARKERS, OPEN_STATES
from onward.bank.status import MAX_ROW_CHARACTERS
from onward.base.errors import Problem
from onward.base.markdown import as_code
from onward.base.text import clip, printable
from onward.plan import outlook
from onward.plan.intake import with_findings
from onward.plan.naming import Naming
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
    naming = Naming(writer, problems, seed or os.urandom(8).hex())
    milestones = naming.name_milestones(proposal.milestones)
    added = [
        row for pair in zip(milestones, proposal.milestones, strict=True) for row in naming.name_tasks(*pair)
    ]
    changed = [row for plan in proposal.changes if (row := naming.find_task(plan))]
    stages = outlook.stage_stages(writer, proposal.stages, problems)
    staging = _Staging(naming, has_checks)
    said = [staging.fields(*pair, stages) for pair in zip(milestones, proposal.milestones, strict=True)]
    clauses = {row.id: staging.clauses(row) for row in added + changed}
    staging.order.link_inputs(writer.bank.root)
    staging.order.check_tests(writer.bank.root)
    staging.order.check()
    promoted = [
        CandidatePlan(each.promotes, drop=True, line=each.line)
        for each in proposal.milestones
        if each.promotes
    ]
    outlook.stage_candidates(writer, [*promoted, *proposal.candidates], problems)
    replaced = outlook.stage_documents(writer, proposal.documents, problems)
    problems.require_none()
    write_milestones(writer, naming.known, list(zip(milestones, proposal.milestones, said, strict=True)))
    write_tasks(writer, naming.known, changed + added, clauses)
    return Staged(milestones, [row.id for row in added], naming.names, problems.found, replaced)


class _Staging:
    """What each part of the proposal says, as fields and clauses."""

    def __init__(self, naming: Naming, has_checks: bool) -> None:
        self.has_checks = has_checks
        self.problems, self.known, self._resolve = naming.problems, naming.known, naming.resolve
        self.order = Order(naming.plan, self.problems)
        self.order.needs |= {name: [] for name in sorted(naming.named - self.order.needs.keys())}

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
        if old and state != old.state:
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
            self.order.work[row.id] = Work(row.id, row.milestone, title, after, now, plan.line or 1)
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
