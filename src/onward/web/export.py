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
    _require_replaceable(path)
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
    write_atomic(os.path.realpath(path), data := html.encode(errors="replace"))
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


def _require_replaceable(path: str) -> None:
    if not os.path.exists(path):
        return
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if not (start := file.read(1000)) or _MARK in start:
                return
    raise OnwardError(
        "exists", f"{path} exists and is no earlier export", "name another file, or remove that one"
    )


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
