import json
import os
import signal
import subprocess
import time
from collections import Counter

import pytest
from support import ONWARD

import onward

BRANCH = "onward-work"


@pytest.fixture
def machine(crew, hub):
    """Starts a run in a new clone. Whatever is still running at the end is killed."""
    children = []

    def start(name, *options):
        if not children:
            crew.repo.commit("Plan")
            crew.repo.git("push", "--quiet", hub.root, "main")
        words = [ONWARD, "run", "--json", "--remote", "origin", "--max-runs", "99", *crew.options, *options]
        env = os.environ | {"MACHINE": name, "XDG_STATE_HOME": str(crew.desk / f"{name}-state")}
        root = crew.clone(name, hub.root).root
        children.append(subprocess.Popen(words, cwd=root, env=env, stdout=subprocess.PIPE, text=True))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.communicate()


def report_of(child):
    report = json.loads(child.stdout.read())
    assert child.wait() == 0, report
    return report


def wait_for(file, child):
    while not file.exists():
        assert child.poll() is None
        time.sleep(0.05)


@pytest.mark.outside
def test_four_clones_finish_forty_tasks_exactly_once_while_one_is_killed(crew, hub, machine):
    script = 'if [ $MACHINE = doomed ]; then touch "$desk/working"; sleep 600; fi; echo $MACHINE >> $name.txt'
    tasks = [crew.task(f"t{number}", script) for number in range(40)]
    doomed = machine("doomed", "--lease", "3")
    others = [machine(f"clone{number}") for number in range(3)]
    wait_for(crew.desk / "working", doomed)
    doomed.kill()
    results = [each for child in others for each in report_of(child)["results"]]
    assert Counter(each["subject"] for each in results if each["outcome"] == "done") == Counter(tasks)
    subjects = Counter(
        line.split()[0] for line in hub.git("log", "--format=%s", f"main..{BRANCH}").splitlines()
    )
    assert subjects == Counter([*tasks, "Close"])
    assert sorted(Counter(crew.calls()).values()) == [1] * 39 + [
        2
    ]  # only the killed worker's was begun twice
    final = crew.clone("final", hub.root)
    final.git("switch", "--quiet", BRANCH)
    assert [task.proof for task in onward.open(final.root).list(all=True)] == ["proven"] * 40
    assert len({file.read_text() for file in final.root.glob("t*.txt")}) == 3
    assert not hub.git("for-each-ref", "refs/onward")


def test_a_late_worker_that_lost_its_claim_cannot_land(crew, hub, machine):
    script = """touch "$desk/$MACHINE.on"; await "test -f '$desk/$MACHINE.go'"; echo $MACHINE > a.txt"""
    crew.task("a", script)
    slow = machine("slow", "--lease", "1", "--no-review", "--max-runs", "1")
    wait_for(crew.desk / "slow.on", slow)
    slow.send_signal(signal.SIGSTOP)
    fast = machine("fast", "--no-review")
    wait_for(crew.desk / "fast.on", fast)
    (crew.desk / "slow.go").touch()
    slow.send_signal(signal.SIGCONT)
    (late,) = json.loads(slow.stdout.read())["results"]
    assert late["outcome"] == "dropped" and "claim" in late["detail"]
    assert hub.git("rev-parse", BRANCH) == hub.git("rev-parse", "main")
    (crew.desk / "fast.go").touch()
    report_of(fast)
    assert hub.git("show", f"{BRANCH}:a.txt") == "fast"


@pytest.mark.outside
def test_a_living_machine_keeps_its_claim_beyond_the_lease(crew, machine):
    crew.task("a", "meet; sleep 7; touch a.txt")
    first = machine("first", "--lease", "4", "--no-review")
    wait_for(crew.desk / "a.here", first)
    assert not report_of(machine("second", "--lease", "4", "--no-review"))["results"]
    assert report_of(first)["results"][0]["outcome"] == "done" and crew.calls() == ["a"]


def test_nothing_is_pushed_without_the_flag_and_a_refusal_is_named(crew, hub):
    repo = crew.repo
    repo.git("remote", "add", "origin", hub.root)
    crew.task("a")
    repo.text("run", "--parallel", "2", "--no-review", *crew.options)
    assert not hub.git("for-each-ref")
    repo.write("onward/config.toml", '[run]\nremote = "origin"\n')
    assert "no setting remote" in repo.refused("run", *crew.options, exit_code=2)["message"]
    repo.git("checkout", "onward/config.toml")
    assert "no remote" in repo.run("run", "--remote", "elsewhere", *crew.options).stdout
    hub.write("hooks/pre-receive", "#!/bin/sh\necho closed today; exit 1\n")
    (hub.root / "hooks/pre-receive").chmod(0o755)
    hub.git("config", "core.hooksPath", "hooks")
    refused = repo.run("run", "--remote", "origin", *crew.options)
    assert refused.returncode == 21 and "closed today" in refused.stdout


def test_a_branch_whose_work_was_merged_takes_up_the_new_plan(crew, hub):
    repo = crew.repo
    repo.git("remote", "add", "origin", hub.root)
    for name in "ab":
        crew.task(name)
        words = ["run", "--remote", "origin", "--parallel", "2", "--no-review", *crew.options]
        assert repo.run(*words).returncode == 4
        head = repo.commit("Plan")
        repo.text(*words)
        assert repo.git("rev-parse", "HEAD") == head
        repo.git("pull", "--quiet", "origin", BRANCH)
    assert crew.calls() == ["a", "b"] and (repo.root / "b.txt").exists()
