"""Keep the working tree under a name, or list the checkpoints."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table

GROUP = "proof"
_SHOWN = 20


def configure(parser: Parser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="leave out to list them")


def run(project: Project, args: Args) -> Reply:
    from onward.project.reverting import checkpoint, list_checkpoints

    if args.name not in (None, "list"):
        kept = checkpoint(project, args.name)
        return Reply(
            {"checkpoint": kept},
            [f"Kept {kept.name}; `onward revert {kept.name}` goes back.", "Next: onward next"],
        )
    saved = list_checkpoints(project)
    table = Table(("Name", "Made"), [(each.name, each.at) for each in saved[::-1][:_SHOWN]])
    rest = f"and {len(saved) - _SHOWN} older; --json lists all" if len(saved) > _SHOWN else ""
    ending = f"Next: onward revert {saved[-1].name}" if saved else "Next: onward checkpoint NAME"
    return Reply({"checkpoints": saved}, [table, rest, "Each started task is a checkpoint too.", ending])
