"""Searchable text other than notes: which files hold it, and their passages."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from onward.bank.layout import HISTORY, STAGES, Bank
from onward.base.errors import Problem
from onward.base.files import is_inside
from onward.base.text import clip
from onward.index.scan import Listing, scan_files, scan_folder
from onward.memory.catalog import SUFFIXES, Shelf, core_documents
from onward.memory.stores import FOLDER, JOURNAL, Store

if TYPE_CHECKING:
    from onward.base.markdown import Document
    from onward.memory.catalog_load import Passage

DEFAULT_DOCS = ("docs", "doc", "adr", "adrs", "decisions", "CHANGELOG.md", "KNOWN_ISSUES.md")
MAX_CHARACTERS = 4_000_000
# The bank's folders, and the kind of text in each. The first that fits a path counts.
_FOLDERS = {
    HISTORY: "history",
    "docs": "doc",
    "evolution": "history",
    "tasks": "task",
    "traces": "trace",
    "memory-bank": "bank",
}
_TEXTS = (*SUFFIXES, ".mdx", ".rst", ".adoc")
_NOT_WRITTEN_HERE = ("/node_modules/", "/_build/", "/site-packages/")


def document_shelf(bank: Bank, docs: Sequence[str]) -> Shelf:
    """`docs` are files, folders and globs, relative to the project's folder."""

    def scan() -> Listing:
        listing = scan_files(bank.root, [bank.path(STAGES), bank.path("GOAL.md")])
        for folder in _FOLDERS.keys() - {HISTORY}:
            if is_inside(bank.root, bank.path(folder)):
                listing |= scan_folder(bank.root, bank.path(folder), SUFFIXES, recursive=True)
        for pattern in docs:
            listing |= _scan_pattern(bank, os.path.normpath(os.path.join(bank.home, pattern)))
        elsewhere = (f"{bank.path(FOLDER)}/", *core_documents(bank))
        return {path: listing[path] for path in sorted(listing) if not path.startswith(elsewhere)}

    return Shelf(Store("project", bank), "documents", {"docs": scan})


def _scan_pattern(bank: Bank, pattern: str) -> Listing:
    parts = pattern.split(os.sep)
    wild = next((at for at, part in enumerate(parts) if set(part) & set("*?[")), len(parts))
    place = "/".join(part for part in parts[:wild] if part != ".")
    if not os.path.isdir(os.path.join(bank.root, place)) or not is_inside(bank.root, place):
        return scan_files(bank.root, [place])  # one that leads outside is named when it is read
    found = scan_folder(bank.root, place, _TEXTS, recursive=True)
    found = {path: found[path] for path in found if not any(part in f"/{path}" for part in _NOT_WRITTEN_HERE)}
    if wild == len(parts):
        return found
    from onward.base.globs import matcher

    return {path: found[path] for path in filter(matcher([pattern]), found)}


def document_passages(bank: Bank, path: str, text: str) -> tuple[list[Passage], list[Problem]]:
    from onward.bank.names import status_file
    from onward.base.markdown import Document

    if "\0" in text:
        return [], [Problem("binary-document", path, 1, "is binary or UTF-16", "save it as UTF-8", "warning")]
    problems = []
    if len(text) > MAX_CHARACTERS:
        message = f"only its first {MAX_CHARACTERS:,} characters are searched"
        problems.append(Problem("huge-document", path, 1, message, "split it", "warning"))
    document, kind = Document(text[:MAX_CHARACTERS]), _kind(bank, path)
    named = status_file(path.rpartition("/")[2]) if kind in ("bank", "history") else None
    parts = [(document, 0)]
    if named and kind == "history":
        from onward.bank.history import read_record

        record = read_record(document)
        parts += [retained for retained in (record.specification, record.status) if retained]
    inner = [at for part, offset in parts[1:] for at in range(offset, offset + len(part.lines))]
    passages = [
        passage._replace(line=passage.line + offset, state="replaced" if path == bank.path(JOURNAL) else "")
        for part, offset in parts
        for passage in _passages(part, path, kind, named[1] if named else "", [] if offset else inner)
    ]
    return passages, problems


def _kind(bank: Bank, path: str) -> str:
    if path == bank.path("memory-bank/lessons.md"):
        return "lesson"
    if path.startswith((bank.path("docs/archive-"), bank.path("docs/archive."))):
        return "archive"
    if path in (bank.path(STAGES), bank.path("GOAL.md")):
        return "bank"
    return next(
        (kind for folder, kind in _FOLDERS.items() if path.startswith(f"{bank.path(folder)}/")), "doc"
    )


def _passages(
    document: Document, path: str, kind: str, milestone: str, without: list[int]
) -> Iterator[Passage]:
    from onward.memory.catalog_load import Passage, pieces, sections

    if milestone:
        from onward.bank.status import StatusReader

        for row in StatusReader(document, path, milestone).rows():
            without.append(row.line - 1)
            title = f"{row.id} ({row.state.replace('_', ' ').replace('historical', 'superseded')}) {clip(row.title, 70)}"
            text = f"{row.title} {row.notes}".strip()
            yield from pieces(Passage(row.line, "task" if kind == "bank" else kind, "", title, row.id, text))
    name = path.rpartition("/")[2].rpartition(".")[0]
    tops = [heading.title for heading in document.headings[:1] if heading.level == 1]
    for at, heading, text in sections(document, without):
        labels = " ".join(dict.fromkeys([heading, *tops, name]))
        yield from pieces(Passage(at + 1, kind, "", heading or name, labels[:1000], text))
