"""Run a task's checks and, if they pass, close it."""

from onward.cli import Reply
from onward.cli.options import live_output
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.project.reading import next_command
from onward.views.proof import runs_view
from onward.views.tasks import headline

GROUP = "daily"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: your task in progress")


def run(project: Project, args: Args) -> Reply:
    done = project.done(args.id, echo=live_output(args))
    upcoming = f"Then: {headline(done.next)}" if done.next else "No other task is ready."
    ending = f"Next: {next_command(done.next, remaining=1)}"
    return Reply(done, [*runs_view(done.runs), f"Done: {headline(done.task)}", upcoming, ending])
