"""The goal request: `KEY: value` entries that say which milestones to deliver, and with what freedom."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onward.bank.names import MILESTONE_ID
from onward.base.errors import Problem, did_you_mean

DRAFT = "memory-bank/suggested.txt"
ACTIVE = "memory-bank/goal.txt"
COMMIT_POLICIES = ("none", "task", "milestone")
MAX_CHARACTERS = 100_000
GRANTS = "AUTHORIZATION_GRANTS"

# The first choice is the default.
_CHOICES = {
    "COMMIT_POLICY": COMMIT_POLICIES,
    "INTEGRATION": ("none", "local-rebase-ff"),
    "SUGGESTED_UPDATE": ("confirm", "auto"),
}
_ORDERS = ("STATUS_ORDER", "STATUS_PRIORITY")
_KEYS = (
    *_ORDERS,
    *_CHOICES,
    GRANTS,
    "STATUS_FILE_MAP",
    "DOWNSTREAM_IMPACTS",
    "EXTERNAL_MUTATIONS",
    "PARALLELISM",
    "COMPLETION_CONDITION",
)
_LEASES = 3  # when PARALLELISM has no value
_ENTRY = re.compile(r"(\s*)([A-Za-z][A-Za-z_ -]{3,40}?) *:(.*)")
_ARROW = r"(?<!-)-+>|→|=>"


class Entry(NamedTuple):
    line: int
    value: str


class Goal(NamedTuple):
    """`strict` is off when `order` only ranks milestones. `entries` has every key, known or not."""

    order: list[str]
    strict: bool = True
    conditional: Sequence[str] = ()
    commit_policy: str = "none"
    impacts: Mapping[str, Sequence[str]] = {}
    external_mutations: Sequence[str] = ()
    parallelism: int = 1
    integration: str = "none"
    completion: str = ""
    entries: Mapping[str, Entry] = {}


def read_goal(text: str, path: str) -> tuple[Goal, list[Problem]]:
    if len(text) > MAX_CHARACTERS:
        message = f"a request holds at most {MAX_CHARACTERS:,} characters"
        return Goal([]), [Problem("bad-goal", path, 1, message, "move long text to the specifications")]
    problems: list[Problem] = []

    def report(line: int, message: str, fix: str) -> None:
        problems.append(Problem("bad-goal", path, line, message, fix))

    entries: dict[str, Entry] = {}
    for key, entry in _entries(text):
        if key in entries:
            report(entry.line, f"{key} is given twice", "keep one")
        elif key not in _KEYS and _is_slip(key):
            report(entry.line, f"{key} is not a key.{did_you_mean(key, _KEYS)}", "correct its spelling")
        entries[key] = entry
    said = {key: " ".join(entry.value.split()).strip("`\"'") for key, entry in entries.items()}
    ordering = [key for key in _ORDERS if said.get(key, "").lower() not in ("", "none")]
    if len(ordering) != 1:
        report(
            1,
            "a goal has either STATUS_ORDER or STATUS_PRIORITY",
            "give one, as in `STATUS_ORDER: M01 -> M02`",
        )
    names = _names(entries[ordering[0]].value) if ordering else []
    order = [name.rstrip("?") for name in names]
    if wrong := [name for name in names if not re.fullmatch(rf"{MILESTONE_ID}\??", name)]:
        report(entries[ordering[0]].line, f"{wrong[0]} is not a milestone ID", "list IDs such as M01 or M02?")
    elif len(set(order)) < len(order):
        report(entries[ordering[0]].line, "a milestone is listed twice", "list each once")
    chosen = {key: said.get(key, "").lower() or choices[0] for key, choices in _CHOICES.items()}
    for key, value in chosen.items():
        if value not in _CHOICES[key]:
            report(entries[key].line, f"{key} cannot be {value}", f"use one of {', '.join(_CHOICES[key])}")
    leases = said.get("PARALLELISM", "1") or str(_LEASES)
    if not re.fullmatch("[1-9][0-9]?", leases):
        report(entries["PARALLELISM"].line, f"PARALLELISM cannot be {leases}", "give a number from 1 to 99")
        leases = "1"
    impacts: dict[str, list[str]] = {}
    for line in _items(entries.get("DOWNSTREAM_IMPACTS"), "[\n;]"):
        source, *affected = _names(line) or [line]
        if not affected or not re.search(_ARROW, line):
            report(
                entries["DOWNSTREAM_IMPACTS"].line,
                f"{line} is not an impact",
                "write it as `M01 -> M02, M03`",
            )
        impacts.setdefault(source, []).extend(name.rstrip("?") for name in affected if name != "NONE")
    goal = Goal(
        order,
        strict=ordering != ["STATUS_PRIORITY"],
        conditional=[name[:-1] for name in names if name.endswith("?")],
        commit_policy=chosen["COMMIT_POLICY"],
        impacts=impacts,
        external_mutations=_items(entries.get("EXTERNAL_MUTATIONS"), "[\n,;]"),
        parallelism=int(leases),
        integration=chosen["INTEGRATION"],
        completion=said.get("COMPLETION_CONDITION", ""),
        entries=entries,
    )
    return goal, problems


def goal_text(goal: Goal, protocol: str, paths: dict[str, str]) -> str:
    """A request that grants nothing. `paths` has each milestone's status file."""
    names = [name + "?" * (name in goal.conditional) for name in goal.order]
    impacts = [f"\n  {source} -> {', '.join(affected)}" for source, affected in goal.impacts.items()]
    lines = [
        "# A goal request. Where it disagrees with the bank, the bank wins.",
        f"Follow {protocol}.",
        "",
        f"STATUS_ORDER: {' -> '.join(names)}" if goal.strict else f"STATUS_PRIORITY: {', '.join(names)}",
        "STATUS_FILE_MAP:",
        *(f"  {name} = {paths[name]}" for name in goal.order if name in paths),
        f"DOWNSTREAM_IMPACTS:{''.join(impacts) or ' none'}",
        f"COMMIT_POLICY: {goal.commit_policy}",
        f"EXTERNAL_MUTATIONS: {', '.join(goal.external_mutations) or 'none'}",
        f"{GRANTS}: {{}}",
        "",
        f"Completion condition: {goal.completion or 'every listed milestone that applies is retired.'}",
    ]
    return "\n".join(lines) + "\n"


def _entries(text: str) -> list[tuple[str, Entry]]:
    """A value runs to the next key. Prose after a blank line belongs to none."""
    found: list[tuple[str, int, list[str]]] = []
    value: list[str] = []
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        if line.lstrip().startswith(("#", "```")):
            continue
        line = re.sub(r"\s#\s.*", "", line.replace("\xa0", " "))
        match = _ENTRY.fullmatch(line)
        key = re.sub("[ -]", "_", match[2].upper()) if match else ""
        may_be_key = match and not match[1] and key != "GLOBAL"
        if match and (key in _KEYS or (may_be_key and (match[2].isupper() or _is_slip(key)))):
            found.append((key, number, value := [match[3]]))
        elif line[:1].strip() and _is_over(value) and found[-1][0] != GRANTS:
            value = []
        elif value:
            value.append(line)
    return [(key, Entry(number, "\n".join(lines))) for key, number, lines in found]


def _is_over(value: list[str]) -> bool:
    return len(value) > 1 and not value[-1].strip() and any(map(str.strip, value))


def _is_slip(key: str) -> bool:
    """Whether a key is so near a known one that ignoring it would hide a typing error."""
    from difflib import get_close_matches

    return bool(get_close_matches(key, _KEYS, n=1, cutoff=0.88))


def _names(text: str) -> list[str]:
    words = re.split(rf"{_ARROW}|[\s,;]", text.upper())
    return [name for word in words if (name := word.strip("`\"'[]-*."))]


def _items(entry: Entry | None, separator: str) -> list[str]:
    items = (item.strip("`\"'-* \t.") for item in re.split(separator, entry.value if entry else ""))
    return [item for item in items if item.lower() not in ("", "none", "{}", "[]")]
