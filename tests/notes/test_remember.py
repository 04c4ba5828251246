import os
import subprocess

import pytest
from support import ONWARD

import onward
from onward import OnwardError
from onward.importers.copies import copy_of, keep_copy
from onward.memory.catalog import Catalog
from onward.project import handing, lessons, revising
from onward.project.remembering import remember
from onward.project.tidying import requirement_checks

JOURNAL = "onward/docs/history/knowledge.md"


@pytest.fixture
def project(repo):
    return onward.open(repo.root)


def refusal(verb, *arguments, **options):
    with pytest.raises(OnwardError) as caught:
        verb(*arguments, **options)
    return caught.value.code


def test_one_fact_is_one_new_file(repo):
    before = repo.files()
    note = repo.json("remember", "Prices are in cents", "--tag", "money,cart", "--path", "src/**")["note"]
    assert repo.files().keys() - before.keys() == {note["path"]} == {f"onward/notes/{note['id']}.md"}
    assert (note["tags"], note["paths"]) == (["money", "cart"], ["src/**"])
    again = repo.text("remember", "-", input="All prices are in cents.\n")
    assert f"Nearly the same as {note['id']}" in again and len(repo.files()) == len(before) + 2
    assert "Prices are in cents" in repo.text("show", note["id"][-5:])


def test_parallel_writers_lose_nothing_and_one_decision_wins(repo, project):
    commands = [["Same words"]] * 3 + [[f"Use {n}", "--kind", "decision", "--scope", "db"] for n in range(3)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    running = [subprocess.Popen([ONWARD, "remember", *words], cwd=repo.root, **quiet) for words in commands]
    assert sorted(each.wait() for each in running) == [0, 0, 0, 0, 1, 1]
    assert sorted(note.kind for note in Catalog(project.bank).find()) == ["decision", "fact", "fact", "fact"]


@pytest.mark.parametrize(
    ("text", "options", "code"),
    [
        (" \n", {}, "usage"),
        ("x" * 60_000, {}, "too-long"),
        (f"The key is AKIA{'A1' * 8}", {}, "secret"),
        ("Fine", {"sources": ["https://me:hunter22@example.com"]}, "secret"),
        ("Fine", {"kind": "lessn"}, "usage"),
        ("Fine", {"kind": "fact", "check": "true"}, "usage"),
        ("Fine", {"supersedes": "nothing"}, "unknown-note"),
        ("Fine", {"cite": ["nothing.py"]}, "bad-citation"),
    ],
    ids=range(8),
)
def test_a_refusal_writes_nothing(repo, project, text, options, code):
    before = repo.files()
    assert refusal(remember, project, text, **options) == code and repo.files() == before


@pytest.mark.parametrize(
    ("text", "place"),
    [("TODO: add paging", "onward add"), ("Fixed the login", "changelog"), ("Always use tabs", "AGENTS.md")],
)
def test_it_says_where_else_a_fact_belongs(project, text, place):
    assert place in remember(project, text).advice[0]
    assert not remember(project, "Fixed-point sums avoid rounding").advice


def test_a_decision_is_replaced_and_its_wording_journalled(repo, project):
    old = remember(project, "Use SQLite\n```\ncode\n```", kind="decision", scope="Storage", tags=["db"]).note
    assert refusal(remember, project, "Use Postgres", kind="decision", scope="storage") == "scope-taken"
    new = repo.json("note", "supersede", old.id, "Use Postgres", "--reason", "Many writers")["note"]
    assert (new["kind"], new["scope"], new["tags"], new["supersedes"]) == (
        "decision",
        "Storage",
        ["db"],
        [old.id],
    )
    assert f"Next: onward show {new['id']}" in repo.text("show", old.id)
    first = repo.read(JOURNAL)
    assert f"````markdown\n{old.text}\n````" in first and "Many writers" in first and new["path"] in first
    assert refusal(revising.supersede, project, old.id, "Use files") == "not-active"
    revising.retire(project, new["id"], "No storage any more")
    assert repo.read(JOURNAL).startswith(first) and "No storage any more" in repo.read(JOURNAL)
    remember(project, "Use files", kind="decision", scope="storage")


def test_a_successor_cites_todays_source(repo, project):
    repo.write("a.py", "def limit():\n    return 3\n")
    repo.write("b.py", "x = 1\n")
    old = remember(project, "The limit is 3", cite=["a.py::limit", "b.py"]).note
    repo.replace("a.py", "3", "5")
    (repo.root / "b.py").unlink()
    assert refusal(revising.confirm, project, old.id) == "bad-citation"
    (anchor,) = revising.supersede(project, old.id, "The limit is 5").note.anchors
    assert "return 5" in anchor.quote and "`return 3` is now `return 5`" in repo.read(JOURNAL)


def test_a_dispute_stands_until_someone_decides(repo, project):
    long = "".join(f"line_{number} = {number}\n" for number in range(100))
    repo.write("a.py", long)
    repo.commit()
    name = remember(project, "There are a hundred settings", cite=["a.py"]).note.id
    assert "The source wins" in repo.text("note", "dispute", name, "I count 99")
    assert repo.json("show", name)["changes"] == ["disputed: I count 99"]
    repo.replace("a.py", "line_50 = 50\n", "")
    assert "\n-line_50 = 50\n" in revising.dispute(project, name).sources[0].diff
    note = revising.confirm(project, name)
    assert (note.disputed, note.confirmations, note.contradictions) == ("", 1, 1)
    assert repo.json("show", name)["freshness"] == "fresh"


def test_a_dropped_file_is_a_note_and_a_broken_one_is_left_alone(repo, project):
    repo.write("a.py", "x = 1\n")
    repo.write("onward/notes/ops/My note.md", "---\r\nowner: me # really\r\ncites: a.py\r\n---\r\nText\r\n")
    assert repo.json("show", "my note")["freshness"] == "unanchored"
    assert revising.confirm(project, "onward/notes/ops/My note.md").anchors[0].hash
    assert repo.read("onward/notes/ops/My note.md").startswith("---\r\nowner: me # really\r\ncites:\r\n  - {")
    repo.write("onward/notes/broken.md", "---\ntags: [a\nText\n")
    before = repo.files()
    assert refusal(revising.retire, project, "broken") == "front-matter" and repo.files() == before


def test_core_documents_are_rewritten_through_the_journal(repo):
    path = "onward/memory-bank/architecture.md"
    repo.write(path, "# Architecture\r\n\r\n## Storage\r\n\r\nFiles.\r\n\r\n## Web\r\n\r\nNone.\r\n")
    repo.text("note", "supersede", "architecture.md::storage", "SQLite.")
    repo.text("note", "retire", "architecture::Web", "Dropped")
    assert repo.read(path) == "# Architecture\r\n\r\n## Storage\r\n\r\nSQLite.\r\n\r\n"
    assert "Files." in repo.read(JOURNAL) and "None." in repo.read(JOURNAL)
    assert repo.refused("note", "retire", "architecture::Storag")["code"] == "unknown-section"


@pytest.mark.parametrize("place", ["private", "user"])
def test_nothing_private_reaches_the_checkout(repo, project, place):
    first = remember(project, "Zanzibar is the staging host", **{place: True}).note
    second = remember(project, "Zanzibar was renamed", supersedes=first.id).note
    revising.dispute(project, second.id, "Zanzibar is gone")
    assert second.store == place and os.path.isabs(second.path)
    assert refusal(remember, project, "Shared", links=[second.id]) == "other-store"
    assert not any("zanzibar" in str(note).lower() for note in [remember(project, "A staging host").note])
    assert repo.json("recall", "zanzibar")["hits"][0]["path"] == second.path
    revising.retire(project, second.id, "Zanzibar again")
    assert not [file for file in repo.root.rglob("*") if file.is_file() and b"anzibar" in file.read_bytes()]
    with open(os.path.join(os.path.dirname(second.path), "../docs/history/knowledge.md")) as journal:
        assert "Zanzibar was renamed" in journal.read()


def test_a_copy_of_another_tools_memory_is_replaced_in_place(project):
    keep_copy(project, copy_of("claude-memory/MEMORY.md", "One\n"))
    keep_copy(project, copy_of("claude-memory/MEMORY.md", f"Two, AKIA{'A1' * 8}\n"))
    assert [note.text for note in Catalog(project.bank).find()] == ["Two, [masked]"]


def test_only_active_shared_requirements_are_checked(repo, project):
    kept, dropped = (remember(project, "It must hold", check=f"test {word}").note for word in "ab")
    remember(project, "Mine", check="false", private=True)
    revising.retire(project, dropped.id)
    assert requirement_checks(project) == [(kept.id, "test a")]
    repo.write("onward/notes/torn.md", "---\nkind: requirement\ncheck: false\nIt must too.\n")
    assert refusal(requirement_checks, project) == "front-matter"


def test_a_lesson_is_offered_once_and_found_by_its_failure(repo, project):
    failed = {
        "event": "check",
        "command": "make",
        "outcome": "failed",
        "signature": "abc123",
        "error": "No port",
    }
    project.record("M01.1", failed)
    assert lessons.offer(project, "M01.1") == []
    project.record("M01.1", {"event": "check", "command": "make", "outcome": "passed"})
    assert "--failure abc123 --source M01.1" in lessons.offer(project, "M01.1")[1]
    note = remember(project, "Start the database first", signatures=["abc123"]).note
    assert lessons.lessons_for(project, "abc123") == [f"Lesson {note.id}: Start the database first"]
    assert lessons.offer(project, "M01.1") == lessons.lessons_for(project, "other") == []
    revising.retire(project, note.id)
    repo.write("onward/config.toml", "[lessons]\noffer = false\n")
    assert lessons.offer(project, "M01.1") == lessons.lessons_for(project, "abc123") == []


def test_a_lesson_prints_under_the_same_failure_in_another_task(repo):
    repo.write("check.sh", "test -f ok || { echo 'Error: no database on port 5432'; exit 1; }\n")
    first, second = (repo.add(title, "--check", "sh check.sh") for title in ("One", "Two"))
    repo.text("start", first)
    repo.refused("done")
    repo.write("ok", "")
    offered = next(line for line in repo.text("done").splitlines() if "onward remember" in line)
    repo.text("remember", "Start the database first", *offered.partition('FIX"')[2].split())
    (repo.root / "ok").unlink()
    repo.text("start", second)
    for verb in ("check", "done"):
        failed = repo.run(verb)
        assert failed.returncode == 1 and "Start the database first" in failed.stdout + failed.stderr


def test_handoffs(repo, project):
    assert handing.mechanical_handoff(project) is handing.latest_handoff(project) is None
    task = project.add("Total the cart", checks=["true"])
    project.start(task.id)
    repo.write("cart.py", "x = 1\n")
    before = repo.files()
    automatic = [handing.mechanical_handoff(project) for _ in range(2)][-1]
    assert Catalog(project.bank).find() == [automatic] == [handing.latest_handoff(project)]
    assert repo.files() == before and task.id in automatic.text and "Uncommitted: cart.py" in automatic.text
    handing.handoff(project, "Tried floats")
    written = repo.json("handoff", "Use cents next")["note"]
    handing.mechanical_handoff(project)
    assert handing.latest_handoff(project).id == written["id"] and len(written["supersedes"]) == 1
    project.done(task.id)
    assert handing.latest_handoff(project) is handing.mechanical_handoff(project) is None
    assert not os.path.exists(automatic.path)


def test_a_task_is_offered_one_clear_line_and_no_second_lesson(project):
    run, summary = {"event": "check", "command": "pytest"}, "FAILED test_const.py::test_name - AssertionError"
    failures = [run | {"outcome": "failed", "signature": name, "error": f"E ? -\n{summary}"} for name in "ab"]
    project.record("M01.1", *failures, run | {"outcome": "passed"})
    assert lessons.offer(project, "M01.1")[0] == f"This failure is fixed: {summary}"
    remember(project, "Constants keep their underscores", signatures=["b"], sources=["M01.1"])
    assert lessons.offer(project, "M01.1") == []
