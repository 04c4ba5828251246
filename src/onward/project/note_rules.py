"""The rules that notes and traces must keep. `lint` and `tidy` both run them."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from onward.base import clock
from onward.base.errors import OnwardError, Problem
from onward.base.files import read_text
from onward.base.secrets import find_secrets
from onward.base.text import shell_word
from onward.memory import lookup, traces, usage
from onward.memory.advice import LONG
from onward.memory.anchors import sightings, unpacked
from onward.memory.catalog import ACTIVE, Catalog
from onward.memory.likeness import twins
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
    paths = [*(path for (path,) in graph.catalog.rows("path")), *(trace.path for trace in graph.traces)]
    found = [*lookup.problems(graph.catalog), *integrity(graph), *_secrets(project.root, sorted(paths))]
    return pressing([*found, *upkeep(project, graph.catalog)], graph.catalog)


def pressing(found: list[Problem], catalog: Catalog) -> list[Problem]:
    """Leave out what is to be expected of whole documents that were written for another tool."""
    excusable = {each.path for each in found if each.rule in _OF_DOCUMENTS}
    tagged = lookup.at(catalog, excusable, "instr(data, 'imported')")
    imported = {note.path for note in tagged if "imported" in note.tags}
    return [each for each in found if not (each.path in imported and each.rule in _OF_DOCUMENTS)]


def integrity(graph: Graph) -> Iterator[Problem]:
    yield from graph.trace_problems
    successors: dict[str, str] = {}
    for source, relation, target, line in graph.edges():
        withdrawn = source.kind == "note" and source.status != "active"
        # A source may be any words; it is a link only if it is spelled as a path.
        is_prose = relation == "came-from" and (" " in target.id or "/" not in target.id)
        if target.kind == "missing" and not is_prose and (not withdrawn or relation == "superseded-by"):
            message = f"{target.id} names no note, trace, task or file"
            yield Problem("broken-link", source.path, line, message, "correct or remove it", "warning")
        elif relation == "supersedes" and target.kind == "note" and target.status == "active":
            message = f"is active, though {source.id} supersedes it"
            yield Problem(
                "supersession", target.path, 1, message, f"onward note retire {shell_word(target.id)}"
            )
        elif relation == "superseded-by":
            successors[source.path] = target.path
    for path in _in_circles(successors):
        yield Problem("supersession", path, 1, "its successors lead back to it", "make one of them active")
    yield from _rival_decisions(graph.catalog.find(f"{ACTIVE} AND kind = 'decision' AND scope != ''"))
    for trace in graph.traces:
        wanted = [rule.wanted for rule in traces.unmet(trace)] + ["its decision kept as a note"] * bool(
            trace.unpromoted
        )
        if trace.status == "closed" and wanted:
            fix = f"set its status to open, then `onward trace close {shell_word(trace.id)}`"
            yield Problem("trace-closure", trace.path, 1, f"is closed without {'; '.join(wanted)}", fix)


def upkeep(project: Workspace, catalog: Catalog) -> Iterator[Problem]:
    """What makes an active note less worth trusting or reading. Only the notes at fault are read whole."""
    longest = settings(project)["max_characters"]
    rows = catalog.rows("DISTINCT anchors", f"anchors NOTNULL AND {ACTIVE}")
    cited = {packed: unpacked(packed) for (packed,) in rows}
    seen = sightings(project.root, chain.from_iterable(cited.values()))
    changed = [packed for packed, anchors in cited.items() if any(seen[each].change for each in anchors)]
    at_fault = "rowid IN (SELECT rowid FROM notes WHERE disputed != '' OR length > ?1)"
    stale = " OR anchors IN (SELECT value FROM json_each(?2))"
    given = (longest, json.dumps(changed)) if changed else (longest,)
    for note in catalog.find(f"({at_fault}{stale * bool(changed)}) AND {ACTIVE}", *given):
        seen |= sightings(project.root, [each for each in note.anchors if each not in seen])  # just written
        found = [seen[anchor] for anchor in note.anchors]
        changes = list(dict.fromkeys(each.change for each in found if each.change))
        if note.disputed:
            yield _finding("disputed-note", note.path, note.id, f"is disputed: {note.disputed}", "dispute")
        elif found and all(not each.path and each.change.endswith(" is gone") for each in found):
            yield _finding("orphaned-note", note.path, note.id, "; ".join(changes), "retire")
        elif changes:
            message = f"{'; '.join(changes)}; if it still holds, use `onward note confirm`"
            yield _finding("stale-note", note.path, note.id, message, "dispute")
        if len(note.text) > longest:
            message = f"has {len(note.text):,} characters, more than {longest:,}"
            yield Problem("oversized-note", note.path, 1, message, "split it into one fact a note", "warning")
    for path, name, earlier in twins(catalog):
        yield _finding("duplicate-note", path, name, f"says nearly the same as {earlier}", "retire")


def unused(project: Workspace, catalog: Catalog) -> Iterator[Problem]:
    """Notes last used long ago on this machine. With no record of a note's use, nothing is known."""
    limit = clock.stamp(time.time() - settings(project)["unused_days"] * 24 * 3600)
    idle = {path: use.last for path, use in usage.uses(project.bank).items() if use.last < limit}
    for note in lookup.at(catalog, idle):
        if note.is_active and note.kind not in BINDING and note.confirmed[:10] < limit:
            message = f"was last used on {idle[note.path][:10]}"
            yield Problem("unused-note", note.path, 1, message, "onward tidy --apply", "warning")


def settings(project: Workspace) -> dict[str, int]:
    given = project.settings()
    table = given.table("tidy", max_characters=LONG, unused_days=UNUSED_DAYS)
    if table["max_characters"] < 1 or not 1 <= table["unused_days"] <= 36500:
        raise given.invalid("in [tidy], max_characters must be above 0, and unused_days from 1 to 36500")
    return table


def _finding(rule: str, path: str, name: str, message: str, verb: str) -> Problem:
    return Problem(rule, path, 1, message, f"onward note {verb} {shell_word(name)}", "warning")


def _rival_decisions(notes: Iterable[Note]) -> Iterator[Problem]:
    holders: dict[tuple[str, str], Note] = {}
    for note in sorted(notes, key=lambda note: (note.created, note.id)):
        if (first := holders.setdefault((note.store, note.scope.casefold()), note)) is not note:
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
