"""What a run and `dispatch` must not lose, mix up or leak."""

import json
import re
import shutil
import subprocess
import sys
import time

import pytest
from support import Repo

import onward
from onward.project import dispatching
from onward.runner import folders

# Runs Onward, and kills it once the named function has returned.
KILLER = """
import os, pkgutil, sys
from onward.cli import main
owner, _, name = sys.argv[1].rpartition(".")
real = getattr(owner := pkgutil.resolve_name(owner), name)
setattr(owner, name, lambda *given, **named: (real(*given, **named), os.kill(os.getpid(), 9)))
sys.exit(main(sys.argv[2:]))
"""


def kill_after(repo, function, *words):
    done = subprocess.run([sys.executable, "-c", KILLER, f"onward.{function}", *words], cwd=repo.root)
    assert done.returncode == -9


def run(crew, *words, exit_code=0):
    done = crew.repo.run("run", "--json", "--no-review", *crew.options, *words)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return json.loads(done.stdout)


def sent(crew, name="a", **options):
    """A task that is with a subagent, and its worktree."""
    task = crew.task(name, **options)
    crew.repo.commit()
    return task, Repo(dispatching.send(onward.open(crew.repo.root), worktrees=True)[0].worktree)


@pytest.mark.parametrize("flag", [("--allow-dirty",), ("--commit", "none")])
def test_a_blocked_task_gives_the_users_uncommitted_files_back(crew, flag):
    crew.task("a", "echo spoilt > edited.txt; rm new.txt; echo 'GIVE UP: too hard'")
    crew.repo.write("edited.txt", "committed")
    crew.repo.commit()
    for name in ("edited.txt", "new.txt"):
        crew.repo.write(name, "mine")
    run(crew, *flag, exit_code=3)
    assert crew.repo.read("edited.txt") == crew.repo.read("new.txt") == "mine"


def test_work_that_stays_out_of_its_commit_is_named(crew):
    crew.task("a", "echo more >> mine.txt; touch a.txt")
    crew.repo.write("mine.txt", "mine\n")
    crew.repo.write("other.txt", "mine\n")
    (result,) = run(crew, "--allow-dirty")["results"]
    assert "mine.txt" in result["detail"] and "other.txt" not in result["detail"]


@pytest.mark.parametrize("ending", ["touch a.txt", "echo 'GIVE UP: too hard'"])
def test_a_merge_that_begins_during_a_run_is_left_as_it_is(crew, ending):
    repo = crew.repo
    task = crew.task("a", f"test -f side.txt || git merge --no-ff --no-commit side; {ending}")
    repo.commit()
    repo.git("switch", "--quiet", "-c", "side")
    repo.write("side.txt", "theirs")
    repo.commit()
    repo.git("switch", "--quiet", "main")
    assert "git merge is in progress" in run(crew, exit_code=4)["message"]
    assert repo.git("diff", "--cached", "--name-only") == "side.txt"
    assert repo.task(task)["state"] == "in_progress"
    repo.git("commit", "--quiet", "--no-edit")
    run(crew, "--resume", "--found", "keep", exit_code=3 if "GIVE" in ending else 0)
    assert repo.read("side.txt") == "theirs" and not repo.git("status", "--porcelain")


def test_a_mistyped_task_leaves_the_stopped_run_as_it_was(crew):
    first, _ = crew.task("a"), crew.task("b")
    kill_after(crew.repo, "runner.receipt.Receipt.save", "run", first, "--no-review", *crew.options)
    run(crew, "nothing", exit_code=2)
    run(crew, "--resume")
    assert crew.calls() == ["a"]


def test_a_build_folder_that_is_newer_than_a_crash_is_not_deleted_unasked(crew):
    crew.task("a")
    crew.repo.write(".gitignore", "target/\n")
    crew.repo.commit()
    kill_after(crew.repo, "runner.custody.Custody.begin", "run", "--no-review", *crew.options)
    crew.repo.write("target/results.csv", "a week's work")
    assert "target" in run(crew, "--resume", exit_code=25)["error"]["message"]
    run(crew, "--resume", "--found", "keep")
    assert crew.repo.read("target/results.csv") == "a week's work"


@pytest.mark.parametrize("gives_up", [False, True])
def test_a_kill_between_a_job_and_its_landing_loses_nothing(crew, gives_up):
    task = crew.task("a", "touch a.txt" + "; echo 'GIVE UP: too hard'" * gives_up)
    words = ["run", "--parallel", "2", "--max-runs", "1", "--no-review", *crew.options]
    kill_after(crew.repo, "runner.receipt.Receipt.finish", *words)
    (result,) = run(crew, "--resume", exit_code=3 if gives_up else 0)["results"]
    if gives_up:
        crew.repo.text("revert", re.search(r"revert (\S+)", result["detail"])[1], "--apply")
    assert (crew.repo.root / "a.txt").exists() and crew.calls() == ["a"]
    assert [each["event"] for each in crew.repo.evidence(task)].count("usage") == 1


def test_half_done_work_whose_claim_was_taken_is_kept_in_a_commit(crew):
    task = crew.task("a", "echo half > a.txt; exit 1")
    run(crew, "--parallel", "2", exit_code=20)
    crew.repo.git("worktree", "add", "--quiet", "--detach", other := crew.desk / "other")
    Repo(other).text("start", task, "--take")
    commit = re.search(r"commit (\w+)", run(crew, "--resume", exit_code=3)["results"][0]["detail"])[1]
    assert crew.repo.git("show", f"{commit}:a.txt") == "half"


def test_no_run_takes_a_task_that_is_with_a_subagent(crew):
    task, _ = sent(crew)
    assert task in run(crew, exit_code=19)["error"]["message"]


def test_accept_can_waive_a_guard(crew):
    task, place = sent(crew, scope=["a.txt"])
    place.write("a.txt", "")
    place.write("beyond.txt", "")
    crew.repo.text("dispatch", "report", task, "done")
    assert "--waive" in crew.repo.refused("dispatch", "accept", task)["fix"]
    assert (
        crew.repo.json("dispatch", "accept", task, "--waive", "Both are needed")["task"]["proof"] == "waived"
    )


@pytest.mark.parametrize("step", ["worktrees.add_worktree", "proving.start"])
def test_send_can_be_repeated_after_a_kill(crew, step):
    crew.task("a")
    crew.repo.commit()
    kill_after(crew.repo, f"project.{step}", "dispatch", "send", "--worktrees")
    (each,) = dispatching.send(onward.open(crew.repo.root), worktrees=True)
    assert Repo(each.worktree).read("AGENTS.md")


def test_an_accept_that_was_killed_leaves_nothing_for_other_work_to_be_proven_on(crew):
    repo, project = crew.repo, onward.open(crew.repo.root)
    first, place = sent(crew)
    second, other = sent(crew, "b", check="! grep -s first a.txt")
    place.write("a.txt", "first try")
    other.write("b.txt", "")
    for task in (first, second):
        dispatching.report(project, task, "done", notes=["The oven needs ten minutes."])
    kill_after(repo, "project.dispatching._require_others_pass", "dispatch", "accept", first)
    assert dispatching.accept(project, second).task.proof == "proven"
    place.write("a.txt", "second try")
    kill_after(repo, "project.proving.done", "dispatch", "accept", first)
    assert (
        dispatching.accept(project, first, keep=[1]).kept == dispatching.accept(project, first, keep=[1]).kept
    )
    assert (dispatching.sweep(project).removed, repo.read("a.txt")) == ([first], "second try")


def test_sweep_finishes_a_removal_that_was_cut_short(crew):
    _, place = sent(crew)
    (place.root / ".git").unlink()
    assert not crew.repo.json("dispatch", "sweep", "--release")["unclaimed"]
    assert not place.root.exists() and len(crew.repo.git("worktree", "list").splitlines()) == 1


def test_accept_takes_only_the_subagents_work_after_the_history_was_rewritten(crew):
    repo = crew.repo
    repo.write("regretted.txt", "")
    task, place = sent(crew)
    repo.git("rm", "--quiet", "regretted.txt")
    repo.git("commit", "--quiet", "--amend", "--no-edit")
    place.write("a.txt", "")
    repo.text("dispatch", "report", task, "done")
    repo.text("dispatch", "accept", task)
    assert {path.name for path in repo.root.glob("*.txt")} == {"a.txt"}


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
def test_a_worker_in_a_worktree_gets_no_secret_of_the_checkout_and_cannot_change_it(crew):
    repo = crew.repo
    script = (
        f"touch a.txt; cd '{repo.root}'; cat .env local/.env local/a.pem > $desk/seen; touch spoilt; true"
    )
    crew.task("a", script)
    repo.write(".gitignore", ".env\nlocal/\n")
    repo.commit()
    for path in (".env", "local/.env", "local/a.pem"):
        repo.write(path, "PASSWORD=made-up")
    run(crew, "--parallel", "2", "--sandbox", "bubblewrap")
    assert (crew.desk / "seen").read_text() == "" and not (repo.root / "spoilt").exists()


def test_a_folder_that_was_listed_before_still_shows_a_new_protected_file(crew, monkeypatch):
    monkeypatch.setattr(folders, "COARSEST_TICK_NS", 50_000_000)
    crew.task("a", "touch a.txt deep/er/AGENTS.md")
    crew.repo.write("deep/er/code.py", "")
    crew.repo.commit()
    time.sleep(0.1)
    options = {"command": crew.options[1], "sandbox": "none", "allow_unsandboxed_shell": True}
    assert onward.open(crew.repo.root).run(no_review=True, **options).exit_code == 0
    assert not (crew.repo.root / "deep/er/AGENTS.md").exists()


def test_a_parallel_run_names_the_task_that_it_leaves_to_the_user(crew):
    task = crew.task("a")
    crew.repo.text("start", task)
    crew.repo.write("a.txt", "begun")
    for named in ((), (task,)):
        assert task in run(crew, "--parallel", "2", "--allow-dirty", *named, exit_code=3)["message"]


def test_what_checks_leave_behind_is_not_committed(crew):
    crew.task("a", check="touch .coverage .a.onward-tmp")
    run(crew)
    assert crew.repo.git("status", "--porcelain").split() == ["??", ".a.onward-tmp", "??", ".coverage"]


def test_release_takes_the_task_in_progress(crew):
    crew.repo.text("start", task := crew.task("a"))
    assert (crew.repo.json("release")["task"]["id"], crew.repo.task(task)["state"]) == (task, "pending")
