"""Keeping a new note."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from onward.base import clock
from onward.base.errors import OnwardError, UsageError
from onward.base.text import clip, one_line, shell_word
from onward.memory import likeness, lookup, usage
from onward.memory.advice import advice, require_fit
from onward.memory.catalog import Catalog
from onward.memory.notes import Note, new_id, read_note, render
from onward.memory.stores import Store, store
from onward.project.workspace import Workspace

if TYPE_CHECKING:
    from onward.base.change import Change

_SIMILAR = 3


class Remembered(NamedTuple):
    """`similar` are active notes that say nearly the same. `advice` says where else the text may belong."""

    note: Note
    similar: list[Note]
    advice: list[str]


def remember(
    project: Workspace,
    text: str,
    *,
    kind: str | None = None,
    title: str = "",
    cite: Sequence[str] = (),
    supersedes: str | None = None,
    reason: str = "",
    private: bool = False,
    user: bool = False,
    tags: Sequence[str] = (),
    links: Sequence[str] = (),
    sources: Sequence[str] = (),
    scope: str = "",
    paths: Sequence[str] = (),
    check: str = "",
    signatures: Sequence[str] = (),
) -> Remembered:
    """Write one fact to a new file. A successor inherits what is not given anew, except citations."""
    catalog = Catalog(project.bank)
    old = lookup.named(catalog, supersedes) if supersedes else None
    place = _place(old, private=private, user=user)
    kind = (
        kind or (old.kind if old else "lesson" if signatures else "requirement" if check else "fact")
    ).lower()
    parent = old if old and old.kind == kind else Note("", "")
    note = Note(
        id="",
        text=text.removeprefix("\ufeff").replace("\r\n", "\n").strip(),
        kind=kind,
        title=one_line(title),
        scope=one_line(scope) or parent.scope,
        tags=_distinct(tag.strip().lstrip("#") for each in _listed(tags) for tag in each.split(","))
        or parent.tags,
        paths=_distinct(_listed(paths)) or parent.paths,
        links=_references(catalog, _listed(links), place),
        sources=_references(catalog, _listed(sources), place),
        check=check.strip() or parent.check,
        signatures=_distinct(_listed(signatures)) or parent.signatures,
    )
    require_fit(note)
    if "*" in scope or ("/" in scope and os.path.exists(os.path.join(project.root, scope))):
        message = f"a note's scope is its subject, such as `storage`, and {clip(scope, 80)} names files"
        raise UsageError(message, "give files with --path")
    if cite:
        from onward.memory import citing

        if place == "user":
            raise UsageError("a user-level note belongs to no repository, so it cites none", "use --private")
        note = note._replace(anchors=citing.cite(project.root, _listed(cite), project.start_folder))
    similar = [each for each in likeness.similar(catalog, note.text) if not old or each.path != old.path]
    return Remembered(keep(project, note, place, old, reason), similar[:_SIMILAR], advice(note))


def keep(project: Workspace, note: Note, place: str, old: Note | None = None, reason: str = "") -> Note:
    """Give a note an ID and write it, together with the end of the note that it supersedes."""
    with opened(project, place) as (home, change):
        while change.read(file := home.file(name := new_id(note.title or note.text))) is not None:
            pass
        if old:
            from onward.project.revising import withdraw

            withdraw(home, change, old, reason, successor=name)
        require_free_scope(project, note._replace(store=place), old)
        text = render(note._replace(created=clock.now(), supersedes=[old.id] if old else ()))
        change.write(file, text)
    kept = read_note(home, file, text)[0]
    usage.touch(project.bank, [kept.path], times=0)
    return kept


@contextmanager
def opened(project: Workspace, place: str) -> Iterator[tuple[Store, Change]]:
    """Lock one store. The edits made inside land together."""
    project.settings()  # a bank of a newer format is not written to
    home = store(project.bank, place, create=True)
    with home.bank.change() as change:
        yield home, change


def require_free_scope(project: Workspace, note: Note, leaving: Note | None = None) -> None:
    """A scope has one active decision. One that others cannot see does not bind the project."""
    if note.kind != "decision" or not note.scope:
        return
    for other in lookup.active(Catalog(project.bank), "decision"):
        binds = other.store == note.store or (note.store, other.store) == ("private", "project")
        if (
            binds
            and other.scope.casefold() == note.scope.casefold()
            and not (leaving and leaving.path == other.path)
        ):
            message = f"the scope {other.scope} already has a decision, {other.id}: {other.title}"
            raise OnwardError(
                "scope-taken", message, f"replace it with --supersedes {other.id}, or narrow the scope"
            )


def _place(old: Note | None, *, private: bool, user: bool) -> str:
    if private and user:
        raise UsageError("a note is either private to this project or user-level", "give one of the two")
    asked = "private" if private else "user" if user else None
    if old and asked not in (None, old.store):
        message = f"{old.id} is a {old.store} note, so its successor must be one too"
        raise OnwardError(
            "other-store", message, f"keep the new note alone, then `onward note retire {shell_word(old.id)}`"
        )
    return asked or (old.store if old else "project")


def _references(catalog: Catalog, names: Sequence[str], place: str) -> list[str]:
    """The names, with notes' in full. The checkout never names a note that is kept outside it."""
    references = []
    for name in _distinct(names):
        found = lookup.matching(catalog, name)
        if found and place == "project" and all(note.store != "project" for note in found):
            message = f"{name} is a {found[0].store} note, which a shared note cannot name"
            raise OnwardError("other-store", message, "leave it out, or add --private")
        references.append(found[0].id if len(found) == 1 else name)
    return references


def _listed(items: Sequence[str]) -> Sequence[str]:
    return [items] if isinstance(items, str) else items


def _distinct(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, items))))
