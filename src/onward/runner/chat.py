"""Planning with a model that can only read. Nothing is written until a person confirms it."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import resources
from typing import Any, NamedTuple

from onward.bank.layout import Bank, find_bank, repository_root
from onward.base.errors import OnwardError, UsageError
from onward.base.files import locate
from onward.base.userdirs import project_state
from onward.plan.proposal import Proposal
from onward.plan.proposal_file import parse_proposal
from onward.project import founding, planning
from onward.project.planning import Planned
from onward.project.toolchains import detect_test_commands
from onward.project.workspace import Workspace
from onward.runner import loop
from onward.runner.meter import Meter, Say
from onward.runner.options import Options
from onward.runner.receipt import Receipt
from onward.runner.sandbox import choose_sandbox
from onward.runner.session import options_for, require_repository, users_changes
from onward.runner.stops import as_stop
from onward.runner.territory import survey
from onward.runner.workers import prompt
from onward.runner.workers.agent import Agent
from onward.runner.workers.providers import Tool
from onward.runner.workers.tools import reading_tools

CONFIRM = "confirm"
_SUBJECT = "planning"


class Offer(NamedTuple):
    """All that `confirm` would set off. `founds` lists the files that a new bank begins with."""

    planned: Planned
    founds: list[str]
    checks: list[str]
    sandbox: str
    options: Options


class Chatted(NamedTuple):
    """With no `planned`, nothing was written."""

    planned: Planned | None
    report: loop.Report | None


def chat(
    project: Workspace,
    talk: Callable[[str, Offer | None], str],
    *,
    operation: str | None = None,
    request: str | None = None,
    say: Say = lambda line: None,
    **given: Any,
) -> Chatted:
    """`talk` shows the model's words and any offer, and returns what the person typed, or "" to leave."""
    try:
        root = repository_root(project.start_folder) or project.start_folder
        require_repository(root)
        is_new = not find_bank(project.start_folder)
        operation = operation or ("init" if is_new else "propose")
        if is_new and operation != "init":
            raise UsageError(f"there is no bank to {operation} in", "use --operation init")
        with _stand_in(root) if is_new else _itself(project) as (staging, founds):
            planning_options = options_for(staging, given | {"worker": "api", "command": None})
            if (options := options_for(staging, given)).worker != "api":
                given["model"] = None  # it is the planner's
            sandbox = choose_sandbox(options, dict(os.environ))
            bank = Bank(root, "onward") if is_new else project.bank
            users_changes(bank, options)
            planner = _Planner(bank, staging, operation, planning_options, say)
            checks = [check.command for check in staging.project_checks(staging.plan())]
            typed = request or talk("What should be planned?", None)
            while typed.strip():
                words = planner.agent.send(typed)
                offer = planner.latest and Offer(planner.latest[1], founds, checks, sandbox.name, options)
                if (typed := talk(words, offer)).strip() == CONFIRM and planner.latest:
                    break
                planner.latest = None  # what was asked for next may be at odds with it
        if not (typed.strip() and planner.latest):
            return Chatted(None, None)
        if is_new:
            founding.init(project)
        planned = planning.apply(project, planner.latest[0], shown=planner.latest[1].token)
    except OnwardError as error:
        if "run --resume" in error.fix:
            error.fix = "nothing was written; see to that, then start the chat again"
        raise as_stop(error) from None
    horizon = [*dict.fromkeys(planned.milestones), *planned.tasks]
    adopt = [*founds, *planned.files]
    return Chatted(planned, loop.run(project, horizon, adopt=adopt, say=say, **given) if horizon else None)


class _Planner:
    def __init__(self, bank: Bank, staging: Workspace, operation: str, options: Options, say: Say) -> None:
        self.staging = staging
        self.latest: tuple[Proposal, Planned] | None = None
        package = resources.files("onward")
        sources = (
            package / "skills" / f"onward-{operation}" / "SKILL.md",
            package / "guides" / "proposals.md",
        )
        system = "\n\n".join([*(source.read_text("utf-8") for source in sources), prompt("chat")])
        offer = Tool(
            "propose",
            "Check a proposal and offer it to the user.",
            {"proposal": "all of it, as YAML"},
            self._propose,
        )
        tools = [*reading_tools(survey(bank), options.max_tool_output), offer]
        meter = Meter(
            Receipt.new(bank.root, "chat", jobs={_SUBJECT: {}}), options._replace(max_seconds=1e9), say
        )
        self.agent = Agent(meter, _SUBJECT, system, tools, options.model)

    def _propose(self, text: str) -> str:
        self.latest = None
        try:
            proposal = parse_proposal(text, "proposal")
            self.latest = proposal, planning.preview(self.staging, proposal)
        except OnwardError as error:
            return f"error: {error.message}\nfix: {error.fix}"
        warnings = [f"warning: {each}; {each.fix}" for each in self.latest[1].warnings[:20]]
        return "\n".join([*warnings, "It is valid. The user will see its diff after your next message."])


@contextmanager
def _itself(project: Workspace) -> Iterator[tuple[Workspace, list[str]]]:
    yield project, []


@contextmanager
def _stand_in(root: str) -> Iterator[tuple[Workspace, list[str]]]:
    """The bank that `init` would make, somewhere else, so that a proposal can be tried on it."""
    with tempfile.TemporaryDirectory(prefix="onward-chat-") as folder:
        if os.path.isfile(agents := locate(root, "AGENTS.md")):
            shutil.copyfile(agents, os.path.join(folder, "AGENTS.md"))
        staging = Workspace(folder)
        try:
            yield staging, founding.init(staging, checks=detect_test_commands(root)).written
        finally:
            shutil.rmtree(project_state(staging.start_folder), ignore_errors=True)
