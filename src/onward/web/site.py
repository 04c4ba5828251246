"""Rendering pages, for the server and the export alike."""

from __future__ import annotations

import os
import shlex
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader

from onward.base.errors import OnwardError
from onward.base.text import clip
from onward.project import activity
from onward.project.glance import STANDINGS, Glance
from onward.web import figures, layout
from onward.web.markup import inline, link, markdown
from onward.web.pages import PAGES, Request

LABELS = {"resume": "in progress", "review": "needs review", "cache_write": "cache write"}


def render(page: str, request: Request, *, frame: str = "frame.html") -> tuple[int, str]:
    """A page's HTTP status and HTML. A refusal is a page too."""
    context = {
        "page": page,
        "frame": frame,
        "project": request.project,
        "name": project_name(request.project),
        "query": {name: request.get(name) for name in request.query},
        "live": request.live,
    }
    try:
        if page not in PAGES:
            raise OnwardError("unknown-page", "there is no such page", "pick one from the menu")
        return 200, templates().get_template(f"{page}.html").render(context | PAGES[page](request))
    except OnwardError as error:
        status = 404 if error.code.startswith("unknown-") else 409
        return status, templates().get_template("error.html").render(context, error=error)


def project_name(project: Glance) -> str:
    try:
        return os.path.basename(os.path.normpath(os.path.join(project.root, project.bank.home)))
    except OnwardError:
        return ""  # the bank was removed meanwhile, which the page says


def asset(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("onward.web"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "link": link,
        "relink": lambda page, query, /, **changes: link(page, **{**query, "page": "", **changes}),
        "described": activity.described,
        "spent_in": activity.spent_in,
        "standings": STANDINGS,
        "box": (layout.WIDTH, layout.HEIGHT),
    }
    environment.filters |= {
        "markdown": markdown,
        "inline": inline,
        "clip": clip,
        "quoted": shlex.quote,
        "label": lambda name: LABELS.get(name, name),
        "number": "{:,}".format,
        "counted": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
    }
    for figure in (figures.shares, figures.fraction, figures.amount, figures.tokens, figures.cost):
        environment.filters[figure.__name__] = figure
    return environment
