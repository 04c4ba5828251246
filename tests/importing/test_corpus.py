from collections import Counter

import pytest

import onward

# folder, format, source, tasks by state, notes, items skipped
PROJECTS = [
    ("beads/fwojciec-locdoc", "beads", ".beads", {"completed": 154, "pending": 4}, 0, 0),
    ("beads/11me-light-session", "beads", ".beads", {"completed": 12, "in_progress": 3}, 0, 0),
    ("backlog-md/MrLesk-Backlog.md", "backlog-md", "backlog", None, None, 7),
    (
        "spec-kit/smart-mcp-proxy-mcpproxy-go",
        "spec-kit",
        "specs",
        {"completed": 2454, "pending": 565},
        None,
        0,
    ),
    (
        "task-master/Alivanroy-Typosentinel",
        "task-master",
        ".taskmaster",
        {"completed": 33, "pending": 12, "in_progress": 1},
        0,
        0,
    ),
    ("adr/adr-madr", "adr", "docs/decisions", {}, 19, 2),
    ("adr/0x0wRangler-stockerly", "adr", "docs/architecture/adr", {}, 2, 0),
    (
        "tackle/alph0x-Tackle",
        "tackle",
        "docs/seeds/tackle-2.0-pristine-backup",
        {"completed": 9, "cancelled": 1},
        None,
        1,
    ),
    ("cline/1w2w3y-gpt-image-1-playground", "cline", "memory-bank", {}, 6, 0),
    ("claude-memory/0x0wRangler-stockerly", "claude-memory", ".claude/memory", {}, 15, 1),
]


@pytest.mark.parametrize(("folder", "format", "source", "tasks", "notes", "skipped"), PROJECTS)
def test_real_projects(bare, corpus, folder, format, source, tasks, notes, skipped):
    bare.copy_in(corpus / folder)
    assert bare.json("import")["sources"] == [{"format": format, "path": source}]
    onward.init(bare.root)
    before = bare.files()
    done = bare.json("import", format, source, "--apply")
    assert tasks in (None, done["tasks"]) and notes in (None, done["notes"])
    assert sum(not item["became"] for item in done["items"]) == skipped
    after = bare.files()
    assert all(after[path] == data for path, data in before.items() if not path.startswith("onward/"))

    project = onward.open(bare.root)
    listed = project.list(all=True)
    assert Counter(task.state for task in listed) == done["tasks"]
    assert {task.proof for task in listed} <= {"none", "claimed"}
    assert all(task.is_open for task in project.list()) and project.status().problems == []
    assert bool(project.next().task) == bool(project.list())
    assert bare.json("lint", "onward")["findings"] == []
    assert bare.json("import", format, source, "--apply")["new"] == 0 and bare.files() == after

    if format == "backlog-md":
        states = {task.id: task.state for task in listed}
        found = Counter(
            (item["place"].split("/")[1], states.get(item["became"]))
            for item in done["items"]
            if item["became"]
        )
        assert (found["tasks", "completed"], found["tasks", "pending"], found["completed", "completed"]) == (
            121,
            37,
            455,
        )
        assert project.task("BACK-200").title.startswith("Add Claude Code integration")
        assert project.task("BACK-208").id in project.task("BACK-200").after
    if folder.endswith("locdoc"):
        assert sum(len(task.after) for task in listed) >= 96
    query, expected = {
        "adr/adr-madr": ("which list marker do we use", "asterisk"),
        "claude-memory/0x0wRangler-stockerly": ("can I push to master", "protect_master"),
        "backlog-md/MrLesk-Backlog.md": ("which CSS framework does the web UI use", "decision-1"),
    }.get(folder, ("", ""))
    assert not query or any(expected in hit.path for hit in project.recall(query, limit=3))
