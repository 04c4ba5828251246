"""Keep your private and user-level notes in a private git remote."""

from onward.base.text import counted, some
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "memory"


def configure(parser: Parser) -> None:
    parser.add_argument("url", metavar="URL", nargs="?", help="the remote; default: the one last used")


def run(project: Project, args: Args) -> Reply:
    from onward.project.syncing import sync

    synced = sync(project, args.url)
    lines = [
        f"{each.store.capitalize()} notes: {counted(len(each.received), 'file')} changed here"
        + f"; pushed {each.branch}" * each.is_pushed
        for each in synced.stores
    ]
    conflicts = [path for each in synced.stores for path in each.conflicts]
    both = f"Edited on two machines, so the other wording is in: {some(conflicts, 10)}" * bool(conflicts)
    ending = "Next: join each pair into one note, then onward sync" if conflicts else "Next: onward brief"
    return Reply(synced, [*lines, *synced.remarks, both, ending])
