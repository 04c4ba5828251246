"""Where notes live: in the checkout, or in the user's own folders."""

import os
from typing import NamedTuple

from onward.bank.layout import Bank
from onward.base.userdirs import project_data, user_data

FOLDER = "notes"
DORMANT = "dormant"  # a folder in each store's `notes`
JOURNAL = "docs/history/knowledge.md"
NAMES = ("project", "private", "user")


class Store(NamedTuple):
    """Each store is laid out as a bank, and so has its own lock, cache and knowledge journal."""

    name: str
    bank: Bank

    @property
    def folder(self) -> str:
        """The notes' folder, relative to `bank.root`."""
        return self.bank.path(FOLDER)

    def file(self, identifier: str, *, dormant: bool = False) -> str:
        """A note's path relative to `bank.root`."""
        return f"{self.folder}/{f'{DORMANT}/' * dormant}{identifier}.md"

    def shown(self, file: str) -> str:
        """The path that people see: absolute for a note outside the checkout."""
        return file if self.name == "project" else os.path.join(self.bank.root, file)

    def within(self, shown: str) -> str:
        """The reverse of `shown`."""
        return shown if self.name == "project" else shown.removeprefix(os.path.join(self.bank.root, ""))


def store(bank: Bank, name: str, *, create: bool = False) -> Store:
    if name == "project":
        return Store(name, bank)
    if create:
        os.makedirs(_root(bank, name), mode=0o700, exist_ok=True)
    return Store(name, Bank(os.path.realpath(_root(bank, name)), ""))


def stores(bank: Bank) -> list[Store]:
    """The project's store, and those of the others that hold notes."""
    held = (name for name in NAMES if name == "project" or os.path.isdir(f"{_root(bank, name)}/{FOLDER}"))
    return [store(bank, name) for name in held]


def _root(bank: Bank, name: str) -> str:
    return project_data(bank.root) if name == "private" else user_data("user")
