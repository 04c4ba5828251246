"""Report stale, oversized, duplicate, orphaned and unused notes."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.notes import tidy_view

GROUP = "memory"


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--apply", action="store_true", help="move orphaned and unused notes to the dormant store"
    )


def run(project: Project, args: Args) -> Reply:
    from onward.project.tidying import tidy

    tidied = tidy(project, apply=args.apply)
    return Reply(tidied, tidy_view(tidied))
