"""Archive dossiers: what one context of the code was like at one commit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from onward.bank.fields import by_name, fields
from onward.bank.names import MILESTONE_ID
from onward.bank.specs import as_heading, fields_text
from onward.bank.tables import cells, new_table, row, tables
from onward.base.markdown import Document, as_code, code_spans

UNVERSIONED = "unversioned"
_SECTIONS = (
    "Scope And Responsibilities",
    "Domain And Workflows",
    "System Shape",
    "Contracts And Dependencies",
    "Operations And Verification",
    "Evidence",
    "Observed Gaps",
)
_INDEX = "Archive baselines"
_INDEX_HEADER = ("Archive", "Context", "Baseline", "Coverage", "Supersedes")


class Claim(NamedTuple):
    """A row of the evidence table. `cited` is its inline code and links, less any line or symbol."""

    line: int
    cited: list[str]


class Dossier(NamedTuple):
    id: str
    context: str
    baseline: str
    coverage: str
    supersedes: list[str]
    paths: list[str]
    claims: list[Claim]


def read_dossier(identifier: str, document: Document) -> Dossier:
    first = next((heading.at for heading in document.headings if heading.level > 1), None)
    said = by_name(fields(document, 0, first))
    word = {
        name: "".join(re.findall(r"\w+", said.get(name, "").lower())[:1]) for name in ("baseline", "coverage")
    }
    section = document.section("Evidence")
    claims = [
        Claim(at + 1, _cited(texts[0 if table.column("repository evidence") == 0 else 1]))
        for table in (tables(document, section.at, section.end) if section else ())
        for at in table.rows
        if any(texts := [*cells(document.lines[at], 1), ""])
    ]
    paths = [span.code for span in code_spans(said.get("paths", ""))]
    older = re.findall(MILESTONE_ID, said.get("supersedes", ""))
    return Dossier(
        identifier, said.get("context", ""), word["baseline"], word["coverage"], older, paths, claims
    )


def scaffold(dossier: Dossier) -> str:
    said = {
        "Context": dossier.context,
        "Baseline": dossier.baseline,
        "Coverage": dossier.coverage,
        "Supersedes": ", ".join(dossier.supersedes) or "none",
        "Paths": ", ".join(map(as_code, dossier.paths)),
    }
    table = "\n" + new_table(("Claim", "Repository Evidence"))
    sections = "".join(f"\n## {title}\n" + table * (title == "Evidence") for title in _SECTIONS)
    return f"# Archive {dossier.id} - {as_heading(dossier.context)}\n\n{fields_text(said)}{sections}"


def without_empty_sections(document: Document) -> Document:
    empty = [
        each for each in document.headings if not "".join(document.lines[each.at + 1 : each.end]).strip()
    ]
    gone = {at for each in empty for at in range(each.at, each.end)}
    return Document(document.bom + "".join(line for at, line in enumerate(document.lines) if at not in gone))


def with_index_row(document: Document, dossier: Dossier) -> str:
    """architecture.md with the dossier's row added or brought up to date."""
    link = f"[{dossier.id}](../docs/archive-{dossier.id}.md)"
    new = row(
        [link, dossier.context, dossier.baseline, dossier.coverage, ", ".join(dossier.supersedes) or "none"]
    )
    section = document.section(_INDEX)
    for table in tables(document, section.at, section.end) if section else ():
        if table.header[:1] == ("archive",):
            own = next((at for at in table.rows if f"archive-{dossier.id}.md" in document.lines[at]), None)
            return document.replaced(own or table.end, own + 1 if own else table.end, new)
    block = f"## {_INDEX}\n\n" * (not section) + new_table(_INDEX_HEADER) + new
    return document.with_block(section.end if section else len(document.lines), block)


def _cited(text: str) -> list[str]:
    named: Sequence[str] = [span.code for span in code_spans(text)] + re.findall(r"\]\(([^()\s:]+)\)", text)
    return [re.split(r"::|:\d|#", each)[0].removeprefix("./").rstrip("/") for each in named]
