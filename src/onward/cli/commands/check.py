"""Run your task's checks, or the project's, and close nothing."""

from onward.cli import Reply
from onward.cli.options import live_output
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.proof import checked_view

GROUP = "proof"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: your task in progress, if you have one")
    parser.add_argument("--detach", action="store_true", help="return at once; `done` picks up the result")


def run(project: Project, args: Args) -> Reply:
    if args.detach:
        from onward.project.detaching import detach

        began = detach(project, args.id)
        running = f"The checks of {began.task.id} run in process {began.pid}. Change no file meanwhile."
        return Reply(began, [running, f"Next: onward done {began.task.id} --wait 100"])
    checked = project.check(args.id, echo=live_output(args))
    return Reply(checked, checked_view(checked), int(bool(checked.findings)))
