"""Wire Onward into coding agents: hooks, skills and the MCP server.

With no verb, this finds the hosts in use, shows what it would change and asks.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from onward.base.errors import OnwardError
from onward.base.text import counted, printable
from onward.cli import Reply
from onward.cli.commands.doctor import findings_reply
from onward.cli.parsing import Args, Parser
from onward.project import Project

if TYPE_CHECKING:
    from onward.hosts.setup import Setup, Step

GROUP = "setup"
_VERBS = {
    "plan": "show what apply would change",
    "apply": "make those changes",
    "git": "register only the merge driver, which apply also does",
    "verify": "see whether each host's hooks have fired since",
    "restore": "take Onward out of the hosts' settings",
}
_MEMORY = "switch Claude Code's auto-memory off, once it is imported, or on again"


def configure(parser: Parser) -> None:
    add = parser.verbs(required=False)
    memory = add("memory", _MEMORY)
    memory.add_argument("action", choices=("off", "on"))
    memory.add_argument("--yes", action="store_true", default=argparse.SUPPRESS, help="do not ask")
    for each in (parser, *(add(verb, summary) for verb, summary in _VERBS.items())):
        unset = argparse.SUPPRESS  # or a verb's default would hide an option given before it
        hosts = "claude, codex, gemini, cursor, copilot, opencode, antigravity or dsh; repeatable"
        each.add_argument("--host", action="append", metavar="NAME", help=hosts, default=unset)
        each.add_argument(
            "--user", action="store_true", help="in your own settings, for all projects", default=unset
        )
        each.add_argument("--yes", action="store_true", help="do not ask", default=unset)
    parser.set_defaults(host=[], user=False, yes=False)


def run(project: Project, args: Args) -> Reply:
    from onward.hosts.doctor import verify
    from onward.hosts.setup import Setup
    from onward.hosts.wiring import MERGE_DRIVER, NO_AUTO_MEMORY

    if args.verb == "verify":
        return findings_reply(verify(project, args.host))
    setup = Setup(project, for_user=args.user)
    if args.verb == "memory":
        return _memory(project, setup, args)
    if args.verb == "git":
        return _git(project, Setup(project), args)
    hosts = setup.hosts(args.host)
    if args.verb == "restore":
        # With Onward's hooks gone, the host needs its own memory again.
        parts = [*hosts, *[NO_AUTO_MEMORY] * ("claude" in hosts)] if args.host else list(setup.applied())
        is_last = setup.applied().keys() - set(parts) == {MERGE_DRIVER}
        return _restore(setup, parts + [MERGE_DRIVER] * is_last, args)
    if not hosts:
        raise OnwardError("no-host", "no coding agent was found here", "name one with --host, such as claude")
    parts = hosts + [MERGE_DRIVER] * (not args.user)
    if args.verb == "plan" or (args.verb is None and not args.yes and not _can_ask(args)):
        steps = setup.plan(parts)
        options = "".join(f" --host {host}" for host in hosts) + " --user" * args.user
        ending = f"Next: onward setup apply{options} --yes" if steps else "Next: onward setup verify"
        return _reply(hosts, steps, [_diff(steps) or "Nothing to change.", ending])
    _confirm(setup.plan(parts), args)
    steps = setup.apply(parts)
    trust = "Codex runs hooks only once you trust the project and approve them in /hooks." * (
        "codex" in hosts
    )
    return _reply(
        hosts, steps, [*_listed(steps), trust, "Next: start your agent here, then `onward setup verify`"]
    )


def _git(project: Project, setup: Setup, args: Args) -> Reply:
    from onward.base.userdirs import common_git_dir
    from onward.hosts.wiring import MERGE_DRIVER

    if not common_git_dir(project.root):
        raise OnwardError("no-repository", "this is not a git repository", "run `git init`")
    _confirm(setup.plan([MERGE_DRIVER]), args)
    steps = setup.apply([MERGE_DRIVER])
    return Reply(_reply([], steps, []).data, [*_listed(steps), "Next: git status"])


def _memory(project: Project, setup: Setup, args: Args) -> Reply:
    from onward.hosts import takeover
    from onward.hosts.wiring import NO_AUTO_MEMORY

    parts = [NO_AUTO_MEMORY]
    if args.action == "on":
        return _restore(setup, parts, args)
    ready = takeover.require_ready(project)
    _confirm(setup.plan(parts), args)
    steps = setup.apply(parts)
    said = (
        f"Recall found {ready.found} of {ready.sampled} sampled facts. `onward setup memory on` undoes this."
    )
    return _reply(parts, steps, [*_listed(steps), said, "Next: onward brief"])


def _restore(setup: Setup, parts: list[str], args: Args) -> Reply:
    _confirm(setup.plan_restore(parts, inherited=bool(args.host)), args)
    steps = setup.restore(parts, inherited=bool(args.host))
    left = "".join(f" --host {host}" for host in setup.inherited()) if args.verb == "restore" else ""
    said = left and f"Hooks that came with the repository stay. `onward setup restore{left}` takes them out."
    return _reply(parts, steps, [*_listed(steps), said, "Next: git status"])


def _can_ask(args: Args) -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and not args.json


def _confirm(steps: list[Step], args: Args) -> None:
    if args.yes or not steps:
        return
    if not _can_ask(args):
        message = f"this would change {counted(len(steps), 'file')}, and there is no terminal to ask at"
        raise OnwardError("not-confirmed", message, "run it again with --yes")
    print(printable(_diff(steps)), "Make these changes? [y/N] ", sep="\n", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise OnwardError("not-confirmed", "nothing was changed", "run it again and answer y")


def _reply(hosts: list[str], steps: list[Step], lines: list[str]) -> Reply:
    changes = [{"path": step.path, "action": step.action} for step in steps]
    return Reply({"hosts": hosts, "changes": changes}, [f"Hosts: {', '.join(hosts) or 'none'}", *lines])


def _listed(steps: Sequence[Step]) -> list[str]:
    return [f"{step.action} {step.path}" for step in steps] or ["Nothing to change."]


def _diff(steps: Sequence[Step]) -> str:
    """Only the lines that change, since settings hold credentials. A skill is shown by name."""
    from difflib import unified_diff

    from onward.base.secrets import mask

    lines = []
    for step in steps:
        lines += _listed([step])
        if step.after is not None and (step.before is not None or "/skills/" not in step.path):
            old, new = (step.before or "").splitlines(), step.after.splitlines()
            lines += [f"  {line}" for line in list(unified_diff(old, new, n=0, lineterm=""))[2:]]
    return mask("\n".join(lines))
