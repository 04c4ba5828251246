"""The knowledge graph: how notes, traces, tasks and files point at each other."""

from __future__ import annotations

import json
import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.base.files import is_inside, read_text, relative
from onward.base.globs import matcher
from onward.base.text import some
from onward.memory import lookup
from onward.memory.anchors import freshness, parse_citation
from onward.memory.catalog import Catalog, targets_of
from onward.memory.links import Names, Target, in_text, is_external
from onward.memory.notes import Note
from onward.memory.stores import store
from onward.memory.traces import Trace
from onward.plan.model import Task
from onward.plan.view import Plan
from onward.project.tracing import read_traces
from onward.project.workspace import Workspace

Pointer = tuple[str, str, int]  # the fields of a `Target`


class Node(NamedTuple):
    """`kind` is `note`, `trace`, `task`, `milestone`, `file`, `external` or `missing`."""

    kind: str
    id: str
    title: str = ""
    path: str = ""
    status: str = ""


class Edge(NamedTuple):
    """`line` is in the file of `source`."""

    source: Node
    relation: str
    target: Node
    line: int = 1


class Links(NamedTuple):
    subject: Node
    outgoing: list[Edge]
    incoming: list[Edge]


class Shown(NamedTuple):
    note: Note
    freshness: str
    changes: tuple[str, ...]


class Graph:
    """Nothing is read until a link needs it. `shared` is as for a `Catalog`."""

    def __init__(self, project: Workspace, *, shared: bool = False) -> None:
        self.project, self.catalog = project, Catalog(project.bank, shared=shared)
        self.traces, self.trace_problems = read_traces(project)
        self._home = store(project.bank, "project")
        self._planned, self._named, self.file = cache(self._in_plan), cache(self._by_name), cache(self._at)

    @cached_property
    def plan(self) -> Plan:
        return self.project.plan()

    def note(self, name: str) -> list[Note]:
        """The notes that a wiki link with this name reaches."""
        return lookup.at(self.catalog, {note.path for note in self._names.matches(name)})

    def edges(self) -> Iterator[Edge]:
        """All but citations, which have their own checks."""
        for source, folder, found in self._sources():
            yield from self._edges(source, found, folder)

    def around(self, subject: Node | Note) -> Links:
        """What points at one node, and what it points at."""
        subject = _node(subject) if isinstance(subject, Note) else subject
        outgoing, incoming = self._citations(subject) if subject.kind == "note" else [], []
        for source, folder, found in self._sources():
            if source == subject:
                outgoing += self._edges(source, found, folder)
            if subject.kind == "file" or any(subject in self._ends(each, folder) for each in found):
                edges = self._edges(source, found, folder)
                incoming += [edge for edge in edges if _is_within(edge.target, subject)]
        if subject.kind in ("file", "note", "trace"):
            incoming += self._citing(subject)
        if subject.kind == "file":
            covering = _covering(self.catalog, [subject.id])
            incoming += [Edge(_node(note), "covers", subject) for note in covering]
        return Links(subject, outgoing, incoming)

    def resolve(self, name: str, folder: str = "") -> list[Node]:
        """What a name means, as read from `folder`. Several are a tie."""
        if named := self._named(name):
            return named
        from urllib.parse import unquote

        for path in dict.fromkeys([name, unquote(name), parse_citation(name).path]):
            # The last is for a path that was written before `upgrade` gave the bank a folder.
            for place in (posixpath.join(folder, path), path.lstrip("/"), self.project.bank.path(path)):
                if found := self.file(place):
                    return [found]
        return self._planned(name)

    def _by_name(self, name: str) -> list[Node]:
        if is_external(name):
            return [Node("external", name)]
        if notes := self._names.matches(name):
            return [_node(note) for note in notes]
        return [_node(trace) for trace in self.traces if f"-{trace.id}".endswith(f"-{name}")]

    def _at(self, path: str) -> Node | None:
        path, root = posixpath.normpath(path), self.project.root
        if path in self._kept:
            return _node(self._kept[path])
        exists = "\0" not in path and is_inside(root, path) and os.path.exists(os.path.join(root, path))
        return _file(path) if exists else None

    @cached_property
    def _outlines(self) -> list[Note]:
        return lookup.outlines(self.catalog)

    @cached_property
    def _names(self) -> Names:
        return Names(self._outlines)

    @cached_property
    def _kept(self) -> dict[str, Note | Trace]:
        """By path. A link keeps working while its target is dormant."""
        dormant = [note for note in self._outlines if note.dormant and note.store == "project"]
        kept: list[Note | Trace] = [*self._outlines, *self.traces]
        return {self._home.file(note.id): note for note in dormant} | {each.path: each for each in kept}

    def _sources(self) -> Iterator[tuple[Node, str, Sequence[Pointer]]]:
        """Whatever has links, with the folder that they are read from."""
        sql = "SELECT path, id, title, status, targets FROM notes WHERE targets NOTNULL ORDER BY path"
        for shelf in self.catalog.shelves:
            for file, name, title, status, found in shelf.query(sql):
                path = shelf.store.shown(file)
                folder = posixpath.dirname(self._home.file(name) if path == file else path)
                yield Node("note", name, title, path, status), folder, json.loads(found)
        for trace in self.traces:
            found = [Target("came-from", trace.task)] if trace.task else []
            found += in_text(read_text(self.project.root, trace.path) or "")
            yield _node(trace), posixpath.dirname(trace.path), found
        for task in self._requiring():
            required = task.clauses.get("requirement", ())
            yield _node(task), "", [Target("requires", name, task.line) for name in required]

    def _ends(self, pointer: Pointer, folder: str) -> list[Node]:
        relation, name, _ = pointer
        if relation == "mentions":
            return self._planned(name)
        return self.resolve(name, folder) or [Node("missing", name)]

    def _edges(self, source: Node, found: Sequence[Pointer], folder: str) -> Iterator[Edge]:
        """A task that is linked to is not also mentioned."""
        seen = {source}
        for pointer in sorted(found, key=lambda pointer: pointer[0] == "mentions"):
            for node in self._ends(pointer, folder):
                if pointer[0] != "mentions" or node not in seen:
                    seen.add(node)
                    yield Edge(source, pointer[0], node, pointer[2])

    def _citations(self, source: Node) -> list[Edge]:
        notes = lookup.at(self.catalog, [source.path])
        paths = dict.fromkeys(anchor.path for note in notes for anchor in note.anchors)
        return [Edge(source, "cites", self.file(path) or _file(path)) for path in paths]

    def _citing(self, subject: Node) -> list[Edge]:
        cited = """SELECT target FROM edges WHERE relation = 'cites' AND target BETWEEN ?1 AND ?1 || '0'"""
        paths = {path for shelf in self.catalog.shelves for (path,) in shelf.query(cited, subject.path)}
        nodes = [subject if path == subject.path else _file(path) for path in sorted(paths)]
        citing = "path IN (SELECT path FROM edges WHERE relation = 'cites' AND target = ?)"
        return [
            Edge(_node(note), "cites", node)
            for node in nodes
            if _is_within(node, subject)
            for note in lookup.outlines(self.catalog, citing, node.path)
        ]

    def _in_plan(self, name: str) -> list[Node]:
        if name.upper() in self._milestones:
            milestone = self.plan.milestone(name)
            return [Node("milestone", milestone.id, milestone.title, milestone.path)]
        try:
            return (
                [_node(self.plan.task(name))]
                if self.plan.has_task(name) or self.plan.has_suffix(name)
                else []
            )
        except OnwardError:
            return []  # two rows have the ID, which is the plan's problem

    @cached_property
    def _milestones(self) -> set[str]:
        return self.plan.milestone_ids()

    def _requiring(self) -> Iterator[Task]:
        for (name,) in self.plan.index.query("SELECT id FROM tasks WHERE notes LIKE '%requirement%'"):
            if self._planned(name):
                yield self.plan.task(name)


def links(project: Workspace, name: str) -> Links:
    """What a note, trace, task or file points at, and what points at it."""
    graph = Graph(project)
    here = relative(project.root, project.start_folder)
    found = graph.resolve(name, here) or [node for node in [graph.file(relative(project.root, name))] if node]
    if not found and graph.catalog.related("cites", [name]):
        found = [_file(name)]  # it is gone
    if len(found) > 1:
        raise OnwardError(
            "ambiguous-id", f"{name} could be {some([node.path for node in found])}", "name one of those"
        )
    return graph.around(found[0] if found else _node(graph.plan.task(name)))


def show_note(project: Workspace, name: str, catalog: Catalog | None = None) -> Shown:
    """One note in full, with its anchors rechecked."""
    from onward.memory import usage

    note = lookup.named(catalog or Catalog(project.bank), name)
    usage.touch(project.bank, [note.path])
    return Shown(note, *freshness(project.root, note.anchors, note.disputed))


def notes_citing(project: Workspace, paths: Iterable[str]) -> list[Note]:
    """The active notes that cite one of these files, or whose `paths` cover one."""
    wanted, catalog = list(paths), Catalog(project.bank)
    found = catalog.related("cites", wanted) + _covering(catalog, wanted)
    return list({note.path: note for note in found if note.is_active}.values())


def _covering(catalog: Catalog, paths: list[str]) -> list[Note]:
    globs = targets_of(catalog.shelves, "paths", lambda glob: any(map(matcher([glob]), paths)))
    return [note for note in catalog.related("paths", globs) if any(map(matcher(note.paths), paths))]


def _is_within(node: Node, subject: Node) -> bool:
    """A folder stands for the files in it too."""
    return node == subject or (node.kind == subject.kind == "file" and node.id.startswith(f"{subject.id}/"))


def _file(path: str) -> Node:
    return Node("file", path, "", path)


def _node(item: Note | Trace | Task) -> Node:
    status = item.state if isinstance(item, Task) else item.status
    return Node(type(item).__name__.lower(), item.id, item.title, item.path, status)
