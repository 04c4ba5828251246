"""A set of file edits that lands whole or not at all."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from hashlib import sha256

from onward.base import system
from onward.base.errors import OnwardError
from onward.base.files import MAX_BYTES, locate, read_located, remove, stage, staging_place

_DRAFT = ".draft"
_MANY = 200  # files, past which one flush of everything is quicker than one for each


class Change:
    """Edits held in memory until `commit`. Paths are relative to `root`; None means no file."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}
        self._locations: dict[str, str] = {}

    def read(self, path: str) -> str | None:
        """The file as this change would leave it."""
        if path not in self.before:
            self._locations[path] = locate(self.root, path)
            self.before[path] = read_located(self._locations[path], path)
        return self._after.get(path, self.before[path])

    def write(self, path: str, text: str | None) -> None:
        self.read(path)
        self._after[path] = text

    def append_line(self, path: str, line: str) -> None:
        """Add a line, leaving a torn last line on its own."""
        text = self.read(path) or ""
        self.write(path, text + ("\n" if text and not text.endswith("\n") else "") + line + "\n")

    @property
    def edits(self) -> dict[str, str | None]:
        return {path: text for path, text in self._after.items() if text != self.before[path]}

    def commit(self, journal: str) -> None:
        """List the renames, stage every file, make the list the `journal`, then rename. Hold the lock."""
        if not (edits := self.edits):
            return
        steps = [
            (location, None if text is None else staging_place(location), _digest(self.before[path]))
            for path, text in edits.items()
            if (location := self._locations[path])
        ]
        flush_all = system.FLUSH_ALL if len(edits) > _MANY else None
        try:
            stage(journal, journal + _DRAFT, json.dumps(steps).encode(), durable=len(steps) > 1)
            for (path, text), (location, staged, _) in zip(edits.items(), steps, strict=True):
                if staged and text is not None:
                    stage(location, staged, _encode(path, text), durable=not flush_all)
            if flush_all:
                flush_all()
            for path in edits:
                if read_located(self._locations[path], path) != self.before[path]:
                    raise OnwardError("changed", f"{path} was edited meanwhile", "run the command again")
        except BaseException:
            recover(journal)
            raise
        system.patiently(os.replace, journal + _DRAFT, journal)
        for location, staged, _ in steps:
            _apply(location, staged)
        remove(journal)


def recover(journal: str) -> None:
    """Undo or finish a commit that was interrupted. A file edited since keeps its text; ours goes to `.rej`."""
    for _, staged, _ in _steps(journal + _DRAFT):
        if staged:
            remove(staged)
    for location, staged, digest in _steps(journal):
        if staged and not os.path.exists(staged):
            continue
        if _digest(read_located(location, location)) == digest:
            _apply(location, staged)
        elif staged:
            os.replace(staged, location + ".rej")


def _steps(journal: str) -> Iterator[tuple[str, str | None, str | None]]:
    """The journal's steps. It is removed once they have all been taken."""
    try:
        with open(journal, "rb") as file:
            steps = [(str(location), staged, digest) for location, staged, digest in json.load(file)]
    except FileNotFoundError:
        return
    except (ValueError, TypeError, RecursionError):
        steps = []  # a draft that was cut short before anything was staged, or damage
    yield from steps
    remove(journal)


def _apply(location: str, staged: str | None) -> None:
    if staged:
        system.patiently(os.replace, staged, location)
    else:
        remove(location)


def _encode(path: str, text: str) -> bytes:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise OnwardError("not-utf-8", f"the text for {path} is not UTF-8", "pass UTF-8 text") from None
    if len(data) > MAX_BYTES:
        raise OnwardError("file-too-large", f"{path} would pass {MAX_BYTES >> 20} MiB", "split it")
    return data


def _digest(text: str | None) -> str | None:
    return None if text is None else sha256(text.encode()).hexdigest()
