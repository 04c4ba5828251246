"""What a run says when it cannot begin, blocks a task or stops halfway."""

import re
import signal
import subprocess
import time

import pytest
from support import ONWARD

import onward
from onward.project import auditing
from onward.project.inbox import inbox


def run(crew, *words, exit_code):
    done = crew.repo.run("run", "--no-review", *crew.options, *words)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick", "revert"])
def test_no_run_begins_or_resumes_while_git_is_halfway(crew, command):
    repo = crew.repo
    crew.task("a")
    for switch, text in ((["-c", "base"], "0"), (["-c", "side"], "1"), (["base"], "2")):
        repo.git("switch", "--quiet", *switch)
        repo.write("list.txt", text)
        repo.commit()
    assert subprocess.run(["git", command, "side"], cwd=repo.root, capture_output=True).returncode
    head = repo.git("rev-parse", "HEAD")
    assert f"git {command} is in progress" in run(crew, "--allow-dirty", exit_code=4)
    repo.git("add", "--all")
    assert f"git {command} --abort" in run(crew, "--resume", exit_code=4)
    assert repo.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize("how", [("--parallel", "2"), ("--remote", "origin")])
def test_a_blocked_tasks_work_comes_back_as_the_run_says(crew, hub, how):
    crew.repo.git("remote", "add", "origin", hub.root)
    crew.task("a", "touch half.txt; echo 'GIVE UP: no licence'")
    crew.repo.commit()
    said = run(crew, *how, exit_code=3)
    assert "landed" not in said
    (name,) = set(re.findall(r"onward revert (\S+) --apply", said))
    if "--remote" in how:
        assert "Next: `git pull origin onward-work`, then `onward inbox`" in said
        crew.repo.git("pull", "--quiet", "origin", "onward-work")
    assert "no licence" in crew.repo.text("inbox")
    crew.repo.text("revert", name, "--apply")
    assert (crew.repo.root / "half.txt").exists()


def test_a_task_that_the_remote_branch_lacks_is_named(crew, hub):
    repo, remote = crew.repo, ("--remote", "origin")
    repo.git("remote", "add", "origin", hub.root)
    crew.task("a")
    repo.commit()
    run(crew, *remote, exit_code=0)
    late = crew.task("b")
    repo.commit()
    for named in ((), (late,)):
        said = run(crew, *remote, *named, exit_code=3)
        assert f"lacks them: {late}" in said and "git pull --no-rebase origin onward-work" in said
    subprocess.run(
        ["git", "pull", "--no-rebase", "origin", "onward-work"], cwd=repo.root, capture_output=True
    )
    repo.text("resolve")
    repo.commit()
    run(crew, *remote, exit_code=0)
    assert crew.calls() == ["a", "b"]


@pytest.mark.parametrize("limit", ["1", "9"])
def test_a_repeated_note_is_kept_once_and_the_audit_says_blocked(crew, limit):
    crew.task("a", "date +%N > try.txt; echo 'REMEMBER: The oven needs ten minutes.'")
    crew.repo.commit()
    auditing.enable(project := onward.open(crew.repo.root))
    run(crew, "--max-runs", limit, exit_code=7 if limit == "1" else 3)
    assert len(crew.calls()) > 1 and len(list(crew.repo.root.glob("onward/notes/*.md"))) == 1
    assert [each.result for each in auditing.overview(project).runs] == ["blocked"]


@pytest.mark.parametrize("width", ["1", "2"])
def test_a_project_check_that_already_fails_is_named_everywhere(crew, width):
    repo = crew.repo
    repo.write("suite.sh", f"echo ran >> '{crew.desk}/suite'; echo c is missing; test -f c.txt\n")
    repo.text("init", "--check", "sh suite.sh")
    first, second = crew.task("a"), crew.task("b", "echo 'GIVE UP: not mine'")
    repo.commit()
    assert "`sh suite.sh` already failed" in run(crew, "--parallel", width, exit_code=3)
    for task in (first, second):
        assert "sh suite.sh already failed" in onward.open(repo.root).task(task).says("blocked")
    assert all(part in (crew.desk / "b.prompt").read_text() for part in ("already failed", "c is missing"))
    assert f"onward approve {first}" in repo.text("inbox")
    (crew.desk / "suite").unlink()
    crew.task("d", after=[fixer := crew.task("c")])
    repo.commit()
    run(crew, exit_code=3)
    assert onward.open(repo.root).task(fixer).proof == "proven"
    assert "`sh suite.sh` already failed" not in (crew.desk / "d.prompt").read_text()
    assert len((crew.desk / "suite").read_text().split()) == 3  # once before, and once for each task


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_is_in_the_inbox_until_it_is_resumed(crew, how):
    task = crew.task("a", """meet; await "test -f '$desk/go'"; touch a.txt""")
    crew.repo.commit()
    project, words = onward.open(crew.repo.root), [ONWARD, "run", "--no-review", *crew.options]
    child = subprocess.Popen(words, cwd=crew.repo.root, stdout=subprocess.DEVNULL)
    while not (crew.desk / "a.here").exists() and child.poll() is None:
        time.sleep(0.05)
    while_working = inbox(project)
    child.send_signal(how)
    child.wait()
    (crew.desk / "go").touch()
    (item,) = inbox(project)
    assert not while_working and item.command == "onward run --resume" and task in item.text
    assert "Next: onward run --resume" in crew.repo.text("status")
    run(crew, "--resume", exit_code=0)
    assert not inbox(project)
