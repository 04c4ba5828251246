import random

import pytest
import yaml

from onward.bank.layout import Bank
from onward.memory import front
from onward.memory.anchors import Anchor
from onward.memory.notes import Note, read_note, render
from onward.memory.stores import Store

STORE = Store("project", Bank("/nowhere", "onward"))
CLEAN = "---\nkind: decision\nscope: storage\ntags: [db, speed]\n---\n# Use SQLite\n\nIt needs no server.\n"


def read(text):
    return read_note(STORE, "onward/notes/db/sqlite.md", text)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n\n" + CLEAN.replace("\n", "  \n").rstrip(),
        "# Use SQLite\n\n" + CLEAN.replace("# Use SQLite\n\n", ""),
        CLEAN.replace("kind: decision", "Type: Canonical-Decision"),
        CLEAN.replace("kind: decision", "# why\nKind :  'Decision'  # mine"),
        CLEAN.replace("kind: decision", "kind:decision"),
        CLEAN.replace("[db, speed]", "db, speed"),
        CLEAN.replace("[db, speed]", "\n- db\n- '#speed'"),
        CLEAN.replace("[db, speed]", "\n\t- db\n\n\t- speed"),
        CLEAN.replace("[db, speed]", "[\n  db,\n  speed,\n]"),
        CLEAN.replace("scope", "thesis: Cache: off\nscope"),
    ],
)
def test_a_note_reads_the_same_however_it_was_typed(text):
    note, problems = read(text)
    assert (note.id, note.kind, note.scope, note.title) == ("db/sqlite", "decision", "storage", "Use SQLite")
    assert note.tags == ("db", "speed") and note.text.endswith("It needs no server.") and not problems


@pytest.mark.parametrize(
    "text", ["Plain words.", "---\n\nPlain words.\n\n---\nMore.", "# Title\n---\nPlain words."]
)
def test_front_matter_is_optional(text):
    note, problems = read(text)
    assert (note.text, note.kind, note.line, problems) == (text, "fact", 1, [])


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("title: Cache: off", "not valid YAML"),
        ("paths: [a, b", "not valid YAML"),
        ("kind: decison", "Did you mean decision?"),
        ("status: maybe", "is none of"),
        ("check: [a, b]", "must be one value"),
        ("cites: [{hash: 3}]", "must list citations"),
        ("cites: " + "a.py," * 51, "more than 50"),
        ('title: "\\ud800"', "not valid YAML"),
        ('cites: "a\\u0000b"', "must list citations"),
        ("stray words", "not `key: value`"),
        ("links: " + "[" * 7900, "not valid YAML"),
        ("links: " + "[" * 90000, "not valid YAML"),
        ("links: [&a [x, x], &b [*a, *a], [*b, *b]]", "aliases are not read"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_entry_is_named_and_spoils_nothing_else(entry, said):
    note, (problem,) = read(f"---\nscope: storage\n{entry}\ntags: db\n---\nThe text.\n")
    assert (note.scope, note.tags, note.text) == ("storage", ("db",), "The text.")
    assert problem.line == 3 and said in problem.message


def test_binary_huge_and_unclosed_files_are_named():
    texts = ["a\0b", "word " * 300_000, "---\nkind: fact\nNo end.", "---\n" + "tags: a\n" * 90_000 + "---"]
    assert [read(text)[1][0].rule for text in texts] == ["binary-note", "huge-note", *["front-matter"] * 2]
    assert "No end." in read(texts[2])[0].text


def test_whatever_is_written_reads_back_and_is_yaml():
    chance = random.Random(1)
    pieces = [*"ab :#,-\"'\\[]{}\t\n*&|>%é漢🙂\u2028\x85~", "---", "null", "no", "1.0", "\n---\n"]

    def text():
        return "".join(chance.choices(pieces, k=chance.randrange(1, 6))).strip() or "x"

    for _ in range(400):
        anchor = Anchor("a.py", "f", hash="1-a-b", quote=text(), twins=(text(),))
        note = Note(
            "db/sqlite", text(), scope=text(), check=text(), paths=(text(), text()), anchors=(anchor,)
        )
        written = render(note)
        back, problems = read(written)
        assert not problems and back._replace(title="", path="", line=1) == note
        edited = front.edited(written, {"scope": note.check, "links": note.paths})
        assert read(edited)[0]._replace(line=back.line) == back._replace(scope=note.check, links=note.paths)
        assert yaml.safe_load(written[4:].partition("\n---\n")[0])["scope"] == note.scope


def test_an_edit_keeps_every_other_byte():
    text = "\ufeff# Title\r\n---\r\n# mine\r\nStatus: active\r\nodd: {a: 1}\r\ndisputed: >\r\n  why\r\n---\r\nText"
    changes = {"status": "retired", "disputed": None, "confirmations": 2}
    assert front.edited(text, changes) == text.replace("Status: active", "status: retired").replace(
        "disputed: >\r\n  why", "confirmations: 2"
    )
    assert front.edited("Text\n", {"status": "retired"}) == "---\nstatus: retired\n---\nText\n"


def test_real_memory_files_and_decision_records_are_notes(corpus):
    files = [*corpus.glob("claude-memory/**/*.md"), *corpus.glob("adr/**/*.md")]
    assert len(files) > 20
    for file in files:
        note, problems = read(file.read_text())
        assert note.title and note.text.splitlines()[0] == file.read_text().splitlines()[note.line - 1]
        assert not [problem for problem in problems if problem.severity == "error"]
