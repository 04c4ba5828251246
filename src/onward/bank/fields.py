"""Labelled paragraphs, such as `**Goal.** Ship it.`, in the spellings that real banks use."""

from __future__ import annotations

import re
from typing import NamedTuple

from onward.base.markdown import ROW_STARTS, Document

_BOLD = re.compile(r" {0,3}(?:[-*+] +)?\*\*([^*\n]{1,60}?)(?:[.:：]\*\*|\*\*[.:：])\s*")
# To miss one of these would drop a gate, so they also count as a heading and in any emphasis.
_GATE = re.compile(
    r"(?i) {0,3}(?:#{2,6} ++(?=.{0,21}\s*+$)|(?:[-*+] +)?[*_]{1,2})(dependencies|depends\son|acceptance(?: criteria)?)"
    r"(?:[.:]?[*_]{1,2}[.:]?\s*|:?\s*$)"
)
_PLAIN = re.compile(
    r" {0,3}(?:[-*+] +)?(Depends on(?= [A-Z]\d\d\b)|[A-Za-z][A-Za-z0-9 -]{1,40}(?=:)):?(?:\s+|$)"
)
_BULLETS = ("- ", "* ", "+ ")


class Field(NamedTuple):
    name: str  # in lower case
    value: str
    at: int
    end: int


def fields(document: Document, start: int = 0, end: int | None = None) -> list[Field]:
    """Each field, with its wrapped lines and any list that follows it."""
    found: list[Field] = []
    body: list[str] = []
    name, first, last, is_bullet = "", 0, 0, False
    for at, line in [*document.prose(start, end), (-1, "#")]:
        text = line.strip()
        if not text:
            continue
        bulleted, adjacent = text.startswith(_BULLETS), at == last + 1
        label = None if line[0] == "|" else _BOLD.match(line) or _PLAIN.match(line) or _GATE.match(line)
        if label and label.re is _PLAIN and name and adjacent and not bulleted and not text[0].isupper():
            label = None  # a wrapped sentence that happens to hold a colon
        is_below_heading = body == [""] and document.lines[first][0] == "#"
        continues = (adjacent or bulleted or is_below_heading) and not (
            bulleted and is_bullet and line[0] != " "
        )
        if name and not label and continues and not line.startswith(("#", *ROW_STARTS)):
            body.append(("\n" if bulleted else " ") + text)
            last = at
            continue
        if name:
            found.append(Field(name, "".join(body).strip(), first, last + 1))
        name = label[1].lower().replace("\xa0", " ") if label else ""
        if label:
            body, first, last, is_bullet = [line[label.end() :].strip()], at, at, bulleted
    return found


def by_name(found: list[Field]) -> dict[str, str]:
    """The first value of each name."""
    return {field.name: field.value for field in reversed(found)}
