"""Bubblewrap: the host's own toolchains, and nothing else of the host."""

from __future__ import annotations

import json
import mmap
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import onward
from onward.base import system
from onward.base.files import remove
from onward.base.userdirs import user_data, user_state
from onward.runner.receipt import run_folder
from onward.runner.sandbox.shell import Mount, Sandbox, failure_of, project_mounts
from onward.runner.territory import Territory, within

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/snap", "/sys/devices/system")
_PACKAGES = "/opt"  # it has services with their secrets too, so only what PATH leads to is shown
# The parts of /etc that programs need. The rest has passwords, keys and services' settings.
_ETC = """alternatives ld.so passwd group nsswitch.conf hosts localtime timezone os-release mime.types protocols
services fonts java python perl ruby php R gcc clang maven crypto-policies ca-certificates debian_version"""
_IN_PREFIX = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "conda-meta", "conf")
_IN_HOME = """.rustup .cargo/registry .cargo/git go/pkg/mod .m2/repository .nvm/versions .volta/tools .sdkman/candidates
.pyenv .rbenv .local/share/uv/python .local/share/uv/tools .local/share/pipx/venvs .local/pipx/venvs"""
_LIFETIME = ("--unshare-pid", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_WATCH_SECONDS = 0.2


class Bubblewrap(Sandbox):
    _overlays = True

    def probe(self) -> str:
        if not shutil.which("bwrap"):
            return "not installed"
        trial = [*self._isolation, "--overlay-src", os.path.dirname(__file__), "--tmp-overlay", "/tmp/trial"]
        if not failure_of([*trial, "true"]):
            return ""
        self._overlays = False  # before version 0.11, ignored folders can only be read-only
        return failure_of([*self._isolation, "true"])

    def sealed(self, territory: Territory, *, escorted: bool = False) -> list[str]:
        return super().sealed(territory)

    @contextmanager
    def confine(self, territory: Territory, arguments: list[str], folder: str) -> Iterator[list[str]]:
        status = os.path.join(run_folder(territory.root), f"sandbox-{os.urandom(4).hex()}.json")
        limits = f"ulimit -c 0; ulimit -d {self.options.max_memory * 1024}"
        launcher = [*system.shell(f'{limits}; exec "$@" 9>"$0"'), status]
        is_in_sight = territory.origin and within(territory.origin.root, (*_SYSTEM, _PACKAGES))
        mounts = self._words([*(_origin(territory) if is_in_sight else ()), *project_mounts(territory)])
        ended = threading.Event()
        threading.Thread(target=self._watch, args=(status, ended), daemon=True).start()
        try:
            words = [*self._isolation, *mounts, "--remount-ro", "/", "--info-fd", "9", "--chdir", folder]
            # The environment is cleared outside, because /proc shows bubblewrap's own to those inside.
            yield self.cleared([*launcher, *words, "--", *arguments])
        finally:
            ended.set()
            remove(status)

    def escort(self, territory: Territory, arguments: list[str]) -> list[str]:
        own = [Mount("read", place, place) for place in (user_state(), user_data()) if os.path.isdir(place)]
        # The program needs its own permission rules.
        hidden = [path for path in territory.hidden if not path.endswith("settings.local.json")]
        mounts = self._words([*own, *_origin(territory), *project_mounts(territory._replace(hidden=hidden))])
        # Root needs this one capability to start a sandbox of its own, as Codex does.
        nesting = ["--cap-add", "CAP_SETFCAP"] if system.user_and_group()[0] == 0 else []
        host = ["--dev-bind", "/", "/", "--proc", "/proc", *_LIFETIME, *nesting]
        return [self._program, *host, *mounts, "--chdir", territory.root, "--", *arguments]

    @cached_property
    def _program(self) -> str:
        return shutil.which("bwrap") or "bwrap"

    @cached_property
    def _isolation(self) -> list[str]:
        home, size = self.variables.get("HOME", "/tmp"), ["--size", str(self.options.max_memory << 19)]
        words = [self._program, "--unshare-all", *_LIFETIME, "--dev", "/dev", "--proc", "/proc"]
        settings = [f"/etc/{name}" for name in os.listdir("/etc") if _is_needed(name)]
        words += _read_only([*_SYSTEM, *settings, "/etc/ssl/certs"])
        blank = dict.fromkeys(["/tmp", "/dev/shm", "/var/tmp", home if home != "/" else "/tmp"])
        words += [word for place in blank for word in (*size, "--tmpfs", place)]  # the home may be in /usr
        wanted = [*self._toolchains(home), *self.readable]
        return words + _read_only(each for each in wanted if within(each, blank) or not within(each, _SYSTEM))

    def _toolchains(self, home: str) -> Iterator[str]:
        """The folders on PATH with their libraries, and the usual version managers' stores."""
        yield os.path.dirname(onward.__file__)
        yield from (os.path.join(home, place) for place in _IN_HOME.split())
        yield from (self.variables[name] for name in ("JAVA_HOME", "GOROOT") if name in self.variables)
        folders = [
            each.rstrip("/") for each in self.variables.get("PATH", "").split(":") if each.startswith("/")
        ]
        yield from _packages(folders, home)
        # A virtual environment's interpreter is a link to another installation.
        pythons = [os.path.realpath(os.path.join(each, "python")) for each in folders]
        homes = [os.path.dirname(each) for each in pythons if "/bin/py" in each and os.path.isfile(each)]
        for folder in [*folders, *homes]:
            prefix, name = os.path.split(folder)
            if within(home, [folder]):
                continue
            yield prefix if name == "shims" and not within(home, [prefix]) else folder
            if name == "bin" and prefix != home:
                yield from (os.path.join(prefix, part) for part in _IN_PREFIX)

    def _words(self, mounts: Iterable[Mount]) -> list[str]:
        words = []
        for kind, source, target in mounts:
            if kind == "scratch" and self._overlays:
                words += ["--overlay-src", source, "--tmp-overlay", target]
            else:
                words += ["--bind" if kind == "write" else "--ro-bind", source, target]
        return words

    def _watch(self, status: str, ended: threading.Event) -> None:
        """End a command whose processes together pass a cap. The kernel's own limits spare root."""
        while not ended.wait(_WATCH_SECONDS):
            with suppress(OSError, ValueError), open(status) as file:
                first = json.load(file)["child-pid"]
                if self._is_over(first):
                    system.kill(first)  # all of its namespace goes with it

    def _is_over(self, first: int) -> bool:
        family, pages = [str(first)], 0
        for process in family:
            with suppress(OSError):
                with open(f"/proc/{process}/statm") as file:
                    resident, shared = map(int, file.read().split()[1:3])
                pages += resident - shared
                for thread in os.listdir(f"/proc/{process}/task"):
                    with open(f"/proc/{process}/task/{thread}/children") as file:
                        family += file.read().split()
            if len(family) > self.options.max_processes:
                return True
        return pages * mmap.PAGESIZE > self.options.max_memory << 20


def _origin(territory: Territory) -> list[Mount]:
    """The checkout that a worktree was made from: read-only, and its secrets as hidden as the worktree's."""
    if not (origin := territory.origin):
        return []
    covers = [each for each in project_mounts(origin) if each.source != each.target]
    return [Mount("read", origin.root, origin.root), *covers]


def _packages(folders: list[str], home: str) -> Iterator[str]:
    """Each folder in `_PACKAGES` that holds one of `folders`, or the target of a link in one."""
    places = list(folders)
    for folder in dict.fromkeys(map(os.path.realpath, folders)):
        with suppress(OSError):
            places += [os.path.realpath(each) for each in os.scandir(folder) if each.is_symlink()]
        places.append(folder)
    for place in places:
        if place.startswith(f"{_PACKAGES}/"):
            package = f"{_PACKAGES}/{place.removeprefix(f'{_PACKAGES}/').partition('/')[0]}"
            if not within(home, [package]):
                yield package


def _read_only(places: Iterable[str]) -> list[str]:
    bound: list[str] = []
    for place in sorted(set(places)):
        if os.path.exists(place) and not within(place, bound):
            bound.append(place)
    return [word for place in bound for word in ("--ro-bind", place, place)]


def _is_needed(name: str) -> bool:
    return name.startswith(("java", "python", "ld.so")) or name in _ETC.split()
