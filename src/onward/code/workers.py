"""Parsing on every core.

The workers are plain child programs: `multiprocessing` would fork a server's threads or import the caller's
script again. One that crashes or sticks on a file costs only that file.
"""

from __future__ import annotations

import marshal
import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue

from onward.code.extract import Extract

PATIENCE_SECONDS = 60
_MAX_WORKERS = 32
_AHEAD = 64  # files that may be read before their results are taken


class _Worker:
    """Starts on first use, and again after a failure. It ends when its input closes."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.path: str | None = None

    def extract(self, path: str, text: str) -> Extract:
        command = [sys.executable, "-P", "-m", "onward.code.extract"]  # -P: import nothing from the project
        pipe = subprocess.PIPE
        process = self.process = self.process or subprocess.Popen(command, stdin=pipe, stdout=pipe)
        assert process.stdin and process.stdout
        self.path = path
        try:
            marshal.dump(marshal.dumps((path, text)), process.stdin)
            process.stdin.flush()
            return Extract(*marshal.loads(marshal.load(process.stdout)))
        except (EOFError, OSError):
            self.close()
            return Extract("could not be parsed")

    def kill(self) -> None:
        if process := self.process:
            process.kill()

    def close(self) -> None:
        if process := self.process:
            self.process = None
            with suppress(OSError), process:
                process.kill()


def extract_all(files: Iterable[tuple[str, str]]) -> Iterator[tuple[str, Extract]]:
    workers = [_Worker() for _ in range(min(os.cpu_count() or 1, _MAX_WORKERS))]
    idle: SimpleQueue[_Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def work(path: str, text: str) -> Extract:
        worker = idle.get()
        try:
            return worker.extract(path, text)
        finally:
            idle.put(worker)

    def take() -> tuple[str, Extract]:
        path, future = waiting.popleft()
        try:
            return path, future.result(PATIENCE_SECONDS)
        except TimeoutError:
            for worker in workers:
                if worker.path == path:
                    worker.kill()
            return path, future.result()

    waiting: deque[tuple[str, Future[Extract]]] = deque()
    threads = ThreadPoolExecutor(len(workers))
    try:
        for path, text in files:
            waiting.append((path, threads.submit(work, path, text)))
            if len(waiting) > _AHEAD:
                yield take()
        while waiting:
            yield take()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.kill()
        threads.shutdown()
        for worker in workers:
            worker.close()
