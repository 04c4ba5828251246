"""Show or apply the patch that takes back a task, or goes back to a checkpoint."""

from onward.base.text import counted, some
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "proof"
_SHOWN = 6000  # characters of the patch


def configure(parser: Parser) -> None:
    parser.add_argument("name", metavar="TASK|CHECKPOINT", nargs="?", help="default: your task in progress")
    parser.add_argument("--path", action="append", default=[], metavar="GLOB", help="only these; repeatable")
    parser.add_argument(
        "--apply", action="store_true", help="change the files; without it, only show the patch"
    )


def run(project: Project, args: Args) -> Reply:
    from shlex import join

    from onward.project.reverting import revert

    result = revert(project, args.name, paths=args.path, apply=args.apply)
    files = f"{counted(len(result.paths), 'file')}: {some(result.paths, 20)}"
    if not result.paths:
        return Reply(result, [f"Nothing of {result.target} is left to revert.", "Next: onward next"])
    if result.undo:
        undo = f"`onward revert {result.undo} --apply` takes this back. No task's state was changed."
        return Reply(result, [f"Reverted {files}", undo, "Next: onward next"])
    cut = (
        "The patch goes on: see one file with --path, or all with --json."
        if len(result.patch) > _SHOWN
        else ""
    )
    again = join(["onward", "revert", result.target, *(f"--path={path}" for path in args.path), "--apply"])
    return Reply(
        result, [f"This would change {files}", result.patch[:_SHOWN].rstrip("\n"), cut, f"Next: {again}"]
    )
