import os
import random
import shutil
import subprocess

import pytest
from support import ONWARD, Repo

import onward
from onward.index import plan as plan_index

STATUS = "onward/memory-bank/status-M01.md"


def titles(repo):
    return [task["title"] for task in repo.json("list")["tasks"]]


def test_notices_edits_checkouts_merges_and_deletions(repo):
    repo.rows("| M01.1 One | `[ ]` | |")
    repo.commit()
    repo.git("switch", "--quiet", "-c", "side")
    repo.rows("| M01.1 Two | `[ ]` | |")
    repo.commit()
    assert titles(repo) == ["Two"]
    repo.git("switch", "--quiet", "main")
    assert titles(repo) == ["One"]
    repo.git("merge", "--quiet", "side")
    assert titles(repo) == ["Two"]
    (repo.root / STATUS).unlink()
    assert titles(repo) == []


def test_notices_a_same_size_edit_that_keeps_its_time(repo):
    repo.rows("| M01.1 T000 | `[ ]` | |")
    project, stamp = onward.open(repo.root), os.stat(repo.root / STATUS)
    for number in range(100):
        repo.rows(f"| M01.1 T{number:03} | `[ ]` | |")
        os.utime(repo.root / STATUS, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
        assert project.task("1").title == f"T{number:03}"


def test_notices_an_edit_within_one_tick_of_a_coarse_clock(repo, monkeypatch):
    """No file system here has a clock that coarse, so the stamps are held still."""
    scan = plan_index.scan_folder
    monkeypatch.setattr(plan_index, "scan_folder", lambda *where: dict.fromkeys(scan(*where), 1))
    project = onward.open(repo.root)
    for title in ("One", "Two"):
        repo.rows(f"| M01.1 {title} | `[ ]` | |")
        os.utime(repo.root / STATUS, (second := int(os.path.getmtime(repo.root / STATUS)) + 1, second))
        assert project.task("1").title == title


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"junk" * 99,
        lambda data: b"",
        lambda data: data[:5000],
        lambda data: data[:8192].ljust(len(data), b"x"),
    ],
)
def test_a_damaged_cache_is_rebuilt_without_a_word(repo, damage):
    repo.add("One")
    for path in (repo.root / "onward/.cache").glob("*/*"):
        if path.is_file():
            path.write_bytes(damage(path.read_bytes()))
    result = repo.run("add", "Two")
    assert (result.returncode, result.stderr) == (0, "")
    assert titles(repo) == ["One", "Two"]
    shutil.rmtree(repo.root / "onward/.cache")
    assert titles(repo) == ["One", "Two"]


def test_a_cache_that_arrives_with_a_clone_is_not_opened(repo, tmp_path):
    repo.add("One")
    (own,) = (path.name for path in (repo.root / "onward/.cache").iterdir() if path.is_dir())
    repo.git("add", "--force", ".")
    repo.commit()
    repo.git("clone", "--quiet", ".", tmp_path / "clone")
    assert titles(Repo(tmp_path / "clone")) == ["One"]
    assert not (tmp_path / "clone/onward/.cache" / own).exists()


@pytest.mark.parametrize("has_cache", [True, False])
def test_a_read_only_checkout_answers(repo, has_cache):
    repo.add("One")
    repo.replace(STATUS, "One", "Two")
    if not has_cache:
        shutil.rmtree(repo.root / "onward/.cache")
    if subprocess.run(["unshare", "-rm", "true"]).returncode if shutil.which("unshare") else True:
        pytest.skip("no mount namespaces here")

    def read_only(*words):
        script = 'mount --bind -o ro "$0" "$0" && exec "$@"'
        command = ["unshare", "-rm", "sh", "-c", script, repo.root, ONWARD, "-C", repo.root, *words]
        return subprocess.run(command, capture_output=True, text=True)

    for command in ("brief", "list", "next"):
        assert "Two" in read_only(command).stdout
    refused = read_only("add", "Three")
    assert refused.returncode == 1 and "cannot be written" in refused.stderr


def test_updates_agree_with_a_fresh_index(repo):
    rng, rows = random.Random(1), []
    project = onward.open(repo.root)
    for _ in range(60):
        number, other = rng.randrange(8), rng.randrange(8)
        notes = rng.choice(["", f"Depends on: M01.{other}", f"Depends on: {other}, luck", "Check: prose"])
        row = f"| {rng.choice([f'M01.{number} ', ''])}Task | `[{rng.choice(' +?')}]` | {notes} |"
        at = rng.randrange(len(rows) + 1)
        rows[at : at + rng.randrange(3)] = [row]
        repo.rows(*rows)
        fresh = onward.open(repo.root)
        fresh.bank.cache = None
        assert project.list() == fresh.list()
        assert sorted(project.status().problems) == sorted(fresh.status().problems)


def test_changes_of_state_alone_agree_with_a_fresh_index(repo):
    rng, project, rules = random.Random(2), onward.open(repo.root), set()
    after, states = {"1": "2", "2": "M01.1", "3": "M09.9", "4": "M01.1"}, dict.fromkeys("1234", "+")
    repo.write("onward/memory-bank/milestone.md", "## M01 - One\n\n## M02 - Two\n\n**Dependencies.** M01.4\n")
    repo.rows("| M02.e Later | `[ ]` | |", milestone="M02")
    for _ in range(60):
        states[rng.choice("1234")] = rng.choice("+++X ~")
        repo.rows(*(f"| M01.{key} Task | `[{states[key]}]` | Depends on: {after[key]} |" for key in states))
        fresh = onward.open(repo.root)
        fresh.bank.cache = None
        assert project.list() == fresh.list()
        assert project.status()._asdict() == fresh.status()._asdict()
        rules |= {problem.rule for problem in project.status().problems}
    assert rules == {"dependency-cycle", "missing-dependency"}
