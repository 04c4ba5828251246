"""A goal as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onward.base.text import clip, labelled, some
from onward.views import View

if TYPE_CHECKING:
    from onward.plan.grants import Grant, Scope
    from onward.project.goals import Standing

_LISTED = 20


def standing_view(standing: Standing | None) -> View:
    if not standing:
        return ["No goal is active, and there is no draft.", "Next: onward goal suggest"]
    goal, pursuit = standing.goal, standing.pursuit
    names = [name + "?" * (name in goal.conditional) for name in goal.order]
    is_waiting = not standing.approved and any(grant.mark == "approved" for grant in standing.grants)
    needs = [
        f"{request.milestone} {request.action} {_scope(request.scope)}: {decision.verdict}, as {decision.reason}"
        for request, decision in standing.needs
    ]
    facts = {
        "Active goal" if standing.active else "Draft, not started": standing.path,
        "Order" if goal.strict else "Priority": (" -> " if goal.strict else ", ").join(names),
        "Now": some(pursuit.current, _LISTED),
        "Retired": some(pursuit.retired, _LISTED),
        "Skipped until you start one of its tasks": some(pursuit.skipped, _LISTED),
        "Not in the bank": some(pursuit.unknown, _LISTED),
        "Commit policy": goal.commit_policy,
        "External changes": ", ".join(goal.external_mutations) or "none",
        "Done when": goal.completion,
    }
    ending = "goal start" if not standing.active else "goal stop" if pursuit.is_reached else "brief"
    return [
        *(f"{label}: {clip(text, 600)}" for label, text in facts.items() if text),
        labelled("Grants", [clip(grant_line(grant), 300) for grant in standing.grants], _LISTED),
        labelled("Needs", [clip(need, 300) for need in needs], _LISTED),
        "No grant counts until a person runs `onward goal approve` at a terminal." * is_waiting,
        f"Next: onward {ending}",
    ]


def grant_line(grant: Grant) -> str:
    return f"{grant.id} [{grant.mark}] {grant.milestone} {grant.action} {grant.executor} {_scope(grant.scope)}".rstrip()


def _scope(scope: Scope) -> str:
    return " ".join(f"{key}={value!r}" for key, values in scope.items() for value in values)
