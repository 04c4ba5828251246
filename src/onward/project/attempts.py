"""How a task went: its attempts, the output of its checks and the change that was proven."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.base.git import git, split
from onward.base.secrets import mask
from onward.base.userdirs import project_state
from onward.project.standing import finished_origin
from onward.project.workspace import Workspace
from onward.proof.evidence import Evidence, Record
from onward.proof.logs import logged_tail
from onward.proof.tree import Worktree

MAX_FILES = 30
MAX_LINES = 2000  # of all the patches of one change together
_MAX_OUTPUTS = 20
_OBJECT = re.compile("[0-9a-f]{40,64}")


class Output(NamedTuple):
    """A check's latest run. `text` is the end of its log or, without that, the error in the evidence."""

    command: str
    outcome: str
    text: str
    log: str


class Patch(NamedTuple):
    """The counts are None for a file that is binary or very large. `text` is empty if it had no room."""

    path: str
    added: int | None
    removed: int | None
    text: str


def attempts(records: list[Record]) -> list[list[Record]]:
    """The records in groups, each ending where `done` was accepted or refused."""
    groups: list[list[Record]] = []
    is_over = True
    for record in records:
        if is_over and (not groups or record["event"] in ("start", "check", "failed", "waiver", "done")):
            groups.append([])
            is_over = False
        groups[-1].append(record)
        is_over = is_over or record["event"] in ("failed", "done")
    return groups


def outputs(project: Workspace, subject: str, evidence: Evidence) -> list[Output]:
    latest = {(str(each.get("command")), str(each.get("folder"))): each for each in evidence.all("check")}
    found = []
    for (command, _), record in list(latest.items())[-_MAX_OUTPUTS:]:
        try:
            log, text = logged_tail(project.bank, subject, record) or ("", str(record.get("error") or ""))
        except UnicodeEncodeError:
            log = text = ""  # no such command can have run
        found.append(Output(command, str(record.get("outcome")), text, log))
    return found


def proven_change(project: Workspace, evidence: Evidence) -> list[Patch] | None:
    """From the tree at the start to the one that passed, or None if this machine does not have both."""
    origin, closed = finished_origin(evidence), evidence.last("done") or {}
    trees = [str(origin.get("snapshot") or origin.get("base")), str(closed.get("snapshot"))]
    if not all(map(_OBJECT.fullmatch, trees)):
        return None
    try:
        counts = split(_diff(project, "--numstat", "-z", *trees, *Worktree(project.bank).pathspec))
    except OnwardError:
        return None
    patches, shown, room = [], list[int](), MAX_LINES
    for added, removed, path in (entry.split("\t", 2) for entry in counts):
        if not added.isdigit():
            patches.append(Patch(path, None, None, ""))
            continue
        if 0 < (size := int(added) + int(removed)) <= room and len(shown) < MAX_FILES:
            shown.append(len(patches))
            room -= size
        patches.append(Patch(path, int(added), int(removed), ""))
    if shown:
        paths = [f":(literal){patches[at].path}" for at in shown]
        text = _diff(project, "--patch", *trees, "--", *paths).decode(errors="replace")
        # A file that became a link has two patches under the same first line.
        by_file: dict[str, str] = {}
        for patch in f"\n{text}".split("\ndiff --git ")[1:]:
            name, hunks = patch.partition("\n")[0], "".join(patch.partition("\n@@")[1:])
            by_file[name] = by_file.get(name, "") + hunks
        for at, hunks in zip(shown, by_file.values(), strict=False):
            patches[at] = patches[at]._replace(text=mask(hunks.strip("\n")))
    return patches


def _diff(project: Workspace, *arguments: str) -> bytes:
    """Unlike `Worktree.git`, this makes no folder. No driver that the repository names is run."""
    stores = [project_state(project.root, "objects"), os.path.join(project.bank.cache or "", "objects")]
    quoted = [each.replace("\\", "\\\\").replace('"', '\\"') for each in stores if os.path.isabs(each)]
    env = {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(f'"{each}"' for each in quoted),
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "none",
    }
    plain = ("-r", "--no-ext-diff", "--no-textconv", "--no-renames")
    return git(project.root, "-c", "core.bigFileThreshold=1m", "diff-tree", *plain, *arguments, env=env)
