"""Credentials that a worker or a server must not be given. Each is a dummy that the test made."""

import json
import os

import pytest
from scripted_api import Model, say, shell
from support import Repo

from onward.runner.sandbox import bubblewrap as sandbox

both = pytest.mark.parametrize("provider", ["openai", "anthropic"])


def test_no_git_settings_show_a_credential(shop, model, tmp_path):
    repo, library = shop.repo, Repo(tmp_path / "library")
    library.git("init", "--quiet")
    library.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.root, "library")
    repo.git("clone", "--quiet", library.root, "nested")
    shop.task()
    repo.git("remote", "add", "origin", "https://canary@example.invalid/x.git")
    repo.git("config", "github.token", "canary")
    repo.git("-C", "library", "config", "http.extraheader", "Private-Token: canary")
    repo.git("-C", "nested", "config", "credential.helper", "!echo password=canary")
    repo.write(".git/credentials", "https://ada:canary@example.invalid\n")
    look = "grep -rl canary .git nested; git remote -v; git -C library status -sb; touch a.txt"
    model.script += [shell(look), say("Done.")]
    assert shop.run().exit_code == 0
    seen = json.loads(model.requests[-1]["messages"][-1]["content"])["output"].splitlines()
    assert seen[0] == "origin\thttps://[masked]@example.invalid/x.git (fetch)" and seen[2].startswith(
        "## main"
    )


def test_of_the_installed_packages_only_those_on_path_are_shown(shop, model, tmp_path, monkeypatch):
    disk = Repo(tmp_path / "disk")
    for package in ("linked", "listed", "service"):
        disk.write(f"opt/{package}/bin/tool", "")
        disk.write(f"opt/{package}/share/data", f"{package}\n")
    disk.write("links/other", "")
    (disk.root / "links/tool").symlink_to(disk.root / "opt/linked/bin/tool")
    monkeypatch.setattr(sandbox, "_PACKAGES", f"{disk.root}/opt")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{disk.root}/links:{disk.root}/opt/listed/bin")
    shop.task()
    model.script += [shell(f"cat {disk.root}/opt/*/share/data > a.txt"), say("Done.")]
    assert shop.run().exit_code == 0 and shop.repo.read("a.txt").split() == ["linked", "listed"]


@both
@pytest.mark.parametrize("is_meant", [False, True])
def test_the_sdks_variables_reach_only_the_server_that_they_are_for(
    shop, model, monkeypatch, provider, is_meant
):
    shop.task(check="true")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "canary")
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "X-Gateway: canary\nAuthorization: canary")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", model.url if is_meant else "")
    model.script += [shell("touch a.txt"), say("Done.")]
    assert shop.run(provider=provider).exit_code == 0
    headers = str(model.arrivals[0][2])
    assert "canary" in headers if is_meant else "canary" not in headers and "dummy-key" in headers


@both
def test_a_redirect_is_not_followed(shop, model, provider):
    shop.task()
    with Model() as other:
        model.script += [{"status": 307, "body": "", "headers": {"location": f"{other.url}/messages"}}]
        report = shop.run(provider=provider)
        other.shutdown()
    assert "answered 307" in str(report) and "--api-base" in str(report) and not other.requests
