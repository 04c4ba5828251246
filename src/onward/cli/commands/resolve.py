"""Repair the conflicts that a merge, rebase or cherry-pick left in the bank."""

from onward.base.text import some
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

GROUP = "agents"


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--driver",
        nargs=4,
        metavar="FILE",
        help="act as git's merge driver, given base, ours, theirs and path",
    )


def run(project: Project, args: Args) -> Reply:
    from onward.project.resolving import merge_files, resolve

    if args.driver:
        is_clean = merge_files(*args.driver)
        return Reply({"clean": is_clean}, [], 0 if is_clean else 1)
    resolved = resolve(project)
    view = [
        *(f"Renumbered {old} of the unmerged side to {new}" for old, new in resolved.renumbered.items()),
        f"Merged and staged: {some(resolved.merged, 10)}" if resolved.merged else "Nothing was merged.",
        f"The files as they were: {resolved.replaced}" if resolved.replaced else "",
        f"Left for you: {some(resolved.conflicts, 10)}" if resolved.conflicts else "",
        "Next: git status",
    ]
    return Reply(resolved, view, 1 if resolved.conflicts else 0)
