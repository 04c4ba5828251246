"""Turning a source's work into a proposal: open work in active milestones, finished work in retired ones."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from onward.bank import retirement
from onward.bank.layout import MILESTONES
from onward.bank.milestones import specs
from onward.bank.names import OPEN_STATES
from onward.base.markdown import Document
from onward.base.secrets import mask
from onward.base.text import clip, one_line, printable
from onward.importers.harvest import Entry, Group, Harvest, Item, key_of, with_fields
from onward.importers.order import dependencies
from onward.plan.model import Task
from onward.plan.proposal import MilestonePlan, Proposal, TaskPlan
from onward.plan.staging import stage
from onward.plan.writer import PlanWriter

_LANES = "IJKLNOPQRSTUVWXYZ"
_ROWS = 500  # in one retired record
_TITLE = 300
_SHORT = 300  # text up to this long stays in the row, and needs no brief


class Staged(NamedTuple):
    entries: list[Entry]
    states: dict[str, int]
    milestones: list[str]


def stage_tasks(writer: PlanWriter, harvest: Harvest, format: str) -> Staged:
    known = {task.says("source").lower(): task for task in writer.plan.tasks(retired=True)}
    entries, new, old = [], {}, {}
    items = _distinct(harvest)
    format = _label(format, items, known)
    for key, item in items.items():
        if task := known.get(f"{format} {key}"):
            old[key] = task
            if _letters(item.title or item.id) != _letters(task.title) and len(item.title) <= _TITLE:
                harvest.remarks.append(
                    f'{item.place}: "{clip(mask(item.title), 60)}" is taken for {task.id}, '
                    f'"{clip(task.title, 60)}", which has its ID'
                )
            drifted = f"; the source now says {item.status}" if item.state not in (None, task.state) else ""
            entries.append(
                Entry(item.id, "task", item.place, None, f"was imported before, as {task.id}{drifted}")
            )
        else:
            new[key] = item
    after = {
        key: [old[name].id if name in old else _name(name) for name in names]
        for key, names in dependencies(new, old, harvest).items()
    }
    plans = {key: _task(item, key, format, after[key], harvest) for key, item in new.items()}
    milestones = list(_milestones(writer, harvest, format, new, plans))
    staged = stage(writer, Proposal(milestones, origin=format))
    finished = {name for name, plan in zip(staged.milestones, milestones, strict=True) if _is_finished(plan)}
    if finished:
        _retire(writer, finished, format)
    entries += [Entry(item.id, "task", item.place, staged.names[_name(key)]) for key, item in new.items()]
    return Staged(entries, dict(Counter(plan.state for plan in plans.values())), staged.milestones)


def _label(format: str, items: dict[str, Item], known: dict[str, Task]) -> str:
    """The source's name. One that shares several IDs with an earlier source, and no title, is another project."""
    label, number = format, 1
    while True:
        shared = [(item, known[name]) for key, item in items.items() if (name := f"{label} {key}") in known]
        if len(shared) < 2 or any(
            _letters(item.title or item.id) == _letters(task.title) for item, task in shared
        ):
            return label
        number += 1
        label = f"{format}-{number}"


def _letters(title: str) -> str:
    return "".join(filter(str.isalnum, mask(title)))


def _name(key: str) -> str:
    """A name within the proposal, which no ID of the bank can be mistaken for."""
    return f"<{key}>"


def _distinct(harvest: Harvest) -> dict[str, Item]:
    """Items by ID. Where two share one, references mean the first and the second gets a new one."""
    found: dict[str, Item] = {}
    seen: Counter[str] = Counter()
    for item in harvest.items:
        item = item._replace(id=clip(item.id, 200))
        first = found.get(key := key_of(item.id))
        if first and first._replace(place=item.place) == item:
            harvest.skipped.append(Entry(item.id, "task", item.place, None, f"repeats {first.place}"))
            continue
        seen[key] += 1
        if first:
            item = item._replace(id=f"{item.id}~{seen[key]}")
            harvest.remarks.append(f"{item.place}: {first.place} has the same ID, so this one is {item.id}")
        found[key_of(item.id)] = item
    return found


def _task(item: Item, key: str, format: str, after: list[str], harvest: Harvest) -> TaskPlan:
    masked = partial(harvest.masked, item.place)
    state, title = item.state or "pending", one_line(printable(masked(item.title))) or item.id
    if not item.state:
        harvest.remarks.append(
            f'{item.place}: {item.id} has the unknown state "{clip(item.status, 40)}", so it is pending'
        )
    fields = {"title": title if len(title) > _TITLE else "", "parent": item.parent, **item.fields}
    if item.means or not item.state or state in ("blocked", "cancelled"):
        fields = {"status": item.status} | fields
    text = masked(with_fields(item.body, fields)).encode(errors="replace").decode()
    is_short = len(text) <= _SHORT and not item.body and "\n\n" not in text
    return TaskPlan(
        clip(title, _TITLE).encode(errors="replace").decode(),
        name=_name(key),
        after=after,
        checks=list(map(masked, item.checks)),
        scope=item.scope,
        source=f"{format} {item.id}",
        note=re.sub(r"(^|\n)- ", ", ", text).removeprefix(", ") if is_short else "",
        brief="" if is_short else text,
        state=state,
        reason=f"{item.status.strip()} in {format}" if state in ("blocked", "cancelled") else "",
    )


def _milestones(
    writer: PlanWriter, harvest: Harvest, format: str, items: dict[str, Item], plans: dict[str, TaskPlan]
) -> Iterable[MilestonePlan]:
    active = {each.fields.get("source", "").lower(): each.id for each in writer.plan.milestones()}
    groups: dict[str, tuple[list[TaskPlan], list[TaskPlan]]] = {name: ([], []) for name in harvest.groups}
    for key, item in sorted(items.items(), key=lambda pair: pair[1].rank):
        groups.setdefault(item.group, ([], []))[not item.is_open].append(plans[key])
    used = {item.group for item in harvest.items}
    for name, (unfinished, finished) in groups.items():
        group = harvest.groups.get(name) or Group(f"Work from {format}")
        place = group.place or name
        title, text = harvest.masked(place, group.title), harvest.masked(place, group.text)
        title, source = clip(one_line(title), 200) or name, one_line(f"{format} {name}")
        plan = MilestonePlan(title, lane=_LANES, goal=title, source=source, details=text)
        if name not in used:  # a milestone needs a task
            harvest.note(place, f"# {title}\n\n{text}", name, tags=["milestone"])
        if unfinished and source.lower() in active:
            yield MilestonePlan(id=active[source.lower()], tasks=unfinished)
        elif unfinished:
            yield plan._replace(acceptance="Each task is done as its own text says.", tasks=unfinished)
        for start in range(0, len(finished), _ROWS):
            part = f"finished, part {start // _ROWS + 1}" if len(finished) > _ROWS else "finished"
            yield plan._replace(title=f"{title} ({part})", tasks=finished[start : start + _ROWS])


def _is_finished(milestone: MilestonePlan) -> bool:
    return not any(task.state in OPEN_STATES for task in milestone.tasks)


def _retire(writer: PlanWriter, finished: set[str], format: str) -> None:
    """Move milestones that this change made straight to history, as legacy closures."""
    bank, change = writer.bank, writer.change
    document = Document(change.read(bank.path(MILESTONES)) or "")
    verification = "No check was run: these rows are claimed."
    why = f"The work was closed in {format} before it was imported."
    retired = [
        (
            retirement.Closure(spec.id, f"status-{spec.id}.md", verification, legacy=why),
            document.lines[spec.at].partition(" - ")[2].strip(),
            "".join(document.lines[spec.at : spec.end]),
        )
        for spec in specs(document)
        if spec.id in finished
    ]
    retirement.write_records(bank, change, retired)
    change.write(bank.path(MILESTONES), retirement.without_milestone(document, *finished))
