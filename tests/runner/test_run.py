"""Choosing work, committing it, closing milestones, and going on after a stop."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from scripted_api import say, shell
from support import ONWARD, SOURCE

import onward
from onward.project.asking import answer
from onward.runner.stops import EXIT_CODES, Stop

# A worker that makes the file that its task names, and finds nothing in a review.
MAKER = r"""text=$(cat); case $text in Review*) echo 'REVIEW: clean';;
*) touch $(grep -oP -m1 '^Task .*: Make \K\w+' <<<"$text").txt; echo 'REMEMBER: The oven needs ten minutes.';; esac"""

# Runs Onward and kills it at one of the moments before and after each write to the receipt.
KILLER = """
import itertools, os, sys
from onward.cli import main
from onward.runner.receipt import Receipt
moments, save = itertools.count(), Receipt.save
def fatal(*arguments, **facts):
    if next(moments) == int(sys.argv[1]): os.kill(os.getpid(), 9)
    save(*arguments, **facts)
    if next(moments) == int(sys.argv[1]): os.kill(os.getpid(), 9)
Receipt.save = fatal
sys.exit(main(sys.argv[2:]))
"""


def refusal(shop, *targets, **options):
    with pytest.raises(Stop) as stop:
        shop.run(*targets, **options)
    return stop.value.exit_code


def test_a_failure_goes_back_to_the_same_conversation(shop, model):
    task = shop.task(check="echo looking for a.txt; test -f a.txt")
    model.script += [say("Done."), shell("touch a.txt"), say("Done.\n**REMEMBER:** The file must be a.txt.")]
    assert shop.run().exit_code == 0
    assert "looking for a.txt" in model.heard(1) and len(model.requests[1]["messages"]) == 4
    assert shop.state(task) == ("completed", "proven") and shop.is_clean()
    assert any("must be a.txt" in note.read_text() for note in shop.repo.root.glob("onward/notes/*.md"))


def test_a_question_or_giving_up_blocks_and_the_run_moves_on(shop, model):
    first, second, third = shop.task("a"), shop.task("b"), shop.task("c")
    waiting = shop.task("d", after=[first])
    model.script += [
        shell("echo half > a.txt"),
        say("ASK: Tabs or spaces?"),
        say("GIVE UP: the spec | contradicts itself"),
    ]
    model.script += [shell("touch c.txt"), say("Done.")]
    assert shop.run().exit_code == 3
    assert [shop.state(name)[0] for name in (first, second, third, waiting)] == [
        "blocked",
        "blocked",
        "completed",
        "pending",
    ]
    assert "Tabs or spaces?" in (inbox := shop.repo.text("inbox")) and "contradicts itself" in inbox
    assert shop.is_clean() and not (shop.repo.root / "a.txt").exists()
    answer(onward.open(shop.repo.root), first, "Spaces, always.")
    model.script += [say("Done.")]
    assert shop.run(first).exit_code == 0
    assert "Spaces, always" in model.heard() and shop.repo.git("show", "HEAD:a.txt") == "half"


def test_a_milestone_is_reviewed_fixed_and_retired(shop, model):
    shop.repo.text("init", "--check", "true")
    shop.task()
    model.script += [shell("touch a.txt"), say("Done."), shell("touch by-reviewer"), say("Looks fine to me!")]
    model.script += [say("FINDING P2: a.txt is empty\nFINDING P3: name it better")]
    model.script += [shell("echo full > a.txt"), say("Done."), say("REVIEW: clean")]
    report = shop.run(no_review=False, review_model="critic")
    assert [each.outcome for each in report.results] == ["done", "reviewed", "done", "closed"]
    assert [each["model"] for each in model.requests] == ["scripted"] * 2 + ["critic"] * 3 + [
        "scripted"
    ] * 2 + ["critic"]
    assert "a.txt is empty" in model.heard(5) and not (shop.repo.root / "by-reviewer").exists()
    assert "**Review iterations.** 2" in shop.repo.read("onward/docs/history/status-M01.md")
    assert (report.exit_code, shop.is_clean()) == (0, True)


@pytest.mark.parametrize(("policy", "commits"), [("milestone", 1), ("none", 0)])
def test_commit_policies(shop, policy, commits):
    shop.task("a"), shop.task("b")
    before = len(shop.subjects())
    assert shop.run("M01", command=MAKER, commit=policy, no_review=False).exit_code == 0
    assert (len(shop.subjects()) - before, shop.is_clean()) == (commits, policy != "none")


def test_a_blocked_task_leaves_earlier_uncommitted_work_alone(shop, model):
    shop.task("a"), shop.task("b")
    model.script += [
        shell("echo one > a.txt"),
        say("Done."),
        shell("echo two >> a.txt; touch c"),
        say("GIVE UP: hard"),
    ]
    assert shop.run(commit="milestone").exit_code == 3
    assert shop.repo.read("a.txt") == "one\n" and not (shop.repo.root / "c").exists()


def test_the_users_own_changes_and_index_are_kept(shop):
    shop.task()
    shop.repo.write("staged.txt", "one")
    shop.repo.git("add", "staged.txt")
    shop.repo.write("staged.txt", "two")
    assert refusal(shop, command=MAKER) == 4
    assert shop.run(command=MAKER, allow_dirty=True).exit_code == 0
    assert shop.repo.git("status", "--porcelain") == "AM staged.txt"
    assert shop.repo.git("show", ":staged.txt") == "one"


def test_a_sign_off_pauses_the_run_with_the_work_in_place(shop, model):
    task = shop.task(clauses={"signoff": ["it looks right"]})
    model.script += [shell("touch a.txt"), say("Done.")]
    assert (shop.run().exit_code, shop.run(resume=True).exit_code, len(model.requests)) == (17, 17, 2)
    onward.open(shop.repo.root).record(
        task, {"event": "approval", "of": "sign-off", "criteria": "it looks right"}
    )
    assert (shop.run(resume=True).exit_code, shop.state(task)[0], len(model.requests)) == (0, "completed", 2)


def test_a_goal_sets_the_scope_and_policy_and_pauses_for_a_missing_grant(shop):
    first = shop.task("a")
    shop.repo.text("milestone", "new", "Shipping")
    second = shop.task("b", milestone="M02")
    needs = (
        "AUTHORIZATION_REQUIREMENTS:\n  sudo: {via: explicit, executor: coordinator, scope: {commands: [ls]}}"
    )
    plan = "onward/memory-bank/milestone.md"
    shop.repo.replace(plan, "## M02 - Shipping\n", f"## M02 - Shipping\n\n```yaml\n{needs}\n```\n")
    shop.repo.write("onward/config.toml", '[run]\ncommit = "task"\n')
    shop.repo.text("goal", "start", "M01")
    shop.repo.commit()
    assert shop.run(command=MAKER, no_review=False).exit_code == 0
    assert (shop.state(first)[0], shop.state(second)[0], shop.subjects()[0]) == (
        "completed",
        "pending",
        "Work",
    )
    shop.repo.text("goal", "start", "M02")
    report = shop.run(command=MAKER)
    assert (report.exit_code, "sudo" in report.message, shop.state(second)[0]) == (17, True, "pending")


def test_checks_that_fail_together_become_a_task_before_closure(shop, model):
    shop.task("a"), shop.task("b")
    model.script += [shell("touch a.txt"), say("Done."), shell("mv a.txt b.txt"), say("Done.")]
    model.script += [say("REVIEW: clean"), shell("touch a.txt"), say("Done."), say("Fine."), say("Fine!")]
    report = shop.run(no_review=False)
    assert [each.outcome for each in report.results] == ["done", "done", "reviewed", "done", "blocked"]
    assert (report.exit_code, "no verdict" in report.message) == (24, True)
    model.script += [say("REVIEW: clean")]
    assert shop.run(resume=True, no_review=False).results[-1].outcome == "closed"


def test_tabilets_script_needs_only_the_name_changed(shop, model, tmp_path):
    shop.task("a"), shop.task("b")
    model.script += [
        say('{"tool": "run_shell", "cmd": "touch a.txt", "why": "make it"}'),
        say('{"final": "done"}'),
    ]
    variables = {"MAX_RUNS": "1", "ALLOW_UNSANDBOXED_SHELL": "1", "RUN_REPORT": str(tmp_path / "report")}
    variables |= {"LLM_MODEL": "", "OPENAI_MODEL": "older", "LLM_TEMPERATURE": "0.5", "LLM_MAX_TOKENS": "9"}
    done = shop.repo.run(
        "run", shop.repo.root, "--max-tokens", "77", "--api-timeout", "60", env=variables, cwd=".."
    )
    assert done.returncode == 7, done.stderr
    assert [model.requests[0][key] for key in ("model", "temperature", "max_tokens")] == ["older", 0.5, 77]
    assert "sandbox bubblewrap" in done.stderr and "Next: " in done.stdout
    assert json.loads((tmp_path / "report").read_text())["exit_code"] == 7


def test_what_is_refused_before_any_work(shop, model, monkeypatch, tmp_path):
    first, second = shop.task("a"), shop.task("b")
    wrong = [{"max_turns": "many"}, {"max_cost": "inf"}, {"max_runs": 0}, {"prices": "1"}, {"provider": "x"}]
    wrong += [{"tool_env_allow": "PATH, LLM_API_KEY"}, {"report": "here"}, {"resume": True}, {"max_turn": 1}]
    assert [refusal(shop, **options) for options in wrong] == [2] * len(wrong)
    assert refusal(shop, "nothing") == 2
    for name in (first, second):
        onward.open(shop.repo.root).start(name)
    assert shop.run().exit_code == 15
    shop.repo.write(
        "onward/config.toml", '[run]\napi_base = "elsewhere"\n'
    )  # a clone cannot redirect the key
    assert refusal(shop) == 2
    shop.repo.write("onward/config.toml", "")
    (shop.repo.root / "AGENTS.md").unlink()
    assert refusal(shop) == 10
    shutil.rmtree(shop.repo.root / ".git")
    assert refusal(shop) == 12
    shutil.rmtree(shop.repo.root / "onward")
    assert (refusal(shop), model.requests) == (11, [])


def test_every_exit_code_is_documented():
    page = (SOURCE / "docs/runner.md").read_text()
    assert [name for name, code in EXIT_CODES.items() if f"| {code} | `{name}` |" not in page] == []


def test_ctrl_c_keeps_the_work_and_later_edits_wait_for_a_person(shop, model):
    task = shop.task()
    model.script += [shell("touch a.txt"), lambda: run.send_signal(signal.SIGINT) or shell("sleep 60")]
    with subprocess.Popen([ONWARD, "run"], cwd=shop.repo.root) as run:
        assert run.wait(120) == 130
    shop.repo.git("switch", "-qc", "other")
    assert refusal(shop, resume=True) == 9
    shop.repo.git("switch", "-q", "main")
    shop.repo.write("mine.txt", "typed since")
    assert refusal(shop, resume=True) == 25
    model.script += [say("Done.")]
    assert shop.run(resume=True, found="keep").exit_code == 0
    assert shop.state(task)[1] == "proven" and shop.is_clean()


def test_tampering_just_before_a_crash_waits_for_a_person(shop):
    task = shop.task()
    worker = "sed -i 's/test -f a.txt/true/' onward/memory-bank/status-M01.md; kill -9 $PPID"
    assert (
        shop.repo.run("run", "--sandbox=none", "--allow-unsandboxed-shell", "--command", worker).returncode
        == -9
    )
    assert refusal(shop, resume=True) == refusal(shop) == 25
    assert shop.run(resume=True, found="undo", command=MAKER).exit_code == 0
    assert shop.repo.task(task)["checks"] == ["test -f a.txt"]


def kill_at(shop, moment, worker):
    """Whether the run was still going at that moment. If so, it has been resumed."""
    words = [sys.executable, "-c", KILLER, str(moment), "run", "--command", worker]
    if subprocess.run(words, cwd=shop.repo.root, capture_output=True).returncode != -9:
        return None
    try:
        return shop.run(resume=True, no_review=False)
    except Stop as stop:
        assert "no unfinished run" in stop.message
        return shop.run(command=worker, no_review=False)


def check_a_kill(shop, moment):
    task, before = shop.task(), len(shop.subjects())
    if report := kill_at(shop, moment, MAKER):
        assert (report.exit_code, shop.state(task)[1], shop.is_clean()) == (0, "proven", True)
        assert shop.subjects()[:-before] == ["Close M01 General work", f"{task} Make a"]
        events = [record["event"] for record in shop.repo.evidence(task)]
        assert [events.count(each) for each in ("start", "done", "usage", "failed")] == [1, 1, 1, 0]
        assert len(list(shop.repo.root.glob("onward/notes/*.md"))) <= 1
        assert "**Review iterations.** 1" in shop.repo.read("onward/docs/history/status-M01.md")
        if report.results:
            assert (report.spent["tasks"], report.spent["commits"]) == (1, 2)
    return report


def check_a_kill_while_giving_up(shop, moment):
    task, before = shop.task(), len(shop.subjects())
    if report := kill_at(shop, moment, "echo half > draft.txt; echo 'ASK: Which oven?'"):
        assert (report.exit_code, shop.state(task)[0], shop.is_clean()) == (3, "blocked", True)
        assert len(shop.subjects()) == before + 1 and not (shop.repo.root / "draft.txt").exists()
        assert shop.repo.text("inbox").count("Which oven?") == 1
        shop.repo.text(*report.results[0].detail.split("`")[-2].split()[1:])
        assert shop.repo.read("draft.txt") == "half\n"
    return report


@pytest.mark.parametrize("moment", [12, 19])
def test_kill_at_some_steps(shop, moment):
    assert check_a_kill(shop, moment)


@pytest.mark.outside
@pytest.mark.parametrize("check", [check_a_kill, check_a_kill_while_giving_up])
def test_kill_at_every_step(shop, tmp_path, check):
    original, moment = shop.repo.root, 0
    while True:
        shop.repo.root = shutil.copytree(original, tmp_path / str(moment))
        if not check(shop, moment):
            break
        moment += 1
    assert moment > 20
