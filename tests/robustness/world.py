"""A project with something of everything, which commands run on inside this process and which is put back quickly."""

import gc
import io
import json
import os
import shutil
import signal
import sys
import threading
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from support import Repo

from onward.cli import main

FOLDER = None  # what a picture holds for a folder
_PATIENCE = 20  # seconds
_watching = threading.local()
_watchers = []


class Result(NamedTuple):
    code: int
    output: str


class Hung(BaseException):
    pass


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


class World(Repo):
    """`folder` holds the repository, the user's home and whatever else a command may write."""

    def __init__(self, folder):
        self.folder = Path(folder)
        super().__init__(self.folder / "repo")

    def call(self, *words, input="yes\n"):
        """Run a command as a person at a terminal would, for a fraction of what a process costs."""
        streams = {
            "stdin": Terminal(io.BytesIO(input.encode())),
            "stdout": io.TextIOWrapper(io.BytesIO(), write_through=True),
            "stderr": Terminal(io.BytesIO(), write_through=True),
        }
        threshold = gc.get_threshold()
        with mock.patch.multiple(sys, **streams), deadline():
            code = main(["-C", str(self.root), "--json", *map(str, words)])
        gc.unfreeze()
        gc.set_threshold(*threshold)
        output = streams["stdout"].buffer.getvalue().decode()
        assert '"code": "internal"' not in output, (words, output)
        return Result(code, output)

    def do(self, *words, **options):
        result = self.call(*words, **options)
        assert result.code == 0, (words, result.output)
        return result.output

    def hook(self, name, **details):
        event = {"hook_event_name": name, "session_id": os.urandom(4).hex(), "cwd": str(self.root)}
        return self.do("hook", "claude", input=json.dumps(event | details))

    def picture(self):
        """Every folder, and every file's bytes, by location."""
        found, pending = {}, [str(self.folder)]
        for folder in pending:
            with suppress(FileNotFoundError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        found[entry.path] = FOLDER
                        pending.append(entry.path)
                    elif entry.is_file(follow_symlinks=False):
                        with suppress(FileNotFoundError), open(entry.path, "rb", buffering=0) as file:
                            found[entry.path] = file.read()
                    else:
                        found[entry.path] = "special"
        return found

    def restore(self, picture):
        now = self.picture()
        for location in reversed(now):
            if picture.get(location, False) != now[location]:
                (shutil.rmtree if now[location] is FOLDER else os.unlink)(location)
        for location, data in picture.items():
            if now.get(location, False) != data:
                os.mkdir(location) if data is FOLDER else Path(location).write_bytes(data)


@contextmanager
def deadline():
    def give_up(*_):
        raise Hung

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_PATIENCE)
    try:
        yield
    finally:
        signal.alarm(0)


@contextmanager
def watched(watcher):
    """Call `watcher(event, arguments)` before each of Python's audited operations."""
    _install()
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.pop()


@cache
def _install():
    sys.addaudithook(_hook)


def _hook(event, arguments):
    if _watchers and not getattr(_watching, "is_busy", False):
        _watching.is_busy = True
        try:
            _watchers[-1](event, arguments)
        finally:
            _watching.is_busy = False
