"""What a note may hold, and where else its text may belong."""

from __future__ import annotations

from onward.base.errors import OnwardError, UsageError, did_you_mean
from onward.base.secrets import find_secrets
from onward.memory.notes import KINDS, Note

MAX_CHARACTERS = 50_000
LONG = 4000  # a note longer than this is more than one fact

_WORK = ("todo", "fixme", "to do:", "we need to ", "we still need", "need to ", "remember to ", "next step")
_NEWS = ("added ", "fixed ", "released ", "bumped ", "implemented ", "shipped ", "i added ", "i fixed ")
_ORDERS = ("always ", "never ", "from now on", "you must ", "you should ", "please ")
_REASONS = (" because ", " since ", " so ")


def require_fit(note: Note) -> None:
    """Refuse what cannot be a note."""
    if note.kind not in KINDS:
        message = f"{note.kind} is not a kind of note.{did_you_mean(note.kind, KINDS)}"
        raise UsageError(message, f"use one of {', '.join(KINDS)}")
    if not note.text.strip():
        raise UsageError("the note is empty", "give the fact to keep")
    if note.check and note.kind != "requirement":
        raise UsageError("only a requirement carries a check", "add --kind requirement")
    lists = (note.tags, note.paths, note.links, note.sources, note.signatures)
    require_safe(note.text, note.title, note.scope, note.check, *(item for items in lists for item in items))


def require_safe(*texts: str) -> None:
    """Refuse text that should not be kept in any file."""
    whole = "\n".join(texts)
    if len(whole) > MAX_CHARACTERS:
        message = f"the text is longer than {MAX_CHARACTERS:,} characters"
        raise OnwardError(
            "too-long", message, "keep one fact a note, and cite the document that has the rest"
        )
    if "\0" in whole:
        raise UsageError("the text is binary", "pass UTF-8 text")
    for secret in find_secrets(whole):
        message = f"the text holds what looks like a secret ({secret.kind}), so nothing was written"
        raise OnwardError("secret", message, "say where the secret is kept, not what it is")


def advice(note: Note) -> list[str]:
    """Hints only: the note is kept all the same."""
    text, found = note.text.lower().lstrip("#-* "), []
    if note.kind == "fact" and text.startswith(_WORK):
        found.append('This reads as work to do, which belongs in a task: onward add "TITLE"')
    elif note.kind == "fact" and text.startswith(_NEWS) and not any(word in text for word in _REASONS):
        found.append(
            "This reads as a record of a change, which belongs in the changelog or a commit message."
        )
    elif note.kind == "fact" and text.startswith(_ORDERS):
        found.append(
            "This reads as a standing order, and a fact is shown only when it is recalled. "
            "If the user gave it, it belongs in AGENTS.md or in a note with --kind directive."
        )
    if len(note.text) > LONG:
        found.append("This is long for one fact. Short notes are found more surely.")
    return found
