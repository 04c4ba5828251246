"""One conversation with a model, in Anthropic's or OpenAI's format, through that vendor's SDK."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from onward.base.secrets import MASK, mask
from onward.base.text import clip, one_line, printable
from onward.runner.meter import Meter, Usage, usage_of
from onward.runner.stops import RESUME, Stop

Message = dict[str, Any]
ANTHROPIC_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_LONGEST_WAIT = 120  # seconds. A server that asks for more has a quota, and the run pauses.


class Tool(NamedTuple):
    name: str
    description: str
    parameters: dict[str, str]  # all are required texts
    run: Callable[..., str]

    def schema(self) -> Message:
        properties = {name: {"type": "string", "description": text} for name, text in self.parameters.items()}
        return {"type": "object", "properties": properties, "required": list(properties)}


class Call(NamedTuple):
    id: str
    name: str
    arguments: object


class Reply(NamedTuple):
    """`ending` is `done`, `cut-off` or `refusal`. `message` is what goes back into the conversation."""

    text: str
    calls: list[Call]
    ending: str
    usage: Usage
    message: Message


class Rejected(Stop):
    """An HTTP error that retrying did not or would not cure."""

    status = 0


class Provider(ABC):
    """The SDK does the retrying. Each attempt is counted, and none goes past the run's limits."""

    client_class: str
    default_base: str
    key_header: tuple[str, str]  # its name, and what comes before the key

    def __init__(self, meter: Meter, subject: str, model: str) -> None:
        self.meter, self.subject, self.model, self.options = meter, subject, model, meter.options
        self.base = self.options.api_base or self.default_base
        self.sdk = import_module(self.options.provider)
        hooks = {"request": [self._on_request], "response": [self._on_response]}
        # A redirect would take Anthropic's key header, and the conversation, to any other host.
        http = self.sdk.DefaultHttpxClient(
            event_hooks=hooks, verify=_trust(self.base[:6] == "https:"), follow_redirects=False
        )
        connect = getattr(self.sdk, self.client_class)
        self.client = connect(
            api_key=self.options.api_key or "none",  # local servers need none, and the SDKs insist on one
            base_url=self._sdk_base(),
            http_client=http,
        )

    def complete(self, system: str, tools: Sequence[Tool], messages: list[Message]) -> Reply:
        client = self.client.with_options(
            max_retries=int(min(self.options.max_retries, self.meter.left("requests") - 1)),
            timeout=max(min(self.options.api_timeout, self.meter.left("seconds")), 0.1),
        )
        extra = {"temperature": self.options.temperature} if self.options.temperature >= 0 else {}
        try:
            response = self._send(client, system, tools, messages, extra).http_response
        except self.sdk.APIStatusError as error:
            raise self._rejected(error.status_code, error.response.text) from None
        except self.sdk.APIConnectionError as error:
            self.meter.require("seconds")
            message = f"{urlsplit(self.base).hostname} cannot be reached: {self._safe(str(error.__cause__ or error))}"
            raise Stop("unreachable", message, f"check the network and --api-base; then {RESUME}") from None
        try:
            return self._read(_sendable(json.loads(response.content)))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            message = f"the API's answer is not in {self.client_class}'s format: {self._safe(response.text)}"
            raise Stop("malformed", message, f"check --provider and --api-base; then {RESUME}") from None

    @abstractmethod
    def results(self, answered: list[tuple[Call, str]]) -> tuple[list[Message], list[Message]]:
        """The messages that answer tool calls, and the parts of them whose `content` is the output."""

    @abstractmethod
    def _send(
        self, client: Any, system: str, tools: Sequence[Tool], messages: list[Message], extra: Message
    ) -> Any:
        """The SDK's raw response."""

    @abstractmethod
    def _read(self, body: Message) -> Reply: ...

    def _sdk_base(self) -> str:
        return self.base

    def _on_request(self, request: Any) -> None:
        """The SDK adds headers from its own variables, which may be meant for another server than this one."""
        self.meter.request(self.subject)
        vendor = self.options.provider.upper()
        intended = os.environ.get(f"{vendor}_BASE_URL") or self.default_base
        if urlsplit(intended).netloc == urlsplit(self.base).netloc:
            return
        custom = os.environ.get(f"{vendor}_CUSTOM_HEADERS", "").splitlines()
        for line in ("OpenAI-Organization", "OpenAI-Project", *custom):
            request.headers.pop(line.partition(":")[0].strip(), None)
        name, scheme = self.key_header
        request.headers[name] = scheme + self.client.api_key

    def _on_response(self, response: Any) -> None:
        wait = self.client._parse_retry_after_header(response.headers) or 0
        if wait > min(_LONGEST_WAIT, self.meter.left("seconds")):
            response.headers["x-should-retry"] = "false"

    def _rejected(self, status: int, body: str) -> Rejected:
        fixes = {401: "set LLM_API_KEY", 402: "top up the account", 404: "check --model and --api-base"}
        fix = fixes.get(
            status, "wait for the quota or the service" if status == 429 or status >= 500 else "fix that"
        )
        fix = "set --api-base to where it redirects" if status < 400 else fix
        error = Rejected(
            "api-error", f"the API answered {status}: {self._safe(body)}", f"{fix}; then {RESUME}"
        )
        error.status = status
        return error

    def _safe(self, text: str) -> str:
        text = text.replace(self.options.api_key, MASK) if self.options.api_key else text
        return clip(one_line(printable(mask(text[:2000]))), 400)


class Anthropic(Provider):
    client_class, default_base = "Anthropic", "https://api.anthropic.com/v1"
    key_header = "X-Api-Key", ""

    def results(self, answered: list[tuple[Call, str]]) -> tuple[list[Message], list[Message]]:
        blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in answered]
        return [{"role": "user", "content": blocks}], blocks

    def _send(
        self, client: Any, system: str, tools: Sequence[Tool], messages: list[Message], extra: Message
    ) -> Any:
        *earlier, newest = messages
        blocks = newest["content"] if isinstance(newest["content"], list) else [_text(newest["content"])]
        offered = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema()}
            for tool in tools
        ]
        return client.messages.with_raw_response.create(
            model=self.model,
            max_tokens=self.options.max_tokens,
            system=[_text(system) | self._marker()],
            messages=[*earlier, newest | {"content": [*blocks[:-1], blocks[-1] | self._marker()]}],
            tools=offered or self.sdk.omit,
            extra_body=extra,
        )

    def _read(self, body: Message) -> Reply:
        blocks = [block for block in body["content"] if block["type"] != "text" or block["text"].strip()]
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        calls = [
            Call(each["id"], each["name"], each.get("input")) for each in blocks if each["type"] == "tool_use"
        ]
        endings = {"refusal": "refusal", "max_tokens": "cut-off", "model_context_window_exceeded": "cut-off"}
        usage = usage_of(count(body, "usage", name) for name in ANTHROPIC_COUNTS)
        message = {"role": "assistant", "content": blocks or "(nothing)"}
        return Reply(text, calls, endings.get(body.get("stop_reason") or "", "done"), usage, message)

    def _sdk_base(self) -> str:
        return self.base.removesuffix("/v1")  # the SDK adds it

    def _marker(self) -> Message:
        wanted = self.options.prompt_cache
        if wanted == "off" or (wanted == "auto" and urlsplit(self.base).hostname != "api.anthropic.com"):
            return {}
        return {
            "cache_control": {"type": "ephemeral"}
            | ({"ttl": "1h"} if self.options.prompt_cache_ttl == "1h" else {})
        }


class OpenAI(Provider):
    client_class, default_base = "OpenAI", "https://api.openai.com/v1"
    key_header = "Authorization", "Bearer "

    def results(self, answered: list[tuple[Call, str]]) -> tuple[list[Message], list[Message]]:
        messages = [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in answered]
        return messages, messages

    def _send(
        self, client: Any, system: str, tools: Sequence[Tool], messages: list[Message], extra: Message
    ) -> Any:
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema()}
            for tool in tools
        ]
        # OpenAI's reasoning models refuse the older name, and many compatible servers know no other.
        is_own = (urlsplit(self.base).hostname or "").endswith((".openai.com", ".azure.com"))
        return client.chat.completions.with_raw_response.create(
            model=self.model,
            messages=[{"role": "system", "content": system}, *messages],
            tools=[{"type": "function", "function": function} for function in functions] or self.sdk.omit,
            extra_body=extra | {"max_completion_tokens" if is_own else "max_tokens": self.options.max_tokens},
        )

    def _read(self, body: Message) -> Reply:
        choice = body["choices"][0]
        said = choice["message"]
        text = said.get("content") or ""
        text = text if isinstance(text, str) else "".join(part.get("text", "") for part in text)
        calls = [
            Call(each["id"], each["function"]["name"], _arguments(each["function"]))
            for each in said.get("tool_calls") or ()
        ]
        endings = {"content_filter": "refusal", "length": "cut-off"}
        ending = "refusal" if said.get("refusal") else endings.get(choice.get("finish_reason"), "done")
        details = ("usage", "prompt_tokens_details")
        cached = count(body, *details, "cached_tokens")
        cached = count(body, "usage", "prompt_cache_hit_tokens") if cached is None else cached
        written = count(body, *details, "cache_write_tokens")
        usage = apart(
            count(body, "usage", "prompt_tokens"), cached, written, count(body, "usage", "completion_tokens")
        )
        # DeepSeek refuses a conversation whose tool calls have lost their reasoning.
        kept = {name: said[name] for name in ("tool_calls", "reasoning_content") if calls and said.get(name)}
        return Reply(
            text or said.get("refusal") or "",
            calls,
            ending,
            usage,
            {"role": "assistant", "content": text} | kept,
        )


PROVIDERS: dict[str, type[Provider]] = {"anthropic": Anthropic, "openai": OpenAI}


def count(data: object, *keys: str) -> int | None:
    """A count from nested JSON, or None if it is not there."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if type(data) is int and data >= 0 else None


def apart(prompt: int | None, cached: int | None, written: int | None, output: int | None) -> Usage:
    """Usage from a prompt count that includes the cache's share."""
    fresh = None if prompt is None else max(prompt - (cached or 0) - (written or 0), 0)
    return Usage(fresh, cached, written, output)


@cache
def _trust(is_needed: bool) -> Any:
    """Loading the certificates takes longer than the rest of a task's bookkeeping, so it is done once."""
    import ssl

    import httpx2

    return httpx2.create_ssl_context() if is_needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _sendable(body: Message) -> Message:
    """JSON can spell half a surrogate pair, which no later request could encode."""
    mended: Message = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
    return mended


def _text(text: str) -> Message:
    return {"type": "text", "text": text}


def _arguments(function: Message) -> object:
    """A call's arguments. Broken ones are also mended in place, since servers refuse to be sent them."""
    given = function.get("arguments")
    try:
        parsed = json.loads(given) if isinstance(given, str) else given
    except ValueError:
        parsed = None
    if parsed is None or not isinstance(given, str):
        function["arguments"] = json.dumps(parsed or {})
    return parsed
