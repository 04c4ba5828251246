"""List, add or move between the stages in which a product is delivered."""

from onward.base.text import clip
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table

GROUP = "plan"


def configure(parser: Parser) -> None:
    verb = parser.verbs(lists=True)
    add = verb("add", "add a stage after the others")
    add.add_argument("name", metavar="NAME")
    add.add_argument("--intent", required=True, metavar="TEXT", help="what the stage is to achieve")
    verb("enter", "make a stage the current one").add_argument("id", metavar="ID")
    verb("withdraw", "give a stage up; it stays listed").add_argument("id", metavar="ID")


def run(project: Project, args: Args) -> Reply:
    from onward.plan.proposal import Proposal, StagePlan
    from onward.project.planning import apply_part

    if args.verb == "add":
        apply_part(project, Proposal(stages=[StagePlan(args.name, intent=args.intent)]))
    elif args.verb:
        plan = StagePlan(id=args.id, current=args.verb == "enter", withdrawn=args.verb == "withdraw")
        apply_part(project, Proposal(stages=[plan]))
    stages = project.plan().outlook("stages")
    rows = [
        (each["id"], "current" * each["current"], each["name"], clip(each["intent"], 200)) for each in stages
    ]
    table = (
        Table(("Stage", "", "Name", "Intent"), rows)
        if rows
        else "No stages: the product is delivered as one."
    )
    return Reply({"stages": stages}, [table, "Next: onward status"])
