"""Task Master: `.taskmaster/tasks/tasks.json`, with or without tags."""

import json
from contextlib import suppress
from typing import Any

from onward.base.errors import OnwardError
from onward.importers.harvest import Group, Harvest, Item, listed, text_of, urgency

PLACES = (".taskmaster", "tasks")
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
    current, first = _current_tag(harvest, folder), len(harvest.items)
    for tag, content in sorted(tags.items(), key=lambda pair: pair[0] != current):
        if not isinstance(content, dict) or not isinstance(content.get("tasks"), list):
            harvest.skip(f"{path}#{tag}", "holds no list of tasks")
            continue
        if content["tasks"]:
            harvest.groups[tag] = Group(f"Task Master: {tag}", text_of(content.get("metadata")))
        _read_tasks(harvest, path, tag, content["tasks"], None)
    harvest.items[first:] = _following_moves(harvest.items[first:])
    for document, text in harvest.texts(folder, "docs/**/*.*"):
        harvest.note(document, text)


def _current_tag(harvest: Harvest, folder: str) -> str:
    for _, text in harvest.texts(folder, "state.json"):
        with suppress(ValueError, RecursionError, LookupError, TypeError):
            return text_of(json.loads(text)["currentTag"])
    return "master"


def _following_moves(items: list[Item]) -> list[Item]:
    """Each tag has its own numbers. Only a task that was moved to another tag can be awaited from outside it."""
    moved = {}
    for item in items:
        with suppress(LookupError, TypeError):
            for move in item.fields["metadata"]["moveHistory"]:
                moved[f"{move['fromTag']}/{item.id.rpartition('/')[2]}"] = item.id
    for item in items:  # a number that is in use again means the new task
        moved.pop(item.id, None)
    return [item._replace(after=[moved.get(name, name) for name in item.after]) for item in items]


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
            f"{tag}/{above}.{name}"
            if parent and name in siblings and name != own and "." not in name
            else f"{tag}/{name}"
            for name in listed(fields.pop("dependencies", None))
        ]
        name = f"{above}.{own}" if parent and not own.startswith(f"{above}.") else own
        subtasks = fields.pop("subtasks") if isinstance(fields.get("subtasks"), list) else []
        item = Item(f"{tag}/{name}", title, status or "pending", place, body, tag, after, fields=fields)
        if parent:
            item = _below(parent, item)
        else:  # the order of `task-master next`
            item = item._replace(
                rank=(item.state != "in_progress", urgency(fields.get("priority")), len(after))
            )
        harvest.items.append(item)
        _read_tasks(harvest, path, tag, subtasks, item)


def _below(parent: Item, item: Item) -> Item:
    """Task Master offers a subtask only while its task can be worked on."""
    if item.state == "pending" and parent.state in ("blocked", "cancelled", "completed"):
        state = "cancelled" if parent.state == "cancelled" else "blocked"
        item = item._replace(status=f"part of a {parent.status} task", means=state)
    return item._replace(parent=parent.id, rank=parent.rank)
