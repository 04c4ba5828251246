"""Claude Code's auto memory: `MEMORY.md`, an index, and one file for each fact."""

import os
import re

from onward.base.userdirs import common_git_dir
from onward.importers.harvest import Harvest, stem, text_of

PLACES = (".claude/memory",)
MARKS = ("MEMORY.md",)
IS_PRIVATE = True


def read(harvest: Harvest, folder: str) -> None:
    for path, text in harvest.texts(folder):
        fields, body = harvest.front_matter(path, text)
        if stem(path).lower() == "memory" and _is_only_an_index(body):
            harvest.skip(path, "is the index of the other files")
            continue
        if isinstance(fields.get("metadata"), dict):
            fields = fields.pop("metadata") | fields
        kind, name, description = (text_of(fields.pop(key, "")) for key in ("type", "name", "description"))
        harvest.note(
            path,
            body or description,
            path.removeprefix(f"{folder}/").rpartition(".")[0],
            fields,
            kind="lesson" if kind.lower() == "feedback" else "fact",
            title=name,
            description=description,
            tags=[kind.lower()] if kind else [],
            aliases=[name] if name else [],
        )


def _is_only_an_index(text: str) -> bool:
    """Older versions keep the facts in MEMORY.md itself."""
    return all(
        re.match(r"\s*(#|>|---|$|([-*] +)?\**\[[^\]]*\]\([^)]*\.md\))", line) for line in text.split("\n")
    )


def usual_folder(root: str) -> str:
    """Where Claude Code keeps the repository's memory. All its worktrees share the main one's."""
    shared = common_git_dir(root)
    main = os.path.dirname(shared) if shared and os.path.basename(shared) == ".git" else root
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    return os.path.join(home, "projects", re.sub("[^A-Za-z0-9]", "-", main), "memory")
