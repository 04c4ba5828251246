"""Each hook as a host runs it, shell included; setup; and the MCP server's start and calls."""

import json
import shutil
import statistics
import subprocess
import time

import onward
from bench.recall import make_notes
from bench.tasks import make_bank
from bench.timing import BASELINE, ONWARD, measure, once, report
from onward.hosts.wiring import hook_command


def time_hooks(folder, root, question, target):
    command = ["sh", "-c", hook_command("claude").replace("onward", f"'{ONWARD}'", 1)]

    def row(label, name, target=None, **fields):
        def in_a_new_session(number):  # a note is shown, and a stop held, only once
            for state in folder.glob("state/onward/projects/*/hooks"):
                shutil.rmtree(state)
            return command

        event = {"hook_event_name": name, "session_id": "s", "cwd": str(root)} | fields
        report(label, measure(in_a_new_session, root, stdin=json.dumps(event)), target)

    row("prompt, with notes", "UserPromptSubmit", target, prompt=question)
    row("prompt, silent", "UserPromptSubmit", target, prompt="thanks, go on")
    row("file read, with notes", "PostToolUse", tool_name="Read", tool_input={"file_path": "src/part7.py"})
    row("shell command, no file", "PostToolUse", tool_name="Bash", tool_input={"command": "make test"})
    row("before a write", "PreToolUse", tool_name="Write", tool_input={"file_path": "src/part7.py"})
    row("start", "SessionStart", source="startup")
    row("stop, held", "Stop")
    row("end", "SessionEnd")


def time_server(root, question):
    def seconds(method, **params):
        began = time.perf_counter()
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
            file=server.stdin,
            flush=True,
        )
        assert not json.loads(server.stdout.readline())["result"].get("isError")
        return time.perf_counter() - began

    def row(label, samples):
        baseline = statistics.median(once(BASELINE, root)[0] for _ in range(11))
        print(f"  {label:<34}{statistics.median(samples) / baseline:7.1f}x", flush=True)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([ONWARD, "mcp"], cwd=root, **pipes) as server:
        client = {"name": "bench", "version": "1"}
        row(
            "MCP server start",
            [seconds("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)],
        )
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        for tool, given in (("brief", {}), ("recall", {"query": question})):
            row(f"MCP {tool}", [seconds("tools/call", name=tool, arguments=given) for _ in range(11)])


def run(folder):
    for count, target in ((100, 4.5), (5000, 4.5), (10_000, 6)):
        root = folder / f"notes-{count}"
        pending = make_bank(root, 1000)
        question = " ".join(make_notes(root, count)[7].split()[:12])
        onward.open(root).start(pending[0])
        (root / "cart.py").write_text("TOTAL = 1\n")
        print(f"{count:,} notes, 1,000 tasks")
        time_hooks(folder, root, question, target)
        time_server(root, question)
    report("setup plan", measure([ONWARD, "setup", "plan", "--host", "claude", "--host", "codex"], root))
