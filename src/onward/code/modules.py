"""Which of the project's files an import names."""

from __future__ import annotations

import json
import posixpath
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from onward.base.syntax import language_of

_SCRIPT_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_SCRIPT_ENDINGS = (*_SCRIPT_SUFFIXES, *(f"/index{suffix}" for suffix in _SCRIPT_SUFFIXES))
_PACKAGE_NAMES = {
    "go.mod": r"(?m)^module\s+\"?([^\s\"]+)",
    "Cargo.toml": r"(?m)^\[package\].*\n(?:(?!\[).*\n)*?name\s*=\s*\"([^\"]+)\"",
}

Package = tuple[str, str, str]  # a manifest, its package's name, and the file that importing it loads


class Target(NamedTuple):
    path: str
    member: str | None
    by_name: bool = False  # only the end of the path fits; no rule of the language leads there


def read_manifest(path: str, text: str) -> Package:
    if pattern := _PACKAGE_NAMES.get(posixpath.basename(path)):
        name = match[1] if (match := re.search(pattern, text)) else ""
        return path, name.replace("-", "_") if path.endswith(".toml") else name, ""
    try:
        fields = dict(json.loads(text.removeprefix("\ufeff")))
    except (ValueError, TypeError, RecursionError):
        return path, "", ""
    entry = fields.get("main") or fields.get("exports")
    while isinstance(entry, dict):
        entry = next((entry[key] for key in (".", "import", "require", "default") if key in entry), "")
    name, entry = (
        each if isinstance(each, str) and each.isprintable() else "" for each in (fields.get("name"), entry)
    )
    return path, name, entry


class Modules:
    """`name` is that of the project's folder."""

    def __init__(self, paths: Iterable[str], packages: Sequence[Package], name: str) -> None:
        self.paths, self.name = set(paths), name
        self.packages = {
            (posixpath.basename(path), named): posixpath.dirname(path) for path, named, _ in packages
        }
        self.entries = {posixpath.dirname(path) or ".": entry for path, _, entry in packages if entry}
        self._by_file_name: dict[str, list[str]] = {}
        self._by_folder: dict[str, list[str]] = {}
        self._endings: dict[str, list[str]] = {}
        for path in sorted(self.paths):
            folder, _, file = path.rpartition("/")
            self._by_file_name.setdefault(file, []).append(path)
            self._by_folder.setdefault(folder, []).append(path)

    def resolve(self, path: str, module: str, member: str | None) -> list[Target]:
        """Nothing for a module from outside the project. The module "" is the file itself."""
        if not module:
            return [Target(path, member)]
        resolver = _RESOLVERS.get(language_of(path) or "")
        return resolver(self, path, module, member) if resolver else []

    def first(self, stem: str, endings: Iterable[str]) -> str | None:
        paths = (posixpath.normpath(stem + ending).lstrip("/") for ending in endings)
        return next((path for path in paths if path in self.paths), None)

    def ending_in(self, ending: str) -> list[str]:
        if ending not in self._endings:
            named = self._by_file_name.get(posixpath.basename(ending), ())
            self._endings[ending] = [path for path in named if f"/{path}".endswith(f"/{ending}")]
        return self._endings[ending]

    def within(self, folder: str, suffix: str) -> list[str]:
        return [path for path in self._by_folder.get(folder, ()) if path.endswith(suffix)]

    def folders_ending_in(self, ending: str) -> list[str]:
        return [folder for folder in self._by_folder if f"/{folder}".endswith(f"/{ending}")]


def _nearest(paths: list[str], path: str) -> str:
    def shared(other: str) -> int:
        return sum(takewhile(bool, map(eq, other, path)))

    return max(paths, key=lambda other: (shared(other), -len(other)))


def _python(modules: Modules, path: str, module: str, member: str | None) -> list[Target]:
    module = module.replace(" ", "")
    if member and member[0] == "{":  # import_module(f"shop.pay_{kind}") may load any module that starts so
        start = module.rpartition(".")[2]
        package = module.removesuffix(start)
        homes = _python(modules, path, package.rstrip(".") or package, None) if package else []
        starts = tuple(posixpath.join(posixpath.dirname(home.path), start) for home in homes)
        return [Target(each, None, True) for each in modules.paths if each.startswith(starts)]
    if member and member != "*":
        submodule = module + "." * (not module.endswith(".")) + member
        if found := _python(modules, path, submodule, None):
            return found
    endings = (".py", "/__init__.py", ".pyi", "/__init__.pyi")
    name = module.lstrip(".")
    stem, top = name.replace(".", "/"), name.partition(".")[0]
    if dots := len(module) - len(name):
        found_at = modules.first(
            posixpath.join(path, *[".."] * dots, stem), endings if stem else endings[1::2]
        )
        return [Target(found_at, member)] if found_at else []
    if top == modules.name and (found_at := modules.first(stem[len(top) :], endings)):
        return [Target(found_at, member)]  # the project's folder is itself the package
    sure: list[str] = []
    possible: list[str] = []
    for ending in endings:
        for other in modules.ending_in(stem + ending):
            base = other.removesuffix(stem + ending)
            if f"{base}__init__.py" in modules.paths and base not in ("", "src/"):
                continue  # only the top of a package is on the import path
            if path.startswith(base) or base in ("src/", "lib/"):
                sure.append(other)
            elif top not in sys.stdlib_module_names:
                (sure if f"{base}{top}/__init__.py" in modules.paths else possible).append(other)
    return [Target(_nearest(sure or possible, path), member, not sure)] if sure or possible else []


def _script(modules: Modules, path: str, module: str, member: str | None) -> list[Target]:
    if module.startswith("."):
        found = _script_at(modules, posixpath.join(path, "..", module))
        return [Target(found, member)] if found else []
    stem = _without_suffix(module)
    parts = stem.split("/")
    length = 2 if stem.startswith("@") else 1
    if (home := modules.packages.get(("package.json", "/".join(parts[:length])))) is not None:
        stems = (posixpath.join(home, source, *parts[length:]) for source in ("src", ""))
        found = next(filter(None, (_script_at(modules, each) for each in stems)), None)
        return [Target(found, member, True)] if found else []
    # An alias that a bundler or tsconfig.json defines, such as `@/cart`, `@app/ui/cart` or `ui/Cart`.
    tails = [re.sub(r"^[@~#$]/?", "", stem)] * (len(parts) > 1)
    tails += ["/".join(parts[1:])] * (len(parts) > 2 and stem[0] in "@~#$")
    for tail in tails:
        if others := [each for end in _SCRIPT_ENDINGS for each in modules.ending_in(tail + end)]:
            return [Target(_nearest(others, path), member, True)]
    return []


def _script_at(modules: Modules, place: str) -> str | None:
    """The file that a path names. A folder with a package.json stands for its entry or, unbuilt, for its source."""
    place = posixpath.normpath(place)
    entry = modules.entries.get(place)
    for each in (f"{place}/{entry}", place, f"{place}/src") if entry else (place,):
        if found := modules.first(each, [""]) or modules.first(_without_suffix(each), _SCRIPT_ENDINGS):
            return found
    return None


def _without_suffix(module: str) -> str:
    return re.sub(r"\.[cm]?jsx?$", "", module)  # TypeScript names the file that it will compile to


def _go(modules: Modules, path: str, module: str, member: str | None) -> list[Target]:
    parts = module.split("/")
    for length in range(len(parts), 0, -1):
        if (home := modules.packages.get(("go.mod", "/".join(parts[:length])))) is not None:
            files = modules.within("/".join(filter(None, [home, *parts[length:]])), ".go")
            return [Target(file, member) for file in files if not file.endswith("_test.go")]
    return []


def _rust(modules: Modules, path: str, module: str, member: str | None) -> list[Target]:
    folder, name = posixpath.split(path)
    is_top = name in ("lib.rs", "main.rs", "mod.rs") or posixpath.basename(folder) in ("tests", "examples")
    here = folder if is_top else path.removesuffix(".rs")

    def file_of(
        place: str, endings: tuple[str, ...] = (".rs", "/mod.rs", "/lib.rs", "/main.rs")
    ) -> str | None:
        return modules.first(place, endings)

    parts, found, crate = module.split("::"), path, folder
    while crate and not file_of(crate, ("/lib.rs", "/main.rs")):
        crate = posixpath.dirname(crate)
    if parts[0] == "crate":
        here, parts = crate, parts[1:]
    elif parts[0] not in ("self", "super") and not file_of(f"{here}/{parts[0]}"):
        if (home := modules.packages.get(("Cargo.toml", parts[0]))) is not None:
            here, parts = posixpath.join(home, "src"), parts[1:]
        elif not parts[0][:1].isupper() and file_of(f"{crate}/{parts[0]}"):
            here = crate  # before the 2018 edition, paths start at the crate
        else:
            return []
    found = path if parts[:1] == ["self"] else file_of(here) or path
    while parts:
        place = {"self": here, "super": posixpath.dirname(here)}.get(parts[0], f"{here}/{parts[0]}")
        if not (deeper := found if parts[0] == "self" else file_of(place)):
            break
        here, found, parts = place, deeper, parts[1:]
    return [] if parts and member else [Target(found, ".".join(parts) or member)]


def _java(modules: Modules, path: str, module: str, member: str | None) -> list[Target]:
    parts = [*module.split("."), member or "*"]
    for length in range(len(parts), 1, -1):  # what follows the file's class is a member of it
        if others := modules.ending_in("/".join(parts[:length]) + ".java"):
            return [Target(_nearest(others, path), ".".join(parts[length - 1 :]))]
    folders = modules.folders_ending_in("/".join(parts[:-1])) if member == "*" else []
    return [Target(file, "*") for folder in folders for file in modules.within(folder, ".java")]


def _include(modules: Modules, path: str, module: str, member: str | None) -> list[Target]:
    name = module.strip("<>")
    if name == module and (found := modules.first(posixpath.join(path, "..", name), [""])):
        return [Target(found, member)]
    others = [other for other in modules.ending_in(name) if other != path]
    unsure = len(others) > 1 or (name != module and "/" not in name)  # <time.h> may be the system's
    return [Target(_nearest(others, path), member, unsure)] if others else []


_RESOLVERS: dict[str, Callable[[Modules, str, str, str | None], list[Target]]] = {
    "python": _python,
    "javascript": _script,
    "typescript": _script,
    "tsx": _script,
    "go": _go,
    "rust": _rust,
    "java": _java,
    "c": _include,
    "cpp": _include,
}
