"""What Onward asks of the system. Windows' branches that need no Windows are run here by their flag."""

import os
import sqlite3

import pytest

import onward
from onward.base import process, system
from onward.base.errors import OnwardError
from onward.base.prerequisites import require_git, require_sqlite
from onward.proof.tree import Worktree
from onward.proof.undoing import snapshot_of


@pytest.fixture
def git_for_windows(tmp_path, monkeypatch):
    for name in ("Git/cmd/git.exe", "Git/mingw64/bin/git.exe", "Git/bin/bash.exe", "wsl/bash.exe", "git.exe"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setattr(system, "IS_WINDOWS", True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "Git"


@pytest.mark.parametrize("folder", ["cmd", "mingw64/bin"])
def test_windows_gets_gits_own_bash_and_no_program_from_the_current_folder(
    git_for_windows, tmp_path, monkeypatch, folder
):
    monkeypatch.setenv("PATH", os.pathsep.join([".", str(tmp_path / "wsl"), str(git_for_windows / folder)]))
    assert system.shell("true")[0] == str(git_for_windows / "bin/bash.exe")
    assert system.program("git") == str(git_for_windows / folder / "git.exe")


def test_windows_waits_for_a_file_that_is_open_elsewhere(git_for_windows):
    refusals = [PermissionError(), PermissionError()]

    def unlink(location):
        if refusals:
            raise refusals.pop()
        os.unlink(location)

    system.patiently(unlink, "git.exe")
    assert not os.path.exists("git.exe")


def test_an_error_from_the_echo_ends_the_program(tmp_path):
    def echo(chunk):
        raise OnwardError("enough", "enough", "stop")

    command = system.shell("echo begun; sleep 30; touch ended")
    with pytest.raises(OnwardError, match="enough"):
        process.run(command, folder=str(tmp_path), timeout=60, log=os.devnull, echo=echo)
    assert not (tmp_path / "ended").exists()


def test_a_git_or_sqlite_that_is_too_old_is_named(monkeypatch):
    for version in ("2.36.0", "2.39.5 (Apple Git-154)", "2.47.1.windows.2", "3.0.0"):
        require_git(f"git version {version}")
    with pytest.raises(OnwardError, match=r"2\.9\.5 is too old"):
        require_git("git version 2.9.5")
    require_sqlite()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(OnwardError, match="too old"):
        require_sqlite()


def test_a_tree_is_read_back_with_names_that_git_would_quote(repo):
    repo.write('café "1"\t.txt', "text\n")
    worktree = Worktree(onward.open(repo.root).bank)
    snapshot = worktree.snapshot(keep=True)
    assert snapshot_of(worktree, snapshot.tree).files.items() >= snapshot.files.items()
