"""What a reader finds in another tool's files, in terms that no longer depend on the tool."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from onward.bank.names import OPEN_STATES
from onward.base.errors import OnwardError
from onward.base.files import read_text
from onward.base.globs import find
from onward.base.secrets import mask
from onward.base.text import clip, indent, one_line, printable
from onward.memory import front
from onward.memory.notes import Note

TAG = "imported"
_STATES = {
    "pending": "open, to do, todo, pending, new, backlog, ready, ready to run, planned, not started",
    "in_progress": "in progress, doing, started, wip, review, in review, checking, interrupted, hooked",
    "completed": "done, closed, complete, completed, finished, resolved, discharged",
    "blocked": "blocked, deferred, on hold, draft, waiting, waiting on owner, pinned, unverifiable",
    "cancelled": "cancelled, canceled, skipped, withdrawn, won t do, wont do, won t fix, wontfix, duplicate",
}
_STATE_OF = {word: state for state, words in _STATES.items() for word in words.split(", ")}


class Item(NamedTuple):
    """A piece of work. `status` is the source's own word; `after` and `parent` are the source's IDs."""

    id: str
    title: str
    status: str
    place: str
    body: str = ""
    group: str = ""
    after: Sequence[str] = ()
    parent: str = ""
    checks: Sequence[str] = ()
    scope: Sequence[str] = ()
    fields: Mapping[str, Any] = {}  # those with no home
    rank: tuple[Any, ...] = ()
    follows: Sequence[
        str
    ] = ()  # open items that the source's layout puts first; what is stated overrules them
    means: str | None = None  # the state, where `status` is no usual word for it

    @property
    def state(self) -> str | None:
        return self.means or state_of(self.status)

    @property
    def is_open(self) -> bool:
        return self.state in (None, *OPEN_STATES)


class Group(NamedTuple):
    title: str
    text: str = ""
    place: str = ""


class Entry(NamedTuple):
    """One line of the report. `became` is a task ID or a note's path; if there is none, `why` says why."""

    source: str
    kind: str
    place: str
    became: str | None
    why: str = ""


class Harvest:
    """Readers add to this. Their paths are relative to `root`, which no link may lead them out of."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.items: list[Item] = []
        self.groups: dict[str, Group] = {}
        self.notes: list[Note] = []  # `id` is the source's name for it and `path` its file
        self.copies: list[Note] = []  # of a host's own memory, and ready to be written
        self.skipped: list[Entry] = []
        self.remarks: list[str] = []

    def skip(self, place: str, why: str) -> None:
        self.skipped.append(Entry(place.rpartition("/")[2], "other", place, None, why))

    def masked(self, place: str, text: str) -> str:
        """`text` as it may be kept."""
        safe, remark = mask(text), f"{place}: what looks like a secret was masked"
        if safe != text and remark not in self.remarks[-1:]:
            self.remarks.append(remark)
        return safe

    def files(self, folder: str, pattern: str = "**/*.md") -> list[str]:
        """In natural order, so that task-9 comes before task-10. Letter case does not matter."""
        return sorted(find(self.root, pattern, folder), key=natural)

    def text(self, path: str) -> str | None:
        """A file's `plain` text. One that cannot be read is reported as skipped."""
        try:
            text = read_text(self.root, path)
        except OnwardError as error:
            self.skip(path, f"{error.message.removeprefix(path).strip()}; {error.fix}")
            return None
        return text and plain(text)

    def texts(self, folder: str, pattern: str = "**/*.md") -> Iterator[tuple[str, str]]:
        for path in self.files(folder, pattern):
            if (text := self.text(path)) and text.strip():
                yield path, text
            elif text is not None:
                self.skip(path, "is empty")

    def front_matter(self, path: str, text: str) -> tuple[dict[str, Any], str]:
        """The fields, and the text without them. A value that is not YAML is taken as typed."""
        block, fields = front.split(text), {}
        stray = "".join(block.lines[at] for at, _ in block.faults if block.end >= 0)
        self.remarks += [f"{path}:{at + 1}: {message}; it is kept as text" for at, message in block.faults]
        for entry in block.entries:
            try:
                fields[entry.key] = front.value(block, entry)
            except ValueError:
                typed = front.as_typed(block, entry)
                is_list = typed.startswith("- ")
                fields[entry.key] = (
                    [line.strip().removeprefix("- ") for line in typed.split("\n")] if is_list else typed
                )
        return fields, ("".join([*block.lines[: block.start], stray, *block.lines[block.end + 1 :]])).strip()

    def note(
        self, path: str, text: str, name: str = "", fields: Mapping[str, Any] = {}, **parts: Any
    ) -> None:
        """Add a note. `fields` are those with no home; `parts` are the `Note`'s own."""
        self.notes.append(Note(name or stem(path), with_fields(text, fields), path=path, **parts))


@lru_cache(maxsize=256)
def state_of(status: str) -> str | None:
    return _STATE_OF.get(" ".join(re.findall(r"[^\W_]+", status.lower())))


def key_of(name: str) -> str:
    """A source's ID in the form that is compared."""
    return printable(one_line(name)).lower()


def plain(text: str) -> str:
    """With no BOM, and plain line ends and spaces."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff").replace("\xa0", " "))


def with_fields(text: str, fields: Mapping[str, Any]) -> str:
    """`text`, then the fields that say anything: short ones in a list, long ones as sections."""
    said = {key: spelled(value) for key, value in fields.items() if value not in (None, "", [], {})}
    long = {key: value for key, value in said.items() if "\n" in value or value.startswith("- ")}
    sections = [f"## {key}\n\n{value}" for key, value in long.items()]
    listed = "\n".join(f"- {key}: {value}" for key, value in said.items() if key not in long)
    return "\n\n".join(part for part in (text.strip(), *sections, listed) if part)


def spelled(value: Any) -> str:
    if isinstance(value, list):
        items = [spelled(item) for item in value]
        is_short = all(len(item) < 60 and "\n" not in item for item in items)
        return ", ".join(items) if is_short else "\n".join("-" + indent(item)[1:] for item in items)
    if isinstance(value, dict):
        return "; ".join(f"{key}: {spelled(item)}" for key, item in value.items())
    return value.strip() if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def text_of(value: Any) -> str:
    return "" if value is None else spelled(value)


def listed(value: Any) -> list[str]:
    """A list, or one value, or values between commas."""
    items = value if isinstance(value, list) else text_of(value).strip("[]").split(",")
    return [text for item in items if (text := text_of(item).strip(" '\""))]


def urgency(priority: Any) -> int:
    """0 for the most urgent."""
    word = text_of(priority).lower().removeprefix("p")
    return (
        int(word) if word.isdecimal() and len(word) < 4 else {"critical": 0, "high": 1, "low": 3}.get(word, 2)
    )


def natural(text: str) -> list[tuple[int, str]]:
    return [(len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", text.lower())]


def stem(path: str) -> str:
    return clip(os.path.splitext(path.rpartition("/")[2])[0], 200)
