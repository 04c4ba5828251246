"""The project's checks: the "Execution harnesses" table of tech-stack.md."""

from __future__ import annotations

import re
from typing import NamedTuple

from onward.bank.tables import Table, cells, new_table, row, tables
from onward.base.errors import Problem
from onward.base.markdown import ROW_STARTS, Document, as_code, code_spans
from onward.base.text import clip

TITLE = "Execution harnesses"
_HEADER = ("Harness", "Command", "What it proves", "Requirements")
_NOTHING = r"(?i)|[-–—]+|\.\.\.|…|n/a|(none|todo)(?![\w-]).*|tbd|\[\S.*\]"


class Harness(NamedTuple):
    name: str
    command: str
    line: int


def harnesses(document: Document, path: str) -> tuple[list[Harness], list[Problem]]:
    """The real commands of the table, and the rows that hold something else."""
    found, problems = [], []
    for table in _tables(document):
        column, name = _column(table, "command", 1), _column(table, "harness", 0)
        for at in table.rows:
            texts = cells(document.lines[at])
            surplus = len(texts) > len(table.header) > 0
            texts += [""] * (max(column, name) + 1)
            text = texts[column]
            commands = [span.code.strip() for span in code_spans(text)]
            if commands and not surplus:
                real = [command for command in commands if not _is_placeholder(command)]
                found += [Harness(texts[name], command, at + 1) for command in real]
            elif surplus or not _is_placeholder(text):
                message = f'the harness command "{clip(text, 60)}" cannot be read'
                fix = "put the command in backticks, and write a pipe as \\|"
                problems.append(Problem("unreadable-harness", path, at + 1, message, fix))
    for at, line in (each for section in _sections(document) for each in document.prose(*section)):
        if not line.startswith(ROW_STARTS) and re.search(r"[|｜]\s*`[^`]+`\s*([|｜]|$)", line):
            message = "this harness is not a table row"
            problems.append(Problem("unreadable-harness", path, at + 1, message, "start the line with |"))
    return found, problems


def with_harness(document: Document, name: str, command: str) -> str:
    """The document with one more row, and the section and table if it lacks them."""
    texts = {"harness": name, "command": as_code(command)}
    if existing := _tables(document):
        table = existing[-1]
        new = [""] * max(len(table.header), 2)
        new[_column(table, "harness", 0)], new[_column(table, "command", 1)] = texts.values()
        return document.replaced(table.end, table.end, row(new))
    block = new_table(_HEADER) + row([texts.get(title.lower(), "") for title in _HEADER])
    if sections := _sections(document):
        return document.with_block(sections[0][1], block)
    return document.with_block(len(document.lines), f"## {TITLE}\n\n{block}")


def _is_placeholder(text: str) -> bool:
    unquoted = text[max(map(text.rfind, "'\"")) + 1 :]
    return bool(re.fullmatch(_NOTHING, text) or re.search(r"(?i)<[a-z]([\w -]*\w)?>", unquoted))


def _sections(document: Document) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for heading in document.headings:
        if re.search(r"(?i)execution\W+harness", heading.title) and not (found and heading.at < found[-1][1]):
            found.append((heading.at, heading.end))
    return found


def _tables(document: Document) -> list[Table]:
    """Those under the heading or, if it is missing or mistyped, those whose header says what they are."""
    found = [table for section in _sections(document) for table in tables(document, *section)] or [
        table for table in tables(document) if {"harness", "command"} <= set(table.header)
    ]
    return [table for table in found if table.column("eval") is None]


def _column(table: Table, name: str, usual: int) -> int:
    column = table.column(name, name + "s")
    return usual if column is None else column
