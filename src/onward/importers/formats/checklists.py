"""Tasks written as Markdown checkboxes, for the readers that meet them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from onward.bank.names import derived_suffix
from onward.base.markdown import Document
from onward.base.text import clip
from onward.importers.harvest import Item

_BOX = re.compile(r"(\s*)(?:[-*+]|\d+[.)])\s+\[([ xX~/!-]?)\]\s+(?=\S)")
_LABEL = re.compile(r"[*`\[]*(T\d+(?:\.\d+)*[a-z]?\d*)\b[*`\]:.]*\s*")
_STATUSES = {"x": "done", "~": "in progress", "/": "in progress", "!": "blocked", "-": "cancelled"}
_TITLE = 200


class Checklist(NamedTuple):
    items: list[Item]
    rest: str  # the text around them


def checklist(text: str, path: str, group: str) -> Checklist:
    """Each checkbox outside fences, with the lines indented under it. A nested one is a subtask."""
    document, items = Document(text), []
    taken: set[int] = set()
    sections = {heading.at: heading.title for heading in document.headings}
    section = ""
    above: list[tuple[int, str]] = []
    for at, line in document.unfenced():
        if at in sections:
            section, above = sections[at], []
        if not (box := _BOX.match(line)):
            continue
        depth, title = len(box[1].expandtabs(4)), line[box.end() :].strip()
        below = list(_lines_below(document, at, len(box[1])))
        taken.update(range(at, at + 1 + len(below)))
        label = _LABEL.match(title)
        name = f"{group}/{label[1] if label else derived_suffix(title, 1)}"
        title = title[label.end() :] if label else title
        above = [entry for entry in above if entry[0] < depth]
        body = f"{title}\n{''.join(below)}" if below or len(title) > _TITLE else ""
        status = _STATUSES.get(box[2].lower(), "pending")
        item = Item(
            name, clip(title, _TITLE), status, f"{path}:{at + 1}", body, group, fields={"section": section}
        )
        items.append(item._replace(parent=above[-1][1] if above else ""))
        above.append((depth, name))
    return Checklist(items, "".join(line for at, line in enumerate(document.lines) if at not in taken))


def _lines_below(document: Document, at: int, depth: int) -> Iterator[str]:
    for position in range(at + 1, len(document.lines)):
        line = document.lines[position]
        if not line.strip() or line[: depth + 1].strip() or _BOX.match(line):
            return
        yield line
