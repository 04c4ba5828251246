"""Whether and how a bank is audited. The answer is a file in the git directory, so it is this clone's own.

The file names the database, which is in the user's data folder. So the trail stays with a repository that
moves, and a host that gives its servers another environment writes to the same one.
"""

from __future__ import annotations

import json
import os
import time
from typing import NamedTuple

from onward.bank.layout import Bank
from onward.base.errors import OnwardError
from onward.base.files import read_located, write_atomic
from onward.base.userdirs import common_git_dir, project_data

CAPTURES = ("metadata", "relevant")
_OFF = ".off"  # ends the file's name while the audit is disabled


class Switch(NamedTuple):
    """`since` is when it was last enabled. `keep_days` is 0 to keep everything."""

    enabled: bool
    database: str
    capture: str = CAPTURES[0]
    keep_days: int = 0
    since: str = ""

    @property
    def keeps_messages(self) -> bool:
        return self.capture == "relevant"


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
                database, since = os.path.abspath(kept["database"]), str(kept["since"])
                return Switch(not ending, database, kept["capture"], int(kept["keep_days"]), since)
            except (ValueError, KeyError, TypeError):
                fix = "delete it, run `onward audit enable`, and restore from the old database"
                raise OnwardError("audit-damaged", f"{location} is damaged", fix) from None
    return None


def keeps_messages(bank: Bank) -> bool:
    return bool((switch := _if_readable(bank)) and switch.keeps_messages)


def audit_folder(bank: Bank) -> str:
    """The location of the database's folder, or "" if there is none."""
    return os.path.dirname(switch.database) if (switch := _if_readable(bank)) else ""


def new_database(bank: Bank) -> str:
    """A location of its own, since another repository may come to lie where this one does."""
    _common(bank)
    return os.path.realpath(project_data(bank.root, f"audit-{os.urandom(4).hex()}", "trail.sqlite3"))


def save_switch(bank: Bank, switch: Switch) -> None:
    on = os.path.join(_common(bank), bank.audit_switch)
    location, other = (on, on + _OFF) if switch.enabled else (on + _OFF, on)
    kept = switch._asdict()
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
