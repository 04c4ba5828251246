"""Changes to how the tests are run: a runner's settings, and the scripts and recipes that the checks call."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, Any

from onward.base.config import parse_toml
from onward.base.text import some
from onward.proof.checks import Check
from onward.proof.pins import Finding

if TYPE_CHECKING:
    from onward.proof.testguard import Versions

# Reads a file's text and the words of the checks, and gives the settings that bear on tests, by name.
Reader = Callable[[str, set[str]], Mapping[str, object]]
_HARMLESS = (
    *("markers", "log_", "junit_", "cache_dir", "console_output_style", "minversion", "description"),
    *("pythonpath", "asyncio_"),
)
# These also govern tests outside their own folder.
_APART = ("conftest.py", "maven.config", "nextest.toml", "junit-platform.properties", "sitecustomize.py")
_WORD = r"[\w:.-]+"


def changed(
    versions: Versions, checks: Sequence[Check], had_tests: Callable[[str], bool]
) -> Iterator[Finding]:
    """`had_tests` says whether a folder still holds a test that was there at the start."""
    arrived = {(path.rpartition("/")[2], new) for path, (old, new) in versions.items() if old is None}
    for path, pair in versions.items():
        if read := reader(path, checks):
            words = {word for check in checks for word in re.findall(_WORD, check.command)}
            old, new = (_settings(read, content, words) for content in pair)
            names = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
            name = path.rpartition("/")[2]
            folder = "" if name in _APART else path.removesuffix(name)
            if pair[1] is None and (name, pair[0]) in arrived and not had_tests(folder):
                continue  # it moved with its tests
            # A script or recipe that did not exist is the task's own work. New settings can hide old tests.
            if names and (old or (read not in (_script, _recipes) and had_tests(folder))):
                yield Finding("test", "runner-changed", path, 0, f"changes how tests are run: {some(names)}")


def reader(path: str, checks: Sequence[Check]) -> Reader | None:
    name = path.rpartition("/")[2]
    if name in _BY_NAME:
        return _BY_NAME[name]
    if "conf" in name or name.startswith((".mocharc", "vitest.")):
        for pattern, read in _BY_PATTERN.items():
            if fnmatchcase(name, pattern):
                return read
    return _script if any(name in check.command and _runs(check, path) for check in checks) else None


def _runs(check: Check, path: str) -> bool:
    """Whether the check runs this file as a script that, by its name, judges and is not what is judged."""
    from posixpath import join, normpath

    from onward.proof.testguard import family_of

    before = r"(?:\b(?:(?:ba|z)?sh|python[\d.]*|node|ruby|perl|source|exec) +(?:-\w+ +)*|^|[;&|(] *)"
    called = {
        normpath(join(check.folder, word))
        for word in re.findall(before + r"(?=['\"]?([\w./-]+))", check.command)
    }
    words = set(re.findall(r"[a-z]+", path.rpartition("/")[2].lower()))
    is_judge = words & {
        "test",
        "tests",
        "runtests",
        "check",
        "checks",
        "verify",
        "validate",
        "ci",
        "lint",
        "eval",
    }
    return path in called and not family_of(path) and bool(is_judge or check.threshold or "ci/" in path)


def _settings(read: Reader, content: bytes | None, words: set[str]) -> Mapping[str, object]:
    text = (content or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    try:
        return read(text, words) if content is not None else {}
    except (ValueError, AttributeError, TypeError, RecursionError):
        return {"the file, which cannot be read": text}


def _flat(prefix: str, value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        return {} if value is None else {prefix: value}
    kept = {key: item for key, item in value.items() if not key.startswith(_HARMLESS)}
    return {name: leaf for key, item in kept.items() for name, leaf in _flat(f"{prefix}.{key}", item).items()}


def _toml(keys: Sequence[str], text: str, words: set[str]) -> dict[str, object]:
    found: dict[str, object] = {}
    document = parse_toml(text)
    for key in keys or document:
        value: Any = document
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        found |= _flat(key, value)
    return found


def _cargo(text: str, words: set[str]) -> dict[str, object]:
    """A new `[[test]]` or workspace member only adds tests."""
    found = _toml(
        ("package.autotests", "lib.test", "lib.doctest", "lib.harness", "profile.test"), text, words
    )
    found |= _toml(("workspace.exclude", "workspace.default-members"), text, words)
    for kind, targets in _toml(("test", "bin"), text, words).items():
        for target in targets if isinstance(targets, list) else ():
            off = [key for key in ("test", "harness") if target.get(key) is False]
            found |= {f"{kind}.{target.get('name')}.{key}": False for key in off}
    return found


def _ini(text: str, words: set[str]) -> dict[str, object]:
    import configparser

    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError from error
    found = {
        section: {key: value.split() for key, value in parser[section].items() if key != "deps"}
        for section in parser.sections()
        if section.endswith("pytest") or (section.startswith("testenv") and "tox" in words)
    }
    return {name: value for section, keys in found.items() for name, value in _flat(section, keys).items()}


def _package(text: str, words: set[str]) -> dict[str, object]:
    package = json.loads(text)
    scripts = {name: str(script) for name, script in package.get("scripts", {}).items()}
    called = words | {"test"}
    used = _reached(scripts, called | {moment + name for name in called for moment in ("pre", "post")})
    found: dict[str, object] = {f"scripts.{name}": scripts[name].split() for name in used}
    for runner in ("jest", "mocha", "vitest", "ava"):
        found |= _flat(runner, package.get(runner))
    return found


def _recipes(text: str, words: set[str]) -> dict[str, object]:
    """The rules and variables of a Makefile or justfile that the checks reach."""
    if not words & {"make", "gmake", "just"}:
        return {}
    parts: dict[str, str] = {}
    names: list[str] = []
    first: list[str] = []
    for line in re.sub(r"(?m)^[ \t]*#.*", "", text.replace("\\\n", " ")).split("\n"):
        if head := re.match(r"(?:export +|override +)?([^\s:=][^:=?+]*)(:(?!:?=)|[:?+]*=)(.*)", line):
            names, line = head[1].split(), head[3] + ";"
            first = first or (names if head[2] == ":" and line and names[0][0] != "." else [])
        elif line[:1].strip():
            names = []
        for name in names:
            parts[name] = f"{parts.get(name, '')} {line}"
    asked = words & parts.keys() or set(first[:1])
    return {name: parts[name].split() for name in _reached(parts, asked | {".IGNORE", "SHELL", "MAKEFLAGS"})}


def _reached(bodies: Mapping[str, str], wanted: set[str]) -> list[str]:
    names = [name for name in bodies if name in wanted]
    for name in names:  # the list grows as it is read
        names += [
            word for word in set(re.findall(_WORD, bodies[name])) if word in bodies and word not in names
        ]
    return names


def _code(text: str) -> str:
    """Text without comments, spacing, or the punctuation that formatters change."""
    return re.sub(r"(?m)^[ \t]*(?:#|//|/?\*).*|[\s'\",;()]", "", text)


def _whole(text: str, words: set[str]) -> dict[str, object]:
    return {"its content": _code(text)}


def _script(text: str, words: set[str]) -> dict[str, object]:
    return {"a check runs this script": _code(text)}


def _parts(pattern: str, text: str, words: set[str]) -> dict[str, object]:
    """Each match, under the name in its first group."""
    found: dict[str, object] = {}
    for match in re.finditer(pattern, text, re.MULTILINE):
        found[match[1]] = (
            f"{found.get(match[1], '')}{_code(re.sub(r'<version>[^<]*</version>', '', match[0]))}"
        )
    return found


# To the end of an indented block.
_BLOCK = r".*(?:\n(?:[ \t)\]].*)?$)*"
_PYTEST_HOOKS = (
    r"^(?:def +)?(collect_ignore\w*|pytest_(?:collect|ignore|pycollect|pyfunc|runtest|report_test|sessionfinish"
    rf"|cmdline|deselected)\w*){_BLOCK}"
)
_MAVEN = (
    r"<(?:artifactId>maven-)?(surefire|failsafe|skipTests|skipITs|maven\.test\.[\w.]+|testSourceDirectory)"
    r"(?:-plugin(?:(?!</plugin>)[\s\S])*|>[^<]*)"
)
_GRADLE = r"^(?:tasks\.)?(?:\w+[<(]['\"]?)?([tT]est)\b(?:[^{\n]*\{(?:[^{}]|\{[^{}]*\})*\}|\..*)"
_BY_NAME: dict[str, Reader] = {
    **dict.fromkeys(("pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg"), _ini),
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "nextest.toml"), partial(_toml, ())),
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile", "justfile", "Justfile"), _recipes),
    **dict.fromkeys(("build.gradle", "build.gradle.kts"), partial(_parts, _GRADLE)),
    # Python imports these in place of, or before, the runner.
    **dict.fromkeys(("pytest.py", "unittest.py", "sitecustomize.py"), _whole),
    **dict.fromkeys(("junit-platform.properties", "maven.config"), _whole),
    "pyproject.toml": partial(_toml, ("tool.pytest",)),
    "conftest.py": partial(_parts, _PYTEST_HOOKS),
    "package.json": _package,
    "Cargo.toml": _cargo,
    "pom.xml": partial(_parts, _MAVEN),
}
_BY_PATTERN: dict[str, Reader] = {
    **dict.fromkeys(("jest.config.*", "vitest.config.*", "vitest.workspace.*", ".mocharc*"), _whole),
    "vite.config.*": partial(_parts, r"\b(test)\s*:\s*\{(?:[^{}]|\{[^{}]*\})*"),
}
