"""Archetypes: plans that are kept as proposals, to be used again in this project or in any."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from onward.base.errors import OnwardError, UsageError, did_you_mean
from onward.base.files import read_located, write_atomic
from onward.base.markdown import code_spans
from onward.base.secrets import mask
from onward.base.userdirs import user_data
from onward.index.scan import scan_folder
from onward.plan.model import Milestone, Task
from onward.plan.proposal import MilestonePlan, Proposal, TaskPlan
from onward.plan.proposal_file import as_yaml
from onward.plan.staging import LISTS, TEXTS
from onward.project.workspace import Workspace

_FOLDER = "archetypes"


class Archetype(NamedTuple):
    name: str
    store: str  # project or user
    path: str


def archetypes(project: Workspace) -> list[Archetype]:
    """The project's come first, and win where a name is in both."""
    own = sorted(scan_folder(project.root, project.bank.path(_FOLDER), (".yaml",)))
    shared = [
        user_data(_FOLDER, name)
        for name in sorted(scan_folder(os.path.realpath(user_data(_FOLDER)), "", (".yaml",)))
    ]
    listed = [("project", path) for path in own] + [("user", path) for path in shared]
    return [Archetype(os.path.basename(path).removesuffix(".yaml"), store, path) for store, path in listed]


def archetype_text(project: Workspace, name: str) -> str:
    known = archetypes(project)
    for each in known:
        if each.name == name:
            text = (
                read_located(each.path, each.path)
                if each.store == "user"
                else project.bank.read(f"{_FOLDER}/{name}.yaml")
            )
            return text or ""
    message = f"there is no archetype {name}.{did_you_mean(name, [each.name for each in known])}"
    raise OnwardError("unknown-archetype", message, "see `onward plan saved`")


def save_archetype(
    project: Workspace, name: str, milestones: Sequence[str], *, user: bool = False
) -> Archetype:
    """Keep milestones' shape, less their IDs, states, withdrawn tasks and dependencies on other work."""
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise UsageError(f"{name} cannot name an archetype", "use letters, digits and dashes")
    plan, store = project.plan(), "user" if user else "project"
    for each in archetypes(project):
        if (each.name, each.store) == (name, store):
            raise OnwardError(
                "archetype-exists", f"{each.path} exists already", "choose another name, or delete it"
            )
    chosen = list({milestone.id: milestone for milestone in map(plan.milestone, milestones)}.values())
    listed = (task for each in chosen for task in plan.tasks(milestone=each.id, retired=True))
    tasks = [task for task in listed if task.state not in ("cancelled", "historical")]
    parts: list[Milestone | Task] = [*chosen, *tasks]
    awaited = {name for part in parts for name in part.after}
    names = {part.id: f"part-{number}" for number, part in enumerate(parts, 1) if part.id in awaited}
    plans = [
        _milestone(each, names, [_task(project, task, names) for task in tasks if task.milestone == each.id])
        for each in chosen
    ]
    text = mask(as_yaml(Proposal(plans)))
    path = user_data(_FOLDER, f"{name}.yaml") if user else project.bank.path(f"{_FOLDER}/{name}.yaml")
    if user:
        write_atomic(path, text.encode())
    else:
        with project.writing() as writer:
            writer.change.write(path, text)
    return Archetype(name, store, path)


def _milestone(milestone: Milestone, names: dict[str, str], tasks: list[TaskPlan]) -> MilestonePlan:
    said = milestone.fields
    return MilestonePlan(
        milestone.title,
        names.get(milestone.id, ""),
        goal=said.get("goal", ""),
        scope=[line.removeprefix("- ") for line in said.get("scope", "").splitlines()],
        acceptance=said.get("acceptance", ""),
        checks=[span.code for line in said.get("check", "").splitlines() for span in code_spans(line)],
        signoff=said.get("sign-off", ""),
        after=[names[each] for each in milestone.after if each in names],
        tasks=tasks,
    )


def _task(project: Workspace, task: Task, names: dict[str, str]) -> TaskPlan:
    said: dict[str, Any] = {field: task.clauses.get(key) for field, key in LISTS.items()}
    said |= {key: task.says(key) for key in TEXTS if key != "source"}
    brief = (project.bank.read(f"tasks/{task.id}.md") or "").strip()
    said["brief"] = brief.partition("\n")[2].strip() if brief.startswith(f"# {task.id}") else brief
    return TaskPlan(
        task.title,
        names.get(task.id, ""),
        after=[names[each] for each in task.after if each in names],
        **said,
    )
