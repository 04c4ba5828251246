"""Change a task's title, checks, dependencies, scope or note.

Each option replaces the old value. An empty one, such as --after "", removes it.
"""

from onward.cli import Reply
from onward.cli.options import add_task_parts, task_parts
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.project.reading import named_or_current
from onward.views.tasks import changed_view

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: your task in progress")
    parser.add_argument("--title", metavar="TITLE")
    add_task_parts(parser)


def run(project: Project, args: Args) -> Reply:
    name = args.id or named_or_current(project, None, "edit").id
    task = project.edit(name, title=args.title, **task_parts(args))
    is_pinned = task.state == "in_progress" and task_parts(args).keys() - {"note", "after"}
    pinned = (
        "It is in progress, so the guards still hold it to the checks, scope and tests that `start` pinned. "
        'An added check counts; anything looser needs `onward done --waive "REASON"`.'
    )
    view = changed_view("Edited", task, pinned if is_pinned else "", waits=project.plan().waits(task))
    return Reply({"task": task}, view)
