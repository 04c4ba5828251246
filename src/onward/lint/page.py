"""An instruction file, read into the things that it cites and the sentences around them."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import pyromark

from onward.base.errors import Problem
from onward.base.markdown import Document

_NAMED = {
    "agents.md",
    "agents.override.md",
    "claude.md",
    "claude.local.md",
    "gemini.md",
    "copilot-instructions.md",
}
_RULES = re.compile(
    r"(^|/)(\.(claude|cursor|windsurf|roo)/rules/.*\.mdc?|\.github/instructions/.*\.md|\.clinerules/.*\.md"
    r"|\.(cursor|windsurf|cline)rules|\.claude/memory/MEMORY\.md)$"
)
_PROMPTS = re.compile(r"(^|/)\.(claude|gemini|opencode|cursor|github)/(commands?|agents?|prompts)/.*\.md$")
_NOT_LIVE = re.compile(r"(^|/)(_?vendor|third[_-]party|site-packages|fixtures|__fixtures__|testdata)/")
_OWN_BLOCK = re.compile(r"<!-- onward:start\b.*?(?:<!-- onward:end -->|\Z)", re.DOTALL)
_SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "shell-session")
_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
_INLINE = ("Emphasis", "Strong", "Link", "Image", "TableCell")
_REACH = 200  # characters of a sentence that count on each side

# What a sentence says before or after a name that it does not claim to exist.
_HEDGE_BEFORE = re.compile(
    r"(?i)\b(?:e\.g|examples?|such as|like|unless|future|planned|upstream|sibling|external)\b"
    r"|\b(?:say|creat\w+|generat\w+|produc(?:es?|ing)|emits?|outputs?|sav(?:e|es|ed|ing)|writ(?:e|es|ten)|add an?"
    r"|new|named?|if|optional\w*|will|would|might|removed?|deleted?|renamed?|former\w*|legacy|old|deprecated|their"
    r"|instead of|rather than|avoid|without|no|bad|wrong|(?:not|never|\w+n't)(?! (?:\w+ )?(?:edit|modify|touch|change))"
    r")(?:[^\w|]+(?:(?:and|or) [^\w|]*)?\w+){0,5}[^\w|]*(?:(?:and|or) )?$"
)
_HEDGE_AFTER = re.compile(
    r"(?i)\b(?:(?:if|when|where|once) (?:\w+ ){0,2}(?:exists?|present|available|needed|any)|optional\w*|generated"
    r"|created|(?:git-?)?ignored|untracked|removed|deleted|gone|retired|no longer|not exist|not yet|planned|etc"
    r"|for example|(?:in|of|from) (?:the|that|your) \S+ (?:repo|repository))\b|n't exist"
)


class Mention(NamedTuple):
    kind: str  # `code`, `link`, or `shell` for a line of a fenced block
    text: str
    line: int
    before: str = ""  # the rest of its sentence
    after: str = ""
    block: int = 0  # lines of one fence share this

    @property
    def is_hedged(self) -> bool:
        """Whether it is an example, or something to create, to avoid or that may be there."""
        before, after = (re.sub("`[^`]*`", "`", side) for side in (self.before, self.after))
        return bool(_HEDGE_BEFORE.search(before) or _HEDGE_AFTER.search(after))


class Passage(NamedTuple):
    """A paragraph, list item, heading or table row, with its code in backticks and its line breaks."""

    line: int
    text: str


def kind_of(path: str) -> str | None:
    """`rules` describe this project. A `prompt` is used in it. A `shipped` skill speaks of other projects."""
    name = posixpath.basename(path).lower()
    if not name.endswith((".md", ".mdc", "rules")) or _NOT_LIVE.search(path):
        return None
    if name == "skill.md":
        return "prompt" if re.search(r"(^|/)\.\w+/skills/", path) else "shipped"
    if (name in _NAMED and not path.endswith("/agents.md")) or _RULES.search(
        path
    ):  # docs/agents.md is a manual
        return "rules"
    return "prompt" if _PROMPTS.search(path) else None


class Page:
    def __init__(self, path: str, text: str, kind: str) -> None:
        self.path, self.kind, self.folder = path, kind, posixpath.dirname(path)
        self.size = len(text.encode())
        self.text = "".join(line.rstrip("\r\n") + "\n" for line in Document(text).lines)
        self.lines = self.text.split("\n")
        self.mentions: list[Mention] = []
        self.passages: list[Passage] = []
        self._read(_OWN_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), self.text))

    def problem(self, rule: str, line: int, message: str, fix: str, severity: str = "error") -> Problem:
        return Problem(rule, self.path, line, message, fix, severity)

    def _read(self, text: str) -> None:
        starts = [0, *accumulate(len(line) + 1 for line in text.encode().split(b"\n"))]
        pieces: list[tuple[str, str, int]] = []  # kind, text, line
        verbatim: str | None = None  # the tag of the open code block
        events: Any = pyromark.events_with_range(text, options=_OPTIONS)
        for event, span in events:
            line = bisect_right(starts, span["start"])
            name, value = _opened(event)
            if name in ("Text", "SoftBreak", "HardBreak", "Code"):
                pieces.append(("code" if name == "Code" else "text", value, line))
            elif name in ("Start", "End"):
                tag, details = _opened(value)
                if name == "Start" and tag in ("Link", "Image"):
                    if details["link_type"] != "Email":
                        pieces.append(("link", details["dest_url"], line))
                elif tag == "TableCell":
                    pieces += [("text", " | ", line)] * (name == "End")
                elif tag not in _INLINE:
                    if verbatim is None and pieces:
                        self._add_passage(pieces)
                    elif verbatim in _SHELLS and pieces:
                        self.mentions += self._shell_lines(pieces)
                    pieces, verbatim = [], None
                    if name == "Start" and tag in ("CodeBlock", "MetadataBlock"):
                        fenced = isinstance(details, dict)
                        verbatim = details["Fenced"].partition(" ")[0].lower() if fenced else "text"

    def _add_passage(self, pieces: list[tuple[str, str, int]]) -> None:
        shown = [{"text": text, "code": f"`{text}`"}.get(kind, "") for kind, text, _ in pieces]
        whole = "".join(shown)
        previous = self.passages[-1].text if self.passages else ""
        self.passages.append(Passage(pieces[0][2], whole))
        for (kind, text, line), end, written in zip(pieces, accumulate(map(len, shown)), shown, strict=True):
            if kind != "text":
                start = end - len(written)
                sentences = re.split(r"(?<!\be\.g)(?<!\bi\.e)[.!?;]\s", whole[max(start - _REACH, 0) : start])
                lead = previous[-60:] if previous.endswith(":") and not start else ""
                after = re.split(r"[.!?]\s", whole[end : end + _REACH])[0]
                self.mentions.append(Mention(kind, text, line, _flat(lead + sentences[-1]), _flat(after)))

    def _shell_lines(self, pieces: list[tuple[str, str, int]]) -> Iterator[Mention]:
        first, held, closer = pieces[0][2], "", None
        lead = "".join(each.text[-60:] for each in self.passages[-1:])
        before = "example" if re.search(r"(?i)\b(example|e\.g|bad|wrong|never|not)\b", lead) else ""
        for line, text in enumerate("".join(piece[1] for piece in pieces).split("\n"), first):
            if closer:
                closer = None if text.strip() == closer else closer
            elif text.endswith("\\"):
                held += text[:-1] + "\n"
            else:
                yield Mention("shell", held + text, line - held.count("\n"), before, "", first)
                heredoc = re.search(r"<<-?\s*['\"]?(\w+)", held + text)
                held, closer = "", heredoc and heredoc[1]


def _opened(event: Any) -> tuple[str, Any]:
    """The name and content of an event or tag. Of those with no content, only line breaks are read."""
    return next(iter(event.items())) if isinstance(event, dict) else (event, "\n")


def _flat(text: str) -> str:
    return text.replace("\n", " ")
