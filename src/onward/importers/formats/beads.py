"""Beads: one issue to a line of `.beads/issues.jsonl`, or of the tables in `.beads/backup/`."""

import json
import os
import posixpath
from collections.abc import Iterator
from typing import Any

from onward.base import clock
from onward.base.errors import OnwardError
from onward.base.files import locate
from onward.base.text import clip, counted, some
from onward.importers.harvest import Harvest, Item, listed, text_of, urgency

PLACES = (".beads",)
_EXPORTS = ("issues.jsonl", "beads.jsonl", "backup/issues.jsonl")
MARKS = (*_EXPORTS, "*dolt")

Row = dict[str, Any]

_EXPORT = "run `bd export -o .beads/issues.jsonl`"
_MAX_BYTES = 512 * 1024 * 1024
_LINKS = {
    *("blocks", "conditional-blocks", "waits-for", "parent-child"),
    *("related", "relates-to", "discovered-from", "duplicates", "supersedes", "tracks"),
    *("until", "caused-by", "validates"),
}
_CATEGORIES = {"active": "pending", "wip": "in_progress", "done": "completed"}  # the others are never ready
_MEMORY = "kv.memory."


def read(harvest: Harvest, folder: str) -> None:
    path = next((path for name in _EXPORTS for path in harvest.files(folder, name)), None)
    if not path:
        raise OnwardError("no-source", f"{folder} holds a database but no export of it", _EXPORT)
    for touched in harvest.files(folder, "last-touched"):
        if (
            os.lstat(os.path.join(harvest.root, touched)).st_mtime
            > os.stat(locate(harvest.root, path)).st_mtime
        ):
            harvest.remarks.append(f"{path} is older than the last use of Beads; to renew it, {_EXPORT}")
    rows = list(_rows(harvest, path))
    states = _add_backup(harvest, path, [row for _, row in rows])
    items = []
    for place, row in rows:
        if row.get("_type") == "memory":
            harvest.note(path, text_of(row.get("value")), text_of(row.get("key")) or place)
        elif why := _why_no_work(row):
            harvest.skip(place, why)
        else:
            items.append(_item(harvest, place, row, states))
    harvest.items += _ordered(harvest, items)
    if lacking := [item.id for item in items if item.fields.get("comment_count")]:
        harvest.remarks.append(
            f"{path} lacks the comments on {counted(len(lacking), 'issue')} ({some(lacking, 3)}); "
            "to have them, run `bd backup` before you import"
        )


def _rows(harvest: Harvest, path: str) -> Iterator[tuple[str, Row]]:
    location = locate(harvest.root, path)
    if not os.path.isfile(location) or os.path.getsize(location) > _MAX_BYTES:
        raise OnwardError("file-too-large", f"{path} is not a file of at most 512 MiB", "export fewer issues")
    with open(location, "rb") as file:
        lines = file.read().splitlines()
    for number, line in enumerate(lines, 1):
        place = f"{path}:{number}"
        try:
            row = json.loads(line) if line.strip() else None
        except (ValueError, RecursionError) as error:
            harvest.skip(place, f"is not JSON in UTF-8: {error}")
            continue
        if row is not None:
            pairs = row.items() if isinstance(row, dict) else ()
            yield place, {key.strip().lower(): value for key, value in pairs}


def _add_backup(harvest: Harvest, path: str, issues: list[Row]) -> dict[str, str]:
    """Fill in what only a backup's tables hold. Returns the state that each custom status stands for."""
    folder = posixpath.dirname(path)
    is_backup = bool(harvest.files(folder, "dependencies.jsonl"))

    def table(name: str) -> Iterator[Row]:
        for file in harvest.files(folder, f"{name}.jsonl" if is_backup else f"backup/{name}.jsonl"):
            yield from (row for _, row in _rows(harvest, file))

    for name in ("comments", "dependencies", "labels") if is_backup else ("comments",):
        by_issue: dict[str, list[Any]] = {}
        for row in table(name):
            by_issue.setdefault(text_of(row.pop("issue_id", "")), []).append(row.get("label", row))
        for issue in issues:
            issue.setdefault(name, by_issue.get(text_of(issue.get("id"))))
    config = {text_of(row.get("key")): row.get("value") for row in table("config")}
    for key, value in config.items():
        if is_backup and key.startswith(_MEMORY):
            harvest.note(f"{folder}/config.jsonl", text_of(value), key.removeprefix(_MEMORY))
    custom = (each.partition(":") for each in listed(config.get("status.custom")))
    return {status: _CATEGORIES.get(category, "blocked") for status, _, category in custom}


def _why_no_work(issue: Row) -> str:
    name = text_of(issue.get("id"))
    if not name:
        return "is no issue: it has no id"
    if issue.get("status") == "tombstone":
        return f"{name} was deleted in Beads"
    if issue.get("is_template") == 1:  # or true
        return f"{name} is a template, not work"
    if issue.get("ephemeral") == 1:
        return f"{name} is ephemeral, and Beads keeps those out of git"
    if issue.get("issue_type") in ("agent", "rig", "role", "message"):
        return f"{name} is of the type {issue['issue_type']}, not work"
    return ""


def _item(harvest: Harvest, place: str, issue: Row, states: dict[str, str]) -> Item:
    """`after` has the plain dependencies. Other links stay in the fields, by their type."""
    links: dict[str, list[str]] = {}
    given = issue.pop("dependencies", None) or []
    for link in given if isinstance(given, list) else [given]:
        link = link if isinstance(link, dict) else {"depends_on_id": link}
        kind = text_of(link.get("type") or link.get("dependency_type")).lower() or "blocks"
        if kind not in _LINKS:
            harvest.remarks.append(
                f'{place}: the link type "{clip(kind, 40)}" is unknown, so it holds nothing up'
            )
        elif kind == "waits-for" and "any-children" in text_of(link.get("metadata")):
            kind = "waits-for-any"
        links.setdefault(kind, []).append(text_of(link.get("depends_on_id") or link.get("id")))
    after = [*links.pop("blocks", ()), *links.get("conditional-blocks", ())]
    parent = links["parent-child"].pop(0) if "parent-child" in links else ""
    name, title, status, body = (
        text_of(issue.pop(key, "")) for key in ("id", "title", "status", "description")
    )
    rank = (urgency(issue.get("priority")), text_of(issue.get("created_at")))
    derived = (
        "dependency_count",
        "dependent_count",
        "content_hash",
        *["comment_count"] * bool(issue["comments"]),
    )
    # A backup spells out every column that is not set.
    fields = {key: value for key, value in issue.items() if value not in (0, "{}") or key == "priority"}
    fields = {key: value for key, value in fields.items() if key not in derived} | links
    status = status or "open"  # Beads leaves the default out
    return Item(
        name,
        title,
        status,
        place,
        body,
        "",
        after,
        parent,
        fields=fields,
        rank=rank,
        means=states.get(status),
    )


def _ordered(harvest: Harvest, items: list[Item]) -> Iterator[Item]:
    """The items, held up as `bd ready` holds them up."""
    children: dict[str, list[Item]] = {}
    for item in items:
        children.setdefault(item.parent, []).append(item)
    pinned = {item.id for item in items if item.status == "pinned"}
    now = clock.now()
    deferred = {item.id: time for item in items if (time := text_of(item.fields.get("defer_until"))) > now}
    for item in items:
        after = [name for name in item.after if name not in pinned]
        for spawner in listed(item.fields.get("waits-for")):
            after += [child.id for child in children.get(spawner, ())]
        for spawner in listed(item.fields.get("waits-for-any")):
            if (any_of := children.get(spawner)) and all(child.is_open for child in any_of):
                after.append(first := min(any_of, key=lambda child: child.rank).id)
                harvest.remarks.append(
                    f"{item.place}: {item.id} waits for {first}, not for any child of {spawner}"
                )
        until = deferred.get(item.id) or deferred.get(item.parent)
        kind = item.fields.get("issue_type")
        if item.state == "pending" and until:
            item = item._replace(status=f"deferred until {until[:10]}", means="blocked")
        elif item.state == "pending" and (item.fields.get("pinned") or kind in ("gate", "merge-request")):
            item = item._replace(
                status="pinned" if item.fields.get("pinned") else f"an open {kind}", means="blocked"
            )
        yield item._replace(after=after)
