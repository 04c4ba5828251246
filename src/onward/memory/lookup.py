"""The questions about notes that the verbs ask the catalog."""

from __future__ import annotations

from onward.base.errors import OnwardError, Problem, did_you_mean
from onward.base.text import clip, some
from onward.memory.catalog import Catalog
from onward.memory.notes import Note

_CANDIDATES, _SIMILAR = 8, 3


def matching(catalog: Catalog, name: str) -> list[Note]:
    """The notes with this path or ID or, if there are none, those whose ID ends in these words."""
    name = name.strip().removeprefix("./")
    ending = "substr(id, -length(?1) - 1) COLLATE NOCASE IN ('-' || ?1, '/' || ?1)"
    located = [
        note
        for shelf in catalog.shelves
        for note in catalog.find("path = ? AND store = ?", shelf.store.within(name), shelf.store.name)
        if note.path == name
    ]
    bare = name.removesuffix(".md")
    return located or catalog.find("id = ?", bare) or catalog.find(ending, bare)


def named(catalog: Catalog, name: str) -> Note:
    found = matching(catalog, name)
    if len(found) == 1:
        return found[0]
    if found:
        message = f"{name} could be {some([note.path for note in found])}"
        raise OnwardError("ambiguous-id", message, "name the note by its path")
    hint = did_you_mean(name, [note.id for note in catalog.similar(name.replace("-", " "), _CANDIDATES)])
    raise OnwardError(
        "unknown-note", f"there is no note {clip(name, 80)}.{hint}", "find it with `onward recall`"
    )


def active(catalog: Catalog, kind: str) -> list[Note]:
    """Newest first."""
    return _newest_first(catalog.find("kind = ? AND status = 'active' AND NOT dormant", kind))


def answering(catalog: Catalog, signature: str) -> list[Note]:
    """The lessons about one failure, newest first. A failure that returns is what a dormant one waited for."""
    return _newest_first(
        [note for note in catalog.related("signature", [signature]) if note.status == "active"]
    )


def similar(catalog: Catalog, text: str) -> list[Note]:
    from onward.memory.likeness import are_alike, words

    bag = words(text)
    return [note for note in catalog.similar(text, _CANDIDATES) if are_alike(bag, words(note.text))][
        :_SIMILAR
    ]


def problems(catalog: Catalog, *, shared: bool = False) -> list[Problem]:
    """What could not be read in the notes: of every store, or only of the checkout's."""
    return [
        problem
        for shelf in catalog.shelves[: 1 if shared else None]
        for problem in shelf.problems()
        if shelf.store.within(problem.path).startswith(shelf.store.folder)
    ]


def _newest_first(notes: list[Note]) -> list[Note]:
    return sorted(notes, key=lambda note: note.created, reverse=True)
