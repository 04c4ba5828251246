"""One note: reading it from its file's text, and writing it as text. Neither touches the disk."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from onward.base.errors import Problem, did_you_mean
from onward.base.text import clip, one_line
from onward.memory import front as front_matter
from onward.memory.anchors import MAX_ANCHORS, Anchor, anchor_data, anchor_from
from onward.memory.stores import DORMANT, Store

KINDS = ("fact", "decision", "lesson", "directive", "requirement", "handoff")
STATUSES = ("active", "superseded", "retired")
MAX_CHARACTERS = 1_000_000
_TITLE = 100

# Other tools' words for the same things.
_KEYS = {"tag": "tags", "source": "sources", "last_verified": "confirmed", "cite": "cites", "name": "aliases"}
_KINDS = {"canonical-decision": "decision", "adr": "decision", "feedback": "lesson"}
_STATUSES = {"archived": "retired", "deprecated": "retired", "rejected": "retired", "obsolete": "retired"}
_ACTIVE = ("", "accepted", "approved", "current", "draft", "proposed")


class Note(NamedTuple):
    """`id` is the file's place under `notes/`. `text` is the body, which begins on `line`."""

    id: str
    text: str
    kind: str = "fact"
    title: str = ""
    path: str = ""
    line: int = 1
    store: str = "project"
    dormant: bool = False
    status: str = "active"
    description: str = ""
    scope: str = ""
    tags: Sequence[str] = ()
    aliases: Sequence[str] = ()  # other names by which a wiki link may reach it
    paths: Sequence[str] = ()
    links: Sequence[str] = ()
    sources: Sequence[str] = ()
    check: str = ""
    signatures: Sequence[str] = ()  # of the failures that a lesson answers
    supersedes: Sequence[str] = ()
    superseded_by: str = ""
    disputed: str = ""  # the reason, until someone decides
    author: str = ""
    created: str = ""
    confirmed: str = ""
    confirmations: int = 0
    contradictions: int = 0
    anchors: Sequence[Anchor] = ()

    @property
    def is_active(self) -> bool:
        return self.status == "active" and not self.dormant


_PLACE = ("id", "text", "path", "line", "store", "dormant", "anchors")
_FIELDS = {name: default for name, default in Note._field_defaults.items() if name not in _PLACE}


def read_note(store: Store, file: str, text: str) -> tuple[Note, list[Problem]]:
    """The note in `file`, which is relative to the store's root, and whatever could not be understood."""
    path, problems = store.shown(file), []

    def fault(at: int, message: str, fix: str, rule: str = "note-schema", severity: str = "warning") -> None:
        problems.append(Problem(rule, path, at + 1, message, fix, severity))

    if "\0" in text:
        fault(0, "is binary or UTF-16, so it is not read", "save it as UTF-8 text", "binary-note", "error")
        text = ""
    if len(text) > MAX_CHARACTERS:
        fault(0, f"only its first {MAX_CHARACTERS:,} characters are read", "split it", "huge-note")
        text = text[:MAX_CHARACTERS]
    front = front_matter.split(text)
    for at, message in front.faults:
        fault(at, message, "correct the front matter", "front-matter")
    found: dict[str, Any] = {}
    for entry in front.entries:
        key = _KEYS.get(entry.key, entry.key)
        if key not in _FIELDS and key not in ("cites", "type"):
            continue
        try:
            given = front_matter.value(front, entry)
        except ValueError as error:
            message = f"`{entry.key}` is not valid YAML ({error}), so it is read as plain text"
            fault(entry.at, message, "put the value in double quotes", "front-matter")
            given = front_matter.as_typed(front, entry)
        try:
            _take(found, key, given)
        except ValueError as error:
            fault(entry.at, f"`{entry.key}` {error}", "correct the front matter")
    first = next((at for at in range(front.end + 1, len(front.lines)) if front.lines[at].strip()), 0)
    body = "".join(front.lines[first:]).rstrip() if first > front.end else ""
    above = "".join(front.lines[: front.start])
    name = file.removeprefix(f"{store.folder}/").rpartition(".")[0]
    identifier = name.removeprefix(f"{DORMANT}/")
    found["title"] = one_line(found.get("title", "")) or title_of(above) or title_of(body) or identifier
    if found.get("superseded_by"):
        found["status"] = "superseded"
    found |= {"path": path, "line": first + 1, "store": store.name, "dormant": name != identifier}
    return Note(identifier, body.replace("\r\n", "\n"), **found), problems


def render(note: Note) -> str:
    """The file's text. A note's place (its ID, store and dormancy) is not part of it."""
    entries = {name: given for name in _FIELDS if (given := getattr(note, name))}
    if note.status == "active":
        del entries["status"]
    if note.title == title_of(note.text):
        entries.pop("title", None)
    if note.anchors:
        entries["cites"] = [anchor_data(anchor) for anchor in note.anchors]
    block = "".join(front_matter.written(key, given) for key, given in entries.items())
    return f"---\n{block}---\n{note.text.strip()}\n"


def without_secrets(note: Note, mask: Callable[[str], str]) -> Note:
    """A note made from another tool's file, with `mask` applied to all that was taken from there."""
    texts: dict[str, Any] = {
        name: mask(getattr(note, name)) for name in ("text", "title", "description", "scope")
    }
    return note._replace(**texts, tags=list(map(mask, note.tags)), aliases=list(map(mask, note.aliases)))


@lru_cache(2)  # reading a note asks, and indexing it asks again
def title_of(text: str) -> str:
    """The heading or line with which `text` begins."""
    line = (
        text.lstrip()
        .removeprefix("---\n")
        .removeprefix("- ")[: _TITLE * 4]
        .replace("\r", "\n")
        .partition("\n")[0]
    )
    if line.lstrip("#").startswith(" "):
        return one_line(line.lstrip("#"))
    return clip(one_line(line), _TITLE)


def new_id(text: str) -> str:
    """A few of the text's words and a random end, so that clones never collide. The end alone names it."""
    from onward.bank.names import new_suffix

    return "-".join(filter(None, [slug(title_of(text)), new_suffix(lambda suffix: False)]))


def slug(text: str, limit: int = 40) -> str:
    words = "".join(letter if letter.isalnum() else " " for letter in text[: limit * 4].lower()).split()
    joined = "-".join(words)
    return joined if len(joined) <= limit else joined[: limit + 1].rpartition("-")[0] or joined[:limit]


def _take(found: dict[str, Any], key: str, given: Any) -> None:
    """Put one entry among a note's fields, or raise ValueError with the rest of a sentence about it."""
    if key == "cites":
        items = given if isinstance(given, list) else [given] if isinstance(given, dict) else as_texts(given)
        anchors = (*found.get("anchors", ()), *map(anchor_from, items))
        found["anchors"] = anchors[:MAX_ANCHORS]
        if len(anchors) > MAX_ANCHORS:
            raise ValueError(f"has more than {MAX_ANCHORS} places, and the rest are not rechecked")
    elif isinstance(_FIELDS.get(key), tuple):
        items = [item.removeprefix("#") for item in as_texts(given)] if key == "tags" else as_texts(given)
        found[key] = (*found.get(key, ()), *items)
    elif isinstance(given, dict) or (isinstance(given, list) and len(as_texts(given)) > 1):
        raise ValueError("must be one value")
    else:
        _take_text(found, key, "".join(as_texts(given)) if isinstance(given, list) else str(given).strip())


def _take_text(found: dict[str, Any], key: str, text: str) -> None:
    word = text.lower()
    if key in ("kind", "type"):
        kind = _KINDS.get(word, word.removesuffix("s"))
        if kind in KINDS and (key == "kind" or key not in found):
            found["kind"] = kind
        elif key == "kind" and text:
            raise ValueError(f"is none of {', '.join(KINDS)}.{did_you_mean(word, KINDS)}")
    elif key == "status":
        status = "superseded" if word.startswith("superseded") else _STATUSES.get(word, word)
        if status in STATUSES:
            found[key] = status
        elif status not in _ACTIVE:
            raise ValueError(f"is none of {', '.join(STATUSES)}.{did_you_mean(word, STATUSES)}")
    elif isinstance(_FIELDS[key], int):
        if not text.isdecimal() or len(text) > 9:
            raise ValueError("must be a whole number")
        found[key] = int(text)
    elif key != "disputed" or word not in ("false", "no"):
        found[key] = text


def as_texts(given: Any) -> list[str]:
    """A list, or one line with commas. An unquoted `[[wiki link]]` is a nested list to YAML."""
    items = (
        given if isinstance(given, list) else [given] if isinstance(given, dict) else str(given).split(",")
    )
    texts = []
    for item in items:
        for _ in range(2):
            item = item[0] if isinstance(item, list) and len(item) == 1 else item
        if isinstance(item, (list, dict)):
            raise ValueError("must be a list of texts")
        texts.append(str(item or "").strip())
    return [text for text in texts if text]
