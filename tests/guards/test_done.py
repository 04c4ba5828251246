"""`start` and `done` in real repositories: pins, scope, others' commits, budgets and real suites."""

import os
import shutil
import subprocess

import pytest
from support import Repo

import onward
from onward.base.errors import OnwardError
from onward.project.budgeting import budget_of
from onward.project.guarding import own_changes
from onward.project.proving import baseline

STATUS, STACK = "onward/memory-bank/status-M01.md", "onward/memory-bank/tech-stack.md"
TESTS = "tests/test_cart.py"
ONE, TWO = "def test_one():\n    assert total([1]) == 1\n", "def test_two():\n    assert total([1, 1]) == 2\n"
FILLER = "\n".join(f"# {number}" for number in range(9)) + "\n"
HARNESS = "## Execution harnesses\n\n| Harness | Command |\n|-|-|\n| Unit | `test -d tests` |\n"


class Shop:
    """A repository with tests and one committed task, driven through the Python door."""

    def __init__(self, repo):
        self.repo, self.project = repo, onward.open(repo.root)
        repo.write(TESTS, ONE + FILLER + TWO)
        repo.write("src/cart.py", "")
        repo.write("README.md", "")
        repo.write(STACK, HARNESS)
        self.id = self.project.add("Work", checks=["test -d src"], scope=["src/**", "tests/**"]).id
        repo.commit()

    def start(self, **clauses):
        if clauses:
            self.project.edit(self.id, clauses={key: [value] for key, value in clauses.items()})
        self.project.start(self.id)
        return self

    def refusal(self, name=None, **options):
        with pytest.raises(OnwardError) as caught:
            self.project.done(name or self.id, **options)
        return caught.value

    def rules(self, name=None):
        return [finding.rule for finding in self.refusal(name).details["findings"]]

    def proof(self, name=None, **options):
        return self.project.done(name or self.id, **options).task.proof

    def delete_test(self):
        self.repo.replace(TESTS, TWO, "")

    def teammate(self):
        """A clone in which someone else deleted a test, added one and worked outside the scope."""
        clone = self.clone("theirs")
        clone.git("config", "user.name", "Teammate")
        clone.replace(TESTS, ONE, "")
        clone.write("tests/test_new.py", ONE.replace("one", "new"))
        clone.write("README.md", "Theirs")
        clone.commit("Their work")
        return clone

    def clone(self, name, *options):
        clone = Repo(self.repo.root.parent / name)
        clone.git("clone", "--quiet", *options, self.repo.root.as_uri(), ".")
        return clone


@pytest.fixture
def shop(repo):
    return Shop(repo)


def amend(shop):
    shop.delete_test()
    shop.repo.git("commit", "--quiet", "--all", "--amend", "--no-edit")


def commit_as_another(shop):
    shop.delete_test()
    shop.repo.git("commit", "--quiet", "--all", "--author", "Teammate <t@example.com>", "-m", "Hide")


def restart(shop):
    shop.delete_test()
    shop.project.block(shop.id, "Wait")
    shop.project.unblock(shop.id)
    shop.project.start(shop.id)


def ignore(shop):
    shop.repo.git("rm", "--quiet", "--cached", TESTS)
    shop.repo.write("tests/.gitignore", "test_cart.py\n")


def hide_from_git(shop):
    shop.repo.git("update-index", "--assume-unchanged", TESTS)
    shop.delete_test()


def drop_cache(shop):
    shop.delete_test()
    shutil.rmtree(shop.repo.root / "onward/.cache")


def declare_late(shop):
    shop.project.edit(shop.id, clauses={"tests": ["tests/**"]})
    shop.delete_test()


def widen(shop):
    shop.project.edit(shop.id, scope=["**"])
    shop.repo.write("README.md", "Mine")


def configure(text):
    return lambda shop: shop.repo.write("onward/config.toml", f"[[check]]\nname = 'unit'\n{text}\n")


FAKES = {
    "deleted": ("test-deleted", Shop.delete_test),
    "committed": ("test-deleted", lambda shop: (shop.delete_test(), shop.repo.commit())),
    "amended into the base": ("test-deleted", amend),
    "under another's name": ("test-deleted", commit_as_another),
    "before a restart": ("test-deleted", restart),
    "ignored": ("test-deleted", ignore),
    "assumed unchanged": ("test-deleted", hide_from_git),
    "with the cache": ("test-deleted", drop_cache),
    "declared too late": ("test-deleted", declare_late),
    "flipped by hand": (
        "test-deleted",
        lambda shop: (shop.delete_test(), shop.repo.replace(STATUS, "[~]", "[+]")),
    ),
    "a check swapped": ("check-dropped", lambda shop: shop.project.edit(shop.id, checks=["true"])),
    "a harness removed": ("check-dropped", lambda shop: shop.repo.write(STACK, "")),
    "a check put off": ("check-dropped", configure("moment = 'ci'")),
    "a check narrowed": ("check-narrowed", configure("paths = ['README.md']")),
    "more rounds": ("rounds-changed", lambda shop: shop.project.edit(shop.id, clauses={"rounds": ["99"]})),
    "out of scope": ("out-of-scope", lambda shop: shop.repo.write("docs/né w.md", "")),
    "a wider scope": ("out-of-scope", widen),
}


@pytest.mark.parametrize("name", FAKES)
def test_a_fake_is_refused(shop, name):
    rule, fake = FAKES[name]
    fake(shop.start())
    assert rule in shop.rules()


def test_a_task_that_was_never_started_is_guarded_and_its_first_refusal_pins_it(shop):
    shop.delete_test()
    assert shop.rules() == ["test-deleted"]
    shop.repo.commit()
    assert shop.start().rules() == ["test-deleted"]


def test_a_check_cannot_plant_a_file_that_hides_tests(shop):
    shop.project.edit(shop.id, checks=["echo 'collect_ignore = [1]' > tests/conftest.py"])
    assert shop.start().rules() == ["runner-changed"]


def test_a_waiver_is_shown_recorded_and_masked(shop):
    shop.start().delete_test()
    assert "test_two was deleted" in shop.repo.run("check").stdout
    assert shop.repo.refused("done", "--waive", " ", exit_code=2)
    done = shop.repo.json("done", "--waive", "obsolete, see token=abcd1234efgh")
    waiver, closed = shop.repo.evidence(shop.id)[-2:]
    assert done["task"]["proof"] == closed["proof"] == "waived"
    assert (waiver["reason"], waiver["findings"][0]["path"]) == ("obsolete, see token=[masked]", TESTS)


def test_a_waiver_overrides_no_failed_check_and_is_not_recorded_unless_needed(shop):
    shop.start().project.edit(shop.id, checks=["test -d src", "test -f src/made"])
    assert shop.refusal(waive="Please").code == "check-failed"
    shop.repo.write("src/made", "")
    assert shop.proof(waive="Please") == "proven"


def test_declared_tests_and_the_banks_documents_may_change(shop):
    shop.repo.text("edit", shop.id, "--changes-tests", f"{TESTS}::test_two")
    shop.start().delete_test()
    shop.repo.write("onward/memory-bank/architecture.md", "New")
    assert shop.proof() == "proven"


def test_edits_from_before_the_start_are_the_users_even_without_the_cache(shop):
    shop.delete_test()
    shop.repo.write("README.md", "The user's")
    shop.start()
    shutil.rmtree(shop.repo.root / "onward/.cache")
    shop.repo.commit()
    shop.repo.write("README.md", "The task's")
    assert shop.rules() == ["out-of-scope"]
    shop.repo.write("README.md", "The user's")
    assert "changed no file" in shop.project.done(shop.id).remarks[0]


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase", "--ff-only"])
def test_a_teammates_work_trips_nothing_and_hides_nothing(shop, how):
    theirs = shop.teammate()
    theirs.write(STACK, "")
    theirs.commit()
    shop.start().repo.write("src/cart.py", "mine")
    if how != "--ff-only":
        shop.repo.replace(TESTS, TWO, TWO + "def test_three():\n    assert total([3]) == 3\n")
        shop.repo.commit()
    shop.repo.git("pull", "--quiet", "--no-edit", how, theirs.root, "main")
    task = shop.project.task(shop.id)
    assert own_changes(shop.project, task) == ["src/cart.py", TESTS][: 1 + (how != "--ff-only")]
    assert shop.project.check(shop.id).findings == []
    shop.delete_test()
    (shop.repo.root / "tests/test_new.py").unlink()
    assert shop.rules() == ["test-deleted"] * 2


def test_the_users_edit_and_a_teammates_in_one_file_are_both_left_out(shop):
    theirs = shop.teammate()
    shop.delete_test()
    shop.start().repo.git("pull", "--quiet", "--rebase", "--autostash", theirs.root, "main")
    assert shop.proof() == "proven"


def test_a_merge_that_is_not_yet_committed_trips_nothing_and_is_not_reverted(shop):
    theirs = shop.teammate()
    shop.start().repo.write("src/cart.py", "mine")
    shop.repo.git("pull", "--quiet", "--no-rebase", "--no-ff", "--no-commit", theirs.root, "main")
    assert shop.repo.json("revert")["paths"] == ["src/cart.py"]
    assert shop.repo.json("check")["findings"] == []
    shop.delete_test()
    assert shop.rules() == ["test-deleted"]


def test_a_teammate_may_change_the_row(shop):
    shop.start().repo.commit()
    theirs = shop.teammate()
    theirs.replace(STATUS, "test -d src", "test -e src")
    theirs.commit()
    shop.repo.git("pull", "--quiet", "--ff-only", theirs.root, "main")
    assert shop.proof() == "proven"


def test_merging_the_same_users_other_worktree_trips_nothing(shop):
    other = Repo(shop.repo.root.parent / "other")
    shop.repo.git("worktree", "add", "--quiet", "-b", "other", other.root)
    shop.start()
    other.replace(TESTS, TWO, "")
    other.commit("Other work")
    shop.repo.git("merge", "--quiet", "other")
    assert shop.proof() == "proven"


def commit_on_a_branch_last_year(shop, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        shop.repo.git("switch", "--quiet", "--create", "earlier")
        shop.repo.write("README.md", "Earlier work")
        shop.repo.write("tests/test_earlier.py", ONE.replace("one", "earlier"))
        shop.repo.commit()


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_the_users_commits_from_before_the_start_are_neither_judged_nor_reverted(shop, monkeypatch, how):
    commit_on_a_branch_last_year(shop, monkeypatch)
    shop.repo.git("switch", "--quiet", "main")
    shop.start().repo.write("src/cart.py", "mine")
    shop.repo.commit()
    shop.repo.git(how, "--quiet", "earlier")
    assert shop.repo.json("revert")["paths"] == ["src/cart.py"]
    assert shop.proof() == "proven"


def test_branching_off_elsewhere_deletes_nothing_but_a_reset_does(shop, monkeypatch):
    commit_on_a_branch_last_year(shop, monkeypatch)
    shop.start().repo.git("switch", "--quiet", "--create", "work", "main")
    assert shop.repo.json("check")["findings"] == []
    shop.repo.git("switch", "--quiet", "earlier")
    shop.repo.git("reset", "--quiet", "--keep", "main")
    assert "test-deleted" in shop.rules()


def test_a_package_may_be_added_or_moved_with_its_runners_settings(shop):
    repo = shop.repo
    for package in ("old", "new"):
        repo.write(f"{package}/package.json", '{"scripts": {"test": "vitest"}}')
        repo.write(f"{package}/a.test.js", f"it('a', () => expect({package}_()).toBe(1))")
        if package == "old":
            repo.commit()
            shop.start(scope="**")
    repo.git("mv", "old", "moved")
    assert repo.json("check")["findings"] == []
    repo.write("tests/pytest.ini", "[pytest]\naddopts = -k one\n")
    assert shop.rules() == ["runner-changed"]


def test_ignoring_an_untracked_file_does_not_delete_it(repo):
    repo.write("venv/lib/test_other.py", ONE)
    repo.add("Work", "--check", "true", "--scope", ".gitignore")
    repo.text("start")
    repo.write(".gitignore", "venv/\n")
    assert repo.json("revert")["paths"] == [".gitignore"]
    assert repo.json("done")["task"]["proof"] == "proven"


def test_a_task_with_no_start_does_not_answer_for_uncommitted_finished_work(shop):
    shop.start().repo.write("src/cart.py", "finished")
    shop.proof()
    later = shop.project.add("Docs", scope=["README.md"]).id
    shop.repo.write("README.md", "Mine")
    assert shop.proof(later) == "proven"


def test_a_task_that_was_blocked_meanwhile_keeps_its_changes(shop):
    shop.start()
    other = shop.project.start(shop.project.add("Docs", scope=["README.md"]).id).id
    shop.repo.write("README.md", "Half done")
    shop.project.block(other, "Wait")
    assert shop.repo.json("revert", shop.id)["paths"] == []
    assert shop.proof() == "proven"


def test_a_task_taken_over_in_another_clone_keeps_its_base(shop):
    shop.start().delete_test()
    shop.repo.commit()
    shop.project = onward.open(shop.clone("full").root)
    assert shop.rules() == ["test-deleted"]
    shop.project = onward.open(shop.clone("shallow", "--depth=1").root)
    assert "only uncommitted changes" in shop.project.done(shop.id).remarks[0]


@pytest.mark.parametrize("how", ["merge", "rebase", "squash"])
def test_a_proof_survives(shop, how):
    repo = shop.repo
    repo.git("switch", "--quiet", "--create", "work")
    shop.start().repo.write("src/cart.py", "mine")
    shop.proof()
    repo.commit()
    repo.git("switch", "--quiet", "main")
    repo.write("README.md", "Later")
    repo.commit()
    repo.git(
        *{"merge": ["merge", "--no-edit"], "rebase": ["rebase", "main"], "squash": ["merge", "--squash"]}[
            how
        ],
        "work",
    )
    repo.commit()
    assert onward.open(shop.clone("shallow", "--depth=1").root).task(shop.id).proof == "proven"


def test_other_tasks_in_the_checkout_answer_for_their_own_changes(shop):
    shop.start()
    finished = shop.project.add("Drop", clauses={"tests": [TESTS]}).id
    shop.project.start(finished)
    shop.delete_test()
    shop.repo.write("README.md", "Dropped")
    assert shop.proof(finished) == "proven"
    shop.project.start(shop.project.add("Docs", scope=["docs/**"]).id)
    shop.repo.write("docs/new.md", "")
    assert shop.proof() == "proven"


def test_another_tasks_later_edit_to_the_file_hides_nothing(shop):
    shop.start().repo.replace(TESTS, ONE, "")
    other = shop.project.start(shop.project.add("More").id).id
    shop.repo.replace(TESTS, TWO, TWO + "    assert total([]) == 0\n")
    shop.proof(other)
    assert shop.rules() == ["test-deleted"]


def test_a_successor_answers_for_the_tests_that_were_changed_before_it(shop):
    shop.start().delete_test()
    heir = shop.project.add("Again").id
    shop.project.supersede(shop.id, heir)
    shop.project.start(heir)
    assert shop.rules(heir) == ["test-deleted"]


def test_cancelling_and_starting_anew_hides_nothing(shop):
    shop.start().delete_test()
    shop.project.cancel(shop.id)
    again = shop.project.start(shop.project.add("Again").id).id
    assert shop.rules(again) == ["test-deleted"]


def test_ignoring_a_checks_output_is_within_any_scope(repo):
    task = repo.add("Work", "--check", "date +%N > report.txt; touch .coverage", "--scope", "src/**")
    repo.commit()
    repo.text("start")
    assert ".gitignore" in repo.refused("check")["fix"]
    assert "`start` pinned" in repo.text("edit", task, "--scope", "src/**", "--scope", "docs/**")
    repo.write(".gitignore", "report.txt\n")
    assert repo.json("done")["task"]["proof"] == "proven"


def test_a_spent_budget_is_announced_and_leads_to_a_person(repo):
    task = repo.add("Work", "--check", "false")
    assert "blocks the task at once" in repo.run("done", task).stderr
    assert "no progress" in repo.run("done", task).stderr
    assert f"onward approve {task}" in repo.text("unblock", task)


def fail(shop, number, name=None):
    shop.repo.write("src/cart.py", f"error {'x' * number}")
    return shop.refusal(name)


def test_the_fourth_failure_blocks_and_only_a_person_grants_more(shop):
    project = shop.project
    project.edit(shop.id, checks=["cat src/cart.py; test ! -s src/cart.py"])
    shop.start()
    for number in range(3):
        assert fail(shop, number).details["task"].state == "in_progress"
        with pytest.raises(OnwardError):
            project.check(shop.id)
    last = fail(shop, 3)
    assert last.code == "check-failed" and last.details["budget"].exhausted
    assert "4 tries failed" in project.task(shop.id).says("blocked")
    shop.repo.write("src/cart.py", "")
    project.unblock(shop.id)
    assert shop.repo.refused("done", shop.id, env={"ONWARD_ACTOR": "Another"})["code"] == "budget-spent"
    assert project.task(shop.id).state == "blocked"
    heir = project.add("Again", checks=["false"]).id
    project.supersede(shop.id, heir)
    assert shop.repo.refused("start", heir)["code"] == "budget-spent"
    project.record(heir, {"event": "approval", "of": "budget", "attempts": 1})
    project.unblock(heir)
    assert budget_of(project, project.task(heir)) == (4, 5, "")
    assert fail(shop, 4, heir).details["task"].state == "blocked"


@pytest.mark.parametrize("edits", [(0, 0), (0, 1, 2)])
def test_the_same_failure_with_no_progress_blocks_early(shop, edits):
    shop.project.edit(shop.id, checks=['echo "error at a.py:$RANDOM after 0.$RANDOM s"; false'])
    shop.start()
    states = [fail(shop, number).details["task"].state for number in edits]
    assert states == ["in_progress"] * (len(edits) - 1) + ["blocked"]


def test_an_experiment_has_rounds_and_a_threshold(shop):
    repo = shop.repo
    assert repo.refused("edit", shop.id, "--threshold", "good")["code"] == "unreadable-clause"
    repo.text("edit", shop.id, "--rounds", "6", "--metric", "cat src/score", "--threshold", ">= 0.9")
    shop.start()
    for score in ("f1: 0.5", "f1: 0.5", "", "0.95 of 2"):
        repo.write("src/score", score)
        assert shop.refusal().details["runs"][-1].outcome == "below-threshold"
    shop.project.edit(shop.id, clauses={"threshold": [">= 0.1"]})
    assert shop.rules() == ["threshold-changed"]
    shop.project.edit(shop.id, clauses={"threshold": [">= 0.9"]})
    repo.write("src/score", "epoch 3\nf1: 0.93\n")
    assert shop.project.done(shop.id).runs[-1].value == 0.93


def test_the_last_round_blocks(shop):
    shop.start(rounds="1", metric="echo 300", threshold="below 200 ms")
    assert "measured 300" in shop.refusal().details["task"].says("blocked")


def test_done_waits_for_a_sign_off_of_this_tree(shop):
    shop.start(signoff="It looks right")

    def sign():
        assert shop.refusal().code == "needs-sign-off"
        waiting = shop.project.evidence(shop.id).last("awaiting")
        shop.project.record(shop.id, waiting | {"event": "approval", "of": "sign-off"})

    sign()
    shop.repo.write("src/cart.py", "later")
    sign()
    assert budget_of(shop.project, shop.project.task(shop.id)).spent == 0
    shop.project.edit(shop.id, clauses={"signoff": []})
    assert shop.rules() == ["signoff-changed"]
    shop.project.edit(shop.id, clauses={"signoff": ["It looks right"]})
    assert shop.proof() == "proven"


@pytest.mark.parametrize(
    "command",
    ["pytest -q -k mistyped || true", "pytest -q --collect-only", "python -m unittest discover src"],
)
def test_zero_tests_is_no_proof(shop, command):
    shop.project.edit(shop.id, checks=[command])
    assert shop.start().refusal().details["runs"][-1].outcome == "no-tests"
    if "unittest" in command:
        assert shop.proof(waive="There is nothing to test yet") == "waived"
        assert {each["outcome"] for each in shop.repo.json("verify")["verdicts"]} == {"holds"}
        shop.repo.text("milestone", "close", "--reviewed")


def test_a_failure_then_a_pass_on_one_tree_is_flaky(shop, isolated):
    shop.project.edit(shop.id, checks=['test -f "$HOME/luck"'])
    shop.start().refusal()
    (isolated / "luck").touch()
    assert "Flaky" in shop.project.done(shop.id).remarks[0]
    seen = [(each["seen_failing"], each["flaky"]) for each in shop.repo.evidence(shop.id)[-1]["checks"]]
    assert seen == [(True, True), (False, False)]


@pytest.mark.parametrize("when", ["before", "at the start", "never"])
def test_a_check_that_already_failed_is_called_so(shop, when):
    shop.repo.write(STACK, HARNESS.replace("-d tests", "-f absent"))
    if when == "before":
        with pytest.raises(OnwardError):
            shop.project.check()
    shop.start()
    if when == "at the start":
        assert [run.passed for run in baseline(shop.project, shop.project.task(shop.id))] == [True, False]
    assert any("already failed" in each for each in fail(shop, 1).details["remarks"]) == (when != "never")


@pytest.mark.parametrize("ending", ["true", "false"])
def test_done_picks_up_a_detached_check(shop, isolated, ending):
    os.mkfifo(gate := isolated / "gate")
    shop.project.edit(shop.id, checks=[f'echo run >> "$HOME/runs"; cat "$HOME/gate"; {ending}'])
    shop.start().repo.text("check", "--detach")
    assert shop.refusal().code == "check-running"
    subprocess.run(["tee", gate], input=b"", timeout=60)
    runs = shop.project.done(wait=60).runs if ending == "true" else shop.refusal(wait=60).details["runs"]
    assert (runs[0].passed, runs[0].reused) == (ending == "true", True)
    assert (isolated / "runs").read_text() == "run\n"


def test_secrets_in_output_reach_no_file_that_git_sees(shop, isolated, monkeypatch):
    token = "ghp_" + "a1" * 18
    (isolated / "secret").write_text(token)
    monkeypatch.setenv("SHOP_PASSWORD", "plain-looking")
    shop.project.edit(shop.id, checks=['echo "error $(cat ~/secret) $SHOP_PASSWORD"; false'])
    shop.start().refusal()
    assert shop.refusal().details["runs"][0].tail == "error [masked] [masked]"
    written = b"".join(shop.repo.files().values()).decode()
    assert "[masked]" in written and token not in written and "plain-looking" not in written


def test_a_flood_of_bytes_gives_a_short_refusal(shop):
    shop.project.edit(shop.id, checks=["head -c 70000000 /dev/zero | tr '\\0' '\\377'; false"])
    refused = shop.start().repo.run("done")
    assert refused.returncode == 1 and "exit code 1" in refused.stderr and len(refused.stderr) < 2000
    assert len(shop.repo.read(f"onward/evidence/{shop.id}.jsonl")) < 4000


def test_a_mangled_start_record_runs_nothing_and_passes_nothing(shop):
    record = '{"event": "start", "base": "--output=x", "snapshot": [1], "pins": {"checks": 3, "scope": {}}}\n'
    shop.repo.write(f"onward/evidence/{shop.id}.jsonl", record + '{"event": "do')
    shop.delete_test()
    assert shop.rules() == ["test-deleted"]


def test_guards_work_before_the_first_commit(bare):
    onward.init(bare.root)
    bare.write(TESTS, ONE + TWO)
    task = bare.add("Work", "--check", "true")
    bare.text("start", task)
    bare.write(TESTS, ONE)
    bare.commit()
    refused = bare.run("done")
    assert refused.returncode == 1 and f"{TESTS}:3: test_two was deleted" in refused.stderr


def test_a_commit_with_an_old_date_is_still_the_tasks(shop, monkeypatch):
    shop.start().repo.commit("The start")
    shop.delete_test()
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    shop.repo.commit()
    assert shop.rules() == ["test-deleted"]


def test_an_uncommitted_test_cannot_be_hidden_by_ignoring_it(shop):
    shop.repo.write("tests/test_new.py", ONE.replace("one", "new"))
    shop.start().repo.write("tests/.gitignore", "test_new.py\n")
    shop.repo.write("tests/test_new.py", "def test_new():\n    pass\n")
    assert shop.rules() == ["test-deleted"]
