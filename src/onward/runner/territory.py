"""Which parts of a checkout a worker may read and change."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from onward.audit.switch import audit_folder
from onward.bank.layout import Bank
from onward.base.files import is_inside, relative
from onward.base.git import git, split
from onward.base.globs import matcher

# What git, an agent's host or an editor obeys, at any depth. Lower case, as some file systems ignore case.
_OBEYED = frozenset(
    """.git .gitattributes .gitmodules .husky .githooks .envrc .vscode .idea .agents .claude .codex .cursor
    .gemini .opencode .mcp.json opencode.json opencode.jsonc agents.md agents.override.md claude.md
    claude.local.md gemini.md .cursorrules copilot-instructions.md""".split()  # noqa: SIM905
)
_LEDGER = ("memory-bank", "evidence", "notes", "traces", "tasks", "evolution", "docs/history")
_LEDGER_FILES = ("config.toml", "GOAL.md", "stages.md")
_DESCRIPTIONS = ("memory-bank/product.md", "memory-bank/architecture.md", "memory-bank/lessons.md")
_SAMPLES = (".example", ".sample", ".template", ".dist")
_ALWAYS_SECRET = (".env", ".envrc", ".netrc", ".pypirc", "settings.local.json")
# These are hidden if git ignores them. Other worktrees have their own copies of such files.
_CREDENTIALS = "*.pem *.key *.p12 *.tfvars *.tfstate .*rc *secret* *credential* id_* .aws .ssh *worktrees"
# Ignored files that tools rewrite and nobody runs.
_INERT = (".coverage", "*.log", "coverage.xml", "junit*.xml", "*.tsbuildinfo", ".eslintcache", ".DS_Store")
WORKTREES = ".claude/worktrees"
BYTECODE = "__pycache__"


class Territory(NamedTuple):
    """Paths are relative to `root`. It is surveyed before a worker starts, so no worker has a say in it."""

    root: str
    protected: list[str]  # never changed, whether they exist or not
    editable: list[str]  # the exceptions within those
    hidden: list[str]
    ignored: list[str]  # as git lists them: a folder ends in a slash
    lasting: list[str]  # globs of ignored files that may be changed
    audit: str = ""  # the location of the audit's folder
    origin: Territory | None = None  # in a run's worktree, the user's own checkout

    def is_protected(self, path: str) -> bool:
        return self.protection()(path)

    def protection(self) -> Callable[[str], bool]:
        """`is_protected`, prepared for every file of a large tree."""
        places, editable = tuple(f"{place}/" for place in self.protected), set(self.editable)
        return lambda path: (
            path not in editable
            and (f"{path}/".startswith(places) or not _OBEYED.isdisjoint(path.lower().split("/")))
        )

    def is_lasting(self, path: str) -> bool:
        name = path.rstrip("/").rpartition("/")[2]
        inert = not path.endswith("/") and any(fnmatchcase(name, pattern) for pattern in _INERT)
        return inert or matcher(self.lasting)(path.rstrip("/"))

    def shielded(self) -> list[str]:
        """The ignored files and folders that a sandbox keeps as they are."""
        kept = (path for path in self.ignored if not self.is_lasting(path) and f"{BYTECODE}/" not in path)
        return [path.rstrip("/") for path in kept if not within(path, self.protected)]


def survey(
    bank: Bank, lasting: Sequence[str] = (), obeyed: Iterable[str] = (), shown: Sequence[str] = ()
) -> Territory:
    """`obeyed` names more places to protect, such as those that git's settings include. `shown` are not hidden."""
    root, ignored = bank.root, ignored_paths(bank.root)
    protected, hidden = [*ledger(bank), ".github/hooks", *obeyed], []
    untracked = {path.rstrip("/") for path in ignored}
    for path, entry in walk(root, (untracked - {".claude"}) | {*protected, WORKTREES}):
        name = entry.name.lower()
        if name == ".git" and "/" in path:
            protected.append(path.rpartition("/")[0])  # a nested repository
        elif name in _OBEYED and ("/" not in path or entry.is_symlink()):
            protected.append(path)
        if _is_secret(name, entry.is_dir(), is_ignored=path in untracked or path == WORKTREES):
            hidden.append(path)
    if os.path.exists(os.path.join(root, ".gitmodules")):
        staged = split(git(root, "ls-files", "--stage", "-z"))
        protected += [entry.partition("\t")[2] for entry in staged if entry.startswith("160000")]
    editable = [bank.path(name) for name in _DESCRIPTIONS]
    hidden = _with_targets(root, [path for path in hidden if path not in map(os.path.normpath, shown)])
    audit = audit_folder(bank)
    return Territory(root, _with_targets(root, protected), editable, hidden, ignored, [*lasting], audit)


def is_ledger(bank: Bank, path: str) -> bool:
    return within(path, ledger(bank))


def ignored_paths(root: str) -> list[str]:
    rules = ("--exclude-standard", f"--exclude={BYTECODE}/")  # no snapshot holds bytecode either
    listed = split(git(root, "ls-files", "-z", "--others", "--ignored", "--directory", *rules))
    # Git also lists a folder that merely holds nothing but ignored files, just before those files.
    # Such a folder stands for them only if it ignores itself, as caches and virtual environments do.
    names, kept = set(listed), ["/"]
    for path, after in zip(listed, [*listed[1:], ""], strict=False):
        is_holder = path.endswith("/") and after.startswith(path) and f"{path}.gitignore" not in names
        if not is_holder and not (kept[-1].endswith("/") and path.startswith(kept[-1])):
            kept.append(path)
    return kept[1:]


def walk(root: str, skipped: set[str], folder: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every entry below `folder`. Links, git's folders and those in `skipped` are listed but not entered."""
    folders = [folder]
    while folders:
        folder, entries = folders.pop(), []
        with suppress(OSError), os.scandir(os.path.join(root, folder)) as found:
            entries = list(found)
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            yield path, entry
            if entry.is_dir(follow_symlinks=False) and path not in skipped and entry.name != ".git":
                folders.append(path)


def within(path: str, places: Iterable[str]) -> bool:
    return f"{path}/".startswith(tuple(place.rstrip("/") + "/" for place in places))


def ledger(bank: Bank) -> list[str]:
    """The bank's folder or, where that is the project's own, the bank's parts."""
    return (
        [bank.path(name) for name in (*_LEDGER, *_LEDGER_FILES)]
        if bank.folder == bank.home
        else [bank.folder]
    )


def _is_secret(name: str, is_folder: bool, *, is_ignored: bool) -> bool:
    if name.endswith(_SAMPLES):
        return False
    if not is_folder and (name.startswith(".env.") or name.endswith(_ALWAYS_SECRET)):
        return True
    return is_ignored and any(fnmatchcase(name, pattern) for pattern in _CREDENTIALS.split())


def _with_targets(root: str, paths: list[str]) -> list[str]:
    """The paths within the checkout, and what those that are links lead to."""
    inside = [path for path in paths if is_inside(root, path)]
    targets = [relative(root, os.path.realpath(os.path.join(root, path))) for path in inside]
    return sorted({*(path for path in paths if not os.path.isabs(path)), *targets} - {"."})
