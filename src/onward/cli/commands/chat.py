"""Plan with a model that can only read, then run the plan once you confirm it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from onward.base.errors import UsageError
from onward.cli import Reply
from onward.cli.parsing import Args, Parser
from onward.cli.running import add_run_options, progress, project_at, run_options
from onward.project import Project
from onward.runner.options import MACHINES
from onward.views import plain

if TYPE_CHECKING:
    from onward.runner.chat import Offer

GROUP = "agents"


def configure(parser: Parser) -> None:
    parser.add_argument("folder", metavar="PROJECT", nargs="?", default=".", help="the project's folder")
    about = "the skill to follow; default: init with no bank, else propose"
    parser.add_argument("--operation", choices=("init", "propose", "reconcile"), help=about)
    parser.add_argument("--request", metavar="TEXT", help="your first message")
    add_run_options(parser, without=(MACHINES,))  # other machines see no plan that is not committed


def run(project: Project, args: Args) -> Reply:
    from onward.runner.chat import chat
    from onward.views.runs import report_view

    if not (place := project_at(project, args.folder)):
        raise UsageError(f"{args.folder} is not a folder", 'give a request with --request "TEXT"')
    with progress(is_live=False) as say:
        chatted = chat(
            place, _talk, operation=args.operation, request=args.request, say=say, **run_options(args)
        )
    if chatted.report:
        return Reply(chatted, report_view(chatted.report), chatted.report.exit_code)
    outcome = (
        "The plan was changed, and has no new task to run." if chatted.planned else "Nothing was written."
    )
    return Reply(chatted, [outcome, "Next: onward status"])


def _talk(words: str, offer: Offer | None) -> str:
    from onward.views.runs import offer_view

    question = "Type confirm to write and run this, or say what to change" if offer else "Answer"
    shown = plain([words, *(offer_view(offer) if offer else ()), f"{question}; an empty line leaves."])
    print(f"\n{shown}\n> ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()
