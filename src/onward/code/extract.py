"""Reading one source file into rows. Run as a program, it does so for each request on standard input."""

from __future__ import annotations

import marshal
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from onward.base import syntax
from onward.base.syntax import Definition, Match, text_of

MAX_CHARACTERS = 2_000_000
UNKNOWN = "?"  # a receiver that is an expression, not a name
_MINIFIED = 250  # characters in the average line
_NAMES = re.compile(r"[\w$]+(?:\.[\w$]+)*")
_TEST_FILE = re.compile(
    r"(^|/)(test[_-][^/]*|tests?\.\w+|[^/]*[_.-](test|spec|unittest)s?\.\w+|(Test[A-Z]\w*|\w*(Tests?|IT))\.java)$"
)
_TEST_FOLDER = re.compile(r"(^|/)(tests?/[^/]+\.rs|(tests?|__tests__)/.+\.([cm]?[jt]sx?|c|cc|cpp))$")
_TEST_AID = re.compile(r"(^|/)_*tests?_*/(.+/)?_*(fixtures?|helpers?|mocks?|support|data)_*/")
_TEST_MARK = {"rust": r"#\[(\w+::)*(rs)?test\b", "java": r"@(Parameterized)?Test\b"}

Import = tuple[int, str, str | None, str | None]  # line, module, member, alias


class Extract(NamedTuple):
    """Plain values, so that they can pass between processes."""

    skipped: str  # why the file was not read, if it was not
    is_test: bool = False
    symbols: tuple[tuple[Any, ...], ...] = ()  # a `Definition` and the last part of its name
    calls: tuple[tuple[int, str, str], ...] = ()  # line, name, receiver
    imports: tuple[Import, ...] = ()


def extract(path: str, text: str) -> Extract:
    language = syntax.language_of(path) or ""
    if len(text) > MAX_CHARACTERS:
        return Extract(f"is longer than {MAX_CHARACTERS:,} characters")
    if ".min." in path.rpartition("/")[2] or len(text) > _MINIFIED * (text.count("\n") + 20):
        return Extract("is minified")
    found = syntax.matches(language, text, references=True)
    symbols = syntax.defined_in(found)
    calls = dict.fromkeys(_call(match) for match in found if "call" in match or "loose" in match)
    imports = [_import(match, language) for match in found if "module" in match and "name" not in match]
    imports += [
        (_line(m, "default"), "", text_of(m["default"][0]), "default") for m in found if "default" in m
    ]
    if language == "rust":
        paths = {to: line for line, _, to in calls if to.partition(".")[0] in ("crate", "super")}
        imports += [(line, to.replace(".", "::"), None, to) for to, line in paths.items()]
        imports = [each for row in imports for each in _rust_imports(row, symbols)]
    is_test = (
        _TEST_FILE.search(path)
        or (_TEST_FOLDER.search(path) and not _TEST_AID.search(path))
        or (language in _TEST_MARK and re.search(_TEST_MARK[language], text))
    )
    rows = tuple((*symbol, symbol.name.rpartition(".")[2]) for symbol in symbols)
    return Extract("", bool(is_test), rows, tuple(calls), tuple(dict.fromkeys(imports)))


def _line(match: Match, capture: str) -> int:
    return match[capture][0].start_point[0] + 1


def _call(match: Match) -> tuple[int, str, str]:
    capture, receiver = ("loose", UNKNOWN) if "loose" in match else ("call", "")
    for node in match.get("receiver", ()):
        written = text_of(node).replace("::", ".") if node.end_byte - node.start_byte < 200 else ""
        receiver = written if _NAMES.fullmatch(written) else UNKNOWN
    scope, _, name = syntax.dotted(text_of(match[capture][0])).rpartition(".")
    return _line(match, capture), name, scope or receiver


def _import(match: Match, language: str) -> Import:
    module, member, alias = (
        text_of(match[key][0]) if key in match else None for key in ("module", "member", "alias")
    )
    assert module is not None
    if language in ("c", "cpp") or alias == ".":
        member, alias = "*", None
    elif language == "go" and not alias:
        alias = re.sub(r"[./]v\d+$", "", module).rpartition("/")[2].removeprefix("go-")
    line = _line(match, "member" if "member" in match else "module")
    return line, module, member, alias or (None if member == "*" else member)


def _rust_imports(row: Import, symbols: list[Definition]) -> Iterator[Import]:
    """One row for each leaf of a `use` tree, with paths taken from the file's own module."""
    line, tree, _, given = row
    inline = sum(each.kind == "module" and each.start <= line <= each.end for each in symbols)
    stack: list[list[str]] = [[]]
    path: list[str] = []
    alias = None
    for token in [*re.findall(r"\bas\s+\w+|\w+|[{},*]", re.sub(r"//.*", "", tree)), ","]:
        if token == "{":
            stack.append(stack[-1] + path)
        elif token not in ",}":
            if len(words := token.split()) == 2:
                alias = words[1]
            else:
                path.append(token)
            continue
        elif path:
            full = stack[-1] + (path if path != ["self"] else [])
            supers = min(inline, full.count("super"))
            full = ["self", *full[supers:]] if supers else full
            if full[-1:] == ["*"]:
                yield line, "::".join(full[:-1]), "*", None
            elif full:
                yield line, "::".join(full), None, given or alias or full[-1]
        if token == "}" and len(stack) > 1:
            stack.pop()
        path, alias = [], None


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            request = marshal.loads(marshal.load(sys.stdin.buffer))
            marshal.dump(marshal.dumps(tuple(extract(*request))), sys.stdout.buffer)
            sys.stdout.buffer.flush()
