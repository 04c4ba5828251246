"""The repository as it was when a line was written. What was there then and is gone now has surely rotted."""

from __future__ import annotations

import os
import re

from onward.base import git
from onward.base.syntax import GRAMMARS


class Past:
    """Without git, or for a line that is not committed, nothing is known."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._answers: dict[tuple[str, ...], str] = {}
        self._blamed: dict[str, dict[str, str]] = {}

    def text(self, page: str, line: str, path: str) -> str:
        """A file as it was when this line of `page` was committed."""
        commit = self._commit_of_line(page, line)
        return self._ask("cat-file", "blob", f"{commit}:{path}") if commit else ""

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
        if path not in self._blamed:
            blame = self._ask("blame", "--no-textconv", "--porcelain", "HEAD", "--", path)
            pairs = re.findall(r"(?m)^([0-9a-f]{40,64}) .*\n(?:[^\t].*\n)*\t(.*)", blame)
            self._blamed[path] = {text.strip("\ufeff \t\r"): commit for commit, text in pairs}
        return self._blamed[path].get(line.strip(" \t"))

    def _ask(self, *words: str) -> str:
        if words not in self._answers and os.path.exists(os.path.join(self.root, ".git")):
            answer = git.git(self.root, *words, env={"GIT_NO_LAZY_FETCH": "1"}, check=False)
            self._answers[words] = answer.decode(errors="replace")
        return self._answers.get(words, "")
