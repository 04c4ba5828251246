"""The review counter in a status file, and what a specification asks of a milestone's closure."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from onward.bank import clauses
from onward.bank.fields import Field, fields
from onward.bank.tables import cells, tables
from onward.base.errors import OnwardError
from onward.base.markdown import ROW_STARTS, Document
from onward.base.text import clip, one_line

LIMIT = 10

_GATE = ("review gate", "review state")
_COUNTER = ("review iterations", "review iteration", "review iterations started", "review passes")
_COUNTS = (
    r"(?i)(?<![\w.-])(\d{1,3})(?: of (?:at most )?| ?/ ?)\d+ (?:review )?(?:iterations?|passes)"
    r"|(?<!limit of )(?<!limit is )(?<!at most )(?<!within )(?<![\w./-])(?<!of )(\d{1,3}) (?:review )?"
    r"(?:iterations?|passes) (?:started|used|done|run|completed|so far)"
    r"|(?<!if )(?<!until )\b(?:iteration|review pass) #?(\d{1,3})\b"
)


class Terms(NamedTuple):
    checks: list[str]
    signoff: str
    independent: bool


def written_count(document: Document) -> int:
    """The most passes that the file speaks of: in a field, in prose, in a row or in a table of iterations."""
    counts = [0]
    for field in fields(document):
        number = re.match(r"[`*]*(\d{1,3})\b(?![\w ]*\b(?:most|max|maximum|allowed)\W*$)", field.value)
        if number and field.name in (*_COUNTER, *_GATE):
            counts.append(int(number[1]))
    prose = "".join(line for _, line in document.unfenced() if not line.startswith((*ROW_STARTS, "#")))
    under_review = [each for each in document.headings if each.level > 1 and "review" in each.title.lower()]
    passages = [text for text in re.split(r"\n\s*\n", prose) if "review" in text.lower()]
    passages += ["".join(line for _, line in document.unfenced(each.at, each.end)) for each in under_review]
    rows = "".join(line for _, line in document.unfenced() if line.startswith(ROW_STARTS))
    passages += re.findall(r"(?i)\breview (?:iteration|pass) #?\d+", rows)
    for passage in passages:
        said = re.sub(r"\*\*Review findings\.\*\*.*", "", passage)
        numbers = (int("".join(groups)) for groups in re.findall(_COUNTS, one_line(said)))
        counts += [
            number for number in numbers if number <= LIMIT
        ]  # prose about more is about something else
    for table in tables(document):
        if (column := table.column("iteration")) is not None:
            texts = ("".join(cells(document.lines[at])[column : column + 1]) for at in table.rows)
            counts += [int(number[0]) for text in texts if (number := re.search(r"\d{1,3}", text))]
    return max(counts)


def with_review(document: Document, gate: str, count: int, findings: Sequence[object]) -> str:
    """The status document with its three review fields set. What people wrote of earlier passes stays."""
    old = [each for each in fields(document) if each.name in (*_GATE, *_COUNTER, "review findings")]
    earlier = [each.value for each in old if _is_prose(each)] if count > 1 else []
    listed = json.dumps(findings, ensure_ascii=False).replace("|", "\\u007c")
    said = {"Earlier review": one_line(" ".join(earlier)), "Review gate": gate}
    said |= {"Review iterations": str(count), "Review findings": listed}
    block = "\n".join(f"**{label}.** {value}\n" for label, value in said.items() if value)
    if not old:
        return document.with_block(len(document.lines), block)
    for each in reversed(old[1:]):
        gap = not document.lines[each.at - 1].strip()
        document = Document(document.replaced(each.at - gap, each.end, ""))
    return document.replaced(old[0].at, old[0].end, block)


def terms(documents: Sequence[Document], path: str) -> Terms:
    """Only a `Check` field or clause is run. Other commands in the acceptance text are prose."""
    said: list[tuple[str, str]] = []
    for field in (each for document in documents for each in fields(document)):
        said.append((clauses.key_of(field.name) or field.name, field.value))
        if field.name.startswith("acceptance"):
            lines = (line.lstrip("-*+ ") for line in field.value.split("\n"))
            said += [(each.key, each.value) for line in lines for each in clauses.clauses(line)]
    checks = []
    for value in (value for key, value in said if key == "check"):
        for line in (line.lstrip("-*+ ") for line in value.split("\n")):
            commands = clauses.values("check", line)
            if not commands and line.strip(" .").lower() not in ("", "none"):
                message = f'{path}: the milestone\'s check "{clip(line, 60)}" cannot be read'
                raise OnwardError("unreadable-clause", message, "put each command in backticks")
            checks += commands
    criteria = [one_line(value) for key, value in said if key in ("signoff", "manual evidence")]
    return Terms(
        list(dict.fromkeys(checks)),
        "; ".join(dict.fromkeys(text for text in criteria if text.strip(" .").lower() not in ("", "none"))),
        any(key == "review" and re.match(r"(?i)\W*independent", value) for key, value in said),
    )


def _is_prose(field: Field) -> bool:
    return not re.fullmatch(r"active|passed|\d+|\[.*\]", field.value)
