"""Notes, their links and traces as text."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from onward.base.text import clip, counted, first_lines, indent, labelled, shell_word, some
from onward.views import View

if TYPE_CHECKING:
    from onward.memory.excerpts import Excerpt
    from onward.memory.notes import Note
    from onward.project.linking import Links, Node, Shown
    from onward.project.remembering import Remembered
    from onward.project.revising import Dispute
    from onward.project.tidying import Tidied
    from onward.project.tracing import Traced

_TEXT, _EXCERPT, _ROWS, _EXCERPTS = 6000, 1500, 20, 5
_RELATIONS = {  # as seen from the source, and from the target
    "links": ("Links to", "Linked from"),
    "cites": ("Cites", "Cited by"),
    "covers": ("Covers", "Covered by"),
    "supersedes": ("Supersedes", "Superseded by"),
    "superseded-by": ("Superseded by", "Supersedes"),
    "came-from": ("Came from", "Source of"),
    "requires": ("Requires", "Required by"),
    "mentions": ("Mentions", "Mentioned in"),
}


def remembered_view(kept: Remembered) -> View:
    note = kept.note
    lines = [f"Kept the {_sort(note)} {note.id} in {note.path}"]
    lines += [f"It supersedes {name}." for name in note.supersedes]
    lines += [f"Cites: {_citations(note)}"] * bool(note.anchors)
    lines += [f"Nearly the same as {each.id}: {each.title}" for each in kept.similar]
    if kept.similar:
        lines.append(f"If one is enough: onward note retire {shell_word(kept.similar[0].id)}")
    return [*lines, *kept.advice, "Next: onward brief"]


def changed_view(verb: str, note: Note) -> View:
    cited = f"Cites: {_citations(note)}" if note.anchors and note.is_active else ""
    return [f"{verb} {note.id}: {note.title}", cited, "Next: onward brief"]


def note_view(shown: Shown) -> View:
    note = shown.note
    state = shown.freshness if note.is_active else "dormant" if note.status == "active" else note.status
    facts = {
        "Superseded by": note.superseded_by,
        "Changed": some([clip(change, 300) for change in shown.changes]),
        "Cites": _citations(note),
        "Scope": note.scope,
        "Paths": some(note.paths),
        "Check": note.check,
        "Tags": some(note.tags, _ROWS),
        "Sources": some(note.sources),
        "Confirmed": note.confirmed,
    }
    if note.superseded_by:
        following = f"onward show {shell_word(note.superseded_by)}"
    elif note.dormant:
        following = f"onward note reactivate {shell_word(note.id)}"
    else:
        following = (
            f"onward note dispute {shell_word(note.id)}"
            if state == "stale"
            else f"onward show {shell_word(note.id)} --links"
        )
    lines = [f"{label}: {clip(text, 1500)}" for label, text in facts.items() if text]
    return [f"{note.id} [{_sort(note)}, {state}] {note.path}", *lines, _body(note), f"Next: {following}"]


def dispute_view(dispute: Dispute) -> View:
    note = dispute.note
    sources = sorted(dispute.sources, key=lambda excerpt: not excerpt.change)
    lines = [f"The note {note.id} says:", _body(note), *first_lines(list(map(_excerpt, sources)), _EXCERPTS)]
    if not sources:
        lines.append("It cites no source.")
    if note.disputed:
        lines.append(f"Disputed: {clip(note.disputed, 500)}")
    if note.disputed or any(excerpt.change for excerpt in sources):
        lines.append("The source wins until someone decides.")
    return [
        *lines,
        f'Next: onward note confirm {shell_word(note.id)}, or supersede it with "TEXT", or retire it',
    ]


def links_view(links: Links) -> View:
    groups: dict[str, dict[Node, None]] = {}
    for edge in links.outgoing:
        groups.setdefault(_RELATIONS[edge.relation][0], {})[edge.target] = None
    for edge in links.incoming:
        groups.setdefault(_RELATIONS[edge.relation][1], {})[edge.source] = None
    lines = [_named(links.subject)]
    for label, nodes in groups.items():
        lines.append(labelled(label, list(map(_named, nodes)), _ROWS))
    return [*lines, "" if groups else "It has no links.", "Next: onward show ID"]


def trace_view(traced: Traced, *, whole: bool = False) -> View:
    trace = traced.trace
    lines = [
        f"{trace.id} [{trace.status}, {trace.spent} of {counted(trace.iterations, 'iteration')}] {trace.title}"
    ]
    if whole:
        lines += [f"File: {trace.path}", f"Patterns: {', '.join(trace.patterns)}" if trace.patterns else ""]
        lines += [f"  ({counted(len(trace.steps) - _ROWS, 'earlier step')})"] * (len(trace.steps) > _ROWS)
    for step in trace.steps[-_ROWS if whole else -1 :]:
        lines.append(f"  {step.name}{f' ({step.mark})' if step.mark else ''}: {clip(step.text, 200)}")
    missing = f"To close, it needs {'; '.join(traced.missing)}." if traced.missing else ""
    return [*lines, missing, f"Next: {traced.next}"]


def tidy_view(tidied: Tidied) -> View:
    findings, names = tidied.findings, some([note.id for note in tidied.dormant])
    counts = ", ".join(f"{count} {rule}" for rule, count in Counter(each.rule for each in findings).items())
    lines = [f"Findings: {counts}" if findings else "Nothing needs a decision."]
    lines += first_lines([f"{clip(str(each), 300)} [{each.rule}]\n  {each.fix}" for each in findings], _ROWS)
    if names and not tidied.applied:
        return [*lines, f"Would move to the dormant store: {names}", "Next: onward tidy --apply"]
    if names:
        lines.append(f"Moved to the dormant store: {names}. `onward note reactivate ID` brings one back.")
    return [*lines, "Next: onward inbox" if findings else "Next: onward brief"]


def _sort(note: Note) -> str:
    return note.kind if note.store == "project" else f"{note.store} {note.kind}"


def _citations(note: Note) -> str:
    return some(list(dict.fromkeys(map(str, note.anchors))))


def _body(note: Note) -> str:
    text = (
        note.text
        if note.title.rstrip("…") in " ".join(note.text[:1000].split())
        else f"{note.title}\n{note.text}"
    )
    return indent(clip(text, _TEXT)) + f"\nThe rest is in {note.path}." * (len(text) > _TEXT)


def _excerpt(excerpt: Excerpt) -> str:
    place = f" (at {excerpt.path}:{excerpt.line})" if excerpt.path else ""
    heading = f"{excerpt.change or f'{excerpt.citation} is unchanged'}{place}"
    text = clip(excerpt.diff or excerpt.text, _EXCERPT)
    return f"{heading}\n{indent(text)}" if text else heading


def _named(node: Node) -> str:
    status = "" if node.status in ("", "active") else f" [{node.status}]"
    return f"{node.kind} {clip(node.id, 200)}{status}" + (f": {clip(node.title, 100)}" if node.title else "")
