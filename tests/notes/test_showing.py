import onward
from onward.memory.staleness import stale_citing


def test_show_takes_a_milestone_and_a_question(repo):
    task = repo.add("Store the orders")
    name = repo.json("ask", "Which database?", "--task", task)["question"]["id"]
    assert f"{task} [blocked] Store the orders" in repo.text("show", "m01")
    assert repo.text("show", name).endswith(f'Next: onward answer {name} "ANSWER"\n')
    repo.text("answer", name, "SQLite")
    assert "Answer: SQLite" in repo.text("show", name.upper())
    assert repo.refused("show", "Q-../x")["code"] == "unknown-task"
    repo.rows("| M01.1 Done | `[+]` | |")
    repo.text("milestone", "review", "M01", "--finding", "P2: No index")
    assert "P2: No index" in repo.text("show", "M01")


def test_the_brief_gives_the_scope_that_done_enforces(repo):
    project = onward.open(repo.root)
    task = repo.add("Work", "--scope", "a/**", "--check", "true")
    project.start(task)
    assert "Change only: a/**\n" in project.brief().text
    repo.text("edit", task, "--scope", "b/**")
    assert "Change only: a/**, as when it was started" in project.brief().text


def test_a_regression_leaves_the_inbox_with_its_task(repo):
    project = onward.open(repo.root)
    project.record("M01.1", {"event": "regressed", "command": "false"})
    for marker, kinds in (("+", ["regression"]), (" ", [])):
        repo.rows(f"| M01.1 Work | `[{marker}]` | |")
        assert [item.kind for item in project.inbox()] == kinds


def test_a_scope_is_a_subject_and_not_files(repo):
    assert "--path" in repo.refused("remember", "Use cents", "--scope", "src/*", exit_code=2)["fix"]
    assert onward.open(repo.root).remember("Use one runner", scope="CI/CD").note.scope == "CI/CD"


def test_recall_passes_over_the_header_of_a_table(repo):
    repo.rows("| M01.1 Work | `[ ]` | |")
    hits = onward.open(repo.root).recall("item state notes")
    assert not [hit for hit in hits if "status-M01" in hit.path or "---" in hit.snippet]


def test_the_notes_that_a_change_left_stale(repo):
    project = onward.open(repo.root)
    repo.write("rates.py", "low = 1\nhigh = 2\n")
    low, _ = (project.remember(f"Rate {line}", cite=[f"rates.py:{line}"]).note for line in (1, 2))
    repo.write("rates.py", "low = 3\nhigh = 2\n")
    assert stale_citing(project.bank, ["rates.py"]) == [low.id]
    assert stale_citing(project.bank, ["other.py"]) == []
