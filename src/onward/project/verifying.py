"""Running the checks of finished work again, since anyone who can write the repository can forge a record."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from onward.bank.layout import TECH_STACK
from onward.bank.names import status_file
from onward.bank.status import StatusReader
from onward.base import git
from onward.base.errors import OnwardError, Problem
from onward.base.globs import matcher
from onward.base.markdown import Document
from onward.base.text import shell_word
from onward.plan.model import Milestone, Task
from onward.project import inputs, tidying
from onward.project.lessons import lessons_for
from onward.project.standing import Finished, finished_work, outcomes, readable_project_checks
from onward.project.workspace import Workspace
from onward.proof.attention import regressions, unapproved_waivers
from onward.proof.checks import Check, distinct, own_checks
from onward.proof.evidence import FOLDER, Evidence, Record, evidence_path
from onward.proof.runs import Echo, Run, Runner

PROJECT = "project"
MAX_COMMITS = 20

# The errors that could hide a finished row or its check: in a row, in a file's structure, or in reading it.
_HIDING = """severity = 'error' AND (
    rule IN ('malformed-row', 'unreadable-clause', 'merge-conflict', 'open-fence', 'bad-record', 'bad-file-name')
    OR path NOT IN (SELECT path FROM files WHERE digest IS NOT NULL))"""


class Verdict(NamedTuple):
    """`outcome` is `holds`, `proven`, `claimed`, `regressed`, `failing`, `unproven` or `unapproved`.

    `failed` are commands. `commits` are the newest since the proof. `inputs` were consumed and have changed.
    """

    id: str
    title: str
    path: str
    line: int
    outcome: str
    message: str = ""
    failed: Sequence[str] = ()
    commits: Sequence[str] = ()
    inputs: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return self.outcome in ("holds", "proven", "claimed")


class Verified(NamedTuple):
    """`problems` are files that could not be read, and that may hide finished work."""

    passed: bool
    verdicts: list[Verdict]
    runs: list[Run]
    problems: list[Problem]
    lessons: list[str]  # about the runs that failed


def verify(
    project: Workspace, *, since: str | None = None, prove: bool = False, echo: Echo | None = None
) -> Verified:
    """Run each distinct check once. `since` keeps to a branch's work; `prove` records proof for claimed rows."""
    plan, runner, home = project.plan(), project.runner("verify", echo), project.bank.home
    shared = [each for each in readable_project_checks(project, plan) if each.moment != "milestone"]
    branch = None if since is None else _Branch(project, since)
    work = list(finished_work(project, plan, lambda each: not branch or branch.touches(each)))
    problems = plan.index.problems(_HIDING)
    if branch:
        shared = [each for each in shared if not each.paths or any(map(matcher(each.paths), branch.changed))]
        problems = [each for each in problems if each.path in branch.changed]
    if prove and runner.worktree.diff("HEAD", runner.worktree.snapshot(keep=True).tree) != {}:
        message = "--prove needs a committed tree, since no guard has seen the uncommitted changes"
        raise OnwardError("uncommitted", message, "commit first, or prove one row with `onward done ID`")
    required = tidying.requirement_checks(project)
    commands = [command for each in work for command in each.commands] + [command for _, command in required]
    runs = _run_each(runner, distinct(shared + own_checks(commands, project.settings(), home)))
    judge = _Judge(project, runs, shared, work)
    verdicts = [judge.of_project(check) for check in shared]
    verdicts += [judge.of_requirement(note, command) for note, command in required]
    judge.track(PROJECT, project.evidence(PROJECT), verdicts, is_whole=not branch)
    verdicts += filter(None, (judge.of_work(each, prove=prove, is_strict=bool(branch)) for each in work))
    if judge.records:
        with project.bank.change():
            for subject, record in judge.records:
                project.record(subject, record)
    verdicts = sorted(verdicts + (branch.waivers() if branch else []), key=lambda verdict: verdict.passed)
    has_passed = all(each.passed for each in verdicts) and not problems
    taught = (
        line for run in runs for line in lessons_for(project, run.signature, f"{run.error}\n{run.tail}")
    )
    return Verified(has_passed, verdicts, runs, problems, list(dict.fromkeys(taught)))


def _run_each(runner: Runner, checks: list[Check]) -> list[Run]:
    """One at a time, so that a failure stops nothing and a check that edits the tree is the one blamed."""
    runs, tree = [], None
    for check in checks:
        tree = tree or runner.worktree.snapshot()
        runs.append(run := runner.run([check], tree, reuse=False)[-1])
        if not run.passed or check.paths or run.tree != tree.fingerprint():
            tree = None
    return runs


class _Judge:
    """Gives verdicts, and collects the records of what changed since the last `verify`."""

    def __init__(
        self, project: Workspace, runs: list[Run], shared: list[Check], work: list[Finished]
    ) -> None:
        self.project, self.home, self.work = project, project.bank.home, work
        self.runs = {(run.command, run.folder): run for run in runs}
        self.for_tasks = [self.runs[each.command, each.folder] for each in shared if each.moment == "task"]
        self.records: list[tuple[str, Record]] = []
        self.head = git.head(project.root)
        self._commits: Callable[[str, str], list[str]] = cache(partial(_commits_since, project.root))

    def of_project(self, check: Check) -> Verdict:
        """The project's checks are every task's, so a failure dates from the latest proof of any."""
        run, path = self.runs[check.command, check.folder], self.project.bank.path(TECH_STACK)
        dated = self.work if check.moment == "task" and not run.passed else []
        proofs = [(each.id, done) for each in dated if (done := each.evidence.last("done"))]
        proofs = [pair for pair in proofs if outcomes(pair[1]).get(check.command) != "no-tests"]
        task, latest = max(reversed(proofs), key=lambda pair: str(pair[1].get("at")), default=("", {}))
        verdict = self._judged(Verdict(PROJECT, check.command, path, 1, "holds"), [run], latest)
        return (
            verdict._replace(message=f"{verdict.message}; the latest proof is {task}'s") if task else verdict
        )

    def of_requirement(self, note: str, command: str) -> Verdict:
        verdict = Verdict(note, command, self.project.bank.path(f"notes/{note}.md"), 1, "holds")
        return self._judged(verdict, [self.runs[command, self.home]], {})

    def track(
        self, subject: str, evidence: Evidence, verdicts: list[Verdict], *, is_whole: bool = True
    ) -> None:
        """Record what began or ceased to fail. Unless every check ran, one that did not run stays as it was."""
        known, failing = regressions(evidence), {command for each in verdicts for command in each.failed}
        ceased = [each for each in known - failing if is_whole or any(each == key[0] for key in self.runs)]
        for event, commands in (("regressed", failing - known), ("recovered", ceased)):
            self.records += [
                (subject, {"event": event, "command": each, "commit": self.head}) for each in sorted(commands)
            ]

    def of_work(self, work: Finished, *, prove: bool, is_strict: bool) -> Verdict | None:
        """None for a task that has only the project's checks, while one of them fails."""
        task, evidence = work.task, work.evidence
        own = [self.runs[command, self.home] for command in work.commands]
        is_claimed = task is not None and evidence.proof == "claimed"
        changed = inputs.changed_inputs(self.project, task) if task and not is_claimed else []
        verdict = Verdict(work.id, work.title, work.path, work.line, "holds", inputs=changed)
        proof = {} if is_claimed else evidence.last("done", "closed") or {}
        verdict = self._judged(verdict, own, proof)
        self.track(work.id, evidence, [verdict])
        runs = own + [run for run in self.for_tasks if run not in own]
        has_passed = bool(runs) and all(run.passed for run in runs)
        if task and changed and has_passed:
            self.records.append(
                (work.id, {"event": "rechecked", "consumed": inputs.fingerprints(self.project, task)})
            )
        if not (task and is_claimed and verdict.passed):
            return verdict if own or all(run.passed for run in runs) else None
        if evidence.last("start", "pin", "failed") or task.says("signoff") or task.says("metric"):
            message = f"marked complete, but `done` never accepted it; run `onward done {task.id}`"
            return verdict._replace(outcome="unproven" if is_strict else "claimed", message=message)
        if not has_passed:
            return verdict._replace(
                outcome="claimed", message="a check of the project fails" if runs else "it has no check"
            )
        if not prove:
            return verdict._replace(outcome="claimed", message="its checks pass now")
        passes = [{"command": run.command, "folder": run.folder, "tree": run.tree} for run in runs]
        done = {"event": "done", "proof": "proven", "by": "verify", "commit": self.head, "checks": passes}
        consumed = inputs.fingerprints(self.project, task)
        self.records.append((work.id, done | ({"consumed": consumed} if consumed else {})))
        return verdict._replace(outcome="proven")

    def _judged(self, verdict: Verdict, runs: list[Run], proof: Record) -> Verdict:
        failed = [run for run in runs if not run.passed]
        if not failed:
            return verdict
        return verdict._replace(
            outcome="regressed" if proof else "failing",
            message="; ".join(run.refusal("onward verify")[0] for run in failed),
            failed=[run.command for run in failed],
            commits=self._commits(str(proof.get("commit") or ""), str(proof.get("at"))) if proof else [],
        )


def _commits_since(root: str, commit: str, moment: str) -> list[str]:
    """After a rebase or squash, or in a shallow clone, the proof's commit is gone and its time stands in."""
    log = ("log", f"--max-count={MAX_COMMITS}", "--no-show-signature", "--format=%h %s")
    span = f"{commit}..HEAD" if git.is_ancestor(root, commit) else f"--since={moment}"
    listed = git.git(root, *log, span, "--", check=False)
    return listed.decode(errors="replace").splitlines()


class _Branch:
    """What differs from where the present branch left `since`, committed or not."""

    def __init__(self, project: Workspace, since: str) -> None:
        self.project, root = project, project.root
        self.base = git.fork_point(root, since)
        self.changed = set(git.changed_files(root, self.base))
        self._finished_before: dict[str, dict[str, list[str]]] = {}
        for path in self.changed:
            if path.startswith(project.bank.path("memory-bank/")) and (
                named := status_file(path.rpartition("/")[2])
            ):
                rows = StatusReader(Document(git.text_at(root, self.base, path)), path, named[1]).rows()
                self._finished_before |= {row.id: row.clauses for row in rows if row.state == "completed"}

    def touches(self, work: Task | Milestone) -> bool:
        """Whether the branch finished or edited it, or changed a file in its scope or one that it consumed."""
        if evidence_path(self.project.bank, work.id) in self.changed:
            return True
        if not isinstance(work, Task):
            return False
        if work.path in self.changed and self._finished_before.get(work.id) != work.clauses:
            return True
        patterns = [each.partition("::")[0] for each in (*work.scope, *work.clauses.get("consumes", ()))]
        return bool(patterns) and any(map(matcher(patterns), self.changed))

    def waivers(self) -> list[Verdict]:
        found = []
        for path in sorted(self.changed):
            if path.startswith(self.project.bank.path(f"{FOLDER}/")):
                subject = path.rpartition("/")[2].removesuffix(".jsonl")
                for text in unapproved_waivers(self.project.evidence(subject)):
                    message = f"{text}; a person accepts it with `onward approve {shell_word(subject)}`"
                    found.append(Verdict(subject, "waiver", path, 1, "unapproved", message))
        return found
