"""A host's own automatic memory: copying it into private notes as it is written, or refusing the write."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from onward.base.errors import OnwardError
from onward.base.files import is_inside, read_located, remove, write_atomic
from onward.hosts.adapters import Answer
from onward.hosts.places import host_folder
from onward.hosts.session import state_folder

if TYPE_CHECKING:
    from onward.hosts.hooks import Firing
    from onward.project.workspace import Workspace

_PROJECTS = {"claude": "projects", "gemini": "tmp"}  # each holds NAME/memory for every project
INDEX_LINE = r"(?m)^[ \t]*(?:[-*][ \t]+\[[^\]\n]*\]\([^)\n]*\.md\).*|#.*)$"


def refusal(firing: Firing, locations: list[str]) -> Answer | None:
    if not _memories(firing, locations) or firing.setting("auto_memory") != "block":
        return None
    return Answer("deny", 'This project keeps its memory in Onward. Run `onward remember "FACT"` instead.')


def capture(firing: Firing, locations: list[str]) -> None:
    """Through the spool, so that a capture which fails or is killed is replayed at the next start."""
    is_write = firing.event.tool.lower() in ("write", "edit", "multiedit", "write_file", "replace")
    memories = _memories(firing, locations) if is_write else []
    if not memories or firing.setting("auto_memory") != "copy":
        return
    from onward.base.secrets import mask

    for location in memories:
        if text := facts_in(location):
            name = copy_name(firing.event.host, location)
            spooled = os.path.join(_spool(firing.bank.root), f"{crc32(os.fsencode(name)):08x}.json")
            write_atomic(spooled, json.dumps({"name": name, "text": mask(text)}).encode(), 0o600)
    replay(firing.project())


def replay(project: Workspace) -> None:
    for location in spooled(project.root):
        from onward.project.remembering import keep_copy

        with suppress(OnwardError, OSError, ValueError, KeyError):  # it stays, and `doctor` says so
            entry = json.loads(read_located(location, location) or "")
            keep_copy(project, entry["name"], entry["text"])
            remove(location)


def spooled(root: str) -> list[str]:
    names = os.listdir(_spool(root)) if os.path.isdir(_spool(root)) else []
    return [os.path.join(_spool(root), name) for name in sorted(names) if name.endswith(".json")]


def facts_in(location: str) -> str:
    """A memory file's text, or "" for one that holds nothing but headings and links to the others."""
    text = (read_located(location, location) or "").removeprefix("\ufeff")
    return text if re.sub(INDEX_LINE, "", text).strip() else ""


def copy_name(host: str, location: str) -> str:
    """Files in subfolders may share a name, so those take their folder's too."""
    folder, name = os.path.split(location)
    prefix = "" if os.path.basename(folder) == "memory" else f"{os.path.basename(folder)}-"
    return f"{host}-memory/{prefix}{name.removesuffix('.md')}"


def moved_folder(home: str) -> str | None:
    """Claude Code's `autoMemoryDirectory`. Like the host, this takes none from a project's shared settings."""
    from onward.hosts import jsonc

    for location in (
        os.path.join(home, ".claude/settings.local.json"),
        host_folder("claude", "settings.json"),
    ):
        with suppress(ValueError, OnwardError):
            if isinstance(
                moved := jsonc.get(read_located(location, location) or "", ["autoMemoryDirectory"]), str
            ):
                return os.path.realpath(os.path.expanduser(moved))
    return None


def _memories(firing: Firing, locations: list[str]) -> list[str]:
    host = firing.event.host
    locations = [os.path.realpath(location) for location in locations if location.endswith(".md")]
    if host not in _PROJECTS or not locations:
        return []
    projects = os.path.realpath(host_folder(host, _PROJECTS[host]))
    moved = moved_folder(os.path.join(firing.bank.root, firing.bank.home)) if host == "claude" else None
    return [
        location
        for location in locations
        if (moved and is_inside(moved, location))
        or (
            is_inside(projects, location)
            and os.path.relpath(location, projects).split(os.sep)[1:2] == ["memory"]
        )
    ]


def _spool(root: str) -> str:
    return os.path.join(state_folder(root), "spool")
