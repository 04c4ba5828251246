"""Whether and how a bank is audited. The answer is a file in the git directory, so it is this clone's own."""

from __future__ import annotations

import json
import os
import time
from typing import NamedTuple

from onward.bank.layout import MILESTONES, Bank
from onward.base.errors import OnwardError
from onward.base.files import read_located, write_atomic
from onward.base.userdirs import common_git_dir

CAPTURES = ("metadata", "relevant")
_OFF = ".off"  # ends the file's name while the audit is disabled


class Switch(NamedTuple):
    """`since` is when it was last enabled. `keep_days` is 0 to keep everything."""

    enabled: bool
    database: str
    capture: str = CAPTURES[0]
    keep_days: int = 0
    since: str = ""


def moment(seconds: float | None = None) -> str:
    """A time, by default now, to the millisecond, as hosts write it in their transcripts."""
    whole, part = divmod(time.time() if seconds is None else seconds, 1)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(whole)) + f".{int(part * 1000):03}Z"


def read_switch(bank: Bank) -> Switch | None:
    """None if the audit was never enabled here."""
    if not (common := common_git_dir(bank.root)):
        return None
    for ending in ("", _OFF):
        location = os.path.join(common, bank.audit_switch + ending)
        if (text := read_located(location, location)) is not None:
            try:
                kept = json.loads(text)
                database = os.path.normpath(os.path.join(common, kept["database"]))
                return Switch(not ending, database, kept["capture"], int(kept["keep_days"]), kept["since"])
            except (ValueError, KeyError, TypeError):
                fix = "delete it, run `onward audit enable`, and restore from the old database"
                raise OnwardError("audit-damaged", f"{location} is damaged", fix) from None
    return None


def keeps_messages(bank: Bank) -> bool:
    return bool((switch := _if_readable(bank)) and switch.capture == "relevant")


def audit_folder(bank: Bank) -> str:
    """The location of the database's folder, or "" if there is none."""
    return os.path.dirname(switch.database) if (switch := _if_readable(bank)) else ""


def new_switch(bank: Bank) -> Switch:
    """The database is in the main checkout, which outlives the others. Its name cannot be guessed, so no
    commit can bring a file that takes its place."""
    common = _common(bank)
    main = os.path.dirname(common) if os.path.basename(common) == ".git" else common
    is_bank = os.path.exists(os.path.join(main, bank.path(MILESTONES)))
    folder = os.path.join(main, bank.path(bank.audit_name)) if is_bank else os.path.join(common, ".audit")
    return Switch(False, os.path.normpath(os.path.join(folder, f"trail-{os.urandom(8).hex()}.sqlite3")))


def save_switch(bank: Bank, switch: Switch) -> None:
    on = os.path.join(common := _common(bank), bank.audit_switch)
    location, other = (on, on + _OFF) if switch.enabled else (on + _OFF, on)
    kept = switch._asdict() | {"database": os.path.relpath(switch.database, common)}
    del kept["enabled"]
    write_atomic(other if os.path.exists(other) else location, json.dumps(kept).encode())
    if os.path.exists(other):
        os.replace(other, location)


def _if_readable(bank: Bank) -> Switch | None:
    try:
        return read_switch(bank)
    except OnwardError:
        return None


def _common(bank: Bank) -> str:
    if common := common_git_dir(bank.root):
        return common
    raise OnwardError("no-git", "the audit needs a git repository", "run `git init`")
