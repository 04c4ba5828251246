"""The graph's index. Parsers load only when a file changed."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable

from onward.base.syntax import GRAMMARS
from onward.code.files import project_files
from onward.index.scan import Listing
from onward.index.store import Database, Files, Index, Source

SOURCE = "code"
MANIFESTS = ("go.mod", "Cargo.toml", "package.json")
Progress = Callable[[int, int], None]  # files read so far, and how many there are to read

_SUFFIXES = tuple(suffix for grammar in GRAMMARS.values() for suffix in grammar.suffixes)

# `imports` are as written and `links` what they resolve to: no `target` for a module from outside. `package`
# is set where files see each other's names without an import. Calls are resolved when someone asks.
_SCHEMA = """
CREATE TABLE sources(path PRIMARY KEY, package, is_test) WITHOUT ROWID;
CREATE INDEX sources_by_package ON sources(package);
CREATE TABLE packages(path PRIMARY KEY, name, entry);
CREATE TABLE symbols(path, name, kind, line, start, end, short);
CREATE INDEX symbols_by_path ON symbols(path);
CREATE INDEX symbols_by_name ON symbols(short);
CREATE TABLE calls(path, line, name, receiver, PRIMARY KEY(path, name, line, receiver)) WITHOUT ROWID;
CREATE INDEX calls_by_name ON calls(name);
CREATE TABLE imports(path, line, module, member, alias);
CREATE INDEX imports_by_path ON imports(path);
CREATE TABLE links(path, line, alias, target, member, by_name);
CREATE INDEX links_by_path ON links(path);
CREATE INDEX links_by_target ON links(target);
CREATE INDEX links_by_member ON links(member)
"""


def code_index(root: str, cache: str | None, progress: Progress | None = None) -> Index:
    listing: Listing = {}

    def scan() -> Listing:
        nonlocal listing
        listing = {}
        for path in project_files(root):
            if path.endswith(_SUFFIXES) or path.rpartition("/")[2] in MANIFESTS:
                try:
                    found = os.lstat(f"{root}/{path}")
                except OSError:
                    continue
                if stat.S_ISREG(found.st_mode):
                    listing[path] = hash((found.st_mtime_ns, found.st_ctime_ns, found.st_size))
        return listing

    def load(database: Database, files: Files) -> None:
        from onward.code.load import load_files

        load_files(database, os.path.basename(root), files, listing, progress)

    return Index(root, cache, "code-2", _SCHEMA, [Source(SOURCE, scan, load)])
