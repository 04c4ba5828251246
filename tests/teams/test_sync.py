import random
import shutil
from pathlib import Path

import pytest
from support import Repo

import onward
from onward.base.errors import OnwardError
from onward.project.syncing import sync
from onward.project.workspace import Workspace


@pytest.fixture
def on(tmp_path, monkeypatch):
    """Switches to a machine's own data folder, and gives its user-level store."""

    def switch(name):
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / f"data-{name}"))
        return Repo(tmp_path / f"data-{name}/onward/user")

    return switch


def notes(store):
    return {path.name: path.read_text() for path in store.root.glob("notes/*.md")}


def test_private_and_user_notes_reach_a_clone_elsewhere(crew, hub, on):
    on("desk")
    crew.repo.text("remember", "The staging oven is in the cellar.", "--private")
    crew.repo.text("remember", "I like my oven reports short.", "--user")
    assert "onward sync URL" in crew.repo.refused("sync", exit_code=2)["fix"]
    crew.repo.text("sync", hub.root)
    assert "pushed" not in crew.repo.text("sync")
    on("laptop")
    clone = crew.clone("elsewhere", crew.repo.root)
    clone.text("sync", hub.root)
    assert len(clone.json("recall", "oven")["hits"]) == 2
    assert len(hub.git("for-each-ref").splitlines()) == 4 and not clone.git("status", "--porcelain")


def test_neither_sides_edit_is_lost(tmp_path, hub, on):
    def exchange(*names):
        for name in names:
            on(name)
            sync(Workspace(tmp_path), str(hub.root))

    for name in ("both", "kept", "gone"):
        on("a").write(f"notes/{name}.md", "old\n")
    exchange("a", "b")
    for name in "ab":
        on(name).write("notes/both.md", f"{name}\n")
        on(name).write("docs/history/knowledge.md", f"# Journal\n\n## {name}\n\n```\n{name}\n```\n")
    on("b").write("notes/kept.md", "edited\n")
    for name in ("kept", "gone"):
        (on("a").root / f"notes/{name}.md").unlink()
    exchange("a", "b", "a")
    assert notes(on("a")) == notes(on("b")) and sorted(notes(on("a")).values()) == ["a\n", "b\n", "edited\n"]
    assert on("a").read("docs/history/knowledge.md").count("```") == 4
    shutil.rmtree(on("a").root)
    exchange("a", "b")
    assert len(notes(on("a"))) == len(notes(on("b"))) == 3


def test_random_edits_on_three_machines_converge_with_nothing_lost(tmp_path, hub, on):
    rng, written = random.Random(1), set()
    for step, name in enumerate([*rng.choices("abc", k=14), *"abcab"]):
        store = on(name)
        if step < 14:
            path = f"notes/{rng.choice('xy')}.md"
            store.write(path, notes(store).get(Path(path).name, "") + f"line{step}\n")
            written.add(f"line{step}")
        if step >= 14 or rng.random() < 0.6:
            sync(Workspace(tmp_path), str(hub.root))
    assert notes(on("a")) == notes(on("b")) == notes(on("c"))
    assert set("".join(notes(on("a")).values()).split()) == written


def test_only_notes_are_taken_from_the_remote(repo, hub, on):
    repo.write("notes/fine.md", "A fact.\n")
    repo.write(".sync/config", "not yours\n")
    (repo.root / "notes/link.md").symlink_to("../AGENTS.md")
    repo.git("push", "--quiet", hub.root, f"{repo.commit()}:refs/heads/user/stray")
    store = on("a")
    assert sync(onward.open(repo.root), str(hub.root)).stores[0].received == ["notes/fine.md"]
    assert list(notes(store)) == ["fine.md"]


def test_the_projects_own_remote_is_refused(repo, hub, on):
    on("a")
    repo.git("remote", "add", "origin", hub.root)
    for url in (f"{hub.root}/", f"file://{hub.root}", "."):
        with pytest.raises(OnwardError, match="project's own repository"):
            sync(onward.open(repo.root), url)
    assert repo.refused("sync", repo.root.parent / "missing")["code"] == "unreachable"
    assert not hub.git("for-each-ref")
