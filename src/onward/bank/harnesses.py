"""The project's checks: the "Execution harnesses" table of tech-stack.md."""

from __future__ import annotations

import re
from typing import NamedTuple

from onward.bank.tables import Table, cells, new_table, row, tables
from onward.base.errors import Problem
from onward.base.markdown import Document, as_code, code_spans
from onward.base.text import clip

TITLE = "Execution harnesses"
_HEADER = ("Harness", "Command", "What it proves", "Requirements")
_PLACEHOLDER = r"(?i)^(|[-–—]+|\.\.\.|…|n/a|none.*|todo.*|tbd|\[\S.*\])$|<[a-z]([\w -]*\w)?>(?![^'\"]*['\"])"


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
                real = [command for command in commands if not re.search(_PLACEHOLDER, command)]
                found += [Harness(texts[name], command, at + 1) for command in real]
            elif surplus or not re.search(_PLACEHOLDER, text):
                message = f'the harness command "{clip(text, 60)}" cannot be read'
                fix = "put the command in backticks, and write a pipe as \\|"
                problems.append(Problem("unreadable-harness", path, at + 1, message, fix))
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
    if section := _section(document):
        return document.with_block(section[1], block)
    return document.with_block(len(document.lines), f"## {TITLE}\n\n{block}")


def _section(document: Document) -> tuple[int, int] | None:
    titled = (heading for heading in document.headings if "execution harness" in heading.title.lower())
    return next(((heading.at, heading.end) for heading in titled), None)


def _tables(document: Document) -> list[Table]:
    section = _section(document)
    found = tables(document, *section) if section else ()
    return [table for table in found if table.column("eval") is None]


def _column(table: Table, name: str, usual: int) -> int:
    column = table.column(name, name + "s")
    return usual if column is None else column
