"""List tasks in priority order."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import list_view

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("--all", action="store_true", help="add the tasks of retired milestones")
    parser.add_argument("--milestone", metavar="ID", help="only this milestone")
    parser.add_argument("--state", action="append", default=[], help="only this state; repeatable")
    parser.add_argument("--limit", type=int, default=50, metavar="N", help="rows of text; JSON has all")


def run(project: Project, args: Args) -> Reply:
    tasks = project.list(all=args.all, milestone=args.milestone, states=args.state)
    problems = project.plan().problems()
    return Reply({"tasks": tasks, "problems": problems}, list_view(tasks, problems, max(args.limit, 1)))
