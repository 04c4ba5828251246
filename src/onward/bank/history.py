"""The format of retired records and of their index."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onward.bank.fields import by_name, fields
from onward.bank.milestones import title_of
from onward.bank.tables import new_table, row, tables
from onward.base.markdown import Document, as_fence
from onward.base.text import one_line

_INDEX_HEADER = ("Milestone", "Outcome", "Retired", "Record", "Summary")


class Retained(NamedTuple):
    """A document kept inside a record, and the number of lines above it."""

    document: Document
    offset: int


class Record(NamedTuple):
    title: str
    fields: dict[str, str]
    specification: Retained | None
    status: Retained | None

    @property
    def outcome(self) -> str:
        return self.fields.get("outcome", "").rstrip(".").lower()

    @property
    def delivered(self) -> bool:
        """Whether work that depends on the milestone may go ahead."""
        review = self.fields.get("review", "").rstrip(".").lower()
        return self.outcome == "completed" and review in ("passed", "legacy")


def read_record(document: Document) -> Record:
    """Fields may be written ``**Name.** value`` or ``Name: `value` ``."""
    sections = [heading for heading in document.headings if heading.level > 1]
    named = by_name(fields(document, 0, sections[0].at if sections else None))
    retained: dict[str, Retained] = {}
    for heading in sections:
        title = heading.title.lower()
        part = "specification" if "specification" in title else "status" if "status" in title else ""
        fence = next((fence for fence in document.fences if heading.at < fence.at < heading.end), None)
        if part and fence:
            text = "".join(document.lines[fence.at + 1 : fence.end - fence.closed])
            retained.setdefault(part, Retained(Document(text), fence.at + 1))
    status = retained.get("status")
    return Record(
        (title_of(status.document) if status else "") or title_of(document),
        {name: re.sub(r"^`([^`]*)`$", r"\1", value) for name, value in named.items()},
        retained.get("specification"),
        status,
    )


def record_text(milestone: str, title: str, said: Mapping[str, str], specification: str, status: str) -> str:
    """A record with the fields that have a value, and both documents byte for byte."""
    listed = "".join(f"**{label}.** {one_line(value)}\n\n" for label, value in said.items() if value)
    return (
        f"# Retired milestone {milestone} - {title}\n\n{listed}"
        f"## Milestone specification\n\n{as_fence(specification, 'markdown')}\n"
        f"## Status record\n\n{as_fence(status, 'markdown')}"
    )


def with_entries(index: str | None, listed: Sequence[Sequence[str]]) -> str:
    """The history index, made if there is none, with these rows at its end."""
    document = Document(index or "# Milestone history\n")
    for table in reversed(list(tables(document))):
        if {"milestone", "outcome"} <= set(table.header):
            named = (dict(zip(map(str.lower, _INDEX_HEADER), texts, strict=True)) for texts in listed)
            rows = "".join(row([texts.get(name, "") for name in table.header]) for texts in named)
            return document.replaced(table.end, table.end, rows)
    return document.with_block(len(document.lines), new_table(_INDEX_HEADER) + "".join(map(row, listed)))


def with_journal_link(index: str) -> str:
    return (
        index
        if "knowledge.md)" in index
        else with_lead(index, "Replaced wording is in the [journal](knowledge.md).")
    )


def with_lead(text: str, sentence: str) -> str:
    """The document with a paragraph above its first section, where no specification can take it along."""
    document = Document(text)
    at = next((each.at for each in document.headings if each.level > 1), len(document.lines))
    return document.with_block(at, sentence + "\n")
