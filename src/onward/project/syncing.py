"""Keeping the notes that no repository holds in a private git remote."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from onward.bank.layout import Bank, find_bank
from onward.base.errors import OnwardError, UsageError
from onward.base.files import read_located, write_atomic
from onward.base.git import ask
from onward.base.secrets import mask
from onward.base.userdirs import user_data
from onward.memory.mirror import Mirror, Mirrored
from onward.memory.stores import store
from onward.project.workspace import Workspace


class Synced(NamedTuple):
    remote: str
    stores: list[Mirrored]
    remarks: list[str]


def sync(project: Workspace, url: str | None = None) -> Synced:
    """Exchange the user's own notes, and this project's private ones. `url` is kept for the next time."""
    bank, setting = find_bank(project.start_folder), user_data("sync-remote")
    if url and os.path.exists(location := os.path.join(project.start_folder, url)):
        url = os.path.realpath(location)
    if not (remote := url or (read_located(setting, setting) or "").strip()):
        raise UsageError("no remote is chosen", "make a private git repository, then run `onward sync URL`")
    prefixes, remarks = {"user": "user"}, []
    if bank:
        _require_apart(bank, remote)
        if name := _project_name(bank):
            prefixes["private"] = f"projects/{name}"
        else:
            remarks.append(
                "Private notes were left out: the project needs a commit, and a clone that is not shallow."
            )
    here = bank or Bank(project.start_folder, "")
    done = [Mirror(store(here, name, create=True), prefix).sync(remote) for name, prefix in prefixes.items()]
    write_atomic(setting, f"{remote}\n".encode(), 0o600)
    return Synced(mask(remote), done, remarks)


def _project_name(bank: Bank) -> str:
    """The first commit, which is the same in every clone wherever that lies."""
    if ask(bank.root, "rev-parse", "--is-shallow-repository") != "false":
        return ""
    return ask(bank.root, "rev-list", "--first-parent", "--max-parents=0", "HEAD")[:16]


def _require_apart(bank: Bank, remote: str) -> None:
    urls = ask(bank.root, "config", "--get-regexp", r"^remote\..*\.(push)?url$").split("\n")
    shared = [bank.root, *(line.partition(" ")[2] for line in urls if line)]
    if _place(bank.root, remote) in {_place(bank.root, url) for url in shared}:
        message = f"{mask(remote)} is this project's own repository, where others would read your notes"
        raise OnwardError("shared-remote", message, "name a private repository that holds nothing else")


def _place(root: str, url: str) -> str:
    """A repository's address, the same however it is reached."""
    if os.path.exists(location := os.path.join(root, url.removeprefix("file://"))):
        url = os.path.realpath(location)
    bare = re.sub(r"^(\w+://)?([^/@]+@)?|/*(\.git)?/*$", "", url.lower())
    return re.sub(r":(\d+/|/)?", "/", bare)
