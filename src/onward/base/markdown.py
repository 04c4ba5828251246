"""Markdown as lines, with the headings and fences that a real parser finds in them."""

import io
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import pyromark

BOM = "\ufeff"
ROW_STARTS = ("|", " |", "  |", "   |")
_TICKS = re.compile("`+")


class Heading(NamedTuple):
    at: int
    level: int
    title: str
    end: int  # the next heading of this level or above


class Fence(NamedTuple):
    at: int
    end: int  # one past its last line
    tag: str
    closed: bool


class Document:
    """Positions are zero-based indexes into `lines`, which keep their line ends."""

    def __init__(self, text: str) -> None:
        self.bom = BOM if text.startswith(BOM) else ""
        self.lines = io.StringIO(text.removeprefix(BOM), newline="").readlines()
        first = self.lines[0] if self.lines else ""
        self.newline = first[len(first.rstrip("\r\n")) :] or "\n"

    def __str__(self) -> str:
        return self.bom + "".join(self.lines)

    def replaced(self, start: int, end: int, text: str) -> str:
        """The document with lines `start` to `end` replaced by `text`, in the document's own line ends.

        `text` is empty or ends in a line break. A document without a final line break stays without.
        """
        before, new = "".join(self.lines[:start]), text.replace("\n", self.newline)
        if new and end >= len(self.lines) and self.lines and self.lines[-1][-1] not in "\r\n":
            new = (self.newline if start >= len(self.lines) else "") + new.removesuffix(self.newline)
        return self.bom + before + new + "".join(self.lines[end:])

    def with_block(self, at: int, text: str) -> str:
        """The document with `text` inserted at `at`, set off by blank lines."""
        lead = "\n" if at and self.lines[at - 1].strip() else ""
        trail = "\n" if at < len(self.lines) and self.lines[at].strip() else ""
        return self.replaced(at, at, lead + text + trail)

    def section(self, title: str) -> Heading | None:
        return next((found for found in self.headings if found.title.lower() == title.lower()), None)

    def unfenced(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, str]]:
        numbered, fenced = enumerate(self.lines[start:end], start), self._fenced_lines
        return ((at, line) for at, line in numbered if at not in fenced) if fenced else numbered

    def prose(self, start: int = 0, end: int | None = None) -> list[tuple[int, str]]:
        """`unfenced`, with only the first row of each table."""
        numbers, fenced = self._outside_tables, self._fenced_lines
        chosen = numbers[bisect_left(numbers, start) : None if end is None else bisect_left(numbers, end)]
        return [(at, self.lines[at]) for at in chosen if at not in fenced]

    @property
    def headings(self) -> list[Heading]:
        return self._outline[0]

    @property
    def fences(self) -> list[Fence]:
        return self._outline[1]

    @cached_property
    def _fenced_lines(self) -> set[int]:
        return {at for fence in self.fences for at in range(fence.at, fence.end)}

    @cached_property
    def _outside_tables(self) -> list[int]:
        lines = self.lines
        return [at for at, line in enumerate(lines) if line[0] != "|" or not at or lines[at - 1][0] != "|"]

    @cached_property
    def _outline(self) -> tuple[list[Heading], list[Fence]]:
        # Table rows hold neither headings nor fences and are most of a bank, so the parser skips them.
        numbers = list(self._outside_tables)
        shown = [self.lines[at].rstrip("\r\n").encode() + b"\n" for at in numbers]
        starts = [0, *accumulate(map(len, shown))]
        numbers.append(len(self.lines))
        titles: list[tuple[int, int, list[str]]] = []
        fences: list[Fence] = []
        words: list[str] = []
        events: Any = pyromark.events_with_range(b"".join(shown).decode())
        for event, span in events:
            if not isinstance(event, dict):
                words.append(" ")
            elif "Text" in event or "Code" in event:
                words.extend(event.values())
            elif isinstance(tag := event.get("Start"), dict):
                at = numbers[bisect_right(starts, span["start"]) - 1]
                if "Heading" in tag:
                    words = []
                    titles.append((at, int(tag["Heading"]["level"][1]), words))
                elif isinstance(block := tag.get("CodeBlock"), dict):
                    end = numbers[bisect_right(starts, span["end"] - 1)]
                    fences.append(Fence(at, end, block["Fenced"], self._closes(at, end)))
            elif isinstance(tag := event.get("End"), dict) and "Heading" in tag:
                words = []
        return self._nest(titles), fences

    def _closes(self, at: int, end: int) -> bool:
        opening = re.search("`{3,}|~{3,}", self.lines[at])
        return bool(opening and end - at > 1 and self.lines[end - 1].strip("> \t").startswith(opening[0]))

    def _nest(self, titles: list[tuple[int, int, list[str]]]) -> list[Heading]:
        headings, ends = [], [len(self.lines)] * 7
        for at, level, words in reversed(titles):
            headings.append(Heading(at, level, "".join(words).strip(), ends[level]))
            ends[level:] = [at] * (7 - level)
        return headings[::-1]


class Span(NamedTuple):
    start: int
    end: int
    code: str


def code_spans(text: str) -> list[Span]:
    """The inline code of one line, with its place in characters."""
    if "`" not in text:
        return []
    runs = [match.span() for match in _TICKS.finditer(text)]
    closers: list[int | None] = [None] * len(runs)
    latest: dict[int, int] = {}
    for number in reversed(range(len(runs))):
        length = runs[number][1] - runs[number][0]
        closers[number], latest[length] = latest.get(length), number
    spans, number = [], 0
    while number < len(runs):
        closer = closers[number]
        if closer is not None:
            code = text[runs[number][1] : runs[closer][0]]
            padded = code[0] == code[-1] == " " and code.strip()
            spans.append(Span(runs[number][0], runs[closer][1], code[1:-1] if padded else code))
        number = (closer or number) + 1
    return spans


def as_code(text: str) -> str:
    """One line of `text` as inline code, whatever backticks it holds."""
    ticks = "`" * (_longest_ticks(text) + 1)
    pad = " " if text[:1] in "` " or text[-1:] in "` " else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def as_fence(text: str, tag: str = "") -> str:
    """`text` in a fence longer than any inside it."""
    ticks = "`" * max(_longest_ticks(text) + 1, 3)
    newline = "" if text.endswith(("\n", "\r")) else "\n"
    return f"{ticks}{tag}\n{text}{newline}{ticks}\n"


def _longest_ticks(text: str) -> int:
    return max(map(len, _TICKS.findall(text)), default=0)
