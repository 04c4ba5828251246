"""One task in full, lists of tasks, and progress."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from onward.bank.names import AGGREGATE, MARKERS
from onward.base.errors import Problem, UsageError, did_you_mean
from onward.plan.model import Milestone, Progress, Task, Wait
from onward.project.reading import MAX_LISTED, claimed
from onward.project.workspace import Workspace, steady
from onward.proof.claims import Claim
from onward.proof.evidence import Record

# Each word that Onward prints for a task, and the state that such a task has.
_STATE_WORDS = {state: state for state in MARKERS} | {"ready": "pending", "superseded": "historical"}
_STATE_WORDS |= dict.fromkeys(("proven", "waived", "claimed"), "completed")


class Detail(NamedTuple):
    task: Task
    milestone: Milestone
    waits: list[Wait]
    dependants: list[str]
    brief: str | None  # the path of tasks/<id>.md, if there is one
    evidence: list[Record]


class Status(NamedTuple):
    """Counts cover the active milestones."""

    bank: str
    states: dict[str, int]
    proof: dict[str, int]
    ready: int
    in_progress: list[Task]
    blocked: list[Task]
    milestones: list[Progress]
    retired: int
    stages: list[dict[str, Any]]
    candidates: list[dict[str, Any]]
    problems: list[Problem]
    claims: list[Claim]  # those of other worktrees
    stopped_run: str | None  # how an unattended run stopped, if it waits to be resumed


def show(project: Workspace, name: str) -> Detail:
    """All that is known about one task."""
    plan = project.plan()
    (task,) = project.with_proof(plan, [plan.task(name)])
    brief = project.bank.path(f"tasks/{task.id}.md")
    return Detail(
        task,
        plan.milestone(task.milestone),
        plan.waits(task) if task.is_open else [],
        [dependant.id for dependant in plan.dependants(task.id)],
        brief if os.path.exists(os.path.join(project.root, brief)) else None,
        project.evidence(task.id).records,
    )


def list_tasks(
    project: Workspace, *, all: bool = False, milestone: str | None = None, states: Sequence[str] = ()
) -> list[Task]:
    """The tasks of active milestones, in priority order. `all` adds those of retired ones."""
    plan = project.plan()
    words = ["_".join(state.lower().replace("-", " ").split()) for state in states]
    for word in words:
        if word not in _STATE_WORDS:
            message = f"{word} is not a state.{did_you_mean(word, _STATE_WORDS)}"
            raise UsageError(message, f"use one of {', '.join(_STATE_WORDS)}")
    named, states = (
        plan.milestone(milestone).id if milestone else None,
        [_STATE_WORDS[each] for each in words],
    )
    tasks = project.with_proof(plan, plan.tasks(states=states, milestone=named, retired=all or bool(named)))
    ready = {task.id for task in plan.ready()} if "ready" in words else set()
    whole = {_STATE_WORDS[word] for word in words if word in (*MARKERS, "superseded")}
    return [
        task for task in tasks if not words or task.state in whole or task.proof in words or task.id in ready
    ]


@steady
def status(project: Workspace) -> Status:
    """Progress, with proven and claimed work told apart."""
    from onward.proof.ledger import Ledger

    plan, ledger = project.plan(), Ledger(project.bank)
    progress = [each for each in plan.progress() if each.states or each.milestone != AGGREGATE]
    completed = plan.completed_ids()
    finished = set(completed)
    proof = {kind: len(finished.intersection(ledger.with_proof(kind))) for kind in ("proven", "waived")}
    held = [plan.tasks(states=[state], limit=MAX_LISTED) for state in ("in_progress", "blocked")]
    claims = list(claimed(project, plan).values())
    return Status(
        bank=project.bank.folder or ".",
        states={state: sum(each.states.get(state, 0) for each in progress) for state in MARKERS},
        proof=proof | {"claimed": len(completed) - sum(proof.values())},
        ready=plan.count_ready(),
        in_progress=project.with_proof(plan, held[0]),
        blocked=project.with_proof(plan, held[1]),
        milestones=progress,
        retired=plan.count_retired(),
        stages=plan.outlook("stages"),
        candidates=plan.outlook("candidates"),
        problems=plan.problems() + ledger.index.problems(),
        claims=claims,
        stopped_run=_stopped_run(project) if held[0] or claims else None,
    )


def _stopped_run(project: Workspace) -> str | None:
    from onward.runner.unfinished import unfinished_run

    return run[1] if (run := unfinished_run(project)) else None
