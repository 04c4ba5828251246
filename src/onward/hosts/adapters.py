"""Each host's hook protocol, turned into one `Event` and back from one `Answer`."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_COMMAND_WORDS = 40


class Event:
    """`moment` is start, prompt, write, touch, reply, stop, compact or end. Missing fields are empty."""

    def __init__(self, host: str, payload: Json) -> None:
        self.payload = payload
        self.host = _true_host(host, payload)
        self.name = self.text("hook_event_name") or _unnamed(payload)
        self.moment = _MOMENTS.get(self.name.lower(), "")
        self.session = self.text("session_id", "conversation_id", "sessionId")
        roots = payload.get("workspace_roots")
        self.folder = self.text("cwd") or (str(roots[0]) if isinstance(roots, list) and roots else "")

    def text(self, *keys: str) -> str:
        return next((value for key in keys if isinstance(value := self.payload.get(key), str)), "")

    @property
    def prompt(self) -> str:
        """What the user typed. Gemini CLI puts the context from the start hook before it."""
        return self.text("prompt").rpartition("</hook_context>")[2].strip()

    @property
    def tool(self) -> str:
        return self.text("tool_name", "toolName")

    @property
    def arguments(self) -> Json:
        given = self.payload.get("tool_input", self.payload.get("toolArgs"))
        if isinstance(given, str) and given.startswith("{"):
            import json

            given = json.loads(given)
        return given if isinstance(given, dict) else {}

    @property
    def command(self) -> str:
        """A shell command, or a patch."""
        return str(self.arguments.get("command") or self.arguments.get("patchText") or "")

    @property
    def files(self) -> list[str]:
        """The locations that a tool names. Of a shell command, those words that are files."""
        names = [value for key in _PATH_KEYS if isinstance(value := self.arguments.get(key), str)]
        command = self.command
        names += [line.partition(": ")[2] for line in command.splitlines() if line.startswith(_PATCH_HEADERS)]
        if names:
            return [os.path.join(self.folder, name) for name in names]
        words = command.split(maxsplit=_COMMAND_WORDS)[:_COMMAND_WORDS]
        return list(
            filter(os.path.isfile, (os.path.join(self.folder, word.strip("'\";|&()<>")) for word in words))
        )


class Answer:
    """`kind` is `context` (text for the model), `hold` (do not stop yet) or `deny` (do not run the tool)."""

    def __init__(self, kind: str, text: str) -> None:
        self.kind, self.text = kind, text


class Adapter:
    """`events` are those that setup wires, and `matchers` narrow some moments. `hears` are the moments
    at which the host passes context on."""

    def __init__(
        self,
        events: dict[str, str],
        render: Callable[[Event, Answer], Json],
        matchers: dict[str, str] | None = None,
        hears: tuple[str, ...] = ("start", "prompt", "touch"),
    ) -> None:
        self.events, self.render, self.matchers, self.hears = events, render, matchers or {}, hears


def _nested(event: Event, answer: Answer) -> Json:
    if answer.kind == "hold" or (answer.kind == "deny" and event.host == "gemini"):
        return {"decision": "block" if answer.kind == "hold" else "deny", "reason": answer.text}
    denial = {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
    said = denial if answer.kind == "deny" else {"additionalContext": answer.text}
    return {"hookSpecificOutput": {"hookEventName": event.name} | said}


def _cursor(event: Event, answer: Answer) -> Json:
    return {"followup_message" if answer.kind == "hold" else "additional_context": answer.text}


def _flat(event: Event, answer: Answer) -> Json:
    return {"additionalContext": answer.text}


def _true_host(host: str, payload: Json) -> str:
    """Cursor and Copilot also run the hooks in Claude Code's settings."""
    if host == "claude" and ("conversation_id" in payload or "cursor_version" in payload):
        return "cursor"
    if (
        host == "claude"
        and ("sessionId" in payload or "timestamp" in payload)
        and "CLAUDECODE" not in os.environ
    ):
        return "copilot"
    return host


def _unnamed(payload: Json) -> str:
    """Copilot does not name its events, but each has a field of its own."""
    fields = {
        "source": "sessionStart",
        "toolName": "postToolUse",
        "trigger": "preCompact",
        "reason": "sessionEnd",
    }
    return next((name for field, name in fields.items() if field in payload and "sessionId" in payload), "")


_COMMON = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "touch",
    "Stop": "stop",
    "PreCompact": "compact",
    "SessionEnd": "end",
}
_START_TOOL = "mcp_.*onward_+start"

ADAPTERS = {
    "claude": Adapter(
        _COMMON | {"PreToolUse": "write"},
        _nested,
        {"write": "^(Write|Edit)$", "touch": f"^(Read|Write|Edit|NotebookEdit|Bash|{_START_TOOL})$"},
    ),
    "codex": Adapter(_COMMON, _nested, {"touch": f"^(apply_patch|Bash|{_START_TOOL})$"}),
    "gemini": Adapter(
        {
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "BeforeTool": "write",
            "AfterTool": "touch",
            "AfterAgent": "stop",
            "PreCompress": "compact",
            "SessionEnd": "end",
        },
        _nested,
        {"write": "^(write_file|replace)$", "compact": "manual"},  # "auto" fires before every model call
    ),
    "cursor": Adapter(
        {
            "sessionStart": "start",
            "beforeSubmitPrompt": "prompt",
            "postToolUse": "touch",
            "afterAgentResponse": "reply",
            "stop": "stop",
            "preCompact": "compact",
            "sessionEnd": "end",
        },
        _cursor,
        hears=("start", "touch"),
    ),
    # No stop: Copilot does not say whether the agent was asking a question.
    "copilot": Adapter(
        {"sessionStart": "start", "postToolUse": "touch", "preCompact": "compact", "sessionEnd": "end"},
        _flat,
        hears=("start", "touch"),
    ),
    # opencode.js sends these. OpenCode cannot be held at a stop.
    "opencode": Adapter({name: moment for name, moment in _COMMON.items() if moment != "stop"}, _flat),
}
_MOMENTS = {name.lower(): moment for adapter in ADAPTERS.values() for name, moment in adapter.events.items()}
