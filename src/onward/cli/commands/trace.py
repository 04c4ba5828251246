"""Record how a decision is reached.

With no verb, list the traces. The steps are orient, inspect, decide, act, verify and report.
`verify` takes no text: Onward runs the checks.
Patterns add steps and rules for closing; the output of each command says what is still needed.
"""

from onward.base.text import shell_word
from onward.cli import Reply
from onward.cli.note_options import add_citations
from onward.cli.options import live_output
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import Table, View
from onward.views.notes import remembered_view, trace_view

GROUP = "memory"
_LISTED = 30


def configure(parser: Parser) -> None:
    from onward.memory.traces import ITERATIONS, PATTERNS, STEPS

    add = parser.verbs(lists=True)
    new = add("new", "open a trace")
    new.add_argument("objective", metavar="OBJECTIVE")
    new.add_argument("--task", metavar="ID", help="the task whose checks verify it; default: the project's")
    new.add_argument("--pattern", action="append", default=[], help=f"{', '.join(PATTERNS)}; repeatable")
    new.add_argument(
        "--iterations", type=int, default=ITERATIONS, metavar="N", help="rounds of act and verify"
    )
    log = add("log", "add a step")
    log.add_argument("id", metavar="ID")
    log.add_argument("step", metavar="STEP", help=", ".join(step for step in STEPS if step != "promote"))
    log.add_argument("text", nargs="?", default="", metavar="TEXT")
    log.add_argument("--confidence", type=float, metavar="N", help="of a classification, from 0 to 1")
    log.add_argument(
        "--local", action="store_true", help="this decision matters only here, and needs no note"
    )
    promote = add("promote", "keep its decision as a note")
    promote.add_argument("id", metavar="ID")
    promote.add_argument(
        "text", nargs="?", default="", metavar="TEXT", help="default: the decision's own words"
    )
    promote.add_argument("--scope", default="", help="its subject; a scope has one active decision")
    promote.add_argument("--supersedes", metavar="ID", help="the note that it replaces")
    add_citations(promote)
    close = add("close", "close it, if its rules hold and its checks pass")
    close.add_argument("id", metavar="ID")
    close.add_argument("report", nargs="?", default="", metavar="REPORT")
    close.add_argument("--blocked", action="store_true", help="give it up, with a report of why")


def run(project: Project, args: Args) -> Reply:
    from onward.project import tracing

    if not args.verb:
        found = sorted(tracing.read_traces(project)[0], key=lambda trace: trace.status != "open")
        rows = [(trace.id, trace.status, trace.title) for trace in found[:_LISTED]]
        rest = f"and {len(found) - _LISTED} more: add --json" if len(found) > _LISTED else ""
        listed: View = [Table(("Trace", "Status", "Objective"), rows), rest, "Next: onward show ID"]
        return Reply({"traces": found}, listed if found else ['Next: onward trace new "OBJECTIVE"'])
    if args.verb == "promote":
        kept = tracing.promote(
            project, args.id, args.text, scope=args.scope, cite=args.cite, supersedes=args.supersedes
        )
        return Reply(kept, [*remembered_view(kept)[:-1], f"Next: onward trace close {shell_word(args.id)}"])
    if args.verb == "new":
        traced = tracing.new_trace(
            project, args.objective, task=args.task, patterns=args.pattern, iterations=args.iterations
        )
    elif args.verb == "log":
        traced = tracing.log_step(
            project,
            args.id,
            args.step,
            args.text,
            confidence=args.confidence,
            local=args.local,
            echo=live_output(args),
        )
    else:
        traced = tracing.close_trace(
            project, args.id, args.report, blocked=args.blocked, echo=live_output(args)
        )
    return Reply(traced, trace_view(traced))
