"""Dependencies as people word them. What is not clearly a local ID is handed back, never guessed."""

from __future__ import annotations

import re
from typing import NamedTuple

from onward.bank.names import AGGREGATE, MILESTONE_ID, TASK_ID

_MAX_RANGE = 1000  # IDs from all the ranges of one list
_PLAIN = re.compile(TASK_ID)
_LINK = r"\[([^\[\]]*)\]\([^()]*\)"
_NOTHING = r"(?i)(none|nothing|n/a|no)\b|[-–—\s]*$"
_LEAD = r"(?:(?i:after|requires?|needs|completed?|completion of|accepted|milestones?|tasks?|both|the)\s+)*"
_NAME = rf"(?i:{MILESTONE_ID}[./][\w.-]*\w|{MILESTONE_ID})(?![\w/]|\.\w)"
_LOCAL = rf"(?:{AGGREGATE}\.)?[A-Za-z_-]*[0-9][\w.-]*"  # a suffix, or an entry of an ID column
_RANGE = rf"({MILESTONE_ID}\.|[A-Z])([0-9]{{1,6}})\s*(?:[–—-]|\.\.|to|through)\s*\1([0-9]{{1,6}})\b"


class References(NamedTuple):
    names: list[str]
    unclear: list[str]  # conditions in prose, and other repositories' IDs


def references(text: str) -> References:
    """Read a list such as "M87.1–M87.3, [M01](...) completed, and a published API"."""
    if _PLAIN.fullmatch(text):
        return References([text], [])
    found = References([], [])
    text = re.sub(r"[`*]", "", re.sub(_LINK, r"\1", text)).strip()
    if re.match(_NOTHING, text):
        return found
    for item in re.split(r"[,;，、&+]|->|→|\band\b|\bplus\b", text):
        item = item.strip(" .")
        bare = re.sub(f"^{_LEAD}", "", item)
        if names := _names(bare, _MAX_RANGE - len(found.names)):
            found.names.extend(names)
        elif item and not re.fullmatch(r"(?i)accepted|reviewed|retired|closed|completed?|passed", item):
            found.unclear.append(item)
    return References(list(dict.fromkeys(found.names)), found.unclear)


def _names(item: str, room: int) -> list[str]:
    if re.search(r"(?i)\b(not|no|or|unless|if)\b", item):
        return []
    if (span := re.match(_RANGE, item)) and (numbers := range(int(span[2]), int(span[3]) + 1)):
        return [f"{span[1]}{number:0{len(span[2])}}" for number in numbers] if len(numbers) <= room else []
    if re.match(_NAME, item):
        return [name.replace("/", ".") for name in re.findall(rf"(?:^|(?<=[0-9] )){_NAME}", item)]
    return [item] if re.fullmatch(_LOCAL, item) else []
