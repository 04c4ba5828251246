"""The API agent: a model, a few tools and a conversation that only grows at its end."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from onward.base.errors import OnwardError
from onward.base.text import clip, one_line, printable
from onward.runner.meter import Meter
from onward.runner.stops import RESUME, Stop
from onward.runner.workers import prompt
from onward.runner.workers.providers import PROVIDERS, Call, Message, Rejected, Reply, Tool

TRIMMED = "[old output removed to save room]"
_CUT_OFF = "Your reply was cut off at the length limit, so nothing in it was run. Take a smaller step."
_NOT_JSON = 'Reply with one JSON object: a tool call, or {"final": "..."}.'
_TOO_LONG = r"(?i)context[ _](length|window|size)|prompt is too long|too many tokens"


class Agent:
    def __init__(self, meter: Meter, subject: str, system: str, tools: Sequence[Tool], model: str) -> None:
        self.meter, self.subject, self.system, self.model = meter, subject, system, model
        self.options, self.tools = meter.options, {tool.name: tool for tool in tools}
        self.provider = PROVIDERS[self.options.provider](meter, subject, model)
        self.is_native = self.options.protocol != "json"
        self.messages: list[Message] = []
        self._outputs: list[Message] = []  # the parts of `messages` that may be trimmed, oldest first

    def send(self, prompt: str) -> str:
        self._tell(prompt)
        while True:
            reply = self._complete()
            self.messages.append(reply.message)
            if reply.ending == "refusal" or not (
                reply.text.strip() or reply.calls or reply.ending == "cut-off"
            ):
                said = clip(one_line(printable(reply.text)), 200) or "its reply was empty"
                raise Stop(
                    "refusal", f"the model declined {self.subject}: {said}", f"reword the task; then {RESUME}"
                )
            if reply.calls:
                whole = reply.ending == "done"
                answered = [(call, self._call(call) if whole else _CUT_OFF) for call in reply.calls]
                messages, outputs = self.provider.results(answered)
                self.messages += messages
                self._outputs += outputs
            elif reply.ending == "cut-off":
                self._tell(_CUT_OFF)
            elif "tool" in (command := _command(reply.text, strict=self.is_native)):
                self._outputs.append(self._tell(self._call(Call("", str(command["tool"]), command))))
            elif "final" in command or self.is_native:
                return str(command.get("final", reply.text))
            else:
                self._tell(_NOT_JSON)

    def _complete(self) -> Reply:
        if self._size() > self.options.max_history_chars:
            self._trim(self.options.max_history_chars // 2)  # in one go, since each trim costs the cache
        if self._size() > self.options.max_history_chars:
            raise self._too_long()
        while True:
            self.meter.require_turn(self.subject)
            tools = list(self.tools.values()) if self.is_native else []
            try:
                reply = self.provider.complete(self._instructions(), tools, self.messages)
            except Rejected as error:
                self._adapt(error)
                continue
            guess = (self._size() + len(json.dumps(reply.message))) // 3
            self.meter.turn(self.subject, self.model, reply.usage, guess=guess)
            return reply

    def _adapt(self, error: Rejected) -> None:
        """Change the request so that it may be accepted, or raise."""
        if error.status == 413 or (error.status == 400 and re.search(_TOO_LONG, error.message)):
            if not self._trim(self._size() // 2):
                raise self._too_long()
            return
        may_switch = self.is_native and self.options.protocol == "auto" and len(self.messages) == 1
        if not (may_switch and error.status in (400, 404, 422, 500) and "tool" in error.message.lower()):
            raise error
        self.is_native = False
        self.meter.say("The server takes no tools, so commands go as JSON in the text")

    def _call(self, call: Call) -> str:
        if not (tool := self.tools.get(call.name)):
            return f"There is no such tool. Use {' or '.join(self.tools)}."
        given = call.arguments if isinstance(call.arguments, dict) else {}
        if not all(isinstance(given.get(name), str) for name in tool.parameters):
            return f"{tool.name} takes a JSON object with the texts {', '.join(tool.parameters)}."
        self.meter.require("seconds")
        try:
            return tool.run(*(given[name] for name in tool.parameters))
        except Stop:
            raise
        except (OnwardError, OSError, ValueError) as error:
            return f"error: {error}"

    def _instructions(self) -> str:
        if self.is_native:
            return self.system
        shapes = [
            f"{json.dumps({'tool': each.name} | each.parameters)}  {each.description}"
            for each in self.tools.values()
        ]
        return "\n".join([self.system, "", prompt("json"), *shapes])

    def _tell(self, text: str) -> Message:
        self.messages.append({"role": "user", "content": text.encode(errors="replace").decode()})
        return self.messages[-1]

    def _size(self) -> int:
        return len(self.system) + len(json.dumps(self.messages, ensure_ascii=False))

    def _trim(self, target: int) -> bool:
        """Drop old outputs, never the newest, until the conversation is within `target`."""
        excess, before = self._size() - target, len(self._outputs)
        while excess > 0 and len(self._outputs) > 1:
            output = self._outputs.pop(0)
            excess -= len(output["content"]) - len(TRIMMED)
            output["content"] = TRIMMED
        return len(self._outputs) < before

    def _too_long(self) -> Stop:
        message = f"the conversation on {self.subject} is too long, even without its old output"
        return Stop("history-limit", message, f"{RESUME} starts a new one on the work so far")


def _command(text: str, *, strict: bool) -> Message:
    """The JSON command in a reply. With `strict`, no prose may come before it."""
    text = text.strip().removeprefix("```").removeprefix("json").lstrip()
    for opening in islice(re.finditer(r'\{\s*"', text), 50):
        with suppress(ValueError, RecursionError):
            found: Message = json.JSONDecoder(strict=False).raw_decode(text, opening.start())[0]
            if found.keys() & {"tool", "final"} and not (strict and opening.start()):
                return found
    return {}
