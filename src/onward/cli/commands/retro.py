"""Look back on a milestone: attempts, time, waivers, regressions, usage and lessons."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "plan"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: the last one retired")


def run(project: Project, args: Args) -> Reply:
    from onward.project.retrospect import retro
    from onward.views.retro import retro_view

    found = retro(project, args.id)
    return Reply(found, retro_view(found))
