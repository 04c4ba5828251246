"""Moving a root-level bank into a folder of its own. Every step can be repeated, so a run can resume."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from onward.bank.layout import CONFIG, HISTORY, STAGES, Bank
from onward.bank.names import MILESTONE_ID
from onward.base.change import Change
from onward.base.errors import OnwardError
from onward.base.files import is_inside, read_text, relative
from onward.base.git import git, split

FOLDER = "tabilet"
_LIVING = ("product", "architecture", "tech-stack", "lessons", "milestone")
# Folders that the project may use too, and the names in them that are the bank's.
_SHARED = {
    "docs": rf"archive-{MILESTONE_ID}\.md",
    HISTORY: r"(index|knowledge|(status|amend|option)-.*)\.md|corrections\.json",
    "evolution": r"(prompt|result)-v[0-9]+\.md",
    "evidence": rf"({MILESTONE_ID}|status|project|Q-\w+)(\..*)?\.jsonl",
    "tasks": rf"({MILESTONE_ID}|status)\..*\.md",
    "archetypes": r".*\.yaml",
}
# Files that the project may have too, and what marks them as the bank's.
_MARKED = {"GOAL.md": "", STAGES: "STG-[0-9]", CONFIG: r"(?m)^\ufeff?(format *=|\[\[?checks?\])"}
# Front matter with a note's time, the tag of an imported note, or a trace's budget.
_WRITTEN_BY_ONWARD = (
    r'---\r?\n(?:.+\n){0,40}?(?:\w+: "\d{4}-\d\d-\d\dT[\d:]{8}Z"|  - imported\r?\n|iterations: \d)'
)
_MENTION = r"(?<![\w./-])(\./)?(?=(memory-bank/|evolution/|docs/history/|docs/archive-|GOAL\.md))"


def moves(bank: Bank) -> list[str]:
    """What is still to move, by its name in the bank. `memory-bank` is last: the bank is found where that is."""
    names = [name for name, mark in _MARKED.items() if (text := bank.read(name)) and re.search(mark, text)]
    for folder, pattern in _SHARED.items():
        with suppress(FileNotFoundError, NotADirectoryError):
            listed = sorted(os.listdir(_location(bank, folder)))
            names += [f"{folder}/{name}" for name in listed if re.fullmatch(pattern, name)]
    for folder in ("notes", "traces"):
        paths = _markdown_in(bank, folder)
        names += [folder] * any(
            re.match(_WRITTEN_BY_ONWARD, read_text(bank.root, path) or "") for path in paths
        )
    for name in (names := [*names, "memory-bank"]):
        source, target = _location(bank, name), _location(bank, f"{FOLDER}/{name}")
        if os.path.realpath(source) != source or not is_inside(bank.root, target):
            raise OnwardError(
                "linked-file", f"{bank.path(name)} is behind a link", "replace the link with the files"
            )
        if os.path.lexists(target):
            message = f"both {bank.path(name)} and {bank.path(f'{FOLDER}/{name}')} exist"
            raise OnwardError("mixed-layout", message, "keep one of the two")
    _require_ignored_alike(bank, names)
    return names


def rewrite_paths(bank: Bank, change: Change, names: list[str]) -> None:
    """Correct the paths in the documents that are still kept up. Rows and history stay as they are."""
    living = [f"memory-bank/{name}.md" for name in _LIVING]
    for name in ("AGENTS.md", "GOAL.md", "memory-bank/suggested.txt", *living):
        if text := change.read(bank.path(name)):
            text = text if name == "AGENTS.md" else _with_deeper_links(bank, text, name, names)
            change.write(bank.path(name), _with_folder(bank, text, name, names))


def move(bank: Bank, names: list[str]) -> None:
    for name in names:
        os.renames(_location(bank, name), _location(bank, f"{FOLDER}/{name}"))


def _require_ignored_alike(bank: Bank, names: list[str]) -> None:
    """A file that git is told to leave alone may be private, and would be committed from its new place."""
    paths = [bank.path(name) for name in names]
    listing = ["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"]
    ignored = split(git(bank.root, *listing, *paths, check=False))
    targets = {
        bank.path(f"{FOLDER}/{path.removeprefix(bank.path(''))}"): path
        for path in ignored
        if "/.cache/" not in path
    }
    asked = os.fsencode("".join(f"{target}\0" for target in targets))
    still = split(git(bank.root, "check-ignore", "-z", "--stdin", stdin=asked, check=False))
    for target in sorted(targets.keys() - set(still)):
        message = f"git ignores {targets[target]}, but would not ignore it as {target}"
        raise OnwardError("not-ignored", message, "add a rule for the new place beside the old one")


def _markdown_in(bank: Bank, folder: str) -> Iterator[str]:
    for place, _, files in os.walk(_location(bank, folder)):
        yield from (relative(bank.root, os.path.join(place, name)) for name in files if name.endswith(".md"))


def _location(bank: Bank, name: str) -> str:
    return os.path.normpath(os.path.join(bank.root, bank.path(name)))


def _with_folder(bank: Bank, text: str, name: str, moving: list[str]) -> str:
    """Paths from the root gain the folder. A link in a file that moves too is relative, and needs none."""

    def rewritten(match: re.Match[str]) -> str:
        is_link = text[max(match.start() - 2, 0) : match.start()] == "](" and name != "AGENTS.md"
        stays = os.path.lexists(_location(bank, match[2])) and not any(
            f"{each}/".startswith(match[2]) for each in moving
        )
        return match[0] if is_link or stays else f"{match[0]}{FOLDER}/"

    return re.sub(_MENTION, rewritten, text)


def _with_deeper_links(bank: Bank, text: str, name: str, moving: list[str]) -> str:
    """A link to something that stays behind needs one more `../`."""

    def rewritten(match: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[0]))
        goes = any(f"{target}/".startswith(f"{each}/") or each.startswith(f"{target}/") for each in moving)
        stays = target in (".", "docs") or not (goes or target.startswith(".."))
        return f"../{match[0]}" if stays and os.path.exists(_location(bank, target)) else match[0]

    return re.sub(r"(?<=\]\()[^()\s#:/][^()\s#:]*(?=[)#\s])", rewritten, text)
