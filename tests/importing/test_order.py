"""What is ready after an import is what the other tool would offer."""

import json
import os

from other_tools import beads, issue, note, run


def ready(project):
    return [task.title.removeprefix("Do ") for task in project.plan().ready()]


def link(name, kind, target, gate="all-children"):
    edge = {"depends_on_id": target, "type": kind, "metadata": json.dumps({"gate": gate})}
    return issue(name, dependencies=[edge])


def test_beads_gates_and_conditions(repo):
    beads(
        repo,
        *(issue(name, "closed") for name in ("fresh", "begun")),
        issue("fresh.1", parent="fresh"),
        issue("fresh.2", parent="fresh"),
        issue("begun.1", "closed", parent="begun"),
        issue("begun.2", parent="begun"),
        link("all", "waits-for", "begun"),
        link("any", "waits-for", "begun", "any-children"),
        link("early", "waits-for", "fresh", "any-children"),
        link("childless", "waits-for", "fresh.1"),
        link("fallback", "conditional-blocks", "fresh.2"),
        link("tracker", "tracks", "fresh.2"),
    )
    project, done = run(repo, "beads")
    assert ready(project) == ["fresh.1", "fresh.2", "begun.2", "any", "childless", "tracker"]
    assert project.task("all").after == [project.task(name).id for name in ("begun.1", "begun.2")]
    assert [remark.split(": ")[1] for remark in done.remarks] == [
        "early waits for fresh.1, not for any child of fresh"
    ]


def test_beads_that_are_not_ready_work(repo):
    beads(
        repo,
        issue("wisp", ephemeral=True),
        issue("mail", issue_type="message"),
        issue("gate", issue_type="gate"),
        issue("pin", "pinned"),
        issue("free", after=["pin"]),
        issue("later", defer_until="2999-01-01T00:00:00Z"),
        issue("later.1", parent="later"),
        issue("later.7"),  # a dotted ID alone ties nothing together
        issue("due", defer_until="2001-01-01T00:00:00Z"),
    )
    project, done = run(repo, "beads")
    assert ready(project) == ["free", "later.7", "due"] and done.tasks == {"blocked": 4, "pending": 3}
    assert project.task("later.1").says("blocked") == "deferred until 2999-01-01 in beads"


def test_a_beads_backup_has_its_links_comments_and_statuses_in_other_files(repo):
    repo.write(".beads/dolt/config.yaml", "")
    assert "bd export" in repo.refused("import", "beads")["fix"]
    tables = {
        "issues": [{"id": "a", "status": "qa", "ephemeral": 0}, {"id": "b"}, {"id": "c", "status": "ice"}],
        "dependencies": [{"issue_id": "b", "depends_on_id": "a", "type": "blocks"}],
        "comments": [{"issue_id": "b", "text": "Mind the gap"}],
        "labels": [{"issue_id": "b", "label": "db"}],
        "config": [{"key": "status.custom", "value": "qa:wip,ice"}, {"key": "kv.memory.tabs", "value": "No"}],
    }
    for name, rows in tables.items():
        repo.write(f".beads/backup/{name}.jsonl", "\n".join(map(json.dumps, rows)))
    project, done = run(repo, "beads")
    assert done.tasks == {"in_progress": 1, "pending": 1, "blocked": 1} and ready(project) == []
    assert "comments: text: Mind the gap, labels: db" in project.task("b").notes
    assert note(project, "beads/tabs").text.endswith("No")


def test_what_a_beads_export_lacks_is_named(repo):
    beads(repo, issue("a", comment_count=2), issue("b", comment_count=0))
    repo.write(".beads/last-touched", "a")
    os.utime(repo.root / ".beads/issues.jsonl", (0, 0))
    stale, lacking = run(repo, "beads")[1].remarks
    assert "bd export" in stale and "1 issue (a)" in lacking and "bd backup" in lacking


def test_a_parent_of_thousands_still_imports(repo, monkeypatch):
    monkeypatch.setattr("onward.importers.order._MAX_AWAITED", 2)
    beads(repo, issue("epic"), *(issue(name, parent="epic") for name in "abc"))
    project, done = run(repo, "beads")
    assert len(project.task("epic").after) == 2 and "would not fit" in done.remarks[0]


def test_backlog_settings_give_the_folder_the_states_and_the_order(repo):
    repo.write(
        "backlog.config.yml",
        'default_status: "Queued"\nstatuses: ["Ideas", "Queued", "Building", "Shipped"]\n'
        "priorities:\n  - Now\n  - Soon\nbacklog_directory: ./pm/work\n",
    )
    tasks = {
        "idea": "status: Ideas\nordinal: 2000",
        "dragged": "status: queued\nordinal: 500",
        "soon": "status: Queued\npriority: soon\ndependencies: [task-6]",
        "now": "status: Queued\npriority: now",
        "begun": "status: Building",
        "out": "status: Shipped",
    }
    for number, (title, said) in enumerate(tasks.items(), 1):
        repo.write(f"pm/work/tasks/task-{number}.md", f"---\ntitle: {title}\n{said}\n---\n")
    repo.write("pm/work/docs/tasks/doc-1.md", "---\ntitle: On tasks\n---\nA guide.\n")
    assert repo.json("import")["sources"] == [{"format": "backlog-md", "path": "pm/work"}]
    project, done = run(repo, "backlog-md")
    assert (done.tasks, done.notes) == ({"pending": 4, "in_progress": 1, "completed": 1}, 1)
    assert '"building" as in progress, "shipped" as completed' in done.remarks[0]
    assert ready(project) == ["now", "soon", "dragged", "idea"]
    assert "status: Building" in project.task("task-5").notes


def test_task_master_tags_moves_and_cancelled_work(repo):
    def task(number, title, status="pending", after=(), **fields):
        return {"id": number, "title": title, "status": status, "dependencies": list(after), **fields}

    moved = {"moveHistory": [{"fromTag": "master", "toTag": "api"}]}
    tags = {
        "master": [task(2, "waits for the moved one", after=[1])],
        "api": [
            task(1, "moved", metadata=moved),
            task(2, "dropped", "cancelled", subtasks=[task(1, "dropped too")]),
            task(3, "freed", after=[2], priority="high"),
            task(4, "on ice", "deferred", subtasks=[task(1, "on ice too")]),
            task(5, "begun", "in-progress", priority="low", subtasks=[task(1, "its part")]),
        ],
    }
    repo.write(".taskmaster/tasks/tasks.json", json.dumps({tag: {"tasks": tags[tag]} for tag in tags}))
    repo.write(".taskmaster/state.json", '{"currentTag": "api"}')
    project, done = run(repo, "task-master")
    assert ready(project) == ["its part", "freed", "moved"]
    assert project.task("master/2").after == [project.task("api/1").id]
    assert project.task("api/1").milestone == "I01" and done.tasks["cancelled"] == 2


def test_spec_kit_tasks_go_in_order_but_for_parallel_ones(repo):
    repo.write(
        "specs/001-a/tasks.md",
        "## Phase 1\n\n- [ ] T001 [P] a\n- [X] T002 b\n- [ ] T003 [P] c\n\n## Phase 2\n\n"
        "- [ ] T004 [P] d\n- [ ] T005 e (depends on T006)\n- [ ] T006 f\n",
    )
    project, done = run(repo, "spec-kit")
    titles = {task.id: task.title[-1] for task in project.list()}
    waits = {name: [titles[each] for each in project.task(name).after] for name in ("T004", "T005")}
    assert waits == {"T004": ["a", "c"], "T005": ["f", "d"]} and done.remarks == []
    assert ready(project) == ["[P] a", "[P] c"]
    repo.text("cancel", "T006", "Not needed")
    repo.write("specs/001-a/tasks.md", repo.read("specs/001-a/tasks.md") + "- [ ] T007 g\n")
    repo.text("import", "spec-kit", "--apply")
    assert repo.task("T007")["after"] == []


def test_spec_kit_tasks_written_as_headings(repo):
    repo.write(
        "specs/001-a/tasks.md",
        "# Tasks: A\n\n## Setup\n\n### T001: Make it ✅\n\nAll of it.\n\n- [ ] Works\n\n### [X] T002 - 2 linters\n\n"
        "### T003 [P] Model\n\n**Status**: In progress\n\n### Task T004: View\n\n- [x] Draw\n\n"
        "### T005 Join\n\n**Dependencies**: T001\n\n- [x] Left\n- [ ] Right\n\n"
        "## T006-T007 Polish\n\n### T006 Notes\n\n- [ ] T006 Tidy\n",
    )
    project, _ = run(repo, "spec-kit")
    found = [project.task(f"T00{number}") for number in range(1, 7)]
    assert [(task.title, task.state) for task in found] == [
        ("Make it", "completed"),
        ("2 linters", "completed"),
        ("[P] Model", "in_progress"),
        ("View", "completed"),
        ("Join", "pending"),
        ("Tidy", "pending"),
    ]
    assert len(found[4].after) == 3 and ready(project) == []
    assert "All of it." in repo.read(project.show("T001").brief)


def test_a_focused_tackle_plan_is_one_task(repo):
    plan = "Gate: Lite\n\n# Fix {}\n\n- **Write scope**: `a.py`\n\n## Acceptance\n\n```sh\ntrue\n```\n"
    for name, states in (("tax", ["In progress", "Complete"]), ("fax", ["Ready to run"])):
        history = "".join(f"## Session\n\n### State snapshot\n\n- Status: {each}\n\n" for each in states)
        for file, text in (("plan", plan.format(name)), ("history", history), ("resource-usage", "n/a")):
            repo.write(f"docs/plans/{name}/{file}.md", text)
    project, done = run(repo, "tackle")
    assert done.tasks == {"completed": 1, "pending": 1} and ready(project) == ["Fix fax"]
    assert project.task("fax").checks == ["true"]
