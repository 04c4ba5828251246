"""The skills that ship with the package, and whether a project's copies are behind them."""

from __future__ import annotations

import os
from collections.abc import Callable

from onward.base.errors import OnwardError, Problem
from onward.base.files import read_text, relative

PACKAGE = os.path.dirname(os.path.dirname(__file__))


def packaged(*names: str) -> str:
    with open(os.path.join(PACKAGE, *names), encoding="utf-8") as file:
        return file.read()


def skill_files() -> dict[str, str]:
    """Each file's text, by its path below a skills folder."""
    top = os.path.join(PACKAGE, "skills")
    found = sorted(os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)
    return {relative(top, location): packaged(location) for location in found}


def stale_copies(root: str, home: str = "") -> list[Problem]:
    """The AGENTS.md block and the skills in the folder `home` of a repository, where they are not this version's."""
    from onward.project.founding import BLOCK_START, template

    def read(path: str) -> str:
        try:
            return (read_text(root, os.path.join(home, path)) or "").replace("\r\n", "\n")
        except OnwardError:
            return ""

    agents = read("AGENTS.md")
    marked = [at for at, line in enumerate(agents.split("\n"), 1) if line.strip() == BLOCK_START]
    found = [("AGENTS.md", marked[0])] if marked and template("agents-block.md") not in agents else []
    for folder in (".claude/skills", ".agents/skills"):
        found += [(f"{folder}/{path}", 1) for path in outdated(read, folder)]
    return [stale(f"{home}/{path}".lstrip("/"), line, "onward setup") for path, line in found]


def outdated(read: Callable[[str], str], folder: str) -> list[str]:
    skills = skill_files()
    copies = {path: read(f"{folder}/{path}") for path in skills}
    return [path for path in skills if copies[path] != skills[path]] if any(copies.values()) else []


def stale(path: str, line: int, command: str) -> Problem:
    message = "this is not the text of the installed Onward"
    return Problem("stale-copy", path, line, message, f"run `{command}`", "warning")
