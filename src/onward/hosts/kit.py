"""The skills and guides that ship with the package, as the hosts need them."""

from __future__ import annotations

import os
from typing import NamedTuple

from onward.base.errors import OnwardError, Problem, did_you_mean
from onward.base.files import read_located
from onward.hosts.places import host_folder
from onward.project.installed import PACKAGE, outdated, packaged, skill_files, stale, stale_copies

__all__ = ["guide", "guides", "packaged", "skill_files", "stale_copies", "stale_user_copies"]


class Guide(NamedTuple):
    topic: str
    title: str
    text: str


def guides() -> list[Guide]:
    names = sorted(name for name in os.listdir(os.path.join(PACKAGE, "guides")) if name.endswith(".md"))
    texts = {name.removesuffix(".md"): packaged("guides", name) for name in names}
    return [Guide(topic, text.partition("\n")[0].lstrip("# "), text) for topic, text in texts.items()]


def guide(topic: str) -> Guide:
    known = {each.topic: each for each in guides()}
    if topic.lower() not in known:
        message = f"there is no guide to {topic}.{did_you_mean(topic, known)}"
        raise OnwardError("no-guide", message, f"choose from {', '.join(known)}")
    return known[topic.lower()]


def stale_user_copies() -> list[Problem]:
    def read(location: str) -> str:
        return read_located(location, location) or ""

    folders = [host_folder(name, "skills") for name in ("claude", "agents", "dsh")]
    found = [os.path.join(folder, path) for folder in folders for path in outdated(read, folder)]
    return [stale(location, 1, "onward setup --user") for location in found]
