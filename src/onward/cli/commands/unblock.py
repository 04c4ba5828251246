"""Make a blocked task pending again."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import changed_view, headline

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")


def run(project: Project, args: Args) -> Reply:
    from onward.project.budgeting import ask_for_more, budget_of

    task = project.unblock(args.id)
    if spent := budget_of(project, task).exhausted:
        view = [
            f"Unblocked {headline(task)}",
            f"Its budget is still spent: {spent}",
            f"Next: {ask_for_more(task)}",
        ]
        return Reply({"task": task}, view)
    return Reply({"task": task}, changed_view("Unblocked", task, waits=project.plan().waits(task)))
