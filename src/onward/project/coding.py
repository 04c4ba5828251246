"""Questions about the code. They need neither a bank nor git, and build the graph on first need."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

from onward.bank.layout import Bank, find_bank, repository_root
from onward.base import git, system
from onward.base.cache import open_cache
from onward.base.errors import OnwardError, Problem, UsageError
from onward.base.files import relative
from onward.base.text import clip, some
from onward.code.graph import Call, Graph, Symbol
from onward.code.store import Progress, code_index
from onward.project.workspace import Workspace

if TYPE_CHECKING:
    from onward.code.impact import Dependant
    from onward.code.outline import Ranked

MAP_BUDGET = 4000


class Found(NamedTuple):
    symbols: list[Symbol]
    similar: list[Symbol]  # if there are none, those whose names hold the one asked for
    unread: list[Problem]  # source files that the graph lacks


class Callers(NamedTuple):
    symbols: list[Symbol]
    callers: list[Call]
    unread: list[Problem]


class Citation(NamedTuple):
    path: str
    title: str
    cites: str


class Impact(NamedTuple):
    changed: list[str]
    dependants: list[Dependant]
    tests: list[Dependant]
    notes: list[Citation]
    unknown: list[str]  # changed files that are not source, whose users the graph cannot see


class Map(NamedTuple):
    files: list[Ranked]
    omitted: int
    mermaid: str


def home_of(project: Workspace) -> tuple[str, Bank | None]:
    """The project's root folder, and its bank if it has one."""
    bank = find_bank(project.start_folder)
    return bank.root if bank else repository_root(project.start_folder) or project.start_folder, bank


def code_graph(project: Workspace, progress: Progress | None = None) -> Graph:
    """The graph as the files have it now. Without a bank, it is kept in the user's cache folder."""
    root, bank = home_of(project)
    key = f"{os.path.basename(root)[:64]}-{crc32(os.fsencode(root)):08x}"
    elsewhere = os.path.join(system.user_folder("XDG_CACHE_HOME", ".cache"), "onward", "code", key)
    index = code_index(root, (bank and bank.cache) or open_cache(elsewhere), progress)
    index.refresh()
    return Graph(index)


def find(project: Workspace, name: str, *, progress: Progress | None = None) -> Found:
    """Where `name` is defined or, if nowhere, the definitions whose names hold it."""
    if not name.strip():
        raise UsageError("the name is empty", "name a function, type or constant")
    graph = code_graph(project, progress)
    exact = graph.find(name)
    return Found(exact, [] if exact else graph.search(name), graph.index.problems())


def callers(project: Workspace, name: str, *, progress: Progress | None = None) -> Callers:
    graph = code_graph(project, progress)
    symbols = _symbols(graph, name)
    return Callers(symbols, graph.callers(symbols), graph.index.problems())


def impact(
    project: Workspace,
    targets: Sequence[str] = (),
    *,
    since: str | None = None,
    progress: Progress | None = None,
) -> Impact:
    """Of files, folders and symbols or, with none, of what differs from `since` or the last commit."""
    from onward.code.impact import dependants

    if targets and since:
        raise UsageError("--since applies to the diff, not to named files", "give one or the other")
    graph = code_graph(project, progress)
    paths, symbols = [] if targets else _changed(project, since), []
    for target in targets:
        if (path := typed_path(project, graph.index.root, target)) is None:
            symbols += _symbols(graph, target)
        else:
            sql = "SELECT path FROM sources WHERE ?1 = '' OR substr(path, 1, length(?1) + 1) = ?1 || '/'"
            paths += [row[0] for row in graph.index.query(sql, path)] or [path]
    reached = dependants(graph, paths, symbols)
    return Impact(
        [*paths, *(f"{each.path}::{each.qualified}" for each in symbols)],
        [each for each in reached if each.distance and (not each.is_test or each.path.endswith(".rs"))],
        [each for each in reached if each.is_test],
        _citations(project, paths, symbols),
        [
            path
            for path in paths
            if not graph.has_file(path) and os.path.lexists(f"{graph.index.root}/{path}")
        ],
    )


def code_map(
    project: Workspace,
    folder: str | None = None,
    *,
    budget: int = MAP_BUDGET,
    diagram: bool = True,
    progress: Progress | None = None,
) -> Map:
    """As many of the most used files as `budget` characters of text can show, and a diagram of the folders."""
    from onward.code.outline import Outline, mermaid

    graph = code_graph(project, progress)
    path = "" if folder is None else typed_path(project, graph.index.root, folder)
    if path is None:
        raise OnwardError(
            "no-file", f"there is no {clip(folder or '', 80)}", "name a folder or a source file"
        )
    outline = Outline(graph, path)
    files: list[Ranked] = []
    for entry in outline.ranked():
        while files == [] and entry.symbols and len(outline_text(entry)) > budget:
            kept = len(entry.symbols) * 9 // 10
            entry = entry._replace(symbols=entry.symbols[:kept], more=entry.more + len(entry.symbols) - kept)
        if (budget := budget - len(outline_text(entry)) - 1) < -1:
            break
        files.append(entry)
    return Map(files, len(outline.paths) - len(files), mermaid(*outline.arrows()) if diagram else "")


def outline_text(entry: Ranked) -> str:
    lines = [entry.path + (f" (used by {entry.dependants})" if entry.dependants else "")]
    lines += [f"  :{each.line} {each.kind} {each.qualified}" for each in entry.symbols]
    return "\n".join(lines) + (f" (+{entry.more})" if entry.more else "")


def _symbols(graph: Graph, name: str) -> list[Symbol]:
    if symbols := graph.find(name):
        return symbols
    similar = list(dict.fromkeys(each.qualified for each in graph.search(name.rpartition("::")[2] or "\0")))
    message = f"nothing here is called {clip(name, 80)}" + (f"; there is {some(similar)}" if similar else "")
    raise OnwardError("unknown-symbol", message, "look for part of the name with `onward code find`")


def typed_path(project: Workspace, root: str, name: str) -> str | None:
    """A name that was typed, from the working folder or the root, as a path from the root."""
    for start in (project.start_folder, root):
        if name and os.path.exists(location := os.path.realpath(os.path.join(start, name))):
            path = relative(root, location)
            if f"{path}/".startswith("../"):
                raise OnwardError(
                    "outside-repository", f"{name} is outside the project", "name a path inside it"
                )
            return "" if path == "." else path
    return None


def starting_commit(root: str, since: str | None) -> str | None:
    """Where HEAD parted from `since` or, with none given, HEAD itself if there is one."""
    return git.head(root) if since is None else git.fork_point(root, since)


def _changed(project: Workspace, since: str | None) -> list[str]:
    root, bank = home_of(project)
    if not repository_root(root):
        raise OnwardError("no-git", "without git there is no diff", "name a file or a symbol")
    start = starting_commit(root, since)
    paths = git.changed_files(root, start) if start else git.listed_files(root)
    if bank:
        from onward.base.globs import matcher

        is_bookkeeping = matcher(bank.path(pattern) for pattern in bank.bookkeeping)
        paths = [path for path in paths if not is_bookkeeping(path)]
    return sorted({path for path in paths if path == path.encode(errors="replace").decode()})


def _citations(project: Workspace, paths: list[str], symbols: list[Symbol]) -> list[Citation]:
    """A note that cites only other symbols of a changed symbol's file is left out."""
    if not find_bank(project.start_folder):
        return []
    from onward.project.linking import notes_citing

    def overlaps(path: str, name: str | None) -> bool:
        cited = f".{(name or '').replace('::', '.')}."
        here = [f".{symbol.qualified}." for symbol in symbols if symbol.path == path]
        return path in paths or any(not name or cited in each or each in cited for each in here)

    found = []
    for note in notes_citing(project, {*paths, *(symbol.path for symbol in symbols)}):
        cited = [anchor.path for anchor in note.anchors if overlaps(anchor.path, anchor.symbol)]
        found += [Citation(note.path, note.title, path) for path in [*cited, *note.paths][:1]]
    return found
