"""Lessons from failures: offered when a check recovers, and shown when its failure returns."""

from __future__ import annotations

import shlex

from onward.base.text import clip, one_line
from onward.memory import lookup, usage
from onward.memory.anchors import freshness
from onward.memory.catalog import Catalog
from onward.memory.notes import Note
from onward.project.workspace import Workspace
from onward.proof.output import failed_tests

_SHOWN, _OFFERED, _LENGTH = 3, 2, 500


def answering(catalog: Catalog, signature: str, output: str) -> list[Note]:
    """The lessons about a failed run, or about any test that failed in it."""
    found = (note for each in (signature, *failed_tests(output)) for note in lookup.answering(catalog, each))
    return list({note.id: note for note in found}.values())


def lessons_for(project: Workspace, signature: str, output: str = "") -> list[str]:
    """Lines to print under a failure."""
    found = answering(Catalog(project.bank), signature, output) if signature else []
    lines = []
    for note in found[:_SHOWN]:
        state, changes = freshness(project.root, note.anchors, note.disputed)
        doubt = f" [stale: {clip(changes[0], 200)}]" if state == "stale" else ""
        lines.append(f"Lesson {note.id}{doubt}: {clip(one_line(note.text), _LENGTH)}")
    usage.touch(project.bank, [note.path for note in found[:_SHOWN]])
    return lines + [f"and {len(found) - _SHOWN} older lessons"] * (len(found) > _SHOWN)


def offer(project: Workspace, task: str) -> list[str]:
    """Lines that offer to keep a lesson for the task's latest failures that have since passed and have none."""
    passed: set[str] = set()
    failures: dict[str, str] = {}
    for record in reversed(project.evidence(task).all("check")):
        command, signature = str(record.get("command")), str(record.get("signature") or "")
        if record.get("outcome") == "passed":
            passed.add(command)
        elif command in passed and signature.isalnum() and record.get("outcome") != "changed-tree":
            failures.setdefault(signature, str(record.get("error") or command))
    if not failures or not offers_enabled(project):
        return []
    lines, catalog = [], Catalog(project.bank)
    kept = {signature: answering(catalog, signature, error) for signature, error in failures.items()}
    if any(task in note.sources for notes in kept.values() for note in notes):
        return []  # one cause often fails in several ways, and this task has left its lesson
    unanswered = dict(_gist(signature, error) for signature, error in failures.items() if not kept[signature])
    for signature, line in list(unanswered.items())[:_OFFERED]:
        lines += [
            f"This failure is fixed: {clip(one_line(line), 160)}",
            f'  If it could return: onward remember "CAUSE AND FIX" --failure {signature} --source {shlex.quote(task)}',
        ]
    return lines


def _gist(signature: str, error: str) -> tuple[str, str]:
    """A failure's signature and its clearest line: a failed test's if it names one, else the whole run's."""
    lines = error.split("\n")
    named = ((each, line) for line in lines for each in failed_tests(line))
    return next(named, (signature, max(lines, key=len)))  # short lines are bits of a diff, or tallies


def offers_enabled(project: Workspace) -> bool:
    return bool(project.settings().table("lessons", offer=True)["offer"])
