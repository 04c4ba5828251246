"""The few lines that an agent with an empty context needs."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from onward.bank.layout import MILESTONES
from onward.base.errors import OnwardError, Problem, UsageError
from onward.base.text import clip, counted, indent, one_line, printable, some
from onward.memory.catalog import Catalog
from onward.memory.ranking import Query, rank
from onward.plan.model import Task
from onward.project import reading
from onward.project.workspace import Workspace

DEFAULT_BUDGET = 4000
MIN_BUDGET = 200
_POINTERS = 5
_LISTED = 5
_NOTES, _NOTES_CHECKED = 4, 8


class Brief(NamedTuple):
    text: str
    task: Task | None
    omitted: list[str]
    next_command: str


class Part(NamedTuple):
    """Parts come most important first. Each may fill `share` of the budget before later ones get any."""

    name: str
    text: str
    share: float


def brief(project: Workspace, name: str | None = None, *, budget: int = DEFAULT_BUDGET) -> Brief:
    """The caller's task, or the one named, in at most `budget` characters."""
    if budget < MIN_BUDGET:
        raise UsageError(f"a budget of {budget} holds nothing useful", f"give at least {MIN_BUDGET}")
    upcoming = reading.next_task(project)
    task = project.task(name) if name else upcoming.task
    catalog = Catalog(project.bank)
    parts = list(_task_parts(project, task, catalog) if task else _idle_parts(upcoming))
    remarks = Part("remarks", "\n".join(upcoming.remarks), 0.1)
    parts[2:2] = [
        _problems(upcoming.problems + catalog.problems()),
        remarks,
        *_standing_parts(project, catalog),
    ]
    command = (
        reading.next_command(task, waits=project.plan().waits(task)) if name and task else upcoming.command
    )
    text, omitted = fit(
        parts, budget, f"onward show {task.id}" if task else "onward status", f"Next: {command}"
    )
    return Brief(text, task, omitted, command)


def fit(parts: list[Part], budget: int, more: str, ending: str) -> tuple[str, list[str]]:
    """The parts within `budget`, a final line break included, and the names of those that were cut."""
    parts = [part._replace(text=printable(part.text)) for part in parts if part.text]
    room = budget - len(ending) - 1
    if sum(len(part.text) + 1 for part in parts) <= room:
        return "\n".join([*(part.text for part in parts), ending]), []
    notice = min(len(more) + 16 + sum(len(part.name) + 2 for part in parts), budget // 3)
    room -= notice
    sizes = [0] * len(parts)
    for is_first_round in (True, False):
        for number, part in enumerate(parts):
            wanted = len(part.text) + 1
            limit = max(int(part.share * budget), 80) if is_first_round else wanted
            size = min(wanted, limit, sizes[number] + room)
            if size == wanted or size >= 40:  # a shorter stub says nothing
                room, sizes[number] = room - (size - sizes[number]), size
    omitted = [part.name for part, size in zip(parts, sizes, strict=True) if size <= len(part.text)]
    shown = [clip(part.text, size - 1) for part, size in zip(parts, sizes, strict=True) if size]
    left_out = clip(f"Left out (see {more}): {', '.join(omitted)}", notice - 1)
    return "\n".join([*shown, left_out, ending]), omitted


def _task_parts(project: Workspace, task: Task, catalog: Catalog) -> Iterator[Part]:
    plan, prose = project.plan(), _prose(task)
    milestone = plan.milestone(task.milestone)
    said, long_brief = milestone.fields, _long_brief(project, task)
    yield Part("title", f"Task {task.id} ({task.state.replace('_', ' ')}): {task.title}", 0.1)
    yield Part("checks", _listed("Checks", task.checks) or "Checks: none yet; `done` needs one", 0.15)
    blockers = [wait.reason for wait in (plan.waits(task) if task.is_open else ())]
    blockers += task.clauses.get("blocked", [])
    blockers += [f"confirm this yourself: {condition}" for condition in task.clauses.get("condition", ())]
    yield Part("blockers", _listed("Waits for", blockers), 0.1)
    yield Part("last failure", _last_failure(project, task), 0.25)
    yield Part("scope", _scope(project, task), 0.08)
    yield Part("notes", _listed("Notes", [prose]), 0.15)
    yield Part("acceptance", _listed(f"Acceptance of {milestone.id}", [said.get("acceptance", "")]), 0.15)
    yield from _known_parts(project, task, prose, catalog)
    pointers = [f"{task.path}:{task.line} this task's row"]
    if long_brief:
        pointers.insert(0, f"{project.bank.path(f'tasks/{task.id}.md')}:1 this task's full brief")
    if milestone.spec_line:
        pointers.append(
            f"{project.bank.path(MILESTONES)}:{milestone.spec_line} {milestone.id} {milestone.title}"
        )
    subject = Query(f"{task.title} {prose} {' '.join(task.scope)} {milestone.title}")
    sections = rank(catalog.shelves[:1], subject, "state = ''", depth=_POINTERS, effort=600)
    pointers += [f"{section.path}:{section.line} {clip(section.title, 60)}" for section in sections]
    yield Part("pointers", _listed("Read if needed", pointers), 0.15)
    yield Part("task brief", _listed("Brief", [long_brief]), 0.2)
    yield Part("goal", _listed(f"Goal of {milestone.id}", [said.get("goal", "")]), 0.1)
    blocked = plan.tasks(states=["blocked"], limit=_LISTED)
    others = [
        f"{each.id} {clip(each.title, 60)}: {clip(each.says('blocked'), 100)}"
        for each in blocked
        if each.id != task.id
    ]
    yield Part("blocked tasks", _listed("Blocked, so leave alone", others), 0.1)


def _standing_parts(project: Workspace, catalog: Catalog) -> Iterator[Part]:
    """What holds whatever the task is."""
    if catalog.has("kind = 'directive'"):
        from onward.memory.hints import directives
        from onward.memory.hits import hit, text_of

        orders = []
        for match in directives(catalog.shelves):
            is_stale = hit(project.root, Query(""), match).freshness == "stale"
            orders.append(f"- {'(stale; ask whether it holds) ' * is_stale}{one_line(text_of(match))}")
        yield Part("directives (onward recall --kind directive)", _listed("Directives", orders), 0.4)
    if catalog.has("kind = 'handoff'"):
        from onward.project.handing import latest_handoff

        if note := latest_handoff(project, catalog):
            label = f"Handoff from {note.author}" if note.author else "Handoff"
            label += f" ({note.created[:10]})" if note.created else ""
            yield Part("handoff (onward recall --kind handoff)", _listed(label, [note.text]), 0.2)


def _known_parts(project: Workspace, task: Task, prose: str, catalog: Catalog) -> Iterator[Part]:
    """Fresh notes on the task. A stale one is named, and what it says is withheld."""
    if not catalog.has("1"):
        return
    from onward.memory.hints import for_task
    from onward.memory.hits import hit, note_used

    query, fresh, stale = Query(f"{task.title}. {prose}"), [], []
    for match in islice(for_task(catalog.shelves, query, task.id, task.scope), _NOTES_CHECKED):
        if f"Answered in {match.path}: " in prose:
            continue  # the task's own notes give it
        found = hit(project.root, query, match)
        if found.freshness == "stale":
            stale.append(f"{found.path}:{found.line}")
        else:
            fresh.append(found)
        if len(fresh) == _NOTES:
            break
    lines = [f"- {each.snippet} ({each.path}:{each.line})" for each in note_used(project.bank, fresh)]
    yield Part("known facts (onward recall)", _listed("Known", lines), 0.25)
    yield Part("stale notes", _listed("Stale, so do not rely on", [some(stale, 3)]), 0.05)


def _idle_parts(upcoming: reading.Next) -> Iterator[Part]:
    remaining = upcoming.remaining
    yield Part("title", f"No task is ready; {remaining} wait." if remaining else "No task is open.", 0.1)
    waits = [
        f"{each.id} {clip(each.title, 50)}: {'; '.join(wait.reason for wait in each.waits)}"
        for each in upcoming.waiting
    ]
    yield Part("waiting tasks", _listed("Waiting", waits), 0.7)


def _problems(problems: list[Problem]) -> Part:
    errors = [str(problem) for problem in problems if problem.severity == "error"]
    return Part("bank problems", _listed(f"{counted(len(errors), 'problem')} in the bank", errors[:3]), 0.1)


def _scope(project: Workspace, task: Task) -> str:
    """The scope that `done` holds the task to: the one with which it was started, if it had one."""
    row = ", ".join(task.scope)
    pins = project.evidence(task.id).origin.get("pins") if task.is_open else None
    if isinstance(pins, dict) and pins.get("scope") and pins["scope"] != task.scope:
        from onward.proof.pins import Pins

        if pinned := ", ".join(Pins.read(pins).row["scope"]):
            since = f"The row now has {row or 'no scope'}, but a change outside the first needs a waiver."
            return f"Change only: {pinned}, as when it was started. {since}"
    return _listed("Change only", [row])


def _last_failure(project: Workspace, task: Task) -> str:
    evidence = project.evidence(task.id)
    attempts, failure = len(evidence.all("failed")), evidence.last_failure
    lines = [f"Attempts: `done` was refused {counted(attempts, 'time')}"] if attempts else []
    if (last := evidence.last("failed")) and last.get("cause") == "guard":
        lines.append(f"Last refusal: {last.get('summary')}")
    if failure:
        from onward.proof.logs import logged_tail

        outcome = (
            f"exit {failure.get('exit')}" if failure.get("outcome") == "failed" else failure.get("outcome")
        )
        lines.append(f"Last failure: `{failure.get('command')}`, {outcome}, at {failure.get('at')}")
        if logged := logged_tail(project.bank, task.id, failure):
            lines.append(indent(f"log: {logged[0]}\n{logged[1][-700:]}".rstrip()))
    return "\n".join(lines)


def _prose(task: Task) -> str:
    """The Notes cell, less the clauses that the brief gives in their own lines."""
    own = {key: task.clauses[key] for key in task.clauses.keys() & {"check", "scope", "blocked"}}
    usual = {f"{key.title()}: `{'`, `'.join(items)}`": key for key, items in own.items()}
    segments = task.notes.split("; ")  # as Onward writes them, which spares the brief the clause parser
    notes = "; ".join(segment for segment in segments if segment not in usual)
    for key in own.keys() - set(map(usual.get, segments)):
        from onward.bank.clauses import with_clause

        notes = with_clause(notes, key, ())
    return one_line(notes).removeprefix("Note: ")


def _long_brief(project: Workspace, task: Task) -> str:
    try:
        return (project.bank.read(f"tasks/{task.id}.md") or "").strip("\ufeff \r\n")
    except OnwardError as error:
        return error.message


def _listed(label: str, items: list[str]) -> str:
    items = [item for item in items if item]
    if len(items) == 1 and "\n" not in items[0]:
        return f"{label}: {items[0]}"
    return f"{label}:\n" + indent("\n".join(items)) if items else ""
