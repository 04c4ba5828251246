"""Begin a task."""

from onward.cli import Reply
from onward.cli.options import live_output
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.project.proving import baseline
from onward.views.proof import started_view

GROUP = "daily"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: the next ready task")
    parser.add_argument("--take", action="store_true", help="take it over from whoever started it")
    parser.add_argument(
        "--baseline", action="store_true", help="run the checks now, to see which already fail"
    )


def run(project: Project, args: Args) -> Reply:
    task = project.start(args.id, take=args.take)
    runs = baseline(project, task, echo=live_output(args)) if args.baseline else []
    return Reply({"task": task, "runs": runs}, started_view(task, runs))
