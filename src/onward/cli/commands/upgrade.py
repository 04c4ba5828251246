"""Preview bringing an older bank up to today's layout; write with --apply.

Plans, IDs, counters, local rules and history are kept. After an interruption, run it again.
"""

from onward.base.text import indent
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "setup"
_MOVES = 30


def configure(parser: Parser) -> None:
    parser.add_argument("--apply", action="store_true", help="write the changes, or finish writing them")


def run(project: Project, args: Args) -> Reply:
    from onward.project.upgrading import upgrade
    from onward.views.planning import diff_view

    done = upgrade(project, apply=args.apply)
    if not done.steps:
        return Reply(done, ["The bank is up to date.", "Next: onward brief"])
    if done.applied:
        return Reply(done, ["Done, and not committed:", indent("\n".join(done.steps)), "Next: onward lint"])
    moves = [f"  {source} -> {target}" for source, target in done.moves[-_MOVES:]]
    rest = f"  and {len(done.moves) - _MOVES} more: add --json" * (len(done.moves) > _MOVES)
    return Reply(done, [*done.steps, *moves, rest, *diff_view(done.diff), "Next: onward upgrade --apply"])
