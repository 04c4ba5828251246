"""Cited source as it is today, beside what it was."""

from typing import NamedTuple

from onward.base.git import git
from onward.base.secrets import mask
from onward.memory.anchors import Anchor, sight
from onward.memory.drift import quoted_lines
from onward.memory.passages import MAX_BYTES, Source, read_source

_VERSIONS = 20
_MAX_LINES = 5000


class Excerpt(NamedTuple):
    """`change` is empty if the cited text is intact. `diff` is empty if it is, or if the old text is lost."""

    citation: str
    path: str
    line: int
    change: str
    text: str
    diff: str


def excerpt(root: str, anchor: Anchor) -> Excerpt:
    from difflib import unified_diff

    now = sight(root, anchor)
    source = read_source(root, now.path) if now.path else None
    text = ""
    if source and not source.is_binary and not is_withheld(root, source.path):
        text = source.text(*source.passage(now.first or 1, now.last or source.count))
    was = (quoted_lines(anchor) or _from_history(root, anchor)) if now.change else []
    diff = (
        list(unified_diff(was[:_MAX_LINES], text.splitlines()[:_MAX_LINES], lineterm=""))[2:] if was else []
    )
    return Excerpt(str(anchor), now.path, now.first or 1, now.change, mask(text), mask("\n".join(diff)))


def is_withheld(root: str, path: str) -> bool:
    """Git's own files and those that it ignores are where secrets live, so they are never repeated."""
    from onward.base.files import locate, relative

    real = relative(root, locate(root, path))
    return ".git" in real.lower().split("/") or bool(
        git(root, "check-ignore", "--no-index", "--", f"./{real}", check=False)
    )


def _from_history(root: str, anchor: Anchor) -> list[str]:
    """Text too long to quote is looked for in the file's last few versions."""
    log = ("--literal-pathspecs", "rev-list", f"-{_VERSIONS}", "HEAD", "--", anchor.path)
    for commit in git(root, *log, check=False).decode().split():
        data = git(root, "cat-file", "blob", f"{commit}:{anchor.path}", check=False)
        source = Source(anchor.path, data[:MAX_BYTES])
        for start in [] if source.is_binary else source.find(anchor.hash):
            return source.text(start, start + source.size_of(anchor.hash)).split("\n")
    return []
