"""Looking back on a milestone: what it cost, what went wrong, and what is worth keeping."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from onward.base.errors import OnwardError
from onward.base.text import clip, shell_word
from onward.memory.catalog import Catalog
from onward.plan.model import Milestone, Task
from onward.plan.view import Plan
from onward.project import lessons
from onward.project.workspace import Workspace
from onward.proof.evidence import Evidence
from onward.proof.tally import USAGE, Effort, Regression, effort, regressions


class Worked(NamedTuple):
    task: Task
    effort: Effort


class Total(NamedTuple):
    """`value` is the sum over the tasks for which it is known, or None if there are none."""

    value: float | None
    unknown: int


class Retro(NamedTuple):
    """`tasks` are those that were finished or worked on. `offers` are lines about lessons."""

    milestone: Milestone
    tasks: list[Worked]
    totals: dict[str, Total]
    review_passes: int | None
    regressions: list[Regression]
    offers: list[str]


def retro(project: Workspace, name: str | None = None) -> Retro:
    """Of the milestone named, or else of the last one retired, or else of the first active one."""
    plan = project.plan()
    milestone = plan.milestone(name) if name else _latest(project, plan)
    tasks = project.with_proof(plan, plan.tasks(milestone=milestone.id, retired=True))
    evidence = {task.id: project.evidence(task.id) for task in tasks}
    begun = [task for task in tasks if task.state == "completed" or evidence[task.id].records]
    sessions = _session_usage(project)
    worked = [Worked(task, _effort(evidence[task.id], sessions.get(task.id))) for task in begun]
    own = project.evidence(milestone.id)
    efforts = [each.effort for each in worked]
    reviews = [effort(own)] if own.last("usage") else []
    totals = {
        key: _total([getattr(each, key) for each in efforts])
        for key in ("attempts", "seconds", "check_seconds")
    }
    totals |= {key: _total([each.usage[key] for each in efforts + reviews]) for key in USAGE}
    written = milestone.fields.get("review iterations", "")
    passes = int(written) if written.isdecimal() and len(written) < 9 else len(own.all("review")) or None
    offers = list(_offers(project, evidence)) if lessons.offers_enabled(project) else []
    return Retro(milestone, worked, totals, passes, regressions(evidence | {milestone.id: own}), offers)


def _session_usage(project: Workspace) -> dict[str, dict[str, float | None]]:
    if not project.bank.is_audited():
        return {}
    from onward.project.auditing import session_usage

    return {task: usage._asdict() for task, usage in session_usage(project).items()}


def _effort(evidence: Evidence, in_sessions: dict[str, float | None] | None) -> Effort:
    """The evidence has what the runner spent, and the audit what interactive sessions did."""
    found = effort(evidence)
    if not in_sessions:
        return found
    parts = [in_sessions, found.usage] if evidence.last("usage") else [in_sessions]
    totals = {key: _total([part[key] for part in parts]) for key in USAGE}
    return found._replace(usage={key: None if each.unknown else each.value for key, each in totals.items()})


def _latest(project: Workspace, plan: Plan) -> Milestone:
    known = plan.milestones(retired=True)
    if not known:
        raise OnwardError("no-milestone", "there is no milestone to look back on", "see `onward status`")
    retired = [each for each in reversed(known) if each.retired]

    def closed(milestone: Milestone) -> str:
        return str(
            (project.evidence(milestone.id).last("closed") or {}).get("at")
            or milestone.fields.get("retired", "")
        )

    return max(retired, key=closed, default=known[0])


def _total(values: list[float | None]) -> Total:
    known = [value for value in values if value is not None]
    return Total(round(sum(known), 4) if known else None, len(values) - len(known))


def _offers(project: Workspace, evidence: dict[str, Evidence]) -> Iterator[str]:
    """Lessons whose failure came back are put to the test, and failures with no lesson are offered one."""
    catalog, seen = Catalog(project.bank), set()
    for task, found in evidence.items():
        failures = [record for record in found.all("check") if record.get("signature")]
        for record in failures:
            for note in lessons.answering(catalog, str(record["signature"]), str(record.get("error"))):
                if note.id not in seen and max(note.created, note.confirmed) < str(record.get("at")):
                    seen.add(note.id)
                    tally = f"confirmed {note.confirmations}, contradicted {note.contradictions}"
                    yield f"This lesson applied in {task} ({tally}): {clip(note.title, 160)}"
                    name = shell_word(note.id)
                    yield f'  If it held: onward note confirm {name}; if not: onward note dispute {name} "WHY"'
        if failures:
            yield from lessons.offer(project, task)
