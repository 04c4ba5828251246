"""See the inbox, plan, proof, memory and costs in a browser."""

import json

from onward.base.errors import UsageError
from onward.base.text import counted
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "tasks"


def configure(parser: Parser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--port", type=int, default=0, metavar="N", help="on 127.0.0.1; default: any free one"
    )
    either.add_argument("--export", metavar="FILE", help="write the plan as one HTML file instead")


def run(project: Project, args: Args) -> Reply:
    if not 0 <= args.port <= 65535:
        raise UsageError(f"{args.port} is no port", "give a number from 1 to 65535")
    if args.export == "":
        raise UsageError("--export needs a file's name", "write `--export plan.html`")
    project.plan()  # a missing bank is refused here, not in the browser
    if args.export:
        from onward.web.export import export

        made = export(project.start_folder, args.export)
        return Reply(made, [f"Wrote {made.path}: {counted(made.tasks, 'task')}, {made.bytes // 1000:,} kB"])
    from onward.web.server import serve

    def announce(url: str) -> None:
        said = f"{url}\nThe view is read-only, and the address is for you alone. Stop with Ctrl-C."
        print(json.dumps({"url": url}) if args.json else said, flush=True)

    serve(project.start_folder, args.port, announce)
    return Reply(None, [])
