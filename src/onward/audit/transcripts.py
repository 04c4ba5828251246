"""Token counts from the records that hosts and the runner keep. Each format is a function and a table row."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from onward.audit.store import AMOUNTS

Json = dict[str, Any]

_HEAD_BYTES = 4096


class Turn(NamedTuple):
    """One reply. `id` is the same wherever it is written again. `input` leaves out what the cache counts."""

    id: str
    at: str
    model: str
    amounts: tuple[float | None, ...]  # in the order of AMOUNTS
    turns: int = 1
    run: str = ""
    subject: str = ""


def _claude(line: Json, state: Json) -> Turn | None:
    """A reply has a line for each of its blocks, and a forked session repeats the lines of its parent."""
    message = line["message"]
    if line["type"] != "assistant" or message["model"] == "<synthetic>":
        return None
    keys = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    amounts = (*map(message["usage"].get, keys), None)
    return Turn(message["id"], line["timestamp"], message["model"], amounts)


def _codex(line: Json, state: Json) -> Turn | None:
    """Each response has a record and then a running count. Without records, each new count is a response."""
    payload = line["payload"]
    if line["type"] == "turn_context":
        state["model"] = payload["model"]
        return None
    if line["type"] == "token_usage_record":
        state["has_records"] = True
        name, usage = payload["response_id"], payload["usage"]
    elif payload["type"] == "token_count" and not state.get("has_records"):
        name = f"{state['file']} {payload['info']['total_token_usage']['total_tokens']}"
        usage = payload["info"]["last_token_usage"]
    else:
        return None
    cached, written = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
    amounts = (
        max(usage["input_tokens"] - cached - written, 0),
        cached,
        written,
        usage["output_tokens"],
        None,
    )
    return Turn(name, line["timestamp"], payload.get("model") or state.get("model", ""), amounts)


def _gemini(line: Json, state: Json) -> Turn | None:
    """A message is written again whenever one of its tool calls moves on."""
    tokens = line["tokens"]
    cached, output = tokens.get("cached", 0), tokens["output"] + tokens.get("thoughts", 0)
    amounts = (tokens["input"] + tokens.get("tool", 0) - cached, cached, 0, output, None)
    return Turn(line["id"], line["timestamp"], line.get("model", ""), amounts)


def _runner(line: Json, state: Json) -> Turn | None:
    name, amounts = f"{line['run']} {state['position']}", tuple(map(line.get, AMOUNTS))
    return Turn(name, line["at"], line["model"], amounts, line["turns"], line["run"], line["subject"])


class Format(NamedTuple):
    """Only lines with one of the `marks` are parsed."""

    read: Callable[[Json, Json], Turn | None]
    marks: tuple[bytes, ...]


FORMATS = {
    "claude": Format(_claude, (b'"usage"',)),
    "codex": Format(_codex, (b'"token_usage_record"', b'"token_count"', b'"turn_context"')),
    "gemini": Format(_gemini, (b'"tokens"',)),
    "runner": Format(_runner, (b'"run"',)),
}


def with_subagents(host: str, location: str, session: str) -> Iterator[str]:
    """A session's transcript and those of the agents that it started."""
    yield location
    if host == "codex":
        yield from _codex_children(location, session)
    folders = {
        "claude": os.path.join(location.removesuffix(".jsonl"), "subagents"),
        "gemini": os.path.join(os.path.dirname(location), os.path.basename(session) or "-"),
    }
    for folder, _, names in os.walk(folders[host]) if host in folders else ():
        yield from (os.path.join(folder, name) for name in names if name.endswith(".jsonl"))


def _codex_children(location: str, session: str) -> Iterator[str]:
    """Rollouts are filed as YEAR/MONTH/DAY/rollout-TIME-ID, and a child's first line names its session."""
    from glob import escape, glob

    root, *date, _ = location.rsplit(os.sep, 4)
    if not all(map(str.isdecimal, date)):
        return
    for day in glob(os.path.join(escape(root), "*", "*", "*")):
        later = glob(os.path.join(escape(day), "*.jsonl")) if day >= os.path.dirname(location) else []
        for other in later:
            with suppress(OSError), open(other, "rb") as file:
                if f'"session_id":"{session}"'.encode() in file.readline(_HEAD_BYTES):
                    yield other


def read_turns(name: str, location: str, position: int, state: Json, limit: float) -> tuple[list[Turn], int]:
    """The turns in about `limit` bytes from `position` on, and where to go on. A half-written line waits."""
    (read, marks), turns, start = FORMATS[name], [], position
    with open(location, "rb") as file:
        file.seek(position)
        for line in file:
            if not line.endswith(b"\n") or position - start > limit:
                break
            if any(mark in line for mark in marks):
                state.update(file=os.path.basename(location), position=position)
                with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
                    if (turn := read(json.loads(line), state)) and _is_sound(turn):
                        turns.append(turn)
            position += len(line)
    return turns, position


def _is_sound(turn: Turn) -> bool:
    numbers = [each for each in (*turn.amounts, turn.turns) if each is not None]
    texts = (turn.id, turn.at, turn.model or "", turn.run, turn.subject)
    return all(0 <= each < 1e12 for each in numbers) and all(map(str.isprintable, texts)) and bool(turn.id)
