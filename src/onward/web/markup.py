"""Untrusted Markdown as HTML. Every tag is written here, so nothing in the text can become one."""

from __future__ import annotations

import posixpath
from typing import Any
from urllib.parse import unquote, urlencode

import pyromark
from markupsafe import Markup, escape
from pyromark import Options

from onward.project.browsing import DOCUMENTS

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_WIKILINKS
    | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
)
_TAGS = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "CodeBlock": "pre",
    "HtmlBlock": "pre",
    "MetadataBlock": "pre",
    "Item": "li",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
    "Table": "table",
    "TableHead": "thead",
    "TableRow": "tr",
    "TableCell": "td",
}
_MARKS = {"SoftBreak": "\n", "HardBreak": "<br>", "Rule": "<hr>"}
_INLINE = ("Emphasis", "Strong", "Strikethrough")


def link(page: str, /, **query: object) -> str:
    """A page's address, relative to any other. Empty values are left out."""
    given = urlencode({name: value for name, value in sorted(query.items()) if value}, errors="replace")
    return f"{page}?{given}" if given else page


def markdown(text: str, path: str = "") -> Markup:
    """`path` is the file that relative links start from. Raw HTML is shown as text, and an image as a link."""
    pieces, closing = list[str](), list[str]()
    for name, value in _events(text):
        if name == "Start":
            opened, closed = _element(*_pair(value), path)
            pieces.append(opened)
            closing.append(closed)
        else:
            pieces.append(closing.pop() if name == "End" else _leaf(name, value))
    return Markup("".join(pieces))


def inline(text: str) -> Markup:
    """One line, such as a title, with its code spans and emphasis but no link or block."""
    if not any(mark in text for mark in ("`", "**", "](")):
        return escape(text)
    pieces = []
    for name, value in _events(f"x {' '.join(text.split())}"):  # the first word keeps it a paragraph
        if name not in ("Start", "End"):
            pieces.append(_leaf(name, value))
        elif value in _INLINE:
            pieces.append(f"<{'/' * (name == 'End')}{_TAGS[value]}>")
    return Markup("".join(pieces)[2:])


def _events(text: str) -> list[tuple[str, Any]]:
    clean = text.removeprefix("\ufeff").encode(errors="replace").decode()
    return [_pair(event) for event in pyromark.events(clean, options=_OPTIONS)]


def _pair(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _leaf(name: str, value: Any) -> str:
    if name == "Code":
        return f"<code>{escape(value)}</code>"
    if name == "TaskListMarker":
        return "☑ " if value else "☐ "
    return _MARKS.get(name) or str(escape(value))


def _element(name: str, details: Any, path: str) -> tuple[str, str]:
    if name in ("Link", "Image"):
        lead = "Image: " * (name == "Image")
        if address := _address(details, path):
            return f'<a href="{escape(address)}" rel="noreferrer">{lead}', "</a>"
        return f"<span>{lead}", "</span>"
    if name == "List":
        return ("<ul>", "</ul>") if details is None else (f'<ol start="{int(details)}">', "</ol>")
    # The page has its own first heading.
    tag = f"h{min(int(details['level'][1]) + 1, 6)}" if name == "Heading" else _TAGS.get(name, "span")
    return f"<{tag}>", f"</{tag}>"


def _address(details: dict[str, Any], path: str) -> str:
    """Only the web, a note or a document of the repository can be linked to."""
    target = details["dest_url"].strip()
    if target.lower().startswith(("http://", "https://")):
        return str(target)
    target = unquote(target.partition("#")[0])
    if isinstance(details["link_type"], dict):
        return link("note", id=target)
    if ":" in target or target.startswith("//") or not target.lower().endswith(DOCUMENTS):
        return ""
    place = posixpath.normpath(posixpath.join(posixpath.dirname(path), target)).lstrip("/")
    return "" if place.startswith("../") else link("document", path=place)
