"""Reading stages.md."""

from __future__ import annotations

import re
from typing import NamedTuple

from onward.bank.fields import by_name, fields
from onward.base.markdown import Document

STAGE_ID = r"STG-[0-9]{2,}"


class Stage(NamedTuple):
    id: str
    name: str
    intent: str
    current: bool
    line: int


def stages(document: Document) -> list[Stage]:
    """The stages, in delivery order."""
    current = re.search(STAGE_ID, by_name(fields(document)).get("current stage", "").upper())
    found = []
    for heading in document.headings:
        if match := re.match(rf"({STAGE_ID})\b[\s:–—-]*(.*)", heading.title, re.IGNORECASE):
            named, identifier = by_name(fields(document, heading.at + 1, heading.end)), match[1].upper()
            is_current = bool(current and current[0] == identifier)
            name, intent = named.get("name", match[2]), named.get("intent", "")
            found.append(Stage(identifier, name, intent, is_current, heading.at + 1))
    return found
