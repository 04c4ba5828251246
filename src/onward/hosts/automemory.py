"""A host's own automatic memory: copying it into private notes as it is written, or refusing the write."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from onward.base import claude
from onward.base.errors import OnwardError
from onward.base.files import is_inside, read_located, relative, remove, write_atomic
from onward.hosts.adapters import Answer
from onward.hosts.places import host_folder
from onward.hosts.session import state_folder

if TYPE_CHECKING:
    from onward.hosts.hooks import Firing
    from onward.project.workspace import Workspace

_PROJECTS = {"claude": "projects", "gemini": "tmp"}  # each holds NAME/memory for every project


def refusal(firing: Firing, locations: list[str]) -> Answer | None:
    if not _memories(firing, locations) or firing.setting("auto_memory") != "block":
        return None
    return Answer("deny", 'This project keeps its memory in Onward. Run `onward remember "FACT"` instead.')


def capture(firing: Firing, locations: list[str]) -> None:
    """Through the spool, so that a capture which fails or is killed is replayed at the next start."""
    is_write = firing.event.tool.lower() in ("write", "edit", "multiedit", "write_file", "replace")
    memories = _memories(firing, locations) if is_write else {}
    if not memories or firing.setting("auto_memory") != "copy":
        return
    from onward.base.secrets import mask

    for name, location in memories.items():
        if text := read_located(location, location):
            spooled = os.path.join(_spool(firing.bank.root), f"{crc32(os.fsencode(name)):08x}.json")
            write_atomic(spooled, json.dumps({"name": name, "text": mask(text)}).encode(), 0o600)
    replay(firing.project())


def replay(project: Workspace) -> None:
    for location in spooled(project.root):
        from onward.importers.copies import copy_of, keep_copy

        with suppress(OnwardError, OSError, ValueError, KeyError):  # it stays, and `doctor` says so
            entry = json.loads(read_located(location, location) or "")
            if copy := copy_of(entry["name"], entry["text"]):
                keep_copy(project, copy)
            remove(location)


def spooled(root: str) -> list[str]:
    names = os.listdir(_spool(root)) if os.path.isdir(_spool(root)) else []
    return [os.path.join(_spool(root), name) for name in sorted(names) if name.endswith(".json")]


def copy_name(host: str, folder: str, location: str) -> str:
    return f"{host}-memory/{relative(folder, location)}"


def _memories(firing: Firing, locations: list[str]) -> dict[str, str]:
    """Those of the `locations` that are in the host's memory, by the name of their copy."""
    host = firing.event.host
    locations = [os.path.realpath(location) for location in locations if location.endswith(".md")]
    if host not in _PROJECTS or not locations:
        return {}
    projects = os.path.realpath(host_folder(host, _PROJECTS[host]))
    moved = claude.moved_memory(firing.bank.root, firing.bank.home) if host == "claude" else None
    found = {}
    for location in locations:
        parts = relative(projects, location).split("/") if is_inside(projects, location) else []
        if moved and is_inside(moved, location):
            found[copy_name(host, moved, location)] = location
        elif parts[1:2] == ["memory"]:
            found[copy_name(host, os.path.join(projects, *parts[:2]), location)] = location
    return found


def _spool(root: str) -> str:
    return os.path.join(state_folder(root), "spool")
