"""Bring in another tool's tasks and memory.

With no arguments, list what is here to import. Nothing is written without --apply.
"""

from collections import Counter

from onward.base.text import counted, indent, labelled
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "setup"
_SHOWN = 8


def configure(parser: Parser) -> None:
    parser.add_argument("format", metavar="FORMAT", nargs="?", help="such as beads, backlog-md or adr")
    parser.add_argument(
        "path", metavar="PATH", nargs="?", help="the source's folder; default: its usual place"
    )
    parser.add_argument("--apply", action="store_true", help="write it")
    parser.add_argument("--shared", action="store_true", help="put claude-memory in the repository")


def run(project: Project, args: Args) -> Reply:
    from shlex import join

    from onward.importers import FORMATS, find_sources, import_from

    if not args.format:
        found = find_sources(project)
        commands = "\n".join(join(["onward", "import", *each]) for each in found)
        none = f"Nothing to import was found. The formats: {', '.join(FORMATS)}."
        return Reply({"sources": found}, [f"Preview each with:\n{indent(commands)}" if found else none])
    done = import_from(project, args.format, args.path, apply=args.apply, shared=args.shared)
    names = {"completed": "claimed", "in_progress": "in progress"}
    states = ", ".join(f"{count} {names.get(state, state)}" for state, count in done.tasks.items())
    tasks = counted(sum(done.tasks.values()), "task") + f" ({states})" * bool(states)
    notes = counted(done.notes, "private note" if done.store == "private" else "note")
    skipped = [entry for entry in done.items if not entry.became]
    before = Counter(entry.why.startswith("was imported before") for entry in skipped)
    reasons = [f"{entry.place} {entry.why}" for entry in skipped if not entry.why.startswith("was imported")]
    again = join(["onward", "import", args.format, *filter(None, [args.path]), *["--shared"] * args.shared])
    view = [
        f"{'Imported' if done.applied else 'Would import'} {tasks} and {notes}.",
        f"{counted(before[True], 'item')} imported before." if before[True] else "",
        labelled("Skipped", reasons, _SHOWN),
        labelled("Remarks", done.remarks, _SHOWN),
        f"Next: {again} --apply" if done.new and not done.applied else "Next: onward brief",
    ]
    return Reply(done, view)
