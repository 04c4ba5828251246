"""Listing files with a stamp that changes when they do."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter

from onward.base.errors import OnwardError
from onward.base.files import locate
from onward.base.system import folder_entries

Listing = dict[str, int]
MAX_DEPTH = 32
_STAMP = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size")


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
                listing[prefix + name] = hash(_STAMP(found))
    return listing


class Watched:
    """A large folder. `glance` is quicker than a scan, and the `scan` after it next to none."""

    def __init__(self, root: str, folder: str, suffixes: tuple[str, ...], *, recursive: bool = False) -> None:
        self.root, self.folder, self.suffixes, self.recursive = root, folder, suffixes, recursive
        self._seen: list[tuple[str, list[str], list[int]]] = []  # each folder's path, files and their stamps

    def glance(self) -> int | None:
        """A number that changes when the scan would; or None."""
        stamp, seen, self._seen = _STAMP, [], []
        try:
            pending = [(locate(self.root, self.folder), f"{self.folder}/", 0)]
            times = []
            for location, prefix, depth in pending:
                if depth > MAX_DEPTH:
                    return None  # the scan will refuse
                own, names, stamps = stamp(os.stat(location)), [], []
                for entry in folder_entries(location):
                    if not entry.is_dir() or entry.is_symlink():
                        names.append(entry.name)
                        stamps.append(hash(stamp(entry.stat())))
                    elif self.recursive and (name := entry.name)[0] != ".":
                        pending.append((os.path.join(location, name), f"{prefix}{name}/", depth + 1))
                times.append((own, *stamps))
                seen.append((prefix, names, stamps))
        except (OSError, OnwardError):
            return None
        self._seen = seen
        return hash(tuple(times))

    def scan(self) -> Listing:
        """What the last glance saw, once. After that it looks again."""
        if not self._seen and not self.glance():
            return scan_folder(self.root, self.folder, self.suffixes, recursive=self.recursive)
        seen, self._seen = self._seen, []
        return {
            prefix + name: stamp
            for prefix, names, stamps in seen
            for name, stamp in zip(names, stamps, strict=True)
            if name.endswith(self.suffixes) and name[0] != "."
        }


def scan_files(root: str, paths: Iterable[str]) -> Listing:
    """Those of `paths` that exist."""
    listing: Listing = {}
    for path in paths:
        with suppress(OSError):
            found = os.stat(os.path.join(root, path))
            listing[path] = hash(_STAMP(found))
    return listing
