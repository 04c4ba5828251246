"""Judging a task's own changes: against its pins, its scope and the tests that it found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from onward.bank.layout import CONFIG, TECH_STACK
from onward.base import clock, git
from onward.base.globs import matcher
from onward.plan.model import Task
from onward.project.budgeting import predecessors
from onward.project.workspace import Workspace
from onward.proof import pins
from onward.proof.changes import Changes, Origin, changes_since, without
from onward.proof.checks import Check
from onward.proof.evidence import FOLDER, Evidence, Record, evidence_path
from onward.proof.pins import Finding, Pins
from onward.proof.tree import Edit, Snapshot, Worktree

# Any task may keep the bank's documents up to date.
_DOCUMENTS = ("memory-bank", "tasks/*.md", "evolution/*.md", "docs/archive-*.md", "stages.md", "GOAL.md")


def own_changes(project: Workspace, task: Task) -> list[str]:
    """The paths that the task has changed. This runs nothing from the repository."""
    worktree = Worktree(project.bank)
    return sorted(Work(project, task, worktree, worktree.snapshot(keep=True)).settled.own)


def has_own_changes(project: Workspace, task: Task) -> bool:
    return bool(own_changes(project, task))


def pins_now(project: Workspace, task: Task, now: Snapshot | None) -> Pins:
    shared = [check for check in project.project_checks(project.plan()) if check.moment == "task"]
    checks = [pins.pinned_check(each, now.fingerprint(each.paths) if now else "") for each in shared]
    return Pins(pins.pinned_row(task.clauses), checks)


def open_scopes(project: Workspace, task: Task, since: str) -> Iterator[str]:
    """What other open tasks answer for: the pinned scope of each that is in progress, or was after `since`."""
    for other in project.plan().tasks(states=["in_progress", "blocked"]):
        if other.id != task.id and other.scope:
            evidence = project.evidence(other.id)
            if other.state == "in_progress" or str((evidence.last("stop") or {}).get("at", "")) >= since:
                yield from Pins.read(evidence.origin.get("pins")).row["scope"]


class Work:
    """A task's work up to the snapshot `now`. One that was never started began at HEAD."""

    def __init__(
        self, project: Workspace, task: Task, worktree: Worktree, now: Snapshot, head: str | None = None
    ) -> None:
        self.project, self.task, self.worktree, self.now = project, task, worktree, now
        self.evidence, self.head = project.evidence(task.id), head or git.head(project.root)
        origin = self.evidence.origin
        self.pins = Pins.read(origin["pins"]) if "pins" in origin else pins_now(project, task, None)

    @cached_property
    def changes(self) -> Changes:
        return self._changes(self.evidence)

    @cached_property
    def settled(self) -> Changes:
        """`changes`, less those of other tasks that were finished meanwhile, which is slower to find."""
        return self._less_finished(self.changes, self.evidence)

    def unrecorded_pins(self) -> list[Record]:
        """For a task that was never started, the record that holds it to its terms from now on."""
        record = {"event": "pin", "base": self.head, "pins": self.pins.stored()}
        return [] if self.evidence.origin else [record]

    def findings(self, checks: Sequence[Check]) -> list[Finding]:
        return [*self._broken_pins(checks), *self.weakened_tests(checks), *self._out_of_scope()]

    def weakened_tests(self, checks: Sequence[Check]) -> list[Finding]:
        """A task also answers for the tests that its predecessors, and work just cancelled, changed."""
        from onward.proof.testguard import weakened

        began = str(self.evidence.origin.get("at") or clock.now())
        others = [*predecessors(self.project, self.task), *self._cancelled_on_this_base()]
        earlier = [each for each in others if each.origin and str(each.origin.get("at")) <= began]
        first = min(earlier, key=lambda each: str(each.origin.get("at")), default=self.evidence)
        changes = self.changes if first is self.evidence else self._changes(first)
        inherited = [name for each in earlier for name in Pins.read(each.origin.get("pins")).row["tests"]]
        declared = self._row["tests"] + inherited
        if not (found := weakened(self.worktree, changes.own, self.now, checks, declared)):
            return []
        own = self._less_finished(changes, first).own
        return found if own == changes.own else weakened(self.worktree, own, self.now, checks, declared)

    def _cancelled_on_this_base(self) -> list[Evidence]:
        """Or cancelling a task and starting another would pass its edits off as the user's."""
        base = self.evidence.origin.get("base", self.head)
        cancelled = (
            self.project.evidence(each.id) for each in self.project.plan().tasks(states=["cancelled"])
        )
        return [
            each
            for each in cancelled
            if each.origin.get("actor") == self.project.actor and each.origin.get("base") == base
        ]

    def _broken_pins(self, checks: Sequence[Check]) -> Iterator[Finding]:
        task, bank = self.task, self.project.bank
        commands = {check.command for check in checks}
        yield from pins.row_findings(self._row, task.clauses, commands, task.path, task.line)
        sources = [bank.path(TECH_STACK), bank.path(CONFIG)]
        if found := list(pins.check_findings(self.pins.checks, checks, sources[0])):
            edited = [path for path in sources if path in self.settled.own]
            if edited or not any(path in self.settled.theirs for path in sources):
                yield from (each._replace(path=(edited or sources)[0]) for each in found)

    def _out_of_scope(self) -> list[Finding]:
        scope = self._row["scope"] or self.task.scope
        allowed = [self.project.bank.path(name) for name in _DOCUMENTS]
        allowed += [name.partition("::")[0] for name in self._row["tests"]]
        if any(run.get("outcome") == "changed-tree" for run in self.evidence.all("check")):
            allowed.append("**/.gitignore")  # that refusal asks for the checks' output to be ignored
        if not scope or not pins.scope_findings(scope, allowed, self.changes.own):
            return []
        elsewhere = matcher(open_scopes(self.project, self.task, self._began(self.evidence)))
        return pins.scope_findings(scope, allowed, [path for path in self.settled.own if not elsewhere(path)])

    @cached_property
    def _row(self) -> dict[str, list[str]]:
        """The pinned clauses or, if the row is as a teammate's commit left it, the present ones."""
        task, present = self.task, pins.pinned_row(self.task.clauses)
        if present != self.pins.row and (edit := self.changes.theirs.get(task.path)):
            from onward.bank.tables import cells

            texts = self.worktree.read(edit)

            def has_row(version: str | None) -> bool:
                lines = texts[version].decode(errors="replace").splitlines()
                return any(task.notes in cells(line) for line in lines if task.id in line)

            if has_row(edit.new) and not has_row(edit.old):
                return present
        return self.pins.row

    def _changes(self, evidence: Evidence) -> Changes:
        record = evidence.origin or {"base": self.head}
        actors = frozenset(str(each.get("actor")) for each in evidence.all("start"))
        path = evidence_path(self.project.bank, self.task.id)
        base, snapshot, at = (str(record.get(key) or "") for key in ("base", "snapshot", "at"))
        return changes_since(self.worktree, Origin(base, snapshot, at, path, actors), self.head, self.now)

    def _less_finished(self, changes: Changes, evidence: Evidence) -> Changes:
        own, theirs = changes.own, dict(changes.theirs)
        for edits in self._finished_since(self._began(evidence)) if own else ():
            own = without(self.worktree, own, edits)
            theirs |= edits
        return changes._replace(own=own, theirs=theirs)

    def _began(self, evidence: Evidence) -> str:
        """When the tree that the task is compared with was made. With no start, that is a commit."""
        if evidence.origin.get("snapshot"):
            return str(evidence.origin.get("at"))
        base = str(evidence.origin.get("base", self.head) or "")
        asked = ("log", "-1", "--no-show-signature", "--format=%ct", base, "--")
        return clock.stamp(int((base.isalnum() and git.ask(self.project.root, *asked)) or 1))

    def _finished_since(self, moment: str) -> list[dict[str, Edit]]:
        """The changes of each task that began and passed its own guards since `moment`, oldest first."""
        import calendar
        import time

        from onward.base.system import folder_entries

        try:
            since = calendar.timegm(time.strptime(moment, "%Y-%m-%dT%H:%M:%SZ")) - 2
        except ValueError:
            return []
        entries = folder_entries(f"{self.project.root}/{self.project.bank.path(FOLDER)}")
        names = [each.name for each in entries if each.stat(follow_symlinks=False).st_mtime >= since]
        spans = []
        for name in names:
            evidence = self.project.evidence(name.removesuffix(".jsonl"))
            done, began = evidence.last("done"), next(iter(evidence.all("start", "pin")), {})
            if done and name != f"{self.task.id}.jsonl" and str(done.get("at")) >= moment:
                first = began.get("snapshot") or began.get("base") or done.get("commit")
                spans.append((str(done.get("at")), str(first), str(done.get("snapshot"))))
        return [self.worktree.diff(first, last) or {} for _, first, last in sorted(spans)]
