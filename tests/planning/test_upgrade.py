import os

import pytest
from support import HEADER

import onward
from onward.base.errors import OnwardError
from onward.project.upgrading import upgrade

RECORD = "# Retired milestone M01 - Old\n\n**Outcome.** completed\n\n**Source status.** memory-bank/status-M01.md\n"
OLD = {
    "AGENTS.md": "Read [it](memory-bank/product.md) and `./evolution/`. Keep src/memory-bank/ tidy.\r\n",
    "README.md": "Ours\n",
    "GOAL.md": "See [the plan](memory-bank/milestone.md) and [us](README.md).\n",
    "config.toml": 'baseURL = "/"\n',
    "tasks/celery.md": "Ours\n",
    "notes/meeting.md": "Ours\n",
    "docs/guide.md": "Ours\n",
    "docs/archive-C01.md": "Frozen: memory-bank/product.md\n",
    "docs/history/status-M01.md": RECORD,
    "evolution/prompt-v1.md": "Frozen\n",
    "memory-bank/product.md": "[Guide](../docs/guide.md#top), [past](../evolution/), [C01](../docs/archive-C01.md)\n",
    "memory-bank/milestone.md": "# Milestones\n\nLocal rule: be kind.\n\n## M02 - Now\n",
    "memory-bank/status-M02.md": f"# Status\n\n**Review iterations.** 4\n\n{HEADER}| M02.1 Work | `[ ]` | |\n",
    "evidence/M02.1.jsonl": "",
}
OURS = ("AGENTS.md", "README.md", "config.toml", "tasks/celery.md", "notes/meeting.md", "docs/guide.md")
NEW = {name if name in OURS else f"tabilet/{name}": text for name, text in OLD.items()} | {
    "AGENTS.md": "Read [it](tabilet/memory-bank/product.md) and `./tabilet/evolution/`. Keep src/memory-bank/ tidy.\r\n",
    "tabilet/GOAL.md": "See [the plan](memory-bank/milestone.md) and [us](../README.md).\n",
    "tabilet/memory-bank/product.md": OLD["memory-bank/product.md"].replace(
        "../docs/guide", "../../docs/guide"
    ),
}


@pytest.fixture
def old(bare):
    for name, text in OLD.items():
        bare.write(name, text)
    return bare


def texts(repo):
    return {name: data.decode() for name, data in repo.files().items()}


def test_a_root_level_bank_moves_and_the_projects_files_stay(old):
    assert "memory-bank -> tabilet/memory-bank" in old.text("upgrade") and texts(old) == OLD
    old.text("upgrade", "--apply")
    assert texts(old) == NEW
    assert old.json("upgrade")["steps"] == [] and old.json("next")["task"]["id"] == "M02.1"


@pytest.mark.parametrize("moved", range(6))
def test_an_interrupted_move_resumes(old, monkeypatch, moved):
    real, calls = os.renames, []

    def dying(source, target):
        if len(calls) == moved:
            raise KeyboardInterrupt
        calls.append(real(source, target))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "renames", dying)
        upgrade(onward.open(old.root), apply=True)
    upgrade(project := onward.open(old.root), apply=True)
    assert texts(old) == NEW and project.task("M02.1").path.startswith("tabilet/")


def test_notes_and_settings_of_onwards_own_move_too(old):
    old.write("config.toml", "format = 1\n")
    old.text("remember", "Loans last a month")
    upgrade(onward.open(old.root), apply=True)
    assert not {"notes", "config.toml"} & set(os.listdir(old.root))
    assert old.json("recall", "loans")["hits"][0]["path"].startswith("tabilet/notes/")


def test_questions_traces_and_imported_notes_move_too(old):
    old.write("docs/adr/0001-lend.md", "# Lend for a month\n")
    old.text("import", "adr", "--apply")
    question = old.json("ask", "Which currency?", "--no-block")["question"]["id"]
    trace = old.json("trace", "new", "Choose a store")["trace"]
    old.write("notes/why.md", f"---\nsources: {trace['path']}\n---\nBecause\n")
    old.text("upgrade", "--apply")
    assert [item["subject"] for item in old.json("inbox")["items"]] == [question]
    assert [each["id"] for each in old.json("trace", "list")["traces"]] == [trace["id"]]
    assert old.json("show", "0001-lend")["note"]["path"] == "tabilet/notes/adr/0001-lend.md"


def test_a_mixed_layout_is_refused(old):
    old.write("tabilet/GOAL.md", "Another\n")
    before = old.files()
    with pytest.raises(OnwardError, match=r"both GOAL\.md and"):
        upgrade(onward.open(old.root), apply=True)
    assert old.files() == before


def test_an_aggregate_status_splits_and_keeps_ids_and_prose(repo):
    repo.write("onward/memory-bank/milestone.md", "# Milestones\n\n## B03 - Loans\n\n**Goal.** Lend.\n")
    repo.write(
        "onward/memory-bank/status.md",
        "# Status\n\nA rule.\n\n## Early\n\n- [x] Set up\n  the repository\n- [ ] Ship | it; Check: `true`\n\n"
        "## B03 - Loans\n\n| Task | Owner | State | Notes |\n|---|---|---|---|\n"
        "| B03.1 Lend | Ann | `[+]` | |\n| Return | Bo | `[ ]` | Depends on: B03.1 |\n\nMore prose.\n",
    )
    project = onward.open(repo.root)
    before = project.list()
    project.start(before[3].id)
    upgrade(project, apply=True)
    after = [project.task(task.id.partition(".")[2]) for task in before]
    assert [(task.milestone, task.title, task.state) for task in after] == [
        ("M01", "Set up the repository", "completed"),
        ("M01", "Ship | it", "pending"),
        ("B03", "Lend", "completed"),
        ("B03", "Return", "in_progress"),
    ]
    assert (after[1].checks, after[3].after, after[3].owner) == (["true"], ["B03.1"], "Tester")
    assert "| Bo |" in repo.read("onward/memory-bank/status-B03.md") and project.plan().problems() == []
    left = repo.read("onward/memory-bank/status.md")
    assert "A rule." in left and "More prose." in left and "|" not in left and "[x]" not in left


def test_blocks_and_missing_templates_are_renewed(repo):
    before = repo.files()
    repo.replace("AGENTS.md", "onward brief", "onward old")
    os.remove(repo.root / "onward/memory-bank/lessons.md")
    assert len(upgrade(onward.open(repo.root), apply=True).steps) == 2 and repo.files() == before


def test_the_oldest_real_bank_keeps_every_task(bare, corpus):
    bare.copy_in(corpus / "tabilet/OpenUdon-openudon")
    project = onward.open(bare.root)
    before = [(task.title, task.state) for task in project.list()]
    upgrade(project, apply=True)
    assert [(task.title, task.state) for task in project.list()] == before and len(before) == 40
    assert project.bank.folder == "tabilet" and project.plan().problems() == []


def test_the_audit_and_the_merge_driver_follow_the_bank(old):
    old.write(".gitattributes", "*.png binary\n")
    old.text("setup", "git", "--yes")
    old.text("audit", "enable")
    old.text("upgrade", "--apply")
    assert old.git("check-attr", "merge", "tabilet/memory-bank/milestone.md").endswith(": onward")
    assert old.git("check-attr", "merge", "tabilet/evidence/M02.1.jsonl").endswith(": union")
    assert old.read(".gitattributes") == "*.png binary\n"
    assert old.json("audit", "status")["enabled"]
    old.write(".gitattributes", "*.jpg binary\n")
    old.text("setup", "restore", "--yes")
    assert "tabilet/.gitattributes" not in old.files() and old.read(".gitattributes") == "*.jpg binary\n"


def test_an_ignored_bank_is_not_moved_to_where_it_would_be_committed(old):
    old.write(".gitignore", "/memory-bank/\n")
    assert "tabilet/memory-bank/" in old.refused("upgrade", "--apply")["message"]
    old.write(".gitignore", "/memory-bank/\n/tabilet/memory-bank/\n")
    old.text("upgrade", "--apply")


def test_what_is_written_below_a_checkbox_stays_with_its_task(old):
    item = "- [ ] Build\n  ```sh\n  make\n  - all\n  ```\n\n  - Mind the cache\n"
    old.write("memory-bank/status.md", f"# Status\n\n{item}- [ ] Ship\n  today\n\nProse.\n")
    old.text("upgrade", "--apply")
    listed = old.json("list")
    build = next(task["id"] for task in listed["tasks"] if task["title"].startswith("Build"))
    assert os.listdir(old.root / "tabilet/tasks") == [f"{build}.md"]
    assert old.read(f"tabilet/tasks/{build}.md") == f"# {build}\n\n{item}"
    assert old.read("tabilet/memory-bank/status.md").endswith(".md)\n\nProse.\n")


def test_what_waits_for_a_checkbox_waits_before_and_after_the_upgrade(bare):
    bare.write("memory-bank/milestone.md", "# Milestones\n")
    bare.write("memory-bank/status.md", "# Status\n\n- [ ] Build\n")
    build = bare.json("list")["tasks"][0]["id"]
    ship = bare.add("Ship", "--after", build)
    bare.text("milestone", "new", "Later", "--after", build)
    announce = bare.add("Announce", "--milestone", "M02")
    for _ in ("before", "after"):
        assert {bare.refused("start", task)["code"] for task in (ship, announce)} == {"open-dependency"}
        assert bare.json("list")["problems"] == []
        bare.text("upgrade", "--apply")
