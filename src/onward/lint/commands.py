"""Commands that a page tells an agent to run: make targets, package scripts, and the project's own scripts."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import takewhile

from onward.base.errors import did_you_mean
from onward.base.syntax import language_of
from onward.lint.citations import locate, missing_path
from onward.lint.page import Mention, Page
from onward.lint.repository import Repository, Suspicion, joined, upwards

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_GENERATORS = ("CMakeLists.txt", "configure", "configure.ac", "Makefile.in", "Makefile.am")
_LAUNCHERS = re.compile(
    r"(\$|\w+=\S*|sudo|time|env|npx|(uv|poetry|pdm|pipenv) run( --(frozen|locked|no-sync))*) +"
)
_INTERPRETERS = re.compile(r"python[\d.]*|bash|sh|zsh|node|tsx|ts-node|bun|ruby")
_WORD = re.compile(r"[A-Za-z0-9][\w:.-]*")
_ENGLISH = {"sure", "a", "an", "the", "it", "this", "them", "changes", "target", "script"}
_PASSES_ON = re.compile(
    r"\$@|\$\*|\$\{@|parse_known_args|REMAINDER|ignore_unknown_options|allowUnknownOption"
)
_PARSES = re.compile(
    r"argparse|optparse|click|typer|getopt|parseArgs|commander|yargs|[\"' |]--[a-z][\w-]*[\"')=|]"
)
_MAX_COMMAND = 2000


class Commands:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._targets_of = cache(lambda path: self._targets(path, set()))
        self._keys, self._with_imports = cache(self._read_keys), cache(self._read_with_imports)

    def check(self, page: Page) -> Iterator[Suspicion]:
        folders: dict[int, str | None] = {}  # where each fence's `cd` has led; None if that is unknown
        for mention in page.mentions:
            if mention.kind == "link" or len(mention.text) > _MAX_COMMAND or mention.is_hedged:
                continue
            folder = folders.get(mention.block, "") if mention.block else ""
            for words in _commands(mention.text):
                if words[0] in ("cd", "pushd") or words[:2] == ["git", "clone"]:
                    folder = self._entered(page, folder, words[-1])
                elif folder is not None and (len(words) > 1 or mention.kind == "shell"):
                    yield from self._command(page, mention.line, folder, words)
            folders[mention.block] = folder

    def _entered(self, page: Page, folder: str | None, name: str) -> str | None:
        places = (joined(start, name) for start in [folder or page.folder, *upwards(page.folder)])
        inside = (place for place in places if not place.startswith(("/", "..")))
        return next((place for place in inside if self.repository.is_folder(place)), None)

    def _command(self, page: Page, line: int, folder: str, words: list[str]) -> Iterator[Suspicion]:
        program, *rest = words
        if _INTERPRETERS.fullmatch(program) and rest and re.fullmatch(r"[\w./-]+\.\w+", rest[0]):
            yield from self._script(page, line, folder, rest[0], rest[1:])
        elif re.fullmatch(r"[\w.][\w.-]*/[\w./-]+|\w[\w-]*\.(py|sh)", program):
            if re.search(r"\.(py|sh|[cm]?[jt]s)$", program) or locate(self.repository, page, program):
                yield from self._script(page, line, folder, program, rest)
        elif page.kind == "shipped":
            return
        elif program == "make":
            yield from self._make(page, line, folder, rest)
        elif program in ("npm", "pnpm", "yarn", "bun"):
            yield from self._package_script(page, line, folder, program, rest)
        elif program in self._programs:  # its parser may be anywhere in the code
            for flag in _flags(rest):
                name = flag.removeprefix("--").removeprefix("no-")
                camel = re.sub("-(.)", lambda letter: letter[1].upper(), name)
                yield _no_flag(page, line, program, flag)._replace(
                    unless=(name, name.replace("-", "_"), camel)
                )

    def _make(self, page: Page, line: int, folder: str, words: list[str]) -> Iterator[Suspicion]:
        if words[:1] == ["-C"] and words[1:]:
            if (entered := self._entered(page, folder, words[1])) is None:
                return
            folder, words = entered, words[2:]
        if any(word.startswith(("-C", "-f", "--")) for word in words) or _ENGLISH.intersection(words[:1]):
            return
        files = self._manifests(folder, _MAKEFILES)
        if any(map(self.repository.ending_in, _GENERATORS)) or not (files or page.kind == "rules"):
            return
        targets = [target for path in files for target in self._targets_of(path)]
        for word in takewhile(lambda word: _WORD.fullmatch(word) or "=" in word or word[:1] == "-", words):
            known = any(fnmatchcase(word, target) for target in targets) or self.repository.exists(word)
            if _WORD.fullmatch(word) and not word.isdigit() and not known:
                message = f"make has no target {word}.{did_you_mean(word, targets)}"
                message = message if files else f"there is no Makefile for `make {word}`"
                yield Suspicion(page.problem("missing-target", line, message, "name a target that exists"))

    def _targets(self, path: str, seen: set[str]) -> list[str]:
        """As globs: a variable or a pattern may stand for anything, and so may a file that cannot be read."""
        if path in seen:
            return []
        seen.add(path)
        if (text := self.repository.text(path)) is None or len(seen) > 50:
            return ["*"]
        text = re.sub(r"\$[({][^(){}\n]*[)}]|%", "*", re.sub(r"\\\r?\n", " ", text))
        rules = re.findall(r"(?m)^([^\t#:=\n][^#:=\n]*):(?!:?=)(.*)", text)
        named = [
            name for names, needs in rules for name in (needs if names.strip() == ".PHONY" else names).split()
        ]
        # `$(BINARY):` is a file. A variable stands for commands only where it is also declared phony.
        phony = any("*" in needs.split() for names, needs in rules if names.strip() == ".PHONY")
        targets = [
            name
            for name in named
            if name != "*" or phony or re.search(r"(?m)^%:", self.repository.text(path) or "")
        ]
        for optional, names in re.findall(r"(?m)^(-?)include +([^#\n]*)", text):
            for name in names.split():
                if not (optional and name.startswith(".env")):
                    targets += self._targets(joined(posixpath.dirname(path), name), seen)
        return targets

    def _package_script(
        self, page: Page, line: int, folder: str, tool: str, words: list[str]
    ) -> Iterator[Suspicion]:
        explicit = words[:1] in (["run"], ["run-script"])
        name = "".join(words[explicit : explicit + 1])
        # Without `run`, and for yarn and bun even with it, the word may be a command or a program.
        is_script = (
            ":" in name or (explicit and tool in ("npm", "pnpm")) or (name == "test" and tool != "bun")
        )
        if not is_script or not _WORD.fullmatch(name) or name in _ENGLISH or "--if-present" in words:
            return
        elsewhere = any(word.startswith(("-w", "--workspace", "--prefix", "--filter")) for word in words)
        files = self._manifests("" if elsewhere else folder, ("package.json",))
        scripts = [script for path in files for script in self._keys(path, "scripts")]
        if name not in scripts and "*" not in scripts and (files or page.kind == "rules"):
            message = f"package.json has no script {name}.{did_you_mean(name, scripts)}"
            message = message if files else f"there is no package.json for `{tool} run {name}`"
            yield Suspicion(page.problem("missing-script", line, message, "name a script that exists"))

    def _script(self, page: Page, line: int, folder: str, name: str, words: list[str]) -> Iterator[Suspicion]:
        path = joined(folder, name)
        found = [path] if self.repository.exists(path) else locate(self.repository, page, name)
        if not found and "/" in name.removeprefix("./"):
            yield from missing_path(self.repository, page, Mention("shell", name, line), name)
        text = self.repository.text(found[0]) if len(found) == 1 else None
        if not text or not _flags(words) or not _PARSES.search(text) or _PASSES_ON.search(text):
            return
        texts = self._with_imports(found[0])
        for flag in _flags(words):
            stem = flag.removeprefix("--").removeprefix("no-")
            derived = re.search("typer|parseArgs|yargs|minimist", texts) and re.search(
                rf"(?i)\b{stem.replace('-', '.?')}\b", texts
            )
            if f"-{stem}" not in texts and not derived:
                yield _no_flag(page, line, name, flag)

    def _read_with_imports(self, path: str) -> str:
        """A script and the project's files that it imports, where its parser may be."""
        from onward.code.extract import extract
        from onward.code.modules import Modules

        text = self.repository.text(path) or ""
        if not language_of(path):
            return text
        modules = Modules(filter(language_of, self.repository.files), (), "")
        found = {
            to.path
            for _, module, member, _ in extract(path, text).imports
            for to in modules.resolve(path, module, member)
        }
        return "\n".join([text, *(self.repository.text(each) or "" for each in found)])

    def _manifests(self, folder: str, names: tuple[str, ...]) -> list[str]:
        """The nearest to a folder that was entered. Otherwise the prose may mean any in the repository."""
        for place in upwards(folder) if folder else ():
            if found := [path for name in names if self.repository.exists(path := joined(place, name))]:
                return found
        return [path for name in names for path in self.repository.ending_in(name)]

    def _read_keys(self, path: str, field: str) -> list[str]:
        try:
            value = json.loads(self.repository.text(path) or "").get(field, {})
        except (ValueError, AttributeError, RecursionError):
            return ["*"]
        return list(value) if isinstance(value, dict) else []

    @cached_property
    def _programs(self) -> set[str]:
        """The commands that the project installs."""
        table = re.search(r"(?m)^\[project\.scripts\]([^\[]*)", self.repository.text("pyproject.toml") or "")
        return {
            *re.findall(r"(?m)^\"?([\w-]+)\"? *=", table[1] if table else ""),
            *self._keys("package.json", "bin"),
        }


def _commands(text: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(text, posix=True, punctuation_chars="();|&")
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        tokens = [*lexer, ";"]
    except ValueError:
        return
    for token in tokens:
        if token.strip("();|&"):
            words.append(token)
            continue
        while launcher := _LAUNCHERS.match(" ".join(word.replace(" ", "_") for word in words)):
            words = words[launcher[0].count(" ") :]
        if words:
            yield words
        words = []


def _flags(words: list[str]) -> list[str]:
    named = (word.partition("=")[0] for word in takewhile(lambda word: word != "--", words))
    return [
        flag
        for flag in named
        if re.fullmatch(r"--[a-z][a-z0-9_-]+", flag) and flag not in ("--help", "--version")
    ]


def _no_flag(page: Page, line: int, program: str, flag: str) -> Suspicion:
    return Suspicion(
        page.problem("unknown-flag", line, f"{program} has no option {flag}", "use one that it has")
    )
