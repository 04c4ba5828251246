import json
import subprocess
import time

import pytest
from support import ONWARD, Repo

import onward
from onward.base.errors import OnwardError


def plan(repo, count):
    tasks = [onward.open(repo.root).add(f"Task {n}", checks=["true"]).id for n in range(count)]
    repo.commit("Plan")
    return tasks


def worktree(repo, name="side"):
    repo.git("worktree", "add", "--quiet", "-b", name, repo.root.parent / name)
    return Repo(repo.root.parent / name)


def upcoming(repo):
    task = onward.open(repo.root).next().task
    return task and task.id


def test_a_task_started_in_one_worktree_is_skipped_and_refused_in_another(repo):
    first, second = plan(repo, 2)
    repo.text("start", first)  # before the other worktree exists
    side = worktree(repo)
    assert side.json("next")["task"]["id"] == second
    assert f"{first} is claimed by Tester in {repo.root}" in side.text("status")
    assert [side.refused(verb, first)["code"] for verb in ("start", "done")] == ["not-yours"] * 2
    side.text("start", first, "--take")
    assert upcoming(repo) == second


def test_worktrees_that_start_at_once_get_different_tasks(repo):
    tasks = plan(repo, 4)
    sides = [worktree(repo, f"side{n}") for n in range(4)]
    racers = [subprocess.Popen([ONWARD, "start", "--json"], cwd=each.root, stdout=-1) for each in sides]
    assert {json.loads(each.communicate()[0])["task"]["id"] for each in racers} == set(tasks)


def test_finished_work_stays_claimed_until_it_is_merged(repo):
    (task,) = plan(repo, 1)
    side = worktree(repo)
    onward.open(side.root).start(task)
    onward.open(side.root).done(task)
    assert "finished there, not merged" in repo.text("next")
    repo.git("merge", side.commit())
    repo.replace("onward/memory-bank/status-M01.md", "`[+]`", "`[ ]`")
    assert upcoming(repo) == task


@pytest.mark.parametrize("end", ["release there", "release here", "block", "remove", "expire", "damage"])
def test_each_way_in_which_a_claim_ends(repo, end, monkeypatch):
    (task,) = plan(repo, 1)
    side = worktree(repo)
    onward.open(side.root).start(task)
    assert upcoming(repo) is None
    if end.startswith("release"):
        assert (side if "there" in end else repo).json("release", task)["task"]["state"] == "pending"
    elif end == "block":
        onward.open(side.root).block(task, "later")
    elif end == "remove":
        repo.git("worktree", "remove", "--force", side.root)
    elif end == "expire":
        later = time.time() + 25 * 3600
        monkeypatch.setattr(time, "time", lambda: later)
    else:
        repo.write(".git/onward/claims.json", '[["torn"')
    assert upcoming(repo) == task


def test_work_goes_on_where_claims_cannot_be_written(repo):
    (task,) = plan(repo, 1)
    repo.write(".git/onward", "a file is in the way, which stops root too")
    project = onward.open(repo.root)
    assert project.start().id == task and project.done().task.proof == "proven"


def test_a_claim_must_last_some_time(repo):
    plan(repo, 1)
    repo.write("onward/config.toml", "[claims]\nhours = 0\n")
    with pytest.raises(OnwardError, match="above 0"):
        onward.open(repo.root).start()


def test_no_command_is_suggested_that_would_be_refused(repo):
    repo.rows(
        "| M01.1 Spent | `[!]` | Check: `true`; Blocked: budget spent, 4 tries failed |",
        "| M01.2 Waiting | `[ ]` | Depends on: M01.1 |",
    )
    assert [repo.text("show", f"M01.{n}").split()[-1] for n in (1, 2)] == ["brief", "next"]
    repo.rows("| M01.1 Said to be done | `[+]` | |")
    assert "Only claimed, not proven: M01.1; onward done M01.1" in repo.text("brief")
