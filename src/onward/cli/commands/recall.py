"""Search notes, documents, tasks and history."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from onward.base.errors import UsageError
from onward.base.text import counted
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.recall import DEFAULT_BUDGET, MIN_BUDGET, evaluation_view, recalled_view

GROUP = "daily"
_WORTH_A_BAR = 20  # passages


def configure(parser: Parser) -> None:
    parser.add_argument("query", metavar="QUERY", nargs="*", help="plain words; nothing in them is syntax")
    parser.add_argument("--limit", type=int, metavar="N", help="default: 10, and 5 with --eval")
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
    parser.add_argument("--keywords", action="store_true", help="do not use the embedding model")
    parser.add_argument("--embed", action="store_true", help="fetch the model for onward[semantic], once")
    parser.add_argument("--model", metavar="NAME", help="with --embed: a Hugging Face name or a folder")
    parser.add_argument("--eval", metavar="FILE", help="measure recall on cases with known answers")


def run(project: Project, args: Args) -> Reply:
    from onward.project import recalling

    query, semantic = " ".join(args.query), False if args.keywords else None
    if args.budget < MIN_BUDGET:
        raise UsageError(f"a budget of {args.budget} holds nothing useful", f"give at least {MIN_BUDGET}")
    if args.model and not args.embed:
        raise UsageError("--model goes with --embed", "add --embed")
    if args.eval and (query or args.kind or args.all):
        raise UsageError("--eval takes its queries from the file", "give no QUERY, --kind or --all")
    with _progress() as progress:
        if args.embed:
            count = recalling.embed(project, args.model, progress=progress)
            if not query and not args.eval:
                said = f"Embedded {counted(count, 'passage')}. `recall` now searches by meaning too."
                return Reply({"embedded": count}, [said, 'Next: onward recall "QUERY"'])
        if args.eval:
            from onward.project.evaluating_recall import DEFAULT_K, evaluate_recall

            k = DEFAULT_K if args.limit is None else args.limit
            result = evaluate_recall(project, args.eval, k, semantic=semantic, progress=progress)
            return Reply(result, evaluation_view(result))
        limit = 10 if args.limit is None else args.limit
        found = recalling.search(
            project, query, limit, kinds=args.kind, all=args.all, semantic=semantic, progress=progress
        )
    return Reply(found, recalled_view(found, budget=args.budget, explain=args.explain))


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal and one line elsewhere, both on standard error, and only for a long job."""
    bar = None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if done == 1 and total >= _WORTH_A_BAR and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task("Embedding", total=total)
        elif done == 1 and total >= _WORTH_A_BAR:
            print(f"Embedding {total:,} passages; an interrupted run resumes", file=sys.stderr, flush=True)
        if bar:
            bar.update(bar.task_ids[-1], completed=done)

    with ExitStack() as stack:
        yield show
