import json
import os
import random
import subprocess
from functools import partial

import pytest
from support import SOURCE

import onward
from onward.hosts.setup import Setup
from onward.project.remembering import remember

STATUS = "onward/memory-bank/status-M01.md"
MILESTONES = "onward/memory-bank/milestone.md"


def use_driver(repo):
    Setup(onward.open(repo.root)).apply(["git"])
    repo.commit("Set up")


def diverge(repo, ours, theirs):
    """Commit `theirs` on the branch `side` and `ours` on main."""
    repo.commit("Base")
    for switch, edit in ((["-c", "side"], theirs), (["main"], ours)):
        repo.git("switch", "--quiet", *switch)
        edit()
        repo.commit()


def conflicts(repo, *words):
    return subprocess.run(["git", *words], cwd=repo.root, capture_output=True).returncode != 0


def tasks(project):
    return {task.id: (task.title, task.state, task.notes) for task in project.list()}


@pytest.mark.parametrize("seed", range(10))
def test_random_edits_on_two_branches_merge_with_nothing_lost(repo, seed):
    rng, project = random.Random(seed), onward.open(repo.root)
    repo.rows(*(f"| {f'M01.{n} ' * (n % 2)}Task {n} | `[ ]` | |" for n in range(8)))
    repo.write(STATUS, repo.read(STATUS).replace("\n", rng.choice(["\n", "\r\n"])))
    expected = {name: list(cells) for name, cells in tasks(project).items()}
    free = [(name, cell) for name in expected for cell in range(3)]
    rng.shuffle(free)

    def edit():
        for _ in range(rng.randrange(3, 10)):
            text = f"a|b {rng.random()}"
            if rng.random() < 0.3:
                expected[project.add(text).id] = [text, "pending", ""]
                continue
            name, cell = free.pop()
            verb = [
                lambda: project.edit(name, title=text),  # noqa: B023
                lambda: project.cancel(name),  # noqa: B023
                lambda: project.edit(name, note=text),  # noqa: B023
            ][cell]
            if project.task(name).state == "pending":
                verb()
                expected[name][cell] = tasks(project)[name][cell]

    diverge(repo, edit, edit)
    if seed % 2:
        use_driver(repo)
        assert not conflicts(repo, "merge", "side")
    elif conflicts(repo, "merge", "side"):
        assert repo.json("resolve")["merged"] == [STATUS]
    assert {name: list(cells) for name, cells in tasks(project).items()} == expected
    assert project.status().problems == [] and repo.git("ls-files", "--unmerged") == ""


@pytest.mark.parametrize("has_driver", [True, False])
def test_a_true_disagreement_stays_a_conflict_in_its_own_row(repo, has_driver):
    repo.rows(*(f"| M01.{n} Task | `[ ]` | Check: `true` |" for n in (1, 2, 3)))
    diverge(
        repo,
        lambda: [repo.text("done", "1"), repo.text("done", "2")],
        lambda: [repo.text("cancel", "2"), repo.text("done", "3")],
    )
    if has_driver:
        use_driver(repo)
    assert conflicts(repo, "merge", "side")
    assert all("onward resolve" in problem["fix"] for problem in repo.json("status")["problems"])
    assert repo.run("resolve").returncode == 1
    inside = repo.read(STATUS).split("<<<<<<<")[1].split(">>>>>>>")[0]
    assert inside.count("M01.2") == 2 and "M01.1" not in inside and "M01.3" not in inside
    assert repo.task("1")["proof"] == repo.task("3")["proof"] == "proven"


def test_a_file_resolved_by_hand_is_left_alone(repo):
    repo.rows("| M01.1 A | `[ ]` | |")
    diverge(repo, lambda: repo.add("Ours"), lambda: repo.add("Theirs"))
    assert conflicts(repo, "merge", "side")
    repo.write(STATUS, "Mine\n")
    assert repo.run("resolve").returncode == 1 and repo.read(STATUS) == "Mine\n"


def open_milestone(repo, name, title):
    with onward.open(repo.root).writing() as writer:
        writer.add_milestones([(name, title, f"**Goal.** {title}.")])
    task = repo.add(title, "--milestone", name, "--check", f"echo {name}")
    repo.text("done", task)
    repo.add(f"After {title}", "--milestone", name, "--after", task)


def test_new_milestones_from_both_sides_are_kept(repo):
    diverge(repo, lambda: open_milestone(repo, "A01", "Ours"), lambda: open_milestone(repo, "B01", "Theirs"))
    use_driver(repo)
    assert not conflicts(repo, "merge", "side")
    status = repo.json("status")
    assert [each["title"] for each in status["milestones"]] == ["Ours", "Theirs"] and not status["problems"]
    assert "Ours.\n\n## B01 - Theirs\n" in repo.read(MILESTONES)


def test_two_first_tasks_share_the_milestone_that_add_opened(repo):
    diverge(repo, lambda: repo.add("Ours"), lambda: repo.add("Theirs"))
    assert conflicts(repo, "merge", "side")
    assert repo.json("resolve")["renumbered"] == {}
    assert [task["title"] for task in repo.json("list")["tasks"]] == ["Ours", "Theirs"]


@pytest.mark.parametrize("has_driver", [True, False])
@pytest.mark.parametrize("how", ["main merges side", "side merges main", "side rebases main"])
def test_the_unmerged_side_of_a_milestone_collision_is_renumbered(repo, how, has_driver):
    diverge(repo, lambda: open_milestone(repo, "M01", "Main"), lambda: open_milestone(repo, "M01", "Side"))
    if has_driver:
        use_driver(repo)
    branch, verb, other = how.split()
    repo.git("switch", "--quiet", branch)
    assert conflicts(repo, verb[:-1], other)
    assert repo.json("resolve")["renumbered"] == {"M01": "M02"}
    listed = repo.json("list")
    found = {task["title"]: task for task in listed["tasks"]}
    assert listed["problems"] == [] and len(found) == 4
    for title, milestone in (("Main", "M01"), ("Side", "M02")):
        task = found[title]
        assert (task["id"][:3], task["proof"], task["checks"]) == (milestone, "proven", ["echo M01"])
        assert found[f"After {title}"]["after"] == [task["id"]]
    assert repo.git("diff", "--name-only") == repo.git("ls-files", "--others", "--exclude-standard") == ""


def test_setup_registers_the_driver_and_doctor_misses_it_in_a_clone(crew):
    def verdict(repo):
        findings = json.loads(repo.run("doctor", "--json").stdout)["findings"]
        return next(each["message"] for each in findings if each["check"] == "merging")

    repo = crew.repo
    before = repo.files(), repo.read(".git/config")
    repo.text("setup", "git", "--yes")
    assert not repo.json("setup", "git")["changes"] and "by row" in verdict(repo)
    repo.commit()
    assert "this clone lacks" in verdict(crew.clone("clone", repo.root))
    repo.git("config", "later.setting", "stays")
    repo.text("setup", "restore", "--yes")
    assert (repo.files(), repo.read(".git/config")) == (before[0], f"{before[1]}[later]\n\tsetting = stays\n")


def test_without_onward_on_the_path_the_driver_is_gits_own_merge(repo, monkeypatch):
    use_driver(repo)
    repo.rows(*(f"| M01.{n} Task {n} | `[ ]` | |" for n in range(4)))
    diverge(
        repo, lambda: repo.replace(STATUS, "Task 0", "Ours"), lambda: repo.replace(STATUS, "Task 3", "Theirs")
    )
    others = [folder for folder in os.get_exec_path() if not os.path.exists(f"{folder}/onward")]
    monkeypatch.setenv("PATH", os.pathsep.join(others))
    assert not conflicts(repo, "merge", "side") and {"Ours", "Theirs"} <= set(repo.read(STATUS).split())


def test_both_sides_entries_in_the_knowledge_journal_keep_their_fences(repo):
    use_driver(repo)
    project = onward.open(repo.root)
    old = [remember(project, text).note.id for text in ("Ovens are hot.", "Freezers hum at night.")]
    edits = [partial(remember, project, f"Fact {name} changed.", supersedes=name) for name in old]
    diverge(repo, *edits)
    assert not conflicts(repo, "merge", "side")
    journal = repo.read("onward/docs/history/knowledge.md")
    assert journal.count("```") == 4 and "Ovens are hot." in journal and "Freezers hum" in journal


@pytest.mark.parametrize("their_row", [0, 1])
def test_the_documented_job_pushes_only_what_merges_cleanly(crew, hub, their_row):
    repo = crew.repo
    repo.rows("| M01.0 Task 0 | `[ ]` | |", "| M01.1 Task 1 | `[ ]` | |")
    theirs = partial(repo.replace, STATUS, f"Task {their_row}", "Theirs")
    diverge(repo, partial(repo.replace, STATUS, "Task 0", "Ours"), theirs)
    repo.git("push", "--quiet", hub.root, "main", "side")
    job = crew.clone("job", hub.root)
    job.git("switch", "--quiet", "side")
    script = (SOURCE / "docs/teams.md").read_text().split("- run: |")[1].split("```")[0]
    done = subprocess.run(["bash", "-e", "-c", script], cwd=job.root, capture_output=True)
    assert (done.returncode == 0) == ("Ours" in hub.git("show", f"side:{STATUS}")) == bool(their_row)


@pytest.mark.parametrize("is_ours", [True, False])
def test_rows_added_to_a_milestone_that_the_other_side_retired_are_named(crew, is_ours):
    repo, old, late = crew.repo, crew.task("a"), []
    edits = [lambda: repo.text("run", *crew.options), lambda: late.append(crew.task("b"))]
    repo.commit("Base")
    for switch, edit in zip((["-c", "side"], ["main"]), edits[:: -1 if is_ours else 1], strict=True):
        repo.git("switch", "--quiet", *switch)
        edit()
        repo.git("add", "--all")
        repo.git("commit", "--quiet", "--allow-empty", "-m", "Edit")
    assert conflicts(repo, "merge", "side")
    said = repo.run("resolve")
    assert said.returncode == 1 and "retired M01" in said.stdout
    assert f"{late[0]} Make b" in said.stdout and old not in said.stdout


def plan(repo, name, title):
    project = onward.open(repo.root)
    with project.writing() as writer:
        writer.add_milestones([(name, title, f"**Goal.** {title}.")])
    return project.add(title, milestone=name, checks=["true"]).id


def milestones(repo):
    listed = repo.json("list")
    assert listed["problems"] == []
    return {task["title"]: task["id"][:3] for task in listed["tasks"]}


def test_renumbering_keeps_what_a_person_wrote_before_and_after_it(repo):
    diverge(repo, partial(plan, repo, "M01", "Main"), partial(plan, repo, "M01", "Side"))
    use_driver(repo)
    assert conflicts(repo, "merge", "side")
    main = repo.git("show", f"main:{MILESTONES}")
    repo.write(MILESTONES, f"{main}\n\n## M01 - Side\n\n**Goal.** Written by hand.\n")
    assert repo.json("resolve")["renumbered"] == {"M01": "M02"}
    assert "## M02 - Side\n\n**Goal.** Written by hand." in repo.read(MILESTONES)
    repo.replace(STATUS.replace("M01", "M02"), " Side |", " Side, reworded |")
    before = repo.files()
    assert repo.json("resolve")["renumbered"] == {} and repo.files() == before


def test_two_milestones_that_a_person_joined_stay_one(repo):
    diverge(repo, partial(plan, repo, "M01", "Main"), partial(plan, repo, "M01", "Side"))
    assert conflicts(repo, "merge", "side")
    repo.git("checkout", "--ours", ".")
    repo.git("add", "--all")
    before = repo.files()
    assert repo.json("resolve")["renumbered"] == {} and repo.files() == before


def test_a_squash_merge_renumbers_too(repo):
    diverge(repo, partial(plan, repo, "M01", "Main"), partial(plan, repo, "M01", "Side"))
    assert conflicts(repo, "merge", "--squash", "side")
    assert repo.json("resolve")["renumbered"] == {"M01": "M02"}
    assert milestones(repo) == {"Main": "M01", "Side": "M02"}


def test_a_milestone_that_was_squashed_into_main_is_not_doubled(repo):
    diverge(repo, lambda: None, partial(plan, repo, "M01", "Loans"))
    repo.git("merge", "--squash", "side")
    repo.commit("Squashed")
    repo.git("switch", "--quiet", "side")
    repo.replace(MILESTONES, "**Goal.** Loans.", "**Goal.** Loans and returns.")
    repo.add("Returns")
    repo.commit()
    assert conflicts(repo, "merge", "main")
    said = json.loads(repo.run("--json", "resolve").stdout)
    assert (said["renumbered"], said["merged"], said["conflicts"]) == ({}, [STATUS], [MILESTONES])


def retired(repo, title):
    repo.text("done", plan(repo, "M01", title))
    repo.commit()
    repo.text("milestone", "close", "M01", "--reviewed")


@pytest.mark.parametrize("has_more", [False, True])
def test_a_squashed_plan_that_was_retired_is_not_brought_back(repo, has_more):
    use_driver(repo)
    diverge(repo, lambda: None, partial(plan, repo, "M01", "Loans"))
    repo.git("merge", "--squash", "side")
    repo.commit("Squashed")
    repo.text("done", repo.json("next")["task"]["id"])
    repo.commit()
    repo.text("milestone", "close", "M01", "--reviewed")
    repo.commit()
    repo.git("switch", "--quiet", "side")
    more = {repo.add("Returns"): "Returns"} if has_more else {}
    repo.commit()
    assert not conflicts(repo, "merge", "main") and repo.json("status")["problems"]
    result = repo.run("--json", "resolve")
    assert [each["rows"] for each in json.loads(result.stdout)["stranded"]] == [more] * has_more
    assert result.returncode == has_more == (repo.root / STATUS).exists()
    if has_more:
        repo.git("rm", "--quiet", STATUS)
    status = repo.json("status")
    assert (status["problems"], status["ready"], status["retired"]) == ([], 0, 1)


def test_two_records_of_one_id_are_both_kept(repo):
    diverge(repo, partial(retired, repo, "Main"), partial(retired, repo, "Side"))
    assert conflicts(repo, "merge", "side")
    assert repo.json("resolve")["renumbered"] == {"M01": "M02"} and repo.json("status")["problems"] == []
    assert "M02 - Side" in repo.read("onward/docs/history/status-M02.md")


def test_a_question_follows_a_task_that_was_renumbered(repo):
    def side():
        repo.text("ask", "Which?", "--task", plan(repo, "M01", "Side"))

    diverge(repo, partial(plan, repo, "M01", "Main"), side)
    assert conflicts(repo, "merge", "side")
    repo.text("resolve")
    assert "(holds M02." in repo.text("inbox")


def test_a_mark_never_moves_to_another_row_of_the_same_title(repo):
    use_driver(repo)
    api = "| Fix lint | `[ ]` | api |"
    repo.rows(api, "| Fix lint | `[ ]` | web |")
    finish = partial(repo.replace, STATUS, api, api.replace("[ ]", "[+]"))
    diverge(repo, finish, partial(repo.replace, STATUS, f"{api}\n", ""))
    assert conflicts(repo, "merge", "side") and "`[+]` | web" not in repo.read(STATUS)


@pytest.mark.parametrize("verb", ["merge", "rebase"])
def test_an_id_that_the_other_side_retired_is_renumbered_after_a_clean_merge(repo, verb):
    def retire():
        retired(repo, "Main")
        plan(repo, "A01", "Later")
        repo.replace(MILESTONES, "**Goal.** Later.", "**Depends on.** M01")

    use_driver(repo)
    diverge(repo, retire, partial(plan, repo, "M01", "Side"))
    repo.git("switch", "--quiet", "side")
    assert not conflicts(repo, verb, "main")
    record = repo.read("onward/docs/history/status-M01.md")
    plan(repo, "M02", "Not committed")
    assert repo.json("resolve")["renumbered"] == {"M01": "M03"}
    assert milestones(repo) == {"Side": "M03", "Later": "A01", "Not committed": "M02"}
    assert "**Depends on.** M01" in repo.read(MILESTONES)
    assert repo.read("onward/docs/history/status-M01.md") == record


def test_a_finished_rebase_is_not_taken_for_the_present_conflict(repo, monkeypatch):
    diverge(repo, partial(plan, repo, "M01", "Main"), partial(plan, repo, "M01", "Side"))
    repo.git("switch", "--quiet", "side")
    assert conflicts(repo, "rebase", "main")
    repo.text("resolve")
    monkeypatch.setenv("GIT_EDITOR", "true")
    repo.git("rebase", "--continue")
    repo.add("Stashed", "--milestone", "M01")
    repo.git("stash")
    repo.add("Committed", "--milestone", "M01")
    repo.commit()
    assert conflicts(repo, "stash", "pop")
    assert repo.json("resolve")["renumbered"] == {}
    assert milestones(repo) == {"Main": "M01", "Stashed": "M01", "Committed": "M01", "Side": "M02"}


def test_a_cherry_pick_with_later_commits_is_not_renumbered(repo):
    def side():
        plan(repo, "M01", "Side")
        repo.commit()
        repo.add("More")

    diverge(repo, partial(plan, repo, "M01", "Main"), side)
    assert conflicts(repo, "cherry-pick", "main..side")
    assert "git cherry-pick --abort" in repo.refused("resolve")["fix"]


def test_a_side_that_is_not_utf_8_is_not_dropped(repo):
    use_driver(repo)
    repo.rows("| M01.1 Task | `[ ]` | |")
    theirs = repo.read(STATUS).replace("Task", "Café").encode("latin-1")
    diverge(repo, partial(repo.replace, STATUS, "Task", "Ours"), partial(repo.write, STATUS, theirs))
    assert conflicts(repo, "merge", "side")
    assert b"M01.1 Ours" in repo.files()[STATUS] and b"M01.1 Caf\xe9" in repo.files()[STATUS]


def test_a_branch_that_goes_on_after_it_was_renumbered_adds_nothing_to_the_other_milestone(repo):
    use_driver(repo)
    diverge(repo, partial(plan, repo, "M01", "Main"), partial(plan, repo, "M01", "Side"))
    assert conflicts(repo, "merge", "side")
    repo.text("resolve")
    repo.commit()
    repo.git("switch", "--quiet", "side")
    repo.add("More")
    repo.commit()
    assert conflicts(repo, "merge", "main") and "More" in repo.read(STATUS).split("=======")[0]
