"""The server, over standard input and output. Each call gets a thread and a `Project` of its own."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from itertools import count
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from onward import __version__
from onward.bank.layout import repository_root
from onward.base.errors import OnwardError, UsageError, did_you_mean
from onward.base.userdirs import project_key
from onward.mcp.tools import TOOLS
from onward.project import Project
from onward.views import error_view, plain

INSTRUCTIONS = (
    "Each tool is the `onward` command of its name. If you work in another git worktree, pass it as cwd."
)
_PROGRESS_SECONDS = 10
_ROOTS_SECONDS = 2

Context = ServerRequestContext[Any]


def serve(folder: str) -> None:
    async def call_tool(context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        folders = [*await _roots(context), folder]
        async with anyio.create_task_group() as group:
            group.start_soon(_show_life, context)
            text, is_error = await anyio.to_thread.run_sync(
                answer, folders, call.name, call.arguments or {}, abandon_on_cancel=True
            )
            group.cancel_scope.cancel()
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    server = Server(
        "onward",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
    )
    anyio.run(run)


def answer(folders: list[str], name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """A call's text, and whether it is an error. `folders` are where the client says it works, likeliest first."""
    place = []
    try:
        if name not in TOOLS:
            raise UsageError(f"{name} is not a tool.{did_you_mean(name, TOOLS)}", f"use {', '.join(TOOLS)}")
        given = TOOLS[name].checked(arguments)
        project = _checkout(folders, given.pop("cwd", ""))
        project.door, project.operation = "mcp", name
        place = [f"In {project.root}"]
        return plain([*place, *TOOLS[name].call(project, **given)]), False
    except OnwardError as error:
        return plain([*place, *error_view(error)]), True
    except (OSError, ValueError) as error:
        return plain([*place, f"error: {error}", f"fix: run `onward {name}` in a shell to learn more"]), True


def _checkout(folders: list[str], asked: str) -> Project:
    """A client that works in repositories is kept to those and their worktrees."""
    roots = {folder: root for folder in folders if (root := repository_root(folder))}
    project = Project(os.path.join(next(iter(roots), folders[0]), asked))
    if asked and roots and project_key(project.root) not in map(project_key, roots.values()):
        message = f"{asked} is not a checkout of the repository that this server was started in"
        raise OnwardError("other-repository", message, "use the `onward` command there")
    return project


async def _list_tools(context: Context, _: object) -> types.ListToolsResult:
    listed = [
        {"name": name, "description": tool.description, "inputSchema": tool.schema, "annotations": tool.hints}
        for name, tool in TOOLS.items()
    ]
    return types.ListToolsResult(tools=list(map(types.Tool.model_validate, listed)))


async def _roots(context: Context) -> list[str]:
    """Asked on each call, since an agent may move to a worktree. Newer protocol versions have no roots."""
    capabilities = context.session.client_capabilities
    if capabilities and capabilities.roots is not None:
        with anyio.move_on_after(_ROOTS_SECONDS), suppress(MCPError, ValueError):
            with warnings.catch_warnings(action="ignore"):
                asking = context.session.list_roots()
            found = (url2pathname(urlsplit(str(root.uri)).path) for root in (await asking).roots)
            return list(filter(os.path.isdir, found))
    return []


async def _show_life(context: Context) -> None:
    """Clients give up on a call that stays silent."""
    for seconds in count(_PROGRESS_SECONDS, _PROGRESS_SECONDS):
        await anyio.sleep(_PROGRESS_SECONDS)
        await context.session.report_progress(seconds, message="running checks")
