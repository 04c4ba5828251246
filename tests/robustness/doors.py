"""Every way to read a project: commands, hooks, MCP tools and the explorer's pages."""

import shlex
from functools import partial

from robustness.table import READING
from robustness.world import deadline

from onward import OnwardError
from onward.mcp.tools import READS, TOOLS
from onward.project import Project
from onward.project.glance import Glance
from onward.views import plain
from onward.web.pages import PAGES, Request
from onward.web.site import render

HOOKS = {
    "SessionStart": {},
    "UserPromptSubmit": {"prompt": "How are the cart's totals kept in cents?"},
    "PostToolUse": {"tool_name": "Read", "tool_input": {"file_path": "cart.py"}},
    "Stop": {},
    "SessionEnd": {},
}
QUERIES = {
    "milestone": {"id": "M02"},
    "task": {"id": "M02.1"},
    "note": {"id": "cents"},
    "document": {"path": "onward/memory-bank/product.md"},
}


def doors(world):
    """By name, a function that reads and returns what it showed."""

    def command(line):
        return world.call(*shlex.split(line)).output

    def tool(name):
        try:
            with deadline():
                return plain(TOOLS[name].call(Project(world.root), *["totals"] * len(TOOLS[name].required)))
        except OnwardError as error:
            return error.message

    def page(name):
        with deadline():
            return render(name, Request(Glance(str(world.root)), QUERIES.get(name, {})))[1]

    return {
        **{line: partial(command, line) for line in READING},
        **{f"hook {name}": partial(world.hook, name, **details) for name, details in HOOKS.items()},
        **{f"mcp {name}": partial(tool, name) for name in TOOLS if TOOLS[name].hints == READS},
        **{f"page {name}": partial(page, name) for name in PAGES},
    }
