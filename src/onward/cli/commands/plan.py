"""Show, apply or save a proposal: a change of plan in one YAML or JSON file.

`onward guide proposals` gives the format.
"""

import sys

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table

GROUP = "plan"


def configure(parser: Parser) -> None:
    verb = parser.verbs()
    for each in (
        verb("show", "check it and print the exact diff"),
        verb("apply", "write all of it or nothing"),
    ):
        each.add_argument("file", metavar="FILE", help="- for standard input")
    save = verb("save", "keep milestones, active or retired, as an archetype to use again")
    save.add_argument("name", metavar="NAME")
    save.add_argument("milestones", metavar="ID", nargs="+")
    save.add_argument("--user", action="store_true", help="for all of your projects, outside this one")
    verb("saved", "list the archetypes, or print one to adapt").add_argument(
        "name", metavar="NAME", nargs="?"
    )


def run(project: Project, args: Args) -> Reply:
    return (_proposal if args.verb in ("show", "apply") else _archetype)(project, args)


def _proposal(project: Project, args: Args) -> Reply:
    import shlex

    from onward.project import planning
    from onward.views.planning import applied_view, preview_view

    text = sys.stdin.buffer.read().decode(errors="surrogateescape") if args.file == "-" else None
    if args.verb == "show":
        planned = planning.show_file(project, args.file, text)
        return Reply(planned, preview_view(planned, f"onward plan apply {shlex.quote(args.file)}"))
    planned = planning.apply_file(project, args.file, text)
    return Reply(planned, applied_view(planned))


def _archetype(project: Project, args: Args) -> Reply:
    from onward.project import archetypes

    if args.verb == "save":
        saved = archetypes.save_archetype(project, args.name, args.milestones, user=args.user)
        return Reply({"archetype": saved}, [f"Wrote {saved.path}", f"Next: onward plan saved {saved.name}"])
    if args.name:
        text = archetypes.archetype_text(project, args.name)
        return Reply({"text": text}, [text.rstrip(), "# Next: adapt a copy, then onward plan show FILE"])
    found = archetypes.archetypes(project)
    ending = f"saved {found[0].name}" if found else "save NAME ID"
    table = Table(("Archetype", "Store", "File"), found) if found else "No archetypes."
    return Reply({"archetypes": found}, [table, f"Next: onward plan {ending}"])
