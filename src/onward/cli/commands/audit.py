"""Keep and read a local record of runs, task changes, checks, commits and token usage.

It is off until you enable it. With no verb, show its status.
"""

from onward.base.errors import UsageError
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "agents"
_MAX_LIMIT = 1_000_000


def configure(parser: Parser) -> None:
    verb = parser.verbs(required=False)
    enable = verb("enable", "start recording in this clone and its worktrees, or change the settings")
    enable.add_argument(
        "--capture", choices=("metadata", "relevant"), help="relevant also keeps prompts, replies and reasons"
    )
    enable.add_argument("--keep-days", metavar="N", type=int, help="expire older records; 0 keeps them all")
    verb("disable", "stop recording, and keep what was recorded")
    verb("status", "show the settings, the size and the coverage")
    runs = verb("runs", "list commands, sessions and unattended runs, newest first")
    events = verb("events", "list what happened, newest first")
    events.add_argument("--kind", default="", help="such as transition, check, commit or gap")
    usage = verb("usage", "add up tokens and cost")
    usage.add_argument("--by", choices=("task", "day", "model", "run"), default="task")
    export = verb("export", "write runs, events and usage to a new file of JSON lines")
    for each in (runs, events, usage, export):
        each.add_argument("--since", metavar="TIME", default="", help="a date or time in UTC, 12h or 7d")
        each.add_argument("--task", metavar="ID", default="", help="a task or a milestone")
        each.add_argument("--run", metavar="ID", default="", help="any unique end of a run's ID")
    for each in (runs, events):
        each.add_argument("--limit", metavar="N", type=int, default=20, help="default: 20")
    for each in (events, export):
        each.add_argument("--content", action="store_true", help="include the text of messages")
    purge = verb("purge", "erase the text of messages for good, and leave a tombstone")
    purge.add_argument("ids", metavar="EVENT", nargs="*")
    purge.add_argument("--all", action="store_true", help="every message")
    purge.add_argument("--reason", required=True, help="kept with the tombstone")
    backup = verb("backup", "copy the database to a new file")
    restore = verb("restore", "add what a backup has and the database lacks")
    for each in (export, backup, restore):
        each.add_argument("file", metavar="FILE")


def run(project: Project, args: Args) -> Reply:
    from onward.base.text import counted
    from onward.project import auditing
    from onward.views.audit import status_view

    if args.verb == "enable":
        status = auditing.enable(project, capture=args.capture, keep_days=args.keep_days)
    elif args.verb == "disable":
        status = auditing.disable(project)
    elif args.verb == "restore":
        restored = auditing.restore(project, args.file)
        aside = f"The damaged database is now {restored.set_aside}" * bool(restored.set_aside)
        return Reply(
            restored, [f"Restored {counted(restored.events, 'event')}.", aside, "Next: onward audit"]
        )
    elif args.verb == "purge":
        purged = auditing.purge(project, args.ids, args.reason, everything=args.all)
        said = f"Erased {counted(len(purged), 'message')}. Backups, exports and the bank's files keep theirs."
        return Reply({"purged": purged}, [said, "Next: onward audit events"])
    else:
        auditing.catch_up(project)
        if args.verb not in (None, "status"):
            return _read(project, args)
        status = auditing.status(project)
    return Reply(status, status_view(status), int(bool(status.problem) and args.verb != "disable"))


def _read(project: Project, args: Args) -> Reply:
    from onward.project import auditing
    from onward.views import audit as views

    if args.verb == "backup":
        path = auditing.backup(project, args.file)
        return Reply({"path": path}, [f"Wrote {path}.", "Next: onward audit"])
    wanted = {"since": args.since, "task": args.task, "run": args.run}
    if args.verb == "export":
        lines = auditing.export(project, args.file, content=args.content, **wanted)
        return Reply({"path": args.file, "lines": lines}, [f"Wrote {args.file}.", "Next: onward audit"])
    if args.verb == "usage":
        spending = auditing.usage(project, by=args.by, **wanted)
        return Reply(spending, views.usage_view(spending))
    if not 0 < (limit := args.limit) <= _MAX_LIMIT:
        raise UsageError(f"--limit must be from 1 to {_MAX_LIMIT}", "for more, use `onward audit export`")
    if args.verb == "runs":
        runs = auditing.runs(project, limit=limit + 1, **wanted)
        more = len(runs) > limit
        return Reply({"runs": runs[:limit], "more": more}, views.runs_view(runs[:limit], more))
    events = auditing.events(project, kind=args.kind, limit=limit + 1, content=args.content, **wanted)
    more = len(events) > limit
    return Reply({"events": events[:limit], "more": more}, views.events_view(events[:limit], more))
