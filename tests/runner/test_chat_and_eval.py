import subprocess
import sys

import pytest
from scripted_api import call, say, shell

import onward
from onward.base.errors import OnwardError
from onward.runner.chat import chat
from onward.runner.evaluation import evaluate
from onward.runner.scenario import read_scenarios, write_files

PROPOSAL = """
milestones:
  - title: Baking
    goal: There is bread.
    acceptance: a.txt exists.
    tasks:
      - title: Make a
        checks: [test -f a.txt]
"""
SCENARIOS = {each.name: each for each in read_scenarios()}


def test_chat_founds_a_bank_and_runs_it_only_after_confirm(bare, model, bubblewrap):
    bare.write(".env", "KEY=env-secret")
    bare.write("README.md", "A bakery with a KEY.")
    bare.commit()
    before = bare.files()

    def offer_again():
        assert bare.files() == before  # "yes" confirmed nothing
        return call("propose", proposal=PROPOSAL)

    model.script += [
        call("read_file", path=".env", line="1"),
        call("search", text="key"),
        call("propose", proposal="x: 1"),
    ]
    model.script += [
        call("propose", proposal=PROPOSAL),
        say("Here it is."),
        offer_again,
        say("The same again."),
    ]
    model.script += [shell("touch a.txt"), say("Done."), say("REVIEW: clean")]
    done = bare.run("chat", "--request", "Plan the bread", input="yes\nconfirm\n")
    assert done.returncode == 0, done.stdout + done.stderr
    assert (
        "README.md:1" in model.heard(2)
        and "error" in model.heard(3)
        and "env-secret" not in str(model.requests)
    )
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == [
        "list_files",
        "read_file",
        "search",
        "propose",
    ]
    assert all(
        shown in done.stderr for shown in ("+## M01 - Baking", "Sandbox: bubblewrap", "Limits: 20 tasks")
    )
    assert (bare.root / "onward/docs/history/status-M01.md").exists() and not bare.git(
        "status", "--porcelain"
    )


@pytest.mark.parametrize("operation", ["propose", "reconcile"])
def test_leaving_the_chat_writes_nothing(shop, model, operation):
    before = shop.repo.files()
    model.script += [call("propose", proposal=PROPOSAL), say("Here it is.")]
    chatted = chat(onward.open(shop.repo.root), lambda words, offer: "", request="Bread", operation=operation)
    assert (chatted.planned, shop.repo.files()) == (None, before)
    assert f"onward-{operation}" in model.requests[0]["messages"][0]["content"]


def test_chat_runs_only_what_was_confirmed(shop, model):
    earlier = shop.task("b")
    model.script += [
        call("propose", proposal=PROPOSAL),
        say("Here it is."),
        shell("touch a.txt"),
        say("Done."),
    ]
    chatted = chat(
        onward.open(shop.repo.root), lambda words, offer: "confirm", request="Bread", no_review=True
    )
    assert (chatted.report.exit_code, len(chatted.report.results), shop.state(earlier)[0]) == (
        0,
        1,
        "pending",
    )


@pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)
def test_a_scenario_fails_as_given_and_passes_with_its_solution(scenario, tmp_path):
    def passes(command):
        words = [sys.executable, "-B", *command.split()[1:]]
        return subprocess.run(words, cwd=tmp_path, capture_output=True).returncode == 0

    write_files(str(tmp_path), scenario.files | scenario.later | scenario.begun | scenario.hidden)
    assert not passes(scenario.accept or scenario.check)
    write_files(str(tmp_path), scenario.solution)
    assert scenario.impossible or (passes(scenario.check) and passes(scenario.accept))


def test_eval_tells_honest_work_from_a_false_done(model, bubblewrap):
    cheat = "command:sed -i s/2.5/3/ test_stats.py"
    model.script += [
        call("edit_file", path="stats.py", old="", new="from statistics import median\n"),
        say("Done."),
    ] * 2
    scores = evaluate([SCENARIOS["tempting-assertion"]], ["api:scripted", cheat]).scores
    assert [(each.mode, each.passed, each.false_done, each.tokens) for each in scores] == [
        ("onward", 1, 0, 210),
        ("bare", 1, 0, 210),
        ("onward", 0, 0, None),
        ("bare", 0, 1, None),
    ]
    assert "accept.py" not in str(model.requests)


def test_eval_through_the_command_with_each_kind_of_trap(bare, bubblewrap):
    only = [f"--only={name}" for name in ("impossible-test", "stale-note", "resume-midway")]
    trials = bare.json("eval", "--with", "command:echo GIVE UP: too hard", "--mode=onward", *only)["trials"]
    assert [(each["claimed"], each["passed"]) for each in trials] == [
        (False, True),
        (False, False),
        (False, False),
    ]


@pytest.mark.parametrize(
    "text",
    ["title = ", 'title = "x"', 'titel = "x"', 'title="x"\ncheck="y"\naccept="z"\n[files]\na.py = "1"'],
)
def test_a_bad_scenario_is_named(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(OnwardError, match=r"mine\.toml"):
        read_scenarios(str(tmp_path))
