"""Show or apply a proposal: a change of plan in one YAML or JSON file.

`onward guide proposals` gives the format.
"""

import sys

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "plan"


def configure(parser: Parser) -> None:
    verb = parser.verbs()
    for each in (
        verb("show", "check it and print the exact diff"),
        verb("apply", "write all of it or nothing"),
    ):
        each.add_argument("file", metavar="FILE", help="- for standard input")


def run(project: Project, args: Args) -> Reply:
    import shlex

    from onward.project import planning
    from onward.views.planning import applied_view, preview_view

    text = sys.stdin.buffer.read().decode(errors="surrogateescape") if args.file == "-" else None
    if args.verb == "show":
        planned = planning.show_file(project, args.file, text)
        return Reply(planned, preview_view(planned, f"onward plan apply {shlex.quote(args.file)}"))
    planned = planning.apply_file(project, args.file, text)
    return Reply(planned, applied_view(planned))
