"""Workers: whatever takes a prompt, edits a checkout and answers in text."""

from __future__ import annotations

import re
from functools import cache
from importlib import resources
from typing import NamedTuple, Protocol

from onward.base.secrets import mask
from onward.base.text import clip, one_line, printable
from onward.runner.site import Site

# Prose may well say "Remember:" or "Ask:", so those count only in capitals.
_LABELS = r"REMEMBER|ASK|(?i:GIVE[ _]UP|REVIEW|FINDING P[0-4])"
_LINE = rf"(?m)^[ \t>*`.\d-]{{0,8}}({_LABELS})[*`]{{0,3}}:[*`]{{0,3}}[ \t]*(\S.*)$"
_NOTHING = ("none", "nothing", "no", "n/a", "-", "")
_MOST_NOTES = 5
_MOST_FINDINGS = 20


class Worker(Protocol):
    def send(self, prompt: str) -> str:
        """Work until there is an answer. A later prompt corrects the work on the first."""


class Answer(NamedTuple):
    """The lines of a worker's last message that Onward acts on. Nothing in it can close a task."""

    notes: list[str]
    question: str
    gave_up: str
    findings: list[tuple[str, str]]  # severity and text
    is_clean: bool


def hire(site: Site, subject: str, model: str = "") -> Worker:
    """A fresh worker, whose turns count against `subject`."""
    options = site.run.options
    if options.worker == "api":
        from onward.runner.workers.agent import Agent
        from onward.runner.workers.tools import editing_tools

        return Agent(site.run.meter, subject, prompt("agent"), editing_tools(site), model or options.model)
    from onward.runner.workers.programs import PROGRAMS

    return PROGRAMS[options.worker](site, subject, model or options.model)


@cache
def prompt(name: str) -> str:
    return resources.files("onward.runner").joinpath("prompts", f"{name}.md").read_text("utf-8").strip()


def read_answer(text: str) -> Answer:
    said: dict[str, list[str]] = {}
    rules = "\n".join(map(prompt, ("task", "review", "bare")))
    for label, value in re.findall(_LINE, text):
        is_echo = f"{label}: {value.strip()}\n" in f"{rules}\n"  # some programs print their prompt
        if is_echo or value.lower().strip(" .*`()\r") in _NOTHING:
            continue
        cleaned = clip(one_line(printable(mask(value))), 600)
        said.setdefault(label.upper().replace("_", " "), []).append(cleaned)
    findings = [(label[-2:], value) for label in sorted(said) if "FINDING" in label for value in said[label]]
    return Answer(
        said.get("REMEMBER", [])[:_MOST_NOTES],
        clip(" ".join(said.get("ASK", [])), 600),
        clip(" ".join(said.get("GIVE UP", [])), 600),
        findings[:_MOST_FINDINGS],
        any(value.lower().strip(" .*`") == "clean" for value in said.get("REVIEW", [])),
    )
