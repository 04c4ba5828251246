"""Deciding what becomes of a note, or of a section of the bank's core documents."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from onward.base import clock
from onward.base.errors import OnwardError, UsageError, did_you_mean
from onward.base.text import one_line, shell_word
from onward.memory import front, journal, lookup, usage
from onward.memory.advice import require_safe
from onward.memory.anchors import anchor_data, freshness
from onward.memory.catalog import CORE_DOCUMENTS, Catalog
from onward.memory.notes import Note, read_note
from onward.memory.stores import JOURNAL, Store
from onward.project.remembering import Remembered, opened, remember, require_free_scope
from onward.project.workspace import Workspace

if TYPE_CHECKING:
    from onward.base.change import Change
    from onward.memory.excerpts import Excerpt


class Dispute(NamedTuple):
    note: Note
    sources: list[Excerpt]


class Rewritten(NamedTuple):
    path: str
    heading: str
    journal: str


def confirm(project: Workspace, name: str, *, cite: Sequence[str] = ()) -> Note:
    """Say that the note holds for today's source, and anchor it to that. `cite` replaces its citations."""
    from onward.memory import citing

    note = lookup.named(Catalog(project.bank), name)
    if cite and note.store == "user":
        raise UsageError("a user-level note belongs to no repository, so it cites none", "leave out --cite")
    with opened(project, note.store) as (home, change):
        note = _current(home, change, note)
        root = project.root
        anchors = citing.cite(root, cite, project.start_folder) if cite else citing.renew(root, note.anchors)
        changes: dict[str, object] = {"confirmed": clock.now(), "confirmations": note.confirmations + 1}
        if anchors != list(note.anchors):
            changes |= {"cite": None, "cites": list(map(anchor_data, anchors))}
        note = _amend(home, change, note, changes | {"disputed": None})
    usage.touch(project.bank, [note.path])
    return note


def supersede(
    project: Workspace, name: str, text: str, *, cite: Sequence[str] = (), reason: str = ""
) -> Remembered:
    """Replace a note with new wording, which cites today's form of what the old one cited."""
    if not cite:
        from onward.memory.citing import standing

        cite = standing(project.root, lookup.named(Catalog(project.bank), name).anchors)
    return remember(project, text, supersedes=name, cite=cite, reason=reason)


def retire(project: Workspace, name: str, reason: str = "") -> Note:
    """Withdraw a note that has no successor. Its file stays."""
    note = lookup.named(Catalog(project.bank), name)
    with opened(project, note.store) as (home, change):
        return withdraw(home, change, note, reason)


def dispute(project: Workspace, name: str, reason: str = "") -> Dispute:
    """Set a note beside today's source. With a reason, it is stale until it is confirmed or withdrawn."""
    from onward.memory.excerpts import excerpt

    note = lookup.named(Catalog(project.bank), name)
    require_safe(reason)
    if reason := one_line(reason):
        with opened(project, note.store) as (home, change):
            note = _current(home, change, note)
            note = _amend(home, change, note, {"disputed": reason, "contradictions": note.contradictions + 1})
    return Dispute(note, [excerpt(project.root, anchor) for anchor in note.anchors])


def reactivate(project: Workspace, name: str) -> Note:
    """Bring a note back from the dormant store."""
    note = lookup.named(Catalog(project.bank), name)
    if not note.dormant:
        raise OnwardError(
            "not-dormant", f"{note.id} is not dormant", f"see `onward show {shell_word(note.id)}`"
        )
    with opened(project, note.store) as (home, change):
        if note.status == "active":
            require_free_scope(project, note)
        note = move(home, change, note, dormant=False)
    usage.touch(project.bank, [note.path])
    return note


def rewrite_section(
    project: Workspace, document: str, heading: str, text: str | None, reason: str = ""
) -> Rewritten:
    """Replace the text under a heading of a core document or, with None, remove the section."""
    from onward.base.markdown import Document

    name = document.rpartition("/")[2].lower().removesuffix(".md")
    if name not in CORE_DOCUMENTS:
        raise UsageError(f"{document} is not a core document", f"name one of {', '.join(CORE_DOCUMENTS)}")
    if text is not None and not text.strip():
        raise UsageError("the new text is empty", "to remove the section, use `onward note retire`")
    require_safe(text or "", reason)
    path = project.bank.path(f"memory-bank/{name}.md")
    with opened(project, "project") as (home, change):
        page = Document(change.read(path) or "")
        found = [each for each in page.headings if each.title.casefold() == heading.strip().casefold()]
        if len(found) != 1:
            hint = "" if found else did_you_mean(heading, [each.title for each in page.headings])
            message = f"{path} has {len(found) or 'no'} sections called {heading}.{hint}"
            raise OnwardError("unknown-section", message, "name a heading that it has once")
        at, _, title, end = found[0]
        head = at + (1 if page.lines[at].lstrip().startswith("#") else 2)
        body = (
            ""
            if text is None
            else "\n" + text.replace("\r\n", "\n").strip() + "\n" + "\n" * (end < len(page.lines))
        )
        change.write(path, page.replaced(at if text is None else head, end, body))
        old, successor = "".join(page.lines[at:end]).rstrip(), "" if text is None else path
        journal.record(
            home.bank, change, source=path, heading=title, old=old, reason=reason, replacement=successor
        )
    return Rewritten(path, title, project.bank.path(JOURNAL))


def withdraw(home: Store, change: Change, note: Note, reason: str, successor: str = "") -> Note:
    """End a note, and put its wording in its own store's journal."""
    require_safe(reason)
    note = _current(home, change, note)
    if note.kind != "handoff":  # which is news, not knowledge
        changes = freshness(home.bank.root, note.anchors).changes if home.name == "project" else ()
        journal.record(
            home.bank,
            change,
            source=home.within(note.path),
            heading=note.title,
            old=note.text,
            reason=reason or note.disputed,
            evidence="; ".join(changes),
            replacement=home.file(successor) if successor else "",
        )
    ended = {"status": "superseded" if successor else "retired", "superseded_by": successor, "disputed": None}
    return _amend(home, change, note, ended)


def move(home: Store, change: Change, note: Note, *, dormant: bool) -> Note:
    """Move a note into or out of the dormant store, byte for byte."""
    old = home.within(note.path)
    new = home.file(note.id, dormant=dormant).removesuffix("md") + old.rpartition(".")[2]
    if change.read(new) is not None:
        raise OnwardError("note-exists", f"{home.shown(new)} exists already", "rename one of the two notes")
    text = _text(home, change, note)
    change.write(new, text)
    change.write(old, None)
    return read_note(home, new, text)[0]


def _text(home: Store, change: Change, note: Note) -> str:
    file = home.within(note.path)
    if os.path.islink(os.path.join(home.bank.root, file)):
        raise OnwardError("linked-note", f"{note.path} is a link", "replace it with the note itself")
    text = change.read(file)
    if text is None:
        raise OnwardError("changed", f"{note.path} was moved meanwhile", "run the command again")
    return text


def _current(home: Store, change: Change, note: Note) -> Note:
    """The note as it is under the lock. It must be in force, and understood well enough to be edited."""
    note, problems = read_note(home, home.within(note.path), _text(home, change, note))
    for problem in problems:
        raise problem.refusal()
    if note.superseded_by:
        message = f"{note.id} was superseded by {note.superseded_by}"
        raise OnwardError("not-active", message, f"see `onward show {shell_word(note.superseded_by)}`")
    if note.status != "active":
        raise OnwardError(
            "not-active", f"{note.id} is {note.status}", "keep a new note with `onward remember`"
        )
    return note


def _amend(home: Store, change: Change, note: Note, changes: Mapping[str, object]) -> Note:
    file = home.within(note.path)
    change.write(file, text := front.edited(_text(home, change, note), changes))
    return read_note(home, file, text)[0]
