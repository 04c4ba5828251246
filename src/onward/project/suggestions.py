"""Keeping a fact that a worker or a subagent has suggested."""

from __future__ import annotations

from onward.memory import likeness
from onward.memory.catalog import Catalog
from onward.memory.notes import Note
from onward.project.remembering import remember
from onward.project.workspace import Workspace


def gist(text: str) -> str:
    return text.casefold().strip().rstrip(". ")


def keep_suggestion(project: Workspace, subject: str, text: str) -> Note:
    """The note that says this, written if there is none. So it may be repeated after a crash."""
    same = (each for each in likeness.similar(Catalog(project.bank), text) if gist(each.text) == gist(text))
    return next(same, None) or remember(project, text, sources=[subject]).note
