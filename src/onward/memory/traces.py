"""A decision trace: a file of steps, and the rules by which one may be added or the trace closed."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from onward.base.errors import Problem, did_you_mean
from onward.base.text import one_line
from onward.memory import front as front_matter
from onward.memory.notes import as_texts, title_of

FOLDER = "traces"
ITERATIONS = 3
STATUSES = ("open", "closed", "blocked")
SURE = 0.7  # a classification less confident than this needs a fallback

_LOOP = ("orient", "inspect", "decide", "act", "verify", "report", "promote")
_STEP = r"(?:[-*+]|\d+\.) +(?:(\d{4}-[\d:TZ-]+) +)?\*{0,2}([A-Za-z-]+)\*{0,2}(?: \(([^()]*)\))?\*{0,2}:\*{0,2}(?: +(.*))?"


class Step(NamedTuple):
    """`mark` is a verification's outcome, a classification's confidence, or `local` on a decision."""

    name: str
    text: str
    mark: str = ""
    at: str = ""
    line: int = 0


Steps = Sequence[Step]


class Rule(NamedTuple):
    step: str  # the one that mends it
    wanted: str
    holds: Callable[[Steps], bool]


class Trace(NamedTuple):
    id: str
    path: str
    title: str
    status: str = "open"
    task: str = ""
    patterns: Sequence[str] = ()
    iterations: int = ITERATIONS
    steps: Steps = ()

    @property
    def spent(self) -> int:
        """An iteration ends with a verification that fails or follows an action."""
        names = [(step.name, step.mark) for step in self.steps if step.name in ("act", "verify")]
        pairs = zip([("", ""), *names], names, strict=False)
        return sum(
            name == "verify" and (mark != "passed" or before[0] == "act") for before, (name, mark) in pairs
        )

    @property
    def unpromoted(self) -> list[Step]:
        """The durable decisions since the last promotion."""
        since = self.steps[_last(self.steps, "promote") + 1 :]
        return [step for step in since if step.name == "decide" and step.mark != "local"]


def _last(steps: Steps, name: str) -> int:
    return max((at for at, step in enumerate(steps) if step.name == name), default=-1)


def _count(steps: Steps, name: str) -> int:
    return sum(step.name == name for step in steps)


def _some(name: str, wanted: str, least: int = 1) -> Rule:
    return Rule(name, wanted, lambda steps: _count(steps, name) >= least)


def _after(name: str, earlier: str, wanted: str) -> Rule:
    return Rule(name, wanted, lambda steps: _last(steps, name) > _last(steps, earlier))


def _is_sure(steps: Steps) -> bool:
    at = _last(steps, "classify")
    return at < 0 or _last(steps, "fallback") > at or confidence(steps[at].mark) >= SURE


def _is_resolved(steps: Steps) -> bool:
    waiting = 0
    for step in steps:
        waiting = max(waiting + (step.name == "finding") - (step.name == "resolution"), 0)
    return not waiting


EVERY_TRACE = (_some("inspect", "something inspected"), _some("decide", "a decision"))

# A trace may name several patterns, and then closes only when all their rules hold.
PATTERNS = {
    "classify-and-act": (
        _some("classify", "a classification"),
        Rule("fallback", f"a fallback, as the confidence is below {SURE}", _is_sure),
    ),
    "fan-out-and-synthesize": (
        _some("result", "an accepted result"),
        _after("synthesis", "result", "a synthesis after the last result"),
    ),
    "adversarial-verification": (
        _some("finding", "a finding, or the finding that there is none"),
        Rule("resolution", "a resolution for each finding", _is_resolved),
    ),
    "generate-and-filter": (
        _some("criteria", "criteria"),
        _some("candidate", "two candidates", 2),
        _after("select", "criteria", "a selection after the criteria"),
    ),
    "tournament": (_some("match", "a match"), _after("winner", "match", "a winner after the last match")),
    "loop-until-done": (_after("stop", "act", "the stop condition, met after the last action"),),
}
STEPS = (*_LOOP, *(rule.step for rules in PATTERNS.values() for rule in rules))


def unmet(trace: Trace) -> list[Rule]:
    """The rules that keep the trace open, apart from verification and promotion."""
    rules = [*EVERY_TRACE, *(rule for name in trace.patterns for rule in PATTERNS.get(name, ()))]
    return [rule for rule in rules if not rule.holds(trace.steps)]


def confidence(mark: str) -> float:
    """One that is missing or not a number counts as none."""
    try:
        return float(mark) if 0 <= float(mark) <= 1 else 0
    except ValueError:
        return 0


def read_trace(path: str, text: str) -> tuple[Trace, list[Problem]]:
    front = front_matter.split(text)
    faults = list(front.faults)
    body = front.lines[: front.start] + front.lines[front.end + 1 :]
    identifier = path.rpartition("/")[2].removesuffix(".md")
    trace = Trace(identifier, path, title_of("".join(body)) or identifier)
    for entry in front.entries:
        try:
            if entry.key in ("status", "task", "patterns", "iterations"):
                trace = _with(trace, entry.key, as_texts(front_matter.value(front, entry)))
        except ValueError as error:
            faults.append((entry.at, f"`{entry.key}`: {error}"))
    steps = [
        Step(match[2].lower(), match[4] or "", (match[3] or "").lower(), match[1] or "", number)
        for number, line in enumerate(front.lines, 1)
        if number > front.end and (match := re.fullmatch(_STEP, line.strip())) and match[2].lower() in STEPS
    ]
    problems = [
        Problem("trace-schema", path, at + 1, fault, "correct the front matter") for at, fault in faults
    ]
    return trace._replace(steps=steps), problems


def render(trace: Trace) -> str:
    entries = {name: getattr(trace, name) for name in ("status", "task", "patterns", "iterations")}
    block = "".join(front_matter.written(key, given) for key, given in entries.items() if given)
    return f"---\n{block}---\n# {one_line(trace.title)}\n\n"


def with_step(text: str, step: Step) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    mark = f" ({step.mark})" if step.mark else ""
    line = f"- {step.at} **{step.name}**{mark}: {one_line(step.text)}".rstrip()
    return text + newline * (not text.endswith("\n")) + line + newline


def _with(trace: Trace, key: str, texts: list[str]) -> Trace:
    words = [text.lower() for text in texts]
    if key == "task":
        return trace._replace(task="".join(texts[:1]))
    if key == "iterations":
        if len(texts) != 1 or not texts[0].isdecimal():
            raise ValueError("it must be a whole number")
        return trace._replace(iterations=int(texts[0]))
    choices = STATUSES if key == "status" else tuple(PATTERNS)
    for word in words:
        if word not in choices:
            raise ValueError(f"{word} is none of {', '.join(choices)}.{did_you_mean(word, choices)}")
    return trace._replace(patterns=words) if key == "patterns" else trace._replace(status=(*words, "open")[0])
