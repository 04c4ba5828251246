"""Claude Code's memory arrives by a hook and by `import`."""

import json
import shutil
from pathlib import Path

import pytest

import onward
from onward.base.claude import memory_folder
from onward.base.userdirs import project_data
from onward.importers import import_from
from onward.memory.catalog import Catalog
from onward.project import revising
from onward.project.remembering import opened

FILES = {
    "MEMORY.md": "# Index\n\n> One line an entry.\n\n- [Tabs](feedback-no_tabs.md) - never\n",
    "feedback-no_tabs.md": "---\nname: tabs\nmetadata:\n  type: feedback\n---\nNo tabs: [why](gone.md).\n",
    "Release notes.md": "\ufeff# Never release on a Friday\r\n",
    "api/v1/limits.md": "Ten calls a second.\n",
    "web/v1/limits.md": f"Five pages a minute, with AKIA{'A1' * 8}.\n",
}


@pytest.fixture
def project(repo):
    project = onward.open(repo.root)
    for name, text in FILES.items():
        (file := Path(memory_folder(project.root), name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    return project


def notes(project):
    return Catalog(project.bank).find()


def import_memory(project):
    """The notes that are new or changed."""
    before = notes(project)
    imported = import_from(project, "claude-memory", apply=True)
    new = [note for note in notes(project) if note not in before]
    assert imported.new == len(new)
    return new


def test_every_door_gives_the_same_notes_once(repo, project):
    def by_hook():
        for name in FILES:
            written = {"file_path": f"{memory_folder(project.root)}/{name}"}
            event = {"hook_event_name": "PostToolUse", "tool_name": "Write", "tool_input": written}
            event |= {"session_id": str(len(results)), "cwd": project.root}
            repo.text("hook", "claude", input=json.dumps(event))

    results = []
    for door in (by_hook, lambda: import_memory(project)):
        shutil.rmtree(project_data(project.root), ignore_errors=True)
        door()
        results.append(notes(project))
        assert import_memory(project) == []
    assert len(results[0]) == 4 and results[0] == results[1] == notes(project)
    assert project.inbox() == []


def test_a_copy_that_is_shared_or_dormant_gains_no_twin(project):
    *others, first = sorted(import_memory(project), key=lambda note: "release" in note.id)
    with opened(project, "private") as (home, change):
        revising.move(home, change, first, dormant=True)
    assert import_memory(project) == []
    Path(memory_folder(project.root), "Release notes.md").write_text("Release on any day.\n")
    assert [note.id for note in import_memory(project)] == [first.id] and len(notes(project)) == 4
    project.retire_note(others[0].id)
    assert import_from(project, "claude-memory", apply=True, shared=True).new == 3
    assert import_memory(project) == []
    assert sorted((note.store, note.status) for note in notes(project)) == [
        ("private", "retired"),
        *[("project", "active")] * 3,
    ]


def test_import_follows_a_moved_folder(repo, project, tmp_path):
    shutil.move(memory_folder(project.root), tmp_path / "moved")
    repo.write(".claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(tmp_path / "moved")}))
    assert import_from(project, "claude-memory", apply=True).new == 4 and import_memory(project) == []
