"""Where a named definition is in one file. In Markdown, a heading names its section."""

from __future__ import annotations

from functools import lru_cache

from onward.base.syntax import Definition, definitions, language_of, named
from onward.memory.passages import Source


def has_symbols(path: str) -> bool:
    return bool(language_of(path)) or path.lower().endswith(".md")


def find_symbol(source: Source, name: str) -> list[Definition]:
    return named(_by_end(source).get(_end(name), []), name)


@lru_cache(maxsize=16)
def _by_end(source: Source) -> dict[str, list[Definition]]:
    found: dict[str, list[Definition]] = {}
    for each in symbols(source):
        found.setdefault(_end(each.name), []).append(each)
    return found


def _end(name: str) -> str:
    return name.replace("::", ".").removesuffix("()").rpartition(".")[2]


@lru_cache(maxsize=16)
def symbols(source: Source) -> list[Definition]:
    if source.is_binary or not has_symbols(source.path):
        return []
    text = b"\n".join(source.data.splitlines()).decode(errors="replace")
    if language_of(source.path):
        return definitions(source.path, text)
    from onward.base.markdown import Document

    return [
        Definition(each.title, "section", each.at + 1, each.at + 1, each.end)
        for each in Document(text).headings
    ]
