"""Turning the findings of an outside review into planned work."""

from __future__ import annotations

from onward.base.text import clip
from onward.plan.proposal import CandidatePlan, Finding, MilestonePlan, Problems, Proposal, TaskPlan
from onward.plan.view import Plan

SEVERITIES = ("P1", "P2", "P3", "P4")
_URGENT = ("P1", "P2")
_REAL = ("confirmed", "partial")
DISPOSITIONS = (*_REAL, "resolved", "duplicate", "unsupported")


def with_findings(plan: Plan, proposal: Proposal, problems: Problems) -> Proposal:
    """The proposal with each real finding as a task, if it is urgent, or else as a candidate.

    A task joins the active milestone that its finding names. The others get a remediation milestone for
    each source, whose lineage is the retired milestones that they name: history is never reopened.
    """
    milestones, candidates = list(proposal.milestones), list(proposal.candidates)
    joining: dict[str, list[Finding]] = {}
    remedies: dict[str, list[Finding]] = {}
    for given in proposal.findings:
        finding = given._replace(
            severity=given.severity.upper(),
            disposition=given.disposition.lower(),
            milestone=given.milestone.upper(),
        )
        owners = plan.milestones(retired=True, only=finding.milestone) if finding.milestone else []
        if not _is_complete(finding, bool(owners), problems):
            continue
        if finding.disposition not in _REAL:
            message = f'"{clip(finding.title, 60)}" is {finding.disposition}, so it plans nothing'
            problems.warn(finding.line, "finding-set-aside", message, "tell the review's author why")
        elif finding.severity not in _URGENT:
            trigger = finding.trigger or "It causes a P1 or P2 fault"
            why = f"{finding.source}: {_account(finding)}"
            candidates.append(CandidatePlan(finding.title, why, trigger, line=finding.line))
        elif owners and not owners[0].retired:
            joining.setdefault(finding.milestone, []).append(finding)
        else:
            remedies.setdefault(finding.source, []).append(finding)
    for identifier, found in joining.items():
        milestones.append(MilestonePlan(id=identifier, tasks=_tasks(found), line=found[0].line))
    for source, found in remedies.items():
        lineage = sorted({each.milestone for each in found} - {""})
        remedy = MilestonePlan(
            title=f"Remediate {clip(source, 60)}",
            lane=lineage[0][0] if lineage else "",
            first=any(each.severity == "P1" for each in found),
            goal=f"Fix the urgent findings of {source} that hold for the present code.",
            acceptance="Each finding has a check that failed before its fix and passes after it.",
            lineage=lineage,
            source=source,
            tasks=_tasks(found),
            line=found[0].line,
        )
        milestones.append(remedy)
    return proposal._replace(milestones=milestones, candidates=candidates, findings=())


def _is_complete(finding: Finding, has_owner: bool, problems: Problems) -> bool:
    wrong = {
        name: f"give `{name}`"
        for name in ("title", "source", "evidence")
        if not getattr(finding, name).strip()
    }
    if finding.disposition not in DISPOSITIONS:
        wrong["disposition"] = f"use one of {', '.join(DISPOSITIONS)}"
    if finding.severity not in SEVERITIES and (finding.severity or finding.disposition in _REAL):
        wrong["severity"] = f"judge it yourself, as one of {', '.join(SEVERITIES)}"
    if finding.milestone and not has_owner:
        wrong["milestone"] = "name an active or retired milestone, or none"
    for name, fix in wrong.items():
        problems.error(
            finding.line, "bad-finding", f'the finding "{clip(finding.title, 60)}" has no valid {name}', fix
        )
    return not wrong


def _tasks(findings: list[Finding]) -> list[TaskPlan]:
    return [
        TaskPlan(
            each.title,
            checks=each.checks,
            scope=each.scope,
            source=each.source,
            note=_account(each),
            line=each.line,
        )
        for each in sorted(findings, key=lambda each: each.severity)
    ]


def _account(finding: Finding) -> str:
    theirs = finding.source_severity or "not given"
    return f"{finding.severity} here, {theirs} in the review, {finding.disposition}. Evidence: {finding.evidence}"
