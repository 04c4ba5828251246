"""Run the checks of finished work again, and name what regressed."""

import os

from onward.base.text import some
from onward.cli import Reply
from onward.cli.options import live_output
from onward.cli.parsing import Args, Parser
from onward.project import Project
from onward.views import plain
from onward.views.github import without_commands
from onward.views.verify import github_annotations, junit, verify_view

GROUP = "proof"


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--since", metavar="REF", help="only this branch's work; fails on an unapproved waiver"
    )
    parser.add_argument(
        "--prove", action="store_true", help="record proof for claimed rows whose checks pass"
    )
    parser.add_argument("--junit", metavar="FILE", help="also write JUnit XML")
    parser.add_argument(
        "--github", action="store_true", help="print annotations; the default in GitHub Actions"
    )
    verb = parser.verbs(required=False)
    replace = verb("replace", "replace an outdated check of finished work")
    retire = verb("retire", "stop running an outdated check of finished work")
    for each in (replace, retire):
        each.add_argument("old", metavar="CMD")
        each.add_argument("--reason", required=True, metavar="TEXT")
        each.add_argument("--task", metavar="ID", help="only for this task or milestone")
    replace.add_argument("new", metavar="NEW")


def run(project: Project, args: Args) -> Reply:
    from onward.base.files import write_atomic
    from onward.project.verifying import verify

    if args.verb:
        return _replace(project, args)
    result = verify(project, since=args.since, prove=args.prove, echo=live_output(args))
    if args.junit:
        write_atomic(os.path.realpath(os.path.join(project.start_folder, args.junit)), junit(result))
    view = verify_view(result)
    if args.github or os.environ.get("GITHUB_ACTIONS") == "true":
        view = [*github_annotations(result), without_commands(plain(view))]
    return Reply(result, view, 0 if result.passed else 1)


def _replace(project: Project, args: Args) -> Reply:
    from onward.project.standing import replace_check

    replaced = replace_check(project, args.old, getattr(args, "new", None), args.reason, only=args.task)
    said = f"{'Replaced' if replaced.by else 'Retired'} the check for {some(replaced.subjects)}"
    return Reply(replaced, [f"{said}; this waits in the inbox for a person.", "Next: onward verify"])
