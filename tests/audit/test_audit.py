"""What the audit records through each door, and what it does when things go wrong."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest
from support import ONWARD, Repo

import onward
from onward.audit import store
from onward.audit.switch import moment
from onward.hosts.hooks import respond
from onward.mcp.server import answer
from onward.project import auditing
from onward.project.asking import ask

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def project(repo):
    project = onward.open(repo.root)
    auditing.enable(project)
    return project


def database(project):
    return Path(auditing.status(project).database)


def stored(project):
    return b"".join(path.read_bytes() for path in database(project).parent.iterdir())


def story(project, **wanted):
    return [(each.kind, each.details.get("to")) for each in auditing.events(project, **wanted)][::-1]


def asked(project, text):
    """The event that has `text` as its message."""
    ask(project, text)
    return auditing.events(project, kind="question", limit=1, content=True)[0]


def test_it_is_off_until_enabled_and_then_imports_nothing(repo):
    command = [sys.executable, "-X", "importtime", ONWARD, "add", "One"]
    imports = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=True).stderr
    assert "onward.plan.writer" in imports and "audit" not in imports and "witness" not in imports
    assert repo.json("audit")["enabled"] is False
    assert repo.refused("audit", "runs")["code"] == "audit-off"
    assert auditing.overview(onward.open(repo.root)) is None


def test_a_task_from_start_to_commit(repo, project):
    task = repo.add("A private title", "--check", "test -f a.txt")
    repo.text("start")
    repo.refused("done")
    repo.write("a.txt", "a")
    assert repo.json("done")["task"]["proof"] == "proven"
    commit = repo.commit("A private subject")
    runs = repo.json("audit", "runs", "--task", task[-4:])["runs"][::-1]
    assert [(run["door"], run["operation"], run["result"], run["actor"]) for run in runs] == [
        ("cli", "add", "completed", "Tester"),
        ("cli", "start", "completed", "Tester"),
        ("cli", "done", "failed", "Tester"),
        ("cli", "done", "completed", "Tester"),
    ]
    assert [to for _, to in story(project, task="m01", kind="transition")] == [
        "pending",
        "in_progress",
        "completed",
    ]
    assert [each.details["outcome"] for each in auditing.events(project, kind="check")] == [
        "passed",
        "failed",
    ]
    assert auditing.events(project, kind="commit")[0].details == {"commit": commit}
    assert "outcome failed" in repo.text("audit", "events", "--run", runs[2]["id"][-6:])
    assert b"private" not in stored(project)
    assert not repo.git("status", "--porcelain") and database(project).stat().st_mode & 0o077 == 0
    usage = repo.text("audit", "usage")
    assert (
        "input unknown" in usage and "incomplete" in usage and "no token counts for 1 started task" in usage
    )


def test_each_door_is_named(repo, project):
    project.add("By Python")
    assert not answer([str(repo.root)], "add", {"title": "By MCP"})[1]
    repo.text("add", "By an agent", env={"CODEX_SESSION_ID": "s1"})
    repo.text("add", "By a worker", env={"ONWARD_WORKER": "1"})
    events = auditing.events(project, kind="transition")
    assert [each.door for each in events] == ["cli", "mcp", "python"] and events[0].run == "codex-s1"
    assert "no token counts for 1 session" in auditing.status(project).coverage.reasons


def test_a_change_that_does_not_land_is_not_recorded(project):
    task = project.add("One")
    with pytest.raises(KeyError), project.writing() as writer:
        writer.edit(task, state="blocked")
        project.record(task.id, {"event": "stop"})
        raise KeyError
    project.start(task.id)
    assert story(project, task=task.id) == [
        ("transition", "pending"),
        ("start", None),
        ("transition", "in_progress"),
    ]


def test_worktrees_share_it_and_it_outlives_them_a_clean_and_a_move(repo, tmp_path, isolated):
    repo.git("worktree", "add", "--quiet", tmp_path / "other")
    other = Repo(tmp_path / "other")
    other.text("audit", "enable")
    tasks = {other.add("There"), repo.json("add", "Here", env={"XDG_DATA_HOME": str(tmp_path)})["task"]["id"]}
    repo.git("worktree", "remove", "--force", other.root)
    repo.git("clean", "-xffdq")
    moved = onward.open(repo.root.rename(tmp_path / "moved"))
    assert {each.subject for each in auditing.events(moved, kind="transition")} == tasks
    assert auditing.status(moved).coverage.complete and database(moved).is_relative_to(isolated)


def test_writers_at_once_lose_nothing(repo, project, tmp_path):
    roots = [repo.root, *(tmp_path / f"w{number}" for number in range(3))]
    for root in roots[1:]:
        repo.git("worktree", "add", "--quiet", root)
    add = lambda root: [onward.open(root, actor="T").add("Task") for _ in range(8)]  # noqa: E731
    threads = [threading.Thread(target=add, args=[root]) for root in roots]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    auditing.catch_up(project)
    assert len(story(project, kind="transition")) == 32


def test_disabling_keeps_the_record_and_shows_in_coverage(repo, project):
    project.add("Seen")
    assert not repo.json("audit", "disable")["enabled"]
    project.add("Unseen")
    assert len(story(project, kind="transition")) == 1
    time.sleep(0.002)
    while_off = moment()
    assert "was disabled" in auditing.usage(project, since=while_off).coverage.reasons[0]
    assert "was disabled" in auditing.enable(project).coverage.reasons[0]
    assert not auditing.usage(project, since=while_off).coverage.complete
    assert auditing.usage(project, since=moment(time.time() + 1)).coverage.complete


def test_a_clone_has_a_trail_of_its_own_and_leaves_tabilets_alone(repo, project, tmp_path):
    project.add("Theirs")
    repo.write("onward/audit.sqlite3", b"Tabilet's")
    repo.commit()
    repo.git("clone", "--quiet", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    assert not clone.json("audit", "status")["enabled"]
    clone.text("audit", "enable")
    clone.add("Mine")
    assert len(clone.json("audit", "events", "--kind", "transition")["events"]) == 1
    assert clone.read("onward/audit.sqlite3") == "Tabilet's"


@pytest.mark.parametrize("fault", ["locked", "corrupt", "newer", "deleted", "full", "switch"])
def test_a_failure_changes_no_result_and_the_events_wait(repo, project, fault, monkeypatch, capsys):
    task, location = project.add("One", checks=["true"]), database(project)
    switch = repo.root / ".git/onward-audit"
    sound = {path: path.read_bytes() for path in (location, switch)}
    with closing(sqlite3.connect(location, isolation_level=None)) as other, monkeypatch.context() as patch:
        if fault == "locked":
            other.execute("BEGIN IMMEDIATE")
        elif fault == "newer":
            other.execute(f"PRAGMA user_version = {store.VERSION + 1}")
        elif fault == "deleted":
            location.unlink()
        elif fault == "full":
            connect = sqlite3.connect

            def cramped(path, **options):
                connection = connect(path, **options)
                connection.execute("PRAGMA max_page_count = 1") if path == str(location) else None
                return connection

            patch.setattr(sqlite3, "connect", cramped)
            project = onward.open(repo.root, actor="x" * 9000)
        else:
            (switch if fault == "switch" else location).write_bytes(b"rubbish" * 999)
        project.start(task.id)
        assert project.done(task.id).task.proof == "proven"
        respond(str(repo.root), ["claude"], b'{"hook_event_name": "PreCompact", "session_id": "s"}')
    assert "the audit cannot be written" in capsys.readouterr().err
    if fault in ("corrupt", "newer", "deleted"):
        status = repo.run("audit", "--json")
        assert status.returncode == 1 and json.loads(status.stdout)["coverage"]["gaps"] == 1
    for path, data in sound.items():
        path.write_bytes(data)
    assert "not yet written" in " ".join(auditing.status(project).coverage.reasons)
    assert repo.json("audit")["coverage"]["gaps"] == len(story(project, kind="gap")) == 1
    assert [to for _, to in story(project, kind="transition")] == ["pending", "in_progress", "completed"]


def test_a_trail_that_was_deleted_begins_again_with_a_gap(repo, project):
    shutil.rmtree(database(project).parent)
    assert "is gone" in repo.run("add", "One").stderr
    assert auditing.enable(project).coverage.reasons[0].endswith("the database was deleted")
    assert story(project, kind="transition") == [("transition", "pending")]


@pytest.mark.outside
def test_an_agent_that_can_write_only_to_the_checkout_is_audited(repo, project):
    def confined(*words):
        mounts = [
            "--ro-bind",
            "/",
            "/",
            "--dev-bind",
            "/dev/null",
            "/dev/null",
            "--bind",
            repo.root,
            repo.root,
        ]
        command = ["bwrap", *mounts, "--setenv", "CODEX_SESSION_ID", "s", ONWARD, "--json", *words]
        done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return json.loads(done.stdout)

    task = confined("add", "One")["task"]["id"]
    assert confined("audit")["coverage"]["reasons"] == ["1 event not yet written"]
    repo.text("hook", "codex", input=json.dumps({"hook_event_name": "Stop", "session_id": "s"}))
    assert [(run["id"], run["tasks"]) for run in confined("audit", "runs")["runs"]] == [("codex-s", [task])]


def test_a_later_schema_takes_over_the_database_and_its_backups(project, tmp_path, monkeypatch):
    digests = [sha256(" ".join(step.split()).encode()).hexdigest()[:8] for step in store._STEPS]
    assert digests == ["8383b866"], "users have databases that these steps made: add one, and change none"
    project.add("One")
    auditing.backup(project, backup := str(tmp_path / "backup"))
    monkeypatch.setattr(store, "_STEPS", (*store._STEPS, "ALTER TABLE messages ADD COLUMN later"))
    monkeypatch.setattr(store, "VERSION", store.VERSION + 1)
    assert len(story(project, kind="transition")) == 1
    database(project).unlink()
    assert auditing.restore(project, backup).events and len(story(project, kind="transition")) == 1


def test_messages_are_opt_in_capped_labelled_and_masked(repo, project):
    assert asked(project, "Which bank?").message is None and b"Which bank" not in stored(project)
    auditing.enable(project, capture="relevant")
    kept = []
    for text in (
        "Plain",
        f"Use {SECRET}",
        "x" * 1009 + f" {SECRET} and more",
    ):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": text}
        repo.text("hook", "claude", input=json.dumps(event))
        kept.append(auditing.events(project, kind="prompt", content=True)[0].message)
    assert kept[:2] == [("exact", 5, "Plain", None), ("redacted", 44, "Use [masked]", None)]
    assert (kept[2].label, len(kept[2].text)) == ("incomplete", 1024) and b"ghp_" not in stored(project)
    for name, options in (("bare", []), ("full", ["--content"])):
        repo.text("audit", "export", name, *options)
        lines = list(map(json.loads, repo.read(name).splitlines()))
        assert lines[0]["schema"] == "onward.audit/v1" and {"run", "event"} < {each["type"] for each in lines}
        assert (
            ("Plain" in repo.read(name))
            == ("Plain" in repo.text("audit", "events", *options))
            == bool(options)
        )
    assert repo.refused("audit", "export", "full")["code"] == "file-exists"


def test_a_purge_leaves_a_tombstone_and_no_bytes_even_after_a_restore(repo, project):
    auditing.enable(project, capture="relevant")
    with closing(sqlite3.connect(database(project))) as other:
        other.execute("SELECT * FROM runs").fetchall()  # while it is open, the log stays
        events = [asked(project, f"Is it codeword{number}x " * 20) for number in range(30)]
        repo.text("audit", "backup", "before")
        assert b"codeword7x" in Path(f"{database(project)}-wal").read_bytes()
        assert repo.json("audit", "purge", events[7].id, "--reason", "Personal")["purged"] == [events[7].id]
        assert b"codeword7x" not in stored(project) and b"codeword8x" in stored(project)
    repo.text("audit", "restore", "before")
    assert b"codeword7x" not in stored(project)
    message = next(
        each for each in auditing.events(project, limit=999, content=True) if each.id == events[7].id
    ).message
    assert message.purged and message[:3] == events[7].message._replace(text=None)[:3]
    assert auditing.events(project, kind="purged")[0].details == {
        "message": events[7].id,
        "cause": "Personal",
    }
    assert repo.refused("audit", "purge", "nothing", "--reason", "x")["code"] == "unknown-message"
    repo.refused("audit", "purge", "--reason", "x", exit_code=2)
    assert len(auditing.purge(project, [], "All", everything=True)) == 29 and b"codeword" not in stored(
        project
    )


def test_a_purge_that_a_reader_holds_up_says_so(project, monkeypatch):
    auditing.enable(project, capture="relevant")
    event = asked(project, "codeword")
    monkeypatch.setattr(auditing.recording.writing.__wrapped__, "__defaults__", (0.05,))
    with closing(sqlite3.connect(database(project))) as other:
        other.executescript("BEGIN; SELECT * FROM messages")
        with pytest.raises(onward.OnwardError, match="not erased"):
            auditing.purge(project, [event.id], "Personal")
        other.rollback()
        auditing.purge(project, [event.id], "Personal")
        assert b"codeword" not in stored(project)


def test_restore_adds_what_is_missing_and_takes_only_its_own_backups(repo, project, tmp_path):
    project.add("Before")
    auditing.backup(project, backup := str(tmp_path / "backup"))
    project.add("After")
    assert auditing.restore(project, backup).events == 0 and len(story(project, kind="transition")) == 2
    database(project).write_bytes(b"rubbish" * 999)
    aside = repo.json("audit", "restore", backup)["set_aside"]
    assert Path(aside).read_bytes() == b"rubbish" * 999 and len(story(project, kind="transition")) == 1
    assert auditing.status(project).coverage.gaps == 1

    with closing(sqlite3.connect(tabilet := tmp_path / "audit.sqlite3")) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE runs(id)")
    before = tabilet.read_bytes()
    repo.write("text", "Not a database. " * 99)
    repo.write("empty", "")
    shutil.copy(backup, repo.root / "cut")
    os.truncate(repo.root / "cut", 9000)
    for file in (tabilet, "text", "empty", "cut", "none", "."):
        with pytest.raises(onward.OnwardError, match=os.path.basename(file)):
            auditing.restore(project, str(file))
    assert (
        repo.refused("audit", "backup", tabilet)["code"] == "file-exists" and tabilet.read_bytes() == before
    )


def test_old_records_expire(project, monkeypatch):
    auditing.enable(project, capture="relevant", keep_days=30)
    asked(project, "codeword")
    later = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    task = onward.open(project.root).add("Recent")
    auditing.catch_up(project)
    assert story(project) == [("expired", None), ("transition", "pending")]
    assert [run.tasks for run in auditing.runs(project)] == [[task.id]] and b"codeword" not in stored(project)
    assert "have expired" in auditing.status(project).coverage.reasons[0]


def test_filters_and_bad_input(repo, project):
    project.add("One")
    for since, count in (
        ("2001-02-03", 1),
        ("2001/02/03 14:00", 1),
        ("1H", 1),
        ("2999-01-01T00:00+02:00", 0),
    ):
        assert len(auditing.runs(project, since=since)) == count
    for wanted in ({"since": "03/04/31"}, {"task": "' OR 1"}, {"run": "%"}):
        with pytest.raises(onward.OnwardError):
            auditing.events(project, **wanted)
    repo.rows("| M01.a Ends as the other milestone is named | `[ ]` | |", "| M01.am02 Too | `[ ]` | |")
    repo.rows("| M02.b Other | `[ ]` | |", milestone="M02")
    for name in ("M01.am02", "M02.b"):
        project.block(name, "Why not")
    assert {each.subject for each in auditing.events(project, task="M02")} == {"M02.b"}
    repo.refused("audit", "enable", "--keep-days", "-1", exit_code=2)
    repo.refused("audit", "runs", "--limit", "0", exit_code=2)
