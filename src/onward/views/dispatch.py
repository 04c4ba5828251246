"""Waves, assignments and reports as text."""

from __future__ import annotations

from collections.abc import Sequence

from onward.base.text import clip, counted, some
from onward.plan.model import Task
from onward.project.dispatching import Accepted, Assignment, Swept
from onward.views import View
from onward.views.tasks import headline

_LISTED = 20


def waves_view(waves: Sequence[Sequence[Task]], options: str) -> View:
    if not any(waves):
        return ["No task can go out.", "Next: onward dispatch sweep"]
    lines = []
    for number, wave in enumerate(waves, 1):
        lines.append(f"Wave {number}:" + " none, until work in progress is finished" * (not wave))
        lines += [
            f"  {task.id} {clip(task.title, 60)} ({some(task.scope, 3) or 'no scope'})"
            for task in wave[:_LISTED]
        ]
        lines += [f"  and {len(wave) - _LISTED} more"] * (len(wave) > _LISTED)
    is_cramped = "--worktrees" not in options and any(not task.scope for wave in waves for task in wave)
    hint = "A task with no known paths goes alone: give it a --scope with `onward edit`, or use --worktrees."
    return [*lines, hint * is_cramped, f"Next: onward dispatch {f'send{options}' if waves[0] else 'sweep'}"]


def sent_view(sent: Sequence[Assignment], folder: str) -> View:
    """The briefs stay out of the coordinator's context: each subagent fetches its own."""
    return [
        f"Started {counted(len(sent), 'task')}. Give each subagent one of these prompts:",
        *(f"  Run `onward -C {folder} dispatch brief {each.task.id}` and do what it says." for each in sent),
        "Next: when they have ended, onward dispatch sweep",
    ]


def accepted_view(accepted: Accepted) -> View:
    return [
        f"Accepted {headline(accepted.task)}",
        *(f"Kept {path}" for path in accepted.kept),
        *(f"Not kept: {clip(text, 200)}" for text in accepted.passed_over),
        "Next: onward dispatch sweep",
    ]


def swept_view(swept: Swept) -> View:
    lines = []
    for out in swept.out[:_LISTED]:
        said = f": {clip(out.said, 400)}" if out.said else ""
        lines.append(f"{out.task.id} {clip(out.task.title, 50)} [{out.outcome or 'no report'}]{said}")
        lines += [f"  note {number}: {clip(text, 300)}" for number, text in enumerate(out.notes, 1)]
    ready = [out for out in swept.out if out.outcome in ("done", "concerns", "blocked")]
    asking = [out.task.id for out in swept.out if out.outcome == "needs-context"]
    if ready:
        command = f"onward dispatch accept {ready[0].task.id}" + " [--keep NOTE]" * bool(ready[0].notes)
    elif asking:
        command = f"give a subagent the answer, with `onward dispatch brief {asking[0]}`"
    else:
        command = (
            "wait or, if they have ended, onward dispatch sweep --release" if swept.out else "onward dispatch"
        )
    return [
        *(lines or ["No task is out."]),
        f"and {len(swept.out) - _LISTED} more: --json" if len(swept.out) > _LISTED else "",
        f"Pending again: {some(swept.released, 10)}" if swept.released else "",
        f"Removed the spare worktrees of {some(swept.removed)}" if swept.removed else "",
        f"Changes that no task is waiting for: {some(swept.unclaimed)}" if swept.unclaimed else "",
        f"Next: {command}",
    ]
