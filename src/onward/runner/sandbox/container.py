"""Podman or Docker: a new container for each command, from an image that is already here."""

from __future__ import annotations

import csv
import io
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from onward.base import system
from onward.runner.sandbox.shell import Mount, Sandbox, failure_of, project_mounts
from onward.runner.territory import Territory

# A container outlives its client. This waits for its input to close and removes it. Input that closes
# with no line means that Onward died, perhaps while the container was still being made.
_REAPER = 'remove() { "$0" kill "$1"; "$0" rm -f "$1"; }; read -r _ || { remove "$1"; sleep 2; }; remove "$1"'
_HOST_ONLY = ("PATH", "HOME", "USER", "VIRTUAL_ENV", "JAVA_HOME", "GOROOT")
_PROXIES = [
    spell(f"{kind}_proxy") for kind in ("http", "https", "ftp", "all") for spell in (str.lower, str.upper)
]


class Container(Sandbox):
    def probe(self) -> str:
        if not self.options.image or self.options.image.startswith("-"):
            return "no image is named"
        return failure_of([*self._isolation(), self.options.image, "-c", "true"])

    @contextmanager
    def confine(self, territory: Territory, arguments: list[str], folder: str) -> Iterator[list[str]]:
        name = f"onward-{os.urandom(6).hex()}"
        mounts = [*(Mount("read", place, place) for place in self.readable), *project_mounts(territory)]
        words = [*self._isolation(), "--name", name, "--workdir", folder]
        words += [word for mount in mounts for word in self._words(mount)]
        with subprocess.Popen(
            [*system.shell(_REAPER), self.name, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **system.APART,
        ) as reaper:
            try:
                yield [*words, self.options.image, *arguments[1:]]  # the image's bash takes the host's place
            finally:
                reaper.communicate(b"\n")

    def _isolation(self) -> list[str]:
        options, (user, group) = self.options, system.user_and_group()
        words = [self.name, "run", "--rm", "--pull=never", "--network=none", "--read-only", "--cap-drop=ALL"]
        words += ["--security-opt=no-new-privileges", "--security-opt=label=disable", "--entrypoint=bash"]
        words += [f"--memory={options.max_memory}m", f"--pids-limit={options.max_processes}"]
        words += ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096", "--ulimit=core=0:0"]
        words += [f"--tmpfs=/tmp:rw,exec,mode=1777,size={options.max_memory // 2}m", "--env=HOME=/tmp"]
        words += [f"--env={name}={value}" for name, value in self.variables.items() if name not in _HOST_ONLY]
        if self.name == "podman":
            words += ["--http-proxy=false", *(["--userns=keep-id"] if user else [])]
        else:  # the client would fill these in from its settings, passwords and all
            words += [f"--env={name}=" for name in _PROXIES if name not in self.variables]
        return [*words, f"--user={user}:{group}"]

    def _words(self, mount: Mount) -> list[str]:
        if mount.kind == "scratch" and self.name == "podman" and not {":", ","} & set(mount.source):
            return ["--volume", f"{mount.source}:{mount.target}:O"]
        fields, line = ["type=bind", f"source={mount.source}", f"target={mount.target}"], io.StringIO()
        csv.writer(line, lineterminator="").writerow(fields + ([] if mount.kind == "write" else ["readonly"]))
        return ["--mount", line.getvalue()]
