"""One subject in one worktree, from its start until it has landed. Each step may be repeated after a crash."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from onward.base import clock
from onward.base.errors import OnwardError
from onward.base.files import read_text
from onward.base.git import ask, git, is_ancestor, split
from onward.base.text import clip, indent, some
from onward.project import budgeting, proving
from onward.project.resolving import resolve
from onward.project.worktrees import checks_of_finished, subjects_of
from onward.proof import checkpoints
from onward.proof.checks import Check, distinct
from onward.proof.evidence import FOLDER, Evidence, Record, evidence_path
from onward.proof.runs import Run as CheckRun
from onward.proof.tree import Worktree
from onward.runner import jobs, repository
from onward.runner.jobs import Result
from onward.runner.milestone import close_milestone
from onward.runner.site import Run, Site
from onward.runner.task import work_task
from onward.runner.team.mainline import ClaimLostError, Mainline

CLAIM_LOST = "its claim has passed to someone else"
_MARKERS = "^(<<<<<<<|>>>>>>>) "


class _Trouble(NamedTuple):
    """Why work cannot land as it is."""

    summary: str
    detail: str = ""
    failed: CheckRun | None = None


class Lane:
    """`state`, in the receipt, has the worktree's `root`, the `kind` of subject, the commit that it `began`
    at, the one that it is `on` now, and its `result` while that waits to land.
    """

    def __init__(self, run: Run, mainline: Mainline, subject: str, landing: threading.Lock) -> None:
        self.run, self.mainline, self.subject, self.landing = run, mainline, subject, landing
        self.state: dict[str, Any] = run.receipt.data["lanes"][subject]
        self.root: str = self.state["root"]

    def work(self) -> None:
        if "on" not in self.state:
            self._move_to(tip := self.mainline.tip())
            if shelved := self.mainline.project(self.root).evidence(self.subject).last("shelved"):
                self._copy_checkpoint(shelved, self.mainline.root, self.root, str(shelved.get("checkpoint")))
            self._save(began=tip, on=tip)
        while True:
            if self.subject in self.run.receipt.jobs or not self.state.get("result"):
                self._produce()
            if outcome := self._land(Result(*self.state["result"])):
                return self.end(outcome)

    def has_work(self) -> bool:
        return bool(self.subject in self.run.receipt.jobs or self._reported())

    def end(self, outcome: Result | None = None) -> None:
        """With no `outcome`, the subject had not begun, and is given back."""
        receipt = self.run.receipt
        with receipt.lock:
            receipt.jobs.pop(self.subject, None)
            if outcome:
                self._report(outcome)
            del receipt.data["lanes"][self.subject]
            receipt.save()
        self.mainline.release(self.subject, self.root)
        if outcome:
            self.run.say(
                str(outcome) if outcome.outcome in ("dropped", "blocked") else f"{self.subject} landed"
            )

    def drop(self, why: str) -> None:
        """Give the subject up halfway. What its worktree holds is kept in a commit."""
        result = Result(*self.state.get("result") or (self.subject, "", "dropped"))
        if not result.commit and os.path.isdir(self.root):
            paths, head = repository.uncommitted(self.root), repository.position(self.root)[1]
            result = result._replace(commit=self._commit(head, paths, f"Begin {self.subject}\n"))
        self.end(dropped(result, why))

    def _produce(self) -> None:
        """Have the work done, and fold it into one commit."""
        if self.subject not in self.run.receipt.jobs and (last := self._reported()):
            result = Result(**last)  # the job had ended just before a crash
        else:
            result = (work_task if self.state["kind"] == "task" else close_milestone)(
                self._site(), self.subject
            )
        commits = ask(self.root, "rev-list", f"{self.state['on']}..HEAD").split()
        if len(commits) > 1:
            commits = [
                repository.commit_tree(self.root, "HEAD^{tree}", self._message("HEAD"), self.state["on"])
            ]
        result = self._with_checkpoint_moved(result._replace(commit=commits[0] if commits else None))
        with self.run.receipt.lock:
            self._report(result._replace(outcome="unlanded"))
            self._save(result=result)

    def _land(self, result: Result) -> Result | None:
        """Returns None if the work has gone back to a worker."""
        if not result.commit:
            return result
        with self.landing:
            while True:
                self.run.meter.require("seconds")
                tip, tried = self.mainline.tip(), self.state.get("landing")
                if tried and is_ancestor(self.root, tried, tip):
                    return result._replace(commit=tried)
                if self._was_changed(tip):
                    return dropped(result, "someone else has changed it meanwhile")
                commit, trouble = self._combine(result, tip)
                if trouble:
                    break
                self._save(landing=commit)
                try:
                    if self.mainline.publish(self.subject, self.root, tip, commit):
                        return result._replace(commit=commit)
                except ClaimLostError:
                    return dropped(result, CLAIM_LOST)
        if result.outcome != "done":
            return dropped(result, trouble.summary)
        return self._send_back(result, tip, trouble)

    def _combine(self, result: Result, tip: str) -> tuple[str, _Trouble | None]:
        """A commit of the work on `tip`, if it passes there."""
        work, shelved = str(result.commit), self.state.get("shelved")
        if tip == self.state["on"] == self.state["began"] and not shelved:
            return work, None
        conflicts = self._replay(work, tip)
        if marked := self.state.get("conflicts"):
            words = ("--literal-pathspecs", "grep", "-lzIE", _MARKERS, "--", *marked)
            conflicts = sorted({*conflicts, *split(git(self.root, *words, check=False))})
        if conflicts:
            self._save(conflicts=sorted({*conflicts, *(marked or ())}))
            advice = "Keep what both sides meant, and leave no conflict marker."
            return "", _Trouble(f"it conflicts with work that has landed, in {some(conflicts, 20)}", advice)
        site = self._site()
        if result.outcome == "done" and (trouble := self._check(site, work, tip)):
            return "", trouble
        if shelved:
            site.project.record(self.subject, shelved)
        # Only the work and its evidence: whatever else the checks have left is no part of it.
        paths = split(git(self.root, "diff-index", "--cached", "--name-only", "-z", tip))
        paths += [each for each in [evidence_path(site.project.bank, self.subject)] if each not in paths]
        return self._commit(tip, paths, self._message(work)), None

    def _check(self, site: Site, work: str, tip: str, excused: Sequence[str] = ()) -> _Trouble | None:
        """Run the task's checks, and those of all that has landed since it began.

        Another task's check is `excused` if it fails without this work too.
        """
        project = site.project
        own = distinct(proving.checks_of(project, project.plan(), project.task(self.subject)))
        evidence = self._changed(self.state["began"], tip, project.bank.path(FOLDER))
        theirs = distinct([*own, *checks_of_finished(project, subjects_of(evidence))])[len(own) :]
        runs = self._run(site, own + [each for each in theirs if each.command not in excused])
        if not runs or (last := runs[-1]).passed:
            project.record(self.subject, *(run.record() for run in runs if not run.reused))
            return None
        for check in (each for each in theirs if each.command == last.command):
            self._move_to(tip)
            if not self._run(self._site(), [check])[0].passed:
                self._replay(work, tip)
                return self._check(self._site(), work, tip, [*excused, check.command])
        return _Trouble(f"together with work that has landed, {last.refusal('')[0]}", indent(last.tail), last)

    def _run(self, site: Site, checks: list[Check]) -> list[CheckRun]:
        runner = site.project.runner(self.subject)
        return runner.run(checks, runner.worktree.snapshot(), reuse=True) if checks else []

    def _send_back(self, result: Result, tip: str, trouble: _Trouble) -> Result | None:
        """Start the task anew on `tip`, with its work in the tree and one more try spent."""
        project = self.mainline.project(self._move_to(tip))
        bank, work = project.bank, str(result.commit)
        path = evidence_path(bank, self.subject)
        known = project.evidence(self.subject).records
        made = Evidence(ask(self.root, "cat-file", "blob", f"{work}:{path}")).records
        try:
            proving.start(project, self.subject)
        except OnwardError as error:
            return dropped(result, error.message)
        rows = {each: read_text(self.root, each) for each in (path, project.task(self.subject).path)}
        self._replay(work, tip)
        git(self.root, "reset", "--quiet")
        with bank.change() as change:
            for each, text in rows.items():
                change.write(each, text)
        carried = [each for each in made if each not in known and each["event"] not in ("start", "done")]
        spent = {"event": "failed", "cause": "landing", "summary": trouble.summary}
        project.record(self.subject, *carried, *([trouble.failed.record()] if trouble.failed else ()))
        budgeting.spend(project, project.task(self.subject), spent)
        feedback = (
            f"The work on this task is in the tree, and cannot land: {trouble.summary}\n{trouble.detail}"
        )
        with self.run.receipt.lock:
            self._report(result._replace(outcome="returned", detail=trouble.summary, commit=None))
            self.state.update(on=tip, result=None)
            jobs.begin(
                self._site(), self.subject, "task", self.run.options.model, feedback=clip(feedback, 6000)
            )
        self.run.say(f"{self.subject} returned: {trouble.summary}")
        return None

    def _replay(self, work: str, tip: str) -> list[str]:
        """Put the work on `tip`, uncommitted, and name the files that conflict.

        No merge driver of the user's runs, as it may be a script that a worker has changed.
        """
        self._move_to(tip)
        keys = ask(self.root, "config", "--name-only", "--get-regexp", r"^merge\..*\.driver$").split("\n")
        plain = [word for key in keys if key for word in ("-c", f"{key}=git merge-file %A %O %B")]
        try:
            git(self.root, *plain, "-c", "rerere.enabled=false", "cherry-pick", "--no-commit", work)
        except OnwardError:
            if not ask(self.root, "ls-files", "--unmerged"):
                raise
            return resolve(self.mainline.project(self.root)).conflicts
        return []

    def _was_changed(self, tip: str) -> bool:
        """Whether the subject's row or, for a milestone, any of its rows differs from when it was worked on."""
        before, bank = self.state["on"], self.mainline.project(self.root).bank
        if tip == before:
            return False
        if self.state["kind"] != "task":
            return bool(self._changed(before, tip, bank.path(f"memory-bank/*-{self.subject}.md")))
        rows = [
            ask(self.root, "grep", "-hwF", "-e", self.subject, commit, "--", bank.path("memory-bank/*-*.md"))
            for commit in (before, tip)
        ]
        own = [[row for row in each.split("\n") if self.subject in row[1:].split("|")[0]] for each in rows]
        return own[0] != own[1] or bool(self._changed(before, tip, evidence_path(bank, self.subject)))

    def _with_checkpoint_moved(self, result: Result) -> Result:
        """The shelved work of a blocked task must outlive this worktree."""
        record = self.mainline.project(self.root).evidence(self.subject).last("shelved") or {}
        if (said := f"revert {record.get('checkpoint')} ") not in result.detail:
            return result
        name = f"shelved-{self.subject}-{record['snapshot'][:6]}"
        self._copy_checkpoint(record, self.root, self.mainline.root, name)
        self._save(shelved=record | {"checkpoint": name, "at": clock.now()})
        return result._replace(detail=result.detail.replace(said, f"revert {name} "))

    def _copy_checkpoint(self, shelved: Record, source: str, target: str, name: str) -> None:
        there, here = (Worktree(self.mainline.project(root).bank) for root in (source, target))
        with self.mainline.lock:
            for kept in checkpoints.saved(there):
                is_meant = (kept.name, kept.tree) == (shelved.get("checkpoint"), shelved.get("snapshot"))
                if is_meant and (kept := kept._replace(name=name)) not in checkpoints.saved(here):
                    checkpoints.save(here, kept)

    def _reported(self) -> dict[str, Any]:
        """The subject's latest entry among the run's results, since this lane began."""
        results = self.run.receipt.results[self.state["reported"] :]
        return next((each for each in reversed(results) if each["subject"] == self.subject), {})

    def _report(self, result: Result) -> None:
        """Correct that entry, which was made before anything had landed."""
        if (last := self._reported()) and last["outcome"] != "returned":
            last.update(result._asdict())
        else:
            self.run.receipt.results.append(result._asdict())

    def _commit(self, parent: str, paths: Sequence[str], message: str) -> str:
        return repository.prepare_commit(self.root, parent, paths, message, frozenset())

    def _move_to(self, commit: str) -> str:
        git(self.root, "reset", "--quiet", "--hard", commit)
        git(self.root, "clean", "--quiet", "--force", "-d")
        return self.root

    def _changed(self, old: str, new: str, pattern: str) -> list[str]:
        return split(git(self.root, "diff-tree", "-r", "--name-only", "-z", old, new, "--", pattern))

    def _message(self, commit: str) -> str:
        return ask(self.root, "cat-file", "commit", commit).partition("\n\n")[2] + "\n"

    def _site(self) -> Site:
        return Site(self.run, self.mainline.project(self.root))

    def _save(self, **facts: object) -> None:
        with self.run.receipt.lock:
            self.state.update(facts)
            self.run.receipt.save()


def dropped(result: Result, why: str) -> Result:
    kept = f"; its work is in the commit {result.commit[:12]}" if result.commit else ""
    kept = f"; it was blocked: {result.detail}" if result.outcome == "blocked" else kept
    return result._replace(outcome="dropped", detail=why + kept, commit=None)
