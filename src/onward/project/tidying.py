"""Looking after the notes as a whole."""

from __future__ import annotations

from typing import NamedTuple

from onward.base.errors import OnwardError, Problem
from onward.memory import lookup
from onward.memory.catalog import Catalog
from onward.memory.notes import Note
from onward.project.workspace import Workspace

_RESTFUL = ("orphaned-note", "unused-note")


class Tidied(NamedTuple):
    """`dormant` are the notes that were moved or, unless `applied`, would be. `findings` still stand."""

    findings: list[Problem]
    dormant: list[Note]
    applied: bool


def tidy(project: Workspace, *, apply: bool = False) -> Tidied:
    """Report on every store. `apply` only moves notes to the dormant store, and changes no text."""
    from onward.project.note_rules import unused

    catalog, findings = _findings(project)
    findings += unused(project, catalog)
    resting = _resting(catalog, findings)
    if not apply:
        return Tidied(findings, resting, False)
    moved, refusals = _put_away(project, resting)
    gone = {note.path for note in resting} - {problem.path for problem in refusals}
    return Tidied([problem for problem in findings if problem.path not in gone] + refusals, moved, True)


def inbox_items(project: Workspace) -> list[Problem]:
    """The findings about notes that only a person's or an agent's judgement can settle."""
    from onward.project.note_rules import pressing

    catalog, findings = _findings(project)
    resting = {note.path for note in _resting(catalog, findings)}
    return pressing(
        [each for each in findings if not (each.rule in _RESTFUL and each.path in resting)], catalog
    )


def requirement_checks(project: Workspace) -> list[tuple[str, str]]:
    """The ID and command of each active requirement in the checkout that carries a check."""
    catalog = Catalog(project.bank, shared=True)
    for problem in lookup.problems(catalog):
        for note in catalog.find("path = ? AND status = 'active'", problem.path):
            if note.kind == "requirement" or note.check or "\ncheck:" in note.text.lower():
                raise problem.refusal()  # a check that could not be read must not pass for none
    return sorted((note.id, note.check) for note in lookup.active(catalog, "requirement") if note.check)


def _findings(project: Workspace) -> tuple[Catalog, list[Problem]]:
    from onward.project.linking import Graph
    from onward.project.note_rules import integrity, upkeep

    catalog = (graph := Graph(project)).catalog
    return catalog, [*lookup.problems(catalog), *integrity(graph), *upkeep(project, catalog)]


def _resting(catalog: Catalog, findings: list[Problem]) -> list[Note]:
    from onward.project.note_rules import BINDING

    idle = lookup.at(catalog, {problem.path for problem in findings if problem.rule in _RESTFUL})
    return [note for note in idle if note.kind not in BINDING]


def _put_away(project: Workspace, notes: list[Note]) -> tuple[list[Note], list[Problem]]:
    from onward.project.remembering import opened
    from onward.project.revising import move

    moved, refusals = [], []
    for place in dict.fromkeys(note.store for note in notes):
        with opened(project, place) as (home, change):
            for note in (note for note in notes if note.store == place):
                try:
                    moved.append(move(home, change, note, dormant=True))
                except OnwardError as error:
                    refusals.append(error.problem(note.path, "warning"))
    return moved, refusals
