"""Reading a proposal from YAML or JSON, and writing one. The keys are the fields of `proposal.py`."""

from __future__ import annotations

import json
import re
from typing import Any

import yaml

from onward.base.errors import OnwardError, Problem, did_you_mean
from onward.plan.proposal import (
    CandidatePlan,
    DocumentEdit,
    Finding,
    MilestonePlan,
    Problems,
    Proposal,
    StagePlan,
    TaskPlan,
)

_PARTS: dict[str, Any] = {
    "milestones": MilestonePlan,
    "tasks": TaskPlan,
    "changes": TaskPlan,
    "candidates": CandidatePlan,
    "stages": StagePlan,
    "documents": DocumentEdit,
    "findings": Finding,
}
_INTERNAL = ("line", "origin", "unread")
_SPELLINGS = {"check": "checks", "depends_on": "after", "dependencies": "after", "sign_off": "signoff"}
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_WORKED = ("completed", "in_progress")  # only `start`, `done` and importers set these
_MAX_DEPTH = 12
_TOO_DEEP = f"lists and keys are nested more than {_MAX_DEPTH} deep"
_COMMENT = re.compile(r" +#[^\s#]")
_QUOTE = "put text in quotes if it holds `: ` or ` #`, or starts with a symbol"


class _Mapping(dict[str, Any]):
    """A mapping that knows the line of each key."""

    def __init__(self, line: int) -> None:
        self.line, self.lines = line, dict[str, int]()


def parse_proposal(text: str, origin: str = "proposal") -> Proposal:
    """What cannot be read goes into `unread`, and is reported with the proposal's other problems."""
    problems = Problems(origin)
    proposal: Proposal = _part(Proposal, load(text, problems), "the proposal", 1, problems) or Proposal()
    return proposal._replace(origin=origin, unread=problems.found)


def as_yaml(proposal: Proposal) -> str:
    return yaml.safe_dump(_said(proposal), sort_keys=False, allow_unicode=True, width=110)


def load(text: str, problems: Problems) -> Any:
    """YAML or JSON in which every scalar is text, so that `no` and `1.10` stay as typed."""
    text = text.removeprefix("\ufeff")
    if fenced := re.fullmatch(r"(?s)(\s*)```\w*(\r?\n.*\n)```\s*", text):  # as it was pasted from a reply
        text = fenced[1] + fenced[2]
    try:
        if re.match(r'\s*(//.*+\s*)?\{\s*["/]', text):
            return json.loads(text, object_pairs_hook=_without_repeats, parse_float=str)
        return _from_events(text, problems)
    except yaml.MarkedYAMLError as error:
        line, message, fix = error.problem_mark.line + 1 if error.problem_mark else 1, error.problem, _QUOTE
        if re.search("[\t\xa0]", "".join(text.splitlines()[line - 1 : line])):
            fix = "use plain spaces: this line has a tab or a no-break space"
    except json.JSONDecodeError as error:
        line, message, fix = (
            error.lineno,
            error.msg,
            "correct the JSON: it has no comments, and no comma before } or ]",
        )
    except RecursionError:
        line, message, fix = 1, _TOO_DEEP, "see `onward guide proposals`"
    except (ValueError, yaml.YAMLError) as error:
        line, message, fix = 1, str(error), "correct the syntax"
    problem = Problem("bad-syntax", problems.origin, line, str(message), fix)
    raise OnwardError("bad-proposal", str(problem), fix, problems=[problem])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError(f"an object with the keys {', '.join(mapping)} has one of them twice")
    return mapping


def _from_events(text: str, problems: Problems) -> Any:
    lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", text)
    stack: list[Any] = [[]]
    key: str | None = None
    events: Any = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    for event in events:
        start, end, value = event.start_mark, event.end_mark, None
        line = start.line + 1
        if isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
        if not isinstance(event, yaml.NodeEvent):
            continue
        parent, is_scalar = stack[-1], isinstance(event, yaml.ScalarEvent)
        is_key = isinstance(parent, _Mapping) and key is None
        if len(stack) > _MAX_DEPTH:
            raise yaml.MarkedYAMLError(None, None, _TOO_DEEP, start)
        if isinstance(event, yaml.AliasEvent) or (is_key and not is_scalar):
            raise yaml.MarkedYAMLError(None, None, "only text, lists and keys are read", start)
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in ("", "~", "null") else event.value
            comment = _COMMENT.match("".join(lines[end.line : end.line + 1]), end.column)
            if event.tag or event.anchor or (not event.style and comment):
                problems.error(line, "bad-syntax", "YAML would drop part of this text", _QUOTE)
        else:
            stack.append(_Mapping(line) if isinstance(event, yaml.MappingStartEvent) else [])
        if is_key:
            key = value or ""
            if key in parent:
                problems.error(line, "bad-syntax", f"`{key}` is given twice", "join the two, or add a `- `")
            parent.lines[key] = line
        elif key is None:
            parent.append(value if is_scalar else stack[-1])
        else:
            parent[key], key = value if is_scalar else stack[-1], None
    documents = [each for each in stack[0] if each is not None]
    if len(documents) > 1:
        raise ValueError("the file holds more than one YAML document")
    return documents[0] if documents else None


def _part(kind: Any, data: object, place: str, line: int, problems: Problems) -> Any:
    keys = [name for name in kind._fields if name not in _INTERNAL]
    if isinstance(data, str) and kind in (TaskPlan, CandidatePlan):
        data = {keys[0]: data}  # the smallest task is a title
    if not isinstance(data, dict):
        problems.error(line, "bad-value", f"{place} must be keys and values", f"use {', '.join(keys)}")
        return None
    line = getattr(data, "line", line)
    said: dict[str, Any] = {} if kind is Proposal else {"line": line}
    for written, value in data.items():
        at = getattr(data, "lines", {}).get(written, line)
        key = re.sub("[ -]", "_", str(written).strip().lower())
        key = _SPELLINGS.get(key, key)
        if key not in keys:
            hint = did_you_mean(key, keys).strip()
            problems.error(
                at, "unknown-key", f"{place} has no key `{written}`", hint or f"use {', '.join(keys)}"
            )
        elif key in said:
            problems.error(at, "bad-syntax", f"{place} has `{key}` twice", "join the two")
        elif value is not None:
            inner = key if kind is Proposal else f"{place}.{key}"
            said[key] = _value(key, value, kind._field_defaults[key], inner, at, problems)
    if said.get("state") in _WORKED:
        message = f"{place} cannot be {said.pop('state')}: a plan does no work"
        problems.error(line, "bad-value", message, "leave it pending; `onward done` closes it with proof")
    return kind(**said)


def _value(key: str, value: object, default: object, place: str, line: int, problems: Problems) -> Any:
    items = value if isinstance(value, list) else [value]
    if key in _PARTS:
        parts = (_part(_PARTS[key], each, f"{place}[{n}]", line, problems) for n, each in enumerate(items, 1))
        return [part for part in parts if part]
    texts = [each if isinstance(each, str) else json.dumps(each) for each in items if each is not None]
    if any(isinstance(each, (dict, list)) for each in items):
        problems.error(line, "bad-value", f"{place} must be text", _QUOTE)
    elif default is None:
        return [text.strip() for text in texts]
    elif default is False and "".join(texts).lower() in _TRUTH:
        return _TRUTH["".join(texts).lower()]
    elif default is False:
        problems.error(line, "bad-value", f"{place} must be true or false", "write one of the two")
    elif len(texts) > 1 and key not in ("acceptance", "evidence"):
        problems.error(line, "bad-value", f"{place} must be one text, not a list", "join the items")
    else:
        return re.sub("[ -]", "_", "".join(texts).strip().lower()) if key == "state" else "; ".join(texts)
    return default


def _said(part: Any) -> dict[str, Any]:
    given = {key: value for key, value in part._asdict().items() if value and key not in _INTERNAL}
    return {key: list(map(_said, value)) if key in _PARTS else value for key, value in given.items()}
