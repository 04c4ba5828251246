"""Serve the daily commands to an agent over MCP, on standard input and output."""

from onward.base.person import confirm
from onward.base.text import indent
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "setup"


def configure(parser: Parser) -> None:
    allow = parser.verbs(required=False)(
        "allow", "as a person, let the server run a task's uncommitted checks"
    )
    allow.add_argument("id", metavar="ID", nargs="?", help="default: your task in progress")


def run(project: Project, args: Args) -> Reply:
    if args.verb is None:
        from onward.mcp.server import serve

        serve(project.start_folder)
        return Reply(None, [])
    from onward.project import allowing

    if commands := allowing.unallowed(project, args.id):
        listed = indent("\n".join(commands))
        confirm(
            f"An agent may then run these over MCP, in this repository:\n{listed}",
            f"onward mcp allow {args.id or ''}".strip(),
        )
        allowing.allow(project, commands)
    return Reply(
        {"allowed": commands}, [f"Allowed: {command}" for command in commands] or ["Nothing to allow."]
    )
