"""Begin a task."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import changed_view

GROUP = "daily"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: the next ready task")
    parser.add_argument("--take", action="store_true", help="take it over from whoever started it")


def run(project: Project, args: Args) -> Reply:
    task = project.start(args.id, take=args.take)
    return Reply({"task": task}, changed_view("Started", task, *(f"Check: {check}" for check in task.checks)))
