"""Holding an agent that is about to stop with something left undone. In any doubt, it may stop."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from onward.base.text import clip
from onward.hosts.adapters import Answer
from onward.hosts.orders import unsaved_orders

if TYPE_CHECKING:
    from onward.hosts.hooks import Firing

HOLD = "Onward, before you stop:"
_ENDING = 800  # characters, enough for a question and a list of choices
_QUESTION = (
    r"(?i)\?(?![\w.:=&\[])|[？؟]|\b(?:let me know|tell me (?:which|whether|if|what|how)"
    r"|please (?:confirm|choose|pick|provide|tell|advise|clarify)|waiting for your)\b"
)


def is_question(message: str) -> bool:
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", message[-20 * _ENDING :])
    return bool(re.search(_QUESTION, prose[-_ENDING:]))


def note_start(firing: Firing) -> None:
    """The session that ran `start` owns the task, even if its user has other sessions in the checkout."""
    from onward.project.reading import own_tasks

    if not firing.event.tool.endswith("_start") and not re.search(
        r"\bonward( -\S+( \S+)?){0,4} start\b", firing.event.command
    ):
        return
    project, owners = firing.project(), firing.checkout.all("owner")
    for task in own_tasks(project, project.plan()):
        if firing.is_tracked and (task.id not in owners or task.id in str(firing.event.arguments)):
            firing.checkout.put("owner", task.id, firing.event.session)


def hold(firing: Firing) -> Answer | None:
    if not firing.is_tracked or _may_stop(firing) or not firing.setting("stop"):
        return None
    reasons = _unproven(firing) + [
        f'The user gave a standing order: "{order}" If it is meant to last, save it: '
        '`onward remember "TEXT" --kind directive`.'
        for order in unsaved_orders(firing)[:3]
    ]
    return Answer("hold", "\n".join([HOLD, *reasons])) if reasons else None


def _may_stop(firing: Firing) -> bool:
    event, payload = firing.event, firing.event.payload
    was_held = payload.get("stop_hook_active") or payload.get("loop_count")
    was_cut_short = payload.get("status") in ("aborted", "error")
    # Cursor sends the reply in an event of its own, and not to the hooks that it borrows from Claude Code.
    was_asking = firing.session.all("asking").get("", event.host == "cursor")
    is_asking = is_question(event.text("last_assistant_message", "prompt_response"))
    return bool(
        was_held or was_cut_short or was_asking or is_asking or event.text("permission_mode") == "plan"
    )


def _unproven(firing: Firing) -> list[str]:
    from onward.project.guarding import has_own_changes
    from onward.project.reading import own_tasks

    project, session = firing.project(), firing.event.session
    owners, held = firing.checkout.all("owner"), firing.checkout.all("held")
    for task in own_tasks(project, project.plan()):
        if not task.owner or owners.get(task.id, session) != session or task.id in held:
            continue
        latest = project.evidence(task.id).last("start", "failed", "awaiting") or {}
        is_waiting = latest.get("event") == "awaiting"  # for a person's sign-off
        if not is_waiting and has_own_changes(project, task) and firing.checkout.claim("held", task.id):
            return [
                f"{task.id} ({clip(task.title, 80)}) has changes but no proof. Run `onward done {task.id}`. "
                f'If it cannot be finished now, run `onward block {task.id} "REASON"` or `onward handoff "TEXT"`.'
            ]
    return []
