import os
import signal
import subprocess
import time

import pytest
from support import ONWARD, Repo

STATUS = "onward/memory-bank/status-M01.md"
CONFIG = "onward/config.toml"
COUNTED = 'echo run >> "$HOME/runs"'


def runs(home):
    return len((home / "runs").read_text().split())


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid_file):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", pid_file.read_text().strip()], capture_output=True
    ).stdout
    return state.strip()[:1] in (b"", b"Z")


def test_done_refuses_a_failure_then_records_the_pass_and_names_the_next_task(repo):
    task = repo.add("Make it", "--check", "seq 500; test -f made")
    after = repo.add("Use it", "--after", task, "--check", "true")
    assert repo.refused("done", after)["code"] == "open-dependency"
    repo.text("start")
    refused = repo.run("done")
    assert refused.returncode == 1 and "500" in refused.stderr and len(refused.stderr) < 1000
    log = refused.stderr.split("full log: ")[1].splitlines()[0]
    assert repo.read(log).split() == [str(number) for number in range(1, 501)]
    assert repo.task(task)["state"] == "in_progress"
    repo.write("made", "")
    done = repo.json("done")
    assert (done["task"]["proof"], done["next"]["id"]) == ("proven", after)
    failed, passed = (record for record in repo.evidence(task) if record["event"] == "check")
    assert (failed["exit"], passed["exit"], passed["actor"]) == (1, 0, "Tester")
    assert failed["tree"] != passed["tree"] and passed["at"] and passed["command"].startswith("seq")


@pytest.mark.parametrize(
    "command", ["false | cat", "no-such-program", "read line", "printf '\\377'; kill -9 $$"]
)
def test_what_counts_as_failure(repo, command):
    task = repo.add("Work", "--check", command)
    assert repo.refused("done", task, input="typed\n")["code"] == "check-failed"
    assert repo.task(task)["proof"] == "none"


def hide_an_edit(repo, flag):
    repo.git("update-index", flag, "code.txt")
    repo.write("code.txt", "two")


CHANGES = {
    "nothing": (1, lambda repo: None),
    "bookkeeping": (1, lambda repo: repo.add("Another")),
    "an ignored file": (1, lambda repo: repo.write("build/out", "")),
    "a commit": (1, lambda repo: repo.commit()),
    "a tracked file": (2, lambda repo: repo.write("code.txt", "two")),
    "an untracked file": (2, lambda repo: repo.write("né w.txt", "")),
    "a deletion": (2, lambda repo: (repo.root / "code.txt").unlink()),
    "a mode": (2, lambda repo: (repo.root / "code.txt").chmod(0o755)),
    "a core document": (2, lambda repo: repo.write("onward/memory-bank/product.md", "New")),
    "assume-unchanged": (2, lambda repo: hide_an_edit(repo, "--assume-unchanged")),
    "skip-worktree": (2, lambda repo: hide_an_edit(repo, "--skip-worktree")),
    "a nested repository": (2, lambda repo: repo.write("nested/code.txt", "two")),
    "the command": (2, lambda repo: repo.replace(STATUS, "echo run", "echo ran")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_pass_is_reused_only_for_the_same_tree_and_command(repo, isolated, change):
    nested = Repo(repo.root / "nested")
    nested.git("init", "--quiet")
    nested.commit()
    repo.write("code.txt", "one")
    repo.write(".gitignore", "build/\n")
    repo.commit()
    repo.write("uncommitted.txt", "")
    task = repo.add("Work", "--check", COUNTED)
    repo.text("check", task)
    expected, make = CHANGES[change]
    make(repo)
    assert repo.json("done", task)["task"]["proof"] == "proven"
    assert runs(isolated) == expected


def test_a_later_failure_cancels_an_earlier_pass(repo, isolated):
    task = repo.add("Work", "--check", 'test ! -f "$HOME/broken"')
    repo.text("check", task)
    (isolated / "broken").touch()
    assert repo.refused("check", task)["code"] == repo.refused("done", task)["code"] == "check-failed"


def test_checks_leave_gits_own_files_alone_even_when_the_bank_is_ignored(repo):
    repo.write(".gitignore", "onward/\n.coverage\n")
    repo.write(".coverage", "")
    repo.write("new.txt", "new")
    task = repo.add("Work", "--check", "true")
    before = {path: path.read_bytes() for path in (repo.root / ".git").rglob("*") if path.is_file()}
    repo.text("done", task)
    assert before == {path: path.read_bytes() for path in (repo.root / ".git").rglob("*") if path.is_file()}


def test_a_check_that_edits_the_tree_proves_nothing_but_first_run_litter_is_fine(repo):
    repo.write("code.txt", "one")
    edits = ("echo two > code.txt", "chmod +x code.txt", "rm code.txt", "echo more >> out.log")
    for command, name in ((edit, edit.split()[-1]) for edit in edits):
        assert name in repo.refused("done", repo.add("Work", "--check", command))["message"]
    assert repo.json("done", repo.add("Work", "--check", "touch Cargo.lock"))["task"]["proof"] == "proven"


def test_a_check_cannot_swap_its_own_row(repo):
    task = repo.add("Work", "--check", f"sed -i s/second/other/ {STATUS}")
    assert repo.refused("done", task)["code"] == "changed"


def test_a_timeout_ends_the_whole_group(repo, isolated):
    repo.write(CONFIG, "[checks]\ntimeout = 1\n")
    task = repo.add("Hang", "--check", 'sleep 300 & echo $! > "$HOME/pid"; wait')
    assert "was stopped" in repo.refused("done", task)["message"]
    eventually(lambda: has_ended(isolated / "pid"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_check_does_not_outlive_onward(repo, isolated, how):
    task = repo.add("Hang", "--check", 'sleep 300 & echo $! > "$HOME/new"; mv "$HOME"/{new,pid}; wait')
    process = subprocess.Popen(
        [ONWARD, "done", task],
        cwd=repo.root,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    eventually((isolated / "pid").exists)
    process.send_signal(how)
    assert b"Traceback" not in process.communicate()[1] and process.returncode in (130, -9)
    eventually(lambda: has_ended(isolated / "pid"))
    assert repo.task(task)["state"] == "pending"


def test_a_background_process_does_not_hold_up_a_pass(repo):
    assert repo.json("done", repo.add("Work", "--check", "sleep 600 &"))["task"]["proof"] == "proven"


def test_with_no_check_done_says_how_to_add_one(repo):
    task = repo.add("Work")
    assert f"onward edit {task} --check" in repo.refused("done", task)["fix"]
    assert repo.refused("check")["code"] == "no-check"
    repo.text("init", "--check", "true")
    assert repo.json("check")["task"] is None
    assert repo.json("done", task)["task"]["checks"] == ["true"]


def test_a_check_that_cannot_be_read_never_passes(repo):
    repo.rows("| M01.1 A | `[ ]` | Check: `true`; Check: make test |", "| M01.2 B | `[ ]` | Check: `true` |")
    assert repo.refused("done", "1")["code"] == "unreadable-clause"
    table = "## Execution harnesses\n\n| Harness | Command |\n|-|-|\n| Unit | `<command>` |\n| Lint | {} |\n"
    repo.write("onward/memory-bank/tech-stack.md", table.format("make lint"))
    assert repo.refused("done", "2")["code"] == "unreadable-harness"
    repo.write("onward/memory-bank/tech-stack.md", table.format("`[ -d onward ]`"))
    assert repo.json("done", "2")["task"]["checks"] == ["true", "[ -d onward ]"]


def test_a_row_flipped_by_hand_is_claimed_until_done_proves_it(repo):
    task = repo.add("Work", "--check", "test -f made")
    repo.refused("done", task)
    repo.replace(STATUS, "`[ ]`", "`[+]`")
    repo.write(f"onward/evidence/{task}.jsonl", repo.read(f"onward/evidence/{task}.jsonl") + '{"event": "do')
    assert repo.task(task)["proof"] == "claimed" and repo.json("status")["proof"]["claimed"] == 1
    repo.write("made", "")
    repo.text("done", task)
    assert repo.json("status")["proof"] == {"proven": 1, "waived": 0, "claimed": 0}


def test_project_checks_have_a_folder_paths_and_a_moment(repo, isolated):
    repo.write("web/app.js", "one")
    repo.write(
        CONFIG,
        f"[[check]]\ncommand = '{COUNTED}; test -f app.js'\nfolder = 'web'\npaths = ['web/**']\n"
        "[[check]]\nname = 'check'\nmoment = 'ci'\n",
    )
    repo.write("onward/memory-bank/tech-stack.md", "## Execution harnesses\n\n| Check | `false` |\n")
    repo.commit()
    elsewhere, web = repo.add("Docs", "--check", "true"), repo.add("Web")
    repo.text("start", elsewhere)
    repo.write("README.md", "one")
    assert [run["command"] for run in repo.json("done")["runs"]] == ["true"]
    repo.text("start", web)
    repo.write("web/app.js", "two")
    repo.text("check")
    repo.write("README.md", "two")
    assert repo.json("done")["runs"][0]["reused"] and runs(isolated) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[checks]\ntimout = 5\n", "Did you mean timeout?"),
        ("[checks]\ntimeout = 'long'\n", "must be a number"),
        ("format = 1\n[checks\n", "config.toml:2"),
        ("format = 99\n", "format 99"),
        ("[[check]]\nname = 'absent'\n", "absent"),
    ],
)
def test_bad_settings_are_named(repo, text, cause):
    repo.write(CONFIG, text)
    assert cause in repo.refused("check")["message"]


def test_reading_runs_nothing(repo, isolated):
    task = repo.add("Work", "--check", COUNTED)
    for words in (["brief"], ["next"], ["status"], ["list"], ["show", task]):
        repo.text(*words)
    assert "runs" not in os.listdir(isolated)
