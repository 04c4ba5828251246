"""A run's options. A flag wins over a variable, and that over `[run]` in config.toml."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from onward.base.config import Settings
from onward.base.errors import UsageError, did_you_mean


class Options(NamedTuple):
    worker: str = "api"
    command: str = ""
    worker_arg: tuple[str, ...] = ()
    provider: str = "openai"
    model: str = ""
    review_model: str = ""
    api_base: str = ""
    api_key: str = ""
    protocol: str = "auto"
    temperature: float = -1.0
    max_tokens: int = 16_000
    api_timeout: float = 600.0
    max_retries: int = 2
    max_history_chars: int = 500_000
    prompt_cache: str = "auto"
    prompt_cache_ttl: str = "5m"
    commit: str = ""
    allow_dirty: bool = False
    no_review: bool = False
    parallel: int = 1
    remote: str = ""
    branch: str = "onward-work"
    lease: float = 300.0
    max_runs: int = 20
    max_turns: int = 60
    max_requests: int = 1500
    max_commits: int = 60
    max_seconds: float = 28_800.0
    max_total_tokens: int = 50_000_000
    max_cost: float = 50.0
    prices: tuple[str, ...] = ()
    sandbox: str = "auto"
    image: str = ""
    sandbox_read: tuple[str, ...] = ()
    sandbox_write: tuple[str, ...] = ()
    max_memory: int = 8192
    max_processes: int = 512
    tool_timeout: float = 300.0
    max_tool_output: int = 24_000
    tool_env_allow: tuple[str, ...] = ()
    allow_unsandboxed_shell: bool = False
    allow_dangerous: bool = False
    environment: str = "sandbox"
    audit_capture: str = "metadata"
    report: str = ""


class Spec(NamedTuple):
    """A `shared` option may come from config.toml. One that widens a run's reach may not: a clone brings it."""

    help: str
    variables: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    shared: bool = False


TASKS, MACHINES = "tasks and commits", "several machines"
SECTIONS = {
    "the worker": {
        "worker": Spec("who does the work", ("ONWARD_RUN_WORKER",), ("api", "claude", "codex", "command")),
        "model": Spec("the model", ("LLM_MODEL", "OPENAI_MODEL"), shared=True),
        "command": Spec("a shell command to use as the worker; it reads the prompt on standard input"),
        "worker_arg": Spec("one more argument for claude or codex; repeatable"),
    },
    TASKS: {
        "commit": Spec(
            "when to commit; default: the goal's policy, else task", (), ("task", "milestone", "none"), True
        ),
        "parallel": Spec("tasks to work at once, each in its own worktree", shared=True),
        "allow_dirty": Spec("run beside uncommitted changes, and leave those files uncommitted"),
        "no_review": Spec("leave finished milestones open", shared=True),
        "review_model": Spec("another model for milestone reviews", ("LLM_REVIEW_MODEL",), shared=True),
        "max_runs": Spec("tasks in the run", ("MAX_RUNS",), shared=True),
        "max_commits": Spec("commits in the run", shared=True),
        "report": Spec("a file outside the repository that gains a JSON line for each run", ("RUN_REPORT",)),
        "audit_capture": Spec(
            "relevant keeps a worker's last message", ("TABILET_AUDIT_CAPTURE",), ("metadata", "relevant")
        ),
    },
    "limits": {
        "max_turns": Spec("turns for one task or review", ("MAX_TURNS",), shared=True),
        "max_requests": Spec("requests in the run, retries included", shared=True),
        "max_seconds": Spec("the run's working time", shared=True),
        "max_total_tokens": Spec("tokens in the run, cached ones included", shared=True),
        "max_cost": Spec("dollars, where prices are given or reported", shared=True),
        "prices": Spec(
            "dollars a million tokens: INPUT,OUTPUT[,CACHED[,CACHE_WRITE]]", ("LLM_PRICES",), shared=True
        ),
    },
    "the API worker": {
        "provider": Spec("the API's format", ("LLM_PROVIDER",), ("openai", "anthropic")),
        "api_base": Spec("the API's address, up to and with /v1", ("LLM_API_BASE",)),
        "api_key": Spec("the key; a variable keeps it out of the process list", ("LLM_API_KEY",)),
        "protocol": Spec(
            "native tool calls, or JSON in plain text", ("LLM_PROTOCOL",), ("auto", "tools", "json")
        ),
        "temperature": Spec("sent only if given", ("LLM_TEMPERATURE",)),
        "max_tokens": Spec("tokens in one reply", ("LLM_MAX_TOKENS",), shared=True),
        "api_timeout": Spec("seconds for one request", ("LLM_API_TIMEOUT",), shared=True),
        "max_retries": Spec("retries of one request", ("LLM_MAX_RETRIES",), shared=True),
        "max_history_chars": Spec("characters in a conversation", ("MAX_HISTORY_CHARS",), shared=True),
        "prompt_cache": Spec("Anthropic's cache markers", ("LLM_PROMPT_CACHE",), ("auto", "on", "off")),
        "prompt_cache_ttl": Spec("how long the cache lasts", ("LLM_PROMPT_CACHE_TTL",), ("5m", "1h")),
        "tool_timeout": Spec("seconds for one of the worker's commands", ("TOOL_TIMEOUT",), shared=True),
        "max_tool_output": Spec("characters kept of a command's output", ("MAX_TOOL_OUTPUT",), shared=True),
    },
    "the sandbox": {
        "sandbox": Spec(
            "the sandbox", ("ONWARD_SANDBOX",), ("auto", "bubblewrap", "podman", "docker", "none")
        ),
        "image": Spec("a local image with bash and the project's tools", ("ONWARD_IMAGE",), shared=True),
        "sandbox_read": Spec("a folder outside the project to make readable; repeatable"),
        "sandbox_write": Spec("a glob of ignored files whose changes may last; repeatable"),
        "max_memory": Spec("MiB for one command", shared=True),
        "max_processes": Spec("processes of one command", shared=True),
        "tool_env_allow": Spec("variables to pass to commands and checks", ("TOOL_ENV_ALLOW",)),
        "allow_unsandboxed_shell": Spec(
            "with no sandbox, use the host's shell", ("ALLOW_UNSANDBOXED_SHELL",)
        ),
        "allow_dangerous": Spec("drop the host shell's denylist", ("ALLOW_DANGEROUS_COMMANDS",)),
        "environment": Spec(
            "Tabilet's name for the consent", ("LLM_ENVIRONMENT",), ("sandbox", "least", "dangerous")
        ),
    },
    MACHINES: {
        "remote": Spec("a git remote through which to share the plan with other machines; this pushes"),
        "branch": Spec("the branch on that remote that takes the work"),
        "lease": Spec("seconds of silence after which another machine's claim expires", shared=True),
    },
}
SPECS = {name: spec for section in SECTIONS.values() for name, spec in section.items()}
DEFAULTS: dict[str, Any] = Options._field_defaults
MAX_PARALLEL = 99
_COMMA_LISTS = ("prices", "tool_env_allow")
_MAY_BE_ZERO = ("max_retries", "temperature")
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def resolve(
    settings: Settings, given: Mapping[str, Any], earlier: Mapping[str, Any] | None = None
) -> Options:
    """`earlier` holds the options of the run that is being resumed, which only a flag or variable changes."""
    shared = {name: DEFAULTS[name] for name, spec in SPECS.items() if spec.shared} | {"prices": ""}
    values = {name: value for name, value in settings.table("run", **shared).items() if value != ""}
    values |= {name: value for name, value in (earlier or {}).items() if value != DEFAULTS.get(name, value)}
    for name, spec in SPECS.items():
        is_api = (given.get("worker") or values.get("worker", "api")) == "api" and not given.get("command")
        value = next(filter(None, map(os.environ.get, spec.variables)), None)
        if value and (is_api or not name.endswith("model")):  # those variables name a model of the API's
            values[name] = value
    for name, value in given.items():
        if name not in SPECS:
            raise UsageError(
                f"{name} is not an option.{did_you_mean(name, SPECS)}", "see `onward run --help`"
            )
        if value is not None:
            values[name] = value
    if given.get("command") and not given.get("worker"):
        values["worker"] = "command"
    return _completed(Options(**{name: _parsed(name, value) for name, value in values.items()}))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parsed(name: str, value: Any) -> Any:
    kind, spec = type(DEFAULTS[name]), SPECS[name]
    source = " or ".join([flag(name), *spec.variables[:1]])
    if kind is tuple:
        items = [value] if isinstance(value, str) else list(value)
        if name in _COMMA_LISTS:
            items = [part.strip() for item in items for part in str(item).split(",") if part.strip()]
        return tuple(items)
    if spec.choices:
        if (value := value.strip().lower()) not in spec.choices:
            raise UsageError(f"{source} cannot be {value}", f"use one of {', '.join(spec.choices)}")
        return value
    try:
        value = _TRUTH[str(value).strip().lower()] if kind is bool else kind(value)
    except (KeyError, ValueError):
        wanted = {bool: "1 or 0", int: "a whole number"}.get(kind, "a number")
        raise UsageError(f"{source} must be {wanted}, not {value}", "correct it") from None
    if kind in (int, float) and not (0 < value < 1e15 or (value == 0 and name in _MAY_BE_ZERO)):
        raise UsageError(f"{source} must be above 0 and finite, not {value}", "correct it")
    return value


def _completed(options: Options) -> Options:
    """The options with what Tabilet's other variables imply, or a refusal if they do not fit together."""
    if os.environ.get("TABILET_AUDIT_ARCHIVES") == "1":
        raise UsageError("TABILET_AUDIT_ARCHIVES is obsolete", "unset it")
    if options.worker == "command" and not options.command:
        raise UsageError("the worker `command` needs a command", 'give --command "COMMAND"')
    if options.parallel > MAX_PARALLEL:
        raise UsageError(f"--parallel is at most {MAX_PARALLEL}", "give a smaller number")
    if options.branch != DEFAULTS["branch"] and not options.remote:
        raise UsageError("--branch names a branch on a remote", "add --remote NAME, or leave it out")
    try:
        fair = all(0 <= float(price) < math.inf for price in options.prices)
    except ValueError:
        fair = False
    if not fair or len(options.prices) not in (0, 2, 3, 4):
        raise UsageError("--prices takes two to four numbers", "write INPUT,OUTPUT[,CACHED[,CACHE_WRITE]]")
    vendor = options.provider.upper()
    key = options.api_key or os.environ.get(f"{vendor}_API_KEY", "")
    for name in options.tool_env_allow:
        if name.upper().endswith(("API_KEY", "AUTH_TOKEN")) or (key and os.environ.get(name) == key):
            raise UsageError(f"{name} is an API key, which commands never get", "take it off TOOL_ENV_ALLOW")
    contained = os.path.exists("/.dockerenv") or os.environ.get("TABILET_CONTAINER")
    if options.environment == "least" and not (contained or os.environ.get("ALLOW_LEAST_UNSANDBOXED") == "1"):
        fix = "run in one, or set ALLOW_LEAST_UNSANDBOXED=1"
        raise UsageError("the environment `least` is for a container", fix)
    return options._replace(
        api_key=key,
        api_base=(options.api_base or os.environ.get(f"{vendor}_BASE_URL", "")).rstrip("/"),
        allow_unsandboxed_shell=options.allow_unsandboxed_shell or options.environment == "dangerous",
    )
