"""Writing milestones, their fields and candidate directions, so that given text stays text."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from onward.bank.edits import TASK_HEADER
from onward.bank.fields import Field, fields
from onward.bank.milestones import candidates, entries, specs
from onward.bank.names import MILESTONE_ID
from onward.bank.tables import new_table, row, tables
from onward.base.errors import OnwardError
from onward.base.markdown import Document
from onward.base.text import one_line, printable

Said = Mapping[str, str | Sequence[str]]
_INDEX_HEADER = ("Milestone", "Status File", "Summary")
_CANDIDATES = "Candidate Directions"
_CANDIDATE_HEADER = ("Direction", "Why Deferred", "Promotion Trigger")
_OTHER_NAMES = {"depends on": ("dependencies", "dependency"), "check": ("checks",)}
# What a reader of the bank would take for a block, a field, a dependency, an index entry or a header.
_STRUCTURE = (
    r"(?i)[-#>*+|<=_]|`{3,}[^`]*$|~~~|\[.*\]:|\d+[.)]( |$)"
    r"|[a-z][a-z0-9 -]{1,40}:( |$)|depend|successor|supersedes"
)
_KEY_CELL = rf"\[?[`*]*{MILESTONE_ID}[`*]*(\]\(.*\))?|[*_`: ]*(?i:state)[*_`: ]*|[-: ]+"


def as_heading(text: str) -> str:
    return re.sub(r"\|(?= ?`?\[)", "&#124;", one_line(text))  # or it would pass for a task's row


def as_cell(text: str) -> str:
    text = printable(one_line(text))
    return f'"{text}"' if re.fullmatch(_KEY_CELL, text) else text


def field_text(label: str, value: str | Sequence[str]) -> str:
    """A field whose value is one line, or a list."""
    if isinstance(value, str):
        return f"**{label}.** {one_line(value)}\n"
    items = [f'"{item}"' if re.match(_STRUCTURE, item) else item for item in map(one_line, value)]
    return f"**{label}.**\n\n" + "".join(f"- {item}\n" for item in items)


def fields_text(said: Said) -> str:
    return "\n".join(field_text(label, value) for label, value in said.items() if value)


def new_status(milestone: str, title: str) -> str:
    return f"# Status {milestone} - {as_heading(title)}\n\n{new_table(TASK_HEADER)}"


def with_milestones(document: Document, new: Sequence[tuple[str, str, str]], *, first: bool = False) -> str:
    """milestone.md with a specification, last or `first` in priority, and an index row for each (ID, title, body)."""
    known = specs(document)
    following = document.section("Candidate Directions")
    at = known[-1].end if known else following.at if following else len(document.lines)
    at = known[0].at if known and first else at
    added = "\n".join(
        f"## {name} - {as_heading(title)}\n\n{body.rstrip()}".rstrip() + "\n" for name, title, body in new
    )
    document = Document(document.with_block(at, added))
    listed = {entry.at for entry in entries(document)}
    for table in tables(document):
        if table.header[:1] == ("milestone",) or listed.intersection(table.rows):
            return document.replaced(table.end, table.end, _index_rows(table.header, new))
    index = f"## Status Files\n\n{new_table(_INDEX_HEADER)}{_index_rows((), new)}"
    return document.with_block(specs(document)[0].at, index)


def _index_rows(header: Sequence[str], new: Sequence[tuple[str, str, str]]) -> str:
    rows = []
    for milestone, title, _ in new:
        texts = dict.fromkeys(("milestone", "id"), milestone)
        texts |= dict.fromkeys(("status file", "status"), f"[status-{milestone}.md](status-{milestone}.md)")
        texts |= dict.fromkeys(("summary", "goal", "name", "title"), as_cell(title))
        rows.append(row([milestone, *(texts.get(name, "") for name in header[1:] or ("status", "summary"))]))
    return "".join(rows)


def with_fields(document: Document, start: int, end: int, said: Said) -> str:
    """The document with these fields set in lines `start` to `end`. An empty value removes its field."""
    found, lines = fields(document, start, end), list(document.lines)
    missing: dict[str, str | Sequence[str]] = {}
    for label, value in said.items():
        old = [each for each in found if _is_called(each, label.lower())]
        for each in old:
            if " and " in each.name:
                message = f'"{each.name.capitalize()}" holds more than `{label}`, and the rest would be lost'
                raise OnwardError("joint-field", message, "edit that field by hand, or split it in two first")
            lines[each.at : each.end] = [""] * (each.end - each.at)
        if old and value:
            bullet = "- " * (document.lines[old[0].at].lstrip().startswith("- ") and isinstance(value, str))
            lines[old[0].at] = (bullet + field_text(label, value)).replace("\n", document.newline)
        elif value:
            missing[label] = value
    above = len(Document("".join(lines[:end])).lines)
    edited = Document(document.bom + "".join(lines))
    return edited.with_block(above, fields_text(missing)) if missing else str(edited)


def with_candidates(document: Document, new: Sequence[Sequence[str]], dropped: Sequence[str]) -> str:
    """milestone.md with a row for each new (direction, why, trigger), less the `dropped` directions."""
    gone = {each.line - 1 for each in candidates(document) if each.direction in dropped}
    document = Document(
        document.bom + "".join(line for at, line in enumerate(document.lines) if at not in gone)
    )
    section = document.section(_CANDIDATES)
    known = list(tables(document, section.at, section.end)) if section else []
    names = [name.lower() for name in _CANDIDATE_HEADER]
    header = known[-1].header if known and set(names) <= set(known[-1].header) else names
    named = (dict(zip(names, map(as_cell, each), strict=True)) for each in new)
    rows = "".join(row([texts.get(name, "") for name in header]) for texts in named)
    if not rows:
        return str(document)
    if known:
        return document.replaced(known[-1].end, known[-1].end, rows)
    table = new_table(_CANDIDATE_HEADER) + rows
    if section:
        return document.with_block(section.end, table)
    return document.with_block(len(document.lines), f"## {_CANDIDATES}\n\n{table}")


def _is_called(field: Field, name: str) -> bool:
    return field.name.split(" and ")[0] in (name, *_OTHER_NAMES.get(name, ()))
