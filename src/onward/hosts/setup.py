"""Wiring Onward into hosts, and taking it out again.

The ledger, in the user's state folder, is written before any file. It holds each file's original text and the
digest of every text that setup has given it, so a run that stops anywhere can be repeated or restored.
"""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from glob import escape, glob
from hashlib import sha256
from typing import Any, NamedTuple

from onward.base import files
from onward.base.errors import OnwardError, UsageError, did_you_mean
from onward.base.lock import locked
from onward.base.userdirs import common_git_dir, project_state, user_state
from onward.hosts.adapters import ADAPTERS
from onward.hosts.edits import AgentsBlock, Edit, Line
from onward.hosts.places import host_folder
from onward.hosts.session import forget_receipts
from onward.hosts.wiring import HOSTS, Site, edits_of
from onward.project.workspace import Workspace


class Step(NamedTuple):
    """One file's text before and after; None is no file."""

    path: str
    location: str
    before: str | None
    after: str | None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "edit"


class Setup:
    """The setup of one checkout or, `for_user`, of all the user's projects."""

    def __init__(self, project: Workspace, *, for_user: bool = False) -> None:
        if for_user:
            self.site, self.ledger = Site(project.start_folder, "", True), user_state("setup", "user.json")
        else:
            self.site = Site(project.root, project.bank.home, False)
            checkout = _digest(self.site.project(""))[:12]
            self.ledger = project_state(project.root, "setup", f"{checkout}.json")

    def hosts(self, named: Sequence[str] = ()) -> list[str]:
        """Those named or else those that were set up, are installed or have settings in the project."""
        for name in named:
            if name.lower() not in HOSTS:
                raise UsageError(
                    f"{name} is not a host.{did_you_mean(name, HOSTS)}", f"use {', '.join(HOSTS)}"
                )
        applied = self.applied()
        return list(dict.fromkeys(map(str.lower, named))) or [
            name
            for name, host in HOSTS.items()
            if name in applied
            or shutil.which(host.program)
            or os.path.isdir(host_folder(name))
            or any(os.path.exists(self.site.project(sign)) for sign in host.signs)
        ]

    def applied(self) -> dict[str, float]:
        """When each part's files last changed."""
        return dict(self._read()["applied"])

    def inherited(self) -> list[str]:
        """The hosts whose hooks are in the checkout, though no setup on this machine wrote them."""
        found, recorded = [], self._read()["files"]
        for name in () if self.site.for_user else ADAPTERS:
            with suppress(OnwardError):  # a file that setup could not have written
                location = next(iter(self._marked(name)))
                if location not in recorded and "onward" in (files.read_located(location, location) or ""):
                    found.append(name)
        return found

    def _marked(self, host: str) -> list[str]:
        """A host's files, hooks first, less those where Onward's part could as well be the user's."""
        edits = self.edits([host]).items()
        return [location for location, each in edits if not isinstance(each[0], AgentsBlock | Line)]

    def plan(self, parts: Sequence[str]) -> list[Step]:
        steps = []
        for location, edits in self.edits(parts).items():
            after = before = files.read_located(location, self._name(location))
            with self._naming(location):
                for edit in edits:
                    after = edit.apply(after)
            if after != before:
                steps.append(Step(self._name(location), location, before, after))
        return steps

    def apply(self, parts: Sequence[str]) -> list[Step]:
        with self._changing() as ledger:
            steps, edits = self.plan(parts), self.edits(parts)
            for step in steps:
                record = ledger["files"].setdefault(step.location, {"parts": [], "known": []})
                if _digest(step.before) not in record["known"]:
                    original = step.before
                    if record["known"]:  # the user has edited it since the last run: keep those edits
                        with suppress(ValueError):
                            original = _undone(edits[step.location], step.before, record["original"])
                    record.update(original=original, known=[_digest(original), _digest(step.before)])
                record["known"].append(_digest(step.after))
                ledger["folders"] += [
                    each for each in _missing(step.location) if each not in ledger["folders"]
                ]
            for part in parts:
                own = self.edits([part])
                if part not in ledger["applied"] or any(step.location in own for step in steps):
                    ledger["applied"][part] = time.time()
                for location in own.keys() & ledger["files"].keys():
                    ledger["files"][location]["parts"] = sorted({part, *ledger["files"][location]["parts"]})
            self._save(ledger)
            _carry_out(steps)
        return steps

    def plan_restore(self, parts: Sequence[str], *, inherited: bool = False) -> list[Step]:
        """With `inherited`, also what a setup on another machine wrote."""
        steps, edits, records = [], self.edits(parts), self._read()["files"]
        for host in self.inherited() if inherited else ():
            for location in self._marked(host):
                record = records.setdefault(location, {"parts": [], "known": [], "original": None})
                record["parts"].append(host)
        for location, record in records.items():
            if record["parts"] == ["git"] and location.endswith(".gitattributes") and location not in edits:
                # An upgrade has moved the bank, and these lines with it.
                location = next((each for each in edits if each.endswith(".gitattributes")), location)
                record |= {"original": None, "known": []}
            if not set(record["parts"]) <= set(parts):
                continue  # another host still needs it
            before, after = files.read_located(location, self._name(location)), record["original"]
            if _digest(before) not in record["known"]:
                with self._naming(location, "take Onward's part out by hand, or move the file away"):
                    after = _undone(edits.get(location, ()), before, after)
            if after != before:
                steps.append(Step(self._name(location), location, before, after))
        return steps

    def restore(self, parts: Sequence[str], *, inherited: bool = False) -> list[Step]:
        with self._changing() as ledger:
            steps = self.plan_restore(parts, inherited=inherited)
            _carry_out(steps)
            for step in steps:
                if step.location not in ledger["files"]:  # it came by git, and so did its folders
                    with suppress(OSError):
                        os.removedirs(os.path.dirname(step.location))
            for folder in sorted(ledger["folders"], reverse=True):
                with suppress(OSError):
                    os.rmdir(folder)  # only if it is empty
            for record in ledger["files"].values():
                record["parts"] = [part for part in record["parts"] if part not in parts]
            ledger["files"] = {location: each for location, each in ledger["files"].items() if each["parts"]}
            ledger["folders"] = list(filter(os.path.isdir, ledger["folders"]))
            ledger["applied"] = {part: at for part, at in ledger["applied"].items() if part not in parts}
            self._save(ledger)
        forget_receipts(self.site.root, parts)
        return steps

    def edits(self, parts: Sequence[str]) -> dict[str, list[Edit]]:
        """By real location, since hosts' files are often links to one another."""
        found: dict[str, list[Edit]] = {}
        root = self.site.root
        directory = common_git_dir(root) or root
        for edit in (edit for part in parts for edit in edits_of(part, self.site)):
            location = os.path.realpath(edit.location)
            if not self.site.for_user and edit.location.startswith(os.path.join(root, "")):
                files.locate(root, files.relative(root, edit.location))
                if files.is_inside(directory, location) != edit.location.startswith(directory + os.sep):
                    message = f"{files.relative(root, edit.location)} is a link into git's own folder"
                    raise OnwardError("outside-repository", message, "replace the link with a file")
            found.setdefault(location, []).append(edit)
        return found

    def _name(self, location: str) -> str:
        if not self.site.for_user and files.is_inside(self.site.root, location):
            return files.relative(self.site.root, location)
        return location

    @contextmanager
    def _naming(self, location: str, fix: str = "correct that file") -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            message = f"{self._name(location)} is left alone: {error}"
            raise OnwardError(
                "bad-settings", message, f"{fix}, then try again; nothing was changed"
            ) from None

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Any]]:
        if not self.site.for_user and files.is_inside(self.site.root, self.ledger):
            message = "the originals, which may hold credentials, would be saved inside the repository"
            raise OnwardError("state-in-repository", message, "set XDG_STATE_HOME to a folder outside it")
        os.makedirs(os.path.dirname(self.ledger), mode=0o700, exist_ok=True)
        os.close(os.open(self.ledger + ".lock", os.O_CREAT, 0o600))
        with locked(self.ledger + ".lock"):
            ledger = self._read()
            for folder, name in map(os.path.split, [self.ledger, *ledger["files"]]):
                for litter in glob(
                    f".{escape(name)}.*.onward-tmp", root_dir=folder
                ):  # of a run that was killed
                    files.remove(os.path.join(folder, litter))
            yield ledger

    def _read(self) -> dict[str, Any]:
        ledger: dict[str, Any] = {"format": 1, "applied": {}, "files": {}, "folders": []}
        try:
            return ledger | dict(json.loads(files.read_located(self.ledger, self.ledger) or "{}"))
        except (ValueError, TypeError):
            fix = "move it away; setup can then no longer restore the files that it lists"
            raise OnwardError("bad-ledger", f"{self.ledger} is damaged", fix) from None

    def _save(self, ledger: dict[str, Any]) -> None:
        if ledger["applied"]:
            files.write_atomic(self.ledger, json.dumps(ledger, indent=1).encode(), 0o600)
        else:
            files.remove(self.ledger)


def _undone(edits: Sequence[Edit], text: str | None, original: str | None) -> str | None:
    if text is not None and not edits:
        raise ValueError("it was edited since setup wrote it")
    for edit in reversed(edits):
        text = None if text is None else edit.undo(text, original)
    return text


def _carry_out(steps: Sequence[Step]) -> None:
    for step in steps:
        if files.read_located(step.location, step.path) != step.before:
            raise OnwardError("changed", f"{step.path} was edited meanwhile", "run the command again")
        if step.after is None:
            files.remove(step.location)
        else:
            files.write_atomic(step.location, step.after.encode())


def _missing(location: str) -> Iterator[str]:
    """The folders that writing a file would make."""
    while not os.path.lexists(location := os.path.dirname(location)):
        yield location


def _digest(text: str | None) -> str:
    return "" if text is None else sha256(os.fsencode(text)).hexdigest()
