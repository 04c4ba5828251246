"""Find definitions, callers and what a change may break."""

import sys

from onward.base.errors import UsageError
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "memory"
_MIN_BUDGET = 300


def configure(parser: Parser) -> None:
    verb = parser.verbs()
    find = verb("find", "show where a name is defined")
    callers = verb("callers", "show where a function or type is called")
    for each in (find, callers):
        each.add_argument("name", metavar="NAME", help="such as total, Cart.total or cart.py::Cart.total")
    impact = verb("impact", "show the dependants, tests and notes of files, symbols or the current diff")
    impact.add_argument("targets", nargs="*", metavar="PATH|NAME", help="default: what is not committed")
    impact.add_argument("--since", metavar="REF", help="take the diff from where this branch forked")
    for each in (find, callers, impact):
        each.add_argument("--limit", type=int, default=20, metavar="N", help="rows of text; JSON has all")
    outline = verb("map", "outline the most used files, or draw how folders depend on each other")
    outline.add_argument("folder", nargs="?", metavar="PATH", help="only this folder or file")
    outline.add_argument("--budget", type=int, default=4000, metavar="CHARS", help="default: 4000")
    outline.add_argument("--mermaid", action="store_true", help="print the diagram instead")


def run(project: Project, args: Args) -> Reply:
    from onward.project import coding
    from onward.views import code as views

    if args.verb == "map":
        if args.budget < _MIN_BUDGET:
            raise UsageError(f"a map needs a budget of at least {_MIN_BUDGET}", "raise --budget")
        budget, diagram = args.budget - views.MAP_FRAME, args.mermaid or args.json
        drawn = coding.code_map(project, args.folder, budget=budget, diagram=diagram, progress=_progress)
        return Reply(drawn, [drawn.mermaid] if args.mermaid else views.map_view(drawn))
    limit = max(args.limit, 1)
    if args.verb == "find":
        found = coding.find(project, args.name, progress=_progress)
        return Reply(found, views.found_view(args.name, found, limit))
    if args.verb == "callers":
        calls = coding.callers(project, args.name, progress=_progress)
        return Reply(calls, views.callers_view(calls, limit))
    impact = coding.impact(project, args.targets, since=args.since, progress=_progress)
    return Reply(impact, views.impact_view(impact, limit))


def _progress(done: int, total: int) -> None:
    """A counter that clears itself for a person; one line for a program."""
    if sys.stderr.isatty():
        line = f"Reading source files: {done:,} of {total:,}" if done < total else ""
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
    elif done == 1:
        print(f"Reading {total:,} source files...", file=sys.stderr, flush=True)
