"""Loading changed files into the catalog, as passages."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from itertools import compress, islice
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

from onward.index.store import Database, Files, forget, report
from onward.memory.catalog import note_id, note_name
from onward.memory.links import targets
from onward.memory.notes import Note, read_note, title_of
from onward.memory.stores import Store
from onward.memory.words import Vocabulary

if TYPE_CHECKING:
    from onward.base.markdown import Document

PASSAGE_CHARACTERS = 5000
_LINKS = ("links", "came-from", "mentions")
_encode = json.JSONEncoder(check_circular=False).encode
_BATCH = 1000  # passages indexed together, since FTS5 writes a segment whenever other work comes between
_INSERT = (
    "INSERT INTO passages(path, length, line, kind, state, title, labels, text) VALUES (?,?,?,?,?,?,?,?)"
)
_INSERT_NOTE = f"INSERT INTO notes VALUES ({','.join('?' * 18)})"


class Passage(NamedTuple):
    """`state` is a note's status, `dormant`, or empty for other text. `labels` weigh as a title does."""

    line: int
    kind: str
    state: str
    title: str
    labels: str
    text: str


def load_files(database: Database, store: Store, source: str, files: Files) -> None:
    vocabulary = Vocabulary()
    unseen = ((path, each) for path, text in files for each in _load(database, store, source, path, text))
    while new := list(islice(unseen, _BATCH)):
        vocabulary.learn(f"{passage.labels} {passage.text}" for _, passage in new)
        terms = []
        for path, passage in new:
            head, body = vocabulary.encode(passage.labels), vocabulary.encode(passage.text)
            length = body.count(" ") + body.count(",") + 1
            terms.append((database.execute(_INSERT, (path, length, *passage)).lastrowid, head, body))
        database.executemany("INSERT INTO search(rowid, head, body) VALUES (?, ?, ?)", terms)


def _load(database: Database, store: Store, source: str, path: str, text: str | None) -> list[Passage]:
    """Forget what the file said before, and return its passages that are not indexed yet."""
    is_known = source != "notes" or database.execute("DELETE FROM notes WHERE path = ?", (path,)).rowcount
    if is_known:
        forget(database, path, "edges")
    if text is None:
        return _unseen(database, path, [])
    if source == "notes":
        note, problems = read_note(store, path, text)
        _keep_note(database, path, note)
        passages = list(_note_passages(note))
    else:
        from onward.memory.documents import document_passages

        passages, problems = document_passages(store.bank, path, text)
    if problems:
        report(database, source, [problem._replace(path=path) for problem in problems])
    return _unseen(database, path, passages) if is_known else passages


def _unseen(database: Database, path: str, passages: list[Passage]) -> list[Passage]:
    """Keep the file's passages that still read the same, with their vectors, and return the others."""
    sql = "SELECT id, line, kind, state, title, labels, text FROM passages WHERE path = ?"
    old: dict[tuple[str, ...], list[tuple[int, int]]] = {}
    for row in database.execute(sql, (path,)).fetchall():
        old.setdefault(row[2:], []).append(row[:2])
    new = []
    for passage in passages:
        if not (same := old.get(passage[1:])):
            new.append(passage)
        elif (kept := same.pop())[1] != passage.line:
            database.execute("UPDATE passages SET line = ? WHERE id = ?", (passage.line, kept[0]))
    if gone := [row[:1] for rows in old.values() for row in rows]:
        for table in ("passages", "search", "vectors"):
            database.executemany(f"DELETE FROM {table} WHERE rowid = ?", gone)
    return new


def _keep_note(database: Database, path: str, note: Note) -> None:
    data = dict(compress(zip(Note._fields, note, strict=True), note))
    for name in ("path", "text", "anchors"):
        data.pop(name, None)
    pointed = targets(note)
    # Likeness depends on nothing else: which of two notes is the later, and their words.
    digest = crc32(f"{note.store} {note.created} {path}".encode()) << 31 ^ crc32(note.text.encode())
    row = (
        *(path, note_name(note.id), note.id, note.kind, note.status, note.dormant, note.scope, note.store),
        *(note.created, note.title, _packed(note.aliases), note.disputed, len(note.text), digest),
        *(_packed(pointed), _packed(note.anchors), _packed(data | {"id": note.id}), note.text),
    )
    database.execute(_INSERT_NOTE, row)
    edges = {
        "cites": [os.path.normpath(anchor.path).replace(os.sep, "/") for anchor in note.anchors],
        "paths": note.paths,
        "signature": note.signatures,
        "supersedes": map(note_id, note.supersedes),
        "imported": [source.partition(" ")[2] for source in note.sources if "imported" in note.tags],
        "links": [note_name(each.name) for each in pointed if each.relation in _LINKS],
    }
    if rows := {(path, relation, target) for relation, named in edges.items() for target in named}:
        database.executemany("INSERT INTO edges VALUES (?, ?, ?)", rows)


def _packed(value: object) -> str | None:
    return _encode(value) if value else None


def _note_passages(note: Note) -> Iterator[Passage]:
    state = "dormant" if note.dormant and note.status == "active" else note.status
    is_first_line = not note.text.startswith("#") and note.title == title_of(note.text)
    names = [note.id, note.description, note.scope, *note.tags, *note.aliases, *note.paths]
    names += [f"{anchor.path} {anchor.symbol}" for anchor in note.anchors]
    labels = " ".join(filter(None, names if is_first_line else [note.title, *names]))[:PASSAGE_CHARACTERS]
    whole = Passage(note.line, note.kind, state, note.title, labels, note.text.replace("\r", "\n"))
    if len(note.text) <= PASSAGE_CHARACTERS:
        yield whole
        return
    from onward.base.markdown import Document

    for at, heading, text in sections(Document(note.text)):
        yield from pieces(whole._replace(line=note.line + at, labels=f"{labels} {heading}", text=text))


def sections(document: Document, without: Iterable[int] = ()) -> Iterator[tuple[int, str, str]]:
    """The first line, heading and text of each section that has any, less the lines in `without`."""
    lines = [line.rstrip("\r\n") for line in document.lines]
    for at in without:
        lines[at] = ""
    for at, line in enumerate(lines):  # a table's rule says nothing, nor does its header without rows
        if at and "|" in line and "-" in line and not line.strip("|-: "):
            lines[at] = ""
            if not any("|" in below for below in lines[at + 1 : at + 2]):
                lines[at - 1] = ""
    starts = [(0, ""), *((heading.at, heading.title) for heading in document.headings)]
    for (at, heading), (end, _) in zip(starts, [*starts[1:], (len(lines), "")], strict=True):
        if any(line.strip() for line in lines[at + bool(heading) : end]):
            yield at, heading, "\n".join(lines[at:end]).rstrip()


def pieces(passage: Passage) -> Iterator[Passage]:
    """A passage cut to size: between paragraphs if it can be, else between lines or words."""
    text, line, start = passage.text, passage.line, 0
    while start < len(text):
        end = start + PASSAGE_CHARACTERS
        if end < len(text):
            cuts = (text.rfind(gap, start + PASSAGE_CHARACTERS // 2, end) for gap in ("\n\n", "\n", " "))
            end = next((cut + 1 for cut in cuts if cut > 0), end)
        yield passage._replace(line=line, text=text[start:end])
        line, start = line + text.count("\n", start, end), end
