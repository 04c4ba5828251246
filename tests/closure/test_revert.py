import os
import shutil

import pytest

import onward
from onward.base.errors import OnwardError
from onward.project.reverting import checkpoint, list_checkpoints, revert
from onward.proof import checkpoints

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def project(repo):
    repo.write("a.txt", LINES)
    repo.write("old name é.txt", "old\n")
    repo.commit()
    return onward.open(repo.root)


def begin(project):
    return project.start(project.add("Work", checks=["true"]).id).id


def sources(repo):
    return {path: data for path, data in repo.files().items() if not path.startswith("onward/")}


def test_preview_apply_and_undo(repo, project):
    repo.write("mine.txt", "staged by the user\n")
    repo.git("add", "mine.txt")
    repo.replace("a.txt", "line 19", "the user's")
    before, index, refs = sources(repo), (repo.root / ".git/index").read_bytes(), repo.git("show-ref")
    task = begin(project)
    repo.replace("a.txt", "line 1\n", "task\n")
    repo.write("new/data.bin", b"\0\xff")
    os.remove(repo.root / "old name é.txt")
    os.chmod(repo.root / "a.txt", 0o755)
    os.symlink("a.txt", repo.root / "link")
    after = sources(repo)
    shown = repo.text("revert")
    assert "-task\n+line 1" in shown and f"revert {task} --apply" in shown and sources(repo) == after
    undo = repo.json("revert", task, "--apply")["undo"]
    assert sources(repo) == before and not os.access(repo.root / "a.txt", os.X_OK)
    assert revert(project, task).paths == []
    repo.replace("a.txt", "line 10", "later")
    revert(project, undo, apply=True)
    assert sources(repo)["new/data.bin"] == b"\0\xff" and os.path.islink(repo.root / "link")
    assert "task\n" in repo.read("a.txt") and "later" in repo.read("a.txt")
    assert ((repo.root / ".git/index").read_bytes(), repo.git("show-ref")) == (index, refs)


def test_later_edits_are_kept_or_refused(repo, project):
    task = begin(project)
    repo.replace("a.txt", "line 1\n", "task\n")
    repo.write("b.txt", "task\n")
    repo.commit()
    project.done(task)
    repo.replace("a.txt", "line 15", "later")
    repo.write("b.txt", "task\nlater\n")
    repo.write("c.txt", "later\n")
    repo.commit()
    before = sources(repo)
    assert "b.txt" in repo.refused("revert", task, "--apply")["message"] and sources(repo) == before
    assert repo.refused("revert", task, "--path", "c.txt")["code"] == "unchanged-path"
    revert(project, task, paths=["a.txt"], apply=True)
    assert sources(repo) == before | {"a.txt": LINES.replace("line 15", "later").encode()}


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_task_finished_meanwhile_is_kept(repo, project, is_finished):
    task = begin(project)
    repo.replace("a.txt", "line 1\n", "task\n")
    other = begin(project)
    repo.replace("a.txt", "line 15", "other")
    repo.write("other.txt", "")
    project.done(other)
    if is_finished:
        project.done(task)
    revert(project, task, apply=True)
    assert repo.read("a.txt") == LINES.replace("line 15", "other") and "other.txt" in sources(repo)


def test_tasks_that_ran_side_by_side_are_told_apart_by_scope(repo, project):
    tasks = {name: project.add(name, checks=["true"], scope=[f"{name}/**"]).id for name in ("api", "web")}
    for task in tasks.values():
        project.start(task)
    for name in tasks:
        repo.write(f"{name}/new.txt", name)
    for task in tasks.values():
        project.done(task)
        assert [revert(project, each).paths for each in tasks.values()] == [["api/new.txt"], ["web/new.txt"]]


def test_pulled_commits_are_kept(repo, project, tmp_path):
    theirs = type(repo)(tmp_path / "theirs")
    theirs.git("clone", "-q", repo.root, ".")
    theirs.git("config", "user.name", "Robin")
    theirs.git("config", "user.email", "robin@example.com")
    theirs.replace("a.txt", "line 15", "theirs")
    theirs.commit()
    task = begin(project)
    checkpoint(project, "early")
    repo.git("pull", "-q", "--ff-only", theirs.root, "main")
    repo.replace("a.txt", "line 1\n", "task\n")
    assert revert(project, "early").patch == revert(project, task, apply=True).patch
    assert repo.read("a.txt") == theirs.read("a.txt")


def test_a_commit_that_a_teammate_built_on_is_taken_back(repo, project, tmp_path):
    task = begin(project)
    repo.replace("a.txt", "line 1\n", "task\n")
    repo.commit()
    theirs = type(repo)(tmp_path / "theirs")
    theirs.git("clone", "-q", repo.root, ".")
    theirs.replace("a.txt", "line 15", "theirs")
    theirs.git("commit", "-qam", "Theirs", "--author=Robin <robin@example.com>")
    repo.git("pull", "-q", "--ff-only", theirs.root, "main")
    revert(project, task, apply=True)
    assert repo.read("a.txt") == LINES.replace("line 15", "theirs")


@pytest.mark.parametrize("is_named", [False, True])
def test_checkpoints_outlive_the_cache_and_gc(repo, project, is_named):
    repo.write("a.txt", "only in a commit that is then amended\n")
    repo.commit()
    name = checkpoint(project, "safe").name if is_named else begin(project)
    repo.write("a.txt", "spoiled\n")
    repo.git("commit", "-qa", "--amend", "-m", "Amended")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    shutil.rmtree(repo.root / "onward/.cache")
    repo.text("revert", name, "--apply")
    assert repo.read("a.txt") == "only in a commit that is then amended\n"


def test_packs_are_joined_and_lose_nothing(repo, project, monkeypatch, isolated):
    monkeypatch.setattr(checkpoints, "_MAX_PACKS", 3)
    monkeypatch.setattr(checkpoints, "_LOOSE_SECONDS", -60)
    for number in range(6):
        repo.write("a.txt", f"{number}\n")
        repo.commit()
        checkpoint(project, f"v{number}")
    assert len(list(isolated.rglob("*.pack"))) <= 3
    assert len(list(isolated.rglob("objects/??/*"))) <= 4  # those of the checkpoints since the last joining
    shutil.rmtree(repo.root / ".git")
    repo.git("init", "-q")
    for kept in list_checkpoints(project):
        revert(project, kept.name, apply=True)
        assert repo.read("a.txt") == f"{kept.name[1]}\n"


def test_ignored_files_are_neither_overwritten_nor_removed(repo, project):
    repo.write(".env", "old\n")
    repo.write(".gitignore", "data.db\n")
    repo.write("data.db", "precious\n")
    repo.commit()
    task = begin(project)
    repo.git("rm", "--quiet", "--cached", ".env")
    repo.write(".gitignore", ".env\n")
    repo.write(".env", "new\n")
    with pytest.raises(OnwardError, match=r"\.env"):
        revert(project, task, apply=True)
    assert repo.read(".env") == "new\n"
    repo.write(".gitignore", "\n")
    revert(project, task, apply=True)
    assert (repo.read(".env"), repo.read("data.db")) == ("old\n", "precious\n")


def test_what_a_filter_would_lose_is_refused(repo, project):
    repo.git("config", "filter.strip.clean", "sed /output/d")
    repo.git("config", "filter.turn.clean", "tr a-z n-za-m")
    repo.git("config", "filter.turn.smudge", "tr a-z n-za-m")
    repo.write(".gitattributes", "*.nb filter=strip\n*.big filter=turn\n")
    repo.write("a.nb", "code\nthe user's output\n")
    repo.write("a.big", "before\n")
    task = begin(project)
    repo.replace("a.nb", "code", "new code")
    repo.write("a.big", "after\n")
    assert "part of a.nb out" in repo.refused("revert", task, "--apply")["message"]
    revert(project, task, paths=["a.big"], apply=True)
    assert (repo.read("a.nb"), repo.read("a.big")) == ("new code\nthe user's output\n", "before\n")


def test_nothing_is_written_to_the_git_directory(repo, project):
    def listing():
        files = (path for path in (repo.root / ".git").rglob("*") if path.is_file())
        claims = ("claims.json", "claims.json.lock")  # `start` tells the other worktrees
        return {path: path.stat().st_size for path in files if path.name not in claims}

    before = listing()
    task = begin(project)
    repo.write("a.txt", "task\n")
    checkpoint(project, "kept")
    revert(project, task, apply=True)
    assert listing() == before and repo.read("a.txt") == LINES


def test_refusals(repo, project):
    assert repo.refused("revert", project.add("Never started").id)["code"] == "no-checkpoint"
    assert repo.refused("checkpoint", "../x", exit_code=2)["code"] == "usage"
    repo.text("checkpoint", "one")
    assert repo.refused("checkpoint", "one")["code"] == "checkpoint-exists"
    assert "one" in repo.text("checkpoint")


def test_a_sparse_checkout_and_crlf_stay_as_they_are(repo, project):
    repo.write("far/tracked.txt", "far\n")
    repo.write(".gitattributes", "*.bat text eol=crlf\n")
    repo.write("run.bat", "one\r\n")
    repo.commit()
    repo.git("sparse-checkout", "set", "onward")
    repo.write("far/untracked.txt", "mine\n")
    before = sources(repo)
    task = begin(project)
    repo.write("run.bat", "two\r\n")
    revert(project, task, apply=True)
    assert sources(repo) == before
