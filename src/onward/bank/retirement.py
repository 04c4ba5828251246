"""Moving milestones from the active files to the history."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from onward.bank.history import record_text, with_entries, with_journal_link, with_lead
from onward.bank.layout import HISTORY, HISTORY_INDEX, Bank
from onward.bank.milestones import entries, specs
from onward.bank.names import MILESTONE_ID
from onward.bank.specs import as_cell
from onward.base import clock
from onward.base.change import Change
from onward.base.errors import OnwardError
from onward.base.markdown import Document

FROM_ACTIVE = "../docs/history"  # the history folder, as a link in memory-bank/ names it
_LISTED = rf"(?:\[`?{MILESTONE_ID}`?\]\([^()\s]*\)|[`*]*+{MILESTONE_ID}\??[`*]*+)"
_BETWEEN = r"\s*+(?:,\s*+(?:and |then )?|->|→|and |then )\s*+"
# A line that only lists milestones to be done, such as "Execution order: `M01`, then `M02`."
_ORDER = (
    r"(?m)^([-*+ ]*+(?i:(?:\w+ )?order|(?:active|current|next) milestones?)[*.:]{1,4}\s++)"
    rf"({_LISTED}(?:{_BETWEEN}{_LISTED})*)(?=\.?[ \t]*\r?$|\.\s)"
)


class Closure(NamedTuple):
    """How a milestone ended. `file` names its status file. `legacy` says why there was no review."""

    milestone: str
    file: str
    verification: str
    outcome: str = "completed"
    commit: str = ""
    is_dirty: bool = False
    passes: int = 0
    legacy: str = ""
    consolidated: str = ""
    disposition: str = ""
    successor: str = ""
    limit: str = ""
    limit_approval: str = ""


def write_records(bank: Bank, change: Change, retired: Iterable[tuple[Closure, str, str]]) -> list[str]:
    """Make a record of each (closure, title, specification) and its status file, which goes. Returns their paths."""
    paths, listed = [], []
    for closure, title, specification in retired:
        source, path = (bank.path(f"{folder}/{closure.file}") for folder in ("memory-bank", HISTORY))
        if change.read(path) is not None:
            raise OnwardError(
                "duplicate-milestone", f"{path} exists already", "give the active milestone a new ID"
            )
        said = _fields(bank, closure, anchor_of(Document(specification).headings[0].title))
        status = (change.read(source) or "").removeprefix("\ufeff")
        change.write(path, record_text(closure.milestone, title, said, specification, status))
        change.write(source, None)
        link = f"[{closure.milestone}]({closure.file})"
        listed.append((closure.milestone, closure.outcome, said["Retired"], link, as_cell(title)))
        paths.append(path)
    index = with_entries(change.read(bank.path(HISTORY_INDEX)), listed)
    has_journal = bank.read(f"{HISTORY}/knowledge.md") is not None
    change.write(bank.path(HISTORY_INDEX), with_journal_link(index) if has_journal else index)
    return paths


def _fields(bank: Bank, closure: Closure, anchor: str) -> dict[str, str]:
    """Other tools accept the two source paths with `tabilet/` before them or with nothing."""
    folder = "tabilet/memory-bank" if os.path.basename(bank.folder) == "tabilet" else "memory-bank"
    specification = f"milestone.md#{anchor}" if closure.file.startswith("status") else closure.file
    worktree = "includes uncommitted changes" if closure.is_dirty else "clean"
    return {
        "Milestone": closure.milestone,
        "Outcome": closure.outcome,
        "Retired": clock.today(),
        "Source status": f"{folder}/{closure.file}",
        "Source specification": f"{folder}/{specification}",
        "Evidence": closure.commit or "unversioned",
        "Worktree": worktree if closure.commit else "unversioned",
        "Review": "legacy" if closure.legacy else "passed" if closure.passes else "not applicable",
        "Review iterations": "not recorded" if closure.legacy else str(closure.passes),
        "Verification": closure.verification,
        "Consolidated into": closure.consolidated or "none named",
        "Disposition": closure.disposition,
        "Successor": closure.successor,
        "Legacy closure": closure.legacy,
        "Review limit": closure.limit,
        "Review limit approval": closure.limit_approval,
    }


def without_milestone(document: Document, *milestones: str) -> str:
    """milestone.md less these milestones, with exactly one link to the history index."""
    gone = {entry.at for entry in entries(document) if entry.id in milestones}
    for spec in specs(document):
        if spec.id in milestones:
            gone.update(range(spec.at, spec.end))
    kept = Document("".join(line for at, line in enumerate(document.lines) if at not in gone))
    rest = Document(document.bom + _out_of_order(kept, milestones))
    link, seen = re.compile(rf"\[([^\[\]]*)\]\({re.escape(FROM_ACTIVE)}/index\.md(?:#[^()]*)?\)"), []

    def only_first(match: re.Match[str]) -> str:
        seen.append(match)
        return match[0] if len(seen) == 1 else match[1]

    for at, line in list(rest.unfenced()):
        rest.lines[at] = link.sub(only_first, line)
    pointer = f"Retired milestones are in the [history index]({FROM_ACTIVE}/index.md)."
    return str(rest) if seen else with_lead(str(rest), pointer)


def _out_of_order(document: Document, milestones: Sequence[str]) -> str:
    """The text, with these milestones gone from each list of what is to be done."""
    unfenced = {at for at, _ in document.unfenced()}

    def shortened(match: re.Match[str]) -> str:
        listed = re.findall(_LISTED, match[2])
        kept = [each for each in listed if re.findall(MILESTONE_ID, each)[0] not in milestones]
        if kept == listed or match.string.count("\n", 0, match.start()) not in unfenced:
            return match[0]
        arrow = re.search("->|→", match[2])
        joined = (f" {arrow[0]} " if arrow else ", ").join(kept)
        if match[2].count("`") == 2 and match[2][0] == match[2][-1] == "`":  # one span around them all
            joined = f"`{joined.strip('`')}`"
        return match[1] + (joined if kept else "none")

    return re.sub(_ORDER, shortened, str(document))


def with_moved_links(document: Document, file: str, anchor: str) -> str:
    """A document of memory-bank/, with its links to a status file or specification leading to the record."""
    targets = rf"{re.escape(file)}(?:#[^()\s]*)?|(?:milestone\.md)?#{re.escape(anchor)}"
    lines = list(document.lines)
    for at, line in document.unfenced():
        if "](" in line:
            lines[at] = re.sub(rf"\]\((?:\./)?(?:{targets})\)", f"]({FROM_ACTIVE}/{file})", line)
    return document.bom + "".join(lines)


def anchor_of(heading: str) -> str:
    """The fragment that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
