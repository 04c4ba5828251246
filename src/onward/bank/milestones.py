"""Reading milestone.md, and what a status document says about its own milestone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from onward.bank.fields import Field, by_name, fields
from onward.bank.names import MILESTONE_ID
from onward.bank.references import References, references
from onward.bank.tables import cells, tables
from onward.base.markdown import Document

_SPEC = re.compile(rf"(?i:milestone\s)?({MILESTONE_ID})(?:[\s:.]*[-–—:]\s+|\.?\s+|$)")
_ENTRY = re.compile(rf"\[?[`*]*({MILESTONE_ID})[`*]*(?:\]\([^()]*\))?")
_TITLE_NOISE = rf"(?i)^(?:(?:retired milestone|status|milestone|{MILESTONE_ID})\b[\s:.–—-]*)+"


class Spec(NamedTuple):
    id: str
    title: str
    at: int
    end: int
    fields: list[Field]


class Entry(NamedTuple):
    """A row of a table of milestones."""

    id: str
    at: int
    cells: dict[str, str]


class Candidate(NamedTuple):
    direction: str
    why_deferred: str
    trigger: str
    line: int


def specs(document: Document) -> list[Spec]:
    """The milestone specifications, in priority order."""
    found: list[Spec] = []
    for heading in document.headings:
        nested = found and heading.at < found[-1].end
        if heading.level in (2, 3) and not nested and (match := _SPEC.match(heading.title)):
            said = fields(document, heading.at + 1, heading.end)
            found.append(Spec(match[1], heading.title[match.end() :], heading.at, heading.end, said))
    return found


def entries(document: Document) -> Iterator[Entry]:
    """In any table, the rows whose first cell, or Milestone cell, is a milestone ID."""
    for table in tables(document):
        column = table.column("milestone") or 0
        for at in table.rows:
            texts = cells(document.lines[at])
            if match := _ENTRY.fullmatch("".join(texts[column : column + 1])):
                yield Entry(match[1], at, dict(zip(table.header, texts, strict=False)))


def candidates(document: Document) -> Iterator[Candidate]:
    section = document.section("Candidate Directions")
    for table in tables(document, section.at, section.end) if section else ():
        named = (table.column("direction"), table.column("why deferred"), table.column("promotion trigger"))
        for at in table.rows:
            texts = cells(document.lines[at]) + [""] * (len(table.header) + 2)
            direction, why, trigger = (texts[n if found is None else found] for n, found in enumerate(named))
            if direction:
                yield Candidate(direction, why, trigger, at + 1)


def lanes(document: Document) -> dict[str, str]:
    """Lane letters and their meanings, where "Status ID Pattern" lists them one to a line."""
    section = document.section("Status ID Pattern")
    lines = document.unfenced(section.at, section.end) if section else ()
    listed = (re.match(r"\s*[-*|]\s*[`*]*([A-Z])[`*]*\s*[-–—:=|]\s*([^|]*)", line) for _, line in lines)
    return {match[1]: match[2].strip() for match in listed if match}


def dependencies(said: list[Field]) -> Iterator[tuple[int, References]]:
    """What each dependency field names in its first sentence, with the field's position."""
    for field in said:
        is_after = field.name == "after" and re.match(MILESTONE_ID, field.value)
        if is_after or field.name.startswith(("dependenc", "depends on")):
            items = [re.split(r"\.\s|;", item.lstrip("-*+ "))[0] for item in field.value.split("\n")]
            yield field.at, references(", ".join(items))


def title_of(document: Document) -> str:
    """A status document's or retired record's title, less its ID."""
    return re.sub(_TITLE_NOISE, "", document.headings[0].title) if document.headings else ""


def described(said: list[Field]) -> dict[str, str]:
    """Fields by name. "Acceptance and verification" also answers to "acceptance"."""
    named = by_name(said)
    return {name.split(" and ")[0].removesuffix(" criteria"): value for name, value in named.items()} | named
