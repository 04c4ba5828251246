"""Listing files with a stamp that changes when they do."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter

from onward.base.errors import OnwardError
from onward.base.files import locate
from onward.base.system import CHANGE_TIME, folder_entries

Listing = dict[str, int]
MAX_DEPTH = 32


def scan_folder(root: str, folder: str, suffixes: tuple[str, ...], *, recursive: bool = False) -> Listing:
    """The files in `folder`, by path from `root`. Hidden entries and linked folders are passed over."""
    listing: Listing = {}
    pending = [(locate(root, folder), f"{folder}/" if folder else "", 0)]
    for location, prefix, depth in pending:
        for entry in folder_entries(location):
            name = entry.name
            if name[0] == ".":
                continue
            if recursive and entry.is_dir(follow_symlinks=False):
                if depth == MAX_DEPTH:
                    message = f"{prefix} is more than {MAX_DEPTH} folders deep"
                    raise OnwardError("too-deep", message, "move its files nearer the top")
                pending.append((os.path.join(location, name), f"{prefix}{name}/", depth + 1))
            elif name.endswith(suffixes):
                try:  # not `suppress`: this loop is most of a warm command's work
                    found = entry.stat()
                except OSError:
                    continue
                listing[prefix + name] = hash((found.st_mtime_ns, found.st_ctime_ns, found.st_size))
    return listing


def glance_at(root: str, folder: str) -> int | None:
    """A number that changes when a recursive scan of `folder` would, for two thirds of its time; or None."""
    changed = attrgetter(CHANGE_TIME)
    try:
        pending = [locate(root, folder)]
        times = [changed(os.stat(pending[0]))]
        for location in pending:
            if location.count(os.sep) - pending[0].count(os.sep) > MAX_DEPTH:
                return None  # the scan will refuse
            for entry in folder_entries(location):
                times.append(changed(entry.stat()))
                if entry.is_dir() and not entry.is_symlink() and entry.name[0] != ".":
                    pending.append(os.path.join(location, entry.name))
    except (OSError, OnwardError):
        return None
    return hash(tuple(times))


def scan_files(root: str, paths: Iterable[str]) -> Listing:
    """Those of `paths` that exist."""
    listing: Listing = {}
    for path in paths:
        with suppress(OSError):
            found = os.stat(os.path.join(root, path))
            listing[path] = hash((found.st_mtime_ns, found.st_ctime_ns, found.st_size))
    return listing
