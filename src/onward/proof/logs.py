"""The full output of each check's latest run, in the cache."""

from __future__ import annotations

import os
from zlib import crc32

from onward.bank.layout import Bank
from onward.base.files import relative
from onward.base.text import tail
from onward.proof.evidence import Record

FOLDER = "logs"
_TAIL_BYTES = 16_384


def log_name(subject: str, command: str, folder: str) -> str:
    return f"{subject}-{crc32(os.fsencode(f'{folder} {command}')):08x}.log"


def logged_tail(bank: Bank, subject: str, record: Record) -> tuple[str, str] | None:
    """The path and the last lines of a recorded run's log, if this checkout has it."""
    name = log_name(subject, str(record.get("command")), str(record.get("folder", "")))
    if not bank.cache or not os.path.isfile(location := os.path.join(bank.cache, FOLDER, name)):
        return None
    from onward.proof.output import masked

    with open(location, "rb") as file:
        file.seek(max(os.path.getsize(location) - _TAIL_BYTES, 0))
        return relative(bank.root, location), tail(masked(file.read().decode(errors="replace")))
