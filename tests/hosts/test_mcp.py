import json
import os
import pty
import select
import subprocess
import time

import anyio
import mcp
import pytest
from support import ONWARD, Repo

import onward
from onward.mcp.server import answer
from onward.project import allowing


class Client:
    """The protocol by hand, so that the bytes on the wire are what is tested."""

    def __init__(self, folder, **capabilities):
        self.server = subprocess.Popen(
            [ONWARD, "mcp"], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        hello = {"protocolVersion": "2025-06-18", "clientInfo": {"name": "test", "version": "1"}}
        self.send(id=0, method="initialize", params=hello | {"capabilities": capabilities})
        self.receive()
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.server.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.server.stdin.flush()

    def call(self, number, tool, **arguments):
        self.send(id=number, method="tools/call", params={"name": tool, "arguments": arguments})

    def receive(self):
        self.line = self.server.stdout.readline()
        return json.loads(self.line)

    def close(self):
        self.server.stdin.close()
        assert self.server.wait(30) == 0


def call(repo, tool, **arguments):
    return answer([str(repo.root)], tool, arguments)


def test_the_list_is_small_and_a_long_check_freezes_nothing(repo, tmp_path):
    began, gate = tmp_path / "began", tmp_path / "gate"
    task = repo.add("Wait", "--check", f"touch {began}; until test -e {gate}; do sleep 0.05; done")
    repo.commit()
    client = Client(repo.root)
    client.send(id=1, method="tools/list")
    tools = {tool["name"]: tool for tool in client.receive()["result"]["tools"]}
    assert len(tools) <= 8 and len(client.line) <= 3500
    assert {name for name, tool in tools.items() if tool["annotations"]["readOnlyHint"]} == {
        "brief",
        "recall",
    }
    assert not any(word in client.line for word in (b"approve", b"waive", b"grant"))

    client.call(2, "done", id=task)
    while not began.exists():
        time.sleep(0.05)
    client.call(3, "brief")
    assert client.receive()["id"] == 3
    gate.touch()
    assert "[proven]" in client.receive()["result"]["content"][0]["text"]
    client.close()


def test_a_check_ends_with_the_server(repo, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    task = repo.add("Hang", "--check", f"sleep 600 > {pipe}")
    repo.commit()
    client = Client(repo.root)
    client.call(1, "check", id=task)
    with open(pipe) as held:  # opens once the check runs, and ends once it is gone
        client.close()
        assert select.select([held], [], [], 30)[0]


def test_the_sdks_own_client_can_call(repo):
    async def brief():
        server = mcp.StdioServerParameters(command=ONWARD, args=["mcp"], cwd=repo.root)
        async with mcp.Client(server) as client:
            return await client.call_tool("brief", {})

    assert "No task is open." in anyio.run(brief).content[0].text


def test_a_call_acts_on_the_callers_checkout(repo, tmp_path):
    repo.git("worktree", "add", "--quiet", "--detach", tmp_path / "side line")
    side, before = Repo(tmp_path / "side line"), repo.files()
    client = Client(repo.root, roots={})
    client.call(1, "add", title="By roots")
    client.send(id=client.receive()["id"], result={"roots": [{"uri": side.root.as_uri()}]})
    assert client.receive()["result"]["content"][0]["text"].startswith(f"In {side.root}\n")
    client.close()
    call(repo, "add", title="By cwd", cwd=str(side.root))
    assert [task.title for task in onward.open(side.root).list()] == ["By roots", "By cwd"]
    assert repo.files() == before
    onward.init((other := Repo(tmp_path / "other")).root)
    assert "not a checkout of the repository" in call(repo, "check", cwd=str(other.root))[0]


def test_the_daily_loop_and_reading_tools_write_nothing(repo):
    repo.text("init", "--check", "true")
    repo.commit()
    for tool, arguments, said in [
        ("add", {"title": "Total | the cart", "milestone": None}, "Added"),
        ("start", {}, "Started"),
        ("remember", {"text": "Prices are kept in cents.", "kind": "decision"}, "notes/"),
        ("remember", {"text": "Half done.", "kind": "handoff"}, "Saved"),
        ("recall", {"query": "cents"}, "Prices are kept"),
        ("brief", {}, "Total | the cart"),
        ("check", {}, "passed"),
        ("done", {}, "[proven]"),
    ]:
        before, (text, is_error) = repo.files(), call(repo, tool, **arguments)
        assert said in text and not is_error
        assert (repo.files() == before) == (tool in ("recall", "brief"))


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("approve", {}, "not a tool"),
        ("done", {"waive": "please"}, "waive is not an input"),
        ("add", {"title": "T", "checks": "true"}, "checks: 'true' is not of type 'array'"),
        ("block", {"id": "x"}, "'reason' is a required"),
        ("brief", {"cwd": "nowhere"}, "not a folder"),
    ],
)
def test_bad_calls_name_their_cause(repo, tool, arguments, said):
    text, is_error = call(repo, tool, **arguments)
    assert is_error and said in text and "fix:" in text


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "memory-bank/status-M01.md",
            "| Item | State | Notes |\n|---|---|---|\n| M01.1 T | `[ ]` | Check: `touch ran` |",
        ),
        (
            "memory-bank/tech-stack.md",
            "## Execution harnesses\n\n| Harness | Command |\n|---|---|\n| X | `touch ran` |",
        ),
        ("config.toml", '[[check]]\ncommand = "touch ran"\n'),
    ],
)
def test_a_check_runs_only_once_it_is_committed(repo, path, text):
    repo.rows("| M01.1 Never `touch ran` | `[ ]` | Check: `echo touch ran` |")
    repo.write(".gitignore", "ran\n")
    repo.commit()
    repo.write(f"onward/{path}", text)
    repo.git("add", "--all")
    for tool in ("check", "done"):
        assert "neither committed nor allowed" in call(repo, tool, id="M01.1")[0]
    assert not (repo.root / "ran").exists()
    repo.commit()
    assert not call(repo, "check", id="M01.1")[1] and (repo.root / "ran").exists()


def test_a_check_swapped_in_at_the_last_moment_does_not_run(repo):
    task = repo.add("T", "--check", "true")
    repo.commit()
    allowing.restrict(project := onward.open(repo.root), task)
    repo.text("edit", task, "--check", "touch ran")
    with pytest.raises(onward.OnwardError, match="neither committed"):
        project.check(task)
    assert not (repo.root / "ran").exists()


def test_a_person_at_a_terminal_can_allow_a_check(repo):
    task = repo.add("T", "--check", "true")
    repo.refused("mcp", "allow", task, input="yes\n")
    assert call(repo, "done", id=task)[1]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"yes\n")
    subprocess.run(
        [ONWARD, "mcp", "allow", task], cwd=repo.root, stdin=terminal, stderr=terminal, check=True, timeout=60
    )
    os.close(keyboard), os.close(terminal)
    assert "[proven]" in call(repo, "done", id=task)[0]
