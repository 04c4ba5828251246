"""Backlog.md: a Markdown file for each task, draft, milestone and decision."""

import re
from typing import Any

from onward.importers.formats.adr import standing
from onward.importers.harvest import Group, Harvest, Item, listed, stem, text_of, urgency

PLACES = ("backlog", ".backlog")
MARKS = ("tasks/*.md", "completed/*.md", "drafts/*.md")
_DRAFTS = "drafts"


def read(harvest: Harvest, folder: str) -> None:
    items = []
    # An archived task's ID may have been used again, and references mean the later task.
    for path, text in sorted(
        harvest.texts(folder), key=lambda file: "archive/" in file[0].removeprefix(folder)
    ):
        shelves = path.removeprefix(folder).lower().split("/")[:-1]
        fields, body = harvest.front_matter(path, text)
        body = re.sub(r"(?m)^<!-- [A-Z_:]+:(?:BEGIN|END) -->\n?", "", body)
        named, _, titled = stem(path).partition(" - ")
        if named.lower() == "readme" and "id" not in fields:
            harvest.skip(path, "describes its folder")
            continue
        name = text_of(fields.pop("id", "")) or named
        title = text_of(fields.pop("title", "")) or titled.replace("-", " ") or name
        if "milestones" in shelves:
            harvest.groups[name.lower()] = Group(title, body, path)
        elif "decisions" in shelves:
            parts = standing(text_of(fields.get("status")), title)
            harvest.note(path, body, name, fields, aliases=[name], **parts)
        elif {"tasks", "completed", "drafts"}.isdisjoint(shelves):
            harvest.note(path, body, name, fields, title=title, aliases=[name])
        else:
            items.append(_item(Item(name, title, "", path, body), fields, shelves))
    by_title = {group.title.lower(): key for key, group in harvest.groups.items()}
    # References may still carry the prefix that the project had before it chose its own.
    names = {item.id.lower() for item in items}
    by_number = {_number(item.id): item.id for item in reversed(items) if "draft" not in item.id.lower()}

    def current(name: str) -> str:
        return (
            name if name.lower() in names or "draft" in name.lower() else by_number.get(_number(name), name)
        )

    for item in items:
        group = by_title.get(item.group.lower(), item.group.lower())
        if group:
            harvest.groups.setdefault(group, Group("Backlog.md: drafts" if group == _DRAFTS else item.group))
        after = [current(name) for name in item.after]
        harvest.items.append(
            item._replace(group=group, after=after, parent=item.parent and current(item.parent))
        )


def _item(item: Item, fields: dict[str, Any], shelves: list[str]) -> Item:
    typed = text_of(fields.get("status"))
    item = item._replace(status=typed or ("done" if "completed" in shelves else "to do"))
    if "completed" in shelves and item.state != "cancelled":
        item = item._replace(status="done")
    elif "archive" in shelves and item.state != "completed":
        item, fields["archived"] = item._replace(status="withdrawn"), "yes"
    elif "drafts" in shelves and item.state != "completed":
        item = item._replace(status="draft", group=_DRAFTS)
    if item.status.lower() == typed.lower():
        del fields["status"]
    return item._replace(
        group=item.group or text_of(fields.pop("milestone", "")),
        after=listed(fields.pop("dependencies", None)),
        parent=text_of(fields.pop("parent_task_id", "") or fields.pop("parent", "")),
        rank=(urgency(fields.get("priority")),),
        fields=fields,
    )


def _number(name: str) -> str:
    return re.sub(r"^[A-Za-z]+-|(?<!\d)0+(?=\d)", "", name)
