"""Keep one fact that the code cannot show."""

from onward.cli import Reply
from onward.cli.note_options import add_citations, text_of
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.notes import remembered_view

GROUP = "daily"

_LISTS = {
    "tag": ("TAG", "a word to find it by"),
    "path": ("GLOB", "files that it bears on"),
    "link": ("ID", "a related note, task, trace or file"),
    "source": ("ID", "the task, trace, file or URL that it came from"),
    "failure": ("SIGNATURE", "the failure that this lesson answers"),
}


def configure(parser: Parser) -> None:
    parser.add_argument("text", metavar="TEXT", help="the fact, or - to read it from standard input")
    parser.add_argument(
        "--kind", help="fact (the default), decision, lesson, directive, requirement or handoff"
    )
    add_citations(parser)
    parser.add_argument("--supersedes", metavar="ID", help="the note that this one replaces")
    parser.add_argument("--reason", default="", metavar="TEXT", help="why it is replaced")
    parser.add_argument("--private", action="store_true", help="keep it outside the checkout, for you alone")
    parser.add_argument("--user", action="store_true", help="keep it for you alone, in all your projects")
    parser.add_argument("--title", default="", help="default: the first line")
    parser.add_argument("--scope", default="", help="its subject; a scope has one active decision")
    parser.add_argument(
        "--check", default="", metavar="CMD", help="a requirement's command, which `verify` runs"
    )
    for name, (metavar, summary) in _LISTS.items():
        parser.add_argument(f"--{name}", action="append", default=[], metavar=metavar, help=summary)


def run(project: Project, args: Args) -> Reply:
    from onward.project.remembering import remember

    same = ("kind", "cite", "supersedes", "reason", "private", "user", "title", "scope", "check")
    kept = remember(
        project,
        text_of(args.text),
        **{name: getattr(args, name) for name in same},
        tags=args.tag,
        paths=args.path,
        links=args.link,
        sources=args.source,
        signatures=args.failure,
    )
    return Reply(kept, remembered_view(kept))
