"""What all sandboxes share. By itself it is the host's shell, with a clean environment and nothing else."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from zlib import crc32

from onward.base import system
from onward.base.files import write_atomic
from onward.base.secrets import MASK, mask
from onward.base.text import tail
from onward.base.userdirs import common_git_dir
from onward.runner.options import Options
from onward.runner.receipt import run_folder
from onward.runner.stops import Stop
from onward.runner.territory import Territory, within

MAX_MOUNTS = 1500
_PASSED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "VIRTUAL_ENV", "JAVA_HOME", "GOROOT")
_FIXED = {"TERM": "dumb", "CI": "1", "PYTHONDONTWRITEBYTECODE": "1", "GIT_OPTIONAL_LOCKS": "0"}
# Whatever its shape: all before the @ of a web address, and the value of a key that holds a secret.
_GIT_CREDENTIAL = (
    r"(?im)(https?://)[^\s/]+(?=@)"
    r"|^([ \t]*(?:extraheader|helper|[\w-]*(?:token|pass|password|secret))[ \t]*=).*"
)


class Mount(NamedTuple):
    """`kind` is `write`, `read` or `scratch`, which can be written to but keeps nothing."""

    kind: str
    source: str
    target: str


class Sandbox:
    def __init__(self, name: str, options: Options, environment: dict[str, str]) -> None:
        self.name, self.options = name, options
        self._fit: set[tuple[str, ...]] = set()
        self.readable = [os.path.abspath(os.path.expanduser(place)) for place in options.sandbox_read]
        passed = (*_PASSED, *options.tool_env_allow)
        self.variables = _FIXED | {name: environment[name] for name in passed if name in environment}

    def probe(self) -> str:
        """Why this sandbox cannot be used here, or "" if it can."""
        return ""

    def require_fit(self, territory: Territory, programs: Sequence[str]) -> None:
        """Refuse a sandbox that cannot start on this checkout or lacks a program, before tasks fail for it."""
        if self.name == "none" or (key := (territory.root, *programs)) in self._fit:
            return
        lookup = 'for each; do command -v "$each" || { echo "it lacks $each" >&2; exit 1; }; done'
        with self.confine(territory, [*system.shell(lookup), "bash", *programs], territory.root) as trial:
            cause = failure_of(trial)
        if cause:
            fix = "let the tools in with --sandbox-read DIR, or use an --image that has them"
            raise Stop("no-sandbox", f"the checks cannot run in {self.name}: {cause}", fix)
        self._fit.add(key)

    def sealed(self, territory: Territory, *, escorted: bool = False) -> list[str]:
        """The protected paths that no command can change."""
        return [] if self.name == "none" or escorted else _sealable(territory)

    @contextmanager
    def confine(self, territory: Territory, arguments: list[str], folder: str) -> Iterator[list[str]]:
        """Arguments that run a program in the sandbox, for as long as the context lasts."""
        yield self.cleared(arguments)

    def escort(self, territory: Territory, arguments: list[str]) -> list[str]:
        """Arguments for a worker's own program, which needs the network and its user's home."""
        return arguments

    def cleared(self, arguments: list[str]) -> list[str]:
        return ["env", "-i", *(f"{name}={value}" for name, value in self.variables.items()), *arguments]


def project_mounts(territory: Territory) -> list[Mount]:
    """The checkout as a worker may see it, outer folders first."""
    root, folder = territory.root, run_folder(territory.root)
    kinds = {
        path: "scratch" if os.path.isdir(os.path.join(root, path)) else "read"
        for path in territory.shielded()
    }
    kinds |= dict.fromkeys(sealed := _sealable(territory), "read")
    kinds |= dict.fromkeys(territory.editable, "write") | dict.fromkeys(territory.hidden, "hidden")
    kinds = {path: kind for path, kind in kinds.items() if _is_plain(root, path)}
    for path in list(kinds):
        # A mount point cannot be renamed, so no folder above one can be swapped for a link.
        while (path := path.rpartition("/")[0]) and path not in kinds and not within(path, sealed):
            kinds[path] = "write"
    if len(kinds) > MAX_MOUNTS:
        message = f"the sandbox would have to shield {len(kinds)} ignored paths; the limit is {MAX_MOUNTS}"
        raise Stop("no-sandbox", message, "clean the build's output, or name it with --sandbox-write GLOB")
    mounts = [Mount("write", root, root)]
    os.makedirs(os.path.join(folder, "empty"), exist_ok=True)
    open(os.path.join(folder, "blank"), "w").close()
    for path, kind in sorted(kinds.items()):
        source = location = os.path.join(root, path)
        if kind == "hidden":
            kind, source = "read", os.path.join(folder, "empty" if os.path.isdir(location) else "blank")
        if not within(path.rpartition("/")[0], territory.hidden):
            mounts.append(Mount(kind, source, location))
    if common := common_git_dir(root):
        mounts += [] if common == os.path.join(root, ".git") else [Mount("read", common, common)]
        mounts += _without_credentials(common, folder)
    nested = [os.path.join(root, path, ".git") for path in sealed]
    mounts += [
        each for place in nested if _is_plain(root, place) for each in _without_credentials(place, folder)
    ]
    if os.path.isdir(territory.audit):
        mounts.append(Mount("read", os.path.join(folder, "empty"), territory.audit))
    return list({mount.target: mount for mount in mounts}.values())


def failure_of(arguments: list[str]) -> str:
    """What went wrong with a short trial run, or "" if nothing did."""
    try:
        done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, cwd="/")
    except FileNotFoundError:
        return "not installed"
    except subprocess.TimeoutExpired:
        return "it does not answer"
    return tail(done.stderr.decode(errors="replace"), 1, 200) or "it failed" if done.returncode else ""


def _without_credentials(git_dir: str, folder: str) -> Iterator[Mount]:
    """Masked copies, kept in `folder`, of the settings of a repository, its worktrees and its submodules."""
    for place, below, names in os.walk(git_dir):
        below[:] = [name for name in below if "HEAD" not in names or name in ("modules", "worktrees")]
        for name in names:
            if (name in ("config", "config.worktree") or "credentials" in name) and _is_plain(place, name):
                with open(location := os.path.join(place, name), encoding="utf-8", errors="replace") as file:
                    text = file.read()
                if (masked := mask(re.sub(_GIT_CREDENTIAL, rf"\1\2{MASK}", text))) != text:
                    copy = os.path.join(folder, f"git-config-{crc32(os.fsencode(location)):08x}")
                    write_atomic(copy, masked.encode())
                    yield Mount("read", copy, location)


def _sealable(territory: Territory) -> list[str]:
    return [path for path in territory.protected if _is_plain(territory.root, path)]


def _is_plain(root: str, path: str) -> bool:
    """Whether the path exists and has no link in it. A mount would follow one."""
    location = os.path.join(root, path)
    return os.path.realpath(location) == location and os.path.exists(location)
