"""What the repository holds, for checking claims against."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from onward.base.errors import OnwardError, Problem
from onward.base.files import is_inside, read_text
from onward.base.markdown import Document
from onward.base.syntax import definitions, language_of
from onward.code.files import ignore_rules, project_files
from onward.lint.past import Past

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_PROSE = re.compile(
    r"(?i:\.(md[cx]?|rst|jsonl|\w+rules)|(?<!CMakeLists)\.txt)$|(^|/)(CHANGE|NEWS|HISTORY|README|MIGRAT|PKG-INFO)[A-Z]*$"
)
_MAX_SEARCHED = 2_000_000  # bytes; anything larger is data


class Suspicion(NamedTuple):
    """A finding that the code may still clear."""

    problem: Problem
    unless: tuple[str, ...] = ()  # it is dropped if the code holds any of these words
    given: tuple[str, ...] = ()  # and kept only if the code holds one of these
    written: str | None = (
        None  # its line; if given, the source must have held `unless` when that was committed
    )
    mend: tuple[str, str] | None = None  # text on its line, and what `--fix` puts there


class Repository:
    def __init__(self, root: str) -> None:
        self.root, self.past = root, Past(root)
        self.lines = cache(lambda path: stripped_lines(self.text(path) or ""))
        self.definitions = cache(lambda path: definitions(path, self.text(path) or ""))
        self._texts: dict[str, str | None] = {}
        self._ignores: dict[str, GitIgnoreSpec | None] = {}

    @cached_property
    def files(self) -> list[str]:
        return sorted({path.rstrip("/") for path in project_files(self.root)})

    @cached_property
    def languages(self) -> set[str]:
        return set(filter(None, map(language_of, self.files)))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        folders = {folder for parent in set(map(posixpath.dirname, self.files)) for folder in upwards(parent)}
        named: dict[str, list[str]] = {}
        for path in [*self.files, *sorted(folders - {""})]:
            named.setdefault(posixpath.basename(path), []).append(path)
        return named

    def ending_in(self, ending: str) -> list[str]:
        """Files and folders, at any depth."""
        named = self._by_name.get(posixpath.basename(ending), ())
        return [path for path in named if f"/{path}".endswith(f"/{ending}") and self.exists(path)]

    def exists(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self.root, path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(os.path.join(self.root, path))

    def may_be_absent(self, path: str) -> bool:
        """Whether a checkout can lack the path: git ignores it, or it is in a submodule or beyond a link."""
        if path.startswith("../") or not is_inside(self.root, path):
            return True
        for folder in upwards(posixpath.dirname(path)):
            prefix = folder and f"{folder}/"
            if prefix not in self._ignores:
                self._ignores[prefix] = ignore_rules(self.root, prefix)
            rules, rest = self._ignores[prefix], path[len(prefix) :]
            if rules and any(rules.match_file(rest + end) for end in ("", "/", "/x")):
                return True
        return any(f"{path}/".startswith(f"{module}/") for module in self._submodules)

    @cached_property
    def _submodules(self) -> list[str]:
        return re.findall(r"(?m)^[ \t]*path[ \t]*=[ \t]*(.*\S)", self.text(".gitmodules") or "")

    def text(self, path: str) -> str | None:
        """None for whatever cannot be read as text."""
        if path not in self._texts:
            try:
                text = read_text(self.root, path)
                self._texts[path] = text and text.removeprefix("\ufeff")
            except OnwardError:
                self._texts[path] = None
        return self._texts[path]

    def confirmed(self, suspicions: list[Suspicion]) -> list[Suspicion]:
        """Those that survive one reading of everything that is not prose."""
        held = self._words_held({word for each in suspicions for word in (*each.unless, *each.given)})
        return [
            each
            for each in suspicions
            if held.isdisjoint(each.unless)
            and not (each.given and held.isdisjoint(each.given))
            and (each.written is None or self.past.had_word(each.problem.path, each.written, each.unless[0]))
        ]

    def _words_held(self, words: set[str]) -> set[str]:
        missing = {word.encode(): word for word in words}
        for data in self._code() if words else ():
            for word in [word for word in missing if word in data]:
                if re.search(re.escape(word) + rb"(?!\w)(?<!\w.{%d})" % len(word), data):
                    del missing[word]
            if not missing:
                break
        return words - {*missing.values()}

    def _code(self) -> Iterator[bytes]:
        yield "\n".join(self.files).encode(errors="replace")
        for path in sorted(self.files, key=lambda path: not language_of(path)):
            location = os.path.join(self.root, path)
            if _PROSE.search(path):
                continue
            if not os.path.isfile(location) or os.path.islink(location):
                continue
            try:
                with open(location, "rb") as file:
                    if b"\0" not in (start := file.read(1024)):
                        yield start + file.read(_MAX_SEARCHED)
            except OSError:
                continue


def upwards(folder: str) -> Iterable[str]:
    """A folder and each above it, ending with the root, which is ""."""
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]
    yield ""


def joined(folder: str, path: str) -> str:
    return "" if (path := posixpath.normpath(posixpath.join(folder, path))) == "." else path


def stripped_lines(text: str) -> list[str]:
    return [line.strip() for line in Document(text).lines]


def has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))
