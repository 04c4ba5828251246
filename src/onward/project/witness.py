"""What the audit is told: each change that lands, each host's session and each unattended run.

Nothing here raises or waits long. What cannot be written waits, or becomes a gap.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from onward.audit.recording import Record, Trail, attempt, observe
from onward.audit.store import transaction
from onward.audit.waiting import Origin
from onward.base.errors import OnwardError
from onward.base.userdirs import project_key, project_state

if TYPE_CHECKING:
    from onward.project.workspace import Workspace

_HOOK_BYTES = 64 * 1024 * 1024  # of a transcript in one hook; the next goes on from there
# What hosts put in the environment of the commands that an agent runs.
_SESSIONS = {"codex": "CODEX_SESSION_ID", "claude": "CLAUDE_CODE_SESSION_ID"}
_MOMENTS = {"start": "run_started", "stop": "turn_ended", "compact": "compacted", "end": "run_finished"}
_RESULTS = {"finished": "completed", "task-limit": "completed", "blocked": "blocked"}
_RESULTS |= dict.fromkeys(("interrupted", "paused", "limit", "turn-limit"), "interrupted")
_running: dict[str, str] = {}  # this process's unattended run in each repository, for all its threads


def origin_of(project: Workspace) -> Origin:
    origin = Origin(project.request, project.door, project.operation, "", project.root)
    with suppress(OnwardError):  # git may be missing
        origin = origin._replace(actor=project.actor)
    if _running and (run := _running.get(project_key(project.root))):
        return origin._replace(run=run, door="runner", operation="run")
    for host, variable in _SESSIONS.items():
        if (session := os.environ.get(variable)) and project.door == "cli":  # a server outlives a session
            return origin._replace(run=f"{host}-{session}", operation=host)
    return origin


def changed(project: Workspace, observed: list[tuple[str, Record]]) -> None:
    if os.environ.get("ONWARD_WORKER"):
        return  # the runner keeps only what it sees for itself
    origin = origin_of(project)
    result = _result([record for _, record in observed]) if origin.run == project.request else ""

    def add_turns(trail: Trail) -> None:
        if origin.door == "runner":
            follow_runner(trail, project)

    observe(project.bank, origin, observed, result, add_turns)


def hooked(project: Workspace, host: str, moment: str, session: str, transcript: str, text: str) -> None:
    """`text` is the user's prompt or the agent's last reply. Only a pause or an end reads the transcript."""

    def work(trail: Trail) -> None:
        from onward.audit import gathering, transcripts

        origin = Origin(f"{host}-{session}", "hook", host, project.actor, project.root)
        is_known = host in transcripts.FORMATS and os.path.isabs(transcript)
        locations = list(transcripts.with_subagents(host, transcript, session)) if is_known else []
        with transaction(trail.database):
            trail.begin(origin)
            trail.finish(origin.run, "completed" if moment == "end" else None)
            trail.add(origin, "", {"event": _MOMENTS.get(moment, moment), "text": text})
            for location in locations:
                gathering.follow(trail, location, host, origin.run)
        if moment not in ("start", "prompt", "reply"):
            gathering.gather_usage(trail, origin.run, _HOOK_BYTES)
            gathering.gather_commits(trail, origin)
        if moment == "end":
            gathering.expire(trail)

    attempt(project.bank, work)


@contextmanager
def running(project: Workspace, run: str, receipt: Mapping[str, Any]) -> Iterator[None]:
    """Whatever this process does to the repository meanwhile belongs to the run. `receipt` is read at the end."""

    def begin(trail: Trail) -> None:
        with transaction(trail.database):
            trail.begin(origin := origin_of(project))
            trail.finish(run, None)
            trail.add(origin, "", {"event": "run_started"})

    def end(trail: Trail) -> None:
        from onward.audit import gathering

        origin, stop = origin_of(project), receipt["state"]
        with transaction(trail.database):
            trail.begin(origin)
            for result in receipt["results"]:
                if result.get("commit"):
                    gathering.add_commit(trail, origin, result["subject"], result["commit"])
            trail.add(origin, "", {"event": "run_finished", "cause": "error" if stop == "running" else stop})
            ending, outcomes = _RESULTS.get(stop, "failed"), {each["outcome"] for each in receipt["results"]}
            is_fruitless = ending == "completed" and outcomes - {"returned"} == {"blocked"}
            trail.finish(run, "blocked" if is_fruitless else ending)
        follow_runner(trail, project)
        gathering.expire(trail)

    _running[key := project_key(project.root)] = run
    try:
        attempt(project.bank, begin)
        yield
    finally:
        attempt(project.bank, end)
        _running.pop(key, None)


def follow_runner(trail: Trail, project: Workspace) -> None:
    """The runner's meter logs every turn, of runs and of chats, in one file."""
    from onward.audit import gathering

    gathering.follow(trail, project_state(project.root, "turns.jsonl"), "runner", "")
    gathering.gather_usage(trail, "")


def _result(records: list[Record]) -> str:
    checks = [record["outcome"] for record in records if record["event"] == "check"]
    kinds = {record["event"] for record in records}
    if any(record.get("to") == "blocked" for record in records):
        return "blocked"
    return (
        "failed" if "failed" in kinds or (kinds == {"check"} and set(checks) != {"passed"}) else "completed"
    )
