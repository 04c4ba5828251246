"""The `lint` verb."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from onward.bank.layout import CONFIG, FOLDERS, Bank
from onward.base.config import Settings, parse_toml
from onward.base.errors import OnwardError, Problem, UsageError, did_you_mean
from onward.base.files import is_inside, locate, read_text, relative, write_atomic
from onward.base.globs import matcher
from onward.base.markdown import Document
from onward.base.secrets import mask
from onward.lint import upkeep
from onward.lint.citations import citations
from onward.lint.commands import Commands
from onward.lint.lines import whole_citations
from onward.lint.page import Page, kind_of
from onward.lint.repository import Repository, Suspicion
from onward.lint.rules import Switches, all_rules
from onward.project.coding import home_of, starting_commit, typed_path
from onward.project.installed import stale_copies
from onward.project.workspace import Workspace

MAX_PAGE_CHARACTERS = 1_000_000
_DESCRIPTIONS = ("product", "architecture", "tech-stack")  # of the project as it is, like instruction files


class Report(NamedTuple):
    findings: list[Problem]
    fixed: list[Problem]
    pages: int  # instruction files read
    bank: bool


def lint(
    project: Workspace,
    paths: Sequence[str] = (),
    *,
    fix: bool = False,
    off: Sequence[str] = (),
    since: str | None = None,
) -> Report:
    """Findings at or below `paths`, errors first. Frozen files are compared with `since` or the last commit."""
    root, bank = home_of(project)
    repository = Repository(root)
    settings = project.settings() if bank else _settings_without_bank(repository)
    chosen = settings.table("lint", off=[], ignore=[])
    for rule in (rule for rule in (*off, *chosen["off"]) if rule not in all_rules()):
        message = f"there is no rule {rule}.{did_you_mean(rule, all_rules())}"
        raise UsageError(message, "see `onward lint --rules`") if rule in off else settings.invalid(message)
    named = [_named(project, root, path) for path in paths]
    is_ignored = matcher(chosen["ignore"])

    def is_wanted(path: str) -> bool:
        inside = not named or any(f"{path}/".startswith(f"{each}/") or not each for each in named)
        return inside and not is_ignored(path)

    pages, problems = _pages(repository, bank, named)
    pages = [page for page in pages if not is_ignored(page.path)]
    problems += [*stale_copies(root, bank.home if bank else ""), *_across_pages(repository, pages)]
    commit = starting_commit(root, since)
    if bank:
        problems += _bank_problems(project, repository, commit)
    suspicions = [Suspicion(problem) for problem in problems]
    commands = Commands(repository)
    wanted = [page for page in pages if is_wanted(page.path)]
    for page in wanted:
        suspicions += [*citations(repository, page), *commands.check(page)]
    switches = cache(lambda path: Switches(repository.text(path) or ""))
    found = repository.confirmed(
        [
            each
            for each in dict.fromkeys(suspicions)
            if each.problem.rule not in (*off, *chosen["off"])
            and is_wanted(each.problem.path)
            and switches(each.problem.path).allow(each.problem)
        ]
    )
    fixed = _mend(project, root, bank, found) if fix else []
    gone = set(fixed)
    left = {
        each.problem._replace(message=mask(each.problem.message))
        for each in found
        if each.problem not in gone
    }
    ordered = sorted(left, key=lambda each: (each.severity, each.path, each.line, each.rule, each.message))
    return Report(ordered, fixed, len(wanted), bool(bank))


def _settings_without_bank(repository: Repository) -> Settings:
    path = f"{FOLDERS[0]}/{CONFIG}"
    try:
        return Settings(path, parse_toml(repository.text(path) or ""))
    except ValueError as error:
        raise Settings(path, {}).invalid(str(error)) from None


def _named(project: Workspace, root: str, name: str) -> str:
    if (path := typed_path(project, root, name)) is None:
        raise UsageError(f"there is no {name}", "name files or folders of the project")
    return path


def _pages(repository: Repository, bank: Bank | None, named: list[str]) -> tuple[list[Page], list[Problem]]:
    """The instruction files, each once however many links lead to it, and those that cannot be read."""
    kinds = {path: kind for path in repository.files if (kind := kind_of(path))}
    if bank:
        kinds |= {bank.path(f"memory-bank/{name}.md"): "rules" for name in _DESCRIPTIONS}
    for path in named:  # any other Markdown file is read as instructions if it is asked for by name
        if path.lower().endswith((".md", ".mdc")) and not (bank and _is_kept_by(bank, path)):
            kinds.setdefault(path, kind_of(path) or "rules")
    pages: dict[str, Page] = {}
    problems = []
    for path, kind in kinds.items():
        if not is_inside(repository.root, path) or path != path.encode(errors="replace").decode():
            continue  # a link to the user's own instructions is not the project's business
        real = relative(repository.root, locate(repository.root, path))
        try:
            text = read_text(repository.root, path)
            if text and len(text) > MAX_PAGE_CHARACTERS:
                raise OnwardError(
                    "too-large", f"{path} has over {MAX_PAGE_CHARACTERS:,} characters", "split it"
                )
        except OnwardError as error:
            problems.append(error.problem(path))
            continue
        if text is not None and real not in pages:
            pages[real] = Page(real, text, kinds.get(real, kind))
        elif text is None and repository.exists(path):
            problems.append(
                Problem("missing-path", path, 1, f"links to {real}, which is gone", "correct the link")
            )
    return list(pages.values()), problems


def _is_kept_by(bank: Bank, path: str) -> bool:
    folders = ("memory-bank", "notes", "traces", "tasks", "evolution", "docs/history", "docs/archive-")
    return path.startswith(tuple(map(bank.path, folders)))


def _across_pages(repository: Repository, pages: list[Page]) -> Iterator[Problem]:
    yield from upkeep.unknown_names(repository, pages)
    yield from upkeep.repeated_facts(pages)
    yield from upkeep.oversized(pages)
    yield from upkeep.stale_copies(repository, pages)
    for page in pages:
        yield from upkeep.history_words(page)
        for line, rule in Switches(page.text).named:
            if rule not in all_rules():
                message = f"there is no rule {rule}.{did_you_mean(rule, all_rules())}"
                yield page.problem("bad-switch", line, message, "see `onward lint --rules`", "warning")


def _bank_problems(project: Workspace, repository: Repository, commit: str | None) -> Iterator[Problem]:
    from onward.lint.bank import bank_problems
    from onward.lint.frozen import rewritten
    from onward.project.note_rules import findings

    yield from bank_problems(repository, project.bank, project.plan())
    yield from findings(project)
    if commit:
        yield from rewritten(repository, project.bank, commit)


def _mend(project: Workspace, root: str, bank: Bank | None, found: list[Suspicion]) -> list[Problem]:
    """All replacements on a line are made at once, so that one never feeds another."""
    by_file: dict[str, dict[int, dict[str, Suspicion]]] = {}
    for each in found:
        if each.mend:
            by_file.setdefault(each.problem.path, {}).setdefault(each.problem.line, {})[each.mend[0]] = each
    fixed: list[Problem] = []

    def mended(text: str, path: str) -> str:
        document = Document(text)
        for line, mends in by_file[path].items():
            pieces = re.split(whole_citations(mends), "".join(document.lines[line - 1 : line]))
            fixed.extend(mends[old].problem for old in dict.fromkeys(pieces[1::2]))
            pieces[1::2] = [(mends[old].mend or (old, old))[1] for old in pieces[1::2]]
            document.lines[line - 1 : line] = ["".join(pieces)]
        return str(document)

    if bank and by_file:
        with project.bank.change() as change:
            for path in by_file:
                change.write(path, mended(change.read(path) or "", path))
    else:
        for path in by_file:
            write_atomic(locate(root, path), mended(read_text(root, path) or "", path).encode())
    return fixed
