"""Where Claude Code keeps its settings, and its memory of a repository."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress

from onward.base.errors import OnwardError
from onward.base.files import is_inside, read_located
from onward.base.userdirs import main_checkout


def settings_folder(*names: str) -> str:
    return os.path.join(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"), *names)


def memory_folder(root: str, home: str = "") -> str:
    """For a project in the folder `home` of a checkout. Worktrees share the main one's memory."""
    name = re.sub("[^A-Za-z0-9]", "-", main_checkout(root) or root)
    return moved_memory(root, home) or os.path.realpath(settings_folder("projects", name, "memory"))


def moved_memory(root: str, home: str) -> str | None:
    """The setting `autoMemoryDirectory`, unless it came with the repository: it could name any folder."""
    local = f"{home}/.claude/settings.local.json".lstrip("/")
    if is_inside(root, local) and (moved := _moved(location := os.path.join(root, local))):
        from onward.base.git import ask

        if not ask(root, "ls-files", "--", f":(literal,icase){os.path.realpath(location)}"):
            return moved
    return _moved(settings_folder("settings.json"))


def _moved(location: str) -> str | None:
    with suppress(OnwardError, ValueError, RecursionError):
        settings = json.loads((read_located(location, location) or "").removeprefix("\ufeff"))
        if isinstance(settings, dict) and isinstance(moved := settings.get("autoMemoryDirectory"), str):
            return os.path.realpath(os.path.expanduser(moved))
    return None
