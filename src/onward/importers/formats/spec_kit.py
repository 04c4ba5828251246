"""Spec Kit: a folder for each feature under `specs/`, and the constitution beside it."""

import posixpath
import re
from collections.abc import Iterator

from onward.importers.formats.checklists import checklist
from onward.importers.harvest import Group, Harvest, Item, stem
from onward.memory.notes import title_of

PLACES = ("specs",)
MARKS = ("*/tasks.md", "*/spec.md")
_STEP = 25  # tasks at most, since each waits for all of the step before
_AFTER = re.compile(
    r"(?i)\b(?:depends on|dependencies|blocked by)[*:]*((?:[\s,&+/]*(?:and\s+)?T\d+[a-z]?(?:\s*[-–]\s*T\d+)?)+)"
)


def read(harvest: Harvest, folder: str) -> None:
    for path, text in harvest.texts(folder):
        name = path.removeprefix(f"{folder}/").rpartition(".")[0]
        feature = name.rpartition("/")[0]
        if stem(path).lower() == "tasks" and feature:
            items, text = checklist(text, path, feature)
            title = re.sub(
                r"(?i)^(implementation )?tasks\b[\s:—–-]*", "", title_of(harvest.front_matter(path, text)[1])
            )
            if items:
                harvest.groups[feature] = Group(f"{feature}: {title}")
            stated = [item._replace(after=_awaited(item.body or item.title, feature)) for item in items]
            harvest.items += _in_steps(stated)
        fields, body = harvest.front_matter(path, text)
        if body:
            harvest.note(path, body, name, fields, tags=[feature.partition("/")[0]] if feature else [])
    for memory in (".specify/memory", "memory"):
        for path, text in harvest.texts(posixpath.join(posixpath.dirname(folder), memory), "constitution.md"):
            harvest.note(path, text, kind="decision", title="Constitution")


def _in_steps(items: list[Item]) -> Iterator[Item]:
    """Open numbered tasks go in order, but for neighbours in one section that are marked [P], for parallel."""
    later = {
        item.id for item in items if item.is_open and not item.parent and re.search(r"/T\d[^/]*$", item.id)
    }
    before: list[str] = []
    step: list[str] = []
    shared = None  # the section, while the step can take more tasks
    for item in items:
        if item.id not in later:
            yield item
        elif later.intersection(item.after):  # it waits for a task further down, so it holds up none
            yield item._replace(follows=tuple(step))
        else:
            section = item.fields["section"] if "[P]" in item.title else None
            if section is None or section != shared or len(step) == _STEP:
                before, step = step, []
            shared = section
            step.append(item.id)
            yield item._replace(follows=before)
        later.discard(item.id)


def _awaited(text: str, feature: str) -> list[str]:
    names = []
    for first, last in re.findall(r"(?i)T(\d+[a-z]?)(?:\s*[-–]\s*T(\d+))?", " ".join(_AFTER.findall(text))):
        is_range = last and first.isdecimal() and len(last) < 5
        names += [f"{n:0{len(first)}}" for n in range(int(first), int(last) + 1)] if is_range else [first]
    return [f"{feature}/T{name}" for name in names]
