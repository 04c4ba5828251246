"""Evolution snapshots: numbered pairs that keep an intent and the state reached when direction changes."""

from __future__ import annotations

import re
from typing import NamedTuple

from onward.bank.seals import seal_state, sealed
from onward.base.errors import OnwardError
from onward.index.scan import scan_folder
from onward.project.workspace import Workspace

_PARTS = ("prompt", "result")


class Snapshot(NamedTuple):
    """`state` is draft, frozen, or edited: changed or lost since it was frozen."""

    number: int
    state: str
    paths: list[str]


def snapshots(project: Workspace) -> list[Snapshot]:
    """A pair with no seal counts as frozen once another follows it."""
    listed = scan_folder(project.root, project.bank.path("evolution"), (".md",))
    found = (re.search(r"/(?:prompt|result)-v([1-9][0-9]{0,5})\.md$", path) for path in listed)
    numbers = sorted({int(match[1]) for match in found if match})
    pairs = []
    for number in numbers:
        names = _names(number)
        states = {seal_state(project.bank.read(name) or "") for name in names}
        unsealed = "draft" if number == numbers[-1] else "frozen"
        state = (states.pop() or unsealed) if len(states) == 1 else "edited"
        pairs.append(Snapshot(number, state, list(map(project.bank.path, names))))
    return pairs


def new_snapshot(project: Workspace, prompt: str = "", result: str = "") -> Snapshot:
    """Start the next pair. The one before it is frozen, if it is not yet."""
    with project.writing() as writer:
        known = snapshots(project)
        if known and known[-1].state == "draft":
            freeze_snapshot(project)
        number = known[-1].number + 1 if known else 1
        paths = list(map(project.bank.path, _names(number)))
        for part, path, text in zip(_PARTS, paths, (prompt.strip(), result.strip()), strict=True):
            writer.change.write(path, f"# {part.title()} - v{number}\n" + f"\n{text}\n" * bool(text))
    return Snapshot(number, "draft", paths)


def freeze_snapshot(project: Workspace) -> Snapshot:
    with project.writing() as writer:
        known = snapshots(project)
        if not known or known[-1].state != "draft":
            raise OnwardError("frozen", "no snapshot is a draft", "start one with `onward evolution new`")
        for path in known[-1].paths:
            text = writer.change.read(path) or ""
            if not text.strip().partition("\n")[2]:
                raise OnwardError("empty-snapshot", f"{path} says nothing yet", "write it first")
            writer.change.write(path, sealed(text))
    return known[-1]._replace(state="frozen")


def _names(number: int) -> list[str]:
    return [f"evolution/{part}-v{number}.md" for part in _PARTS]
