"""Writing the milestones and tasks of a proposal that has passed its checks. Each file is rendered once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onward.bank import specs
from onward.bank.layout import MILESTONES
from onward.bank.milestones import specs as read_specs
from onward.base.markdown import Document, as_fence
from onward.base.text import one_line, printable
from onward.plan.model import Milestone, Task
from onward.plan.proposal import MilestonePlan, TaskPlan
from onward.plan.writer import PlanWriter


class Row(NamedTuple):
    """A task with its ID. `old` is the task as it stands, unless it is new."""

    id: str
    milestone: str
    plan: TaskPlan
    old: Task | None = None


def write_milestones(
    writer: PlanWriter, known: Mapping[str, Milestone], parts: list[tuple[str, MilestonePlan, specs.Said]]
) -> None:
    path = writer.bank.path(MILESTONES)
    new: dict[bool, list[tuple[str, str, str]]] = {}
    for milestone, plan, said in parts:
        details = as_fence(_lines(plan.details), "text") if plan.details.strip() else ""
        if milestone not in known:
            new.setdefault(plan.first, []).append(
                (milestone, clean(plan.title or plan.promotes), f"{specs.fields_text(said)}\n{details}")
            )
        elif said or details:
            document = writer.intact(path)
            spec = next(each for each in read_specs(document) if each.id == milestone)
            document = Document(document.with_block(spec.end, details)) if details else document
            writer.change.write(path, specs.with_fields(document, spec.at + 1, spec.end, said))
    for first in sorted(new):
        writer.add_milestones(new[first], first=first)


def write_tasks(
    writer: PlanWriter,
    known: Mapping[str, Milestone],
    rows: list[Row],
    clauses: dict[str, dict[str, Sequence[str]]],
) -> None:
    files: dict[str, list[Row]] = {}
    for row in rows:
        plan, said = row.plan, clauses[row.id]
        if plan.brief.strip():
            title = clean(plan.title) or (row.old.title if row.old else "")
            brief = f"# {row.id} {specs.as_heading(title)}\n\n{_lines(plan.brief)}\n"
            writer.change.write(writer.bank.path(f"tasks/{row.id}.md"), brief)
        if row.old:
            if plan.after is None and said["after"] == row.old.after:
                del said["after"]
            writer.edit(row.old, state=plan.state or None, title=clean(plan.title), said=said)
        else:
            files.setdefault(row.milestone, []).append(row)
    for milestone, added in files.items():
        path = known[milestone].path if milestone in known else writer.status_path(milestone)
        new = [(row.id, clean(row.plan.title), row.plan.state or "pending", clauses[row.id]) for row in added]
        writer.add_rows(path, new)


def clean(text: str) -> str:
    return printable(one_line(text)).strip()


def _lines(text: str) -> str:
    return printable("\n".join(text.splitlines())).strip("\n")
