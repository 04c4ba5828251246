"""The plan as one HTML file.

It holds every page of milestones that links lead to, and each task once, as data that static/export.js shows.
"""

from __future__ import annotations

import gzip
import json
import os
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from html import unescape
from typing import NamedTuple
from urllib.parse import parse_qsl

from markupsafe import Markup

from onward.base import clock
from onward.base.errors import OnwardError
from onward.base.files import write_atomic
from onward.index.scan import scan_folder
from onward.project import browsing
from onward.project.activity import Event
from onward.project.glance import Glance
from onward.web.markup import inline, markdown
from onward.web.pages import Request
from onward.web.site import LABELS, asset, project_name, render, templates

_SECTIONS = ("plan", "board", "tasks", "graph")
_RENDERED = (*_SECTIONS, "milestone")  # none of these reads a note
_SHOWN_FROM_DATA = ("task?", "tasks?")
_LINK = re.compile(r' href="([a-z]+(?:\?[^"]*)?)"')  # in text, a quotation mark is always escaped
_MARK = b'<meta name="generator" content="onward explore">'
_EVENTS = 40  # of each task


class Exported(NamedTuple):
    path: str
    tasks: int
    bytes: int


def export(folder: str, path: str) -> Exported:
    """Write the file. One that exists is replaced only if it is an earlier export."""
    location = os.path.realpath(os.path.join(folder, os.path.expanduser(path)))
    if not _is_replaceable(location):
        message = f"{path} exists and is no earlier export"
        raise OnwardError("exists", message, "name another file, or remove that one")
    project = Glance(folder)
    content = {"tasks": list(_tasks(project)), "pages": _crawl(project), "labels": LABELS}
    script, style = asset("app.js") + asset("export.js"), asset("app.css")
    html = (
        templates()
        .get_template("export.html")
        .render(
            name=project_name(project),
            content=b64encode(gzip.compress(json.dumps(content).encode(), 6, mtime=0)).decode(),
            script=Markup(script),
            style=Markup(style),
            policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
            "form-action 'none'; base-uri 'none'",
            made=clock.now(),
            live=False,
        )
    )
    write_atomic(location, data := html.encode(errors="replace"))
    return Exported(path, len(project.cards), len(data))


def _crawl(project: Glance) -> dict[str, str]:
    pending = list(_SECTIONS)
    pages = dict.fromkeys(pending, "")

    def follow(match: re.Match[str]) -> str:
        if not match[1].startswith(_SHOWN_FROM_DATA) and (address := unescape(match[1])) not in pages:
            if address.partition("?")[0] not in _RENDERED:
                return ""
            pages[address] = ""
            pending.append(address)
        return f' href="#{match[1]}"'

    for address in pending:
        page, _, query = address.partition("?")
        _, html = render(page, Request(project, dict(parse_qsl(query)), live=False), frame="part.html")
        pages[address] = _LINK.sub(follow, html)
    return pages


def _tasks(project: Glance) -> Iterator[dict[str, object]]:
    """What is under `html` is markup, and all the rest is text."""
    plan, briefs = project.plan(), _briefs(project)
    events: dict[str, list[Event]] = {}
    for event in project.activity.events(limit=-1):
        events.setdefault(event.subject, []).append(event)
    shared = [check.command for check in project.project_checks(plan) if check.moment == "task"]
    for card, task in zip(project.cards, plan.tasks(retired=True), strict=True):
        is_reviewed, brief = card.id in project.reviews, project.bank.path(f"tasks/{card.id}.md")
        yield {
            "id": card.id,
            "milestone": card.milestone,
            "standings": [card.standing, *["review"] * is_reviewed],
            "words": f"{card.id} {card.title}".lower(),
            "after": task.after,
            "checks": task.checks if task.retired else list(dict.fromkeys(task.checks + shared)),
            "scope": task.scope,
            "row": f"{task.path}:{task.line}",
            "events": [event._asdict() for event in events.get(card.id, [])[:_EVENTS]],
            "html": {
                "title": inline(card.title),
                "remark": inline(project.remark(card)) if is_reviewed or card.standing == "resume" else "",
                "brief": _prose(briefs.get(brief, "").removeprefix(f"# {card.id} {card.title}\n")),
                "notes": _prose(task.notes),
            },
        }


def _briefs(project: Glance) -> dict[str, str]:
    briefs = {}
    with suppress(OnwardError):
        for path in scan_folder(project.root, project.bank.path("tasks"), (".md",)):
            try:
                briefs[path] = browsing.document(project, path)
            except OnwardError as error:
                briefs[path] = error.message
    return briefs


def _prose(text: str) -> str:
    """Without links to notes and documents, which the file does not hold."""
    return _LINK.sub("", str(markdown(text))) if text else ""


def _is_replaceable(location: str) -> bool:
    if not os.path.isfile(location):
        return not os.path.exists(location)
    with open(location, "rb") as file:
        return not (start := file.read(1000)) or _MARK in start


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
