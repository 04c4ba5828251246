"""Records that must not change, and logs that may only grow, against an earlier commit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import zip_longest

from onward.bank.layout import HISTORY, Bank
from onward.base import git
from onward.base.errors import Problem
from onward.lint.repository import Repository
from onward.memory.stores import JOURNAL
from onward.proof.evidence import FOLDER, Evidence

_FROZEN = rf"{HISTORY}/(status|amend|option)-[^/]+\.md|evolution/(prompt|result)-v\d+\.md"
_VERIFIED = r"(?im)^\W*coverage\W+verified"


def rewritten(repository: Repository, bank: Bank, commit: str) -> Iterator[Problem]:
    folders = [bank.path(name) for name in ("docs", "evolution", FOLDER)]
    options = ("-z", "--name-only", "--no-renames", "--diff-filter=MDT")
    changed = git.git(bank.root, "--literal-pathspecs", "diff", *options, commit, "--", *folders, check=False)
    for path in git.split(changed):
        name = path.removeprefix(bank.path(""))
        is_archive = re.fullmatch(r"docs/archive-[^/]+\.md", name)
        is_log = name == JOURNAL or (name.endswith(".jsonl") and name.startswith(FOLDER))
        if not (is_archive or is_log or re.fullmatch(_FROZEN, name)):
            continue
        before = git.text_at(bank.root, commit, path).removeprefix("\ufeff")
        old, new = (text.rstrip().splitlines() for text in (before, repository.text(path) or ""))
        fix = f"restore it with `git restore --source={commit[:12]}` and its path"
        if is_log:  # a merge may put new entries between old ones, in any order
            kept = set(new)
            if lost := [
                number for number, line in enumerate(old, 1) if line not in kept and _matters(name, line)
            ]:
                message = (
                    f"this file may only grow, but line {lost[0]} of {commit[:12]} was changed or removed"
                )
                yield Problem(
                    "rewritten-log", path, min(lost[0], len(new) or 1), message, f"{fix}, then append"
                )
        elif old != new and (not is_archive or re.search(_VERIFIED, before)):
            line = next(number for number, (a, b) in enumerate(zip_longest(old, new), 1) if a != b)
            message = f"this record is frozen, but was {'changed' if new else 'removed'}"
            yield Problem("frozen-record", path, line, message, f"{fix}; put a correction in a new record")


def _matters(name: str, line: str) -> bool:
    """A torn line of evidence proves nothing, and may be removed."""
    return bool(Evidence(line).records if name.endswith(".jsonl") else line.strip())
