"""Faults that are common in task and memory tools, where no feature's own tests would meet them."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Repo

import onward
from onward.project import planning


def test_edits_of_one_row_at_the_same_moment_all_land(repo):
    task = repo.add("Work")
    edits = [("--note", "A note"), ("--title", "Better"), ("--check", "true"), ("--scope", "src/**")]
    commands = [("block", task, "Waiting"), *(("edit", task, *edit) for edit in edits)]
    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(lambda words: repo.text(*words), commands))
    now = onward.open(repo.root).task(task)
    assert (now.state, now.title, now.checks, now.scope) == ("blocked", "Better", ["true"], ["src/**"])
    assert (now.says("note"), now.says("blocked")) == ("A note", "Waiting")


def test_a_write_keeps_a_task_that_was_just_pulled(repo, tmp_path):
    project = onward.open(repo.root)
    mine = project.add("Mine").id
    repo.commit()
    theirs = Repo(tmp_path / "theirs")
    theirs.git("clone", "--quiet", repo.root, ".")
    pulled = theirs.add("Theirs")
    theirs.commit()
    assert [task.id for task in project.list()] == [mine]
    repo.git("pull", "--quiet", "--ff-only", theirs.root, "main")
    project.block(mine, "Waiting")
    assert pulled in repo.read("onward/memory-bank/status-M01.md") and len(project.list()) == 2


def test_the_second_of_two_plans_for_one_section_is_refused(repo):
    project = onward.open(repo.root)
    for name in ("Adults", "Children"):
        repo.write(f"{name}.yaml", f"documents: [{{path: product.md, section: Users, text: {name}}}]")
        planning.show_file(project, f"{name}.yaml")
    planning.apply_file(project, "Adults.yaml")
    with pytest.raises(onward.OnwardError, match="changed since it was shown"):
        planning.apply_file(project, "Children.yaml")
    assert "Adults" in repo.read("onward/memory-bank/product.md")


def test_a_name_that_git_would_quote_comes_back_as_it_is(repo):
    name, project = 'src/prix "été" 値段.py', onward.open(repo.root)
    repo.write(name, "def total():\n    return 1\n")
    task = project.add("Price", checks=["true"], scope=["src/**"]).id
    project.done(task)
    note = project.remember("Totals are in cents", cite=[f"{name}::total"]).note
    repo.commit()
    repo.write(name, "def total():\n    return 2\n")
    impact = project.impact()
    assert impact.changed == [name] and [each.path for each in impact.notes] == [note.path]
    assert task in [each.id for each in project.verify(since="HEAD").verdicts]
    assert name in project.handoff().text


def test_hooks_work_from_a_profile_with_a_space_and_fit_the_hosts_limit(repo, isolated, monkeypatch):
    home = isolated / "Zoë's profile"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    repo.rows(
        *(f"| M01.{number} {'Long title ' * 40} | `[ ]` | {'Notes. ' * 200} |" for number in range(200))
    )
    repo.text("setup", "--user", "--host", "claude", "--yes")
    (entry,) = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    event = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(repo.root)}
    command = ["sh", "-c", entry["hooks"][0]["command"]]
    answer = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, cwd=repo.root)
    context = json.loads(answer.stdout)["hookSpecificOutput"]["additionalContext"]
    assert "M01.0" in context and len(context) < 10_000


def test_setup_leaves_the_users_git_hooks_alone(repo):
    def hooks():
        return {path.name: path.read_bytes() for path in (repo.root / ".git/hooks").iterdir()}

    repo.write(".git/hooks/pre-commit", "#!/bin/sh\nmake lint\n")
    before, config = hooks(), repo.read(".git/config")
    repo.text("setup", "--host", "claude", "--host", "codex", "--yes")
    assert hooks() == before and "hookspath" not in repo.read(".git/config").lower()
    repo.text("setup", "restore", "--yes")
    assert hooks() == before and repo.read(".git/config") == config


def test_a_mistyped_limit_starts_no_run(repo):
    repo.add("Work", "--check", "true")
    repo.commit()
    error = repo.refused(
        "run", "--worker", "command", "--command", "touch ran", "--max-trns", "3", exit_code=2
    )
    assert "--max-turns" in error["message"] and not os.path.exists(repo.root / "ran")
