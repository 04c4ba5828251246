"""Task Master: `.taskmaster/tasks/tasks.json`, with or without tags."""

import json
from typing import Any

from onward.base.errors import OnwardError
from onward.importers.harvest import Group, Harvest, Item, listed, text_of, urgency

PLACES = (".taskmaster",)
MARKS = ("tasks/tasks.json", "tasks.json")


def read(harvest: Harvest, folder: str) -> None:
    path = next(path for name in MARKS for path in harvest.files(folder, name))
    if (text := harvest.text(path)) is None:
        return
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise OnwardError("bad-source", f"{path} is not JSON: {error}", "repair it, then try again") from None
    if isinstance(data, list):
        data = {"tasks": data}
    tags = data if isinstance(data, dict) else {"master": data}
    if isinstance(tags.get("tasks"), list):  # untagged, though tags may have been added beside it
        untagged = {key: tags.pop(key) for key in ("tasks", "meta", "metadata") if key in tags}
        tags = {"untagged" if "master" in tags else "master": untagged} | tags
    for tag, content in tags.items():
        if not isinstance(content, dict) or not isinstance(content.get("tasks"), list):
            harvest.skip(f"{path}#{tag}", "holds no list of tasks")
            continue
        if content["tasks"]:
            harvest.groups[tag] = Group(f"Task Master: {tag}", text_of(content.get("metadata")))
        _read_tasks(harvest, path, tag, content["tasks"], None)
    for document, text in harvest.texts(folder, "docs/**/*.*"):
        harvest.note(document, text)


def _read_tasks(harvest: Harvest, path: str, tag: str, tasks: list[Any], parent: Item | None) -> None:
    above = parent.id.rpartition("/")[2] if parent else ""
    siblings = {text_of(task.get("id")) for task in tasks if isinstance(task, dict)}
    for position, task in enumerate(tasks, 1):
        place = f"{path}#{tag}/{f'{above}.' * bool(above)}{position}"
        if not isinstance(task, dict):
            harvest.skip(place, "is no task")
            continue
        fields = {key.strip(): value for key, value in task.items()}
        own, title, status, body = (
            text_of(fields.pop(key, "")) for key in ("id", "title", "status", "description")
        )
        own = own or f"item{position}"
        # Inside a task, a bare number is a sibling subtask if there is one, and else a task.
        after = [
            f"{tag}/{above}.{name}" if parent and name in siblings and "." not in name else f"{tag}/{name}"
            for name in listed(fields.pop("dependencies", None))
        ]
        name = f"{above}.{own}" if parent and not own.startswith(f"{above}.") else own
        subtasks = fields.pop("subtasks") if isinstance(fields.get("subtasks"), list) else []
        rank = parent.rank if parent else (urgency(fields.get("priority")),)
        item = Item(
            f"{tag}/{name}", title, status or "pending", place, body, tag, after, fields=fields, rank=rank
        )
        harvest.items.append(item._replace(parent=parent.id if parent else ""))
        _read_tasks(harvest, path, tag, subtasks, item)
