"""Child processes that cannot hang, flood or outlive Onward."""

from __future__ import annotations

import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from typing import IO, NamedTuple

from onward.base.errors import OnwardError
from onward.base.system import Family

MAX_LOG_BYTES = 64 * 1024 * 1024
_TAIL_BYTES = 64 * 1024
_DRAIN_SECONDS = 2
_running: dict[Family, bool] = {}  # each child, and whether it was interrupted


class Finished(NamedTuple):
    exit_code: int | None  # None after a timeout
    seconds: float
    tail: str


def run(
    arguments: list[str],
    *,
    folder: str,
    timeout: float,
    log: str,
    echo: Callable[[bytes], object] | None = None,
    env: Mapping[str, str] | None = None,
) -> Finished:
    """Run a program with no input. Its output and errors go to the file `log` and, live, to `echo`.

    An `OnwardError` from `echo` ends the program, and is raised here.
    """
    began = time.monotonic()
    with open(log, "wb") as file:
        family = Family(arguments, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        child, output = family.child, _Output(family, file, echo)
        waiter = threading.Thread(target=child.wait, daemon=True)  # `wait(timeout)` would poll
        try:
            _running[family] = False
            output.start()
            waiter.start()
            waiter.join(timeout)
            exit_code = child.returncode
        finally:
            was_interrupted = _running.pop(family, False)
            family.end()
            child.wait()
        output.join(_DRAIN_SECONDS)  # a process that left the group may keep the pipe open
        tail = output.finish()
    if was_interrupted:
        raise KeyboardInterrupt
    return Finished(exit_code, round(time.monotonic() - began, 3), tail.decode(errors="replace"))


def interrupt_all() -> None:
    """End every thread's child, and have its `run` raise KeyboardInterrupt."""
    for family in list(_running):
        _running[family] = True
        family.end()


class _Output(threading.Thread):
    """Copies a child's output to a log. Past `MAX_LOG_BYTES` only the end is kept."""

    def __init__(self, family: Family, log: IO[bytes], echo: Callable[[bytes], object] | None) -> None:
        super().__init__(daemon=True)
        self.family, self.log, self.echo = family, log, echo
        self.size, self.tail = 0, b""
        self.failure: Exception | None = None

    def run(self) -> None:
        assert self.family.child.stdout
        with self.family.child.stdout as pipe:
            while (chunk := os.read(pipe.fileno(), _TAIL_BYTES)) and not self.log.closed:
                room = max(MAX_LOG_BYTES - self.size, 0)
                self.size += len(chunk)
                self.tail = (self.tail + chunk)[-_TAIL_BYTES:]
                try:
                    self.log.write(chunk[:room])
                    if self.echo:
                        self.echo(chunk)
                except OSError as error:
                    self.failure = error
                except OnwardError as error:
                    self.failure, self.echo = error, None
                    self.family.end()

    def finish(self) -> bytes:
        if self.failure:
            raise self.failure
        if self.size > MAX_LOG_BYTES:
            self.log.write(b"\n[output cut: %d bytes in all; its end follows]\n" % self.size + self.tail)
        return self.tail
