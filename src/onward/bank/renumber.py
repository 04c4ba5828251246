"""Giving a milestone another ID, in paths and in text."""

import re
from collections.abc import Mapping

from onward.bank.names import MILESTONE_ID, TASK_ID
from onward.base.markdown import code_spans

_ID = re.compile(r"(?<![\w])(?<!archive-)[A-Z][0-9]{2,3}(?!\w)")
_ANCHOR = re.compile(r"(?<=milestone\.md#)[a-z][0-9]{2,3}(?!\w)")
_REFERENCE = re.compile(rf"{TASK_ID}|{MILESTONE_ID}|\S*(?:status|amend|option)-{MILESTONE_ID}\.md\S*")


def renumbered_path(path: str, new_ids: Mapping[str, str]) -> str:
    folder, slash, name = path.rpartition("/")
    return folder + slash + _replaced(name, new_ids)


def renumbered_text(text: str, base: str, new_ids: Mapping[str, str], *, is_evidence: bool = False) -> str:
    """Lines that `base` has too are older than the milestone, and commands are not references: both stay."""
    old = set(base.splitlines())
    lines, renumbered = text.splitlines(keepends=True), _record if is_evidence else _line
    return "".join(line if line.rstrip("\r\n") in old else renumbered(line, new_ids) for line in lines)


def _record(line: str, new_ids: Mapping[str, str]) -> str:
    """What was observed stays as it is. Only the task that a question holds is a reference."""
    return re.sub(r'(?<="task": ")[^"]+', lambda match: _replaced(match[0], new_ids), line)


def _line(line: str, new_ids: Mapping[str, str]) -> str:
    pieces, position = [], 0
    for span in code_spans(line):
        if not _REFERENCE.fullmatch(span.code):
            pieces += [_replaced(line[position : span.start], new_ids), line[span.start : span.end]]
            position = span.end
    return "".join(pieces) + _replaced(line[position:], new_ids)


def _replaced(text: str, new_ids: Mapping[str, str]) -> str:
    text = _ANCHOR.sub(lambda match: new_ids.get(match[0].upper(), match[0]).lower(), text)
    return _ID.sub(lambda match: new_ids.get(match[0], match[0]), text)
