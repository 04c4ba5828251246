"""List, add, promote or drop candidate directions: work that is noted but not planned."""

from onward.base.errors import UsageError
from onward.base.text import clip, some
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table

GROUP = "plan"
_ROWS = 50


def configure(parser: Parser) -> None:
    verb = parser.verbs(lists=True)
    add = verb("add", "note a direction for later")
    add.add_argument("direction", metavar="DIRECTION")
    add.add_argument("--reason", default="", metavar="TEXT", help="why it waits")
    add.add_argument("--trigger", default="", metavar="TEXT", help="what would make it worth planning")
    promote = verb("promote", "replace a candidate with a new milestone")
    for each in (promote, verb("drop", "take a candidate off the list")):
        each.add_argument("direction", metavar="DIRECTION", help="its text, or any unique part of it")
    promote.add_argument("--lane", metavar="LETTER", help="default: M")
    promote.add_argument("--goal", metavar="TEXT")
    promote.add_argument("--acceptance", metavar="TEXT", help="what must be true when it is done")


def run(project: Project, args: Args) -> Reply:
    from onward.plan.proposal import CandidatePlan, Proposal
    from onward.project.planning import apply_part, new_milestone

    if args.verb == "promote":
        said = {"lane": args.lane, "goal": args.goal, "acceptance": args.acceptance}
        new = new_milestone(project, "", promotes=_named(project, args.direction), **said)
        ending = f'Next: onward add "TITLE" --milestone {new.id} --check "COMMAND"'
        return Reply({"milestone": new}, [f"Opened {new.id} {new.title}", ending])
    if args.verb == "add":
        apply_part(project, Proposal(candidates=[CandidatePlan(args.direction, args.reason, args.trigger)]))
    elif args.verb == "drop":
        apply_part(project, Proposal(candidates=[CandidatePlan(_named(project, args.direction), drop=True)]))
    found = project.plan().outlook("candidates")
    rows = [
        [clip(each[key], 80) for key in ("direction", "why_deferred", "promotion")] for each in found[-_ROWS:]
    ]
    table = Table(("Direction", "Why deferred", "Trigger"), rows) if rows else "No candidates."
    rest = f"and {len(found) - _ROWS} earlier ones: add --json" * (len(found) > _ROWS)
    return Reply({"candidates": found}, [table, rest, "Next: onward status"])


def _named(project: Project, words: str) -> str:
    known = [each["direction"] for each in project.plan().outlook("candidates")]
    found = [each for each in known if words.lower() == each.lower()] or [
        each for each in known if words.lower() in each.lower()
    ]
    if len(found) > 1:
        raise UsageError(f'"{words}" could be {some(found)}', "type more of it")
    return str(found[0]) if found else words
