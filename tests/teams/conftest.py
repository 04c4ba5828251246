import os
import shlex

import pytest
from support import Repo

import onward
from onward.runner.options import SPECS

# Notes each call, then runs the script that bears its task's title, or else makes a file of that name.
WORKER = r"""prompt=$(cat); desk=%s
case $prompt in Review*) echo 'REVIEW: clean'; exit;; esac
name=$(grep -oP -m1 '^Task .*: Make \K\w+' <<<"$prompt")
echo "$name" >> "$desk/calls"; printf %%s "$prompt" > "$desk/$name.prompt"
await() { for _ in $(seq 1200); do eval "$1" && return; sleep 0.05; done; exit 1; }
meet() { touch "$desk/$name.here"; for other; do await "test -f '$desk/$other.here'"; done; }
if test -f "$desk/$name.sh"; then . "$desk/$name.sh"; else echo "$name" > "$name.txt"; fi"""


class Crew:
    """A project with a scripted worker. Scripts meet, and so fix the order of events, at the `desk`."""

    def __init__(self, repo, desk):
        self.repo, self.desk = repo, desk
        desk.mkdir()
        self.options = ["--command", WORKER % shlex.quote(str(desk))]
        self.options += ["--sandbox", "none", "--allow-unsandboxed-shell"]

    def task(self, name, script=None, check=None, **options):
        if script:
            (self.desk / f"{name}.sh").write_text(script)
        checks = [check or f"test -f {name}.txt"]
        return onward.open(self.repo.root).add(f"Make {name}", checks=checks, **options).id

    def calls(self):
        return (self.desk / "calls").read_text().split()

    def clone(self, name, source):
        clone = Repo(self.desk.parent / name)
        clone.git("clone", "--quiet", source, ".")
        return clone


@pytest.fixture
def crew(repo, tmp_path, monkeypatch):
    for name in {name for spec in SPECS.values() for name in spec.variables} & set(os.environ):
        monkeypatch.delenv(name)
    return Crew(repo, tmp_path / "desk")


@pytest.fixture
def hub(tmp_path):
    """A bare repository to use as a remote."""
    hub = Repo(tmp_path / "hub.git")
    hub.git("init", "--quiet", "--bare")
    return hub
