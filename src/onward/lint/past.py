"""The repository as it was when a line was written. What was there then and is gone now has surely rotted."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache

from onward.base import git
from onward.base.syntax import GRAMMARS
from onward.lint.page import Page

NUMBER = re.compile(r"\d+")


class Past:
    """Without git, or for a line that is not committed, nothing is known."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._answers: dict[tuple[str, ...], str] = {}
        self._blame = cache(self._read_blame)
        self._alike_now = cache(lambda page: _by_shape(page.lines))
        self._alike_then = cache(
            lambda path, commit: _by_shape(text for _, text in self._blame(path, commit))
        )
        self._commits = cache(lambda path: {text: commit for commit, text in self._blame(path, "HEAD")})

    def wordings(self, page: Page, line: int) -> Iterator[tuple[str, str]]:
        """The commit that wrote a line, with its text; then each that had it with other numbers, newest first.

        Correcting a number can make a line read as its neighbour did, and git then takes one for the other.
        So among the lines that differ only in their numbers, a line is known by its position.
        """
        shape, revision = _shape(page.lines[line - 1]), "HEAD"
        position = self._alike_now(page)[shape].index(line - 1)

        def alike(commit: str) -> list[tuple[str, str]]:
            return [
                self._blame(page.path, commit)[at]
                for at in self._alike_then(page.path, commit).get(shape, ())
            ]

        while (found := alike(revision))[position:]:
            commit, text = found[position]
            if revision == "HEAD" and text != _bare(page.lines[line - 1]):
                return
            for each in dict.fromkeys([commit, *dict(found)]) if found[1:] else ():
                if text in dict(alike(commit := each)[position : position + 1]).values():
                    break
            yield commit, text
            revision = f"{commit}^"

    def text(self, commit: str, path: str) -> str:
        return self._ask("cat-file", "blob", f"{commit}:{path}")

    def text_after(self, commit: str, path: str) -> str:
        """A file's next committed version, or ""."""
        changes = self._ask("--literal-pathspecs", "rev-list", f"{commit}..HEAD", "--", path).split()
        return self.text(changes[-1], path) if changes else ""

    def had_paths(self, page: str, line: str, paths: list[str]) -> bool:
        """Whether any of `paths` existed then."""
        commit = self._commit_of_line(page, line)
        return bool(commit) and any(self._ask("cat-file", "-t", f"{commit}:{path}") for path in paths)

    def had_word(self, page: str, line: str, word: str) -> bool:
        """Whether any source file held the word then."""
        commit = self._commit_of_line(page, line)
        sources = [f"*{suffix}" for grammar in GRAMMARS.values() for suffix in grammar.suffixes]
        return bool(
            commit and self._ask("grep", "--no-textconv", "-lIwF", "-e", word, commit, "--", *sources)
        )

    def _commit_of_line(self, path: str, line: str) -> str | None:
        return self._commits(path).get(_bare(line))

    def _read_blame(self, path: str, revision: str) -> list[tuple[str, str]]:
        """Each line, after the commit that wrote it."""
        blame = self._ask("blame", "--no-textconv", "--porcelain", revision, "--", path)
        pairs = re.findall(r"(?m)^([0-9a-f]{40,64}) .*\n(?:[^\t].*\n)*\t(.*)", blame)
        return [(commit, _bare(text)) for commit, text in pairs]

    def _ask(self, *words: str) -> str:
        if words not in self._answers and os.path.exists(os.path.join(self.root, ".git")):
            answer = git.git(
                self.root, *words, env={"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}, check=False
            )
            self._answers[words] = answer.decode(errors="replace")
        return self._answers.get(words, "")


def _bare(line: str) -> str:
    return line.strip("\ufeff \t\r")


def _shape(line: str) -> str:
    return NUMBER.sub("0", _bare(line))


def _by_shape(lines: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for at, line in enumerate(lines):
        places.setdefault(_shape(line), []).append(at)
    return places
