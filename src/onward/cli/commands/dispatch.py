"""Hand waves of tasks to subagents, and accept their work.

With no verb, this shows the waves and changes nothing.
"""

import argparse

from onward.cli import Reply
from onward.cli.options import live_output
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "agents"


def configure(parser: Parser) -> None:
    add, unset = parser.verbs(required=False), argparse.SUPPRESS
    for each in (parser, add("send", "start the first wave, and print a prompt for each subagent")):
        each.add_argument("--worktrees", action="store_true", default=unset, help="give each task a worktree")
        each.add_argument(
            "--limit", type=int, default=unset, metavar="N", help="tasks out at once (default: 4)"
        )
    parser.set_defaults(worktrees=False, limit=4)
    add("brief", "print all that a task's subagent needs").add_argument("id", metavar="ID")
    report = add("report", "as a subagent, record your result")
    report.add_argument("id", metavar="ID")
    report.add_argument("outcome", metavar="OUTCOME", help="done, concerns, needs-context or blocked")
    report.add_argument("said", metavar="TEXT", nargs="?", default="")
    report.add_argument("--note", action="append", default=[], metavar="FACT", help="suggest one; repeatable")
    accept = add("accept", "check reported work here and close it, or block it")
    accept.add_argument("id", metavar="ID")
    about = "keep the suggested note with this number; repeatable"
    accept.add_argument("--keep", action="append", type=int, default=[], metavar="NOTE", help=about)
    accept.add_argument("--waive", metavar="REASON", help="override the guards, for a person to review")
    sweep = add("sweep", "list the reports and what is still out, and remove spare worktrees")
    sweep.add_argument("--release", action="store_true", help="make tasks with no report pending again")


def run(project: Project, args: Args) -> Reply:
    import shlex

    from onward.project import dispatching
    from onward.views import dispatch as views

    if args.verb == "send":
        sent = dispatching.send(project, worktrees=args.worktrees, limit=args.limit)
        return Reply({"sent": sent}, views.sent_view(sent, shlex.quote(project.start_folder)))
    if args.verb == "brief":
        assignment = dispatching.assignment(project, args.id)
        return Reply(assignment, [assignment.brief])
    if args.verb == "report":
        out = dispatching.report(project, args.id, args.outcome, args.said, args.note)
        return Reply(out, [f"Recorded {out.outcome} for {out.task.id}.", "Next: end your turn"])
    if args.verb == "accept":
        accepted = dispatching.accept(
            project, args.id, keep=args.keep, waive=args.waive, echo=live_output(args)
        )
        return Reply(accepted, views.accepted_view(accepted))
    if args.verb == "sweep":
        swept = dispatching.sweep(project, release=args.release)
        return Reply(swept, views.swept_view(swept))
    waves = dispatching.waves(project, worktrees=args.worktrees, limit=args.limit)
    options = " --worktrees" * args.worktrees + f" --limit {args.limit}" * (args.limit != dispatching.WIDTH)
    return Reply({"waves": waves}, views.waves_view(waves, options))
