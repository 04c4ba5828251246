"""How often and how lately each note was shown on this machine. It lives in the cache, so it may be missing."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from onward.bank.layout import Bank
from onward.base import clock
from onward.base.files import write_atomic
from onward.memory.stores import stores

_LOG = "uses.tsv"
_FOLD_EVERY = 1 << 20  # bytes of growth


class Use(NamedTuple):
    times: int
    last: str


def touch(bank: Bank, paths: Iterable[str], *, times: int = 1) -> None:
    """Count a use of each note, by the path that it is shown under. This takes no lock and never fails."""
    paths, now = [path for path in paths if path.isprintable()], clock.now()
    for home in stores(bank) if paths else ():
        own = [file for path in paths if (file := home.within(path)).startswith(f"{home.folder}/")]
        own = [file for file in own if home.shown(file) in paths]
        if own and home.bank.cache:
            with suppress(OSError):
                _append(
                    os.path.join(home.bank.cache, _LOG), "".join(f"{now}\t{times}\t{file}\n" for file in own)
                )


def uses(bank: Bank) -> dict[str, Use]:
    """By shown path. A note that is not here may have been used elsewhere, or before the cache was made."""
    return {
        home.shown(file): use
        for home in stores(bank)
        if home.bank.cache
        for file, use in _read(os.path.join(home.bank.cache, _LOG)).items()
    }


def _append(location: str, lines: str) -> None:
    with open(location, "ab") as file:
        before = file.tell()
        after = before + file.write(lines.encode())
    if before // _FOLD_EVERY != after // _FOLD_EVERY:
        folded = "".join(f"{use.last}\t{use.times}\t{file}\n" for file, use in _read(location).items())
        write_atomic(location, folded.encode())


def _read(location: str) -> dict[str, Use]:
    found: dict[str, Use] = {}
    with suppress(OSError), open(location, encoding="utf-8", errors="replace") as file:
        for line in file:
            with suppress(ValueError):
                at, times, path = line.rstrip("\n").split("\t")
                known = found.get(path, Use(0, ""))
                found[path] = Use(known.times + int(times), max(known.last, at))
    return found
