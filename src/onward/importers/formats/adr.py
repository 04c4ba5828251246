"""Architecture decision records, in Nygard's form and in MADR."""

import re
from typing import Any

from onward.bank.fields import by_name, fields
from onward.bank.tables import cells
from onward.base.markdown import Document
from onward.importers.harvest import Harvest, stem, text_of

PLACES = tuple(
    f"{parent}{name}"
    for parent in ("", "doc/", "docs/", "doc/*/", "docs/*/")
    for name in ("adr", "adrs", "ADR", "decisions")
)
MARKS = ("**/[0-9]*.md", "**/adr*[0-9]*.md")
_IN_FORCE = {"accepted", "approved", "active", "adopted", "implemented", "decided", "amended", "supersedes"}
_NUMBERED = re.compile(r"(?i)(?:adr[-_ ]?)?(\d{1,14})")
_REFERENCE = re.compile(
    r"(?i)\]\((?:[^()\s]*/)?(?:adr[-_]?)?(\d++)[^()\s/]*\)|(?:\badr[-_ ]?|\[|^\s*#?)(\d++)"
)


def read(harvest: Harvest, folder: str) -> None:
    records, first = [], len(harvest.notes)  # those before are another folder's
    for path, text in harvest.texts(folder):
        if (match := _NUMBERED.match(stem(path))) and not re.search(
            r"(?i)^\W*template$", stem(path)[match.end() :]
        ):
            records.append((_number(match[1]), path, *harvest.front_matter(path, text)))
        else:
            harvest.skip(path, "is not a numbered record")
    # Each category folder may number its records from 1.
    names = {(path.rpartition("/")[0], number): _name(folder, path) for number, path, _, _ in records}
    by_file = {(path.rpartition("/")[0], stem(path)): _name(folder, path) for _, path, _, _ in records}
    successors: dict[str, str] = {}
    for number, path, given, body in records:
        document, shelf, name = Document(body), path.rpartition("/")[0], _name(folder, path)
        status, links = _status(document, given)
        for relation, targets in re.findall(r"(?im)\b(super[sc]eded[ _-]by|super[sc]edes)\b\W*?(.*)$", links):
            for match in _REFERENCE.finditer(targets.lstrip(":* ")):
                # Records that are named by date may share a number, so a link's file name comes first.
                linked = by_file.get((shelf, stem(match[0].strip("]()").partition("#")[0])))
                if (other := linked or names.get((shelf, _number(match[1] or match[2])), name)) != name:
                    old, new = (other, name) if relation.lower().endswith("s") else (name, other)
                    if old == name or standing(status, "")["kind"] == "decision":
                        successors[old] = new
        title = text_of(given.pop("title", "")) or (document.headings[0].title if document.headings else name)
        aliases = [f"ADR-{number:0>{width}}" for width in (4, 3, 1)]
        harvest.note(path, body, name, given, aliases=list(dict.fromkeys(aliases)), **standing(status, title))
    harvest.notes[first:] = [
        note._replace(superseded_by=successors.get(note.id, "")) for note in harvest.notes[first:]
    ]


def standing(status: str, title: str) -> dict[str, Any]:
    """A record's kind, status and title as a note. One that was never accepted is not a decision."""
    word = "".join(re.findall("[a-z]+", status.lower())[:1])
    if word in ("superseded", "superceded", "replaced"):
        return {"kind": "decision", "status": "superseded", "title": title}
    if word in ("deprecated", "rejected", "obsolete", "withdrawn"):
        return {"kind": "fact", "status": "retired", "title": f"{title} ({word})"}
    if not word or word in _IN_FORCE:
        return {"kind": "decision", "title": title}
    return {"kind": "fact", "title": f"{title} ({status.strip('*_`. ').lower()[:40]})"}


def _number(digits: str) -> str:
    return digits.lstrip("0") or "0"


def _name(folder: str, path: str) -> str:
    return path.removeprefix(f"{folder}/").rpartition(".")[0]


def _status(document: Document, given: dict[str, Any]) -> tuple[str, str]:
    """The status, and the lines that may name other records."""
    sections = [heading.at for heading in document.headings if heading.level > 1]
    said = by_name(fields(document, 0, sections[0] if sections else None))
    rows = [
        cells(line) for _, line in document.unfenced(0, sections[0] if sections else None) if line[0] == "|"
    ]
    rows = [[cell.strip("*_: ") for cell in row] for row in rows if "".join(row).strip("-: ")]
    # A table of fields runs down two columns, or across two rows.
    pairs = [row for row in rows if len(row) == 2] + (
        list(zip(*rows, strict=False)) if len(rows) == 2 else []
    )
    said = {pair[0].lower(): pair[1] for pair in pairs if pair[1].lower() not in ("date", "status")} | said
    said |= {key: text_of(value) for key, value in given.items()}
    lines = [f"{key}: {value}" for key, value in said.items() if key.startswith(("status", "super"))]
    status = said.get("status", "")
    for section in filter(None, map(document.section, ("Status", "Links"))):
        below = [line.strip() for line in document.lines[section.at + 1 : section.end] if line.strip()]
        lines += below
        status = status or "".join(below[:1] if section.title.lower() == "status" else ())
    return status, "\n".join(lines)
