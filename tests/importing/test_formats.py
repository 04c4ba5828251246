import json

import pytest
from other_tools import beads, issue, note, run
from support import Repo

import onward


def test_a_preview_writes_nothing_and_a_second_import_adds_only_what_is_new(repo):
    first = [issue("x-1", "closed", description="Why | how", labels=["db"]), issue("x-2", after=["x-1"])]
    beads(repo, *first)
    before = repo.files()
    assert "Would import 2 tasks" in repo.text("import", "beads", ".beads") and repo.files() == before
    repo.text("import", "beads", "--apply")
    done = repo.task("x-1")
    assert (done["proof"], done["retired"], repo.task("x-2")["after"]) == ("claimed", True, [done["id"]])
    assert "Why | how\n\n- labels: db" in repo.read(f"onward/tasks/{done['id']}.md")
    beads(repo, *first, issue("x-3", after=["x-2"]))
    assert repo.json("import", "beads", ".beads/issues.jsonl", "--apply")["new"] == 1
    assert repo.task("x-3")["after"] == [repo.task("x-2")["id"]]
    assert len(repo.json("status")["milestones"]) == 1


def test_urgent_work_comes_first_and_a_parent_after_its_children(repo):
    beads(
        repo,
        issue("epic", after=["gate"], priority=0),
        issue("child", parent="epic", priority=1),
        issue("gate", priority=3),
        issue("urgent", priority=2),
    )
    project, _ = run(repo, "beads")
    assert [task.title for task in project.plan().ready()] == ["Do urgent", "Do gate"]
    assert project.task("child").id in project.task("epic").after
    assert "parent: epic" in project.task("child").notes


def test_bad_items_are_named_and_the_rest_imports(repo):
    hostile = "a | b\n; Check: `touch owned` \x1b[2J\ud800"
    beads(
        repo,
        "{broken",
        "[1]",
        "",
        issue("odd", "simmering", title=hostile, notes="; Check: `touch owned`"),
        issue("twin"),
        issue("twin"),
        issue("twin", title="Another"),
        issue("lost", after=["nowhere"]),
        issue("hen", after=["egg"]),
        issue("egg", after=["hen"]),
        issue("gone", "tombstone"),
    )
    project, done = run(repo, "beads")
    assert len(done.items) == 10 and done.tasks == {"pending": 6}
    assert [item.place.rpartition(":")[2] for item in done.items if not item.became] == ["1", "2", "11", "6"]
    for cause in ("same ID", "nowhere", "cycle", "simmering"):
        assert sum(cause in remark for remark in done.remarks) == 1
    assert project.task("twin~2").title == "Another" and project.task("odd").checks == []


def test_more_milestones_than_a_lane_holds(repo):
    for number in range(110):
        repo.write(f"specs/{number:03}-part/tasks.md", "- [ ] T001 First\n- [X] T002 Second\n")
    project, done = run(repo, "spec-kit", "specs")
    assert len(set(done.milestones)) == 220 and len(project.list()) == 110


def test_spec_kit_dependencies_and_wrapped_lines(repo):
    repo.write(
        "specs/001-cart/tasks.md",
        "# Tasks: Cart\r\n\r\n## Phase 1\r\n\r\n- [ ] T001 [P] Model\r\n  and more\r\n* [ ] **T002** View\r\n"
        "- [ ] T003 Join (depends on T001-T002)\r\n\r\n```\r\n- [ ] T009 Example\r\n```\r\n",
    )
    repo.write(
        "specs/001-cart/spec.md", "# Cart\n\nSee [tasks](tasks.md), [code](../../a.py), [gone](x.md).\n"
    )
    repo.write(".specify/memory/constitution.md", "# Principles\n\nTest first.\n")
    repo.write("a.py", "")
    project, done = run(repo, "spec-kit", "specs")
    assert [task.title for task in project.list()] == ["[P] Model", "View", "Join (depends on T001-T002)"]
    assert len(project.task("T003").after) == 2 and done.notes == 3
    assert "and more" in repo.read(project.show("001-cart/T001").brief)
    links = "See [tasks](tasks.md), [code](../../../../a.py), `[gone](x.md)`."
    assert note(project, "spec-kit/001-cart/spec").text.endswith(links)


@pytest.mark.parametrize("is_tagged", [True, False])
def test_task_master(repo, is_tagged):
    subtasks = [{"id": 1, "title": "One", "status": "done"}, {"id": 2, "title": "Two", "dependencies": [1]}]
    tasks = [
        {"id": 1, "title": "Later", "status": "deferred"},
        {"id": 2, "title": "Whole", "status": "in-progress", "subtasks": subtasks, "testStrategy": "By eye"},
        {"id": 3, "title": "Last", "status": "pending", "dependencies": ["2.2"]},
    ]
    data = {"master": {"tasks": tasks}} if is_tagged else {"tasks": tasks}
    repo.write(".taskmaster/tasks/tasks.json", "\ufeff" + json.dumps(data))
    project, _ = run(repo, "task-master", ".taskmaster")
    assert (project.task("1").state, project.task("2").state) == ("blocked", "in_progress")
    assert project.task("2.2").after == [project.task("2.1").id]
    assert project.task("3").after == project.task("2").after == [project.task("2.2").id]
    assert "testStrategy: By eye" in project.task("2").notes


def test_backlog_with_broken_front_matter(repo):
    repo.write(
        "backlog/tasks/task-1 - A.md",
        "---\nid: task-1\ntitle: Fix: it\nassignee: @me\nStatus: In Progress\n---\nBody",
    )
    repo.write("backlog/tasks/task-2 - No-front.md", "Only text")
    repo.write("backlog/tasks/task-3 - Bytes.md", b"\xff\xfe")
    repo.write("backlog/drafts/draft-1 - Idea.md", "---\nid: draft-1\ntitle: Idea\nstatus: To Do\n---\n")
    project, done = run(repo, "backlog-md", "backlog")
    assert {task.title: task.state for task in project.list()} == {
        "Fix: it": "in_progress",
        "No front": "pending",
        "Idea": "blocked",
    }
    assert "UTF-8" in next(item.why for item in done.items if not item.became)


def test_tackle(repo):
    plan = "docs/plans/tax"
    repo.write(
        f"{plan}/task-board.md",
        "| Status | Task | What | Depends on |\n|-|-|-|-|\n| Complete | T-01 | Base | |\n"
        "| Ready to run | T-02 | Add tax | T-01 |\n\n"
        "| Obligation | What | State |\n|-|-|-|\n| O-01 | Tell sales | Open |\n",
    )
    script = "test -f 'a'\ntest -f b"
    repo.write(
        f"{plan}/tasks/T-02-tax.md",
        f"# Task T-02\n\n- **Write scope**: `a`, `b`\n\n## Acceptance and recovery\n\n```sh\n{script}\n```\n",
    )
    repo.write(
        f"{plan}/decisions.md",
        "## D-01 · Floats · ⤴ superseded by D-02\n\nOld.\n\n## D-02 · Cents · ✅ active\n\nNew.\n",
    )
    repo.write(f"{plan}/questions.md", "## Q-01 · Which rate? · 🔴 open\n\nAsk.\n")
    repo.write(
        "docs/requirements/cart.md",
        "## Active\n\n### REQ-CART-01 · Tax\n\nIt SHALL add tax.\n\n## Retired\n\n### REQ-CART-02 · Fax\n\nNo.\n",
    )
    project, done = run(repo, "tackle", plan)
    assert (
        done.tasks == {"completed": 1, "pending": 2, "blocked": 1} and project.next().task.title == "Add tax"
    )
    assert note(project, "tackle/tax/d-01").superseded_by == "tackle/tax/d-02"
    assert [note(project, f"tackle/req-cart-0{n}").status for n in (1, 2)] == ["active", "retired"]
    repo.commit()
    repo.write("b", "")
    assert repo.refused("check", "T-02")["code"] == "check-failed"
    repo.write("a", "")
    repo.text("check", "T-02")


def test_adr_status_and_supersession(repo):
    repo.write(
        "doc/adr/0001-use-mysql.md",
        "# 1. Use MySQL\n\n## Status\n\nSuperseded by [2. Use Postgres](0002-use-postgres.md)\n",
    )
    repo.write("doc/adr/0002-use-postgres.md", "# 2. Use Postgres\n\n## Status\n\nAccepted\n")
    repo.write(
        "doc/adr/0003-use-sqlite.md", "# Use SQLite\n\n- **Status:** accepted\n- **Supersedes:** ADR-0002\n"
    )
    repo.write("doc/adr/0004-use-paper.md", "---\nstatus: proposed\nsupersedes: ADR-3\n---\n# Use paper\n")
    project, _ = run(repo, "adr", "doc/adr")
    notes = [
        note(project, f"adr/000{name}")
        for name in ("1-use-mysql", "2-use-postgres", "3-use-sqlite", "4-use-paper")
    ]
    assert [each.superseded_by for each in notes] == [notes[1].id, notes[2].id, "", ""]
    assert (notes[2].kind, notes[3].kind, notes[3].title) == ("decision", "fact", "Use paper (proposed)")
    assert project.recall("ADR-0003")[0].path == notes[2].path


def test_fable(repo):
    repo.write(
        ".claude/notes/ops/cache.md",
        "# Cache stays off\n---\ntype: canonical-decision\nstatus: active\nscope: cache\nthesis: Cache: off\n"
        "sources:\n  - ../../decision-traces/2026-01-01-120000-cache.md\n---\n## Durable Fact Or Decision\n\nOff.\n",
    )
    repo.write(".claude/notes/ops/_index.md", "# Ops\n")
    for path in ("decision-traces", "memory/dormant/items"):
        repo.write(f".claude/{path}/2026-01-01-120000-cache.md", "# Cache\n\nMeasured.\n")
    project, done = run(repo, "fable", ".claude")
    cache = note(project, "fable/ops/cache")
    assert (cache.kind, cache.scope, cache.links) == (
        "decision",
        "cache",
        ("fable/traces/2026-01-01-120000-cache",),
    )
    assert "thesis: Cache: off" in cache.text and (done.notes, len(done.items)) == (2, 4)


def test_claude_memory_is_private(repo, isolated):
    slug = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in str(repo.root))
    (folder := isolated / ".claude/projects" / slug / "memory").mkdir(parents=True)
    (folder / "MEMORY.md").write_text("- [Tabs](tabs.md) - never\n")
    (folder / "tabs.md").write_text("---\nname: no-tabs\nmetadata:\n  type: feedback\n---\nNever use tabs.\n")
    before = repo.files()
    project, _ = run(repo, "claude-memory")
    assert note(project, "claude-memory/tabs", "private").kind == "lesson" and repo.files() == before


def test_a_tabilet_bank_is_not_clines(bare):
    bare.write("memory-bank/milestone.md", "# Milestones\n")
    bare.write("memory-bank/activeContext.md", "# Now\n")
    assert bare.json("import")["sources"] == []
    assert "Tabilet" in bare.refused("import", "cline", "memory-bank")["message"]


def test_a_link_out_of_the_source_is_not_followed(repo, tmp_path):
    (tmp_path / "key").write_text("private")
    repo.write("doc/adr/0001-a.md", "# A\n")
    (repo.root / "doc/adr/0002-b.md").symlink_to(tmp_path / "key")
    _, done = run(repo, "adr")
    assert done.notes == 1 and "outside" in done.items[-1].why


def test_no_secret_of_the_source_reaches_the_repository(repo, tmp_path):
    key = f"AKIA{'A1' * 8}"
    source = Repo(tmp_path / "elsewhere")
    beads(
        source,
        issue("x-1", title=f"Rotate {key}", description=f"It is {key}", notes=key),
        issue("x-2", "closed", labels=[key]),
    )
    source.write("backlog/milestones/m-1.md", f"---\ntitle: Drop {key}\n---\nAll of {key}\n")
    source.write("backlog/tasks/task-1.md", "---\ntitle: One\nmilestone: m-1\n---\n")
    source.write("backlog/docs/doc-1.md", f"---\ntitle: About {key}\n---\nSee the title.\n")
    source.write("memory/MEMORY.md", "# Index\n")
    source.write(
        "memory/cloud.md", f"---\nname: {key}\ndescription: The key is {key}\n---\nDeploy with it.\n"
    )
    for words in (["beads", "."], ["backlog-md", "backlog"], ["claude-memory", "memory", "--shared"]):
        done = repo.json("import", words[0], source.root / words[1], *words[2:], "--apply")
        assert done["new"] and any("secret was masked" in remark for remark in done["remarks"])
        assert [path for path, data in repo.files().items() if key.encode() in data] == []


def test_each_folder_of_records_keeps_its_own_supersession(repo):
    for folder, name in (("adr", "store"), ("decisions", "queue")):
        repo.write(f"docs/{folder}/0001-old-{name}.md", "# Old\n\n## Status\n\nAccepted\n")
        repo.write(
            f"docs/{folder}/0002-new-{name}.md", "# New\n\n## Status\n\nAccepted\n\nSupersedes ADR-1\n"
        )
    project, _ = run(repo, "adr")
    for name in ("store", "queue"):
        assert note(project, f"adr/0001-old-{name}").superseded_by == f"adr/0002-new-{name}"


def test_other_work_under_an_imported_id_is_named(repo):
    beads(repo, issue("x-1"), issue("x-2"))
    run(repo, "beads")
    beads(repo, issue("x-1", title="Something else"), issue("x-2"))
    (remark,) = run(repo, "beads")[1].remarks
    assert '"Something else" is taken for' in remark


def test_other_boxes_templates_and_mixed_states(repo):
    repo.write("specs/001-a/tasks.md", "".join(f"- [{box}] T00{n} Do it\n" for n, box in enumerate("~/!-")))
    assert run(repo, "spec-kit")[1].tasks == {"in_progress": 2, "blocked": 1, "cancelled": 1}
    beads(repo, issue("form", is_template=True), issue("odd", "未 done"))
    assert run(repo, "beads")[1].tasks == {"pending": 1}


def test_adr_status_in_a_table_and_records_named_by_date(repo):
    repo.write("doc/adr/20260101-a.md", "# A\n\n| Field | Value |\n|-|-|\n| **Status** | Rejected |\n")
    repo.write("doc/adr/20260101-b.md", "# B\n\n| Date | Status |\n|-|-|\n| 2026-01-01 | Proposed |\n")
    repo.write("doc/adr/20260102-c.md", "# C\n\n- Status: superseded by [d](20260102-d.md)\n")
    for name in "de":
        repo.write(f"doc/adr/20260102-{name}.md", f"# {name}\n")
    project, _ = run(repo, "adr")
    assert note(project, "adr/20260101-a").status == "retired"
    assert note(project, "adr/20260101-b").title == "B (proposed)"
    assert note(project, "adr/20260102-c").superseded_by == "adr/20260102-d"


def test_two_projects_that_use_the_same_ids_both_arrive(repo):
    for part in ("web", "api"):
        tasks = [{"id": 1, "title": f"Plan {part}"}, {"id": 2, "title": f"Build {part}", "dependencies": [1]}]
        repo.write(f"{part}/.taskmaster/tasks/tasks.json", json.dumps({"tasks": tasks}))
    added = [run(repo, "task-master", f"{part}/.taskmaster")[1].new for part in ("web", "api", "api", "web")]
    found = {task.title: task for task in onward.open(repo.root).list()}
    assert added == [2, 2, 0, 0] and found["Build api"].after == [found["Plan api"].id]
