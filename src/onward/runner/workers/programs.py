"""The user's own agent programs, headless. Their logins and their permission checks stay as they are."""

from __future__ import annotations

import json
import shutil
import tempfile
from contextlib import suppress
from typing import Any

from onward.base import process, system
from onward.base.files import write_atomic
from onward.base.secrets import mask
from onward.base.text import tail
from onward.runner.meter import Usage, usage_of
from onward.runner.site import Site
from onward.runner.stops import RESUME, Stop
from onward.runner.workers.providers import ANTHROPIC_COUNTS, apart, count

_WITH_INPUT = 'exec "$@" <"$0"'
_LONGEST_EVENT = 8 << 20


class Program:
    """Any command. One run of it is one turn, and what it prints last is its answer."""

    withheld: tuple[str, ...] = ()  # keys that are Onward's or another vendor's

    def __init__(self, site: Site, subject: str, model: str) -> None:
        self.site, self.subject, self.model = site, subject, model
        self.options, self.meter = site.run.options, site.run.meter
        self._first = ""

    def send(self, prompt: str) -> str:
        """Each call is a new session, so a correction comes after the first prompt again."""
        prompt, self._first = f"{self._first}\n\n{prompt}".strip(), self._first or prompt
        site, log = self.site, self.site.scratch("worker.log")
        self.meter.require_turn(self.subject)
        self.meter.request(self.subject)
        write_atomic(site.scratch("prompt.txt"), prompt.encode(errors="replace"), 0o600)
        self._pending = b""
        self.answer, self.failure, self.turns = "", "", 0
        escorted = site.run.sandbox.escort(site.territory, self.arguments())
        given = site.run.surroundings.environment
        environment = {name: value for name, value in given.items() if name not in self.withheld}
        with tempfile.TemporaryDirectory(prefix="onward-worker-", ignore_cleanup_errors=True) as scratch:
            finished = process.run(
                [*system.shell(_WITH_INPUT), site.scratch("prompt.txt"), *escorted],
                folder=site.root,
                timeout=self.meter.left("seconds"),
                log=log,
                echo=self._receive,
                env=environment | {"ONWARD_WORKER": site.root, "TMPDIR": scratch},
            )
        if not self.turns:
            self.meter.turn(self.subject, self.model, Usage(), turns=0 if finished.exit_code else 1)
        if finished.exit_code or finished.exit_code is None or self.failure:
            self.meter.require_turn(self.subject)
            cause = mask(self.failure or tail(finished.tail, 3, 400) or "no output")
            message = f"the worker failed (exit {finished.exit_code}): {tail(cause, 3, 400)}"
            raise Stop("api-error", message, f"see {log}; then {RESUME}")
        return self.answer or finished.tail

    def arguments(self) -> list[str]:
        return system.shell(self.options.command)

    def on_event(self, event: dict[str, Any]) -> None:
        """Take in a line of JSON that the program printed. A `Stop` ends the program."""

    def on_turn(self, usage: Usage, *, is_last: bool = False) -> None:
        self.meter.add(self.subject, requests=1 if self.turns else 0)
        self.turns += 1
        self.meter.turn(self.subject, self.model, usage)
        if not is_last:
            self.meter.require_turn(self.subject)

    def _program(self, name: str) -> str:
        if found := shutil.which(name):
            return found
        raise Stop(
            "bad-config",
            f"{name} is not on PATH outside the repository",
            "install it, or choose another --worker",
        )

    def _receive(self, chunk: bytes) -> None:
        *lines, rest = (self._pending + chunk).split(b"\n")
        self._pending = rest if len(rest) < _LONGEST_EVENT else b""
        for line in lines:
            if line.startswith(b"{"):
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    self.on_event(json.loads(line))


class Claude(Program):
    """It may edit files. Any command still needs a rule in the user's own settings."""

    withheld = ("LLM_API_KEY", "OPENAI_API_KEY")

    def arguments(self) -> list[str]:
        self._messages: set[str] = set()
        self._counted = [0] * len(ANTHROPIC_COUNTS)
        limits = ["--max-turns", str(self.meter.turns_left(self.subject))]
        limits += ["--max-budget-usd", f"{max(self.meter.left('cost'), 0.0001):.4f}"]
        model = ["--model", self.model] if self.model else []
        headless = [
            "--print",
            "--output-format",
            "stream-json",
            "--verbose",
            "--permission-mode",
            "acceptEdits",
        ]
        return [self._program("claude"), *headless, *limits, *model, *self.options.worker_arg]

    def on_event(self, event: dict[str, Any]) -> None:
        if (
            event["type"] == "assistant"
            and not event.get("error")
            and event["message"]["id"] not in self._messages
        ):
            self._messages.add(event["message"]["id"])
            counts = [count(event, "message", "usage", name) for name in ANTHROPIC_COUNTS]
            self._counted = [total + (each or 0) for total, each in zip(self._counted, counts, strict=True)]
            self.on_turn(usage_of(counts), is_last=True)  # it keeps to --max-turns by itself
            self.meter.require("tokens")
        elif event["type"] == "result":
            # A message's event comes before its last tokens, and only the result has the cost.
            totals = [count(event, "usage", name) for name in ANTHROPIC_COUNTS]
            rest = [
                None if total is None else max(total - seen, 0)
                for total, seen in zip(totals, self._counted, strict=True)
            ]
            cost = None if self.options.prices else event.get("total_cost_usd")
            self.meter.turn(self.subject, self.model, usage_of(rest)._replace(cost=cost), turns=0)
            self.answer = str(event.get("result") or "(no answer)")
            self.failure = str(event.get("result") or event.get("subtype")) if event.get("is_error") else ""


class Codex(Program):
    """It runs in its own sandbox for the workspace. It reports tokens only at the end, so actions are turns."""

    withheld = ("LLM_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")

    def arguments(self) -> list[str]:
        model = ["--model", self.model] if self.model else []
        headless = ["exec", "--json", "--sandbox", "workspace-write"]
        headless += ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]  # it has a TMPDIR of its own
        return [self._program("codex"), *headless, *model, *self.options.worker_arg, "-"]

    def on_event(self, event: dict[str, Any]) -> None:
        if event["type"] == "item.completed":
            if event["item"]["type"] == "agent_message":
                self.answer = str(event["item"]["text"])
            elif event["item"]["type"] not in ("reasoning", "error"):
                self.on_turn(Usage())
        elif event["type"] == "turn.completed":
            names = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
            self.answer = self.answer or "(no answer)"
            self.on_turn(apart(*(count(event, "usage", name) for name in names)), is_last=True)
        elif event["type"] == "turn.failed":
            self.failure = str(event["error"]["message"])


PROGRAMS: dict[str, type[Program]] = {"command": Program, "claude": Claude, "codex": Codex}
