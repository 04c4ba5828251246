"""Backlog.md: a Markdown file for each task, draft, milestone and decision."""

import posixpath
import re
from glob import escape
from typing import Any

from onward.base.text import clip
from onward.importers.formats.adr import standing
from onward.importers.harvest import Group, Harvest, Item, listed, state_of, stem, text_of, with_fields

PLACES = ("backlog", ".backlog")
MARKS = ("tasks/*.md", "completed/*.md", "drafts/*.md")
_DRAFTS = "drafts"
_ROOT_CONFIG = "backlog.config.yml"


def configured(harvest: Harvest) -> list[str]:
    config = _config(harvest, harvest.files("", _ROOT_CONFIG))
    named = text_of(config.get("backlog_directory") or config.get("backlogdirectory"))
    return [escape(posixpath.normpath(named))] if named else []


def read(harvest: Harvest, folder: str) -> None:
    config = _config(harvest, harvest.files(folder, "config.y*ml") or harvest.files("", _ROOT_CONFIG))
    states = _states(config)
    if states:
        taken = ", ".join(
            f'"{clip(status, 40)}" as {state.replace("_", " ")}' for status, state in states.items()
        )
        harvest.remarks.append(f"{folder}: its own statuses are read by their order: {taken}")
    priorities = [each.lower() for each in listed(config.get("priorities"))] or ["high", "medium", "low"]
    items = []
    # An archived task's ID may have been used again, and references mean the later task.
    for path, text in sorted(
        harvest.texts(folder), key=lambda file: "archive/" in file[0].removeprefix(folder)
    ):
        shelves = path.removeprefix(f"{folder}/").lower().split("/")[:-1]
        shelves = shelves[: 2 if shelves[:1] == ["archive"] else 1]  # the folders below these are the user's
        fields, body = harvest.front_matter(path, text)
        body = re.sub(r"(?m)^<!-- [A-Z_:]+:(?:BEGIN|END) -->\n?", "", body)
        named, _, titled = stem(path).partition(" - ")
        if named.lower() == "readme" and "id" not in fields:
            harvest.skip(path, "describes its folder")
            continue
        name = text_of(fields.pop("id", "")) or named
        title = text_of(fields.pop("title", "")) or titled.replace("-", " ") or name
        if "milestones" in shelves:
            harvest.groups[name.lower()] = Group(title, with_fields(body, fields), path)
        elif "decisions" in shelves:
            parts = standing(text_of(fields.get("status")), title)
            harvest.note(path, body, name, fields, aliases=[name], **parts)
        elif {"tasks", "completed", "drafts"}.isdisjoint(shelves):
            harvest.note(path, body, name, fields, title=title, aliases=[name])
        else:
            item = Item(name, title, "", path, body, rank=_rank(fields, priorities))
            items.append(_item(item, fields, shelves, states))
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


def _config(harvest: Harvest, paths: list[str]) -> dict[str, Any]:
    """The first file's settings. Backlog.md too reads each on its own, so a broken one spoils no other."""
    text = paths and harvest.text(paths[0])
    return harvest.front_matter(paths[0], f"---\n{text.removeprefix('---')}\n---\n")[0] if text else {}


def _states(config: dict[str, Any]) -> dict[str, str]:
    """The states of the project's own statuses, by their place on its board. The last column is the finished one."""
    board = [status.lower() for status in listed(config.get("statuses"))]
    default = text_of(config.get("default_status")).lower()
    begun = [at for at, status in enumerate(board) if state_of(status) == "in_progress"]
    start = begun[0] if begun else board.index(default) + 1 if default in board else 1
    return {
        status: "completed" if status == board[-1] else "pending" if at < start else "in_progress"
        for at, status in enumerate(board)
        if not state_of(status)
    }


def _rank(fields: dict[str, Any], priorities: list[str]) -> tuple[int, float]:
    """By priority, with none last, and then by the order on the board."""
    priority, ordinal = text_of(fields.get("priority")).lower(), text_of(fields.get("ordinal"))
    is_placed = re.fullmatch(r"[0-9]+(\.[0-9]+)?", ordinal)
    return [*priorities, priority].index(priority), float(ordinal if is_placed else "inf")


def _item(item: Item, fields: dict[str, Any], shelves: list[str], states: dict[str, str]) -> Item:
    typed = text_of(fields.get("status"))
    item = item._replace(status=typed or "to do", means=states.get(typed.lower()))
    if "completed" in shelves and item.state != "cancelled":
        item = item._replace(status="done", means=None)
    elif "archive" in shelves and item.state != "completed":
        item, fields["archived"] = item._replace(status="withdrawn", means=None), "yes"
    elif "drafts" in shelves and item.state != "completed":
        item = item._replace(status="draft", means=None, group=_DRAFTS)
    if item.status.lower() == typed.lower():
        del fields["status"]
    return item._replace(
        group=item.group or text_of(fields.pop("milestone", "")),
        after=listed(fields.pop("dependencies", None)),
        parent=text_of(fields.pop("parent_task_id", "") or fields.pop("parent", "")),
        fields=fields,
    )


def _number(name: str) -> str:
    return re.sub(r"^[A-Za-z]+-|(?<!\d)0+(?=\d)", "", name)
