"""Instruction files as a set: the skills and agents they name, their tense, repeats, sizes and copies."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from onward.base.errors import Problem, did_you_mean
from onward.base.text import counted, one_line
from onward.lint.page import Page
from onward.lint.repository import Repository, joined, upwards
from onward.memory import front

AGENTS_BYTES = 32 * 1024  # Codex, for the files from the root down to the working folder together
MEMORY_LINES, MEMORY_BYTES = 200, 25_000  # Claude Code's memory index
DESCRIPTION_CHARACTERS = 1024  # the Agent Skills format
_FACT_WORDS = 10
_BUILT_IN = {
    "skill": {
        "skill-creator",
        "skill-installer",
        "review",
        "code-review",
        "security-review",
        "simplify",
        "init",
    },
    "agent": {
        "general-purpose",
        "explore",
        "plan",
        "build",
        "default",
        "worker",
        "explorer",
        "claude",
        "codex",
    },
}
_DEFINES = {
    "skill": re.compile(
        r"(?:^|/)([^/]+)/SKILL\.md$|(?:^|/)(?:commands?|prompts)/(?:.*/)?([^/.]+)[^/]*$", re.IGNORECASE
    ),
    "agent": re.compile(r"(?:^|/)agents?/(?:.*/)?([^/.]+)[^/]*\.(?:md|toml)$"),
}
_HISTORY = re.compile(
    r"(?i)(?:^|(?<=[.(] )|(?<=\())(?:previously|formerly|originally|historically|until recently)\b(?=,| [`a-z]+ |\s`)"
    r"|\b(?:was|were|we) (?:previously|formerly|originally)\b|\bformerly\b"
    r"|\b(?:we|this|it|they) used to\b|\bused to (?:be|live|have)\b"
    r"|\bwe (?:have |recently |just )*(?:switched|migrated|moved|renamed|replaced|no longer|now use)\b"
    r"|(?<=`) (?:was|were|has been|have been) (?:recently )?(?:renamed|moved|replaced|migrated|removed)\b"
    r"|(?<=`) (?:is|are) no longer\b|\b(?:was|were) recently\b|\bnow (?:uses|lives)\b"
)


def unknown_names(repository: Repository, pages: Sequence[Page]) -> Iterator[Problem]:
    """Only where the project keeps skills or agents: otherwise the name is one from the user's own folders."""
    for kind, word in (("skill", "skill"), ("agent", "(?:sub-?)?agent")):
        known = set()
        for path in repository.files:
            if path.endswith((".md", ".toml")) and (match := _DEFINES[kind].search(path)):
                known |= {
                    match[match.lastindex or 1].lower(),
                    _front(repository.text(path) or "", "name").lower(),
                }
        for page in pages if known else ():
            for mention in page.mentions if page.kind != "shipped" else ():
                name = re.fullmatch(r"[$/@]?([a-z][a-z0-9-]{1,63})", mention.text)
                if (
                    mention.kind != "code"
                    or not name
                    or name[1] in known | _BUILT_IN[kind]
                    or mention.is_hedged
                ):
                    continue
                said = re.match(
                    rf" {word}\b(?! [a-z]+s?\b(?<! to)(?<! for)(?<! when)(?<! before)(?<! after)(?<! and))",
                    mention.after,
                )
                said = said or re.search(rf"(?i)\b(?:the|use|run|invoke) {word} $", mention.before)
                sigil = kind == "skill" and mention.text[0] == "$" and "-" in name[1]
                if (said or sigil) and not name[1].startswith("onward-") and not name[1].endswith("-name"):
                    message = f"the project has no {kind} {name[1]}.{did_you_mean(name[1], known)}"
                    yield page.problem(f"missing-{kind}", mention.line, message, "name one that exists")


def history_words(page: Page) -> Iterator[Problem]:
    for passage in page.passages if page.kind == "rules" else ():
        text = re.sub(r"`[^`]*`|\"[^\"\n]*\"|“[^“”\n]*”", "`", passage.text)
        match = _HISTORY.search(text.replace("\n", " "))
        if match and not re.search(r"(?i)\b(if|when|unless|whether)\b[^.]*$", text[: match.start()][-200:]):
            line = passage.line + text.count("\n", 0, match.end())
            message = f'"{match[0].strip()}" tells how things were'
            yield page.problem(
                "history-words", line, message, "say how they are; git keeps the past", "warning"
            )


def repeated_facts(pages: Sequence[Page]) -> Iterator[Problem]:
    """One finding for each pair of files. Files for separate folders are never read together, so may repeat."""
    first: dict[str, list[tuple[Page, int]]] = {}
    for page in sorted(pages, key=lambda page: (page.path.count("/"), page.path)):
        shared: dict[str, list[tuple[int, int]]] = {}
        for passage in page.passages if page.kind == "rules" else ():
            line = passage.line
            for sentence in re.split(r"(?<=[.!?])(?=\s)", passage.text):
                words = re.findall(r"\w+", sentence.lower())
                at, line = line + sentence.startswith("\n"), line + sentence.count("\n")
                if len(words) >= _FACT_WORDS and not sentence.endswith(":"):
                    earlier = first.setdefault(" ".join(words), [])
                    if seen := next((each for each in earlier if _applies(each[0], page)), None):
                        if seen[0] is not page:
                            shared.setdefault(seen[0].path, []).append((at, seen[1]))
                    else:
                        earlier.append((page, at))
        for other, lines in shared.items():
            more = (
                f", as {'are' if lines[2:] else 'is'} {counted(len(lines) - 1, 'other')}" if lines[1:] else ""
            )
            message = f"this sentence is also at {other}:{lines[0][1]}{more}"
            yield page.problem(
                "repeated-fact", lines[0][0], message, "keep it in one file and point to it", "warning"
            )


def oversized(pages: Sequence[Page]) -> Iterator[Problem]:
    sizes = {page.folder: page.size for page in pages if posixpath.basename(page.path) == "AGENTS.md"}
    for page in pages:
        name = posixpath.basename(page.path)
        above = sum(sizes.get(folder, 0) for folder in upwards(page.folder)) - page.size
        fix = "move details to files that it points to"
        if name == "AGENTS.md" and above <= AGENTS_BYTES < above + page.size:
            line = page.text.encode()[: AGENTS_BYTES - above].count(b"\n") + 1
            size = f"{above + page.size:,} bytes{' with those above it' * bool(above)}"
            yield page.problem("too-large", line, f"Codex stops reading here, at 32 KiB of {size}", fix)
        elif name == "MEMORY.md" and (page.text.count("\n") > MEMORY_LINES or page.size > MEMORY_BYTES):
            line = min(MEMORY_LINES, page.text.encode()[:MEMORY_BYTES].count(b"\n")) + 1
            yield page.problem(
                "too-large", line, "Claude Code stops reading here, at 200 lines or 25 KB", fix
            )
        elif (
            name == "SKILL.md" and (length := len(_front(page.text, "description"))) > DESCRIPTION_CHARACTERS
        ):
            message = (
                f"the description has {length:,} characters; a skill's may have {DESCRIPTION_CHARACTERS:,}"
            )
            yield page.problem("too-large", 1, message, "shorten it")


def stale_copies(repository: Repository, pages: Sequence[Page]) -> Iterator[Problem]:
    """A skill in a host's folder that differs from the one of that name which the project ships."""
    sources: dict[str, list[Page]] = {}
    for page in pages:
        if page.kind == "shipped" and not re.search(r"(^|/)(examples?|tests?|docs\w*)/", page.path):
            sources.setdefault(posixpath.basename(page.folder), []).append(page)
    for page in pages:
        name = posixpath.basename(page.folder)
        if page.kind == "prompt" and len(sources.get(name, ())) == 1 and page.path.endswith("SKILL.md"):
            source = sources[name][0].folder
            parts = (path[len(source) + 1 :] for path in repository.files if path.startswith(f"{source}/"))
            for part in parts if not name.startswith("onward-") else ():
                old, new = (repository.text(joined(folder, part)) or "" for folder in (page.folder, source))
                if old.split() != new.split():
                    message = f"{part} of this copy differs from {source}/{part}"
                    yield page.problem("stale-copy", 1, message, f"copy {source} here again, or link to it")
                    break


def _applies(earlier: Page, page: Page) -> bool:
    """Whether whoever reads `page` also has `earlier`."""
    scope = re.sub(r"(^|/)(\.\w+|(onward/|tabilet/)?memory-bank)(/.*)?$", "", earlier.folder)
    return scope in upwards(page.folder)


def _front(text: str, key: str) -> str:
    """A text field of the front matter, on one line."""
    block = front.split(text)
    for entry in (entry for entry in block.entries if entry.key == key):
        with suppress(ValueError):
            if isinstance(given := front.value(block, entry), str):
                return one_line(given)
        return one_line(front.as_typed(block, entry))
    return ""
