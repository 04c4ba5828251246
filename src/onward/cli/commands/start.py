"""Begin a task."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import changed_view

GROUP = "daily"
_TERMS = {
    "scope": "Scope",
    "tests": "May change these tests",
    "metric": "Metric",
    "threshold": "Threshold",
    "rounds": "Rounds",
    "signoff": "A person must sign off",
}


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: the next ready task")
    parser.add_argument("--take", action="store_true", help="take it over from whoever started it")


def run(project: Project, args: Args) -> Reply:
    task = project.start(args.id, take=args.take)
    terms = [f"Check: {check}" for check in task.checks]
    terms += [f"{label}: {task.says(key)}" for key, label in _TERMS.items() if task.says(key)]
    return Reply({"task": task}, changed_view("Started", task, *terms))
