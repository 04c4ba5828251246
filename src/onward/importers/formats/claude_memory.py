"""Claude Code's auto memory: `MEMORY.md`, an index, and one file for each fact."""

from onward.importers.copies import copy_of
from onward.importers.harvest import Harvest

PLACES = (".claude/memory",)
MARKS = ("MEMORY.md",)


def read(harvest: Harvest, folder: str) -> None:
    for path, text in harvest.texts(folder):
        if copy := copy_of(f"claude-memory/{path.removeprefix(f'{folder}/')}", text, harvest, path):
            harvest.copies.append(copy)
        else:
            harvest.skip(path, "holds no fact of its own")
