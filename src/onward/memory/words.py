"""Text as search terms. The index and every query pass through here, so no input is query syntax."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable

_GAPS = str.maketrans(dict.fromkeys("!\"$%&'()*,/:;<=>?@[\\]^`{|}~\x7f" + bytes(range(32)).decode(), " "))
# Scripts that put no space between words: Thai, Lao, Burmese, Khmer, kana, Han; and Hangul, which joins many.
_UNSPACED = (
    ("\u0e00", "\u0eff"),
    ("\u1000", "\u109f"),
    ("\u1780", "\u17ff"),
    ("\u3040", "\u9fff"),
    ("\uac00", "\ud7af"),
    ("\U00020000", "\U000323af"),
)
_PLAIN = {"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "Đ": "D", "ı": "i", "æ": "ae", "œ": "oe"}
_LONGEST = 64
_REMEMBERED = 200_000


class Vocabulary:
    """Each word's terms, worked out once. A word is whatever stands between white space."""

    def __init__(self) -> None:
        self._terms: dict[str, str] = {}
        self._stems: dict[str, str] = {}

    def learn(self, texts: Iterable[str]) -> None:
        """Prepare to `encode` these texts. Stemming many words at once is far cheaper."""
        if len(self._terms) > _REMEMBERED:
            self._terms, self._stems = {}, {}
        words: set[str] = set()
        for text in texts:
            words.update(text.split())
        new = {word: forms(word) for word in words.difference(self._terms)}
        stem = self.stems({form for each in new.values() for form in each}).__getitem__
        self._terms.update({word: ",".join(map(stem, each)) for word, each in new.items()})

    def encode(self, text: str) -> str:
        """`text` with each word replaced by its terms: commas within a word, one space between words."""
        return " ".join(map(self._terms.__getitem__, text.split()))

    def stems(self, words: set[str]) -> dict[str, str]:
        """A table that has the term for each of these `forms`."""
        new = words.difference(self._stems)
        english = [word for word in new if word.isascii() and word.isalpha()]
        self._stems.update(zip(new, new, strict=True))
        if english:
            self._stems.update(zip(english, _porter(english), strict=True))
        return self._stems


def forms(word: str) -> list[str]:
    """The parts of a word in lower case and, where it has several, the whole.

    So `getUser`, `get_user` and `GET-USER` are all get, user and getuser, and `v3.11.2` is 3.11 and 3.11.2.
    """
    if word.isascii() and word.isalpha() and word[1:].islower():
        return [word.lower()[:_LONGEST]]
    found: list[str] = []
    if not word.isascii():
        word, found = _unspaced(_unaccented(word))
    for run in word.replace("'s", "").replace("n't", "").translate(_GAPS).split():
        found += _run_forms(run) if "+" not in run and "#" not in run else _signed_forms(run)
    return [form[:_LONGEST] for form in found]


def _signed_forms(run: str) -> list[str]:
    if run.rstrip(".").lower() in ("c++", "g++", "c#", "f#"):
        return [run.rstrip(".").lower()]
    return [form for piece in run.replace("#", "+").split("+") for form in _run_forms(piece)]


def _run_forms(run: str) -> list[str]:
    numbers = run.strip(".-_").lstrip("vV").split(".")
    if len(numbers) > 1 and all(map(str.isdecimal, numbers)):
        return [".".join(numbers[:count]) for count in range(2, min(len(numbers), 6) + 1)]
    found, wholes = [], []
    for name in run.split("."):
        pieces = name.replace("-", " ").replace("_", " ").split()
        parts = [part.casefold() for piece in pieces for part in _humps(piece)]
        wholes += ["".join(parts)] if parts else []
        found += parts + (wholes[-1:] if len(parts) > 1 else [])
    if len(wholes) > 1:
        found.append(".".join(wholes))
        if version := any(whole[0].isdecimal() for whole in wholes) and re.search(r"(?<!\d)\d+(\.\d+)+", run):
            found += _run_forms(version[0])
    return found


def _humps(piece: str) -> list[str]:
    if piece[1:] == piece[1:].lower() or piece.removesuffix("s").isupper():
        return [piece.removesuffix("s") if piece[:-1].isupper() and len(piece) > 2 else piece]
    return re.split(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", piece)


def _unaccented(word: str) -> str:
    from unicodedata import category, normalize

    kept = [
        _PLAIN.get(letter, letter) if letter.isascii() or category(letter)[0] in "LMN" else " "
        for letter in normalize("NFKD", word.replace("’", "'"))
        if not "\u0300" <= letter <= "\u036f"
    ]
    return normalize("NFC", "".join(kept))


def _unspaced(word: str) -> tuple[str, list[str]]:
    """The word less its characters in such scripts, and those singly and in pairs, so any substring matches."""
    rest, found, previous = [], [], ""
    for letter in word:
        if letter >= "\u0e00" and any(first <= letter <= last for first, last in _UNSPACED):
            found += [previous + letter, letter] if previous else [letter]
            previous, letter = letter, " "
        else:
            previous = ""
        rest.append(letter)
    return "".join(rest), found


def _porter(words: list[str]) -> list[str]:
    """SQLite's stemmer, which it offers only as part of a table."""
    database = sqlite3.connect(":memory:")
    try:
        database.execute(
            "CREATE VIRTUAL TABLE t USING fts5(w, tokenize='porter ascii', content='', columnsize=0)"
        )
        database.execute("CREATE VIRTUAL TABLE v USING fts5vocab(t, instance)")
        database.execute("INSERT INTO t(rowid, w) VALUES (1, ?)", (" ".join(words),))
        return [stem for (stem,) in database.execute("SELECT term FROM v ORDER BY offset")]
    finally:
        database.close()
