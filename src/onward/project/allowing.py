"""Which checks may run for a caller who has no shell: those that are committed, or that a person allowed.

Without this, an agent could add a task whose check is any command, and run it past its host's permissions.
"""

from __future__ import annotations

import json
from contextlib import nullcontext, suppress

from onward.bank.harnesses import harnesses
from onward.bank.layout import CONFIG, TECH_STACK
from onward.bank.status import StatusReader
from onward.base import git
from onward.base.config import parse_toml
from onward.base.errors import OnwardError
from onward.base.files import read_located, write_atomic
from onward.base.markdown import Document
from onward.base.userdirs import project_state
from onward.plan.model import Task
from onward.project.proving import checks_of
from onward.project.reading import current_task
from onward.project.workspace import Workspace


def unallowed(project: Workspace, name: str | None = None) -> list[str]:
    """The commands of a task, by default the one in progress, that may not run."""
    task = _task(project, name)
    allowed = _committed(project, task) | _approved(project)
    return [
        check.command for check in checks_of(project, project.plan(), task) if check.command not in allowed
    ]


def allow(project: Workspace, commands: list[str]) -> None:
    """Record a person's approval, on this machine and outside the repository. The caller has asked them."""
    write_atomic(_location(project), json.dumps(sorted({*_approved(project), *commands})).encode(), 0o600)


def restrict(project: Workspace, name: str | None = None) -> None:
    """Refuse now if the task has a command that may not run, and later if one appears just before it runs."""
    task = _task(project, name)
    allowed = _committed(project, task) | _approved(project)

    def gate(arguments: list[str], folder: str) -> nullcontext[list[str]]:
        if arguments[-1] not in allowed:
            message = f"the check `{arguments[-1]}` is neither committed nor allowed by a person"
            command = f"onward mcp allow {task.id}" if task else "onward mcp allow"
            fix = f"use the `onward` command in your shell, or ask the user to run `{command}`"
            raise OnwardError("check-not-allowed", message, fix)
        return nullcontext(arguments)

    if not task or task.proof not in ("proven", "waived"):
        for check in checks_of(project, project.plan(), task):
            gate([check.command], check.folder)
    project.confine = gate


def _task(project: Workspace, name: str | None) -> Task | None:
    return project.task(name) if name else current_task(project, project.plan())


def _committed(project: Workspace, task: Task | None) -> set[str]:
    def at_head(path: str) -> str:
        return git.text_at(project.root, "HEAD", path)

    stack = project.bank.path(TECH_STACK)
    commands = {harness.command for harness in harnesses(Document(at_head(stack)), stack)[0]}
    with suppress(ValueError, TypeError, AttributeError):
        entries = parse_toml(at_head(project.bank.path(CONFIG))).get("check", [])
        commands.update(entry.get("command", "") for entry in entries)
    for row in StatusReader(Document(at_head(task.path)), task.path, task.milestone).rows() if task else ():
        commands.update(row.clauses.get("check", []), row.clauses.get("metric", []))
    return commands


def _approved(project: Workspace) -> set[str]:
    with suppress(ValueError, TypeError):
        return set(json.loads(read_located(_location(project), _location(project)) or "[]"))
    return set()


def _location(project: Workspace) -> str:
    return project_state(project.root, "allowed-checks.json")
