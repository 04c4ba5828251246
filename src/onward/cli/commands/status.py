"""Show progress, and any problem in the bank."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import status_view

GROUP = "tasks"


def configure(parser: Parser) -> None:
    """No arguments."""


def run(project: Project, args: Args) -> Reply:
    status = project.status()
    return Reply(status, status_view(status))
