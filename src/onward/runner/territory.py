"""Which parts of a checkout a worker may read and change."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from onward.audit.switch import audit_folder
from onward.bank.layout import Bank
from onward.base.files import is_inside, relative
from onward.base.git import git, split
from onward.base.globs import matcher
from onward.runner.folders import files_in, folders_in, walk

WORKTREES = ".claude/worktrees"
BYTECODE = "__pycache__"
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
_CREDENTIALS = (".*rc", "*secret*", "*credential*", "id_*", ".aws", ".ssh", "*worktrees")
_KEYS = (".pem", ".key", ".p12", ".tfvars", ".tfstate")  # these also within an ignored folder
_MOST_KEYS = 50  # each costs a mount, so a folder with more is hidden whole
# Installed packages hold certificates and samples, not the user's keys. They are known by name, or by a file at the top.
_PACKAGES = ("node_modules", "vendor", "site-packages", ".git", BYTECODE)
_PACKAGE_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG")
# Ignored files that tools rewrite and nobody runs.
_INERT = (".coverage", "*.log", "coverage.xml", "junit*.xml", "*.tsbuildinfo", ".eslintcache", ".DS_Store")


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
    skipped = (untracked - {".claude"}) | {*protected, WORKTREES}
    for path, is_folder in walk(root, skipped=skipped, picker=lambda folder: is_notable):
        name = path.rpartition("/")[2].lower()
        if name == ".git" and "/" in path:
            protected.append(path.rpartition("/")[0])  # a nested repository
        elif name in _OBEYED and ("/" not in path or os.path.islink(os.path.join(root, path))):
            protected.append(path)
        elif path == WORKTREES:
            untracked.add(path)
        hidden += [path] * (not is_folder and _is_secret(name))
    hidden += [path for path in untracked if _is_credential(path.rpartition("/")[2].lower())]
    for folder in (path for path in ignored if path.endswith("/") and not within(path, protected)):
        hidden += _keys_in(root, folder.rstrip("/"))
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


def within(path: str, places: Iterable[str]) -> bool:
    return f"{path}/".startswith(tuple(place.rstrip("/") + "/" for place in places))


def ledger(bank: Bank) -> list[str]:
    """The bank's folder or, where that is the project's own, the bank's parts."""
    return (
        [bank.path(name) for name in (*_LEDGER, *_LEDGER_FILES)]
        if bank.folder == bank.home
        else [bank.folder]
    )


def is_notable(name: str) -> bool:
    """Whether a file of this name matters wherever it is."""
    return name == ".gitignore" or (name := name.lower()) in _OBEYED or _is_secret(name)


def _keys_in(root: str, top: str) -> Iterator[str]:
    for folder in (pending := [top]):
        location = os.path.join(root, folder)
        keys = files_in(location, _is_key)
        if len(keys) > _MOST_KEYS:
            yield folder
            continue
        yield from (f"{folder}/{name}" for name in keys)
        if os.path.basename(folder) not in _PACKAGES and not files_in(location, _is_package_sign):
            pending += [f"{folder}/{name}" for name in folders_in(location)]


def _is_package_sign(name: str) -> bool:
    return name in _PACKAGE_SIGNS


def _is_secret(name: str) -> bool:
    return (name.startswith(".env.") or name.endswith(_ALWAYS_SECRET)) and not name.endswith(_SAMPLES)


def _is_key(name: str) -> bool:
    return _is_secret(name := name.lower()) or name.endswith(_KEYS)


def _is_credential(name: str) -> bool:
    is_named_so = name.endswith(_KEYS) or any(fnmatchcase(name, pattern) for pattern in _CREDENTIALS)
    return is_named_so and not name.endswith(_SAMPLES)


def _with_targets(root: str, paths: list[str]) -> list[str]:
    """The paths within the checkout, and what those that are links lead to."""
    inside = [path for path in paths if is_inside(root, path)]
    targets = [relative(root, os.path.realpath(os.path.join(root, path))) for path in inside]
    return sorted({*(path for path in paths if not os.path.isabs(path)), *targets} - {"."})
