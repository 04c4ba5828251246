"""Score workers on scenarios with hidden checks, with and without Onward."""

import os

from onward.base.errors import UsageError
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.cli.running import add_run_options, progress, run_options
from onward.project import Project
from onward.runner.options import MACHINES, TASKS

GROUP = "agents"


def configure(parser: Parser) -> None:
    parser.add_argument("folder", metavar="FOLDER", nargs="?", help="of .toml files; default: Onward's own")
    about = "api:MODEL, claude[:MODEL], codex[:MODEL] or command:CMD; repeatable"
    parser.add_argument("--with", dest="workers", action="append", default=[], metavar="WORKER", help=about)
    parser.add_argument("--only", action="append", metavar="NAME", help="one scenario; repeatable")
    parser.add_argument("--mode", choices=("onward", "bare"), help="default: both")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="trials of each; default: 1")
    add_run_options(parser, without=(TASKS, MACHINES))


def run(project: Project, args: Args) -> Reply:
    from onward.runner.evaluation import MODES, evaluate
    from onward.runner.scenario import SHIPPED, read_scenarios
    from onward.views.runs import evaluation_view

    known = {
        each.name: each for each in read_scenarios(os.path.join(project.start_folder, args.folder or SHIPPED))
    }
    for name in set(args.only or ()) - known.keys():
        raise UsageError(f"there is no scenario {name}", f"choose from {', '.join(known)}")
    if not 0 < args.repeat <= 100:
        raise UsageError("--repeat must be from 1 to 100", "correct it")
    scenarios, modes = [known[name] for name in args.only or known], [args.mode] if args.mode else MODES
    with progress() as say:
        result = evaluate(
            scenarios, args.workers, modes=modes, repeat=args.repeat, say=say, **run_options(args)
        )
    return Reply(result, evaluation_view(result), 1 if result.stop else 0)
