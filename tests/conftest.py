import os

import pytest
from support import BIN, Repo, outside_data

OUTSIDE = (
    *("GIT_", "XDG_", "ONWARD_", "CLAUDE", "CODEX_", "COPILOT_", "DSH_", "GEMINI_"),
    *("ANTHROPIC_", "OPENAI_", "LLM_"),
)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the developer's home, git settings, agent programs or API keys."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n"
    )
    for name in list(os.environ):
        if name.startswith(OUTSIDE) and name not in ("ONWARD_CORPUS", "ONWARD_RECALL_EVAL"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each command compiles its modules
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    return home


@pytest.fixture
def bare(tmp_path):
    """A git repository with no bank, at a path with a space and an accent."""
    repo = Repo(tmp_path / "my prójéct")
    repo.git("init", "--quiet")
    return repo


@pytest.fixture
def repo(bare):
    """A repository with a new bank, committed."""
    import onward

    onward.init(bare.root)
    bare.commit("Start")
    return bare


@pytest.fixture
def corpus():
    return outside_data("ONWARD_CORPUS")
