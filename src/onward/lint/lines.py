"""Citations of a line, as in `cart.py:12`, that the code has moved away from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from onward.base import syntax
from onward.lint.page import Mention, Page
from onward.lint.past import NUMBER
from onward.lint.repository import Repository, Suspicion, has_word, stripped_lines

_NAME = r"`([A-Za-z_][\w.:]*)(?:\(\))?`"
_MAX_CONTEXT = 3  # lines on each side that may tell two equal lines apart


def moved_lines(
    repository: Repository, page: Page, mention: Mention, path: str, cited: re.Match[str]
) -> Iterator[Suspicion]:
    """What was meant is known from the commit that wrote the citing line, or from a name beside it."""
    if not (lines := repository.lines(path)):
        return
    start, end = int(cited["start"]), int(cited["end"] or cited["start"])
    beside = re.search(_NAME + r"[\s(,:—–-]*(?:(?:is|at|in|see|defined|lives) )*$", mention.before)
    beside = beside or re.match(r"[\s(:—–-]*" + _NAME, mention.after)
    name = beside[1] if beside else ""
    word = re.split("[.:]", name)[-1]
    if word and has_word("\n".join(lines[max(start - 1, 0) : end]), word):
        return
    named = syntax.named(repository.definitions(path), name) if name else []
    place = _meant(repository, page, mention, path, cited)
    if named and not any(place and each.start <= place[0] <= each.end for each in named):
        if any(each.start <= end and start <= each.end for each in named):
            return
        # A line that was a call of the name, not its definition, is followed as any other.
        if not (place and has_word(lines[place[0] - 1], word)):
            place = (named[0].line, named[0].end) if len(named) == 1 else None
    if place == (start, end):
        return
    if place:
        new = mention.text[: cited.start("start")] + str(place[0])
        if cited["end"]:
            new += mention.text[cited.end("start") : cited.start("end")] + str(place[1])
        new += mention.text[cited.end("end" if cited["end"] else "start") :]
        problem = page.problem(
            "moved-line", mention.line, f"{mention.text} is now {new}", "run `onward lint --fix`"
        )
        yield Suspicion(problem, mend=(mention.text, new))
    elif named or end > len(lines):
        reason = f"{name} is not there" if named else f"the file has {len(lines)} lines"
        fix = "cite the right line, or a name such as path::function"
        yield Suspicion(page.problem("moved-line", mention.line, f"{mention.text} is wrong: {reason}", fix))


def whole_citations(texts: Iterable[str]) -> str:
    """A pattern for any of these citations, but not for a part of a longer one."""
    return rf"(?<![\w/.-])({'|'.join(map(re.escape, texts))})(?!\d|[:–-]L?\d)"


def _meant(
    repository: Repository, page: Page, mention: Mention, path: str, cited: re.Match[str]
) -> tuple[int, int] | None:
    """Where the lines are now that had these numbers when they were written."""
    past, now, line = repository.past, repository.lines(path), page.lines[mention.line - 1]
    wordings = past.wordings(page, mention.line)
    commit, _ = next(wordings, ("", ""))
    if not commit or not (found := re.search(whole_citations([mention.text]), line)):
        return None
    first = len(NUMBER.findall(line, 0, found.start() + cited.start("start")))

    def span(wording: str) -> tuple[int, int]:
        numbers = NUMBER.findall(wording)
        return int(numbers[first][:9]), int(numbers[first + bool(cited["end"])][:9])

    place = _followed(stripped_lines(past.text(commit, path)), now, *span(line))
    if place != span(line) and (earlier := next(wordings, None)):
        # A correction may have been committed before the code that called for it.
        later = stripped_lines(past.text_after(commit, path)) or now
        if _followed(stripped_lines(past.text(earlier[0], path)), later, *span(earlier[1])) == span(line):
            return _followed(later, now, *span(line))
    return place


def _followed(old: list[str], new: list[str], start: int, end: int) -> tuple[int, int] | None:
    if not 0 < start <= end <= len(old):
        return None
    if old[start - 1 : end] == new[start - 1 : end]:
        return start, end
    first, last = _found(old, new, start - 1), _found(old, new, end - 1)
    return (first + 1, last + 1) if first is not None and last is not None and first <= last else None


def _found(old: list[str], new: list[str], at: int) -> int | None:
    """The one place in `new` that has the line, with as few of its neighbours as settle it."""
    places = [number for number, line in enumerate(new) if line == old[at]]
    offsets = [sign * step for step in range(1, _MAX_CONTEXT + 1) for sign in (-1, 1)]
    for offset in [offset for offset in offsets if 0 <= at + offset < len(old)]:
        if len(places) == 1 and old.count(old[at]) == 1:
            break
        places = [each for each in places if new[each + offset : each + offset + 1] == [old[at + offset]]]
    return places[0] if len(places) == 1 else None
