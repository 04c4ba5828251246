"""Work through several milestones in a set order, within a commit policy and grants.

With no verb, show the goal. `onward guide goals` gives the request's format.
"""

from onward.base.errors import OnwardError, UsageError
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "plan"


def configure(parser: Parser) -> None:
    verb = parser.verbs(required=False)
    suggest = verb("suggest", "write a draft request to suggested.txt")
    start = verb("start", "make `next` and `brief` follow a goal; default: the draft, else the whole plan")
    for each in (suggest, start):
        each.add_argument("milestones", metavar="ID", nargs="*", help="in order; `M03?` is conditional")
        each.add_argument("--priority", action="store_true", help="rank the milestones, with no strict order")
        each.add_argument(
            "--commit", choices=("none", "task", "milestone"), help="when to commit; default: none"
        )
    start.add_argument("--file", metavar="FILE", help="a request to start")
    verb("stop", "end the active goal and its approval")
    verb("approve", "as a person at a terminal, let the goal's grants count")
    may = verb("may", "say whether the goal allows an action; exit 0 only if it does")
    may.add_argument("action", metavar="ACTION", help="git.commit, git.push, cli.local, browser, sudo or ssh")
    may.add_argument(
        "scope", metavar="KEY=VALUE", nargs="*", help="such as remote=origin; repeat a key for a list"
    )
    may.add_argument("--milestone", metavar="ID", help="default: the goal's current one")
    may.add_argument("--executor", choices=("coordinator", "assigned-agent"), default="coordinator")


def run(project: Project, args: Args) -> Reply:
    from onward.project import goals
    from onward.views.goals import standing_view

    if args.verb == "may":
        return _may(project, args)
    if args.verb == "stop":
        stopped = goals.stop(project)
        return Reply(
            {"stopped": stopped},
            ["Stopped the goal." if stopped else "No goal is active.", "Next: onward status"],
        )
    if args.verb == "suggest":
        path = goals.suggest(project, args.milestones, priority=args.priority, commit=args.commit or "none")
        return Reply({"path": path}, [f"Wrote {path}. Agree it with the user.", "Next: onward goal start"])
    if args.verb == "start":
        goals.start(project, args.milestones, priority=args.priority, commit=args.commit, file=args.file)
    elif args.verb == "approve":
        _approve(project)
    standing = goals.standing(project)
    return Reply({"goal": standing}, standing_view(standing))


def _may(project: Project, args: Args) -> Reply:
    from onward.project import goals

    scope: dict[str, list[str]] = {}
    for key, _, value in (pair.partition("=") for pair in args.scope):
        if not value:
            raise UsageError(f"{key} has no value", "write each part of the scope as KEY=VALUE")
        scope.setdefault(key, []).append(value)
    decision = goals.may(project, args.action, args.milestone, scope, args.executor)
    ending = {"allowed": "go ahead", "ask": "ask the user", "denied": "do without it"}[decision.verdict]
    view = [f"{decision.verdict}: {decision.reason}", f"Next: {ending}"]
    return Reply(decision, view, int(decision.verdict != "allowed"))


def _approve(project: Project) -> None:
    from onward.base.person import confirm
    from onward.project import goals
    from onward.views.goals import grant_line

    if not (standing := goals.standing(project)):
        raise OnwardError("no-goal", "there is no goal to approve", "write one with `onward goal suggest`")
    goal = standing.goal
    shown = [
        f"{standing.path}, SHA-256 {standing.checksum}",
        f"Milestones: {', '.join(goal.order)}",
        f"Commit policy: {goal.commit_policy}",
        f"External changes: {', '.join(goal.external_mutations) or 'none'}",
        *map(grant_line, standing.grants),
    ]
    confirm("\n".join(shown), "onward goal approve")
    goals.approve(project, standing.checksum)
