import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import ONWARD

COMMANDS = {
    "add": ["add", "More"],
    "start": ["start", "M02.1"],
    "done": ["done", "M02.1"],
    "cancel": ["cancel", "M02.1", "Not needed"],
    "remember": ["remember", "Totals are in cents."],
    "milestone close": ["milestone", "close", "M01", "--reviewed"],
    "plan apply": ["plan", "apply", "plan.json"],
    "import": ["import", "beads", "--apply"],
}


@pytest.fixture
def busy(repo):
    repo.text("done", repo.add("Finished", "--check", "true"))
    repo.rows("| M02.1 Open | `[ ]` | Check: `true` |", milestone="M02")
    tasks = [{"title": "One", "brief": "Long."}, {"title": "Two"}]
    repo.write("plan.json", json.dumps({"milestones": [{"title": "Next", "tasks": tasks}]}))
    issues = (
        {"id": state, "title": state, "status": state, "description": "Long."} for state in ("open", "closed")
    )
    repo.write(".beads/issues.jsonl", "\n".join(map(json.dumps, issues)))
    repo.commit()
    return repo


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_killed_at_any_file_operation_leaves_the_old_bank_or_the_new(busy, tmp_path, command):
    driver = [sys.executable, Path(__file__).with_name("crash.py"), busy.root, tmp_path / "copy"]
    done = subprocess.run([*driver, *COMMANDS[command]], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    old, *between, new = result["states"]
    assert result["code"] == 0 and old != new and new[2] == []
    assert old in between and new in between
    assert [state for state in between if state not in (old, new)] == []


def test_a_full_disk_is_a_clear_error_and_loses_nothing(busy, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("no mount namespaces here")
    (small := tmp_path / "small").mkdir()
    script = """
        mount -t tmpfs -o size=4m none "$2" && cp -R "$1/." "$2" && cd "$2" && "$0" list > /dev/null
        cat /dev/zero > .git/filler 2> /dev/null
        "$0" --json add More; "$0" --json done M02.1; "$0" --json remember Cents; "$0" --json list
        rm .git/filler; git status --porcelain; "$0" --json add More
    """
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, ONWARD, busy.root, small], capture_output=True
    )
    *refusals, listed, added = map(json.loads, done.stdout.splitlines())
    assert len(refusals) == 3 and all("space" in each["error"]["message"].lower() for each in refusals), (
        refusals
    )
    assert [task["state"] for task in listed["tasks"]] == ["completed", "pending"] and added["task"]


def test_sixteen_writers_and_readers_lose_nothing(repo):
    tasks = [repo.add(f"Task {number}", "--check", "true") for number in range(4)]
    repo.commit()

    def work(number):
        task = tasks[number // 4]
        if number % 4 == 0:
            return [repo.json("start", task), repo.json("done", task)]
        if number % 4 == 1:
            return [repo.add(f"Added {number} {each}") for each in range(2)]
        if number % 4 == 2:
            return [repo.json("remember", f"Fact {number} {each}") for each in range(2)]
        assert repo.json("status")["problems"] == []
        return [repo.json("recall", "fact"), repo.json("brief")]

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    status = repo.json("status")
    assert (status["proof"]["proven"], status["ready"], status["problems"]) == (4, 8, [])
    assert len(list((repo.root / "onward/notes").iterdir())) == 8
