"""Recognising a project's test command from its files. Nothing is run."""

from __future__ import annotations

import glob
import json
import os
import re

from onward.base.errors import OnwardError
from onward.base.files import read_text

_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "bun.lock": "bun run test"}
_PYTHON_LOCKS = {"uv.lock": "uv run pytest", "poetry.lock": "poetry run pytest"}


def detect_test_commands(root: str) -> list[str]:
    """A Makefile's `test` target stands for the whole project. Otherwise each toolchain gives one."""

    def text(*names: str) -> str:
        try:
            return "\n".join(read_text(root, name) or "" for name in names).removeprefix("\ufeff")
        except OnwardError:
            return ""

    def by_lock(commands: dict[str, str], usual: str) -> str:
        return next((commands[lock] for lock in commands if os.path.exists(os.path.join(root, lock))), usual)

    if re.search(r"(?m)^test\s*:(?!=)", text("GNUmakefile", "Makefile", "makefile")):
        return ["make test"]
    tests = (
        "test_*.py",
        "*_test.py",
        "test*/test_*.py",
        "test*/*_test.py",
        "test*/*/test_*.py",
        "conftest.py",
    )
    has_pytest = "pytest" in text("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt")
    found = {
        by_lock(_PYTHON_LOCKS, "pytest"): has_pytest or any(glob.glob(each, root_dir=root) for each in tests),
        by_lock(_NODE_LOCKS, "npm test"): _has_test_script(text("package.json")),
        "cargo test": text("Cargo.toml"),
        "go test ./...": text("go.mod"),
    }
    return [command for command, present in found.items() if present]


def _has_test_script(package: str) -> bool:
    try:
        return "no test specified" not in json.loads(package)["scripts"]["test"]
    except (ValueError, LookupError, TypeError):
        return False
