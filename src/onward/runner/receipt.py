"""The private record of a checkout's latest run. Intent is written to it before each step."""

from __future__ import annotations

import json
import os
import threading
from typing import Any
from zlib import crc32

from onward.base import clock
from onward.base.files import read_located, write_atomic
from onward.base.userdirs import project_state
from onward.runner.stops import Stop

FORMAT = 1
Job = dict[str, Any]


def run_folder(root: str) -> str:
    """Where one checkout's receipt, lock and working files are. Each worktree has its own."""
    os.makedirs(folder := _place(root), 0o700, exist_ok=True)
    return folder


def has_receipt(root: str) -> bool:
    """Unlike reading it, this makes no folder."""
    return os.path.exists(os.path.join(_place(root), "receipt.json"))


def _place(root: str) -> str:
    return project_state(root, "runs", f"{crc32(os.fsencode(root)):08x}")


class Receipt:
    """`jobs` holds each task or milestone under way, by ID, with the `step` that it is about to take."""

    def __init__(self, root: str, data: dict[str, Any], name: str = "receipt") -> None:
        self.root, self.data = root, data
        self.location = os.path.join(run_folder(root), f"{name}.json")
        self.lock = threading.RLock()
        self.jobs: dict[str, Job] = data.setdefault("jobs", {})
        self.spent: dict[str, float] = data.setdefault("spent", {})
        self.results: list[dict[str, Any]] = data.setdefault("results", [])

    @classmethod
    def new(cls, root: str, name: str = "receipt", **facts: Any) -> Receipt:
        identifier = f"{clock.now().replace(':', '').replace('-', '')}-{os.urandom(2).hex()}"
        return cls(root, {"format": FORMAT, "id": identifier, "state": "running", **facts}, name)

    @classmethod
    def read(cls, root: str) -> Receipt | None:
        location = os.path.join(run_folder(root), "receipt.json")
        if (text := read_located(location, location)) is None:
            return None
        try:
            data = json.loads(text)
            if data["format"] == FORMAT:
                return cls(root, data)
        except (ValueError, KeyError, TypeError):
            pass
        message = f"the receipt {location} is damaged, or from a newer Onward"
        raise Stop("uncertain", message, "look at `git status`, then delete that file or upgrade")

    @property
    def id(self) -> str:
        return str(self.data["id"])

    def save(self, **facts: Any) -> None:
        with self.lock:
            self.data.update(facts)
            write_atomic(self.location, json.dumps(self.data).encode(), 0o600)

    def intend(self, subject: str, step: str, **facts: Any) -> Job:
        with self.lock:
            job = self.jobs.setdefault(subject, {})
            job.update(facts, step=step)
            self.save()
            return job

    def finish(self, subject: str, result: dict[str, Any]) -> None:
        with self.lock:
            self.jobs.pop(subject, None)
            self.results.append(result)
            self.save()
