"""Name the task to work on, or what each task waits for."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import next_view

GROUP = "tasks"


def configure(parser: Parser) -> None:
    """No arguments."""


def run(project: Project, args: Args) -> Reply:
    upcoming = project.next()
    return Reply(upcoming, next_view(upcoming))
