import os
import re
import subprocess

import pytest
from support import SOURCE, Repo


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("pyproject.toml", "[tool.pytest.ini_options]\n", ["pytest"]),
        ("tests/test_a.py", "", ["pytest"]),
        ("package.json", '{"scripts": {"test": "vitest run"}}', ["npm test"]),
        ("package.json", '{"scripts": {"test": "echo no test specified && exit 1"}}', []),
        ("package.json", "{not json", []),
        ("Cargo.toml", "[package]\n", ["cargo test"]),
        ("go.mod", "module a\n", ["go test ./..."]),
        ("Makefile", "test: build\n\ttrue\n", ["make test"]),
    ],
)
def test_finds_the_test_command(bare, path, text, expected):
    bare.write(path, text)
    assert bare.json("init")["checks"] == expected


def test_keeps_what_the_user_has_and_changes_nothing_the_second_time(bare):
    mine = "\ufeff# Rules\r\n\r\nBe kind.\r\n"
    bare.write("AGENTS.md", mine)
    bare.text("init", "--check", "a | b")
    first = bare.files()
    block = bare.read("AGENTS.md").removeprefix(mine)
    assert block.startswith("\r\n<!-- onward:start") and len(block.encode()) <= 1000
    assert "\n" not in block.replace("\r\n", "")
    assert not any(re.search(rb"TODO|TBD|<[a-z]+>", text) for text in first.values())
    assert bare.json("init", "--check", "a | b") == {"bank": "onward", "written": [], "checks": ["a | b"]}
    assert bare.files() == first
    assert ".cache" not in bare.git("status", "--porcelain", "--untracked-files=all")


def test_from_a_subfolder_the_bank_goes_to_the_root_and_is_found_again(bare):
    bare.write("a/b/c.txt", "")
    bare.text("init", cwd="a/b")
    task = bare.add("Work")
    for place in ("a/b", "onward", "onward/memory-bank"):
        assert bare.json("next", cwd=place)["task"]["path"] == "onward/memory-bank/status-M01.md"
    assert bare.json("-C", bare.root, "next", cwd="..")["task"]["id"] == task


def test_discovery_stops_at_a_git_boundary(repo):
    inner = Repo(repo.root / "vendor")
    inner.git("init", "--quiet")
    assert inner.refused("next")["code"] == "no-bank"


def test_two_banks_are_refused(repo):
    repo.write("tabilet/memory-bank/milestone.md", "# Milestones\n")
    assert repo.refused("next")["code"] == "two-banks"


def test_the_loop_works_without_a_repository(tmp_path):
    plain = Repo(tmp_path / "plain")
    plain.text("init", "--check", "test -f made")
    task = plain.add("Make it")
    assert plain.refused("done", task)["code"] == "check-failed"
    plain.write("made", "")
    assert plain.json("done", task)["task"]["proof"] == "proven"
    assert not (plain.root / ".git").exists()


def test_demo():
    done = subprocess.run(
        ["bash", SOURCE / "examples/demo.sh"], capture_output=True, text=True, env=os.environ
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "failed with exit code 1" in done.stderr and "1 proven" in done.stdout
