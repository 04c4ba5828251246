"""Looking through the project's memory. Nothing here counts as a use of a note."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from onward.bank.layout import STAGES
from onward.base.errors import OnwardError
from onward.base.files import locate, read_text
from onward.base.text import clip
from onward.index.scan import scan_files
from onward.memory import lookup
from onward.memory.anchors import MAX_ANCHORS, freshness, sightings, unpacked
from onward.memory.catalog import ACTIVE, Catalog, core_documents
from onward.memory.excerpts import Excerpt, excerpt, is_withheld
from onward.memory.hits import Hit, hit
from onward.memory.notes import Note
from onward.memory.ranking import Query
from onward.project.linking import Edge, Graph
from onward.project.recalling import Searcher
from onward.project.workspace import Workspace

FRESHNESS = ("fresh", "stale", "unanchored")
MARKDOWN = (".md", ".markdown", ".mdx")
DOCUMENTS = (*MARKDOWN, ".rst", ".adoc")
MAX_HITS = 100
MAX_CHARACTERS = 1_000_000


class Listed(NamedTuple):
    note: Note
    freshness: str
    changes: tuple[str, ...]


class Opened(NamedTuple):
    listed: Listed
    excerpts: list[Excerpt]
    outgoing: list[Edge]
    incoming: list[Edge]


def note_paths(catalog: Catalog, *, kind: str = "", past: bool = False, state: str = "") -> list[str]:
    """Newest first. `past` adds the notes that are superseded, retired or dormant. `state` is a freshness."""
    sql = f"""SELECT created, path, anchors, disputed FROM notes
        WHERE ?1 IN ('', kind) AND (?2 OR {ACTIVE}) ORDER BY +path"""
    rows: list[Any] = [
        (shelf.store, *row) for shelf in catalog.shelves for row in shelf.query(sql, kind, past)
    ]
    if state:
        cited = {packed: unpacked(packed) for packed in {row[3] for row in rows}}
        seen = sightings(catalog.bank.root, chain.from_iterable(cited.values()))
        judged = cache(
            lambda packed, disputed: freshness(catalog.bank.root, cited[packed], disputed, seen).state
        )
        rows = [row for row in rows if judged(*row[3:]) == state]
    return [store.shown(path) for store, _, path, *_ in sorted(rows, key=itemgetter(1), reverse=True)]


def listed(catalog: Catalog, paths: Sequence[str]) -> list[Listed]:
    """The notes with these paths, in this order, with their anchors rechecked."""
    notes = sorted(lookup.at(catalog, paths), key=lambda note: paths.index(note.path))
    seen = sightings(catalog.bank.root, [anchor for note in notes for anchor in note.anchors])
    return [Listed(note, *freshness(catalog.bank.root, note.anchors, note.disputed, seen)) for note in notes]


def search(project: Workspace, words: str, *, kind: str = "", past: bool = False) -> list[Hit]:
    """What `recall` finds by words."""
    searcher, query = Searcher(project, kinds=[kind] * bool(kind), all=past, semantic=False), Query(words)
    return [hit(project.root, query, match) for match in searcher.best(query, MAX_HITS)]


def task_at(project: Workspace, found: Hit) -> str:
    """The ID of the task whose row a hit is, or ""."""
    rows = project.plan().index.query(
        "SELECT id FROM tasks WHERE path = ? AND line = ?", found.path, found.line
    )
    return str(rows[0][0]) if rows else ""


def open_note(project: Workspace, name: str, store: str = "") -> Opened:
    """A note beside today's source, with its links both ways. `name` is its path, or as in a wiki link."""
    graph = Graph(project)
    named = lookup.matching(graph.catalog, name) or graph.note(name)
    note = next((each for each in named if store in ("", each.store)), None) or lookup.named(
        graph.catalog, name
    )
    _, outgoing, incoming = graph.around(note)
    return Opened(
        Listed(note, *freshness(project.root, note.anchors, note.disputed)),
        [excerpt(project.root, anchor) for anchor in note.anchors[:MAX_ANCHORS]],
        [edge for edge in outgoing if edge.relation != "cites"],
        [edge for edge in incoming if edge.source.path != note.path],
    )


def notes_about(project: Workspace, task: str) -> list[Note]:
    """The active notes that mention a task or came from it."""
    return [note for note in Catalog(project.bank).related("links", [task]) if note.is_active]


def standing_documents(project: Workspace) -> list[str]:
    """The paths of the bank's documents that state what is true now."""
    others = map(
        project.bank.path, ("memory-bank/milestone.md", "memory-bank/test-policy.md", STAGES, "GOAL.md")
    )
    return list(scan_files(project.root, [*core_documents(project.bank), *others]))


def document(project: Workspace, path: str) -> str:
    """The text of a document in the repository. Source files, and files that git ignores, are not given out."""
    is_plain = path.isprintable() and not os.path.isabs(path)
    is_document = is_plain and locate(project.root, path).lower().endswith(DOCUMENTS)
    is_offered = is_document and (_is_in_bank(project, path) or not is_withheld(project.root, path))
    if not is_offered or (text := read_text(project.root, path)) is None:
        message = f"there is no document {clip(path, 120)} to show"
        raise OnwardError("unknown-document", message, "open it in your editor")
    if len(text) > MAX_CHARACTERS:
        message = f"{path} has more than {MAX_CHARACTERS:,} characters"
        raise OnwardError("file-too-large", message, "open it in your editor")
    return text


def _is_in_bank(project: Workspace, path: str) -> bool:
    """Some projects keep their whole bank out of git."""
    inside = os.path.join(project.root, project.bank.folder, "")
    return project.bank.folder != project.bank.home and locate(project.root, path).startswith(inside)
