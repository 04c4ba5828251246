"""Front matter, one entry at a time: a bad entry spoils no other, and an edit touches only its own lines."""

import json
from collections.abc import Mapping
from functools import lru_cache
from io import StringIO
from typing import Any, NamedTuple

_MAX_YAML = 8000  # characters in one entry; the parser recurses in C, so nesting must stay finite
_MAX_LINES = 2000
_NOT_PLAIN = frozenset("#:[]{},\"'\\`|>&*!%@?")
_YAML_WORDS = frozenset(("true", "false", "null", "yes", "no", "on", "off", "y", "n"))
_decode = json.JSONDecoder(parse_int=str, parse_float=str).decode


class Entry(NamedTuple):
    """Positions are zero-based lines. `key` is in lower case, with `_` for a dash or a space."""

    key: str
    at: int
    end: int


class Front(NamedTuple):
    """`start` and `end` are the lines of the two `---`. `end` is -1 where there is no front matter."""

    lines: list[str]
    start: int
    end: int
    entries: list[Entry]
    faults: list[tuple[int, str]]


def split(text: str) -> Front:
    """Find the block, which a title may precede."""
    lines = StringIO(text.removeprefix("\ufeff"), newline="").readlines()
    filled = (at for at, line in enumerate(lines) if line.strip())
    start = next(filled, 0)
    if lines and lines[start].startswith("# "):
        start = next(filled, start)
    none = Front(lines, 0, -1, [], [])
    if not lines or lines[start].rstrip() != "---":
        return none
    closers = (at for at in range(start + 1, len(lines)) if lines[at].rstrip() in ("---", "..."))
    end = next(closers, -1)
    first = next((lines[at] for at in filled if lines[at][0] != "#"), "")
    if not _key(first.lstrip()) and first.rstrip() != "---":
        return none  # a horizontal rule
    if end < 0:
        return none._replace(faults=[(start, "the front matter has no closing `---`")])
    if end - start > _MAX_LINES:
        return none._replace(faults=[(start, f"front matter of over {_MAX_LINES} lines is read as text")])
    front = Front(lines, start, end, [], [])
    margin = len(first) - len(first.lstrip())
    for at in range(start + 1, end):
        line = lines[at]
        if not line.strip() or line[0] == "#":
            continue
        if not line[:margin].strip() and (key := _key(line[margin:])):
            front.entries.append(Entry(key, at, at + 1))
        elif front.entries and line[0] in " \t-]}":
            front.entries[-1] = Entry(*front.entries[-1][:2], at + 1)
        else:
            front.faults.append((at, "this line of the front matter is not `key: value`"))
    return front


def value(front: Front, entry: Entry) -> Any:
    """The entry as text, lists and mappings. Raises ValueError if it is not YAML."""
    inline = front.lines[entry.at].partition(":")[2].strip()
    below = front.lines[entry.at + 1 : entry.end]
    try:  # what Onward writes needs no YAML parser, which costs more to import than a command may take
        if not below:
            return _scalar(inline)
        if not inline and all(line.startswith("  - ") for line in below):
            return [_scalar(line[4:].strip()) for line in below]
    except (ValueError, RecursionError):
        pass
    return _yaml(f"key: {inline}\n" + "".join(line.expandtabs(2) for line in below))


def as_typed(front: Front, entry: Entry) -> str:
    """What follows the entry's colon, for one that is not YAML."""
    return "".join(front.lines[entry.at : entry.end]).partition(":")[2].strip()


def written(key: str, given: object) -> str:
    """One entry, in the part of YAML that is also JSON or plain words."""
    if isinstance(given, (list, tuple)):
        return f"{key}:\n" + "".join(f"  - {_spelled(item)}\n" for item in given)
    return f"{key}: {_spelled(given)}\n"


def edited(text: str, changes: Mapping[str, object]) -> str:
    """`text` with these entries set, or removed where the value is empty. Every other byte stays."""
    front = split(text)
    lines, end = front.lines, front.end
    newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    margin = lines[front.entries[0].at] if front.entries else ""
    margin = margin[: len(margin) - len(margin.lstrip())]
    if end < 0:
        lines[:0], end = [f"---{newline}"] * 2, 1
    added = ""
    for key, given in changes.items():
        new = "".join(margin + line + newline for line in written(key, given).splitlines()) if given else ""
        for entry in front.entries:
            if entry.key == key:
                lines[entry.at : entry.end] = [new] + [""] * (entry.end - entry.at - 1)
                new = ""
        added += new
    lines.insert(end, added)
    return "\ufeff" * text.startswith("\ufeff") + "".join(lines)


def _key(line: str) -> str:
    name, colon, rest = line.partition(":")
    return _as_key(name) if colon and not rest.startswith("//") else ""


@lru_cache(256)
def _as_key(name: str) -> str:
    key = name.rstrip().strip("\"'").lower().replace("-", "_").replace(" ", "_")
    is_name = key.replace(".", "_").isidentifier() and name[:1] not in " -" and name.count(" ") < 3
    return key if is_name else ""


def _scalar(text: str) -> Any:
    if text.startswith(('"', "[", "{")):
        given = _decode(text)
        if "\\u" in text:
            json.dumps(
                given, ensure_ascii=False
            ).encode()  # raises for half a surrogate pair, which is no text
        return given
    if _is_plain(text):
        return "" if text in ("~", "null") else text
    raise ValueError(text)


def _is_plain(text: str) -> bool:
    return _NOT_PLAIN.isdisjoint(text) and not text.startswith("- ")


def _spelled(given: object) -> str:
    is_word = isinstance(given, str) and given[:1].isalpha() and given.lower() not in _YAML_WORDS
    if is_word and _is_plain(text := str(given)) and text.isprintable() and text == text.strip():
        return text
    spelled = json.dumps(given, ensure_ascii=False)
    if spelled.isprintable():
        return spelled
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in spelled)


def _yaml(source: str) -> Any:
    import yaml

    if len(source) > _MAX_YAML:
        raise ValueError(f"it is longer than {_MAX_YAML} characters")
    try:  # the base loader builds no objects, and leaves dates and `no` as they were typed
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        if "&" in source and any(isinstance(each, yaml.AliasEvent) for each in yaml.parse(source, loader)):
            raise ValueError("aliases are not read")  # a few lines of them can stand for gigabytes
        return yaml.load(source, loader)["key"]
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(getattr(error, "problem", None) or "it is not YAML") from None
