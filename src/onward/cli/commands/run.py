"""Let a worker do tasks unattended, sandboxed and checked."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.cli.running import add_run_options, progress, project_at, run_options
from onward.project import Project

GROUP = "agents"


def configure(parser: Parser) -> None:
    about = "tasks or milestones, or the project's folder; default: the active goal, else the whole plan"
    parser.add_argument("targets", metavar="ID", nargs="*", help=about)
    parser.add_argument("--resume", action="store_true", help="go on with this checkout's last run")
    parser.add_argument("--found", choices=("keep", "undo"), help="what to do with changes of unknown origin")
    add_run_options(parser)


def run(project: Project, args: Args) -> Reply:
    from onward.runner import loop
    from onward.views.runs import report_view

    if args.targets and (elsewhere := project_at(project, args.targets[0])):
        project, args.targets = elsewhere, args.targets[1:]
    with progress() as say:
        report = loop.run(
            project, args.targets, resume=args.resume, found=args.found, say=say, **run_options(args)
        )
    return Reply(report, report_view(report), report.exit_code)
