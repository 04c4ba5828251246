"""Verbs for context archives: dossiers that are written at a clean commit, checked, and frozen."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onward.bank.dossiers import (
    UNVERSIONED,
    Dossier,
    read_dossier,
    scaffold,
    with_index_row,
    without_empty_sections,
)
from onward.bank.layout import repository_root
from onward.bank.seals import seal_state, sealed
from onward.bank.specs import with_fields
from onward.base import git
from onward.base.errors import OnwardError, Problem, UsageError
from onward.base.globs import matcher
from onward.base.markdown import Document
from onward.base.text import one_line, some
from onward.code.files import project_files
from onward.index.scan import scan_folder
from onward.plan.rules import next_milestone_id
from onward.plan.topology import Survey, is_source, survey_of
from onward.project.coding import home_of
from onward.project.editing import single_lines
from onward.project.workspace import Workspace

_ARCHITECTURE = "memory-bank/architecture.md"
_OWN = ("memory-bank", "docs/archive-*.md", "docs/history", "evidence/*.jsonl", "notes/**/*.md", "evolution")


class Archive(NamedTuple):
    """`state` is draft, frozen, drifted or superseded. `changed` is what differs from the baseline."""

    id: str
    context: str
    path: str
    state: str
    changed: list[str]
    problems: list[Problem]


def survey(project: Workspace) -> Survey:
    """Whether the codebase is too broad to plan without archives. It needs no bank, and reads no source."""
    root = home_of(project)[0]
    located = ((path, os.path.join(root, path)) for path in project_files(root) if is_source(path))
    return survey_of({path: os.lstat(place).st_size for path, place in located if os.path.lexists(place)})


def archives(project: Workspace, name: str | None = None) -> list[Archive]:
    """Every dossier, or the one named, with its drift and what is wrong with it."""
    known = _dossiers(project)
    replaced = {name for each in known.values() if each.coverage == "verified" for name in each.supersedes}
    found = []
    for dossier in [_named(known, name)] if name else known.values():
        is_old, is_draft = dossier.id in replaced, dossier.coverage != "verified"
        changed = [] if is_old else _changed(project, dossier)
        state = "superseded" if is_old else "draft" if is_draft else "drifted" if changed else "frozen"
        problems = [
            each for each in _problems(project, dossier) if not is_old or each.rule == "frozen-edited"
        ]
        found.append(
            Archive(dossier.id, dossier.context, _path(project, dossier.id), state, changed, problems)
        )
    return found


def new_archive(
    project: Workspace,
    context: str = "",
    paths: Sequence[str] = (),
    *,
    lane: str | None = None,
    supersedes: str | None = None,
) -> Archive:
    """Scaffold a dossier at the present commit. A successor takes its context and paths from the old one."""
    with project.writing() as writer:
        known = _dossiers(project)
        old = _named(known, supersedes) if supersedes else Dossier("C", "", "", "verified", [], [], [])
        context, paths = one_line(context) or old.context, single_lines(paths, "path") or old.paths
        lane = (lane or old.id[0]).upper()
        if not context or not paths or not re.fullmatch("[A-Z]", lane):
            raise UsageError(
                "a dossier needs a title, a path and a one-letter lane", "see `onward archive new --help`"
            )
        if old.coverage != "verified":
            raise OnwardError(
                "not-frozen", f"{old.id} is still a draft", "edit it, or delete it and start again"
            )
        files = project_files(project.root)
        for pattern in paths:
            if not any(map(matcher([pattern]), files)):
                raise OnwardError("no-files", f"{pattern} matches no file", "see `onward archive survey`")
        identifier, baseline = next_milestone_id(set(known), lane), git.head(project.root)
        if not baseline and repository_root(project.root):
            raise OnwardError("dirty", "the repository has no commit to describe", "commit first")
        older = [old.id] if supersedes else []
        dossier = Dossier(identifier, context, baseline or UNVERSIONED, "partial", older, list(paths), [])
        if dirty := _changed(project, dossier):
            raise OnwardError(
                "dirty", f"the context has uncommitted changes: {some(dirty)}", "commit or stash them"
            )
        writer.change.write(_path(project, identifier), scaffold(dossier))
    return Archive(identifier, context, _path(project, identifier), "draft", [], [])


def freeze_archive(project: Workspace, name: str) -> Archive:
    """Mark a dossier as verified, seal it and list it in architecture.md."""
    with project.writing() as writer:
        (archive,) = archives(project, name)
        if archive.state != "draft":
            raise OnwardError(
                "frozen", f"{archive.id} is frozen", f"use `onward archive new --supersedes {archive.id}`"
            )
        for problem in archive.problems:
            raise OnwardError(problem.rule, str(problem), problem.fix, problems=archive.problems)
        if archive.changed:
            message = f"the context has changed since the baseline: {some(archive.changed)}"
            raise OnwardError(
                "drifted", message, "check the claims against the last commit, and make that the Baseline"
            )
        document = without_empty_sections(Document(writer.change.read(archive.path) or ""))
        first = next(heading.at for heading in document.headings if heading.level > 1)
        text = with_fields(document, 0, first, {"Coverage": "verified"})
        writer.change.write(archive.path, sealed(text))
        index = project.bank.path(_ARCHITECTURE)
        listed = Document(writer.change.read(index) or "# Architecture\n")
        writer.change.write(index, with_index_row(listed, read_dossier(archive.id, Document(text))))
    return archive._replace(state="frozen")


def _path(project: Workspace, identifier: str) -> str:
    return project.bank.path(f"docs/archive-{identifier}.md")


def _dossiers(project: Workspace) -> dict[str, Dossier]:
    listed = sorted(scan_folder(project.root, project.bank.path("docs"), (".md",)))
    names = [match[1] for path in listed if (match := re.search(r"/archive-([A-Z][0-9]{2,3})\.md$", path))]
    return {
        name: read_dossier(name, Document(project.bank.read(f"docs/archive-{name}.md") or ""))
        for name in names
    }


def _named(known: dict[str, Dossier], name: str) -> Dossier:
    if name.upper() not in known:
        raise OnwardError("unknown-archive", f"there is no archive {name}", "see `onward archive`")
    return known[name.upper()]


def _commit(project: Workspace, dossier: Dossier) -> str:
    """The baseline, if this clone has it."""
    is_hash = re.fullmatch("[0-9a-f]{7,64}", dossier.baseline)
    return (
        git.ask(project.root, "rev-parse", "-q", "--verify", dossier.baseline + "^{commit}")
        if is_hash
        else ""
    )


def _changed(project: Workspace, dossier: Dossier) -> list[str]:
    """The files of the context, and those cited as evidence, that differ from the baseline."""
    if not (commit := _commit(project, dossier)):
        return []
    inside = matcher(
        [*dossier.paths, *(each for claim in dossier.claims for each in claim.cited if each.strip("./"))]
    )
    bank = project.bank
    is_own = matcher([bank.folder] if bank.folder != bank.home else map(bank.path, _OWN))
    return [path for path in git.changed_files(project.root, commit) if inside(path) and not is_own(path)]


def _problems(project: Workspace, dossier: Dossier) -> Iterator[Problem]:
    path, commit = _path(project, dossier.id), _commit(project, dossier)
    if seal_state(project.bank.read(f"docs/archive-{dossier.id}.md") or "") == "edited":
        yield Problem(
            "frozen-edited", path, 1, "it was edited after it was frozen", "restore it; start a successor"
        )
    if not commit and dossier.baseline != UNVERSIONED:
        anew = (
            f"run `onward archive new --supersedes {dossier.id}`"
            if dossier.coverage == "verified"
            else "name a newer one"
        )
        fix = f"fetch that commit; if a squash or rebase dropped it, {anew}"
        yield Problem("unknown-baseline", path, 1, "its baseline is no commit of this clone", fix)
        return
    if not dossier.claims:
        yield Problem("no-evidence", path, 1, "its Evidence table is empty", "add a row for each main claim")
    files = (
        git.split(git.git(project.root, "ls-tree", "-r", "-z", "--name-only", commit))
        if commit
        else project_files(project.root)
    )
    exact = set(files)
    for claim in dossier.claims:
        named = [
            posixpath.normpath(f"{posixpath.dirname(path)}/{each}") if each[:3] == "../" else each
            for each in claim.cited
        ]
        absent = [
            each for each in named if each not in exact and not (each and any(map(matcher([each]), files)))
        ]
        # Inline code that is no path, such as a function's name, may stand beside one that is.
        wrong = absent if absent == named else [each for each in absent if re.fullmatch(r"\S+/\S+", each)]
        if wrong or not named:
            message = f"{some(wrong)} is not in the baseline" if wrong else "this claim cites no file"
            yield Problem(
                "missing-evidence", path, claim.line, message, "cite a path from the root, in backticks"
            )
