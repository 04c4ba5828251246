"""Keep a numbered, frozen snapshot of each real change of direction.

With no verb, list them. It exits 1 if a frozen one was edited.
"""

from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table, View

GROUP = "plan"


def configure(parser: Parser) -> None:
    verb = parser.verbs(lists=True)
    new = verb("new", "start the next pair of files")
    new.add_argument("--prompt", default="", metavar="TEXT", help="the new intent")
    new.add_argument("--result", default="", metavar="TEXT", help="the state reached")
    verb("freeze", "seal the latest pair")


def run(project: Project, args: Args) -> Reply:
    from onward.project import evolution

    if args.verb == "new":
        evolution.new_snapshot(project, args.prompt, args.result)
    elif args.verb == "freeze":
        evolution.freeze_snapshot(project)
    found = evolution.snapshots(project)
    rows = [(f"v{each.number}", each.state, ", ".join(each.paths)) for each in found]
    states = {each.state for each in found}
    view: View = [
        Table(("Snapshot", "State", "Files"), rows) if rows else "No snapshots.",
        "Restore what was edited from git, and put the change in a new snapshot." * ("edited" in states),
        "Next: onward evolution freeze" if "draft" in states else "Next: onward status",
    ]
    return Reply({"snapshots": found}, view, int("edited" in states and not args.verb))
