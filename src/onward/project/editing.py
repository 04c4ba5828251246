"""Verbs that change a task's row."""

from __future__ import annotations

from collections.abc import Sequence

from onward.bank.edits import Clauses
from onward.bank.names import AGGREGATE
from onward.base.errors import UsageError
from onward.base.text import one_line
from onward.plan import rules
from onward.plan.model import Task
from onward.plan.writer import PlanWriter
from onward.project.workspace import Workspace, steady

_FIRST_TITLE = "General work"
_FIRST_SPEC = (
    "**Goal.** Deliver the tasks that were added one by one.\n\n**Acceptance.** Each task's checks pass."
)


@steady
def add(
    project: Workspace,
    title: str,
    *,
    milestone: str | None = None,
    checks: Sequence[str] = (),
    after: Sequence[str] = (),
    scope: Sequence[str] = (),
    note: str | None = None,
    clauses: Clauses | None = None,
) -> Task:
    """Add a task to `milestone`, or to the one being worked on. With none active, open one."""
    title = _required(title, "title")
    with project.writing() as writer:
        milestone, path = _destination(writer, milestone, after)
        identifier = writer.new_id(milestone)
        said = _said(writer, identifier, milestone, after, checks, scope, note) | dict(clauses or {})
        writer.add_rows(path, [(identifier, title, "pending", said)])
    return project.task(identifier)


def edit(
    project: Workspace,
    name: str,
    *,
    title: str | None = None,
    checks: Sequence[str] | None = None,
    after: Sequence[str] | None = None,
    scope: Sequence[str] | None = None,
    note: str | None = None,
    clauses: Clauses | None = None,
) -> Task:
    """Replace each part that is given. An empty list or text removes its clause."""
    title = None if title is None else _required(title, "title")
    with project.writing() as writer:
        task = writer.plan.task(name)
        rules.require_state(task, "edit")
        said = _said(writer, task.id, task.milestone, after, checks, scope, note) | dict(clauses or {})
        if not said and not title:
            raise UsageError("nothing to change", "see `onward edit --help`")
        writer.edit(task, title=title, said=said)
    return project.task(task.id)


def block(project: Workspace, name: str, reason: str) -> Task:
    """Set a task aside until something outside the plan happens."""
    return _move(project, name, "block", "blocked", {"blocked": [_required(reason, "reason")]})


def unblock(project: Workspace, name: str) -> Task:
    """Make a blocked task pending again."""
    return _move(project, name, "unblock", "pending", {"blocked": []})


def cancel(project: Workspace, name: str, reason: str | None = None) -> Task:
    """Withdraw a task. It delivers nothing, so tasks that depend on it keep waiting."""
    return _move(project, name, "cancel", "cancelled", {"reason": [reason]} if reason else {})


def supersede(project: Workspace, name: str, successor: str) -> Task:
    """Close a task in favour of another. Tasks that depend on it keep waiting."""
    plan = project.plan()
    heir = plan.task(successor)
    if heir.id == plan.task(name).id or heir.state in ("cancelled", "historical"):
        raise UsageError(f"{heir.id} cannot be the successor", "name another task that is open or completed")
    return _move(project, name, "supersede", "historical", {"successor": [heir.id]})


def _move(project: Workspace, name: str, verb: str, state: str, said: Clauses) -> Task:
    with project.writing() as writer:
        task = writer.plan.task(name)
        rules.require_state(task, verb)
        writer.edit(task, state=state, said=said)
        if task.state == "in_progress":
            project.record(task.id, {"event": "stop", "state": state})
    return project.task(task.id)


def _destination(writer: PlanWriter, name: str | None, after: Sequence[str]) -> tuple[str, str]:
    """The milestone for a new task, and its status file."""
    plan = writer.plan
    if name:
        milestone = plan.milestone(name)
        if milestone.retired or milestone.id == AGGREGATE:
            raise UsageError(f"{milestone.id} takes no new tasks", "name an active milestone, or none")
        return milestone.id, milestone.path
    # The milestone being worked on, or else the goal's first that still has open work, or else its last.
    active = [each for each in plan.progress() if each.milestone != AGGREGATE and "-" not in each.milestone]
    awaited = {each.id for name in after for each in plan.milestones(only=name)}
    active = [each for each in active if each.milestone not in awaited]
    started = [each for each in active if "in_progress" in each.states]
    if not started and (pursued := _pursued(writer)):
        active = [each for name in pursued for each in active if each.milestone == name] or active
    unfinished = [each for each in active if not each.waiting and {"pending", "blocked"} & each.states.keys()]
    for chosen in started or unfinished or active[-1:]:
        return chosen.milestone, plan.milestone(chosen.milestone).path
    from onward.plan.ids import MilestoneIds

    identifier = MilestoneIds(writer.bank, plan).new()
    writer.add_milestones([(identifier, _FIRST_TITLE, _FIRST_SPEC)])
    return identifier, writer.status_path(identifier)


def _pursued(writer: PlanWriter) -> list[str]:
    """The milestones that the active goal takes work from."""
    if (text := writer.bank.read("memory-bank/goal.txt")) is None:
        return []
    from onward.bank.goals import ACTIVE, read_goal
    from onward.plan.pursuit import pursuit

    return pursuit(read_goal(text, ACTIVE)[0], writer.plan).current


def _said(
    writer: PlanWriter,
    task: str,
    milestone: str,
    after: Sequence[str] | None,
    checks: Sequence[str] | None,
    scope: Sequence[str] | None,
    note: str | None,
) -> dict[str, Sequence[str]]:
    said: dict[str, Sequence[str]] = {}
    if after is not None:
        names = [name.strip() for listed in _texts(after) for name in listed.split(",")]
        said["after"] = rules.resolve_dependencies(writer.plan, names, task, milestone)
    for key, items in (("check", checks), ("scope", scope)):
        if items is not None:
            said[key] = single_lines(items, key)
    if note is not None:
        said["note"] = [note] if note.strip() else []
    return said


def single_lines(items: Sequence[str], what: str) -> list[str]:
    """Commands or globs, each fit for a table cell."""
    found = [item.strip() for item in _texts(items)]
    if any(len(item.splitlines()) > 1 for item in found):
        raise UsageError(f"a {what} must be one line", "join commands with &&, or put them in a script")
    return found


def _texts(items: Sequence[str]) -> list[str]:
    return [item for item in ([items] if isinstance(items, str) else items) if item.strip()]


def _required(text: str, what: str) -> str:
    if not text.strip():
        raise UsageError(f"the {what} is empty", f"give a {what}")
    return one_line(text)
