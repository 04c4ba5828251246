"""Keep a plan's shape to use again. With no verb, list the archetypes."""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table

GROUP = "plan"


def configure(parser: Parser) -> None:
    verb = parser.verbs(required=False)
    save = verb("save", "keep milestones, active or retired, as a proposal")
    save.add_argument("name", metavar="NAME")
    save.add_argument("milestones", metavar="ID", nargs="+")
    save.add_argument("--user", action="store_true", help="for all of your projects, outside this one")
    verb("show", "print one, to adapt and give to `onward plan show`").add_argument("name", metavar="NAME")


def run(project: Project, args: Args) -> Reply:
    from onward.project import archetypes

    if args.verb == "show":
        text = archetypes.archetype_text(project, args.name)
        return Reply({"text": text}, [text.rstrip(), "# Next: adapt a copy, then onward plan show FILE"])
    if args.verb == "save":
        saved = archetypes.save_archetype(project, args.name, args.milestones, user=args.user)
        return Reply(
            {"archetype": saved}, [f"Wrote {saved.path}", f"Next: onward archetype show {saved.name}"]
        )
    found = archetypes.archetypes(project)
    ending = f"show {found[0].name}" if found else "save NAME ID"
    table = Table(("Archetype", "Store", "File"), found) if found else "No archetypes."
    return Reply({"archetypes": found}, [table, f"Next: onward archetype {ending}"])
