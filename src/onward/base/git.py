"""The `git` program."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping

from onward.base.errors import OnwardError


def git(
    folder: str,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    check: bool = True,
) -> bytes:
    """Return git's output. A failure raises or, with `check` off, gives no output."""
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", *arguments],
            cwd=folder,
            env={**os.environ, "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
            input=stdin,
            capture_output=True,
        )
    except FileNotFoundError:
        if check:
            raise OnwardError("no-git", "this needs git, which is not on PATH", "install git") from None
        return b""
    if done.returncode and check:
        cause = done.stderr.decode(errors="replace").strip()
        raise OnwardError("git-failed", f"git failed: {cause}", "fix what git reports")
    return b"" if done.returncode else done.stdout


def ask(folder: str, *arguments: str) -> str:
    """One answer, or "" when git has none."""
    return os.fsdecode(git(folder, *arguments, check=False)).removesuffix("\n")


def split(output: bytes) -> list[str]:
    """The entries of `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def head(folder: str) -> str | None:
    return ask(folder, "rev-parse", "--verify", "--quiet", "HEAD") or None
