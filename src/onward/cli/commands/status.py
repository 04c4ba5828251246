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
    view = list(status_view(status))
    if status.in_progress or status.claims:
        from onward.runner.unfinished import unfinished_run

        if run := unfinished_run(project):
            view[-1:] = [f"An unattended run {run[1]}.", "Next: onward run --resume"]
    return Reply(status, view)
