"""Turns editable installs of a repository's other checkouts to the first one in ONWARD_CHECKOUTS.

The user's own Python loads this as it starts, so it suits old versions and imports nothing of Onward's.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder

_OWN, *_OTHERS = os.environ.get("ONWARD_CHECKOUTS", "").split(os.pathsep)


def _counterpart(place: str) -> str:
    """The same folder in the own checkout, or "" if `place` is not among another checkout's sources."""
    place = os.path.realpath(place) + os.sep
    holders = [
        each for each in (_OWN, os.path.realpath(sys.prefix), *_OTHERS) if place.startswith(each + os.sep)
    ]
    if (nearest := max(holders, key=len, default="")) not in _OTHERS:
        return ""
    moved = os.path.normpath(_OWN + place[len(nearest) :])
    is_filled = os.path.isdir(moved) and os.listdir(moved)  # a submodule or an ignored folder is not
    return moved if is_filled or "__editable__" in moved else ""  # that is a folder of links to the sources


def _turn_path_files(folder: str) -> None:
    """These are read again, since Python passes over a line that a sandbox has hidden the place of."""
    for name in sorted(each for each in os.listdir(folder) if each.endswith(".pth")):
        with open(os.path.join(folder, name), "rb") as file:
            lines = os.fsdecode(file.read()).splitlines()
        for line in (each.strip() for each in lines if each.strip() and not each.startswith(("#", "import"))):
            place = os.path.abspath(os.path.join(folder, line))
            if moved := _counterpart(place):
                sys.path[:] = [each for each in sys.path if each != place] + [moved]


class _Turned:
    """An install's own finder, which maps a package's name to its place."""

    def __init__(self, finder: object) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self._finder, name)

    def find_spec(self, name: str, *rest: object, **named: object) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, *rest, **named)  # type: ignore[attr-defined]
        if not (spec and spec.origin and spec.has_location):
            return spec
        if not (moved := _counterpart(os.path.dirname(spec.origin))):
            return spec
        from importlib.util import spec_from_file_location

        location = os.path.join(moved, os.path.basename(spec.origin))
        return spec_from_file_location(name, location) if os.path.exists(location) else None


def _load_the_users_own() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    spec = PathFinder.find_spec(__name__, [each for each in sys.path if os.path.abspath(each) != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if _OTHERS:
    for _folder in [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]:
        with suppress(OSError):
            _turn_path_files(_folder)
    sys.meta_path[:] = [
        _Turned(each) if "editable" in f"{each.__module__} {each!r}".lower() else each
        for each in sys.meta_path
    ]
_load_the_users_own()
