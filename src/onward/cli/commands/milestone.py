"""Open, review or close a milestone."""

from onward.base.errors import UsageError
from onward.cli import Reply
from onward.cli.options import live_output
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views.milestones import closed_view, review_view

GROUP = "plan"


def configure(parser: Parser) -> None:
    verb = parser.verbs()
    new = verb("new", "open a milestone, last in priority")
    new.add_argument("title", metavar="TITLE")
    new.add_argument("--goal", metavar="TEXT")
    new.add_argument(
        "--acceptance", metavar="TEXT", help="`Check:` and `Sign-off:` clauses in it are enforced"
    )
    new.add_argument("--scope", action="append", metavar="TEXT", help="what it covers; repeatable")
    new.add_argument("--after", action="append", metavar="ID", help="a milestone to wait for; repeatable")
    new.add_argument("--lane", metavar="LETTER", help="the first letter of its ID; default: M")
    new.add_argument("--stage", metavar="ID")

    review = verb("review", "record one review pass or, with no option, say what to review")
    close = verb("close", "run a milestone's checks and retire it to the history")
    for each in (review, close):
        each.add_argument("id", metavar="ID", nargs="?", help="default: the one whose tasks are all closed")
    result = review.add_mutually_exclusive_group()
    result.add_argument("--clean", action="store_true", help="the pass found nothing")
    result.add_argument("--finding", action="append", metavar="'P1: TEXT'", help="P0 to P2 block; repeatable")
    review.add_argument("--note", default="", metavar="TEXT", help="kept with the pass")

    close.add_argument("--reviewed", action="store_true", help="also record a clean review pass")
    close.add_argument("--follow-up", action="append", metavar="TEXT", help="becomes a candidate direction")
    close.add_argument("--consolidated", default="", metavar="TEXT", help="the documents that took its facts")
    close.add_argument("--cancelled", action="store_true", help="withdraw it, with its open tasks")
    close.add_argument("--superseded-by", metavar="ID", help="withdraw it in favour of another")
    close.add_argument("--legacy", action="store_true", help="it was finished before reviews were recorded")
    close.add_argument("--reason", default="", metavar="TEXT", help="needed with the three above")


def run(project: Project, args: Args) -> Reply:
    return {"new": _new, "review": _review, "close": _close}[args.verb](project, args)


def _new(project: Project, args: Args) -> Reply:
    from onward.project.planning import new_milestone

    parts = {name: getattr(args, name) for name in ("lane", "goal", "acceptance", "scope", "after", "stage")}
    milestone = new_milestone(project, args.title, **parts)
    ending = f'Next: onward add "TITLE" --milestone {milestone.id} --check "COMMAND"'
    return Reply({"milestone": milestone}, [f"Opened {milestone.id} {milestone.title}", ending])


def _review(project: Project, args: Args) -> Reply:
    from onward.project.reviewing import review, review_state

    is_new = bool(args.clean or args.finding)
    if args.note and not is_new:
        raise UsageError("a note belongs to a pass", "add --clean or --finding")
    state = (
        review(project, args.id, args.finding or (), args.note) if is_new else review_state(project, args.id)
    )
    return Reply(state, review_view(state, is_new=is_new))


def _close(project: Project, args: Args) -> Reply:
    from onward.project.closing import close
    from onward.project.inbox import waived_in

    names = ("reviewed", "cancelled", "superseded_by", "legacy", "reason", "consolidated")
    options = {name: getattr(args, name) for name in names}
    closed = close(project, args.id, follow_ups=args.follow_up or (), echo=live_output(args), **options)
    return Reply(closed, closed_view(closed, waived_in(project, closed.milestone)))
