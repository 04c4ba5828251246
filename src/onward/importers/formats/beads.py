"""Beads: one issue to a line of `.beads/issues.jsonl`."""

import json
import os
from typing import Any

from onward.base.errors import OnwardError
from onward.base.files import locate
from onward.base.text import clip
from onward.importers.harvest import Harvest, Item, text_of, urgency

PLACES = (".beads",)
MARKS = ("issues.jsonl", "beads.jsonl")
_LINKS = {"blocks", "parent-child", "related", "relates-to", "discovered-from", "duplicates", "supersedes"}
_MAX_BYTES = 512 * 1024 * 1024


def read(harvest: Harvest, folder: str) -> None:
    path = next(path for name in MARKS for path in harvest.files(folder, name))
    location = locate(harvest.root, path)
    if not os.path.isfile(location) or os.path.getsize(location) > _MAX_BYTES:
        raise OnwardError("file-too-large", f"{path} is not a file of at most 512 MiB", "export fewer issues")
    with open(location, "rb") as file:
        lines = file.read().splitlines()
    for number, line in enumerate(lines, 1):
        place = f"{path}:{number}"
        try:
            issue = json.loads(line) if line.strip() else None
        except (ValueError, RecursionError) as error:
            harvest.skip(place, f"is not JSON in UTF-8: {error}")
            continue
        if issue is not None:
            _read_issue(harvest, place, issue)


def _read_issue(harvest: Harvest, place: str, issue: Any) -> None:
    fields = {key.strip().lower(): value for key, value in issue.items()} if isinstance(issue, dict) else {}
    if fields.get("_type") == "memory":
        name = text_of(fields.get("key")) or place
        harvest.note(place.rpartition(":")[0], text_of(fields.get("value")), name)
    elif not text_of(fields.get("id")):
        harvest.skip(place, "is no issue: it has no id")
    elif fields.get("status") == "tombstone":
        harvest.skip(place, f"{fields['id']} was deleted in Beads")
    elif fields.get("is_template") is True:
        harvest.skip(place, f"{fields['id']} is a template, not work")
    else:
        links: dict[str, list[str]] = {}
        given = fields.pop("dependencies", None) or []
        for link in given if isinstance(given, list) else [given]:
            link = link if isinstance(link, dict) else {"depends_on_id": link}
            kind = text_of(link.get("type") or link.get("dependency_type")).lower() or "blocks"
            links.setdefault(kind, []).append(text_of(link.get("depends_on_id") or link.get("id")))
        for kind in links.keys() - _LINKS:
            harvest.remarks.append(
                f'{place}: the link type "{clip(kind, 40)}" is unknown, so it holds nothing up'
            )
        after, parents = links.pop("blocks", []), links.get("parent-child", [])
        name, title, status, body = (
            text_of(fields.pop(key, "")) for key in ("id", "title", "status", "description")
        )
        parent = parents.pop(0) if parents else ""
        rank = (urgency(fields.get("priority")), text_of(fields.get("created_at")))
        status = status or "open"  # Beads leaves the default out
        harvest.items.append(
            Item(name, title, status, place, body, "", after, parent, fields=fields | links, rank=rank)
        )
