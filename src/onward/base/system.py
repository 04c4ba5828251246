"""Everything that differs between operating systems."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from onward.base.errors import OnwardError

if TYPE_CHECKING:
    from subprocess import Popen

IS_WINDOWS = sys.platform == "win32"

if sys.platform == "linux":
    FLUSH_ALL: Callable[[], None] | None = os.sync  # waits until all written data is on disk
else:
    FLUSH_ALL: Callable[[], None] | None = None  # there is no such call, or it does not wait

# For `Popen`: a child that outlasts the terminal and its Ctrl-C. Windows gives it a hidden console.
APART: dict[str, Any] = {"creationflags": 0x0800_0000} if IS_WINDOWS else {"start_new_session": True}

# Runs its arguments with no input. Its own input is a pipe that closes when the parent dies, however it
# dies; a watcher then ends the whole process group.
_TETHER = 'exec 3<&0 </dev/null; ( (read -r _; kill -KILL 0) <&3 >/dev/null 2>&1 & ); exec "$@" 3<&-'
_BUSY_SECONDS = 2


def shell(command: str) -> list[str]:
    """Arguments that run `command` so that a failure anywhere in a pipeline counts."""
    return [_bash(), "-o", "pipefail", "-c", command]


def program(name: str) -> str:
    """What to run for a program on PATH. Given the bare name, Windows would first try the current folder."""
    if not IS_WINDOWS:
        return name
    if found := _first_file(os.path.join(folder, f"{name}.exe") for folder in os.get_exec_path()):
        return found
    raise FileNotFoundError(name)


class Family:
    """A child with no input, and all that it starts. They end at `end`, or with this process, however it dies."""

    def __init__(self, arguments: Sequence[str], **options: Any) -> None:
        import subprocess

        if sys.platform == "win32":
            self._job = _Job()
            self.child: Popen[bytes] = self._job.start(_for_bash(arguments), **options)
        else:
            tethered = [_bash(), "-c", _TETHER, "onward", *arguments]
            self.child: Popen[bytes] = subprocess.Popen(tethered, stdin=subprocess.PIPE, **APART, **options)

    def end(self) -> None:
        """Any thread may call this, more than once."""
        if sys.platform == "win32":
            self._job.close()
        else:
            kill(-self.child.pid)
            assert self.child.stdin
            self.child.stdin.close()


def kill(process: int) -> None:
    """End a process, if it is still there. A negative number names a process group."""
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of nothing but zombies
        os.kill(process, 9)


def patiently(operation: Callable[..., None], *locations: str) -> None:
    """Rename or delete a file. Windows refuses for as long as a reader or a virus scanner has it open."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while IS_WINDOWS and time.monotonic() < deadline:
        with suppress(PermissionError):
            return operation(*locations)
        time.sleep(0.01)
    return operation(*locations)


def folder_entries(location: str) -> Iterator[os.DirEntry[str]]:
    """What a folder holds, if it exists. Use each entry at once: its `stat` goes through the open folder."""
    if not os.path.isdir(location):
        return
    if IS_WINDOWS:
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


def user_and_group() -> tuple[int, int]:
    if sys.platform == "win32":
        raise OSError("Windows does not number its users")
    return os.geteuid(), os.getegid()


def user_folder(variable: str, usual: str) -> str:
    """An XDG base folder. macOS follows Linux, as most command-line tools there do."""
    chosen = os.environ.get(variable, "")
    return chosen if os.path.isabs(chosen) else os.path.join(os.path.expanduser("~"), *usual.split("/"))


def _first_file(places: Iterator[str]) -> str | None:
    return next((place for place in places if os.path.isabs(place) and os.path.isfile(place)), None)


def _bash() -> str:
    folders = ["/bin", *os.get_exec_path()]
    if IS_WINDOWS:
        # The bash on PATH may be WSL's, which sees another file system. Git for Windows ships one in `bin`,
        # and has git in `cmd`, `bin` and `mingw64/bin`.
        gits = [folder for folder in folders if os.path.isfile(os.path.join(folder, "git.exe"))]
        folders = [os.path.normpath(f"{folder}/{way}/bin") for folder in gits for way in ("..", "../..")]
    if found := _first_file(os.path.join(folder, "bash" + ".exe" * IS_WINDOWS) for folder in folders):
        return found
    fix = "install Git for Windows" if IS_WINDOWS else "install bash"
    raise OnwardError("no-bash", "checks run in bash, which was not found", fix)


if sys.platform == "win32":

    def _for_bash(arguments: Sequence[str]) -> str:
        """A command line that goes through bash, which undoes other escapes than Windows' own programs do."""
        words = ["-c", 'exec "$@"', "onward", *arguments]
        escaped = [word.replace("\\", "\\\\").replace('"', '\\"') for word in words]
        return " ".join(f'"{word}"' for word in (_bash(), *escaped))

    class _Job:
        """A job object: its processes, and theirs, end when its one handle closes."""

        def __init__(self) -> None:
            import ctypes

            self._kernel = ctypes.WinDLL("kernel32")
            self._handles = [self._kernel.CreateJobObjectW(None, None)]
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, class 9, with JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            limits = (ctypes.c_uint32 * (36 if sys.maxsize >> 32 else 28))(0, 0, 0, 0, 0x2000)
            if not self._kernel.SetInformationJobObject(self._handles[0], 9, limits, ctypes.sizeof(limits)):
                raise ctypes.WinError()

        def start(self, command: str, **options: Any) -> Popen[bytes]:
            import ctypes
            import subprocess

            flags = APART["creationflags"] | 4  # suspended, so that it starts nothing outside the job
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, creationflags=flags, **options)
            handle = int(vars(child)["_handle"])
            if not self._kernel.AssignProcessToJobObject(self._handles[0], handle):
                failure = ctypes.WinError()
                child.kill()
                raise failure
            ctypes.WinDLL("ntdll").NtResumeProcess(handle)
            return child

        def close(self) -> None:
            with suppress(IndexError):
                self._kernel.CloseHandle(self._handles.pop())
