"""Project memory, plans and proven progress for coding agents."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from onward.base.errors import OnwardError

if TYPE_CHECKING:
    from onward.project import Project

__all__ = ["OnwardError", "init", "open"]
__version__ = "0.1.0"


def open(path: str | os.PathLike[str] = ".", *, actor: str | None = None) -> Project:
    """Return the project whose bank is at or above `path`."""
    from onward.project import Project

    project = Project(path, actor=actor)
    project.bank  # noqa: B018 - a missing bank is reported here, not at the first verb
    return project


def init(path: str | os.PathLike[str] = ".", *, checks: tuple[str, ...] | list[str] = ()) -> Project:
    """Give the repository at `path` a bank, unless it has one, and return its project."""
    from onward.project import Project

    project = Project(path)
    project.init(checks=checks)
    return project
