"""Talking to a git remote, which may be slow, silent or after a password."""

from __future__ import annotations

import os
from collections.abc import Mapping

from onward.base import process
from onward.base.secrets import mask
from onward.base.system import program
from onward.base.text import one_line, tail

SECONDS = 300


def exchange(folder: str, verb: str, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    """Run `git fetch` or `git push` with no terminal to ask at. Returns what went wrong, or ""."""
    finished = process.run(
        [program("git"), verb, "--quiet", *arguments],
        folder=folder,
        timeout=SECONDS,
        log=os.devnull,
        env={**os.environ, "GIT_TERMINAL_PROMPT": "0", **(env or {})},
    )
    if finished.exit_code is None:
        return f"no answer in {SECONDS} s"
    return one_line(tail(mask(finished.tail), 5, 500)) or "git failed" if finished.exit_code else ""
