"""The knowledge graph: how notes, traces, tasks and files point at each other."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.base.files import is_inside, read_text, relative
from onward.base.globs import matcher
from onward.base.text import some
from onward.memory import lookup
from onward.memory.anchors import freshness, parse_citation
from onward.memory.catalog import Catalog
from onward.memory.links import Names, Target, in_text, is_external, targets
from onward.memory.notes import Note
from onward.memory.stores import store
from onward.memory.traces import Trace
from onward.plan.model import Task
from onward.project.tracing import read_traces
from onward.project.workspace import Workspace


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
    """With `shared`, only what is in the checkout: what a teammate's clone would see."""

    def __init__(self, project: Workspace, *, shared: bool = False) -> None:
        self.project, self.plan = project, project.plan()
        self.catalog = Catalog(project.bank)
        self.notes = self.catalog.find("store = 'project'" if shared else "1")
        self.traces, self.trace_problems = read_traces(project)
        self.nodes = {node.path: node for node in (*map(_node, self.notes), *map(_node, self.traces))}
        home = store(project.bank, "project")
        for note in self.notes:  # a link keeps working while its target is dormant
            if note.dormant and note.store == "project":
                self.nodes.setdefault(home.file(note.id), _node(note))

    @cached_property
    def names(self) -> Names:
        return Names(self.notes)

    def edges(self) -> Iterator[Edge]:
        home = store(self.project.bank, "project")
        for note in self.notes:
            folder = posixpath.dirname(home.file(note.id) if note.store == "project" else note.path)
            yield from self._edges(_node(note), targets(note), folder)
        for trace in self.traces:
            found = [Target("came-from", trace.task)] if trace.task else []
            found += in_text(read_text(self.project.root, trace.path) or "")
            yield from self._edges(_node(trace), found, posixpath.dirname(trace.path))
        for task in self._requiring():
            required = [Target("requires", name, task.line) for name in task.clauses.get("requirement", ())]
            yield from self._edges(_node(task), required, "")

    def resolve(self, name: str, folder: str = "") -> list[Node]:
        """What a name means, as read from `folder`. Several are a tie."""
        if is_external(name):
            return [Node("external", name)]
        if notes := self.names.matches(name):
            return [_node(note) for note in notes]
        if traced := [each for each in self.traces if f"-{each.id}".endswith(f"-{name}")]:
            return [_node(trace) for trace in traced]
        from urllib.parse import unquote

        for path in dict.fromkeys([name, unquote(name), parse_citation(name).path]):
            # The last is for a path that was written before `upgrade` gave the bank a folder.
            for place in (posixpath.join(folder, path), path.lstrip("/"), self.project.bank.path(path)):
                if found := self.file(place):
                    return [found]
        return self._planned(name)

    def file(self, path: str) -> Node | None:
        path, root = posixpath.normpath(path), self.project.root
        if path in self.nodes:
            return self.nodes[path]
        exists = "\0" not in path and is_inside(root, path) and os.path.exists(os.path.join(root, path))
        return Node("file", path, "", path) if exists else None

    def _edges(self, source: Node, found: Iterable[Target], folder: str) -> Iterator[Edge]:
        seen = {source}
        for relation, name, line in sorted(found, key=lambda target: target.relation == "mentions"):
            if relation == "cites":
                nodes = [self.nodes.get(name) or Node("file", name, "", name)]
            elif relation == "mentions":
                nodes = [node for node in self._planned(name) if node not in seen]
            else:
                nodes = self.resolve(name, folder) or [Node("missing", name)]
            seen.update(nodes)
            yield from (Edge(source, relation, node, line) for node in nodes)

    def _planned(self, name: str) -> list[Node]:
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
    edges = list(graph.edges())
    found = found or list(
        {edge.target for edge in edges if edge.target.kind == "file" and edge.target.id == name}
    )
    if len(found) > 1:
        raise OnwardError(
            "ambiguous-id", f"{name} could be {some([node.path for node in found])}", "name one of those"
        )
    subject = found[0] if found else _node(graph.plan.task(name))
    incoming = [edge for edge in edges if edge.target == subject]
    if subject.kind == "file":
        below = f"{subject.id}/"
        incoming += [
            edge for edge in edges if edge.target.kind == "file" and edge.target.id.startswith(below)
        ]
        covering = [note for note in graph.notes if note.paths and matcher(note.paths)(subject.id)]
        incoming += [Edge(_node(note), "covers", subject) for note in covering]
    return Links(subject, [edge for edge in edges if edge.source == subject], incoming)


def show_note(project: Workspace, name: str) -> Shown:
    """One note in full, with its anchors rechecked."""
    from onward.memory import usage

    note = lookup.named(Catalog(project.bank), name)
    usage.touch(project.bank, [note.path])
    return Shown(note, *freshness(project.root, note.anchors, note.disputed))


def notes_citing(project: Workspace, paths: Iterable[str]) -> list[Note]:
    """The active notes that cite one of these files, or whose `paths` cover one."""
    wanted, catalog = list(paths), Catalog(project.bank)
    with_paths = catalog.find("path IN (SELECT path FROM edges WHERE relation = 'paths')")
    covering = [note for note in with_paths if any(map(matcher(note.paths), wanted))]
    return list(
        {note.path: note for note in catalog.related("cites", wanted) + covering if note.is_active}.values()
    )


def _node(item: Note | Trace | Task) -> Node:
    status = item.state if isinstance(item, Task) else item.status
    return Node(type(item).__name__.lower(), item.id, item.title, item.path, status)
