"""Recognising credentials that have an obvious shape."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

MASK = "[masked]"

# Each kind has cues, one of which is in every match, and a pattern. Most text has no cue, and then nothing is
# compiled. Where a pattern has a group, only that group is the secret.
_SHAPES = {
    "private key": (
        "-----begin",
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:[^-]|-(?!----))*(?:-----END[A-Z ]*-----)?",
    ),
    "cloud key": (
        "akia asia aiza",
        r"\b(?:(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{35})",
    ),
    "access token": (
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox npm_ hf_ pypi-",
        r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_|hf_|pypi-)(?=[\w-]{0,99}\d)[\w-]{20,}",
    ),
    "API key": (
        "sk- k_live_ k_test_",
        r"\b(?:sk-(?=[\w-]{0,99}\d)[\w-]{20,}|[sr]k_(?:live|test)_\w{16,})",
    ),
    "web token": (
        ".eyj",
        r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    ),
    "password in a URL": (
        "://",
        r"://[^\s/:@]{0,100}:(?![$<{*\[]|pass(?:word)?@)([^\s/@]{3,200})@",
    ),
    "authorization header": (
        "bearer authorization:",
        r"(?i)\b(?:bearer|authorization: *(?:basic|token)) +((?=\S{0,99}[\d=])[\w.+/=~-]{16,})",
    ),
    "assigned secret": (
        "passw secret token api",
        r"(?i)(?:pass(?:word|wd)|secret(?:_access)?(?:_key)?|token|api[_-]?key)['\"]? *[=:] *['\"]?"
        r"((?![$<{/.])(?=[^\s'\"]{0,99}\d)(?=[^\s'\"]{0,99}[a-z])[^\s'\"`,;()\[\]]{8,})(?![^\s'\"`,;)\]])",
    ),
}


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


def find_secrets(text: str) -> Iterator[Secret]:
    folded = text.lower()
    for kind, (cues, shape) in _SHAPES.items():
        if not text.isascii() or any(cue in folded for cue in cues.split()):
            for match in re.finditer(shape, text):
                yield Secret(kind, *match.span(match.re.groups))


def mask(text: str) -> str:
    pieces, position = [], 0
    for secret in sorted(find_secrets(text), key=lambda secret: secret.start):
        if secret.start >= position:
            pieces += [text[position : secret.start], MASK]
        position = max(position, secret.end)
    return "".join(pieces) + text[position:]
