"""Three-way merging of a bank's documents: by section, then table, row and cell."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable

from onward.bank.milestones import specs
from onward.bank.names import status_file
from onward.bank.status import Row, StatusReader
from onward.bank.tables import cells, tables, with_cell
from onward.base.markdown import Document
from onward.base.system import program

Parts = dict[tuple[str, int], str]  # (name, occurrence): text, in order
Merge = Callable[[str, str, str], str]


class Merger:
    """Merges one file. After `merge`, `conflicts` counts the disagreements left in markers."""

    def __init__(self, path: str) -> None:
        self.path, self.conflicts = path, 0
        named = status_file(path.rpartition("/")[2])
        self._milestone = named[1] if named else None

    def merge(self, base: str, ours: str, theirs: str) -> str:
        """A side that lacks the file is "". The result has our line ends, unless only they changed them."""
        if (plain := _one_sided(base, ours, theirs)) is not None:
            return plain
        if self.path.endswith(".jsonl"):
            have = Counter(ours.splitlines())
            return "".join(f"{line}\n" for line in [*ours.splitlines(), *_beyond(theirs.splitlines(), have)])
        documents = [Document(text) for text in (base, ours, theirs)]
        styles = [(each.bom, each.newline) for each in documents]
        bom, newline = styles[2] if styles[0] == styles[1] and base else styles[1]
        texts = ["".join(line.rstrip("\r\n") + "\n" for line in each.lines) for each in documents]
        if not (ours and theirs) or self._are_two_things(*texts):
            merged = self._conflict(*texts[1:])  # deleted on one side, or two things under one name
        else:
            merged = self._parts(_sections, self._section, texts, joint="\n")
        return bom + merged.replace("\n", newline)

    def _are_two_things(self, base: str, ours: str, theirs: str) -> bool:
        """Both sides made the file, or one side renumbered its milestone and gave the ID to another."""
        if ours.partition("\n")[0] == theirs.partition("\n")[0]:
            return False
        if not (base and self._milestone):
            return not base
        sides = (self._tasks(Document(text)) for text in (base, ours, theirs))
        old, mine, other = ({row.id for row in side.values()} for side in sides)
        return bool(old) and not (old & mine and old & other)

    def _section(self, base: str, ours: str, theirs: str) -> str:
        return self._parts(_blocks, self._block, [base, ours, theirs])

    def _block(self, base: str, ours: str, theirs: str) -> str:
        if ours.lstrip().startswith("|") and not self._has_moved_twins(base, ours, theirs):
            return self._parts(self._rows, self._row, [base, ours, theirs])
        return self._lines(base, ours, theirs)

    def _has_moved_twins(self, *tables: str) -> bool:
        """Rows of one name and no ID are told apart by their order, which adding or deleting one upsets."""
        base, ours, theirs = (Counter(self._names(table)) for table in tables)
        return any(count > 1 and not count == ours[name] == theirs[name] for name, count in base.items())

    def _row(self, base: str, ours: str, theirs: str) -> str:
        sides = [cells(line) for line in (base, ours, theirs)]
        if not base or len({len(side) for side in sides}) > 1:
            return ours if sides[1] == sides[2] else self._conflict(ours, theirs)
        both = [ours, theirs]
        for column, (old, mine, other) in enumerate(zip(*sides, strict=True)):
            if (agreed := _one_sided(old, mine, other)) is not None and mine != other:
                both = [with_cell(line, column, agreed) for line in both]
        return both[0] if cells(both[0]) == cells(both[1]) else self._conflict(*both)

    def _parts(self, split: Callable[[str], Parts], deeper: Merge, texts: list[str], joint: str = "") -> str:
        base, ours, theirs = map(split, texts)
        order = _order(base, ours, theirs)
        if order is None:
            return self._lines(*texts)
        merged = []
        for key in order:
            old, mine, other = (side.get(key, "") for side in (base, ours, theirs))
            text = _one_sided(old, mine, other)
            if text is None:
                text = deeper(old, mine, other) if mine and other else self._conflict(mine, other)
            merged += [text] if text else []
        return joint.join(merged)

    def _tasks(self, document: Document) -> dict[int, Row]:
        rows = StatusReader(document, self.path, self._milestone).rows() if self._milestone else ()
        return {row.line - 1: row for row in rows}

    def _names(self, table: str) -> Iterable[str]:
        tasks = self._tasks(document := Document(table))
        for at, line in enumerate(document.lines):
            if at not in tasks:
                yield _row_name(line)
            elif tasks[at].id.partition(".")[2] not in line:
                yield tasks[at].title

    def _rows(self, table: str) -> Parts:
        document = Document(table)
        tasks = {at: row.id for at, row in self._tasks(document).items()}
        return _keyed((tasks.get(at) or _row_name(line), line) for at, line in enumerate(document.lines))

    def _lines(self, base: str, ours: str, theirs: str) -> str:
        """Git's own merge, for prose."""
        with tempfile.TemporaryDirectory() as folder:
            for name, text in (("ours", ours), ("base", base), ("theirs", theirs)):
                with open(os.path.join(folder, name), "wb") as file:
                    file.write(text.encode())
            command = [program("git"), "merge-file", "--stdout", "ours", "base", "theirs"]
            done = subprocess.run(command, cwd=folder, capture_output=True)
        if not 0 <= done.returncode <= 127:  # the number of conflicts, or else an error
            return self._conflict(ours, theirs)
        self.conflicts += done.returncode
        return done.stdout.decode()

    def _conflict(self, ours: str, theirs: str) -> str:
        self.conflicts += 1
        return f"<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\n"


def _one_sided(base: str, ours: str, theirs: str) -> str | None:
    """The result, if the sides agree or only one changed anything."""
    return theirs if ours == base else ours if theirs in (base, ours) else None


def _beyond(lines: list[str], have: Counter[str]) -> Iterable[str]:
    for line in lines:
        have[line] -= 1
        if have[line] < 0:
            yield line


def _order(base: Parts, ours: Parts, theirs: Parts) -> list[tuple[str, int]] | None:
    """Every key, each addition after what it followed. None if the sides reordered differently."""
    shared = base.keys() & ours.keys() & theirs.keys()
    old, mine, other = ([key for key in side if key in shared] for side in (base, ours, theirs))
    if old != mine != other != old:
        return None
    spine, rest = (ours, theirs) if other in (old, mine) else (theirs, ours)
    before: dict[tuple[str, int] | None, list[tuple[str, int]]] = {}
    following = None
    for key in reversed(rest):
        if key in spine:
            following = key
        else:
            before.setdefault(following, []).append(key)
    return [each for key in [*spine, None] for each in [*reversed(before.get(key, [])), key] if each]


def _sections(text: str) -> Parts:
    """Split before each heading of level 2, without the blank line that sets a section off."""
    document = Document(text)
    names = {heading.at: heading.title for heading in document.headings if heading.level == 2}
    names = {0: ""} | names | {spec.at: spec.id for spec in specs(document)}
    starts = sorted(names)
    ranges = zip(starts, [*starts[1:], len(document.lines)], strict=True)
    pieces = ((names[start], "".join(document.lines[start:end])) for start, end in ranges)
    return _keyed((name, piece[:-1] if piece.endswith("\n\n") else piece) for name, piece in pieces)


def _blocks(section: str) -> Parts:
    """Tables, and the prose between them."""
    document, pieces, position = Document(section), [], 0
    for table in tables(document):
        between = "".join(document.lines[position : table.at])
        pieces += [
            ("prose", between),
            ("|".join(["", *table.header]), "".join(document.lines[table.at : table.end])),
        ]
        position = table.end
    return _keyed([*pieces, ("end", "".join(document.lines[position:]))])


def _row_name(line: str) -> str:
    return re.sub(r"^[-:]+$", "-", cells(line)[0])


def _keyed(pieces: Iterable[tuple[str, str]]) -> Parts:
    seen: Counter[str] = Counter()
    parts = {}
    for name, text in pieces:
        seen[name] += 1
        parts[name, seen[name]] = text
    return parts
