"""Taking over from Claude Code's auto-memory: import it, see that recall finds it, and only then switch it off."""

from __future__ import annotations

import os
import random
import re
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.base.files import read_text
from onward.base.secrets import mask
from onward.base.text import clip, counted, some
from onward.base.userdirs import common_git_dir
from onward.hosts import automemory
from onward.hosts.doctor import verify
from onward.hosts.places import host_folder
from onward.memory.notes import Note, read_note
from onward.memory.stores import store
from onward.project.recalling import recall
from onward.project.remembering import copy_id, keep_copy
from onward.project.workspace import Workspace

SAMPLE, NEEDED = 20, 18
_HITS = 5


class Readiness(NamedTuple):
    sampled: int
    found: int


def memory_files(project: Workspace) -> dict[str, str]:
    """The text of each file that holds facts, by the name of its copy. Worktrees share the main one's folder."""
    directory = common_git_dir(project.root) or ""
    main = os.path.dirname(directory) if os.path.basename(directory) == ".git" else project.root
    usual = host_folder("claude", "projects", re.sub("[^A-Za-z0-9]", "-", main), "memory")
    top = automemory.moved_folder(os.path.join(project.root, project.bank.home)) or os.path.realpath(usual)
    found = [
        os.path.join(folder, name)
        for folder, _, names in os.walk(top)
        for name in names
        if name.endswith(".md")
    ]
    texts = {
        automemory.copy_name("claude", location): automemory.facts_in(location) for location in sorted(found)
    }
    return {name: text for name, text in texts.items() if text}


def import_memory(project: Workspace) -> list[Note]:
    """Copy new and changed files into private notes. The originals stay."""
    return [
        keep_copy(project, name, text)
        for name, text in memory_files(project).items()
        if not _copy(project, name, text)
    ]


def require_ready(project: Workspace) -> Readiness:
    """Refuse unless nothing would be lost by switching the host's memory off."""
    files = memory_files(project)
    copies = {name: _copy(project, name, text) for name, text in files.items()}
    if missing := [name for name, path in copies.items() if not path]:
        message = (
            f"{counted(len(missing), 'file')} of auto-memory not imported as it is now: {some(missing, 3)}"
        )
        raise OnwardError("not-imported", message, "run `onward setup memory import`")
    facts = [(name, fact) for name, text in files.items() for fact in _facts(text)]
    sample = random.Random(0).sample(facts, min(SAMPLE, len(facts)))
    missed = []
    for name, fact in sample:
        hits = recall(project, fact, _HITS)
        if replaced := [hit.replaces or hit.id for hit in hits if hit.replaces or hit.state == "superseded"]:
            message = f'recall of "{clip(fact, 60)}" meets the superseded note {replaced[0]}'
            raise OnwardError(
                "superseded-hit", message, "correct or delete that memory file, then import again"
            )
        missed += [] if copies[name] in [hit.path for hit in hits] else [f'"{clip(fact, 40)}"']
    if (len(sample) - len(missed)) * SAMPLE < NEEDED * len(sample):
        message = f"recall missed {len(missed)} of {len(sample)} sampled facts: {some(missed, 3)}"
        raise OnwardError("poor-recall", message, "give those memories words of their own, then import again")
    for finding in verify(project, ["claude"]):
        if finding.state != "passed":
            raise OnwardError(
                "hooks-unverified", f"Claude Code's hooks are not verified: {finding.message}", finding.fix
            )
    return Readiness(len(sample), len(sample) - len(missed))


def _facts(text: str) -> list[str]:
    """A file's description or, if it has none, each line that says something."""
    if described := re.search(r"(?m)\A---\s(?:.*\n)*?description: *['\"]?(\w.*)", text):
        return [described[1].strip()]
    return [
        line.strip()
        for line in re.sub(automemory.INDEX_LINE, "", text).splitlines()
        if re.search(r"\w", line)
    ]


def _copy(project: Workspace, name: str, text: str) -> str:
    """The location of the private note that has this text, or ""."""
    home = store(project.bank, "private")
    file = home.file(copy_id(name))
    copy, original = (
        read_note(home, file, mask(each))[0] for each in (read_text(home.bank.root, file) or "", text)
    )
    return copy.path if (copy.text, copy.description) == (original.text, original.description) else ""
