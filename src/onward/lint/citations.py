"""Paths and symbols that a page cites."""

from __future__ import annotations

import builtins
import os
import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from onward.base.errors import Problem
from onward.base.syntax import language_of
from onward.lint.lines import moved_lines
from onward.lint.page import Mention, Page
from onward.lint.repository import Repository, Suspicion, has_word, joined, upwards

_CITATION = re.compile(
    r"(?P<path>[\w.][\w./@+-]{0,300}?)(?:(?::L?|#L)(?P<start>\d{1,7})(?:[-–]L?(?P<end>\d{1,7})|:\d+)?"
    r"|(?:::|[:#])(?P<symbol>[A-Za-z_][\w.:]*)(?:\(\))?)?"
)
_FILE = re.compile(
    r"[^/.]\.(pyi?|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|php|cs|c|cc|cpp|h|hpp|sh|sql|md|mdx|rst|txt|toml|ya?ml"
    r"|json|ini|cfg|html|css|scss|vue|svelte|proto|tf|hcl)$"
)
_STAND_IN = re.compile(
    r"(?i:\.\.\.|path/to|(?<![a-z])(foo|bar|baz|xxx+|xyz|your|my|some|example|filename|yyyy)(?![a-z]))"
    r"|(?<![A-Za-z])(N+|XX+|[XYZ]|ID|NAME|VERSION)(?![A-Za-z])|v[NX]\b|\.[xy]\b|\b(My|Your|Foo|Some)[A-Z]"
)
_CALL = re.compile(r"(?:([A-Za-z_]\w*)(?:\.|::|#))?([A-Za-z_]\w{2,})(\(\))?")
_COMPOUND = re.compile(r"[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+|_?[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+")
_CODE_WORD = r"(?i:class|function|method|helper|fixture|struct|interface|constant|decorator|component)\b"
_MODULE_ENDS = ("", ".py", ".ts", ".tsx", ".js", ".md", ".mdx")
_NOT_FILES = ("node", "next", "nuxt", "vue", "react", "three", "d3", "chart", "express")
_SKILL_PARTS = ("scripts", "references", "assets")


def citations(repository: Repository, page: Page) -> Iterator[Suspicion]:
    for mention in page.mentions:
        if mention.kind == "link":
            yield from _link(repository, page, mention)
        elif mention.kind == "code":
            cited = _CITATION.fullmatch(mention.text)
            if cited and ("/" in cited["path"] or _FILE.search(cited["path"])):
                yield from _cited_path(repository, page, mention, cited)
            elif page.kind != "shipped" and not _STAND_IN.search(mention.text):
                yield from _symbol(repository, page, mention)
    for passage in page.passages if page.kind == "rules" else ():
        for line, text in enumerate(re.sub("`[^`]*`", "`", passage.text).split("\n"), passage.line):
            yield from _in_prose(repository, page, line, text)


def locate(repository: Repository, page: Page, path: str) -> list[str]:
    """What a path may mean: from the page's folder or one above it or, failing that, from anywhere."""
    for folder in upwards(page.folder):
        if not (found := joined(folder, path)).startswith("../") and repository.exists(found):
            return [found]
    top, _, rest = (path := posixpath.normpath(path)).partition("/")
    if rest and top == os.path.basename(repository.root) and repository.exists(rest):
        return [rest]  # as seen from the folder that holds the checkout
    return repository.ending_in(path)


def missing_path(repository: Repository, page: Page, mention: Mention, path: str) -> Iterator[Suspicion]:
    """For a path that `locate` did not find, if it was once there or clearly claims to be."""
    clean = posixpath.normpath(path)
    top = clean.partition("/")[0]
    folders = [page.folder] if page.kind == "shipped" else list(upwards(page.folder))
    places = [joined(folder, clean) for folder in folders]
    if top in ("..", ".git", "node_modules") or any(map(repository.may_be_absent, places)):
        return
    others = repository.ending_in(posixpath.basename(clean))
    fix = f"it may now be {others[0]}" if len(others) == 1 else "correct the path, or remove what cites it"
    problem = page.problem("missing-path", mention.line, f"{path} does not exist", fix)
    is_plain = bool(_FILE.search(clean)) or path.endswith("/")  # and so no branch, package or module
    rooted = "/" in clean and any(repository.is_folder(joined(folder, top)) for folder in folders)
    stems = (clean, clean.rpartition(".")[0] or clean)
    if not is_plain and any(locate(repository, page, stem + end) for stem in stems for end in _MODULE_ENDS):
        return
    claimed = not mention.is_hedged and not _STAND_IN.search(path) and _claims(page, path, is_plain, rooted)
    if (
        "/" not in clean and language_of(clean) and repository.languages
    ):  # in another language, it is elsewhere
        claimed = claimed and language_of(clean) in repository.languages
    if (claimed and rooted and is_plain) or repository.past.had_paths(
        page.path, page.lines[mention.line - 1], places
    ):
        yield Suspicion(problem)
    elif claimed:  # code that names it may well make it
        yield Suspicion(problem, unless=(clean,))


def _claims(page: Page, path: str, is_plain: bool, rooted: bool) -> bool:
    """Whether a path says that it is in this project. It is `rooted` if its first folder is."""
    top = path.removeprefix("./").partition("/")[0]
    if page.kind == "shipped":
        return rooted and top in _SKILL_PARTS
    if rooted:
        return is_plain or page.kind == "rules"
    if "/" in path.removeprefix(
        "./"
    ):  # a dot at the start is a tool's folder, and in the middle a web address
        return page.kind == "rules" and is_plain and "." not in top
    is_own = language_of(path) or path.endswith((".sh", ".md"))  # `package.json` may be anyone's
    return page.kind == "rules" and bool(is_own) and path.lower().removesuffix(".js") not in _NOT_FILES


def _cited_path(
    repository: Repository, page: Page, mention: Mention, cited: re.Match[str]
) -> Iterator[Suspicion]:
    found = locate(repository, page, cited["path"])
    if not found:
        yield from missing_path(repository, page, mention, cited["path"])
    if len(found) != 1 or page.kind == "shipped" or not (cited["start"] or cited["symbol"]):
        return
    if cited["start"]:
        yield from moved_lines(repository, page, mention, found[0], cited)
    elif language_of(found[0]) and (text := repository.text(found[0])) is not None and not mention.is_hedged:
        symbol = cited["symbol"]
        if not all(has_word(text, part) for part in re.findall(r"\w+", symbol)) and not _STAND_IN.search(
            symbol
        ):
            yield Suspicion(_no_symbol(page, mention, f"{found[0]} has no {symbol}"))


def _link(repository: Repository, page: Page, mention: Mention) -> Iterator[Suspicion]:
    target = unquote(re.split("[#?]", mention.text)[0])
    if not target or re.search(r"^/|^~|^www\.|[:<>{}$*\0]", target) or _STAND_IN.search(target):
        return
    if "/" not in target and "." not in target:
        return  # [text](url) in a description of a format
    path = joined(page.folder, target)
    if repository.may_be_absent(path):
        return
    if not repository.exists(path) and not repository.exists(path := joined("", target)):
        if not path.startswith("../") or not joined(page.folder, target).startswith("../"):
            message = f"the link to {target} leads nowhere"
            yield Suspicion(page.problem("missing-path", mention.line, message, "correct or remove the link"))
    elif (cited := _CITATION.fullmatch(mention.text)) and cited["start"]:
        yield from moved_lines(repository, page, mention, path, cited)


def _in_prose(repository: Repository, page: Page, line: int, text: str) -> Iterator[Suspicion]:
    """Outside backticks, only `@file` imports and paths with a folder and a known suffix are citations."""
    for word in re.finditer(r"(?<![^\s(])(@?)([\w.][\w./:#-]{2,300}\w)(?=[.,;:)]*(?:\s|$))", text):
        cited = _CITATION.fullmatch(word[2])
        before, after = text[max(word.start() - 200, 0) : word.start()], text[word.end() : word.end() + 200]
        mention = Mention("code", word[2], line, before.rpartition(". ")[2], after.partition(". ")[0])
        if not cited or not _FILE.search(cited["path"]) or mention.is_hedged:
            continue
        if word[1] and cited["path"].endswith(".md"):
            yield from _link(repository, page, mention)
        elif not word[1] and (cited["start"] or repository.is_folder(word[2].partition("/")[0])):
            yield from _cited_path(repository, page, mention, cited)


def _symbol(repository: Repository, page: Page, mention: Mention) -> Iterator[Suspicion]:
    """A name is reported only if no file of code or settings holds it at all, or not the file it is said to be in."""
    match = _CALL.fullmatch(mention.text)
    if not match or not repository.languages or hasattr(builtins, match[2]):
        return
    owner, name, called = match.groups()
    if not (owner or called or _COMPOUND.fullmatch(name)):
        return
    problem = _no_symbol(page, mention, f"{mention.text} is nowhere in the code")
    placed = re.match(r" (?:\w+ )?\(?(?:is |lives |defined )*in `([^`:]+)`", mention.after)
    homes = locate(repository, page, placed[1]) if placed and language_of(placed[1]) else []
    if len(homes) == 1 and not mention.is_hedged:
        if not has_word(repository.text(homes[0]) or name, name):
            yield Suspicion(_no_symbol(page, mention, f"{homes[0]} has no {name}"))
        return
    labelled = re.match(f" {_CODE_WORD}", mention.after) or re.search(rf"\b{_CODE_WORD} $", mention.before)
    if owner and not mention.is_hedged:
        kinds = ("class", "struct", "type", "interface", "enum", "trait")
        yield Suspicion(problem, (name,), tuple(f"{kind} {owner}" for kind in kinds))
    elif page.kind == "rules" and (called or labelled) and not mention.is_hedged:
        yield Suspicion(problem, (name,))
    yield Suspicion(problem, (name,), written=page.lines[mention.line - 1])  # else it may be a library's


def _no_symbol(page: Page, mention: Mention, message: str) -> Problem:
    return page.problem(
        "missing-symbol", mention.line, message, "use its present name; `onward code find` looks"
    )
