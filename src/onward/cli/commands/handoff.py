"""Write what the next agent needs, for its brief."""

from onward.cli import Reply
from onward.cli.note_options import text_of
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "memory"


def configure(parser: Parser) -> None:
    summary = "what was tried and what comes next, or - for standard input; Onward adds the state of the work"
    parser.add_argument("text", nargs="?", default="", metavar="TEXT", help=summary)
    parser.add_argument("--private", action="store_true", help="keep it outside the checkout")


def run(project: Project, args: Args) -> Reply:
    from onward.project.handing import handoff

    note = handoff(project, text_of(args.text), private=args.private)
    return Reply({"note": note}, [f"Kept the handoff in {note.path}", "Next: onward brief"])
