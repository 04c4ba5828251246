"""The questions about notes that the verbs ask the catalog."""

from __future__ import annotations

import json
from collections.abc import Collection

from onward.base.errors import OnwardError, Problem, did_you_mean
from onward.base.text import clip, some
from onward.memory.catalog import ACTIVE, Catalog
from onward.memory.notes import Note

_CANDIDATES = 8


def at(catalog: Catalog, paths: Collection[str], where: str = "1") -> list[Note]:
    """The notes with these paths, as people see them."""
    where = f"{where} AND store = ? AND path IN (SELECT value FROM json_each(?))"
    return [
        note
        for store in (shelf.store for shelf in catalog.shelves)
        for note in catalog.find(where, store.name, json.dumps(list(map(store.within, paths))))
        if note.path in paths
    ]


def matching(catalog: Catalog, name: str) -> list[Note]:
    """The notes with this path or ID or, if there are none, those whose ID ends in these words."""
    name = name.strip().removeprefix("./")
    ending = "substr(id, -length(?1) - 1) COLLATE NOCASE IN ('-' || ?1, '/' || ?1)"
    bare = name.removesuffix(".md")
    return at(catalog, [name]) or catalog.find("id = ?", bare) or catalog.find(ending, bare)


def named(catalog: Catalog, name: str) -> Note:
    found = matching(catalog, name)
    if len(found) == 1:
        return found[0]
    if found:
        message = f"{name} could be {some([note.path for note in found])}"
        raise OnwardError("ambiguous-id", message, "name the note by its path")
    hint = did_you_mean(name, [note.id for note in catalog.closest(name.replace("-", " "), _CANDIDATES)])
    raise OnwardError(
        "unknown-note", f"there is no note {clip(name, 80)}.{hint}", "find it with `onward recall`"
    )


def outlines(catalog: Catalog, where: str = "1", *parameters: object) -> list[Note]:
    """Notes with only their names, place and status, at a fraction of the cost of `find`."""
    columns = "id, '', kind, title, path, 1, store, dormant, status, aliases"
    sql = f"SELECT {columns} FROM notes WHERE {where} ORDER BY +path"
    notes = []
    for shelf in catalog.shelves:
        for row in shelf.query(sql, *parameters):
            note = Note(*row[:-1])
            if row[-1] or note.store != "project":
                note = note._replace(path=shelf.store.shown(note.path), aliases=json.loads(row[-1] or "[]"))
            notes.append(note)
    return notes


def active(catalog: Catalog, kind: str) -> list[Note]:
    """Newest first."""
    return _newest_first(catalog.find(f"kind = ? AND {ACTIVE}", kind))


def answering(catalog: Catalog, signature: str) -> list[Note]:
    """The lessons about one failure, newest first. A failure that returns is what a dormant one waited for."""
    return _newest_first(
        [note for note in catalog.related("signature", [signature]) if note.status == "active"]
    )


def problems(catalog: Catalog) -> list[Problem]:
    """What could not be read in the notes."""
    return [
        problem
        for shelf in catalog.shelves
        for problem in shelf.problems()
        if shelf.store.within(problem.path).startswith(shelf.store.folder)
    ]


def _newest_first(notes: list[Note]) -> list[Note]:
    return sorted(notes, key=lambda note: note.created, reverse=True)
