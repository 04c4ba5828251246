"""The plan as one HTML file: every page that links lead to from the list of milestones."""

from __future__ import annotations

import os
import re
from base64 import b64encode
from hashlib import sha256
from html import unescape
from typing import NamedTuple
from urllib.parse import parse_qsl

from markupsafe import Markup

from onward.base import clock
from onward.base.errors import OnwardError
from onward.base.files import write_atomic
from onward.project.glance import Glance
from onward.web.pages import Request
from onward.web.site import asset, project_name, render, templates

_PAGES = (
    "plan",
    "board",
    "tasks",
    "graph",
    "milestone",
    "task",
)  # none of these reads a note unless it is live
_LINK = re.compile(r' href="([a-z]+(?:\?[^"]*)?)"')  # in text, a quotation mark is always escaped
_MARK = b'<meta name="generator" content="onward explore">'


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
    count = len(project.cards)
    script, style = asset("app.js"), asset("app.css")
    html = (
        templates()
        .get_template("export.html")
        .render(
            name=project_name(Request(project, {})),
            pages=_crawl(project),
            script=Markup(script),
            style=Markup(style),
            policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
            "form-action 'none'; base-uri 'none'",
            made=clock.now(),
            live=False,
        )
    )
    write_atomic(location, data := html.encode(errors="replace"))
    return Exported(path, count, len(data))


def _crawl(project: Glance) -> dict[str, Markup]:
    pending = list(_PAGES[:4])
    pages = dict.fromkeys(pending, Markup())

    def follow(match: re.Match[str]) -> str:
        address = unescape(match[1])
        if address.partition("?")[0] not in _PAGES:
            return ""
        if address not in pages:
            pages[address] = Markup()
            pending.append(address)
        return f' href="#{match[1]}"'

    for address in pending:
        page, _, query = address.partition("?")
        _, html = render(page, Request(project, dict(parse_qsl(query)), live=False), frame="part.html")
        pages[address] = Markup(_LINK.sub(follow, html))
    return pages


def _is_replaceable(location: str) -> bool:
    if not os.path.isfile(location):
        return not os.path.exists(location)
    with open(location, "rb") as file:
        return not (start := file.read(1000)) or _MARK in start


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
