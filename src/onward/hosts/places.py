"""Where hosts keep their settings for a user."""

from __future__ import annotations

import os

from onward.base import claude
from onward.base.system import user_folder

# The variable that moves the folder, and its usual name.
_FOLDERS = {
    "codex": ("CODEX_HOME", ".codex"),
    "copilot": ("COPILOT_HOME", ".copilot"),
    "dsh": ("DSH_HOME", ".dsh"),
}


def host_folder(host: str, *names: str) -> str:
    if host == "claude":
        return claude.settings_folder(*names)
    if host == "opencode":
        return os.path.join(user_folder("XDG_CONFIG_HOME", ".config"), host, *names)
    if host in ("gemini", "antigravity"):
        gemini = os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")
        return os.path.join(gemini, *([host] if host == "antigravity" else []), *names)
    variable, usual = _FOLDERS.get(host, ("", f".{host}"))
    return os.path.join(os.path.expanduser(os.environ.get(variable) or f"~/{usual}"), *names)
