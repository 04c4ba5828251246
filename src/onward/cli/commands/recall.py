"""Search notes, documents, tasks and history."""

from onward.base.errors import UsageError
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.recall import DEFAULT_BUDGET, MIN_BUDGET, recalled_view

GROUP = "daily"


def configure(parser: Parser) -> None:
    parser.add_argument("query", metavar="QUERY", nargs="*", help="plain words; nothing in them is syntax")
    parser.add_argument("--limit", type=int, default=10, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--budget", type=int, default=DEFAULT_BUDGET, metavar="CHARS", help="of text; default: %(default)s"
    )
    parser.add_argument(
        "--kind", action="append", default=[], help="such as note, decision or task; repeatable"
    )
    parser.add_argument(
        "--all", action="store_true", help="add superseded and retired notes, and old wording"
    )
    parser.add_argument("--explain", action="store_true", help="show what each score is made of")


def run(project: Project, args: Args) -> Reply:
    from onward.project import recalling

    if args.budget < MIN_BUDGET:
        raise UsageError(f"a budget of {args.budget} holds nothing useful", f"give at least {MIN_BUDGET}")
    found = recalling.search(project, " ".join(args.query), args.limit, kinds=args.kind, all=args.all)
    return Reply(found, recalled_view(found, budget=args.budget, explain=args.explain))
