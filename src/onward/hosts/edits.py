"""The kinds of edit that setup makes. Each can be made twice to no effect, and taken out again.

Texts are None where there is no file. `undo` gets the file as it is now and as it was before setup, and
raises `ValueError` if Onward's part cannot be told from the user's.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple, Protocol

from onward.base.markdown import BOM, Document
from onward.hosts import jsonc
from onward.project.founding import BLOCK_END, BLOCK_START, with_agents_block

_EMPTY = "{}\n"
_ONLY_ONWARD = r"[^;&|\n]*onward\W? hook [^;&|\n]*(\|\| cat >/dev/null)?"
_COMMENT = r"(?m)^[ \t]*#"


class Edit(Protocol):
    @property
    def location(self) -> str: ...

    def apply(self, text: str | None) -> str | None: ...

    def undo(self, text: str, original: str | None) -> str | None: ...


class WholeFile(NamedTuple):
    location: str
    text: str

    def apply(self, text: str | None) -> str | None:
        return text if text and text.replace("\r\n", "\n") == self.text else self.text

    def undo(self, text: str, original: str | None) -> str | None:
        if self.apply(text) != text:
            raise ValueError("it was edited since setup wrote it")
        return original


class Line(NamedTuple):
    """A line at the end of a file, unless one of its `spellings` is there."""

    location: str
    line: str
    spellings: str = ""  # a pattern

    def apply(self, text: str | None) -> str | None:
        document = Document(text or "")
        pattern = self.spellings or f"^{re.escape(self.line)}$"
        if any(re.search(pattern, line.strip()) for _, line in document.unfenced()):
            return text
        return document.with_block(len(document.lines), self.line + "\n")

    def undo(self, text: str, original: str | None) -> str | None:
        document = Document(text)
        found = [at for at, line in document.unfenced() if line.strip() == self.line]
        if not found or self.apply(original) == original:
            return text
        return _without(document, found[-1], found[-1] + 1, original)


class AgentsBlock(NamedTuple):
    location: str

    def apply(self, text: str | None) -> str | None:
        return with_agents_block(Document(text or ""), "AGENTS.md")

    def undo(self, text: str, original: str | None) -> str | None:
        document, before = Document(text), Document(original or "")
        if not (block := _block(document)):
            return text
        if earlier := _block(before):
            return document.replaced(
                *block, "".join(before.lines[slice(*earlier)]).replace("\r", "").rstrip() + "\n"
            )
        return _without(document, *block, original)


class JsonValue(NamedTuple):
    """A value that the user has set stays, unless `replaces` is part of its JSON. Undoing keeps the value
    while the key `needed_by` is in the file."""

    location: str
    path: tuple[str, ...]
    value: Any
    replaces: str = ""
    needed_by: str = ""

    def apply(self, text: str | None) -> str | None:
        present = jsonc.get(_json(text), self.path)
        if present is not None and not (self.replaces and self.replaces in json.dumps(present)):
            return text
        merged = present | self.value if isinstance(present, dict) else self.value
        return text if merged == present else jsonc.put(_json(text), self.path, merged)

    def undo(self, text: str, original: str | None) -> str | None:
        if self.needed_by and jsonc.get(_json(text), [self.needed_by]):
            return text
        earlier, present = jsonc.get(_json(original), self.path), jsonc.get(_json(text), self.path)
        if earlier is None:
            return _pruned(text, self.path, original)
        is_ours = present == jsonc.get(_json(self.apply(original)), self.path)
        return jsonc.put(text, self.path, earlier) if is_ours and present != earlier else text


class Hook(NamedTuple):
    """One handler of an event, in a group of its own or, with no `group`, in the event's list."""

    location: str
    event: str
    handler: dict[str, Any]
    group: dict[str, Any] | None

    def apply(self, text: str | None) -> str | None:
        source, path = _json(text), ("hooks", self.event)
        entry = self.handler if self.group is None else self.group | {"hooks": [self.handler]}
        entries = jsonc.get(source, path)
        if not (found := self._find(source)):
            return jsonc.put(source, (*path, len(entries) if isinstance(entries, list) else 0), entry)
        if (
            len(found) == 3
            and entries[found[2]] != entry
            and self._command(entries[found[2]]) == self._command(entry)
        ):
            return jsonc.put(source, found, entry)
        return text  # today's entry, or one that the user has made their own

    def undo(self, text: str, original: str | None) -> str | None:
        found = self._find(_json(text))
        if not found or self._find(_json(original)):
            return text
        if not re.fullmatch(_ONLY_ONWARD, str(self._command(jsonc.get(text, found)))):
            raise ValueError(f"Onward's {self.event} hook also runs a command of yours")
        return _pruned(text, found, original)

    def _find(self, text: str) -> jsonc.Path:
        """Where Onward's handler is or, if it is alone in its group, the group."""
        entries = jsonc.get(text, ("hooks", self.event))
        for at, entry in enumerate(entries if isinstance(entries, list) else ()):
            handlers = _handlers(entry)
            for inner, handler in enumerate(handlers):
                if re.search(r"onward\W{0,2} hook ", json.dumps(handler)):
                    return ("hooks", self.event, at, *(("hooks", inner) if len(handlers) > 1 else ()))
        return ()

    @staticmethod
    def _command(entry: object) -> object:
        handler = _handlers(entry)[0]
        return handler.get("command") if isinstance(handler, dict) else None


class TomlTable(NamedTuple):
    """The table `[section.name]`, unless the user has one."""

    location: str
    section: str
    name: str
    values: dict[str, Any]

    def apply(self, text: str | None) -> str | None:
        import tomlkit

        document = _toml(text)
        section = document.get(self.section, {})
        if not isinstance(section, dict):
            raise ValueError(f"{self.section} is not a table")
        if self.name in section:
            return text
        if isinstance(section, tomlkit.items.InlineTable):
            section[self.name] = self.values
            return _toml_text(document, text or "")
        # At the very end: tomlkit would put the table beside dotted keys, where it takes in the keys below.
        lines = Document(text or "")
        return lines.with_block(len(lines.lines), self._written())

    def undo(self, text: str, original: str | None) -> str | None:
        document = _toml(text)
        if self.name in _toml(original).get(self.section, ()) or self.name not in document.get(
            self.section, ()
        ):
            return text
        del document[self.section][self.name]
        # tomlkit counts the comments below a table as part of it, so the lines are taken out where they can be.
        pattern = r"(?m)(^\r?\n)?" + r"\r?\n".join(map(re.escape, self._written().split("\n")))
        left = re.sub(pattern, "", text, count=1)
        if _values(_toml(left), self.section) != _values(document, self.section):
            left = _toml_text(document, text)
        if len(re.findall(_COMMENT, left)) < len(re.findall(_COMMENT, text)):
            raise ValueError("there are comments in Onward's table")
        return left if left.strip() else original

    def _written(self) -> str:
        import tomlkit

        return tomlkit.dumps({self.section: {self.name: self.values}})


def _values(document: Any, section: str) -> object:
    """An empty section is as good as none."""
    return {section: {}} | document.unwrap()


def _toml(text: str | None) -> Any:
    import tomlkit

    return tomlkit.parse((text or "").removeprefix(BOM))


def _toml_text(document: Any, like: str) -> str:
    return BOM * like.startswith(BOM) + str(document.as_string())


def _json(text: str | None) -> str:
    return text if text and text.strip(BOM + " \t\r\n") else _EMPTY


def _handlers(entry: object) -> list[Any]:
    inner = entry.get("hooks") if isinstance(entry, dict) else None
    return inner if isinstance(inner, list) else [entry]


def _pruned(text: str, path: jsonc.Path, original: str | None) -> str | None:
    """`text` without the member at `path`, nor the containers that were made only to hold it."""
    text = jsonc.drop(_json(text), path)
    while (path := path[:-1]) and jsonc.is_empty(text, path) and jsonc.get(_json(original), path) is None:
        text = jsonc.drop(text, path)
    return None if original is None and "".join(text.split()) == "{}" else text


def _block(document: Document) -> tuple[int, int] | None:
    marks = {line.strip(): at for at, line in document.unfenced()}
    if BLOCK_START not in marks and BLOCK_END not in marks:
        return None
    if not 0 <= marks.get(BLOCK_START, -1) < marks.get(BLOCK_END, -1):
        raise ValueError("Onward's block has no single start and end")
    return marks[BLOCK_START], marks[BLOCK_END] + 1


def _without(document: Document, start: int, end: int, original: str | None) -> str | None:
    """The document less some lines and the blank one that set them off."""
    start -= bool(start and not document.lines[start - 1].strip())
    text = document.replaced(start, end, "")
    return text if text.strip() or original is not None else None
