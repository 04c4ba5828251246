"""Run a task's checks and, if they pass, close it."""

from onward.cli import Reply
from onward.cli.options import live_output
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.proof import done_view

GROUP = "daily"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: your task in progress")
    parser.add_argument("--waive", metavar="REASON", help="override the guards, for a person to review")
    parser.add_argument("--wait", type=float, default=0, metavar="SECONDS", help="wait for detached checks")


def run(project: Project, args: Args) -> Reply:
    done = project.done(args.id, echo=live_output(args), waive=args.waive, wait=args.wait)
    return Reply(done, done_view(done))
