"""What a goal permits. Requirements in a specification ask; only grants that a person approved allow."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from onward.bank.goals import GRANTS, Goal
from onward.bank.names import MILESTONE_ID
from onward.base.errors import OnwardError
from onward.base.markdown import Document
from onward.base.secrets import find_secrets
from onward.plan.proposal import Problems
from onward.plan.proposal_file import load

Scope = Mapping[str, Sequence[str]]

# Each action, and the parts of its scope that a grant must spell out.
ACTIONS = {
    "git.commit": (),
    "cli.local": (),
    "git.push": ("repository", "remote", "ref", "mode"),
    "browser": ("environment", "origins", "actions"),
    "sudo": ("commands",),
    "ssh": ("host", "user", "commands"),
}
EXECUTORS = ("coordinator", "assigned-agent")
EVERYWHERE = "GLOBAL"
_REQUIREMENTS = "AUTHORIZATION_REQUIREMENTS"
_MARKS = {"": "ask", "+": "approved", "~": "approved", "-": "denied", "X": "denied", "x": "denied"}


class Grant(NamedTuple):
    """`mark` is `ask`, `approved` or `denied`. `milestone` may be GLOBAL."""

    id: str
    mark: str
    milestone: str
    action: str
    executor: str
    scope: Scope


class Request(NamedTuple):
    """Something that work needs to do. With `explicit`, the goal's own policies cannot allow it."""

    action: str
    milestone: str | None
    scope: Scope
    executor: str = EXECUTORS[0]
    explicit: bool = False


class Decision(NamedTuple):
    verdict: str  # allowed, ask or denied
    reason: str


def read_grants(goal: Goal, problems: Problems) -> list[Grant]:
    """A list item starts with its marker, as in `- [+] grant_id: ship`, which is not yet YAML."""
    line, text = goal.entries.get(GRANTS, (1, ""))
    marked = re.sub(r"(?m)^([ \t]*)- +`?\[ ?(\S?) ?\]`? +", r"\1- marker: '\2'\n\1  ", text)
    if any(find_secrets(text)):
        problems.error(line, "bad-grant", "a grant holds what looks like a secret", "take it out")
    grants = []
    for milestone, listed in _mapping(marked, line, problems).items():
        for item in listed if isinstance(listed, list) else [listed] * bool(listed):
            said = item if isinstance(item, dict) else {}
            name, mark = str(said.get("grant_id") or "a grant"), _MARKS.get(str(said.get("marker")), "")
            action, executor = str(said.get("action")).lower(), str(said.get("executor") or "").lower()
            grant = Grant(name, mark, milestone.upper(), action, executor, _scope(said.get("scope")))
            for message, fix in _faults(grant, said):
                problems.error(line, "bad-grant", f"{name} under {milestone} {message}", fix)
            grants.append(grant)
    return grants


def read_requirements(
    document: Document, start: int, end: int, milestone: str, problems: Problems
) -> list[Request]:
    """What the specification in lines `start` to `end` says that its work needs, fenced or not."""
    text = "".join(document.lines[start:end])
    block = re.search(rf"(?m)^([ \t]*){_REQUIREMENTS}:(.*(?:\n(?:\1[ \t].*|\r?$))*)", text)
    requests = []
    for action, said in _mapping(block[2] if block else "", start + 1, problems).items():
        for each in said if isinstance(said, list) else [said]:
            if action not in ACTIONS or not isinstance(each, dict):
                message = f"{milestone} has a requirement, {action}, that cannot be read"
                problems.error(
                    start + 1, "bad-requirement", message, f"map one of {', '.join(ACTIONS)} to its `via`"
                )
                continue
            executor, explicit = str(each.get("executor") or EXECUTORS[0]), each.get("via") != "goal-policy"
            requests.append(Request(action, milestone, _scope(each.get("scope")), executor, explicit))
    return requests


def decide(goal: Goal, grants: Sequence[Grant], request: Request, *, is_approved: bool) -> Decision:
    """Denial wins, and needs no approval. A grant allows only what it spells out."""
    places = (EVERYWHERE, request.milestone, (request.milestone or "").partition("-")[0])
    alike = [grant for grant in grants if grant.action == request.action]
    for grant in alike:
        applies = grant.milestone in places or not request.milestone
        if grant.mark == "denied" and applies and _meets(grant.scope, request.scope):
            return Decision("denied", f"{grant.id} under {grant.milestone} denies it")
    if request.action == "git.commit" and goal.commit_policy == "none":
        return Decision("denied", "COMMIT_POLICY is none")
    if request.action == "git.push" and not goal.external_mutations:
        return Decision("denied", "EXTERNAL_MUTATIONS is none")
    on_fixture = request.action == "browser" and list(request.scope.get("environment", ())) == ["fixture"]
    here = [grant for grant in alike if grant.milestone in places]
    asking = next(
        (grant for grant in here if grant.mark == "ask" and _meets(grant.scope, request.scope)), None
    )
    if asking:
        return Decision("ask", f"{asking.id} under {asking.milestone} is not marked as approved")
    if not request.explicit and (on_fixture or not ACTIONS[request.action]):
        policy = f"COMMIT_POLICY is {goal.commit_policy}"
        return Decision(
            "allowed", policy if request.action == "git.commit" else "it is part of the local work"
        )
    if missing := [key for key in ACTIONS[request.action] if not request.scope.get(key)]:
        return Decision("ask", f"the request does not give its {', '.join(missing)}")
    reason = "no grant covers it"
    for grant in here:
        covers = all(set(values) <= set(grant.scope.get(key, ())) for key, values in request.scope.items())
        if grant.mark == "approved" and grant.executor == request.executor and covers:
            if missing := [key for key in grant.scope if not request.scope.get(key)]:
                reason = f"the request does not give its {', '.join(missing)}, which {grant.id} limits"
            elif is_approved:
                return Decision("allowed", f"{grant.id} under {grant.milestone} grants it")
            else:
                reason = f"{grant.id} would grant it, but no person has approved the goal as it is now"
    return Decision("ask", reason)


def _meets(limit: Scope, wanted: Scope) -> bool:
    """Whether two scopes could mean the same act. A part that either leaves out could be anything."""
    return all(
        _loosely(limit[key]) & _loosely(wanted[key]) for key in limit if limit[key] and wanted.get(key)
    )


def _loosely(values: Sequence[str]) -> set[str]:
    return {" ".join(value.lower().split()).removeprefix("refs/heads/").rstrip("/") for value in values}


def _faults(grant: Grant, said: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if not re.fullmatch(f"{EVERYWHERE}|{MILESTONE_ID}", grant.milestone):
        yield "applies nowhere", f"list grants under {EVERYWHERE} or a milestone ID"
    if not grant.mark or "grant_id" not in said:
        yield "has no marker and ID", "start it like `- [+] grant_id: ship-1`, with [ ], [+], [~], [-] or [X]"
    elif grant.action not in ACTIONS:
        yield "has no known action", f"use one of {', '.join(ACTIONS)}"
    elif grant.mark != "denied":
        if unknown := sorted(said.keys() - {"marker", "grant_id", "action", "executor", "scope"}):
            yield (
                f"has {', '.join(unknown)}, which nothing would enforce",
                "take it out, or put it in `scope`",
            )
        if grant.executor not in EXECUTORS:
            yield "has no executor", f"use {' or '.join(EXECUTORS)}"
        if missing := [key for key in ACTIONS[grant.action] if not grant.scope.get(key)]:
            yield f"has no {', '.join(missing)} in its scope", "spell out the whole scope"
        if set(grant.scope.get("mode", ())) - {"fast-forward"}:
            yield "would rewrite a remote's history", "use `mode: fast-forward`"
    if any("*" in value for values in grant.scope.values() for value in values):
        yield "has a wildcard", "name each target"


def _mapping(text: str, line: int, problems: Problems) -> dict[str, Any]:
    inner = Problems(problems.origin)
    try:
        data = load(text.expandtabs(2), inner)
        inner.require_none()
    except OnwardError as error:
        problems.error(
            line, "bad-syntax", f"this block cannot be read: {error.message.partition(': ')[2]}", error.fix
        )
        return {}
    if not isinstance(data, dict) and data not in (None, "none"):
        problems.error(line, "bad-syntax", "this block must be keys and values", "see `onward guide goals`")
    return data if isinstance(data, dict) else {}


def _scope(said: object) -> Scope:
    """A scope that is only a phrase, as that of `cli.local` is, sets no limit that code can hold."""
    parts = said.items() if isinstance(said, dict) else ()
    return {key: list(map(str, each if isinstance(each, list) else [each])) for key, each in parts if each}
