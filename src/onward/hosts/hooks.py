"""What Onward does at each moment of an agent's session, whatever the host.

The prompt and touch hooks run all the time, so each handler imports only what it needs.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING

from onward.bank.layout import Bank, find_bank
from onward.base.files import remove
from onward.hosts.adapters import ADAPTERS, Answer, Event
from onward.hosts.session import MARKS, Marks, leave_receipt, open_marks, state_folder

if TYPE_CHECKING:
    from onward.base.config import Settings
    from onward.project import Project

MAX_EVENT_BYTES = 32 * 1024 * 1024
_ORDER_HINTS = ("always", "never", "from now", "from here", "forward", "future", "remember", "ever ")
_GEMINI_COMPACTED = b'"text":"Got it. Thanks for the additional context!"'


class Firing:
    """One event, with what is known of its checkout, its session and, within that, one agent's context."""

    def __init__(self, event: Event, bank: Bank, marks: Marks, is_lasting: bool) -> None:
        self.event, self.bank = event, bank
        self.checkout = marks
        self.session = marks.of(f"session {event.session}")
        self.context = marks.of(f"context {event.session} {event.text('agent_id')}")
        self.is_tracked = is_lasting and bool(event.session)  # if not, "once" cannot be kept to

    def project(self) -> Project:
        from onward.project import Project

        return Project(self.event.folder)

    def setting(self, name: str) -> object:
        from onward.index.settings import read_settings

        return hook_settings(read_settings(self.bank))[name]


def hook_settings(settings: Settings) -> dict[str, object]:
    table = settings.table("hooks", stop=True, auto_memory="copy")
    table["auto_memory"] = table["auto_memory"].lower()
    if table["auto_memory"] not in ("copy", "block", "off"):
        raise settings.invalid("auto_memory in [hooks] must be copy, block or off")
    return table


def respond(folder: str, words: list[str], data: bytes) -> str:
    """The host's answer to the event in `data`, or "". `words` are the host and where the hook is installed."""
    event = Event(words[0], json.loads(data))
    event.folder = os.path.realpath(os.path.join(folder, event.folder))
    adapter, bank = ADAPTERS[event.host], find_bank(event.folder)
    if not bank or event.moment not in adapter.events.values():
        return ""
    try:
        return _answer(event, bank, words)
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError):
            raise
        remove(os.path.join(state_folder(bank.root), MARKS))  # damage shows only when its page is read
        return _answer(event, bank, words)


def _answer(event: Event, bank: Bank, words: list[str]) -> str:
    state, result = state_folder(bank.root), "failed"
    database, is_lasting = open_marks(state)
    firing = Firing(event, bank, Marks(database, f"checkout {bank.root}/{bank.folder}"), is_lasting)
    try:
        if event.session and firing.session.is_twin(event.moment, " ".join(words)):
            result = "repeat"
            return ""
        _audit(firing)
        answer = _HANDLERS[event.moment](firing)
        result = answer.kind if answer else "silent"
        return json.dumps(ADAPTERS[event.host].render(event, answer)) if answer else ""
    except Exception as error:
        result = f"failed ({getattr(error, 'code', type(error).__name__)})"
        raise
    finally:
        database.close()
        if is_lasting:
            leave_receipt(state, event.host, event.moment, result)


def _audit(firing: Firing) -> None:
    """The moments that come all the time go unrecorded, unless they bring a message that is to be kept."""
    event = firing.event
    if event.moment in ("write", "touch") or not event.session or not firing.bank.is_audited():
        return
    from onward.audit.switch import keeps_messages

    if event.moment not in ("prompt", "reply") or keeps_messages(firing.bank):
        from onward.project.witness import hooked

        reply = event.text("last_assistant_message", "prompt_response", "text")
        said = event.prompt if event.moment == "prompt" else reply
        hooked(firing.project(), event.host, event.moment, event.session, event.text("transcript_path"), said)


def _start(firing: Firing) -> Answer | None:
    from onward.base.errors import OnwardError
    from onward.hosts import automemory, kit

    firing.checkout.expire()
    if firing.event.text("source") != "resume":
        firing.context.clear("shown")
    project = firing.project()
    try:
        automemory.replay(project)
        brief = project.brief().text
        stale = kit.stale_copies(project.root, project.bank.home) or kit.stale_user_copies()
    except OnwardError as error:
        return Answer("context", f"Onward has no brief: {error.message}. To fix it, {error.fix}.")
    behind = [
        f"Onward's skills or AGENTS.md block are behind: ask the user to {each.fix}." for each in stale[:1]
    ]
    return Answer("context", "\n".join([*behind, "Onward brief:", brief]))


def _prompt(firing: Firing) -> Answer | None:
    prompt = firing.event.prompt
    if prompt.startswith("Onward"):  # some hosts send the reason for a held stop back as a prompt
        from onward.hosts.stopping import HOLD

        if prompt.startswith(HOLD):
            return None
    lowered = prompt.lower()
    if any(hint in lowered for hint in _ORDER_HINTS):
        from onward.hosts.orders import note_order

        note_order(firing)
    if "prompt" not in ADAPTERS[firing.event.host].hears:
        return None
    from onward.hosts.hints import for_prompt

    return _joined(_after_compaction(firing), for_prompt(firing, prompt))


def _write(firing: Firing) -> Answer | None:
    if not (outside := _outside(firing, firing.event.files)):
        return None
    from onward.hosts.automemory import refusal

    return refusal(firing, outside)


def _touch(firing: Firing) -> Answer | None:
    event, files = firing.event, firing.event.files
    if event.tool.endswith("_start") or ("onward " in event.command and " start" in event.command):
        from onward.hosts.stopping import note_start

        note_start(firing)
    if outside := _outside(firing, files):
        from onward.hosts.automemory import capture

        capture(firing, outside)
    brief = _after_compaction(firing)
    if not (inside := [location for location in files if location not in outside]):
        return _joined(brief)
    from onward.hosts.hints import for_files

    return _joined(brief, for_files(firing, inside))


def _reply(firing: Firing) -> None:
    from onward.hosts.stopping import is_question

    text = firing.event.text("text")
    firing.session.put("asking", value=not text or is_question(text))  # a reply that was not read may ask


def _stop(firing: Firing) -> Answer | None:
    from onward.hosts.stopping import hold

    return hold(firing)


def _hand_off(firing: Firing) -> None:
    from onward.project.handing import mechanical_handoff

    if firing.event.moment == "end":
        firing.checkout.clear("owner", firing.event.session)
    elif firing.event.host in ("cursor", "copilot"):  # no start event follows
        firing.context.put("compacted")
    mechanical_handoff(firing.project())


def _after_compaction(firing: Firing) -> str:
    """The brief, if the host has compacted the context since the last event and sends no start event for that."""
    if firing.event.host == "gemini" and firing.is_tracked and _has_gemini_compacted(firing):
        _hand_off(firing)
    elif not firing.context.clear("compacted"):
        return ""
    answer = _start(firing)
    return answer.text if answer else ""


def _has_gemini_compacted(firing: Firing) -> bool:
    """Gemini CLI only shows it in the transcript, as the fixed reply that it puts after its summary."""
    location = firing.event.text("transcript_path")
    if not os.path.isfile(location):
        return False
    size, read = os.path.getsize(location), firing.session.all("transcript").get(location)
    firing.session.put("transcript", location, size)
    if read is None:
        return False
    with open(location, "rb") as file:
        file.seek(max(read, size - MAX_EVENT_BYTES))
        return _GEMINI_COMPACTED in file.read(max(size - file.tell(), 0))


def _outside(firing: Firing, locations: list[str]) -> list[str]:
    from onward.base.files import is_inside

    return [location for location in locations if not is_inside(firing.bank.root, location)]


def _joined(*texts: str) -> Answer | None:
    return Answer("context", "\n\n".join(filter(None, texts))) if any(texts) else None


_HANDLERS: dict[str, Callable[[Firing], Answer | None]] = {
    "start": _start,
    "prompt": _prompt,
    "write": _write,
    "touch": _touch,
    "reply": _reply,
    "stop": _stop,
    "compact": _hand_off,
    "end": _hand_off,
}
