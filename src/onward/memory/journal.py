"""The knowledge journal: wording that was replaced or withdrawn, with the reason. It only grows."""

from __future__ import annotations

import os

from onward.bank.history import with_journal_link
from onward.bank.layout import HISTORY_INDEX, Bank
from onward.base import clock
from onward.base.change import Change
from onward.base.markdown import as_code, as_fence
from onward.base.secrets import mask
from onward.base.text import clip, one_line
from onward.memory.stores import JOURNAL

_OPENING = (
    "# Knowledge journal\n\nWording that was replaced or withdrawn, oldest first. None of it is current.\n"
)


def record(
    bank: Bank,
    change: Change,
    *,
    source: str,
    heading: str,
    old: str,
    reason: str = "",
    evidence: str = "",
    replacement: str = "",
) -> None:
    """Add an entry. `source` and `replacement` are paths from `bank.root`."""
    path = bank.path(JOURNAL)
    text = change.read(path) or _OPENING
    title = base = f"## {clock.now()} {clip(one_line(mask(heading)), 100)}"
    number = 1
    while title in text:
        title = f"{base} ({(number := number + 1)})"
    fields = {
        "Source": f"{as_code(source)}, {one_line(mask(heading))}",
        "Reason": one_line(mask(reason)) or "None given.",
        "Evidence": one_line(mask(evidence)),
        "Replacement": _link(replacement, path) if replacement else "None.",
    }
    listed = "".join(f"- **{label}.** {said}\n" for label, said in fields.items() if said)
    entry = "\n" * (not text.endswith("\n")) + f"\n{title}\n\n{listed}\n{as_fence(mask(old), 'markdown')}"
    change.write(path, text + _ended_as(text, entry))
    index = change.read(bank.path(HISTORY_INDEX))
    if index:
        change.write(bank.path(HISTORY_INDEX), with_journal_link(index))


def _link(target: str, journal: str) -> str:
    href = os.path.relpath(target, os.path.dirname(journal)).replace(os.sep, "/")
    return f"[{as_code(target)}](<{href}>)"


def _ended_as(text: str, addition: str) -> str:
    return addition.replace("\r\n", "\n").replace("\n", "\r\n" if "\r\n" in text[:500] else "\n")
