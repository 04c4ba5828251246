"""Handoffs: what the next agent needs, in an agent's own words or from what Onward can see."""

from __future__ import annotations

import os
from zlib import crc32

from onward.base import clock
from onward.base.text import clip, one_line, some
from onward.memory import lookup
from onward.memory.catalog import Catalog
from onward.memory.notes import Note, read_note, render
from onward.plan.model import Task
from onward.project import reading
from onward.project.workspace import Workspace

_AUTOMATIC = "handoffs/automatic-"
_TASKS, _FILES = 3, 12


def handoff(project: Workspace, text: str = "", *, private: bool = False) -> Note:
    """Keep `text` with the state of the work. It supersedes the caller's previous handoff."""
    from onward.memory.advice import require_safe
    from onward.project.remembering import keep, opened

    require_safe(text)
    tasks, state = _state(project)
    body = (
        "\n\n".join(filter(None, [text.strip(), state]))
        or "No task is in progress, and nothing is uncommitted."
    )
    note = Note("", body, "handoff", author=project.actor, sources=[task.id for task in tasks])
    place = "private" if private else "project"
    with opened(project, "project"):  # so that two handoffs at once do not both supersede the same one
        own = [each for each in _written(project) if (each.store, each.author) == (place, note.author)]
        return keep(project, note, place, own[0] if own else None)


def mechanical_handoff(project: Workspace) -> Note | None:
    """Replace this worktree's one private record of the work under way, or remove it if there is none."""
    from onward.project.remembering import opened

    tasks, state = _state(project)
    if not tasks and not any(
        note.id == _own_id(project) for note in lookup.active(Catalog(project.bank), "handoff")
    ):
        return None
    text = render(Note("", state, "handoff", created=clock.now(), sources=[task.id for task in tasks]))
    with opened(project, "private") as (home, change):
        change.write(file := home.file(_own_id(project)), text if tasks else None)
    return read_note(home, file, text)[0] if tasks else None


def latest_handoff(project: Workspace, catalog: Catalog | None = None) -> Note | None:
    """The newest handoff that still bears on the work. An agent's own words go before a mechanical record."""
    notes = lookup.active(catalog or Catalog(project.bank), "handoff")
    if not notes:
        return None
    plan = project.plan()

    def bears(note: Note) -> bool:
        tasks = [plan.task(name) for name in note.sources if plan.has_task(name)]
        return not tasks or any(task.is_open for task in tasks)

    written = next(filter(bears, (note for note in notes if not note.id.startswith(_AUTOMATIC))), None)
    automatic = next(filter(bears, (note for note in notes if note.id == _own_id(project))), None)
    if written and automatic and automatic.created > written.created:
        return written if set(written.sources) & set(automatic.sources) or not written.sources else automatic
    return written or automatic


def _written(project: Workspace) -> list[Note]:
    return [
        note for note in lookup.active(Catalog(project.bank), "handoff") if not note.id.startswith(_AUTOMATIC)
    ]


def _own_id(project: Workspace) -> str:
    return f"{_AUTOMATIC}{crc32(os.fsencode(project.root)):08x}"


def _state(project: Workspace) -> tuple[list[Task], str]:
    """The caller's tasks in progress, and a few lines on them and on the working tree."""
    from onward.base.secrets import mask

    tasks, lines = reading.own_tasks(project, project.plan())[:_TASKS], []
    for task in tasks:
        lines.append(f"In progress: {task.id} {clip(task.title, 120)}")
        evidence = project.evidence(task.id)
        if record := evidence.last_failure or evidence.last("check"):
            said = f"{record.get('command')}: {record.get('outcome')}. {record.get('error') or ''}"
            lines.append(f"Last check: {clip(one_line(said), 300)}")
    if changed := _uncommitted(project):
        lines.append(f"Uncommitted: {some([clip(one_line(path), 80) for path in changed], _FILES)}")
    return tasks, mask("\n".join(f"- {line}" for line in lines) if len(lines) > 1 else "".join(lines))


def _uncommitted(project: Workspace) -> list[str]:
    from onward.base.git import git, split
    from onward.base.globs import matcher

    is_bookkeeping = matcher(map(project.bank.path, project.bank.bookkeeping))
    listing = git(project.root, "status", "--porcelain", "-z", "--no-renames", "-uall", check=False)
    paths = [entry[3:].encode(errors="replace").decode() for entry in split(listing)]
    return [path for path in paths if not is_bookkeeping(path)]
