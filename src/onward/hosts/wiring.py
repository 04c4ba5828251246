"""What setup writes for each host. A host is one function and a row in `HOSTS`."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from onward.base.userdirs import common_git_dir
from onward.hosts.adapters import ADAPTERS
from onward.hosts.edits import AgentsBlock, Edit, Hook, JsonValue, Line, TomlTable, WholeFile
from onward.hosts.kit import packaged, skill_files
from onward.hosts.places import host_folder

# Where Onward is not installed, `sed` answers as a server with no tools, so that the host reports no failure.
# Gemini CLI wants every server to offer something, hence the prompt.
_NO_TOOLS = (
    '{"jsonrpc":"2.0","id":\\1,"result":{"protocolVersion":"2025-06-18","capabilities":{"prompts":{}},'
    '"serverInfo":{"name":"none","version":"0"},"tools":[],"prompts":[{"name":"not-installed"}]}}'
)
_SERVE = "command -v onward >/dev/null && exec onward mcp;"
SERVER: dict[str, Any] = {
    "command": "sh",
    "args": ["-c", f"""{_SERVE} exec sed -un 's/.*"id": *\\([^,}}]*\\).*/{_NO_TOOLS}/p'"""],
}
_SECONDS = {"end": 3}  # Codex allows no more
_USUAL_SECONDS = 30


class Site(NamedTuple):
    """Where setup writes: the folder `home` of the repository `root` or, `for_user`, the user's own folders."""

    root: str
    home: str
    for_user: bool

    def project(self, name: str) -> str:
        return os.path.join(self.root, self.home, name)

    def of(self, host: str, name: str) -> str:
        return host_folder(host, name) if self.for_user else self.project(f".{host}/{name}")

    @property
    def origin(self) -> str:
        return "user" if self.for_user else ""


class Host(NamedTuple):
    """`program`, on PATH, or `signs`, in a project, show that it is in use. `silence` is why hooks may not fire."""

    title: str
    program: str
    signs: tuple[str, ...]
    edits: Callable[[Site], Iterator[Edit]]
    silence: str = ""


def hook_command(host: str, origin: str = "") -> str:
    """Without Onward, this reads the event and succeeds in silence."""
    return f"onward hook {f'{host} {origin}'.strip()} 2>/dev/null || cat >/dev/null"


def hooks(host: str, location: str, origin: str) -> Iterator[Hook]:
    """In the layout that Claude Code, Codex and Gemini CLI share."""
    adapter = ADAPTERS[host]
    for event, moment in adapter.events.items():
        timeout = _SECONDS.get(moment, _USUAL_SECONDS) * (1000 if host == "gemini" else 1)
        handler = {"type": "command", "command": hook_command(host, origin), "timeout": timeout}
        matcher = adapter.matchers.get(moment)
        yield Hook(location, event, handler, {"matcher": matcher} if matcher else {})


def _claude(site: Site) -> Iterator[Edit]:
    yield from hooks("claude", site.of("claude", "settings.json"), site.origin)
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    yield _server(os.path.join(folder, ".claude.json") if site.for_user else site.project(".mcp.json"))
    yield from _skills(site.of("claude", "skills"))
    yield from _bridge(site, "CLAUDE.md")


def _codex(site: Site) -> Iterator[Edit]:
    yield from hooks("codex", site.of("codex", "hooks.json"), site.origin)
    yield TomlTable(site.of("codex", "config.toml"), "mcp_servers", "onward", SERVER)
    yield from _shared_skills(site)


def _gemini(site: Site) -> Iterator[Edit]:
    yield from hooks("gemini", site.of("gemini", "settings.json"), site.origin)
    yield _server(site.of("gemini", "settings.json"))
    yield from _shared_skills(site)
    yield from _bridge(site, "GEMINI.md")


def _cursor(site: Site) -> Iterator[Edit]:
    location = site.of("cursor", "hooks.json")
    yield JsonValue(location, ("version",), 1, needed_by="hooks")
    for event in ADAPTERS["cursor"].events:
        yield Hook(
            location, event, {"command": hook_command("cursor", site.origin), "timeout": _USUAL_SECONDS}, None
        )
    yield _server(site.of("cursor", "mcp.json"))
    yield from _shared_skills(site)


def _copilot(site: Site) -> Iterator[Edit]:
    handler = {"type": "command", "bash": hook_command("copilot", site.origin), "timeoutSec": _USUAL_SECONDS}
    config = {"version": 1, "hooks": {event: [handler] for event in ADAPTERS["copilot"].events}}
    location = site.of("copilot" if site.for_user else "github", "hooks/onward.json")
    yield WholeFile(location, json.dumps(config, indent=2) + "\n")
    if site.for_user:
        yield _server(site.of("copilot", "mcp-config.json"), type="local", tools=["*"])
    else:
        yield _server(site.project(".mcp.json"))
    yield from _shared_skills(site)


def _opencode(site: Site) -> Iterator[Edit]:
    plugin = packaged("hosts", "opencode.js").replace("ORIGIN", site.origin or "project")
    yield WholeFile(site.of("opencode", "plugins/onward.js"), plugin)
    config = site.of("opencode", "opencode.json") if site.for_user else site.project("opencode.json")
    config += "c" if os.path.exists(config + "c") else ""
    server = {"type": "local", "command": [SERVER["command"], *SERVER["args"]]}
    yield JsonValue(config, ("mcp", "onward"), server, _SERVE)
    yield from _shared_skills(site)


def _antigravity(site: Site) -> Iterator[Edit]:
    return _shared_skills(site._replace(for_user=False))


def _dsh(site: Site) -> Iterator[Edit]:
    return _skills(host_folder("dsh", "skills"))


def _no_auto_memory(site: Site) -> Iterator[Edit]:
    """In the user's local settings, since teammates' memories have not been imported."""
    yield JsonValue(site.project(".claude/settings.local.json"), ("autoMemoryEnabled",), False, "true")
    if directory := common_git_dir(site.root):
        yield Line(os.path.join(directory, "info", "exclude"), "**/.claude/settings.local.json")


def _project(site: Site) -> Iterator[Edit]:
    """What every host needs."""
    if not site.for_user:
        yield AgentsBlock(site.project("AGENTS.md"))


def _server(location: str, **more: object) -> Edit:
    return JsonValue(location, ("mcpServers", "onward"), SERVER | more, _SERVE)


def _skills(folder: str) -> Iterator[Edit]:
    return (WholeFile(os.path.join(folder, path), text) for path, text in skill_files().items())


def _shared_skills(site: Site) -> Iterator[Edit]:
    return _skills(site.of("agents", "skills"))


def _bridge(site: Site, name: str) -> Iterator[Edit]:
    is_link = os.path.realpath(site.project(name)) == os.path.realpath(site.project("AGENTS.md"))
    if not site.for_user and not is_link:
        yield Line(site.project(name), "@AGENTS.md", r"(^|\s)@(\./)?AGENTS\.md\b")


HOSTS = {
    "claude": Host(
        "Claude Code",
        "claude",
        (".claude", "CLAUDE.md"),
        _claude,
        "it runs no hooks with --bare, with disableAllHooks set, or in a folder that you have not trusted",
    ),
    "codex": Host(
        "Codex",
        "codex",
        (".codex",),
        _codex,
        "it skips hooks in silence until you trust the project and then approve them in /hooks",
    ),
    "gemini": Host(
        "Gemini CLI",
        "gemini",
        (".gemini", "GEMINI.md"),
        _gemini,
        "it runs a project's hooks only in a trusted folder, and none with hooksConfig.enabled off",
    ),
    "cursor": Host("Cursor", "cursor", (".cursor",), _cursor, "it runs hooks only in a trusted workspace"),
    "copilot": Host(
        "Copilot CLI",
        "copilot",
        (".github/copilot-instructions.md", ".github/hooks"),
        _copilot,
        "with -p it needs a trusted folder or GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true",
    ),
    "opencode": Host(
        "OpenCode",
        "opencode",
        (".opencode", "opencode.json", "opencode.jsonc"),
        _opencode,
        "it loads plugins only as it starts",
    ),
    "antigravity": Host("Antigravity", "antigravity", (), _antigravity),
    "dsh": Host("DSH", "dsh", (), _dsh),
}
MERGE_DRIVER = "git"
NO_AUTO_MEMORY = "claude-auto-memory"


def edits_of(part: str, site: Site) -> list[Edit]:
    """`part` is a host, `NO_AUTO_MEMORY` or `MERGE_DRIVER`."""
    if part == MERGE_DRIVER:
        from onward.hosts import merging

        return list(merging.edits(site.project("")))
    if part == NO_AUTO_MEMORY:
        return list(_no_auto_memory(site))
    return [*_project(site), *HOSTS[part].edits(site)]
