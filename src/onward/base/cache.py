"""The folder for things that can be made again."""

from __future__ import annotations

import os
from contextlib import suppress

from onward.base.files import write_atomic

_KEY_LENGTH = 8


def open_cache(folder: str) -> str | None:
    """Return this checkout's own subfolder of `folder`, or None where nothing can be written.

    The subfolder is named after the inode and change time of an empty marker file. Neither survives a
    commit or a copy, so a cache that arrives with a clone is never opened.
    """
    marker = os.path.join(folder, "stamp")
    try:
        if os.path.islink(folder):
            return None
        if not os.path.lexists(marker):
            os.makedirs(folder, exist_ok=True)
            with suppress(FileExistsError):
                os.close(os.open(marker, os.O_CREAT | os.O_EXCL, 0o666))
        status = os.lstat(marker)
        key = f"{hash((status.st_ino, status.st_ctime_ns)) % 16**_KEY_LENGTH:0{_KEY_LENGTH}x}"
        own = os.path.join(folder, key)
        if not os.path.isdir(own):
            write_atomic(os.path.join(folder, ".gitignore"), b"*\n")
            os.makedirs(own, exist_ok=True)
            _remove_others(folder, key)
    except OSError:
        return None
    return own


def _remove_others(folder: str, key: str) -> None:
    for name in os.listdir(folder):
        if name != key and len(name) == _KEY_LENGTH and not name.strip("0123456789abcdef"):
            import shutil

            shutil.rmtree(os.path.join(folder, name), ignore_errors=True)
