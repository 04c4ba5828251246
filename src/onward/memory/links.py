"""What a note points at, and which note a name means."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from onward.bank.names import TASK_ID
from onward.memory.notes import Note

_TASK = rf"\b{TASK_ID}\b"
_RANKS: tuple[Callable[[Note], list[str]], ...] = (
    lambda note: [note.id],
    lambda note: [note.id.rpartition("/")[2], *note.aliases],
    lambda note: [note.title, note.id.rpartition("-")[2]],
)


class Target(NamedTuple):
    """`relation` is `links`, `supersedes`, `superseded-by`, `came-from` or `mentions`."""

    relation: str
    name: str
    line: int = 1


class Link(NamedTuple):
    """`start` and `end` count bytes. An inline link has its target in brackets after its label."""

    name: str
    fragment: str
    is_inline: bool
    start: int
    end: int


def targets(note: Note) -> list[Target]:
    """All but the files that it cites."""
    named = {
        "links": note.links,
        "came-from": note.sources,
        "supersedes": note.supersedes,
        "superseded-by": [note.superseded_by] if note.superseded_by else [],
    }
    found = [Target(relation, _bare(name)) for relation, names in named.items() for name in names]
    return list(dict.fromkeys([*found, *in_text(note.text, note.line)]))


def in_text(text: str, line: int = 1) -> Iterator[Target]:
    """Markdown links, wiki links and task IDs. What is in code is not a link."""
    for task in re.findall(_TASK, text):
        yield Target("mentions", task)
    data, position = text.encode(), 0
    for link in links_in(text):
        line, position = line + data.count(b"\n", position, link.start), link.start
        yield Target("links", link.name.strip(), line)


def links_in(text: str) -> Iterator[Link]:
    """Markdown's links and images, and wiki links, that name something outside the text."""
    if "]]" not in text and "](" not in text and "]:" not in text:
        return
    import pyromark

    events: Any = pyromark.events_with_range(text, options=pyromark.Options.ENABLE_WIKILINKS)
    for event, span in events:
        tag = event.get("Start") if isinstance(event, dict) else None
        link = (tag.get("Link") or tag.get("Image")) if isinstance(tag, dict) else None
        if link and link["link_type"] != "Email" and (name := link["dest_url"].partition("#")[0]).strip():
            fragment = link["dest_url"].removeprefix(name)
            yield Link(name, fragment, link["link_type"] == "Inline", span["start"], span["end"])


def is_external(name: str) -> bool:
    return "://" in name or name.startswith(("mailto:", "tel:", "data:", "//"))


class Names:
    """A name is an ID, a file's name, an alias, a title or the random end of an ID, in any letter case."""

    def __init__(self, notes: Iterable[Note]) -> None:
        self._notes = list(notes)
        self._ranks: dict[int, dict[str, list[Note]]] = {}

    def matches(self, name: str) -> list[Note]:
        key = _key(_bare(name))
        return next(filter(None, (self._rank(number).get(key) for number in range(len(_RANKS)))), [])

    def _rank(self, number: int) -> dict[str, list[Note]]:
        """Most links give an ID, and then the other tables are never made."""
        if number not in self._ranks:
            rank = self._ranks[number] = defaultdict[str, list[Note]](list)
            for note in self._notes:
                for key in set(map(_key, _RANKS[number](note))):
                    rank[key].append(note)
        return self._ranks[number]


def _bare(name: str) -> str:
    """A name that may be written as a link."""
    if name.startswith("[[") and name.endswith("]]"):
        return name[2:-2].partition("|")[0].partition("#")[0].strip()
    return name.rpartition("](")[2][:-1].strip("<>") if name.startswith("[") and name.endswith(")") else name


def _key(name: str) -> str:
    return name.casefold().removesuffix(".md").replace("_", "-").replace(" ", "-")
