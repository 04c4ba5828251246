"""Whether Onward works here. A check is one function in `CHECKS`; none runs anything from the repository."""

from __future__ import annotations

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from onward import __version__
from onward.bank.layout import repository_root
from onward.base import git
from onward.base.errors import OnwardError
from onward.base.files import read_located
from onward.base.prerequisites import require_git, require_sqlite
from onward.base.text import counted, some
from onward.base.userdirs import common_git_dir
from onward.hosts import automemory, kit, merging
from onward.hosts.adapters import ADAPTERS
from onward.hosts.hooks import hook_settings
from onward.hosts.places import host_folder
from onward.hosts.session import receipts
from onward.hosts.setup import Setup
from onward.hosts.wiring import HOSTS
from onward.project.workspace import Workspace

Verdict = tuple[str, str, str]  # a finding less its check
Found = Iterator[Verdict]
_SILENT = "no hook has fired since setup"  # which is as it should be straight after setup


class Finding(NamedTuple):
    """`state` is `passed`, `warning` or `failed`."""

    check: str
    state: str
    message: str
    fix: str = ""


def doctor(project: Workspace) -> list[Finding]:
    findings = []
    for name, check in CHECKS.items():
        try:
            findings += [Finding(name, *found) for found in check(project)]
        except OnwardError as error:
            findings.append(Finding(name, "failed", error.message, error.fix))
            if error.code in ("no-bank", "two-banks"):
                break
    return findings


def verify(project: Workspace, named: Sequence[str] = ()) -> list[Finding]:
    """For each host that is named or in use: are its files in place, and have its hooks fired since?"""
    setups, left = (Setup(project), Setup(project, for_user=True)), receipts(project.root)
    findings = []
    for host in setups[0].hosts(named) if named else HOSTS:
        setup = next((each for each in setups if _is_wired(each, host)), None)
        fired = [receipt for receipt in left if receipt["host"] == host]
        # A teammate may have committed the files of a host that this user does not have.
        is_used = fired or (setup and (host in setup.applied() or shutil.which(HOSTS[host].program)))
        if named or is_used:
            findings.append(Finding(host, *_verdict(project, host, setup, fired)))
    return findings or [
        Finding("hosts", "failed", "no coding agent in use here is set up", "run `onward setup`")
    ]


def _verdict(project: Workspace, host: str, setup: Setup | None, fired: list[dict[str, Any]]) -> Verdict:
    """Receipts with no `setup` come from the plugin, or from another host's settings."""
    title = HOSTS[host].title
    again = f"run `onward setup --host {host}{' --user' * bool(setup and setup.site.for_user)}`"
    if not setup and not fired:
        return "failed", f"{title} is not set up", again
    if setup and (steps := setup.plan([host])):
        return "failed", f"missing or out of date: {some([step.path for step in steps], 3)}", again
    if host not in ADAPTERS:
        return "passed", f"the skills are in place; {title} has no hooks", ""
    since = setup.applied().get(host, 0) if setup else 0
    latest = {
        each["event"]: each["result"] for each in fired if each["time"] > since and each["result"] != "repeat"
    }
    for event, result in latest.items():
        if result.startswith("failed"):
            return (
                "failed",
                f"the last {event} hook {result}",
                f"fix what `onward brief` reports, then use {title} again",
            )
    if not latest.keys() - {"end"}:
        message = f"{_SILENT}: {_silence(project, host)}"
        return "failed", message, f"start {title} here, send a prompt and verify again"
    return "passed", f"hooks have fired: {', '.join(latest)}", ""


def _is_wired(setup: Setup, host: str) -> bool:
    """Set up on this machine, or by a teammate who committed the files."""
    if host in setup.applied():
        return True
    with suppress(OnwardError):
        locations = (location for location in setup.edits([host]) if not location.endswith(".md"))
        return any("onward hook" in (read_located(location, location) or "") for location in locations)
    return False


def _silence(project: Workspace, host: str) -> str:
    """The likeliest reason why a host's hooks have not fired."""
    title = HOSTS[host].title
    if not shutil.which("onward"):
        return "`onward` is not on PATH, where hooks look for it"
    if host == "codex" and not _codex_trusts(project.root):
        return f"{title} does not trust this project yet; trust it, then also approve the hooks in /hooks"
    return f"either {title} has not been started here, or {HOSTS[host].silence}"


def _codex_trusts(root: str) -> bool:
    import tomllib

    location = host_folder("codex", "config.toml")
    with suppress(ValueError, KeyError, TypeError, OnwardError):
        return bool(
            tomllib.loads(read_located(location, location) or "")["projects"][root]["trust_level"]
            == "trusted"
        )
    return False


def _program(project: Workspace) -> Found:
    if location := shutil.which("onward"):
        yield "passed", f"Onward {__version__}; hosts will run {location}", ""
    else:
        yield (
            "failed",
            "`onward` is not on PATH, where hooks look for it",
            "install it with pipx or `uv tool`",
        )


def _git(project: Workspace) -> Found:
    version = git.ask(project.start_folder, "--version")
    require_git(version)
    if version and (root := repository_root(project.start_folder)):
        git.git(root, "rev-parse", "--git-dir")  # git may refuse it, as it does another user's
    yield ("passed", version, "") if version else ("failed", "git is not on PATH", "install git")


def _search(project: Workspace) -> Found:
    require_sqlite()
    yield "passed", f"SQLite {sqlite3.sqlite_version} with FTS5", ""


def _bank(project: Workspace) -> Found:
    hook_settings(project.settings())
    if errors := [problem for problem in project.plan().problems() if problem.severity == "error"]:
        yield "failed", f"{counted(len(errors), 'problem')}, such as {errors[0]}", "see `onward status`"
    elif not project.bank.cache:
        yield (
            "warning",
            "the cache cannot be written, so each command rereads the bank",
            "make the checkout writable",
        )
    else:
        yield "passed", f"{project.bank.path('memory-bank')} reads without error", ""


def _checks(project: Workspace) -> Found:
    if checks := project.project_checks(project.plan()):
        yield "passed", f"the project has {counted(len(checks), 'check')}", ""
    else:
        yield "warning", "the project has no check of its own", 'run `onward init --check "COMMAND"`'


def _copies(project: Workspace) -> Found:
    if stale := kit.stale_copies(project.root, project.bank.home) or kit.stale_user_copies():
        yield "warning", f"behind this version: {some([each.path for each in stale], 3)}", stale[0].fix


def _spool(project: Workspace) -> Found:
    if waiting := automemory.spooled(project.root):
        message = f"{counted(len(waiting), 'capture')} of auto-memory in {os.path.dirname(waiting[0])} not yet saved"
        yield "warning", message, "make your data folder writable; the next session saves them"


def _merging(project: Workspace) -> Found:
    if not common_git_dir(project.root):
        return
    if lack := merging.lack(project.bank):
        yield "warning", f"{lack}, so neighbouring rows will conflict", "run `onward setup git`"
    else:
        yield "passed", "git merges the bank by row", ""


def _hosts(project: Workspace) -> Found:
    for finding in verify(project):
        if finding.check in HOSTS:
            state = "warning" if finding.message.startswith(_SILENT) else finding.state
            yield state, f"{finding.check}: {finding.message}", finding.fix
        else:
            yield "warning", finding.message, finding.fix  # Onward also works with no host


CHECKS: dict[str, Callable[[Workspace], Found]] = {
    "program": _program,
    "git": _git,
    "search": _search,
    "bank": _bank,
    "checks": _checks,
    "copies": _copies,
    "spool": _spool,
    "merging": _merging,
    "hosts": _hosts,
}
