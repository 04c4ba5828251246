"""Finding a run of lines in a file by its hash, wherever it has moved and however far it is indented."""

from __future__ import annotations

import os
from functools import cached_property, lru_cache
from itertools import accumulate, compress, count
from operator import sub
from zlib import crc32

from onward.base.errors import OnwardError
from onward.base.files import locate

MAX_BYTES = 8 * 1024 * 1024
MAX_COPIES = 200
_LOW = 0xFFFFFFFF


class Source:
    """`lines` are those with something on them, and `numbers` say where each is in the file.

    A passage is a slice of `lines`. Its hash is its length, the sum of its lines' checksums (by which every
    slice of a file is tried in one pass) and a checksum of the whole, which sees order and indentation.
    """

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self._whole, self.data = path, data, data.removeprefix(b"\xef\xbb\xbf")
        self.is_binary = b"\0" in data
        self._last: tuple[int, dict[int, list[int]]] = -1, {}  # see `_starts`

    @cached_property
    def _every(self) -> list[bytes]:
        return [self._whole.hex().encode()] if self.is_binary else self.data.splitlines()

    @property
    def count(self) -> int:
        return len(self._every)

    @cached_property
    def numbers(self) -> list[int]:
        return [number for number, line in enumerate(self._every, 1) if line.strip()]

    @cached_property
    def lines(self) -> list[bytes]:
        return list(filter(None, map(bytes.rstrip, self._every)))

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Where among `lines` each line is, whatever its indentation."""
        found: dict[str, list[int]] = {}
        for at, line in enumerate(self.lines):
            found.setdefault(line.strip().decode(errors="replace"), []).append(at)
        return found

    def hash(self, start: int, end: int) -> str:
        total = (self._sums[end] - self._sums[start]) & _LOW
        return f"{end - start}-{total:08x}-{crc32(self._flush(start, end)):08x}"

    def find(self, wanted: str) -> list[int]:
        """Where each passage with this hash starts."""
        size = self.size_of(wanted)
        try:
            total = int(wanted.split("-")[1], 16)
        except (ValueError, IndexError):
            return []
        likely = self._starts(size, total)[:MAX_COPIES]
        return [start for start in likely if self.hash(start, start + size) == wanted]

    @staticmethod
    def size_of(wanted: str) -> int:
        size = wanted.partition("-")[0]
        return int(size) if size.isdecimal() and len(size) < 10 else 0

    def text(self, start: int, end: int) -> str:
        return self._flush(start, end).decode(errors="replace")

    def span(self, start: int, end: int) -> tuple[int, int]:
        """A passage's first and last line in the file."""
        return (self.numbers[start], self.numbers[end - 1]) if start < end else (0, 0)

    def passage(self, first: int, last: int) -> tuple[int, int]:
        """The reverse of `span`."""
        from bisect import bisect_left

        return bisect_left(self.numbers, first), bisect_left(self.numbers, last + 1)

    def stands_alone(self, start: int, end: int) -> bool:
        """Whether a definition here has gained neither a decorator above nor more of a body below."""
        if not start < end or (start and self.lines[start - 1].lstrip().startswith((b"@", b"#["))):
            return False
        if end == len(self.lines):
            return True
        if self.path.lower().endswith(".md"):
            level = len(self.lines[start]) - len(self.lines[start].lstrip(b"#"))
            return 0 < len(self.lines[end]) - len(self.lines[end].lstrip(b"#")) <= level
        return _indent(self.lines[end]) <= _indent(self.lines[start])

    @cached_property
    def _sums(self) -> list[int]:
        return [0, *accumulate(map(crc32, map(bytes.lstrip, self.lines)))]

    def _starts(self, size: int, total: int) -> list[int]:
        """The slices with this size and sum. A size that is asked for twice running gets a table."""
        last, table = self._last
        if last == size and table:
            return table.get(total, [])
        totals = map(_LOW.__and__, map(sub, self._sums[size:], self._sums))
        table = {}
        if last == size:
            for start, each in enumerate(totals):
                table.setdefault(each, []).append(start)
        self._last = size, table
        return table.get(total, []) if table else list(compress(count(), map(total.__eq__, totals)))

    def _flush(self, start: int, end: int) -> bytes:
        margin = min(map(_indent, self.lines[start:end]), default=0)
        return b"\n".join([line[margin:] for line in self.lines[start:end]])


def read_source(root: str, path: str) -> Source | None:
    """A file in the repository, or None if there is none at `path`."""
    location = locate(root, path)
    if not os.path.isfile(location):
        return None
    try:
        with open(location, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}"
        raise OnwardError("unreadable-file", message, "check its permissions") from None
    if len(data) > MAX_BYTES:
        raise OnwardError(
            "file-too-large", f"{path} is larger than {MAX_BYTES >> 20} MiB", "cite a smaller file"
        )
    return _source(path, data)


_source = lru_cache(maxsize=16)(Source)  # many notes cite the same few files


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())
