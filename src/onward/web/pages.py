"""What each page shows. A page is a function of the query, and has a template of its name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from onward.audit.reading import Overview
from onward.base.errors import OnwardError
from onward.memory.catalog import Catalog
from onward.memory.stores import JOURNAL
from onward.project import activity, attempts, auditing, browsing, dependencies, reading, reporting
from onward.project.archives import archives
from onward.project.evolution import snapshots
from onward.project.glance import OPEN, REVIEW, Card, Glance, Tally
from onward.project.inbox import inbox as inbox_items
from onward.project.recalling import KINDS, NOTE_KINDS
from onward.project.tracing import read_traces
from onward.web import figures
from onward.web.layout import draw

T = TypeVar("T")
Shown = dict[str, Any]
ROWS = 50
CARDS = 12
_GRAPH = 30
_RUNS = 10


class Request(NamedTuple):
    """`live` is off in an export, which shows nothing but the plan's own files."""

    project: Glance
    query: Mapping[str, str]
    live: bool = True

    def get(self, name: str) -> str:
        return self.query.get(name, "").strip()

    def paged(self, items: Sequence[T], size: int = ROWS, *, usual: int = 0) -> Paged:
        """The page that was asked for, or else the one that holds the item at `usual`."""
        asked, last = self.get("page")[:9], max(-(-len(items) // size), 1)
        usual = usual // size + 1
        number = min(max(int(asked), 1), last) if asked.isdecimal() else usual
        start = (number - 1) * size
        return Paged(items[start : start + size], number, usual, last, start, len(items))


class Paged(NamedTuple):
    rows: Sequence[Any]
    number: int
    usual: int  # the page that an address without a number leads to
    last: int
    start: int
    total: int


def inbox(request: Request) -> Shown:
    project = request.project
    items, recent = inbox_items(project), project.activity
    audit, audit_error = _audit(project, limit=1)
    is_audited = audit and audit.enabled and audit.total.turns
    return {
        "items": request.paged(items),
        "upcoming": reading.next_task(project),
        "spent": audit.total if audit and is_audited else recent.total(),
        "coverage": audit.coverage if audit and is_audited else None,
        "audit_error": audit_error,
        "events": recent.events("work", limit=6),
    }


def plan(request: Request) -> Shown:
    project = request.project
    active = [tally for tally in project.tallies.values() if not tally.milestone.retired]
    retired = [tally for tally in project.tallies.values() if tally.milestone.retired]
    return {
        "milestones": request.paged(
            retired[::-1] if request.get("show") == "retired" else _open_first(active)
        ),
        "active": len(active),
        "retired": len(retired),
        "stages": project.plan().outlook("stages"),
        "candidates": project.plan().outlook("candidates"),
    }


def milestone(request: Request) -> Shown:
    project = request.project
    tally = _tally(request, request.get("id"))
    name, said = tally.milestone.id, dict(tally.milestone.fields)
    for label in tally.milestone.fields:  # "acceptance and verification" is there as "acceptance" too
        if " and " in label and said.get(label.split(" and ")[0]) == said[label]:
            del said[label]
    return {
        "tally": tally,
        "fields": {
            label: said[label] for label in sorted(said, key=lambda label: label != "goal") if said[label]
        },
        "cards": request.paged(project.find(milestone=name)),
        "events": [activity.described(name, record) for record in project.evidence(name).records[-ROWS:]],
    }


def board(request: Request) -> Shown:
    project, words = request.project, request.get("q")
    only = _chosen_milestone(request)
    milestones = [
        tally
        for tally in ([_tally(request, only)] if only else project.tallies.values())
        if (tally.standing == REVIEW or tally.milestone.id in project.reviews) and not words
    ]
    return {"columns": project.board(words=words, milestone=only), "milestones": milestones, "room": CARDS}


def tasks(request: Request) -> Shown:
    found = request.project.find(
        words=request.get("q"), milestone=_chosen_milestone(request), standing=request.get("standing")
    )
    return {"cards": request.paged(found)}


def graph(request: Request) -> Shown:
    """All active tasks if they are few, else their milestones; or one milestone; or one task's surroundings."""
    project, paged, focus = request.project, None, ""
    active = [] if request.get("milestone") else [card for card in project.cards if not card.retired]
    if request.get("task"):
        focus = project.plan().task(request.get("task")).id
        part = dependencies.around_task(project, focus, steps=3)
    elif len(active) <= _GRAPH or active[0].milestone == active[-1].milestone:
        named = _chosen_milestone(request)
        cards = project.find(milestone=named) if named else active
        paged = request.paged(cards, _GRAPH, usual=_first_open(cards))
        part = dependencies.of_tasks(project, paged.rows)
    else:
        tallies = [tally for tally in project.tallies.values() if not tally.milestone.retired]
        paged = request.paged(_open_first(tallies), _GRAPH)
        part = dependencies.of_milestones(project, paged.rows)
    return {
        "part": part,
        "drawing": draw(list(part.nodes), part.edges),
        "paged": paged,
        "focus": focus,
        "is_collapsed": bool(paged and paged.rows and isinstance(paged.rows[0], Tally)),
    }


def task(request: Request) -> Shown:
    project = request.project
    detail = reporting.show(project, request.get("id"))
    name = detail.task.id
    shown: Shown = {
        "detail": detail,
        "card": project.by_id[name],
        "command": reading.next_command(detail.task),
        "attempts": attempts.attempts(detail.evidence),
    }
    try:
        shown["brief"] = detail.brief and browsing.document(project, detail.brief)
    except OnwardError as error:
        shown["brief_error"] = error
    evidence = project.evidence(name)
    shown["outputs"] = attempts.outputs(project, name, evidence)
    shown["notes"] = browsing.notes_about(project, name)
    if detail.task.proof in ("proven", "waived"):
        shown["patches"] = attempts.proven_change(project, evidence)
    return shown


def memory(request: Request) -> Shown:
    project, words, wanted = request.project, request.get("q"), request.get("freshness")
    kind, past = request.get("kind"), bool(request.get("past"))
    shown: Shown = {"kinds": KINDS if words else NOTE_KINDS[1:], "states": browsing.FRESHNESS}
    if words:
        hits = browsing.search(project, words, kind=kind, past=past)
        paged = request.paged([hit for hit in hits if wanted in ("", hit.freshness)], ROWS // 2)
        return shown | {"paged": paged, "hits": [(hit, browsing.task_at(project, hit)) for hit in paged.rows]}
    catalog = Catalog(project.bank)
    paged = request.paged(browsing.note_paths(catalog, kind=kind, past=past, state=wanted))
    return shown | {"paged": paged, "notes": browsing.listed(catalog, paged.rows)}


def note(request: Request) -> Shown:
    return {"opened": browsing.open_note(request.project, request.get("id"), request.get("store"))}


def library(request: Request) -> Shown:
    project = request.project
    return {
        "documents": browsing.standing_documents(project),
        "traces": request.paged(read_traces(project)[0][::-1]),
    }


def history(request: Request) -> Shown:
    project = request.project
    retired = [tally for tally in project.tallies.values() if tally.milestone.retired]
    return {
        "milestones": request.paged(retired[::-1]),
        "journal": project.bank.read(JOURNAL) and project.bank.path(JOURNAL),
        "archives": archives(project),
        "snapshots": snapshots(project)[::-1],
    }


def document(request: Request) -> Shown:
    path = request.get("path")
    text = browsing.document(request.project, path)
    return {"path": path, "text": text, "is_markdown": path.lower().endswith(browsing.MARKDOWN)}


def timeline(request: Request) -> Shown:
    recent, kind = request.project.activity.of(request.get("of")), request.get("kind")
    paged = request.paged(range(recent.count(kind)))
    return {
        "paged": paged,
        "events": recent.events(kind, skip=paged.start, limit=ROWS),
        "kinds": activity.KINDS,
        "spent": recent.total(),
        "charts": figures.charts(recent.by_day()),
        "runs": recent.runs(_RUNS),
    }


def audit(request: Request) -> Shown:
    project, run = request.project, request.get("run")
    found, error = _audit(project, task=request.get("of"), limit=ROWS)
    return {
        "audit": found,
        "audit_error": error,
        "charts": figures.charts(found.by_day) if found else {},
        "events": auditing.events(project, run=run, limit=4 * ROWS) if found and run else [],
    }


PAGES: dict[str, Callable[[Request], Shown]] = {
    page.__name__: page
    for section in (
        (inbox, plan, milestone, board, tasks, task, graph),
        (memory, note, library, history, document, timeline, audit),
    )
    for page in section
}


def _tally(request: Request, name: str) -> Tally:
    project = request.project
    if name in project.tallies:
        return project.tallies[name]
    found = project.plan().milestone(name or "with no ID")
    return project.tallies.get(found.id) or Tally(found, Counter())


def _chosen_milestone(request: Request) -> str:
    return request.get("milestone") and _tally(request, request.get("milestone")).milestone.id


def _open_first(tallies: list[Tally]) -> list[Tally]:
    return sorted(tallies, key=lambda tally: tally.standing == REVIEW)


def _first_open(cards: Sequence[Card]) -> int:
    return next((at for at, card in enumerate(cards) if card.standing in OPEN), 0)


def _audit(project: Glance, *, task: str = "", limit: int) -> tuple[Overview | None, OnwardError | None]:
    """A damaged trail is named, and takes nothing else with it."""
    try:
        return auditing.overview(project, task=task, limit=limit), None
    except OnwardError as error:
        return None, error
