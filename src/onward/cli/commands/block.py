"""Set a task aside, with the reason."""

from onward.cli import Reply
from onward.cli.options import add_reason
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import headline

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")
    add_reason(parser)


def run(project: Project, args: Args) -> Reply:
    task = project.block(args.id, args.reason)
    return Reply({"task": task}, [f"Blocked {headline(task)}", "Next: onward brief"])
