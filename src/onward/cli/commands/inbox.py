"""List what needs a person."""

from onward.base.text import clip, one_line
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "proof"
_SHOWN = 20


def configure(parser: Parser) -> None:
    parser.add_argument("--all", action="store_true", help=f"list more than the first {_SHOWN}, uncut")


def run(project: Project, args: Args) -> Reply:
    from onward.project.inbox import inbox

    items, lines = inbox(project), []
    for item in items if args.all else items[:_SHOWN]:
        text = one_line(item.text)
        lines += [f"{item.kind}: {item.subject} {text if args.all else clip(text, 240)}", f"  {item.command}"]
    if len(items) > _SHOWN and not args.all:
        lines.append(f"and {len(items) - _SHOWN} more: `onward inbox --all`")
    ending = f"Next: {items[0].command if items else 'onward next'}"
    return Reply({"items": items}, [*(lines or ["Nothing needs a person."]), ending])
