"""Run your task's checks, or the project's, and close nothing."""

from onward.cli import Reply
from onward.cli.options import live_output
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.project.reading import next_command
from onward.views.proof import runs_view

GROUP = "proof"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: your task in progress, if you have one")


def run(project: Project, args: Args) -> Reply:
    checked = project.check(args.id, echo=live_output(args))
    ending = f"Next: {next_command(checked.task)}" if checked.task else ""
    return Reply(checked, [*runs_view(checked.runs), ending])
