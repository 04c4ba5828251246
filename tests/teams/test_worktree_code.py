"""Checks in a worktree test its own code, wherever the project is installed."""

import os
import shutil
import subprocess
import sys

import pytest
from support import Repo

from onward.proof.checkouts import redirected

# As setuptools installs a package that is not under src/.
FINDER = """import sys, importlib.util
class _EditableFinder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, %r) if name == "answer" else None
sys.meta_path.append(_EditableFinder)
"""
IS_ONE = "python -c 'import answer; assert answer.VALUE == 1'"
IS_TWO = IS_ONE.replace("1", "2")


def install(repo, environment, monkeypatch, *, by_finder=False):
    """Commit a module, and install it editable in a new environment, which is put on PATH."""
    repo.write("src/answer/__init__.py", "VALUE = 1\n")
    repo.write(".gitignore", ".venv/\n__pycache__/\n")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "finder.py").write_text(FINDER % str(repo.root / "src/answer/__init__.py"))
    (packages / "project.pth").write_text("import finder\n" if by_finder else f"{repo.root}/src\n")
    monkeypatch.setenv("PATH", f"{environment}/bin{os.pathsep}{os.environ['PATH']}")
    repo.commit()
    return packages


@pytest.mark.parametrize(
    ("sandbox", "place", "by_finder", "python"),
    [
        ("none", "outside", False, "python -I"),
        ("none", "outside", True, "{environment}/bin/python"),
        ("bubblewrap", "outside", True, "python"),
        ("bubblewrap", ".venv", False, ".venv/bin/python"),
    ],
)
def test_a_parallel_run_proves_the_worktrees_code(
    crew, tmp_path, monkeypatch, sandbox, place, by_finder, python
):
    if sandbox != "none" and not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    environment = crew.repo.root / place if place == ".venv" else tmp_path / place
    packages = install(crew.repo, environment, monkeypatch, by_finder=by_finder)
    before = {file: file.read_text() for file in packages.glob("*.p*")}
    check = IS_TWO.replace("python", python.format(environment=environment))
    task = crew.task("a", f"echo 'VALUE = 2' > src/answer/__init__.py; {check} || exit 1", check=check)
    crew.repo.text("run", "--parallel", "2", "--no-review", *crew.options, "--sandbox", sandbox)
    assert crew.repo.task(task)["proof"] == "proven" and before == {file: file.read_text() for file in before}


def test_done_in_any_worktree_tests_its_own_code_though_the_check_sets_a_path(crew, tmp_path, monkeypatch):
    task = crew.task("a", check=f"PYTHONPATH=. {IS_ONE}")
    install(crew.repo, tmp_path / "outside", monkeypatch)
    crew.repo.git("worktree", "add", "--quiet", "--detach", tmp_path / "side")
    (side := Repo(tmp_path / "side")).write("src/answer/__init__.py", "VALUE = 'broken'\n")
    assert side.refused("done", task)["code"] == "check-failed"


def test_a_subagent_is_told_how_to_test_its_own_code(crew, tmp_path, monkeypatch):
    crew.task("a")
    crew.repo.write("pyproject.toml", "")
    install(crew.repo, tmp_path / "outside", monkeypatch)
    (sent,) = crew.repo.json("dispatch", "send", "--worktrees")["sent"]
    Repo(sent["worktree"]).write("src/answer/__init__.py", "VALUE = 2\n")
    (line,) = [each for each in sent["brief"].splitlines() if "export" in each]
    subprocess.run(["bash", "-c", line.replace("COMMAND", IS_TWO)], cwd=sent["worktree"], check=True)


def test_a_linked_package_leads_to_the_worktree(crew):
    crew.task("a")
    crew.repo.write(".gitignore", "node_modules/\n")
    crew.repo.write("packages/own/index.js", "")
    crew.repo.commit()
    (crew.repo.root / "node_modules").mkdir()
    (crew.repo.root / "node_modules/own").symlink_to(crew.repo.root / "packages/own")
    (sent,) = crew.repo.json("dispatch", "send", "--worktrees")["sent"]
    assert os.path.realpath(f"{sent['worktree']}/node_modules/own") == f"{sent['worktree']}/packages/own"


def test_only_a_real_assignment_of_the_path_is_added_to(repo, tmp_path):
    repo.git("worktree", "add", "--quiet", "--detach", tmp_path / "side")
    texts = [
        'grep -q "export PYTHONPATH=src" Makefile',
        "grep 'a; PYTHONPATH=' x",
        "echo export PYTHONPATH=a",
    ]
    texts += [r"echo a\; PYTHONPATH=b", "cat <<E\nPYTHONPATH=a\nE", "grep A=1 PYTHONPATH=a"]
    for command in texts:
        assert redirected(str(repo.root), command).endswith(f"; {command}")
    for start in ("", "echo \"it's\"; A='1 2' ", "true && env ", "(export "):
        assert f"; {start}PYTHONPATH=." not in redirected(str(repo.root), f"{start}PYTHONPATH=. pytest")
