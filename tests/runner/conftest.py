import os
import shutil

import pytest
from scripted_api import Model

import onward
from onward.project import Project
from onward.runner import loop
from onward.runner.options import SPECS


@pytest.fixture(autouse=True)
def no_real_api(monkeypatch):
    """No test sees the developer's keys, proxies or run settings."""
    variables = {name for spec in SPECS.values() for name in spec.variables}
    for name in list(os.environ):
        if name in variables or name.startswith(("OPENAI_", "ANTHROPIC_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def model(monkeypatch, no_real_api):
    server = Model()
    monkeypatch.setenv("LLM_API_BASE", server.url)
    monkeypatch.setenv("LLM_API_KEY", "dummy-key-7731")
    monkeypatch.setenv("LLM_MODEL", "scripted")
    yield server
    server.close()


@pytest.fixture
def bubblewrap():
    if not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")


class Shop:
    """A committed project whose tasks each ask for one file."""

    def __init__(self, repo):
        self.repo, self.said = repo, []

    def task(self, name="a", check=None, **options):
        task = onward.open(self.repo.root).add(
            f"Make {name}", checks=[check or f"test -f {name}.txt"], **options
        )
        self.repo.commit(f"Plan {name}")
        return task.id

    def run(self, *targets, **options):
        options.setdefault("no_review", True)
        return loop.run(Project(self.repo.root), targets, say=self.said.append, **options)

    def state(self, name):
        task = onward.open(self.repo.root).task(name)
        return task.state, task.proof

    def subjects(self):
        return self.repo.git("log", "--format=%s").splitlines()

    def is_clean(self):
        return not self.repo.git("status", "--porcelain")


@pytest.fixture
def shop(repo, model, bubblewrap):
    return Shop(repo)
