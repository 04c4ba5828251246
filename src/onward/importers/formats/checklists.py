"""Tasks written as Markdown checkboxes or numbered headings, for the readers that meet them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from onward.bank.fields import by_name, fields
from onward.bank.names import derived_suffix
from onward.base.markdown import Document, Heading
from onward.base.text import clip
from onward.importers.harvest import Item

_BOX = re.compile(r"(\s*)(?:[-*+]|\d+[.)])\s+\[([ xX~/!-]?)\]\s+(?=\S)")
_LABEL = re.compile(r"[*`\[]*(T\d+(?:\.\d+)*[a-z]?\d*)\b[*`\]:.]*\s*")
_MARK = r"\[([ xX~/!-])\]|✅|✓|✔|\((?i:done|completed?)\)"
_HEADING = re.compile(
    r"(?:(?i:task) )?[*`\[]*(T\d++(?:\.\d+)*+[a-z]?+)\b[*`\]]*+"
    r"(?![-–]\d|\s*(?:[-–,&+]|and|to)\s*T\d)[\s:.–—-]*"  # not the first of several IDs
)
_STATUSES = {"x": "done", "~": "in progress", "/": "in progress", "!": "blocked", "-": "cancelled"}
_TITLE = 200


class Checklist(NamedTuple):
    items: list[Item]
    rest: str  # the text around them


def checklist(text: str, path: str, group: str) -> Checklist:
    """Each checkbox outside fences, with the lines indented under it, and each heading that starts with a task's ID.

    A checkbox under either is a subtask.
    """
    document, items = Document(text), []
    taken: set[int] = set()
    sections = {heading.at: heading for heading in document.headings}
    headed = _task_headings(document)
    section, owned_until = "", 0
    above: list[tuple[int, str]] = []
    for at, line in document.unfenced():
        if at in headed:
            items.append(owner := _headed_item(document, headed[at], f"{path}:{at + 1}", group, section))
            owned_until, above = headed[at].end, []
            taken.update(range(at, owned_until))
        elif at in sections:
            section, above = sections[at].title if at >= owned_until else section, []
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
        if at < owned_until:  # a box that was left empty does not reopen a finished task
            item = item._replace(parent=owner.id, status=status if owner.is_open else owner.status)
        items.append(item._replace(parent=above[-1][1]) if above else item)
        above.append((depth, name))
    return Checklist(items, "".join(line for at, line in enumerate(document.lines) if at not in taken))


def _task_headings(document: Document) -> dict[int, Heading]:
    """By line, each ending where the next begins. One whose ID a checkbox has too only introduces that."""
    boxes = ((_BOX.match(line), line) for _, line in document.unfenced())
    boxed = {label[1] for box, line in boxes if box and (label := _LABEL.match(line, box.end()))}
    found = [each for each in document.headings if (label := _labelled(each)) and label[1] not in boxed]
    ends = [*(each.at for each in found[1:]), len(document.lines)]
    return {each.at: each._replace(end=min(each.end, end)) for each, end in zip(found, ends, strict=False)}


def _labelled(heading: Heading) -> re.Match[str] | None:
    return _HEADING.match(re.sub(_MARK, "", heading.title).strip(" \ufe0f"))


def _headed_item(document: Document, heading: Heading, place: str, group: str, section: str) -> Item:
    """Its state is in a mark in the heading, in a `Status` field, or else in its checkboxes."""
    label, mark = _labelled(heading), re.search(_MARK, heading.title)
    assert label
    start, end = heading.at + 1, heading.end
    ticks = [box[2].lower() for _, line in document.unfenced(start, end) if (box := _BOX.match(line))]
    status = "done" if set(ticks) == {"x"} else "pending"
    if mark:
        status = _STATUSES.get((mark[1] or "x").lower(), "pending")
    elif said := by_name(fields(document, start, end)).get("status"):
        status = re.split(r"[(\n]", said)[0]
    title, body = clip(label.string[label.end() :], _TITLE), "".join(document.lines[start:end])
    return Item(f"{group}/{label[1]}", title, status, place, body.strip(), group, fields={"section": section})


def _lines_below(document: Document, at: int, depth: int) -> Iterator[str]:
    for position in range(at + 1, len(document.lines)):
        line = document.lines[position]
        if not line.strip() or line[: depth + 1].strip() or _BOX.match(line):
            return
        yield line
