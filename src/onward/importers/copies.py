"""Copies of a host's own memory files. A file gives one note, the same from a hook or from `import`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from zlib import crc32

from onward.bank.layout import Bank
from onward.base.change import Change
from onward.base.errors import OnwardError
from onward.base.files import read_text
from onward.importers.harvest import TAG, Entry, Harvest, plain, text_of, with_fields
from onward.memory import journal
from onward.memory.notes import Note, read_note, render, slug
from onward.memory.stores import Store, store
from onward.project.remembering import opened
from onward.project.workspace import Workspace

_INDEX_ENTRY = r"\s*([-*] +)?\**\[[^\]]*\]\([^)]*\.md\)"


def copy_of(name: str, text: str, harvest: Harvest | None = None, place: str = "") -> Note | None:
    """The note for `HOST-memory/FILE.md`, unless the file holds no fact. Remarks go to `harvest`."""
    harvest, (format, _, file) = harvest or Harvest(""), name.partition("/")
    fields, body = harvest.front_matter(place, harvest.masked(place, plain(text)))
    if isinstance(fields.get("metadata"), dict):
        fields = fields.pop("metadata") | fields
    kind, title, description = (text_of(fields.pop(key, "")) for key in ("type", "name", "description"))
    is_index = file.lower() == "memory.md"  # older versions keep the facts there too
    if not (description or (fact_lines(body) if is_index else body)):
        return None
    return Note(
        "/".join([format, *map(_as_id, file.rpartition(".")[0].split("/"))]),
        with_fields(body or description, fields),
        kind="lesson" if kind.lower() == "feedback" else "fact",
        title=title,
        path=place,
        description=description,
        tags=[*filter(None, [kind.lower()]), TAG],
        aliases=[title] if title else [],
        sources=[f"{format} {file}"],
    )


def fact_lines(text: str) -> list[str]:
    """The lines that say something, less headings and an index of other files with its quoted preamble."""
    lines = [line.strip() for line in text.split("\n") if re.search(r"\w", line)]
    others = [line for line in lines if not re.match(_INDEX_ENTRY, line)]
    return [line for line in others if not line.startswith(("#", ">") if others != lines else "#")]


def holder(bank: Bank, copy: Note) -> Note | None:
    """The note that has this copy's wording already, whether it is private or shared, active or not."""
    for home in (store(bank, "private"), store(bank, "project")):
        for file in _files(home, copy):
            with suppress(OnwardError):
                if not (text := read_text(home.bank.root, file)):
                    continue
                note, wanted = (read_note(home, file, each)[0] for each in (text, render(copy)))
                if (note.text, note.description) == (wanted.text, wanted.description):
                    return note
    return None


def keep_copy(project: Workspace, copy: Note) -> None:
    """Hold a private copy in place of an earlier one, unless its wording is held already."""
    with opened(project, "private") as (home, change):
        if not holder(project.bank, copy):
            _write(home, change, copy)


def stage_copies(change: Change, home: Store, harvest: Harvest, bank: Bank) -> Iterator[Entry]:
    """Write the copies that `home` lacks. A private one follows its original and, while in force, may become shared."""
    for copy in harvest.copies:
        held, name = holder(bank, copy), copy.id.partition("/")[2]
        is_here = any(change.read(file) is not None for file in _files(home, copy))
        is_settled = held and (held.store in ("project", home.name) or not held.is_active)
        if is_settled or (is_here and home.name == "project"):
            yield Entry(name, "note", copy.path, None, f"was imported before, as {copy.id}")
        else:
            _write(home, change, copy)
            yield Entry(name, "note", copy.path, home.shown(home.file(copy.id)))


def drop_private_twins(project: Workspace, harvest: Harvest) -> None:
    """Remove the private copies of what is now shared."""
    shared = store(project.bank, "project")
    with opened(project, "private") as (home, change):
        for copy in harvest.copies:
            if read_text(project.root, shared.file(copy.id)) == render(copy):
                _remove(home, change, copy, "It became a shared note.")


def _write(home: Store, change: Change, copy: Note) -> None:
    _remove(home, change, copy, "The original was rewritten.", home.file(copy.id))
    change.write(home.file(copy.id), render(copy))


def _remove(home: Store, change: Change, copy: Note, reason: str, replacement: str = "") -> None:
    """Wording that `copy` lacks goes to the journal."""
    for file in _files(home, copy):
        if (old := change.read(file)) is None:
            continue
        if read_note(home, file, old)[0].text not in copy.text:
            journal.record(
                home.bank,
                change,
                source=file,
                heading=copy.id,
                old=old,
                reason=reason,
                replacement=replacement,
            )
        change.write(file, None)


def _files(home: Store, copy: Note) -> list[str]:
    return [home.file(copy.id), home.file(copy.id, dormant=True)]


def _as_id(name: str) -> str:
    """A name that is not plain gets a checksum, to stay distinct."""
    if re.fullmatch(r"\w[\w-]{0,78}", name):
        return name
    return f"{slug(name, 60) or 'memory'}_{crc32(ascii(name).encode()):08x}"
