"""Child processes that cannot hang, flood or outlive Onward."""

from __future__ import annotations

import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from typing import IO, NamedTuple

from onward.base import system

MAX_LOG_BYTES = 64 * 1024 * 1024
_TAIL_BYTES = 64 * 1024
_DRAIN_SECONDS = 2
_running: dict[int, bool] = {}  # each child, and whether it was interrupted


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
    """Run a program with no input. Its output and errors go to the file `log` and, live, to `echo`."""
    began = time.monotonic()
    with open(log, "wb") as file:
        child = subprocess.Popen(
            system.tethered(arguments),
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert child.stdin and child.stdout
        output = _Output(child.stdout, file, echo)
        waiter = threading.Thread(target=child.wait, daemon=True)  # `wait(timeout)` would poll
        try:
            _running[child.pid] = False
            output.start()
            waiter.start()
            waiter.join(timeout)
            exit_code = child.returncode
        finally:
            was_interrupted = _running.pop(child.pid, False)
            system.end_group(child.pid)
            child.stdin.close()
            child.wait()
        output.join(_DRAIN_SECONDS)  # a process that left the group may keep the pipe open
        tail = output.finish()
    if was_interrupted:
        raise KeyboardInterrupt
    return Finished(exit_code, round(time.monotonic() - began, 3), tail.decode(errors="replace"))


def interrupt_all() -> None:
    """End every thread's child, and have its `run` raise KeyboardInterrupt."""
    for leader in list(_running):
        _running[leader] = True
        system.end_group(leader)


class _Output(threading.Thread):
    """Copies a pipe to a log. Past `MAX_LOG_BYTES` only the end is kept."""

    def __init__(self, pipe: IO[bytes], log: IO[bytes], echo: Callable[[bytes], object] | None) -> None:
        super().__init__(daemon=True)
        self.pipe, self.log, self.echo = pipe, log, echo
        self.size, self.tail = 0, b""
        self.failure: OSError | None = None

    def run(self) -> None:
        with self.pipe:
            while (chunk := os.read(self.pipe.fileno(), _TAIL_BYTES)) and not self.log.closed:
                room = max(MAX_LOG_BYTES - self.size, 0)
                self.size += len(chunk)
                self.tail = (self.tail + chunk)[-_TAIL_BYTES:]
                try:
                    self.log.write(chunk[:room])
                    if self.echo:
                        self.echo(chunk)
                except OSError as error:
                    self.failure = error

    def finish(self) -> bytes:
        if self.failure:
            raise self.failure
        if self.size > MAX_LOG_BYTES:
            self.log.write(b"\n[output cut: %d bytes in all; its end follows]\n" % self.size + self.tail)
        return self.tail
