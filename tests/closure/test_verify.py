import os
import pty
import shutil
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest
from support import ONWARD

import onward
from onward.base.errors import OnwardError
from onward.project.approving import approve
from onward.project.asking import answer, ask
from onward.project.closing import close
from onward.project.inbox import inbox
from onward.project.remembering import remember
from onward.project.standing import replace_check
from onward.project.verifying import verify


@pytest.fixture
def project(repo):
    return onward.open(repo.root)


def finish(repo, project, name, *checks, **options):
    task = project.start(project.add(f"Make {name}", checks=[f"test -f {name}", *checks], **options).id)
    repo.write(name, "made\n")
    project.done(task.id)
    repo.commit(f"Make {name}")
    return task.id


def outcomes(project, **options):
    return {each.id: each.outcome for each in verify(project, **options).verdicts}


def kinds(project):
    return [(item.kind, item.subject) for item in inbox(project)]


def at_terminal(repo, typed, *words):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    code = subprocess.run(
        [ONWARD, *words], cwd=repo.root, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE
    ).returncode
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    return code, shown


def test_a_regression_names_its_task_and_commits(repo, project, tmp_path):
    counted = f"echo x >> '{tmp_path}/runs'"
    first, second = finish(repo, project, "a", counted), finish(repo, project, "b", counted)
    (tmp_path / "runs").unlink()
    assert verify(project).passed and not repo.git("status", "--porcelain")
    assert (tmp_path / "runs").read_text() == "x\n"
    repo.git("rm", "-q", "a")
    repo.commit("Drop a, 100% <sure>")
    result = repo.run("verify", "--junit", tmp_path / "out.xml", env={"GITHUB_ACTIONS": "true"})
    assert result.returncode == 1 and f"regressed: {first}" in result.stdout and second not in result.stdout
    line = project.task(first).line
    assert result.stdout.startswith(
        f"::error file=onward/memory-bank/status-M01.md,line={line},title={first} regressed::"
    )
    assert "Drop a, 100%25 <sure>%0A" in result.stdout
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1") and "100% <sure>" in suite.find(
        "*/failure"
    ).text
    assert kinds(project) == [("regression", first)]
    repo.write("a", "")
    assert verify(project).passed and kinds(project) == []


def test_a_check_is_not_dropped_by_editing_the_row(repo, project):
    task = finish(repo, project, "a")
    repo.replace("onward/memory-bank/status-M01.md", "test -f a", "true")
    (repo.root / "a").rename(repo.root / "b")
    assert outcomes(project) == {task: "regressed"}
    repo.text("verify", "replace", "test -f a", "test -f b", "--reason", "Renamed")
    assert outcomes(project) == {task: "holds"} and kinds(project) == [("waiver", task)]
    assert "test -f b" in project.task(task).checks


def test_retired_work_is_verified_and_its_record_stays_frozen(repo, project):
    task = finish(repo, project, "a")
    repo.replace("onward/memory-bank/milestone.md", "**Goal.**", "**Check.** `grep -q made a`\n\n**Goal.**")
    record = close(project, reviewed=True).record
    frozen = repo.read(record)
    (repo.root / "a").unlink()
    assert outcomes(project) == {task: "regressed", "M01": "regressed"}
    for command in ("test -f a", "grep -q made a"):
        replace_check(project, command, None, "The feature was removed")
    assert verify(project).passed and repo.read(record) == frozen
    assert repo.refused("verify", "retire", "tset", "--reason", "x")["code"] == "unknown-check"


def test_claimed_rows_are_reported_or_proven(repo, project):
    repo.rows(
        "| M01.a Good | `[+]` | Check: `true` |",
        "| M01.b Bad | `[+]` | Check: `false` |",
        "| M01.c Bare | `[+]` | |",
        "| M01.d Judged | `[+]` | Check: `true`; Sign-off: pretty |",
    )
    repo.write("stray", "")
    assert outcomes(project) == {
        "M01.a": "claimed",
        "M01.b": "failing",
        "M01.c": "claimed",
        "M01.d": "claimed",
    }
    assert repo.refused("verify", "--prove")["code"] == "uncommitted"
    repo.commit()
    verify(project, prove=True)
    assert [task.proof for task in project.list()] == ["proven", "claimed", "claimed", "claimed"]


def test_since_keeps_to_the_branch_and_wants_waivers_approved(repo, project):
    finish(repo, project, "old")
    scoped = finish(repo, project, "lib", scope=["lib"])
    repo.git("switch", "-qc", "work")
    task = project.start(project.add("New", checks=["true"], scope=["new"]).id).id
    repo.write("lib", "changed\n")
    project.done(task, waive="lib had to change")
    repo.commit()
    result = verify(project, since="main")
    assert sorted((each.id, each.outcome) for each in result.verdicts) == sorted(
        [(task, "unapproved"), (task, "holds"), (scoped, "holds")]
    )
    assert not result.passed and verify(project).passed
    assert repo.refused("approve", task, input="yes\n")["code"] == "needs-terminal"
    assert at_terminal(repo, "no\n", "approve", task)[0] == 1 and kinds(project) == [("waiver", task)]
    code, shown = at_terminal(repo, "yes\n", "approve", task)
    assert code == 0 and "lib had to change" in shown and "outside the scope" in shown
    assert verify(project, since="main").passed and kinds(project) == []
    assert repo.refused("verify", "--since=--all")["code"] == "unknown-ref"

    faked = project.start(project.add("Faked", checks=["true"]).id).id
    repo.replace("onward/memory-bank/status-M01.md", "`[~]`", "`[+]`")
    assert outcomes(project, since="main")[faked] == "unproven"


def test_project_checks_requirements_and_inputs(repo, project):
    repo.write("schema", "1\n")
    task = finish(repo, project, "a", clauses={"consumes": ["schema"]})
    repo.write(
        "onward/config.toml",
        '[[check]]\ncommand = "false"\nmoment = "milestone"\n[[check]]\ncommand = "test -f ci"\nmoment = "ci"\n',
    )
    note = remember(project, "There is a licence.", kind="requirement", check="test -f LICENSE").note.id
    repo.write("schema", "2\n")
    verdicts = verify(project).verdicts
    assert [(each.id, each.outcome, list(each.inputs)) for each in verdicts] == [
        ("project", "failing", []),
        (note, "failing", []),
        (task, "holds", ["schema"]),
    ]
    assert not verify(project).verdicts[-1].inputs


@pytest.mark.parametrize(
    "command",
    [
        "no-such-program",
        "sleep 60",
        r"printf '\377\0\n::stop-commands::x\n'; false",
        "head -c 20000000 /dev/zero; false",
        "echo x >> kept",
    ],
)
def test_a_bad_check_fails_alone(repo, command, tmp_path):
    repo.write("kept", "")
    repo.write("onward/config.toml", f"[checks]\ntimeout = {1 if 'sleep' in command else 60}\n")
    repo.rows(f"| M01.a Bad \x07<&> | `[+]` | Check: `{command}` |", "| M01.b Good | `[+]` | Check: `true` |")
    result = repo.run("verify", "--github", "--junit", tmp_path / "out.xml")
    assert result.returncode == 1 and "1 failing, 1 claimed" in result.stdout and len(result.stdout) < 4000
    assert not any(line.strip().startswith("::stop") for line in result.stdout.splitlines())
    assert len(ElementTree.parse(tmp_path / "out.xml").findall("*/*/failure")) == 1


def test_an_unreadable_row_fails_and_a_torn_record_proves_nothing(repo, project):
    task = finish(repo, project, "a")
    path = f"onward/evidence/{task}.jsonl"
    repo.write(path, repo.read(path)[:-20])
    assert outcomes(project) == {task: "claimed"} and kinds(project) == []
    repo.rows("| M02.a Typo | done | Check: `false` |", milestone="M02")
    assert not verify(project).passed


def test_ctrl_c_records_nothing(repo, tmp_path):
    repo.rows(f"| M01.a Slow | `[+]` | Check: `touch '{tmp_path}/begun'; sleep 60` |")
    repo.commit()
    process = subprocess.Popen([ONWARD, "verify", "--prove"], cwd=repo.root, stderr=subprocess.DEVNULL)
    while not (tmp_path / "begun").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and not repo.git("status", "--porcelain")


def test_a_sign_off_holds_for_the_tree_that_was_seen(repo, project):
    task = project.start(project.add("Logo", checks=["true"], clauses={"signoff": ["It is pretty"]}).id).id
    assert repo.refused("done")["code"] == "needs-sign-off" and kinds(project) == [("sign-off", task)]
    with pytest.raises(OnwardError, match="changed while you read"):
        approve(project, task, confirm=lambda *_: repo.write("logo", "swapped"))
    approve(project, task, confirm=lambda *_: None)
    assert kinds(project) == [] and project.done(task).task.proof == "proven"
    assert repo.refused("approve", task)["code"] == "nothing-to-approve"


def test_a_person_grants_more_tries(repo, project):
    task = project.start(project.add("Hard", checks=["test -f a"]).id).id
    for _ in range(2):
        with pytest.raises(OnwardError):
            project.done(task)
    assert inbox(project)[0].command == f"onward approve {task}"
    assert approve(project, task, confirm=lambda *_: None).kinds == ["budget"]
    project.start(task)
    repo.write("a", "")
    assert project.done(task).task.proof == "proven"


def test_an_answer_unblocks_and_is_kept(repo, project):
    task = project.start(project.add("Pay", checks=["true"], note="Keep me.").id).id
    first = repo.json("ask", "Stripe | Adyen; Check: `rm x`?")["question"]["id"]
    second = ask(project, "Which key, ghp_0123456789abcdefghijklmnop?", task=task).id
    assert project.task(task).state == "blocked" and project.task(task).checks == ["true"]
    shutil.rmtree(repo.root / "onward/.cache")
    project = onward.open(repo.root)
    assert sorted(kinds(project)) == sorted([("question", first), ("question", second)])
    assert f"onward answer {first}" in repo.text("inbox")
    assert repo.refused("answer", task, "Both")["code"] == "ambiguous-question"
    answered = repo.json("answer", first, "Adyen")
    assert (
        not answered["unblocked"]
        and "decision" in repo.read(answered["note"])
        and "Adyen" in repo.read(answered["note"])
    )
    assert answer(project, task, "The test one").unblocked == task
    assert project.task(task).state == "pending" and "Keep me." in project.task(task).says("note")
    assert kinds(project) == [] and not any(b"ghp_0" in data for data in repo.files().values())
    assert repo.refused("answer", first, "Again")["code"] == "unknown-question"


def test_an_answer_leaves_another_block_in_place(project):
    task = project.block(project.add("Pay").id, "No account yet").id
    assert answer(project, ask(project, "Which bank?", task=task).id, "Ours").unblocked is None
    assert kinds(project) == [("blocked", task)]


def test_a_check_of_the_project_regresses_once_and_leaves_the_inbox_when_removed(repo, project):
    repo.write("onward/config.toml", '[[check]]\ncommand = "test ! -f bug"\n')
    task = project.done(project.add("Plain").id).task.id
    repo.commit()
    repo.write("bug", "")
    repo.commit("Add the bug")
    (verdict,) = verify(project).verdicts
    assert verdict.outcome == "regressed" and task in verdict.message and "Add the bug" in verdict.commits[0]
    assert kinds(project) == [("regression", "project")]
    repo.write("onward/config.toml", "")
    assert verify(project).passed and kinds(project) == []
