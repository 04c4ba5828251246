"""Show one task with its evidence."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import detail_view

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")


def run(project: Project, args: Args) -> Reply:
    detail = project.show(args.id)
    return Reply(detail, detail_view(detail))
