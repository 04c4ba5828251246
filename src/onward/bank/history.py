"""Reading retired records."""

from __future__ import annotations

import re
from typing import NamedTuple

from onward.bank.fields import by_name, fields
from onward.bank.milestones import title_of
from onward.base.markdown import Document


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
