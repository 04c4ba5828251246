"""The rules that notes and traces must keep. `lint` and `tidy` both run them."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from onward.base import clock
from onward.base.errors import OnwardError, Problem
from onward.base.files import read_text
from onward.base.secrets import find_secrets
from onward.base.text import shell_word
from onward.memory import lookup, traces, usage
from onward.memory.advice import LONG
from onward.memory.anchors import freshness, sight
from onward.memory.likeness import remembered_duplicates
from onward.memory.notes import Note
from onward.project.linking import Graph
from onward.project.workspace import Workspace

RULES = {
    "front-matter": "a note's front matter is not valid YAML",
    "note-schema": "a note's field has a value that Onward does not know",
    "binary-note": "a note is not text",
    "huge-note": "a note is too large to read in full",
    "trace-schema": "a trace's front matter cannot be read",
    "broken-link": "a link, wiki link, source, successor or requirement names nothing",
    "supersession": "a superseded note is still active, or notes supersede each other in a circle",
    "two-decisions": "one scope has two active decisions",
    "note-secret": "a note or trace holds what looks like a secret",
    "trace-closure": "a closed trace does not meet its closure rules",
    "stale-note": "what a note cites has changed",
    "disputed-note": "a note is disputed and waits for a decision",
    "orphaned-note": "everything that a note cites is gone",
    "oversized-note": "a note is too long to be one fact",
    "duplicate-note": "two active notes say nearly the same",
}
_OF_DOCUMENTS = ("oversized-note", "duplicate-note", "broken-link")
UNUSED_DAYS = 180
BINDING = ("decision", "directive", "requirement")  # these hold whether or not anyone recalls them


def findings(project: Workspace) -> list[Problem]:
    """Every finding in the checkout. None depends on this machine's private notes or use counts."""
    graph = Graph(project, shared=True)
    paths = {node.path for node in graph.nodes.values()}
    found = [
        *lookup.problems(graph.catalog, shared=True),
        *integrity(graph),
        *_secrets(project.root, sorted(paths)),
    ]
    return pressing([*found, *upkeep(project, graph.notes)], graph.notes)


def pressing(found: Iterable[Problem], notes: Iterable[Note]) -> list[Problem]:
    """Leave out what is to be expected of whole documents that were written for another tool."""
    imported = {note.path for note in notes if "imported" in note.tags}
    return [each for each in found if not (each.path in imported and each.rule in _OF_DOCUMENTS)]


def integrity(graph: Graph) -> Iterator[Problem]:
    yield from graph.trace_problems
    notes = {note.path: note for note in graph.notes}
    successors: dict[str, str] = {}
    for source, relation, target, line in graph.edges():
        withdrawn = source.path in notes and notes[source.path].status != "active"
        # A source may be any words; it is a link only if it is spelled as a path.
        is_prose = relation == "came-from" and (" " in target.id or "/" not in target.id)
        if target.kind == "missing" and not is_prose and (not withdrawn or relation == "superseded-by"):
            message = f"{target.id} names no note, trace, task or file"
            yield Problem("broken-link", source.path, line, message, "correct or remove it", "warning")
        elif relation == "supersedes" and target.path in notes and notes[target.path].status == "active":
            message = f"is active, though {source.id} supersedes it"
            yield Problem(
                "supersession", target.path, 1, message, f"onward note retire {shell_word(target.id)}"
            )
        elif relation == "superseded-by":
            successors[source.path] = target.path
    for path in _in_circles(successors):
        yield Problem("supersession", path, 1, "its successors lead back to it", "make one of them active")
    yield from _rival_decisions(graph.notes)
    for trace in graph.traces:
        wanted = [rule.wanted for rule in traces.unmet(trace)] + ["its decision kept as a note"] * bool(
            trace.unpromoted
        )
        if trace.status == "closed" and wanted:
            fix = f"set its status to open, then `onward trace close {shell_word(trace.id)}`"
            yield Problem("trace-closure", trace.path, 1, f"is closed without {'; '.join(wanted)}", fix)


def upkeep(project: Workspace, notes: Iterable[Note]) -> Iterator[Problem]:
    """What makes an active note less worth trusting or reading."""
    longest = settings(project)["max_characters"]
    active = sorted((note for note in notes if note.is_active), key=lambda note: (note.created, note.id))
    changes_of = cache(lambda anchors: freshness(project.root, anchors).changes)
    for note in sorted(active, key=lambda note: [each.path for each in note.anchors]):  # a file is read once
        changes = changes_of(tuple(note.anchors))
        if note.disputed:
            yield _finding("disputed-note", note, f"is disputed: {note.disputed}", "dispute")
        elif (
            changes
            and all(change.endswith(" is gone") for change in changes)
            and _is_orphan(project.root, note)
        ):
            yield _finding("orphaned-note", note, "; ".join(changes), "retire")
        elif changes:
            stale = _finding("stale-note", note, "; ".join(changes), "dispute")
            yield stale._replace(message=f"{stale.message}; if it still holds, use `onward note confirm`")
        if len(note.text) > longest:
            message = f"has {len(note.text):,} characters, more than {longest:,}"
            yield Problem("oversized-note", note.path, 1, message, "split it into one fact a note", "warning")
    facts = [note for note in active if note.kind != "handoff"]
    for later, earlier in remembered_duplicates([note.text for note in facts], project.bank.cache):
        yield _finding(
            "duplicate-note", facts[later], f"says nearly the same as {facts[earlier].id}", "retire"
        )


def unused(project: Workspace, notes: Iterable[Note]) -> Iterator[Problem]:
    """Notes last used long ago on this machine. With no record of a note's use, nothing is known."""
    days = settings(project)["unused_days"]
    limit = clock.stamp(time.time() - days * 24 * 3600)
    uses = usage.uses(project.bank)
    for note in notes:
        last = uses[note.path].last if note.path in uses else ""
        if last and note.is_active and note.kind not in BINDING and max(last, note.confirmed[:10]) < limit:
            message = f"was last used on {last[:10]}"
            yield Problem("unused-note", note.path, 1, message, "onward tidy --apply", "warning")


def settings(project: Workspace) -> dict[str, int]:
    given = project.settings()
    table = given.table("tidy", max_characters=LONG, unused_days=UNUSED_DAYS)
    if table["max_characters"] < 1 or not 1 <= table["unused_days"] <= 36500:
        raise given.invalid("in [tidy], max_characters must be above 0, and unused_days from 1 to 36500")
    return table


def _finding(rule: str, note: Note, message: str, verb: str) -> Problem:
    return Problem(rule, note.path, 1, message, f"onward note {verb} {shell_word(note.id)}", "warning")


def _is_orphan(root: str, note: Note) -> bool:
    return not any(sight(root, anchor).path for anchor in note.anchors)


def _rival_decisions(notes: Iterable[Note]) -> Iterator[Problem]:
    holders: dict[tuple[str, str], Note] = {}
    for note in sorted(notes, key=lambda note: (note.created, note.id)):
        if note.is_active and note.kind == "decision" and note.scope:
            first = holders.setdefault((note.store, note.scope.casefold()), note)
            if first is not note:
                message = f"the scope {note.scope} also has the decision {first.id}"
                yield Problem("two-decisions", note.path, 1, message, "end one with `onward note retire ID`")


def _in_circles(successors: dict[str, str]) -> Iterator[str]:
    """One member of each circle."""
    reached_from: dict[str, str] = {}
    for start in successors:
        path = start
        while path in successors and path not in reached_from:
            reached_from[path] = start
            path = successors[path]
            if reached_from.get(path) == start:
                yield path


def _secrets(root: str, paths: Sequence[str]) -> Iterator[Problem]:
    for path in paths:
        try:
            text = read_text(root, path) or ""
        except OnwardError:
            continue  # the index has named it
        for secret in find_secrets(text):
            line, message = (
                text.count("\n", 0, secret.start) + 1,
                f"holds what looks like a secret ({secret.kind})",
            )
            yield Problem("note-secret", path, line, message, "remove it, and change the secret")
            break
