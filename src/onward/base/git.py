"""The `git` program."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping

from onward.base.errors import OnwardError
from onward.base.system import program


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
            [program("git"), "-c", "core.fsmonitor=false", *arguments],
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
        from onward.base.prerequisites import require_git

        require_git(ask(folder, "--version"))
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


def fork_point(folder: str, base: str) -> str:
    """Where HEAD parted from `base`, which a person named."""
    if found := ask(folder, "merge-base", "--end-of-options", base, "HEAD"):
        return found
    message = f'"{base[:80]}" is no commit that shares history with this one'
    raise OnwardError("unknown-ref", message, "fetch it with its history; on GitHub, set `fetch-depth: 0`")


def is_ancestor(folder: str, commit: str, of: str = "HEAD") -> bool:
    """`commit` is a full hash."""
    return commit.isalnum() and ask(folder, "merge-base", commit, of) == commit


def listed_files(folder: str, *, check: bool = True) -> list[str]:
    """All that git tracks or does not ignore. A tracked file may have been deleted."""
    listed = git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard", check=check)
    return list(dict.fromkeys(split(listed)))  # a file in conflict is listed once for each side


def changed_files(folder: str, commit: str) -> list[str]:
    """All that differs from `commit`, committed or not, with untracked files and both ends of a rename."""
    edited = git(folder, "diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", commit, "--")
    return sorted(set(split(edited + git(folder, "ls-files", "-z", "--others", "--exclude-standard"))))


def text_at(folder: str, commit: str, path: str) -> str:
    """A file as that commit has it, or ""."""
    return git(folder, "cat-file", "blob", f"{commit}:{path}", check=False).decode(errors="replace")
