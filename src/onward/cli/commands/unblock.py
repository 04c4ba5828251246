"""Make a blocked task pending again."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import changed_view

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")


def run(project: Project, args: Args) -> Reply:
    task = project.unblock(args.id)
    return Reply({"task": task}, changed_view("Unblocked", task))
