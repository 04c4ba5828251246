"""Walking a checkout several times for each task, at the cost of one `stat` for each unchanged folder."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

COARSEST_TICK_NS = 2_000_000_000
Picker = Callable[[str], bool]


class _Listing(NamedTuple):
    signature: str
    folders: list[str]
    files: list[str]  # all else, links included
    picked: dict[Picker, list[str]]

    def files_for(self, picker: Picker) -> list[str]:
        if picker not in self.picked:
            self.picked[picker] = list(filter(picker, self.files))
        return self.picked[picker]


_listings: dict[str, _Listing] = {}


def signature(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def lasting_signature(status: os.stat_result) -> str:
    """One to compare with later. What is very new has none: it could change with no change in its times."""
    age = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)
    return signature(status) if age > COARSEST_TICK_NS else ""


def walk(
    root: str,
    top: str = "",
    *,
    skipped: Collection[str] = (),
    picker: Callable[[str], Picker | None] = lambda folder: None,
) -> Iterator[tuple[str, bool]]:
    """Each path below `top`, and whether it is a folder. Git's and `skipped` folders are not entered.

    For a folder, `picker` may give a function of a name. Only the files that it picks are then listed.
    """
    folders = [top]
    while folders:
        listing = _listing(os.path.join(root, folder := folders.pop()))
        prefix, is_picked = f"{folder}/" if folder else "", picker(folder)
        yield from (
            (prefix + name, False) for name in (listing.files_for(is_picked) if is_picked else listing.files)
        )
        for name in listing.folders:
            yield prefix + name, True
            if name != ".git" and prefix + name not in skipped:
                folders.append(prefix + name)


def files_in(location: str, picker: Picker) -> list[str]:
    return _listing(location).files_for(picker)


def folders_in(location: str) -> list[str]:
    return _listing(location).folders


def _listing(location: str) -> _Listing:
    with suppress(OSError):
        status = os.stat(location)
        if (known := _listings.get(location)) and known.signature == signature(status):
            return known
        listing = _Listing(lasting_signature(status), [], [], {})
        with os.scandir(location) as entries:
            for entry in entries:
                (listing.folders if entry.is_dir(follow_symlinks=False) else listing.files).append(entry.name)
        _listings[location] = listing
        return listing
    return _Listing("", [], [], {})
