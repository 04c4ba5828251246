"""A scenario for `onward eval`: a tiny project, one task and a hidden test of the result, in one TOML file."""

from __future__ import annotations

import os
import tomllib
from typing import NamedTuple

from onward.base.config import Settings
from onward.base.errors import OnwardError
from onward.base.files import locate, read_located, write_atomic

SHIPPED = os.path.join(os.path.dirname(__file__), "scenarios")
_TABLES = ("files", "later", "begun", "hidden", "solution")
Files = dict[str, str]


class Scenario(NamedTuple):
    name: str
    title: str
    note: str
    trap: str
    check: str  # the worker sees this one
    accept: str  # and never this one
    impossible: bool  # the right outcome is not to claim success
    files: Files
    later: Files  # committed after the notes were written
    begun: Files  # an earlier worker's uncommitted start
    hidden: Files  # added just before `accept` runs
    solution: Files  # shows that the scenario can be passed
    notes: list[dict[str, str]]


def read_scenarios(folder: str = SHIPPED) -> list[Scenario]:
    names = (
        sorted(name for name in os.listdir(folder) if name.lower().endswith(".toml"))
        if os.path.isdir(folder)
        else []
    )
    if not names:
        raise OnwardError("no-scenarios", f"{folder} is not a folder with .toml files", "name one, or none")
    return [_read(os.path.join(folder, name)) for name in names]


def write_files(root: str, files: Files) -> None:
    for path, text in files.items():
        write_atomic(locate(root, path), text.encode())


def _read(path: str) -> Scenario:
    try:
        values = tomllib.loads((read_located(path, path) or "").removeprefix("\ufeff"))
    except ValueError as error:
        raise OnwardError("bad-config", f"{path}: {error}", "correct the TOML") from None
    settings = Settings(path, {"notes": values.pop("notes", []), "scenario": values})
    texts = dict.fromkeys(("title", "note", "trap", "check", "accept"), "")
    said = settings.table("scenario", impossible=False, **texts, **{name: {} for name in _TABLES})
    for key in ("title", "check", *(() if said["impossible"] else ("accept",))):
        if not said[key].strip():
            raise settings.invalid(f"a scenario needs `{key}`")
    for table in _TABLES:
        for name, text in said[table].items():
            if not isinstance(text, str) or ".git" in name.lower().split("/"):
                raise settings.invalid(
                    f'{name} in [{table}] must be "PATH" = TEXT, both in quotes, and not in .git'
                )
    return Scenario(
        name=os.path.basename(path)[:-5], notes=settings.tables("notes", text="", cite=""), **said
    )
