"""Everything that differs between operating systems."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

from onward.base.errors import OnwardError

# Waits until all written data is on disk. Elsewhere there is no such call, or it does not wait.
FLUSH_ALL: Callable[[], None] | None = os.sync if sys.platform == "linux" else None

# The time that moves with every write to a file. Windows has the time of creation under the other name.
CHANGE_TIME = "st_mtime_ns" if sys.platform == "win32" else "st_ctime_ns"
# Runs its arguments with no input. Its own input is a pipe that closes when the parent dies, however it
# dies; a watcher then ends the whole process group.
_TETHER = 'exec 3<&0 </dev/null; ( (read -r _; kill -KILL 0) <&3 >/dev/null 2>&1 & ); exec "$@" 3<&-'


def shell(command: str) -> list[str]:
    """Arguments that run `command` so that a failure anywhere in a pipeline counts."""
    return [_bash(), "-o", "pipefail", "-c", command]


def tethered(arguments: list[str]) -> list[str]:
    """Arguments that run a program and end it, with its children, once standard input closes."""
    return [_bash(), "-c", _TETHER, "onward", *arguments]


def end_group(leader: int) -> None:
    """End a process that was started in a new session, and all that it started."""
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        import signal

        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def folder_entries(location: str) -> Iterator[os.DirEntry[str]]:
    """What a folder holds, if it exists. Use each entry at once: its `stat` goes through the open folder."""
    if not os.path.isdir(location):
        return
    if sys.platform == "win32":
        yield from os.scandir(location)
    else:
        descriptor = os.open(location, os.O_RDONLY)
        try:
            with os.scandir(descriptor) as entries:
                yield from entries
        finally:
            os.close(descriptor)


def login_name() -> str:
    return os.environ.get("USER") or os.environ.get("USERNAME") or os.path.basename(os.path.expanduser("~"))


def user_folder(variable: str, usual: str) -> str:
    """An XDG base folder. macOS follows Linux, as most command-line tools there do."""
    chosen = os.environ.get(variable, "")
    if not os.path.isabs(chosen) and sys.platform == "win32":
        chosen = os.environ.get("LOCALAPPDATA", "")
    return chosen if os.path.isabs(chosen) else os.path.join(os.path.expanduser("~"), usual)


def _bash() -> str:
    if sys.platform == "win32":
        import shutil

        # The bash on PATH may be WSL's, which sees another file system. Git for Windows ships one.
        places = [os.path.join(os.path.dirname(shutil.which("git") or ""), "..", "bin", "bash.exe")]
    else:
        places = [os.path.join(folder, "bash") for folder in ("/bin", *os.get_exec_path())]
    for place in places:
        if os.path.isabs(place) and os.path.isfile(place):
            return place
    raise OnwardError("no-bash", "checks run in bash, which was not found", "install bash")
