"""Loading changed files into the graph's index, and linking their imports."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import Any

from onward.base.errors import Problem
from onward.code.extract import Extract, extract
from onward.code.modules import Modules, Package, read_manifest
from onward.code.store import MANIFESTS, SOURCE, Progress
from onward.index.scan import Listing
from onward.index.store import Database, Files, forget, report

_FEW, _SMALL = 8, 50_000  # up to this many files and characters, starting workers costs more than it saves


def load_files(
    database: Database, project: str, files: Files, listing: Listing, progress: Progress | None
) -> None:
    stamps = dict(database.execute("SELECT path, stamp FROM files"))
    total = 1 + sum(stamps.get(path) != stamp for path, stamp in listing.items())
    before = _layout(database)
    changed = []
    for path, found in _extracts(_sources(database, files)):
        _insert(database, path, found)
        changed.append(path)
        if progress and total > _FEW and len(changed) < total:
            progress(len(changed), total)
    if progress and total > _FEW:
        progress(total, total)
    paths, packages = after = _layout(database)
    if after == before:
        sql = "SELECT * FROM imports WHERE path = ?"
        imports: Iterable[Any] = [row for path in changed for row in database.execute(sql, (path,))]
    else:  # a file that comes or goes can change what any import names
        database.execute("DELETE FROM links")
        imports = database.execute("SELECT * FROM imports")
    rows = links(Modules(paths, packages, project), imports)
    database.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?)", rows)


def links(modules: Modules, imports: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    resolve = cache(modules.resolve)
    for path, line, module, member, alias in imports:
        targets = resolve(path, module, member)
        yield from ((path, line, alias, *target) for target in targets)
        if not targets:
            yield path, line, alias, None, member, False


def _layout(database: Database) -> tuple[list[str], list[Package]]:
    paths = [row[0] for row in database.execute("SELECT path FROM sources")]
    return paths, database.execute("SELECT * FROM packages ORDER BY path").fetchall()


def _sources(database: Database, files: Files) -> Iterator[tuple[str, str]]:
    for path, text in files:
        forget(database, path, "sources", "packages", "symbols", "calls", "imports", "links")
        if text is not None and posixpath.basename(path) in MANIFESTS:
            database.execute("INSERT INTO packages VALUES (?, ?, ?)", read_manifest(path, text))
        elif text is not None:
            yield path, text


def _extracts(files: Iterator[tuple[str, str]]) -> Iterator[tuple[str, Extract]]:
    first = list(islice(files, _FEW + 1))
    if len(first) <= _FEW and sum(len(text) for _, text in first) <= _SMALL:
        return ((path, extract(path, text)) for path, text in first)
    from onward.code.workers import extract_all

    return extract_all(chain(first, files))


def _insert(database: Database, path: str, found: Extract) -> None:
    folder, suffix = posixpath.dirname(path), posixpath.splitext(path)[1]
    if suffix == ".java":  # a package spans every source set and module
        folder = re.sub(r"^(.*/)?src/(\w+/java|main|test)/", "", f"{folder}/")
    package = folder + suffix if suffix in (".go", ".java") else None
    database.execute("INSERT INTO sources VALUES (?, ?, ?)", (path, package, found.is_test))
    for table, rows in (("symbols", found.symbols), ("calls", found.calls), ("imports", found.imports)):
        if rows:
            sql = f"INSERT INTO {table} VALUES (?{', ?' * len(rows[0])})"
            database.executemany(sql, [(path, *row) for row in rows])
    if found.skipped:
        report(
            database, SOURCE, [Problem("not-read", path, 1, found.skipped, "search it as text", "warning")]
        )
