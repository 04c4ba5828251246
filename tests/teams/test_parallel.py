import json
import re
import shlex
import signal
import subprocess
import sys
import time

import pytest
from support import ONWARD

import onward
from onward.project.approving import approve

# Runs Onward and kills it just before or after one of its writes to the receipt.
KILLER = """
import itertools, os, sys
from onward.cli import main
from onward.runner.receipt import Receipt
moments, save = itertools.count(), Receipt.save
def pass_or_die():
    if next(moments) == int(sys.argv[1]): os.kill(os.getpid(), 9)
Receipt.save = lambda *given, **facts: (pass_or_die(), save(*given, **facts), pass_or_die())
sys.exit(main(sys.argv[2:]))
"""


def run(crew, *words, exit_code=0):
    crew.repo.git("add", "--all", ":!onward")
    crew.repo.git("commit", "--quiet", "--allow-empty", "-m", "Prepare")
    done = crew.repo.run("run", "--json", *crew.options, *words)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return json.loads(done.stdout)


def outcomes(report, task):
    return [each["outcome"] for each in report["results"] if each["subject"] == task]


def is_tidy(repo):
    return not repo.git("status", "--porcelain") and len(repo.git("worktree", "list").splitlines()) == 1


def after(crew, name):
    """Script that waits until a file has landed."""
    return f"await \"test -f '{crew.repo.root}/{name}'\""


def test_tasks_run_at_once_in_order_of_dependency_and_their_milestone_closes(crew):
    first = crew.task("a", "meet b; touch a.txt; echo 'REMEMBER: The oven needs ten minutes.'")
    second = crew.task("b", "meet a; touch b.txt")
    crew.task("c", "cat a.txt b.txt > c.txt || exit 1", after=[first, second])
    report = run(crew, "--parallel", "3")
    assert [each["outcome"] for each in report["results"]] == ["done", "done", "done", "closed"]
    assert {each["commit"] for each in report["results"]} == set(
        crew.repo.git("rev-list", "-4", "HEAD").split()
    )
    assert [task.proof for task in onward.open(crew.repo.root).list(all=True)] == ["proven"] * 3
    assert list(crew.repo.root.glob("onward/notes/*.md")) and is_tidy(crew.repo)


def test_overlapping_scopes_wait_for_each_other(crew):
    crew.task("a", scope=["*.txt"])
    crew.task("b", "cp a.txt b.txt || exit 1", scope=["b.txt"])
    run(crew, "--parallel", "2", "--no-review")
    assert crew.calls() == ["a", "b"]


def test_changes_that_pass_alone_and_fail_together_never_land(crew):
    crew.task("a", "meet b; touch a.txt", check="test -f a.txt && ! test -f b.txt")
    late = crew.task("b", f"meet a; {after(crew, 'a.txt')}; touch b.txt")
    report = run(crew, "--parallel", "2", exit_code=3)
    assert outcomes(report, late) == ["returned"] * 4 + ["blocked"]
    assert "! test -f b.txt" in (crew.desk / "b.prompt").read_text()
    assert not crew.repo.git("log", "--oneline", "--", "b.txt") and is_tidy(crew.repo)
    crew.repo.text("revert", re.search(r"revert (\S+)", report["results"][-1]["detail"])[1], "--apply")
    assert (crew.repo.root / "b.txt").exists()


def test_a_conflict_goes_back_to_a_worker_until_no_marker_is_left(crew):
    crew.repo.write("list.txt", "start\n")
    crew.task("a", "meet b; echo a >> list.txt; touch a.txt")
    script = f"""case $(grep -c b "$desk/calls") in
    1) meet a; {after(crew, "a.txt")}; echo b >> list.txt; touch b.txt;;
    3) sed -i '/^[<=>]/d' list.txt;; esac"""
    late = crew.task("b", script)
    assert outcomes(run(crew, "--parallel", "2", "--no-review"), late) == ["returned", "returned", "done"]
    assert crew.repo.read("list.txt") == "start\na\nb\n" and is_tidy(crew.repo)
    assert "conflicts with work that has landed, in list.txt" in (crew.desk / "b.prompt").read_text()
    assert crew.repo.task(late)["proof"] == "proven"


def test_a_check_that_other_work_has_already_broken_is_not_held_against_a_task(crew):
    first = crew.task("a", "meet c; touch a.txt")
    crew.task("b", "mv a.txt b.txt", after=[first])
    late = crew.task("c", f"meet a; {after(crew, 'b.txt')}; touch c.txt")
    assert outcomes(run(crew, "--parallel", "2", "--no-review"), late) == ["done"]


def test_a_task_that_a_person_cancels_meanwhile_does_not_land(crew):
    task = crew.task("a")
    (crew.desk / "a.sh").write_text(
        f"touch a.txt; env -u ONWARD_WORKER onward -C '{crew.repo.root}' cancel {task}"
    )
    report = run(crew, "--parallel", "2", "--no-review")
    assert outcomes(report, task) == ["dropped"] and not (crew.repo.root / "a.txt").exists()
    assert crew.repo.task(task)["state"] == "cancelled"


def test_the_users_own_changes_are_never_overwritten(crew):
    task = crew.task("a", f"echo theirs > a.txt; echo mine > '{crew.repo.root}/a.txt'")
    report = run(crew, "--parallel", "2", "--no-review", exit_code=4)
    assert outcomes(report, task) == ["unlanded"] and crew.repo.read("a.txt") == "mine\n"
    (crew.repo.root / "a.txt").unlink()
    assert outcomes(run(crew, "--resume"), task) == ["done"] and crew.calls() == ["a"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_keeps_its_worktrees_and_resumes(crew, how):
    for name in "ab":
        crew.task(name, f"test -f {name}.half || {{ touch {name}.half; meet; sleep 60; }}; touch {name}.txt")
    words = [ONWARD, "run", "--parallel", "2", "--no-review", *crew.options]
    child = subprocess.Popen(words, cwd=crew.repo.root, stdout=subprocess.DEVNULL)
    while len(list(crew.desk.glob("*.here"))) < 2 and child.poll() is None:
        time.sleep(0.05)
    child.send_signal(how)
    assert child.wait() == (130 if how == signal.SIGINT else -9)
    assert "worktree remove" in run(crew, exit_code=4)["error"]["fix"]
    assert [each["outcome"] for each in run(crew, "--resume")["results"]] == ["done", "done"]
    assert {path.name for path in crew.repo.root.glob("?.*")} == {"a.half", "a.txt", "b.half", "b.txt"}
    assert is_tidy(crew.repo)


def test_the_limit_on_tasks_holds(crew):
    for name in "abc":
        crew.task(name)
    assert len(run(crew, "--parallel", "3", "--max-runs", "2", exit_code=7)["results"]) == 2
    assert is_tidy(crew.repo)
    assert "--commit task" in run(crew, "--parallel", "2", "--commit", "none", exit_code=2)["error"]["fix"]


@pytest.mark.parametrize("moment", [17, 38, 55])
def test_after_a_kill_at_any_step_each_task_lands_once(crew, moment):
    crew.repo.write("list.txt", "")
    crew.repo.commit()
    script = "sed -i '/^[<=>]/d' list.txt; grep -q $name list.txt || echo $name >> list.txt; touch $name.txt"
    tasks = [crew.task(name, script) for name in "ab"]
    words = [
        sys.executable,
        "-c",
        KILLER,
        str(moment),
        "run",
        "--parallel",
        "2",
        "--no-review",
        *crew.options,
    ]
    if subprocess.run(words, cwd=crew.repo.root, capture_output=True).returncode:
        crew.repo.run("run", "--resume", *crew.options)
    subjects = [line.split()[0] for line in crew.repo.git("log", "--format=%s").splitlines()]
    assert [(subjects.count(task), crew.repo.task(task)["proof"]) for task in tasks] == [(1, "proven")] * 2
    assert sorted(crew.repo.read("list.txt").split()) == ["a", "b"] and is_tidy(crew.repo)


def test_work_that_waited_for_an_answer_comes_back_in_a_new_worktree(crew):
    task = crew.task("a", "if test -f half; then touch a.txt; else touch half; echo 'ASK: Which colour?'; fi")
    assert outcomes(run(crew, "--parallel", "2", "--no-review", exit_code=3), task) == ["blocked"]
    crew.repo.text("answer", task, "Blue.")
    assert outcomes(run(crew, "--parallel", "2", "--no-review"), task) == ["done"]
    assert crew.calls() == ["a", "a"] and (crew.repo.root / "half").exists()


def test_a_sign_off_pauses_one_task_while_the_others_land(crew):
    signed, other = crew.task("a", clauses={"signoff": ["It looks right"]}), crew.task("b")
    report = run(crew, "--parallel", "2", "--no-review", exit_code=17)
    assert outcomes(report, other) == ["done"] and not (crew.repo.root / "a.txt").exists()
    worktree = onward.open(shlex.split(report["fix"].split("`")[1])[2])
    approve(worktree, signed, confirm=lambda *shown: None)
    assert outcomes(run(crew, "--resume"), signed) == ["done"]
