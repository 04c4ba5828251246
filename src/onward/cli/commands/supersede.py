"""Close a task in favour of another."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import withdrawn_view

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument("successor", metavar="SUCCESSOR", help="the ID of the task that replaces it")


def run(project: Project, args: Args) -> Reply:
    task = project.supersede(args.id, args.successor)
    return Reply({"task": task}, withdrawn_view("Superseded", project.show(task.id)))
