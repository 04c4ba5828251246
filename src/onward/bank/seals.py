"""Freezing a document. Its last line is then a digest of the rest, so that a later edit shows."""

from __future__ import annotations

import re
from hashlib import sha256

from onward.base.markdown import BOM, Document

_SEAL = re.compile(r"(?m)^<!-- frozen: ([0-9a-f]{16}) -->")


def sealed(text: str) -> str:
    document = Document(text)
    return document.with_block(len(document.lines), f"<!-- frozen: {_digest(text)} -->\n")


def seal_state(text: str) -> str | None:
    """`frozen`, `edited`, or None for a document that was never sealed."""
    if not (seal := _SEAL.search(text)):
        return None
    return "frozen" if seal[1] == _digest(text[: seal.start()] + text[seal.end() :]) else "edited"


def _digest(text: str) -> str:
    """Line ends and spacing are left out, since git and editors change them."""
    return sha256(" ".join(text.removeprefix(BOM).split()).encode()).hexdigest()[:16]
