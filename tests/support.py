"""A real repository on disk, driven through the real command."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
ONWARD = str(BIN / "onward")
SOURCE = Path(__file__).parent.parent
HEADER = "| Item | State | Notes |\n|---|---|---|\n"


class Repo:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)

    def run(self, *words, env=None, input="", cwd="."):
        return subprocess.run(
            [ONWARD, *map(str, words)],
            cwd=self.root / cwd,
            env=os.environ | (env or {}),
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    def text(self, *words, **options):
        """The output of a command that must succeed."""
        result = self.run(*words, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def json(self, *words, **options):
        return json.loads(self.text("--json", *words, **options))

    def refused(self, *words, exit_code=1, **options):
        """The `error` of a command that must fail."""
        result = self.run("--json", *words, **options)
        assert result.returncode == exit_code, result.stdout + result.stderr
        error = json.loads(result.stdout)["error"]
        assert error["message"] and error["fix"] and error["code"] != "internal", error
        return error

    def add(self, title, *options):
        return self.json("add", title, *options)["task"]["id"]

    def task(self, name):
        return self.json("show", name)["task"]

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def rows(self, *rows, milestone="M01"):
        """Write a status file by hand."""
        path = f"onward/memory-bank/status-{milestone}.md"
        self.write(path, f"# Status {milestone} - Work\n\n{HEADER}" + "".join(f"{row}\n" for row in rows))
        return path

    def evidence(self, subject):
        return [json.loads(line) for line in self.read(f"onward/evidence/{subject}.jsonl").splitlines()]

    def files(self):
        """Every file's bytes, less git's and the cache."""
        found = (path for path in self.root.rglob("*") if path.is_file())
        kept = (path for path in found if not {".git", ".cache"} & set(path.relative_to(self.root).parts))
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in kept}

    def git(self, *words):
        done = subprocess.run(["git", *map(str, words)], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, message="Work"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def copy_in(self, folder):
        """Copy a corpus project here, writable and with AGENTS.md under its real name."""
        for source in (path for path in Path(folder).rglob("*") if path.is_file()):
            name = source.relative_to(folder).as_posix().replace("AGENTS.md.txt", "AGENTS.md")
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, self.root / name)


def outside_data(variable):
    """A folder of real files that the repository does not hold."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])
