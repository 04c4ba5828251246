"""Giving a repository its bank."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from onward.bank.harnesses import harnesses, with_harness
from onward.bank.layout import CONFIG, MILESTONES, TECH_STACK, Bank, find_bank, repository_root
from onward.base.change import Change
from onward.base.errors import OnwardError
from onward.base.markdown import Document
from onward.project.editing import single_lines
from onward.project.toolchains import detect_test_commands
from onward.project.workspace import Workspace

BLOCK_START, BLOCK_END = "<!-- onward:start -->", "<!-- onward:end -->"
_TEMPLATES = os.path.join(os.path.dirname(os.path.dirname(__file__)), "bank", "templates")
FILES = (
    MILESTONES,  # lands first: it makes the folder a bank, so the next command finishes an interrupted init
    CONFIG,
    TECH_STACK,
    "memory-bank/product.md",
    "memory-bank/architecture.md",
    "memory-bank/lessons.md",
)


class Founded(NamedTuple):
    bank: str
    written: list[str]
    checks: list[str]


def init(project: Workspace, *, checks: Sequence[str] = ()) -> Founded:
    """Make a bank unless there is one, add `checks` to the project's, and tell agents in AGENTS.md."""
    commands = single_lines(checks, "check")
    existing = find_bank(project.start_folder)
    bank = existing or Bank(repository_root(project.start_folder) or project.start_folder, "onward")
    if not existing and os.path.isfile(os.path.join(bank.root, bank.folder)):
        raise OnwardError("in-the-way", "a file named onward is where the bank would go", "rename that file")
    project.bank = bank
    project.settings()
    with bank.change() as change:
        for name in () if existing else FILES:
            if change.read(bank.path(name)) is None:
                change.write(bank.path(name), template(os.path.basename(name)))
        if not existing and not commands:
            commands = detect_test_commands(bank.root)
        _add_checks(change, bank.path(TECH_STACK), commands)
        agents = f"{bank.home}/AGENTS.md".lstrip("/")
        change.write(agents, with_agents_block(Document(change.read(agents) or ""), agents))
    known = [check.command for check in project.project_checks(project.plan())]
    return Founded(bank.folder or ".", list(change.edits), known)


def template(name: str) -> str:
    with open(os.path.join(_TEMPLATES, name), encoding="utf-8") as file:
        return file.read()


def with_agents_block(document: Document, path: str, name: str = "agents-block.md") -> str:
    """The document with today's block in place of an older one, or else at its end."""
    block = f"{BLOCK_START}\n{template(name)}{BLOCK_END}\n"
    marks = [
        (at, line.strip()) for at, line in document.unfenced() if line.strip() in (BLOCK_START, BLOCK_END)
    ]
    if not marks:
        return document.with_block(len(document.lines), block)
    if [mark for _, mark in marks] != [BLOCK_START, BLOCK_END]:
        message = f"{path}:{marks[0][0] + 1}: Onward's block has no single start and end"
        raise OnwardError("broken-block", message, "remove the block and its marker lines, then try again")
    return document.replaced(marks[0][0], marks[1][0] + 1, block)


def _add_checks(change: Change, path: str, commands: Sequence[str]) -> None:
    for command in commands:
        document = Document(change.read(path) or "# Tech stack\n")
        if command not in [harness.command for harness in harnesses(document, path)[0]]:
            text = with_harness(document, "Tests" if re.search("test", command) else "Check", command)
            if command not in [harness.command for harness in harnesses(Document(text), path)[0]]:
                message = f"`{command}` would not be read back from {path} as a command"
                raise OnwardError("bad-check", message, "give a real command, with no <placeholder> in it")
            change.write(path, text)
