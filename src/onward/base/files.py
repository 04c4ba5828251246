"""Reading and writing single files without leaving the folder they belong to."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from onward.base import system
from onward.base.errors import OnwardError

MAX_BYTES = 32 * 1024 * 1024
MAX_PATH = 4096


def is_inside(root: str, path: str) -> bool:
    """Whether `path`, with its links followed, is `root` or below it. `root` has no links."""
    return _is_path(path) and _is_below(root, _resolved(root, path))


def _is_path(path: str) -> bool:
    return len(path) <= MAX_PATH and "\0" not in path


def _resolved(root: str, path: str) -> str:
    """`realpath`, which is slow enough to matter over thousands of files, only where it can differ."""
    location = root.removesuffix(os.sep)
    for name in path.split("/"):
        location += os.sep + name
        if name in ("", ".", "..") or "\\" in name or ":" in name or os.path.islink(location):
            return os.path.realpath(os.path.join(root, path))
    return location


def _is_below(root: str, location: str) -> bool:
    return (location + os.sep).startswith(root.removesuffix(os.sep) + os.sep)


def locate(root: str, path: str) -> str:
    """The real location of `path`, which must be below `root`."""
    if not _is_path(path):
        fix = f"give at most {MAX_PATH:,} characters, and no NUL"
        raise OnwardError("bad-path", f"{path[:60]!r} cannot be a path", fix)
    location = _resolved(root, path)
    # Git's folder holds credentials and code that git runs, so a link into it counts as leading out.
    if not _is_below(root, location) or (_is_gits(location[len(root) :]) and not _is_gits(path)):
        raise OnwardError(
            "outside-repository",
            f"{path} leads outside the repository",
            "keep the file itself in the repository, not a link to it",
        )
    return location


def _is_gits(path: str) -> bool:
    return "/.git/" in f"/{path}/".replace(os.sep, "/").lower()


def relative(root: str, path: str) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")


def read_text(root: str, path: str) -> str | None:
    """A file's exact text, line ends and BOM included, or None if there is no such file."""
    return read_located(locate(root, path), path)


def read_located(location: str, name: str) -> str | None:
    """`read_text` for a location that the caller trusts. `name` is what errors call it."""
    try:
        status = os.stat(location)
        if not stat.S_ISREG(status.st_mode):
            raise OnwardError("unreadable-file", f"{name} is not a regular file", "replace it with one")
        if status.st_size > MAX_BYTES:
            raise OnwardError("file-too-large", f"{name} is larger than {MAX_BYTES >> 20} MiB", "split it")
        with open(location, "rb", buffering=0) as file:
            return file.readall().decode()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError:
        raise OnwardError("not-utf-8", f"{name} is not UTF-8 text", "save it as UTF-8") from None
    except OSError as error:
        raise OnwardError(
            "unreadable-file", f"{name} cannot be read: {error.strerror}", "check its permissions"
        ) from None


def staging_place(location: str) -> str:
    folder, name = os.path.split(location)
    return os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.onward-tmp")


def stage(location: str, staged: str, data: bytes, mode: int = 0o666, *, durable: bool = True) -> None:
    """Write `data` to the new file `staged`, with the permissions of the one that it will replace."""
    if not os.path.isdir(folder := os.path.dirname(staged)):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(staged, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            with suppress(FileNotFoundError):
                os.chmod(staged, stat.S_IMODE(os.stat(location).st_mode))
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
    except BaseException:
        remove(staged)
        raise


def write_atomic(location: str, data: bytes, mode: int = 0o666) -> None:
    """Replace a file in one step. `mode` applies only when it is new."""
    stage(location, staged := staging_place(location), data, mode)
    system.patiently(os.replace, staged, location)


def remove(location: str) -> None:
    with suppress(FileNotFoundError):
        system.patiently(os.unlink, location)
