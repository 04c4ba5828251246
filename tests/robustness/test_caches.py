"""A damaged cache changes no answer."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from robustness.doors import doors
from robustness.world import watched


def foreign_database():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE files(a); INSERT INTO files VALUES (1); PRAGMA user_version = 1")
        return database.serialize()


DAMAGE = {
    "truncated": lambda data: data[: len(data) // 2],
    "garbage": lambda data: data[:4096] + b"\xff\x00{" * 4096,
    "another database": lambda data: foreign_database(),
}


def test_each_reader_answers_the_same_when_all_that_it_keeps_is_damaged(grown):
    def answer(door):
        return re.sub(r"M\d\d\.\w+|[\da-f]{12,}|[\d.]+", "0", door())  # new IDs, ranks and times differ

    def note_use(event, arguments):
        if event in ("open", "sqlite3.connect") and re.search(r"/\.cache/|/hooks/", str(arguments[0])):
            used.add(Path(arguments[0]))

    kinds, wrong = set(), []
    for name, door in doors(grown).items():
        used = set()
        with watched(note_use):
            expected = answer(door)
        kept = {file: file.read_bytes() for file in used if file.is_file() and file.name != "stamp"}
        kinds |= {file.name for file in kept}
        for kind, damage in DAMAGE.items() if kept else ():
            for file, data in kept.items():
                file.write_bytes(damage(data))
            if (found := answer(door)) != expected:
                wrong.append((name, kind, found[:300]))
    assert not wrong, "\n".join(map(str, wrong))
    assert {file.name for file in grown.root.glob("onward/.cache/*/*.sqlite3")} <= kinds


def test_a_damaged_journal_stops_nothing(world):
    for data in (b'[["', b"\xff\x00", b"{}", b"7", b"[[1, 2]]", b"[" * 100_000):
        for name in ("journal", "journal.draft"):
            (next(world.root.glob("onward/.cache/*/")) / name).write_bytes(data)
        world.do("status")
