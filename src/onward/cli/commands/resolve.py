"""Repair the conflicts that a merge, rebase or cherry-pick left in the bank."""

from onward.base.text import clip, shell_word, some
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
        *(f"Two milestones were {old}; one is now {new}" for old, new in resolved.renumbered.items()),
        f"Merged and staged: {some(resolved.merged, 10)}" if resolved.merged else "Nothing was merged.",
        f"The files as they were: {resolved.replaced}" if resolved.replaced else "",
        f"Left for you: {some(resolved.conflicts, 10)}" if resolved.conflicts else "",
    ]
    for milestone, path, rows in resolved.stranded:
        how = f"`git rm {shell_word(path)}`" if "memory-bank/" in path else f"take that side's {path}"
        view.append(f"One side retired {milestone} while the other changed it. To keep it retired: {how}")
        if rows:
            listed = some([f"{name} {clip(title, 60)}" for name, title in rows.items()], 20)
            view.append(f"  These rows need another milestone, with `onward add`: {listed}")
    return Reply(resolved, [*view, "Next: git status"], 1 if resolved.conflicts else 0)
