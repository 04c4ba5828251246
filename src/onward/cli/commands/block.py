"""Set a task aside, with the reason."""

from onward.base.errors import UsageError
from onward.base.text import shell_word
from onward.cli import Reply
from onward.cli.options import add_reason
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.tasks import headline

GROUP = "tasks"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID")
    add_reason(parser)


def run(project: Project, args: Args) -> Reply:
    if not args.reason:
        raise UsageError("REASON is missing", f'run `onward block {shell_word(args.id)} "REASON"`')
    task = project.block(args.id, args.reason)
    return Reply({"task": task}, [f"Blocked {headline(task)}", "Next: onward brief"])
