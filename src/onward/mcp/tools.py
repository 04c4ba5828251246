"""The tools. Approvals, waivers and grants are for people and shells, and are never among them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from onward.base.errors import UsageError, did_you_mean
from onward.project import Project, allowing, recalling, remembering
from onward.views import View
from onward.views.notes import remembered_view
from onward.views.proof import checked_view, done_view, started_view
from onward.views.recall import recalled_view
from onward.views.tasks import headline

MAX_CHARACTERS = 1_000_000
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_TEXTS = {"type": "array", "items": _TEXT}
_KINDS = _TEXT | {"enum": ["fact", "decision", "lesson", "directive", "handoff"]}

# A check can do whatever the project's tests do, so the tools that run one claim nothing.
READS = {"readOnlyHint": True, "openWorldHint": False}
WRITES = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
RUNS = {"readOnlyHint": False}


class Tool(NamedTuple):
    call: Callable[..., View]
    description: str
    hints: dict[str, bool]
    inputs: dict[str, Any]
    required: tuple[str, ...] = ()

    @property
    def schema(self) -> dict[str, Any]:
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": self.inputs | {"cwd": _TEXT}} | required

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments less those that are null, which models send for "not given"."""
        from jsonschema import Draft202012Validator

        given = {name: value for name, value in arguments.items() if value is not None}
        known = self.schema["properties"]
        for name in given.keys() - known.keys():
            raise UsageError(f"{name} is not an input.{did_you_mean(name, known)}", f"use {', '.join(known)}")
        if len(str(given)) > MAX_CHARACTERS:
            raise UsageError(f"the input has more than {MAX_CHARACTERS:,} characters", "shorten it")
        for error in Draft202012Validator(self.schema).iter_errors(given):
            raise UsageError(": ".join([*map(str, error.path), error.message]), "correct the input")
        return given


def _brief(project: Project, id: str | None = None) -> View:
    return [project.brief(id).text]


def _recall(project: Project, query: str) -> View:
    return recalled_view(recalling.search(project, query))


def _remember(project: Project, text: str, **options: Any) -> View:
    if options.get("kind") == "handoff":
        from onward.project.handing import handoff

        return [f"Saved {handoff(project, text, private=options.get('private', False)).path}"]
    return remembered_view(remembering.remember(project, text, **options))


def _add(project: Project, title: str, **parts: Any) -> View:
    return [f"Added {headline(project.add(title, **parts))}", "Next: onward brief"]


def _start(project: Project, id: str | None = None) -> View:
    return started_view(project.start(id))


def _check(project: Project, id: str | None = None) -> View:
    allowing.restrict(project, id)
    return checked_view(project.check(id))


def _done(project: Project, id: str | None = None) -> View:
    allowing.restrict(project, id)
    return done_view(project.done(id))


def _block(project: Project, id: str, reason: str) -> View:
    return [f"Blocked {headline(project.block(id, reason))}", "Next: onward brief"]


TOOLS = {
    "brief": Tool(
        _brief, "What to work on, how it is checked and what was tried. Call first.", READS, {"id": _TEXT}
    ),
    "recall": Tool(
        _recall, "Search the project's notes, decisions and docs.", READS, {"query": _TEXT}, ("query",)
    ),
    "remember": Tool(
        _remember,
        "Save one fact that the code cannot show. cite: PATH or PATH::SYMBOL. A directive is a standing order.",
        WRITES,
        {"text": _TEXT, "kind": _KINDS, "cite": _TEXTS, "supersedes": _TEXT, "private": _FLAG},
        ("text",),
    ),
    "add": Tool(
        _add,
        "Add a task. checks: commands that must pass. after: task IDs. scope: globs.",
        WRITES,
        {"title": _TEXT, "checks": _TEXTS, "after": _TEXTS, "scope": _TEXTS, "milestone": _TEXT},
        ("title",),
    ),
    "start": Tool(_start, "Begin a task, by default the next.", WRITES, {"id": _TEXT}),
    "check": Tool(_check, "Run a task's check commands and close nothing.", RUNS, {"id": _TEXT}),
    "done": Tool(_done, "Run a task's check commands and, if they pass, close it.", RUNS, {"id": _TEXT}),
    "block": Tool(_block, "Set a task aside.", WRITES, {"id": _TEXT, "reason": _TEXT}, ("id", "reason")),
}
