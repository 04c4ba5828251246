"""A milestone's review: Onward counts the passes and keeps the findings, and the reviewer judges."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from onward.bank import reviews
from onward.bank.layout import MILESTONES
from onward.bank.milestones import specs
from onward.bank.names import AGGREGATE, OPEN_STATES
from onward.base import git
from onward.base.errors import OnwardError, UsageError
from onward.base.markdown import Document
from onward.base.secrets import mask
from onward.base.text import clip, counted, one_line, printable, some
from onward.plan.model import Milestone
from onward.plan.writer import PlanWriter
from onward.project.workspace import Workspace
from onward.proof.evidence import Evidence, Record, evidence_path
from onward.proof.tree import Snapshot, Worktree

BLOCKING = ("P0", "P1", "P2")
STOPPED = "the review stopped at its limit"

# Lessons and current facts are written up after the review, and do not call for another.
_WRITE_UP = ("memory-bank/", "tasks/", "evolution/", "docs/archive-", "stages.md")


class Finding(NamedTuple):
    severity: str
    text: str

    @property
    def blocks(self) -> bool:
        return self.severity in BLOCKING


class Review(NamedTuple):
    """`gate` is `passed`, `active` or `stopped`. `findings` are the last pass's. `base` is where work began."""

    milestone: Milestone
    iterations: int
    limit: int
    findings: list[Finding]
    gate: str
    base: str | None


def review(
    project: Workspace, name: str | None = None, findings: Sequence[str] = (), note: str = ""
) -> Review:
    """Record one pass over the whole milestone. With no P1 or P2 finding, it is clean."""
    found = [_finding(text) for text in findings]
    with project.writing() as writer:
        case = Case(project, name)
        case.require_closed_rows()
        case.record_pass(writer, found, note)
    return review_state(project, case.id)


def review_state(project: Workspace, name: str | None = None) -> Review:
    """Where the review stands. This records nothing."""
    case = Case(project, name)
    gate = "passed" if case.is_passed else "stopped" if case.count >= case.limit else "active"
    starts = [record for each in case.work for record in each.all("start")]
    base = min(starts, key=lambda record: str(record.get("at")), default={}).get("base")
    base = base if isinstance(base, str) and base.isalnum() else None
    return Review(case.milestone, case.count, case.limit, findings_of(case.last_pass), gate, base)


def findings_of(record: Record) -> list[Finding]:
    listed = record.get("findings")
    found = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    return [Finding(str(each.get("severity")), str(each.get("text"))) for each in found]


class Case:
    """An active milestone as its files have it now. With no name, the only one whose rows are all closed."""

    def __init__(self, project: Workspace, name: str | None) -> None:
        self.project, self.plan = project, project.plan()
        self.milestone = milestone = self.plan.milestone(name.strip() if name else self._finished())
        self.id = milestone.id
        if milestone.retired:
            message = f"{self.id} was retired as {milestone.outcome}, and its record is frozen"
            raise OnwardError("retired", message, 'plan new work with `onward milestone new "TITLE"`')
        if self.id == AGGREGATE:
            message = f"{milestone.path} has no milestone ID, so it cannot be reviewed or retired"
            raise OnwardError("no-milestone-id", message, "move its rows to a file such as status-M01.md")
        self._require_readable()
        self.tasks = self.plan.tasks(milestone=self.id)
        self.evidence = project.evidence(self.id)
        self.last_pass = self.evidence.last("review") or {}
        self.status = Document(project.bank.read(f"memory-bank/{os.path.basename(milestone.path)}") or "")

    @cached_property
    def specification(self) -> Document:
        """A child keeps its specification in its own file."""
        is_child = self.milestone.kind != "status"
        source = self.status if is_child else Document(self.project.bank.read(MILESTONES) or "")
        for spec in specs(source):
            if spec.id == self.id:
                return Document(re.sub("^###", "##", "".join(source.lines[spec.at : spec.end])))
        return Document(f"## {self.id} - {self.milestone.title}\n")

    @cached_property
    def terms(self) -> reviews.Terms:
        """A sign-off that was once awaited stays due, even if it is taken out of the specification."""
        terms = reviews.terms([self.specification, self.status], self.milestone.path)
        awaited = str((self.evidence.last("awaiting") or {}).get("criteria") or "")
        always = self.project.settings().table("review", independent=False)["independent"]
        return terms._replace(signoff=terms.signoff or awaited, independent=terms.independent or always)

    @cached_property
    def work(self) -> list[Evidence]:
        return [self.project.evidence(task.id) for task in self.tasks]

    @cached_property
    def snapshot(self) -> Snapshot:
        return Worktree(self.project.bank).snapshot()

    @cached_property
    def tree(self) -> str:
        """A digest of what a review or a sign-off judges."""
        write_up = tuple(map(self.project.bank.path, _WRITE_UP))
        files = [
            f"{blob} {path}" for path, blob in self.snapshot.files.items() if not path.startswith(write_up)
        ]
        return sha256(os.fsencode("\0".join(files))).hexdigest()[:32]

    @cached_property
    def count(self) -> int:
        """The most passes that the status file or the evidence shows, now or as last committed."""
        committed = git.text_at(self.project.root, "HEAD", evidence_path(self.project.bank, self.id))
        counts = [reviews.written_count(self.status)]
        for passes in (self.evidence.all("review"), Evidence(committed).all("review")):
            counts += [len(passes), *(n for each in passes if isinstance(n := each.get("iteration"), int))]
        return max(counts)

    @cached_property
    def extension(self) -> Record:
        """A person's latest approval of more passes."""
        granted = [each for each in self.evidence.all("approval") if isinstance(each.get("limit"), int)]
        return granted[-1] if granted else {}

    @property
    def limit(self) -> int:
        return int(self.extension.get("limit", reviews.LIMIT))

    @property
    def is_passed(self) -> bool:
        last = self.last_pass
        is_clean = last.get("clean") is True and last.get("iteration") == self.count
        return is_clean and last.get("tree") == self.tree and self._may_pass(str(last.get("actor")))

    @property
    def is_signed(self) -> bool:
        wanted = ("sign-off", self.terms.signoff, self.tree)
        given = [
            (each.get("of"), each.get("criteria"), each.get("tree")) for each in self.evidence.all("approval")
        ]
        return wanted in given

    def require_closed_rows(self) -> None:
        if still_open := [task.id for task in self.tasks if task.is_open]:
            self.require_pass_left()
            message = f"{self.id} has {counted(len(still_open), 'open task')}: {some(still_open)}"
            raise OnwardError("open-rows", message, "finish, cancel or supersede each; see `onward next`")

    def require_pass_left(self) -> None:
        if self.count >= self.limit:
            message = f"{self.id} has used its {self.limit} review passes"
            raise OnwardError(
                "review-limit", message, f"stop; a person allows more with `onward approve {self.id}`"
            )

    def require_may_pass(self, note: str) -> None:
        """Refuse a clean pass that could not count, before it spends one."""
        self.require_pass_left()
        if not self._may_pass(self.project.actor):
            message = f"{self.id} needs an independent review, and {self.project.actor} worked on it"
            fix = f"have someone else run `onward milestone review {self.id}`"
            raise OnwardError("not-independent", message, fix)
        if (
            self.last_pass.get("clean") is False
            and self.last_pass.get("tree") == self.tree
            and not note.strip()
        ):
            blocking = [clip(each.text, 80) for each in findings_of(self.last_pass) if each.blocks]
            fix = f'fix them, or say why they do not stand: `onward milestone review {self.id} --clean --note "WHY"`'
            raise OnwardError(
                "unfixed-findings", f"nothing has changed since it was found: {some(blocking)}", fix
            )

    def record_pass(self, writer: PlanWriter, findings: Sequence[Finding], note: str) -> None:
        """Write the next pass to the evidence and the status file. Failing the last adds blocked rows."""
        self.require_pass_left()
        blocking = [each for each in findings if each.blocks]
        if not blocking:
            self.require_may_pass(note)
        number, path, listed = self.count + 1, self.milestone.path, [each._asdict() for each in findings]
        record = {"event": "review", "iteration": number, "clean": not blocking, "findings": listed}
        record |= {"tree": self.tree, "commit": git.head(self.project.root)}
        self.project.record(self.id, record | ({"note": mask(one_line(note))} if note.strip() else {}))
        if blocking and number >= self.limit:
            said = {"blocked": [f"{STOPPED}, and a person allows more with onward approve {self.id}"]}
            titles = [f"Fix {each.severity}: {clip(each.text, 500)}" for each in blocking]
            writer.add_rows(path, [(writer.new_id(self.id), title, "blocked", said) for title in titles])
        gate = "active" if blocking else "passed"
        writer.change.write(path, reviews.with_review(writer.intact(path), gate, number, listed))
        self.count, self.last_pass = number, record | {"actor": self.project.actor}

    def _may_pass(self, reviewer: str) -> bool:
        records = (record for each in self.work for record in each.all("start", "failed", "done"))
        return not self.terms.independent or all(record.get("actor") != reviewer for record in records)

    def _finished(self) -> str:
        active = self.plan.progress()
        finished = [each for each in active if each.states and each.states.keys().isdisjoint(OPEN_STATES)]
        names = [each.milestone for each in finished or active]
        if len(names) != 1:
            message = f"the milestone could be {some(names)}" if names else "no milestone is active"
            raise OnwardError("which-milestone", message, "name one; see `onward status`")
        return names[0]

    def _require_readable(self) -> None:
        """A row that cannot be read may be open, and a damaged file may hide a check."""
        damage = ("merge-conflict", "open-fence")
        shared = self.plan.errors_in(self.project.bank.path(MILESTONES))
        problems = self.plan.errors_in(self.milestone.path) + [
            each
            for each in shared
            if each.rule in damage
            or (each.rule == "duplicate-milestone" and each.message.split()[0] == self.id)
        ]
        for problem in problems:
            if problem.rule not in ("missing-dependency", "dependency-cycle"):
                raise problem.refusal()


def _finding(text: str) -> Finding:
    match = re.fullmatch(r"(?i)\[?(P[0-4])\b\]?[\s:.–—-]*(\S.*)", printable(one_line(text)))
    if not match:
        message = f'the finding "{clip(text, 60)}" needs a severity, P0 to P4, and then its text'
        raise UsageError(message, 'write it like "P1: the total ignores tax"; P3 and P4 do not block')
    return Finding(match[1].upper(), mask(match[2]))
