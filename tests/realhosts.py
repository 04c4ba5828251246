"""Real agent programs, from `.ci/install-hosts`, run against a scripted model.

Each run has a cleared environment, a scratch home, dummy keys and a network of loopback alone. A script is a
list of steps, one for each turn of the model:

    {"say": TEXT}                       answer, and so end the turn
    {"shell": COMMAND}                  call the host's shell tool
    {"mcp": TOOL, "input": {...}}       call a tool of the `onward` server, or of {"server": NAME}
    {"tool": NAME, "input": {...}}      call any tool
    {"status": 429, "body": {...}}      fail the request

`"tokens": N` in a step sets the prompt size that the model reports.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from scripted_model import PORT
from support import BIN, SOURCE

PROGRAMS = SOURCE / ".tools/hosts/node_modules/.bin"
URL = f"http://127.0.0.1:{PORT}"

# The words before a prompt that run one turn unattended.
HEADLESS = {
    "claude": ["claude", "--output-format", "json", "--allowedTools", "Bash,Read,Write,mcp__onward", "-p"],
    "codex": ["codex", "exec", "--json", "--dangerously-bypass-hook-trust", "-s", "danger-full-access"],
    "gemini": ["gemini", "-m", "gemini-2.5-flash", "-o", "json", "--yolo", "-p"],
    "opencode": ["opencode", "run", "--format", "json", "-m", "scripted/scripted"],
    "copilot": ["copilot", "-p"],
}
_VARIABLES = {
    "LANG": "C.UTF-8",
    "GIT_CONFIG_NOSYSTEM": "1",
    "ANTHROPIC_BASE_URL": URL,
    "ANTHROPIC_API_KEY": "dummy",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_AUTOUPDATER": "1",
    "OPENAI_API_KEY": "dummy",
    "GOOGLE_GEMINI_BASE_URL": URL,
    "GEMINI_API_KEY": "dummy",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "COPILOT_OFFLINE": "true",
    "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
    "COPILOT_ALLOW_ALL": "true",  # which also trusts the folder
    "COPILOT_MODEL": "scripted",
    "npm_config_offline": "true",
    "npm_config_fetch_retries": "0",
}
_CODEX = f"""model = "scripted"
model_provider = "scripted"
model_auto_compact_token_limit = 100000
mcp_optional_startup_grace_ms = 30000
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""
_GEMINI = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}
_OPENCODE = {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
    "models": {"scripted": {"limit": {"context": 200_000, "output": 8000}}},
}


class Outcome(NamedTuple):
    returncode: int
    stdout: str
    stderr: str
    turns: list[str]  # the body of each request that took a step of the script
    asides: list[str]  # the others: titles and summaries


class Machine:
    """A user's machine with the hosts installed. Pass the `isolated` fixture as `home`, and Onward's own
    state is the same inside and out."""

    def __init__(self, repo, home, *, trusted=True):
        if not (PROGRAMS / "copilot").exists():
            pytest.fail("the agent programs are missing: run .ci/install-hosts")
        self.repo, self.home = repo, Path(home)
        path = [PROGRAMS, BIN, "/usr/bin", "/bin", "/usr/sbin", "/sbin"]
        self.env = _VARIABLES | {"HOME": str(home), "PATH": os.pathsep.join(map(str, path))}
        trust = f'\n[projects."{repo.root}"]\ntrust_level = "trusted"\n'
        for name, text in {
            ".codex/config.toml": _CODEX + trust * trusted,
            ".gemini/settings.json": json.dumps(_GEMINI),
            ".config/opencode/opencode.json": json.dumps({"provider": {"scripted": _OPENCODE}}),
        }.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)

    def ask(self, host, prompt, *script, options=()):
        """One headless session that must succeed."""
        outcome = self.run([*HEADLESS[host], prompt, *options], *script)
        assert outcome.returncode == 0, outcome.stdout + outcome.stderr
        return outcome

    def run(self, command, *script, env=None, timeout=240):
        """Any command, such as `onward run`, with the model listening. All that it started ends with it."""
        job, env = self.home / "job.json", self.env | (env or {})
        (self.home / ".profile").write_text(f"PATH={shlex.quote(env['PATH'])}\n")  # Codex uses login shells
        job.write_text(json.dumps({"command": list(map(str, command)), "script": script, "timeout": timeout}))
        isolation = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        isolation += ["--map-root-user"] if os.geteuid() else []
        done = subprocess.run(
            [*isolation, sys.executable, Path(__file__).with_name("scripted_model.py"), job],
            cwd=self.repo.root,
            env=env,
            capture_output=True,
            text=True,
        )
        requests = json.loads(job.read_text())
        assert isinstance(requests, list), done.stderr
        bodies = [[each["body"] for each in requests if each["is_turn"] == kind] for kind in (True, False)]
        return Outcome(done.returncode, done.stdout, done.stderr, *bodies)
