"""Taking over from Claude Code's auto-memory, once it is imported and recall finds it."""

from __future__ import annotations

import os
import random
from typing import NamedTuple

from onward.base.claude import memory_folder
from onward.base.errors import OnwardError
from onward.base.files import read_located
from onward.base.text import clip, counted, some
from onward.hosts.automemory import copy_name
from onward.hosts.doctor import verify
from onward.importers.copies import copy_of, fact_lines, holder
from onward.memory.notes import Note
from onward.project.recalling import recall
from onward.project.workspace import Workspace

SAMPLE, NEEDED = 20, 18
_HITS = 5


class Readiness(NamedTuple):
    sampled: int
    found: int


def memory_copies(project: Workspace) -> list[Note]:
    """A note for each file that holds facts. A file that cannot be read raises, since it may hold some."""
    top = memory_folder(project.root, project.bank.home)
    found = [os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names]
    copies = (
        copy_of(copy_name("claude", top, location), read_located(location, location) or "")
        for location in sorted(found)
        if location.lower().endswith(".md")
    )
    return list(filter(None, copies))


def require_ready(project: Workspace) -> Readiness:
    """Refuse unless nothing would be lost by switching the host's memory off."""
    held = {copy.id: holder(project.bank, copy) for copy in memory_copies(project)}
    if missing := [name for name, note in held.items() if not note]:
        message = (
            f"{counted(len(missing), 'file')} of auto-memory not imported as it is now: {some(missing, 3)}"
        )
        raise OnwardError("not-imported", message, "run `onward import claude-memory --apply`")
    facts = [(note.path, fact) for note in held.values() if note for fact in _facts(note)]
    sample = random.Random(0).sample(facts, min(SAMPLE, len(facts)))
    missed = []
    for path, fact in sample:
        hits = recall(project, fact, _HITS)
        if replaced := [hit.replaces or hit.id for hit in hits if hit.replaces or hit.state == "superseded"]:
            message = f'recall of "{clip(fact, 60)}" meets the superseded note {replaced[0]}'
            raise OnwardError(
                "superseded-hit", message, "correct or delete that memory file, then import again"
            )
        missed += [] if path in [hit.path for hit in hits] else [f'"{clip(fact, 40)}"']
    if (len(sample) - len(missed)) * SAMPLE < NEEDED * len(sample):
        message = f"recall missed {len(missed)} of {len(sample)} sampled facts: {some(missed, 3)}"
        raise OnwardError("poor-recall", message, "give those memories words of their own, then import again")
    for finding in verify(project, ["claude"]):
        if finding.state != "passed":
            raise OnwardError(
                "hooks-unverified", f"Claude Code's hooks are not verified: {finding.message}", finding.fix
            )
    return Readiness(len(sample), len(sample) - len(missed))


def _facts(note: Note) -> list[str]:
    return [note.description] if note.description else fact_lines(note.text)
