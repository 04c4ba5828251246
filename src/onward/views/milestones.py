"""A milestone's review and closure as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onward.base.text import clip, first_lines, indent, some
from onward.views import View
from onward.views.proof import runs_view

if TYPE_CHECKING:
    from onward.project.closing import Closed
    from onward.project.reviewing import Review

_SHOWN = 12


def review_view(review: Review, *, is_new: bool) -> View:
    """With no new pass to report, this says what to review."""
    name, fields = review.milestone.id, review.milestone.fields
    lines = [f"Review of {name}: {review.gate}, {review.iterations} of {review.limit} passes used"]
    findings = sorted(review.findings, key=lambda each: each.severity)
    found = [f"{each.severity}: {clip(each.text, 200)}" for each in findings]
    lines += map(indent, first_lines(found, _SHOWN, f"see {review.milestone.path}"))
    if review.gate == "passed":
        return [*lines, f"Next: onward milestone close {name}"]
    if review.gate == "stopped":
        return [
            *lines,
            f"Only a person can allow more passes, with `onward approve {name}`.",
            "Next: onward next",
        ]
    if is_new:
        return [
            *lines,
            "Fix each P1 and P2, then review the whole again.",
            f"Next: onward milestone review {name}",
        ]
    where = f" (`git diff {review.base[:12]}`, and untracked files)" if review.base else ""
    lines += [f"{key.title()}: {clip(fields[key], 800)}" for key in ("goal", "acceptance") if fields.get(key)]
    return [
        *lines,
        "Fix each P1 and P2 above first." * any(each.blocks for each in findings),
        f"Read all of its changes{where} against these.",
        f'If you find faults: `onward milestone review {name} --finding "P1: TEXT"`, once for all of them.',
        "P1 (wrong or unsafe) and P2 (short of the acceptance) block; P3 becomes a candidate direction.",
        f"Next: onward milestone review {name} --clean"
        if any(each.blocks for each in findings)
        else f"Next: onward milestone close {name} --reviewed",
    ]


def closed_view(closed: Closed, waived: list[str]) -> View:
    return [
        *runs_view(closed.runs[:_SHOWN]),
        f"and {len(closed.runs) - _SHOWN} more checks passed" if len(closed.runs) > _SHOWN else "",
        f"Retired {closed.milestone} as {closed.outcome}: {closed.record}",
        f"New candidates: {some([clip(each, 80) for each in closed.candidates])}"
        if closed.candidates
        else "",
        f"Reconsider: {some(closed.downstream, _SHOWN)}" if closed.downstream else "",
        f"Waivers still wait for a person in `onward inbox`: {some(waived)}" if waived else "",
        f"`onward retro {closed.milestone}` shows what it took.",
        "Next: onward next",
    ]
