"""Bringing in another tool's plan and memory. The source is only ever read."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from onward.bank.layout import MILESTONES, repository_root
from onward.base.change import Change
from onward.base.claude import memory_folder
from onward.base.errors import OnwardError, UsageError, did_you_mean
from onward.base.files import is_inside, relative
from onward.base.globs import find
from onward.importers.harvest import Entry, Harvest
from onward.project.workspace import Workspace

FORMATS = (
    "beads",
    "backlog-md",
    "task-master",
    "spec-kit",
    "tackle",
    "fable",
    "cline",
    "adr",
    "claude-memory",
)


class Found(NamedTuple):
    format: str
    path: str


class Imported(NamedTuple):
    """`items` accounts for everything in the source. `tasks` counts the new ones by state."""

    format: str
    applied: bool
    new: int
    tasks: dict[str, int]
    notes: int
    store: str
    milestones: list[str]
    items: list[Entry]
    remarks: list[str]


def find_sources(project: Workspace) -> list[Found]:
    """What this repository holds that can be imported. It needs no bank."""
    root = repository_root(project.start_folder) or project.start_folder
    found = [Found(name, relative(root, place)) for name in FORMATS for place in _below(_reader(name), root)]
    is_kept = _is_source(_reader("claude-memory"), memory := memory_folder(root))
    return found + [Found("claude-memory", memory)] * is_kept


def import_from(
    project: Workspace, format: str, path: str | None = None, *, apply: bool = False, shared: bool = False
) -> Imported:
    """Add what is new in the source, all or nothing. `shared` puts private memory in the repository."""
    from onward.importers.copies import drop_private_twins, stage_copies
    from onward.importers.notes import stage_notes
    from onward.importers.tasks import stage_tasks
    from onward.memory.stores import store
    from onward.plan.writer import PlanWriter

    reader = _reader(format)
    given = os.path.realpath(os.path.join(project.start_folder, path) if path else project.root)
    folders = _folders(project, format, path, given)
    harvest = Harvest(_confining_root(project, given, folders))
    for folder in folders:
        reader.read(harvest, relative(harvest.root, folder))
    is_private = format == "claude-memory" and not shared
    notes = store(project.bank, "private" if is_private else "project", create=apply)
    with ExitStack() as stack:
        if apply:
            writer, change = stack.enter_context(project.writing()), stack.enter_context(notes.bank.change())
        else:
            writer, change = (
                PlanWriter(project.bank, project.plan(), Change(project.root)),
                Change(notes.bank.root),
            )
        tasks, states, milestones = stage_tasks(writer, harvest, format)
        facts = [
            *stage_notes(change, notes, harvest, format),
            *stage_copies(change, notes, harvest, project.bank),
        ]
    if apply and shared and harvest.copies:
        drop_private_twins(project, harvest)
    if not apply:  # IDs are given out only when they are written
        tasks = [entry._replace(became=entry.became and "a new task") for entry in tasks]
    added = sum(bool(entry.became) for entry in facts)
    items = tasks + facts + harvest.skipped
    return Imported(
        format,
        apply,
        added + sum(states.values()),
        states,
        added,
        notes.name,
        milestones,
        items,
        harvest.remarks,
    )


def _reader(name: str) -> ModuleType:
    if name not in FORMATS:
        raise UsageError(
            f"{name} is not a format.{did_you_mean(name, FORMATS)}", f"use one of {', '.join(FORMATS)}"
        )
    return import_module(f"{__name__}.formats.{name.replace('-', '_')}")


def _folders(project: Workspace, format: str, path: str | None, given: str) -> list[str]:
    """`path` may be the source's folder, a file or folder in it, or the project that holds it."""
    reader = _reader(format)
    if not os.path.exists(given):
        raise OnwardError("no-source", f"{path} does not exist", "see what there is with `onward import`")
    is_hosts_own = format == "claude-memory" and not path
    if is_hosts_own and os.path.isdir(usual := memory_folder(project.root, project.bank.home)):
        return [os.path.realpath(usual)]
    folder = os.path.dirname(given) if os.path.isfile(given) else given
    own = [folder] if path and _is_source(reader, folder) else []
    inner = list(_below(reader, folder))
    if format == "adr" and inner:  # nearly any folder has some numbered file below it
        own = []
    above = [os.path.dirname(folder)] * (format != "adr")
    if found := own or inner or [place for place in above if _is_source(reader, place)]:
        return found
    if os.path.exists(os.path.join(folder, "milestone.md")):
        message = f"{path} is a Tabilet bank, which needs no import"
        raise OnwardError("no-source", message, "use it in place: `onward brief`")
    message = f"{path or 'this repository'} holds no {format} data: it has no {' or '.join(reader.MARKS)}"
    raise OnwardError("no-source", message, "see what there is with `onward import`")


def _below(reader: ModuleType, root: str) -> Iterator[str]:
    patterns = (*reader.PLACES, *(reader.configured(Harvest(root)) if hasattr(reader, "configured") else ()))
    places = (os.path.join(root, place) for pattern in patterns for place in find(root, pattern))
    distinct = dict.fromkeys(os.path.realpath(place) for place in places if is_inside(root, place))
    return (place for place in distinct if _is_source(reader, place))


def _is_source(reader: ModuleType, folder: str) -> bool:
    is_bank = os.path.exists(os.path.join(os.path.dirname(folder), MILESTONES)) and folder.endswith(
        "memory-bank"
    )
    return not is_bank and any(Harvest(folder).files("", mark) for mark in reader.MARKS)


def _confining_root(project: Workspace, given: str, folders: list[str]) -> str:
    """The source's project. Some readers look beside the folder that they are given, two levels up at most."""
    folder = os.path.commonpath(folders)
    if is_inside(project.root, folder) and folder != project.root:
        return project.root
    if folder != given and is_inside(given, folder):
        return given
    above = os.path.dirname(folder)
    return os.path.dirname(os.path.dirname(above)) if os.path.basename(above) == "plans" else above
