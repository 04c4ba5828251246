"""Add a task."""

from onward.cli import Reply
from onward.cli.options import add_task_parts, task_parts
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import headline

GROUP = "daily"


def configure(parser: Parser) -> None:
    parser.add_argument("title", metavar="TITLE")
    parser.add_argument("--milestone", metavar="ID", help="default: the one being worked on")
    add_task_parts(parser)


def run(project: Project, args: Args) -> Reply:
    task = project.add(args.title, milestone=args.milestone, **task_parts(args))
    return Reply({"task": task}, [f"Added {headline(task)}", "Next: onward brief"])
