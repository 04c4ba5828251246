"""Finding the sections of the bank's documents that bear on a piece of work."""

from __future__ import annotations

import re
from typing import NamedTuple

from onward.bank.layout import Bank
from onward.index.scan import scan_files
from onward.index.store import Database, Files, Index, Source, forget

_DOCUMENTS = ("product", "architecture", "tech-stack", "lessons")
_SCHEMA = """CREATE VIRTUAL TABLE sections
    USING fts5(title, body, path UNINDEXED, line UNINDEXED, tokenize = 'porter unicode61')"""
_COMMON = "and are but can for from has have into its not that the their then this use was when which with"
_MAX_WORDS = 40


class Section(NamedTuple):
    path: str
    line: int
    title: str


def related_sections(bank: Bank, text: str, limit: int) -> list[Section]:
    words = [
        word for word in dict.fromkeys(re.findall(r"\w{3,}", text.lower())) if word not in _COMMON.split()
    ]
    if not words:
        return []
    paths = [bank.path(f"memory-bank/{name}.md") for name in _DOCUMENTS]
    source = Source("sections", lambda: scan_files(bank.root, paths), _load)
    index = Index(bank.root, bank.cache, "sections-1", _SCHEMA, [source])
    index.refresh()
    query = " OR ".join(f'"{word}"' for word in words[:_MAX_WORDS])
    sql = "SELECT path, line, title FROM sections(?) ORDER BY bm25(sections, 3) LIMIT ?"
    return [Section(*row) for row in index.query(sql, query, limit)]


def _load(database: Database, files: Files) -> None:
    from onward.base.markdown import Document

    for path, text in files:
        forget(database, path, "sections")
        document = Document(text or "")
        ends = [heading.at for heading in document.headings[1:]] + [len(document.lines)]
        for heading, end in zip(document.headings, ends, strict=False):
            if body := "".join(document.lines[heading.at + 1 : end]).strip():
                values = (heading.title, body, path, heading.at + 1)
                database.execute("INSERT INTO sections VALUES (?, ?, ?, ?)", values)
