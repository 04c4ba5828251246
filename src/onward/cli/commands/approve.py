"""Approve a sign-off, a waiver or more tries, as a person at a terminal."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "proof"


def configure(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="a task or milestone")
    parser.add_argument(
        "--only", choices=("sign-off", "waiver", "budget"), help="default: all that it waits for"
    )
    parser.add_argument("--more", type=int, default=3, metavar="N", help="tries or review passes; default: 3")


def run(project: Project, args: Args) -> Reply:
    from onward.project.approving import approve

    approved = approve(project, args.id, only=args.only, more=args.more)
    return Reply(
        approved, [f"Approved for {approved.subject}: {', '.join(approved.kinds)}", f"Next: {approved.next}"]
    )
