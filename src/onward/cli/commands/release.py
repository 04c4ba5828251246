"""Give up a started task, or end another worktree's claim on it."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import changed_view

GROUP = "agents"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: your task in progress")


def run(project: Project, args: Args) -> Reply:
    from onward.project.claiming import release

    released = release(project, args.id)
    return Reply(released, changed_view("Released", released.task, f"It was with {released.holder}."))
