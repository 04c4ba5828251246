"""The clauses of a task's Notes cell, such as ``Depends on: M01.1; Check: `make test` ``."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.base.globs import choices_in
from onward.base.markdown import as_code, code_spans
from onward.base.text import one_line


class Kind(NamedTuple):
    """`labels[0]` is the one that Onward writes. `form` is `ids`, `code`, `paths` or `text`."""

    form: str
    labels: tuple[str, ...]


KINDS = {
    "after": Kind("ids", ("Depends on", "Dependencies", "Dependency", "Blocked by", "Depends", "Deps")),
    "check": Kind("code", ("Check", "Checks")),
    "scope": Kind("paths", ("Scope",)),
    "blocked": Kind("text", ("Blocked",)),
    "reason": Kind("text", ("Reason",)),
    "successor": Kind("text", ("Successor",)),
    "tests": Kind("paths", ("Changes tests",)),
    "signoff": Kind("text", ("Sign-off",)),
    "rounds": Kind("text", ("Rounds",)),
    "metric": Kind("code", ("Metric",)),
    "threshold": Kind("text", ("Threshold",)),
    "consumes": Kind("paths", ("Consumes",)),
    "produces": Kind("paths", ("Produces",)),
    "tier": Kind("text", ("Tier",)),
    "requirement": Kind("paths", ("Requirement",)),
    "source": Kind("text", ("Source",)),
    "note": Kind("text", ("Note",)),
}

MAX_PATHS, MAX_PATH_CHARACTERS = 200, 1000
PATH_LIMITS = f"a clause lists at most {MAX_PATHS} paths, of at most {MAX_PATH_CHARACTERS:,} characters each"

_PATHS = {key for key, kind in KINDS.items() if kind.form == "paths"}
_GAPS = str.maketrans("", "", " \xa0_-")
_KEYS = {label.lower().translate(_GAPS): key for key, kind in KINDS.items() for label in kind.labels}
_LABELS = "|".join(label.replace("-", " ") for kind in KINDS.values() for label in kind.labels)
_LABELS = _LABELS.replace(" ", "[ \xa0_-]{0,2}")
_LABEL = re.compile(
    rf"(?<![\w-])[*_]{{0,2}}(?:({_LABELS})[*_]{{0,2}}(?:\s?[:：]|\s[-–—=](?=\s\0))[*_]{{0,2}}(?:\s|(?![*_/]))"
    r"|(depends\son|blocked\sby|successor)\s"
    # These are prose too, as in "After: 3 s", so they count only before an ID.
    r"|(?:after|requires|needs|depends? (?:up)?on):\s?(?=(?-i:[A-Z])\d\d\b))",
    re.IGNORECASE,
)
_END = re.compile(r"[;；]|<br ?/?>", re.IGNORECASE)
_SENTENCE_END = re.compile(r"\.(\s|$)")
_HIDDEN = "\0"  # stands for each character of inline code, where no clause starts or ends


class Clause(NamedTuple):
    key: str
    start: int
    end: int
    value: str


@lru_cache(256)
def key_of(label: str) -> str | None:
    return _KEYS.get(label.lower().translate(_GAPS))


def is_too_much(key: str, items: Sequence[str]) -> bool:
    """Paths are matched against one another and against every changed file, so their number is bounded."""
    return key in _PATHS and (
        sum(map(choices_in, items)) > MAX_PATHS or any(len(item) > MAX_PATH_CHARACTERS for item in items)
    )


def clauses(notes: str) -> list[Clause]:
    """Each clause, in order. One ends at `;`, at the next clause or, for dependencies, with its sentence."""
    masked = _mask(notes)
    labels = [match for match in _LABEL.finditer(masked) if _opens_clause(masked, match)]
    found = []
    for match, limit in zip(labels, [*(label.start() for label in labels[1:]), len(notes)], strict=False):
        key = key_of(match[1] or match[2] or "") or "after"
        end = stop.start() if (stop := _END.search(masked, match.end(), limit)) else limit
        if key == "after" and (stop := _SENTENCE_END.search(masked, match.end(), end)):
            end = stop.start()
        value = notes[match.end() : end].rstrip(" ,\t")
        found.append(Clause(key, match.start(), match.end() + len(value), value.strip()))
    return found


def values(key: str, value: str) -> list[str]:
    """What one clause says. A `code` clause that has no inline code says nothing."""
    form, spans = KINDS[key].form, code_spans(value)
    if form == "text":
        whole = len(spans) == 1 and spans[0].end - spans[0].start == len(value)
        return [spans[0].code if whole else value]
    listed, position = [], 0
    for span in spans:  # the list ends where prose begins
        if value[position : span.start].strip(" ,&") not in ("", "and", "then"):
            break
        listed.append(span.code.strip())
        position = span.end
    if not listed and form == "paths":
        items = [item.strip().strip("\"'“”") for item in value.rstrip(".").split(",")]
        listed = items if all(len(item.split()) == 1 for item in items) else []
    return [item for item in listed if item]


def written(key: str, items: Sequence[str]) -> str:
    """A clause that `values` reads back as `items`."""
    kind = KINDS[key]
    if is_too_much(key, items):
        raise OnwardError("bad-text", PATH_LIMITS, "name their folders, or use a glob")
    if kind.form == "ids":
        body = ", ".join(items)
    elif kind.form == "text":
        text = one_line(" ".join(items))
        body = as_code(text) if "`" in text or _END.search(text) or _LABEL.search(text + " ") else text
    else:
        body = ", ".join(map(as_code, items))
    return f"{kind.labels[0]}: {body}"


def with_clause(notes: str, key: str, items: Sequence[str]) -> str:
    """`notes` with the `key` clause set to `items`, or removed if there are none. All else stays."""
    old = [clause for clause in clauses(notes) if clause.key == key]
    new = written(key, items) if items else ""
    if new and not old:
        joint = " " if notes.endswith((";", ".")) and not clauses(notes) else "; "
        if "`" in _mask(notes):  # a stray backtick would pair with the new clause's first
            return f"{new}; {notes}"
        return notes.removesuffix(";" if joint == "; " else "") + joint + new if notes else new
    for clause in reversed(old):
        before, after = notes[: clause.start], notes[_own_end(notes, clause) :]
        if new and clause is old[0]:
            notes = before + new + after
        elif after.strip(" .;"):
            notes = before + after.lstrip(" .;,")
        else:
            notes = before.rstrip(" ;,")
    return notes


def _own_end(notes: str, clause: Clause) -> int:
    """Where the clause's list ends. Prose that follows a list of code is not the clause's to replace."""
    count = len(values(clause.key, clause.value))
    spans = code_spans(clause.value)
    if KINDS[clause.key].form in ("code", "paths") and 0 < count <= len(spans):
        return clause.end - len(clause.value) + spans[count - 1].end
    return clause.end


def _mask(notes: str) -> str:
    pieces, position = [], 0
    for span in code_spans(notes):
        pieces += [notes[position : span.start], _HIDDEN * (span.end - span.start)]
        position = span.end
    return "".join(pieces) + notes[position:]


def _opens_clause(masked: str, match: re.Match[str]) -> bool:
    """A label counts at the start of a sentence, so that "a sanity check: ..." is prose."""
    before = masked[max(match.start() - 8, 0) : match.start()].rstrip()
    at_start = not before or before[-1] in f".;,!?。；>{_HIDDEN}"
    return at_start or bool(match[1] and (match[1][0].isupper() or key_of(match[1]) == "after"))
