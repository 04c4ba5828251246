"""Every rule's name, and switching rules off."""

from __future__ import annotations

import re
from collections.abc import Iterable

from onward.base.errors import Problem
from onward.base.markdown import Document

INSTRUCTIONS = {
    "missing-path": "a cited file, folder, link or `@` import does not exist",
    "moved-line": "a cited line has moved, or is past the end of its file",
    "missing-symbol": "a cited function, type or member is not in the code",
    "missing-target": "`make` has no such target",
    "missing-script": "package.json has no such script",
    "unknown-flag": "one of the project's own scripts or commands has no such option",
    "missing-skill": "the project keeps skills, but not this one",
    "missing-agent": "the project defines agents, but not this one",
    "history-words": "the text tells how things were",
    "repeated-fact": "a sentence is kept in two files",
    "too-large": "a host does not load all of the file",
    "stale-copy": "an installed copy differs from its source",
    "unreadable-file": "the file cannot be read",
    "not-utf-8": "the file is not UTF-8 text",
    "file-too-large": "the file is too large for Onward to read",
    "outside-repository": "the file is a link that leaves the repository",
    "bad-switch": "a comment switches off a rule that does not exist",
}
BANK = {
    "malformed-row": "a task's marker or row cannot be read",
    "unreadable-clause": "a `Check:`, `Scope:` or `Metric:` cannot be read",
    "unreadable-harness": "a project check cannot be read",
    "bad-id": "a task's ID is not valid",
    "duplicate-id": "two tasks have one ID",
    "duplicate-milestone": "two milestones have one ID",
    "bad-file-name": "a status file's name has no milestone ID",
    "merge-conflict": "conflict markers were left in",
    "open-fence": "a code fence is never closed",
    "missing-status-file": "a milestone has no status file",
    "missing-spec": "a status file has no specification",
    "missing-record": "the history index lists a record that is not there",
    "index-mismatch": "an index table disagrees with the files",
    "missing-dependency": "a dependency is not in the bank",
    "unclear-dependency": "a dependency names no ID",
    "dependency-cycle": "tasks or milestones wait for each other",
    "dead-dependency": "open work waits for something cancelled or replaced",
    "missing-successor": "replaced work names no successor, or an unknown one",
    "placeholder": "a template's placeholder was left in",
    "bad-record": "a retired record is incomplete or holds open work",
    "frozen-record": "a retired record, verified archive or evolution file was changed",
    "rewritten-log": "the knowledge journal or an evidence file did not only grow",
    "bad-evidence": "a line of evidence is no record",
    "evidence-mismatch": "a row and its evidence disagree",
}
_SWITCH = re.compile(r"(?i)<!--\s*onward-lint:?\s+off(-file)?\b([\w\s,-]{0,300}?)\s*-->")


def all_rules() -> dict[str, str]:
    from onward.project.note_rules import RULES

    return INSTRUCTIONS | BANK | RULES


class Switches:
    """`<!-- onward-lint: off RULE -->` covers its line or, standing alone, the next. `off-file` covers all."""

    def __init__(self, text: str) -> None:
        self._off: dict[int, list[str]] = {}  # by line, or 0 for the file; "*" is every rule
        self.named: list[tuple[int, str]] = []
        lines = Document(text).lines if "onward-lint" in text.lower() else []
        for number, line in enumerate(lines, 1):
            for switch in _SWITCH.finditer(re.sub("`[^`]*`", "`", line)):
                rules = switch[2].lower().replace(",", " ").split()
                self.named += [(number, rule) for rule in rules]
                covered = number
                if line.strip() == switch[0]:
                    covered = next((at + 1 for at in range(number, len(lines)) if lines[at].strip()), number)
                self._off.setdefault(0 if switch[1] else covered, []).extend(rules or ["*"])

    def allow(self, problem: Problem) -> bool:
        off: Iterable[str] = (*self._off.get(0, ()), *self._off.get(problem.line, ()))
        return {"*", problem.rule}.isdisjoint(off)
