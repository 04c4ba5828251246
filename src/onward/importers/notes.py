"""Turning a source's documents into notes whose links still lead somewhere."""

import os
import posixpath
from collections.abc import Callable
from functools import partial
from urllib.parse import quote, unquote

from onward.base.change import Change
from onward.base.files import is_inside, relative
from onward.base.markdown import as_code
from onward.importers.harvest import TAG, Entry, Harvest
from onward.memory.links import Names, is_external, links_in
from onward.memory.notes import Note, render, slug, without_secrets
from onward.memory.stores import Store


def stage_notes(change: Change, store: Store, harvest: Harvest, format: str) -> list[Entry]:
    """Write the notes that are not there yet. Links may lead to the repository's files."""
    root, notes = store.bank.root, _placed(harvest, format)
    by_path = {note.path: note for note in reversed(notes.values())}
    names = Names(notes.values())
    successors = {
        old.id: note.id for note in notes.values() for name in note.supersedes for old in names.matches(name)
    }
    entries, scopes = [], set()
    for name, note in notes.items():
        file = store.file(note.id)
        if any(change.read(store.file(note.id, dormant=dormant)) is not None for dormant in (False, True)):
            entries.append(Entry(name, "note", note.path, None, f"was imported before, as {note.id}"))
            continue

        def moved(target: str, is_wiki: bool, note: Note = note, file: str = file) -> str | None:
            if is_wiki:
                return target if len(names.matches(target)) == 1 else None
            path = posixpath.normpath(posixpath.join(posixpath.dirname(note.path), unquote(target)))
            location, beside = (
                os.path.join(harvest.root, path),
                os.path.dirname(os.path.join(root, file)),
            )
            if path in by_path:
                location = os.path.join(root, store.file(by_path[path].id))
            elif not is_inside(root, location) or not os.path.exists(location):
                return None
            return quote(relative(beside, location))

        text = _relinked(note.text, moved).encode(errors="replace").decode()
        heir = notes[note.superseded_by].id if note.superseded_by in notes else successors.get(note.id, "")
        is_active = note.status == "active" and not heir
        note = note._replace(
            text=text,
            tags=[*note.tags, TAG],
            sources=[f"{format} {note.path}"],
            links=[by_path[path].id for path in note.links if path in by_path],
            supersedes=[],
            superseded_by=heir,
            status="active" if is_active else "superseded" if heir else "retired",
            scope="" if is_active and note.scope in scopes else note.scope,
        )
        scopes.update([note.scope] * is_active)
        change.write(file, render(without_secrets(note, partial(harvest.masked, note.path))))
        entries.append(Entry(name, "note", note.path, store.shown(file)))
    return entries


def _placed(harvest: Harvest, format: str) -> dict[str, Note]:
    """The notes by the source's names, each with its ID here."""
    placed: dict[str, Note] = {}
    taken = set()
    for note in harvest.notes:
        parts = (
            part if part.replace("_", "").isalnum() and len(part) < 80 else slug(part, 80)
            for part in note.id.split("/")
        )
        wanted = identifier = f"{format}/" + ("/".join(filter(None, parts)) or "note")
        number = 1
        while identifier.lower() in taken:
            number += 1
            identifier = f"{wanted}-{number}"
        taken.add(identifier.lower())
        placed[f"{note.id}~{number}" if note.id in placed else note.id] = note._replace(id=identifier)
    return placed


def _relinked(text: str, moved: Callable[[str, bool], str | None]) -> str:
    """`text` with each local link sent where `moved` says. One that leads nowhere becomes inline code."""
    data, pieces, position = text.encode(errors="replace"), [], 0
    for link in links_in(data.decode()):
        if is_external(link.name) or link.start < position:
            continue
        typed = data[link.start : link.end].decode()
        new = moved(link.name, typed.lstrip("!").startswith("[["))
        if new is None:
            typed = as_code(" ".join(typed.split()))
        elif new != link.name:
            label = typed.rpartition("](" if link.is_inline else "][")[0] or typed[:-1]
            typed = f"{label}]({new}{link.fragment})"
        pieces += [data[position : link.start].decode(), typed]
        position = link.end
    return "".join(pieces) + data[position:].decode()
