"""Say what to work on, how it is checked and what was tried."""

from onward.brief import DEFAULT_BUDGET
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "daily"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: your next task")
    parser.add_argument(
        "--budget", type=int, default=DEFAULT_BUDGET, metavar="CHARS", help="default: %(default)s"
    )


def run(project: Project, args: Args) -> Reply:
    brief = project.brief(args.id, budget=args.budget)
    return Reply(brief, [brief.text])
