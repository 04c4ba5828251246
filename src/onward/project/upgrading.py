"""Bringing an older bank up to today's layout, blocks and templates."""

from __future__ import annotations

import os
import shutil
from typing import NamedTuple

from onward.bank import moving
from onward.bank.layout import CONFIG, Bank
from onward.base.change import Change
from onward.base.markdown import Document
from onward.plan.splitting import split_aggregate
from onward.plan.writer import PlanWriter
from onward.project.founding import BLOCK_START, FILES, template, with_agents_block
from onward.project.planning import diff_of
from onward.project.resolving import BY_ROW, BY_UNION
from onward.project.workspace import Workspace


class Upgrade(NamedTuple):
    """`diff` is of the files where they are before `moves`, which are (from, to)."""

    steps: list[str]
    moves: list[tuple[str, str]]
    diff: str
    applied: bool


def upgrade(project: Workspace, *, apply: bool = False) -> Upgrade:
    """Preview or apply. Text lands as one change and files then move one by one, so a rerun finishes the job."""
    bank = project.bank
    if not apply:
        project.settings()
        return _staged(PlanWriter(bank, project.plan(), Change(project.root)))
    with project.writing() as writer:
        planned = _staged(writer)
    if planned.moves:
        with bank.change():
            moving.move(bank, moving.moves(bank))
        project.bank = Bank(bank.root, bank.path(moving.FOLDER))
        vars(project).pop("_plan", None)
        shutil.rmtree(os.path.join(bank.root, project.bank.path("memory-bank/.cache")), ignore_errors=True)
    return planned._replace(applied=True)


def _staged(writer: PlanWriter) -> Upgrade:
    bank, change, steps = writer.bank, writer.change, []
    names = moving.moves(bank) if bank.folder == bank.home else []
    target = bank.path(moving.FOLDER)
    if names:
        moving.rewrite_paths(bank, change, names)
        steps.append(f"Move the bank into {target}/, and correct the paths in its living documents.")
        if _move_attributes(bank, change):
            steps.append(f"Move the bank's merge attributes into {target}/.gitattributes.")
    if milestones := split_aggregate(writer):
        steps.append(f"Move the tasks of status.md into the files of {', '.join(milestones)}.")
    agents = f"{bank.home}/AGENTS.md".lstrip("/")
    for path, name in ((agents, "agents-block.md"), (bank.path("GOAL.md"), "GOAL.md")):
        if BLOCK_START in (text := change.read(path) or ""):
            change.write(path, with_agents_block(Document(text), path, name))
            steps += [f"Renew Onward's block in {path}."] * (change.read(path) != text)
    for name in FILES if os.path.basename(bank.folder) == "onward" else ():
        if name != CONFIG and change.read(bank.path(name)) is None:
            change.write(bank.path(name), template(os.path.basename(name)))
            steps.append(f"Add {bank.path(name)}.")
    return Upgrade(steps, [(bank.path(name), f"{target}/{name}") for name in names], diff_of(change), False)


def _move_attributes(bank: Bank, change: Change) -> bool:
    """The lines that have git merge the bank by row name paths from its folder, so they go with it."""
    source, target = bank.path(".gitattributes"), bank.path(f"{moving.FOLDER}/.gitattributes")
    starts = tuple(f"/{glob} merge=" for glob in (*BY_ROW, *BY_UNION))
    lines = (change.read(source) or "").splitlines(keepends=True)
    if moved := [line for line in lines if line.startswith(starts)]:
        change.write(source, "".join(line for line in lines if line not in moved) or None)
        for line in moved:
            change.append_line(target, line.rstrip())
    return bool(moved)
