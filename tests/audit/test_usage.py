"""Token counts from hosts' transcripts."""

import json
import os
import re
import time

import pytest
from realhosts import Machine

import onward
from onward.audit.switch import moment
from onward.base.userdirs import project_state
from onward.hosts.hooks import respond
from onward.project import auditing
from onward.project.retrospect import Total, retro


def claude(name, output=7, at=None):
    usage = {"input_tokens": 60, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 10}
    message = {"id": name, "model": "m", "usage": usage | {"output_tokens": output}}
    return [{"type": "assistant", "timestamp": at or moment(), "message": message}]


def codex(name, output=7, at=None):
    usage = {
        "input_tokens": 100,
        "cached_input_tokens": 30,
        "cache_write_input_tokens": 10,
        "output_tokens": output,
    }
    info = {"last_token_usage": usage, "total_token_usage": {"total_tokens": name}}
    payloads = {
        "turn_context": {"model": "m"},
        "token_usage_record": {"response_id": name, "usage": usage},
        "event_msg": {"type": "token_count", "info": info},
    }
    return [{"type": kind, "timestamp": at or moment(), "payload": each} for kind, each in payloads.items()]


def codex_counts(*arguments, **options):
    return codex(*arguments, **options)[::2]


def gemini(name, output=7, at=None):
    tokens = {"input": 90, "cached": 30, "output": output - 1, "thoughts": 1, "tool": 0}
    return [{"id": name, "timestamp": at or moment(), "type": "gemini", "tokens": tokens, "model": "m"}]


class Session:
    def __init__(self, repo, host, folder, name="s"):
        self.repo, self.host, self.name, self.path = repo, host, name, folder / f"{name}.jsonl"

    def write(self, lines, path=None):
        time.sleep(0.002)
        (path := path or self.path).parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(
                lines if isinstance(lines, str) else "".join(json.dumps(each) + "\n" for each in lines)
            )

    def fire(self, event):
        payload = {"hook_event_name": event, "session_id": self.name, "transcript_path": str(self.path)}
        respond(str(self.repo.root), [self.host], json.dumps(payload).encode())


@pytest.fixture
def project(repo):
    auditing.enable(project := onward.open(repo.root))
    return project


@pytest.mark.parametrize("reply", [claude, codex, codex_counts, gemini])
def test_each_reply_counts_once_and_for_its_task(repo, project, tmp_path, reply):
    session, task = (
        Session(repo, reply.__name__.partition("_")[0], tmp_path),
        project.add("One", checks=["true"]),
    )
    session.fire("SessionStart")
    session.write(reply("before the audit", at="2001-01-01T00:00:00.000Z") + reply("a"))
    project.start(task.id)
    session.write(reply("b", output=2))
    session.fire("UserPromptSubmit")
    before = auditing.usage(project)
    assert before.total.input is None and "1 transcript not yet read to the end" in before.coverage.reasons
    session.fire("Stop")
    session.write('rubbish "usage" "tokens" "token_count"\n["usage", "tokens"]\n')
    session.write(reply("b") + reply("b") + reply("bad", output=-5))
    last = "".join(json.dumps(each) + "\n" for each in reply("c"))
    session.write(last[:-20])
    session.fire("Stop")
    project.done(task.id)
    session.write(last[-20:])
    session.fire("SessionEnd")
    written = 0 if reply is gemini else 10
    seen = auditing.overview(project)
    assert (
        auditing.usage(project).groups
        == auditing.usage(project, since="1h").groups
        == {
            "": (60, 30, written, 7, None, 1, 1),
            task.id: (120, 60, 2 * written, 14, None, 2, 2),
        }
    )
    assert seen.coverage.complete and list(seen.by_model) == ["m"] and seen.total.turns == 3
    assert [run.result for run in seen.runs if run.door == "hook" and run.usage == seen.total] == [
        "completed"
    ]
    assert retro(project).totals["input"] == Total(120, 0)


def test_subagents_count_and_a_fork_does_not_count_twice(repo, project, tmp_path):
    first, fork = (Session(repo, "claude", tmp_path, name) for name in ("first", "fork"))
    first.write(shared := claude("a"))
    first.write(claude("b"), tmp_path / "first/subagents/agent-1.jsonl")
    first.fire("Stop")
    fork.fire("SessionStart")
    fork.write(shared + claude("c"))  # and the host is killed, so no hook follows
    groups = repo.json("audit", "usage", "--by", "run")["groups"]
    assert {run: usage["turns"] for run, usage in groups.items()} == {"claude-first": 2, "claude-fork": 1}


def test_two_sessions_in_one_checkout_each_pay_for_their_own_task(repo, project, tmp_path):
    sessions = {project.add(name).id: Session(repo, "claude", tmp_path, name) for name in ("a", "b")}
    for task, session in sessions.items():
        repo.text("start", task, env={"CLAUDE_CODE_SESSION_ID": session.name})
    for session in [*sessions.values(), Session(repo, "claude", tmp_path, "idle")]:
        session.write(claude(session.name))
        session.fire("Stop")
    assert {task: each.turns for task, each in auditing.usage(project).groups.items()} == dict.fromkeys(
        ["", *sessions], 1
    )


def test_totals_follow_a_second_writing_a_restore_and_an_expiry(repo, project, tmp_path, monkeypatch):
    session, (again,) = Session(repo, "claude", tmp_path), claude("a", output=9)
    del again["message"]["usage"]["cache_read_input_tokens"]
    session.write([*claude("a"), again])
    session.fire("Stop")
    assert auditing.usage(project).total == (60, 30, 10, 9, None, 1, 1)
    auditing.backup(project, backup := str(tmp_path / "backup"))
    os.remove(auditing.status(project).database)
    auditing.restore(project, backup)
    assert auditing.usage(project).total == (60, 30, 10, 9, None, 1, 1)
    auditing.enable(project, keep_days=1)
    auditing.disable(project)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86_401)
    auditing.catch_up(project)
    assert auditing.usage(project).total.turns == 0


def test_a_workers_closing_cost_prices_its_turns(repo, project):
    """Claude Code reports tokens with each turn, and one cost at the end."""
    lines = [("M01.a", 1, None), ("M01.b", 1, None), ("M01.a", 1, None), ("M01.a", 0, 0.25)]
    os.makedirs(project_state(project.root), exist_ok=True)
    with open(project_state(project.root, "turns.jsonl"), "a") as log:
        for subject, turns, cost in lines:
            turn = {"run": "r", "at": moment(), "subject": subject, "model": "m", "input": 5, "output": 1}
            log.write(json.dumps(turn | {"turns": turns, "cost": cost}) + "\n")
    groups = repo.json("audit", "usage")["groups"]
    assert [(each["cost"], each["unpriced"]) for each in groups.values()] == [(0.25, 0), (None, 1)]


def test_a_host_without_token_counts_is_named_as_such(repo, project, tmp_path):
    Session(repo, "opencode", tmp_path).fire("SessionStart")
    assert auditing.usage(project).coverage.reasons == ["no token counts for 1 session"]


@pytest.mark.outside
@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_the_real_hosts(repo, project, isolated, host):
    machine, task = Machine(repo, isolated), project.add("One", checks=["test -f a.txt"])
    repo.text("setup", "--host", host, "--yes")
    repo.commit()
    auditing.enable(project, capture="relevant")
    steps = [{"shell": "onward start"}, {"shell": "touch a.txt && onward done"}, {"say": "It is proven."}]
    machine.ask(host, "Do the task.", *(step | {"tokens": 10**at} for at, step in enumerate(steps, 2)))
    spent = repo.json("audit", "usage")
    assert {name: (each["input"], each["output"]) for name, each in spent["groups"].items()} == {
        "": (10_100, 20),
        task.id: (1000, 10),
    }
    assert spent["coverage"]["complete"]
    (session,) = (run for run in auditing.runs(project) if run.door == "hook")
    assert session.operation == host and session.tasks == [task.id] * (host != "gemini")
    said = [each.message.text for each in auditing.events(project, content=True) if each.message]
    assert said == ["It is proven.", "Do the task."]


@pytest.mark.outside
@pytest.mark.parametrize(
    ("host", "call"),
    [
        (
            "claude",
            {
                "tool": "Agent",
                "input": {"description": "Look", "prompt": "Look.", "run_in_background": False},
            },
        ),
        ("gemini", {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "Look."}}),
    ],
)
def test_the_real_hosts_subagents(repo, project, isolated, host, call):
    machine = Machine(repo, isolated)
    repo.text("setup", "--host", host, "--yes")
    end = {"tool": "complete_task", "input": {"result": "Seen."}} if host == "gemini" else {"say": "Seen."}
    turns = machine.ask(host, "Delegate it.", call, end | {"tokens": 5000}).turns
    assert "Delegate it." not in turns[1]  # it is the subagent's
    assert repo.json("audit", "usage")["total"]["input"] == 5000 + 100 * (len(turns) - 1)


@pytest.mark.outside
@pytest.mark.parametrize("is_fork", [False, True])
def test_the_real_codexs_subagents(repo, project, isolated, is_fork):
    machine = Machine(repo, isolated)
    repo.text("setup", "--host", "codex", "--yes")
    spawn = {"tool": "spawn_agent", "input": {"message": "Look.", "fork_context": is_fork}}
    pause = {"shell": "sleep 2"}  # both agents take one, whichever asks first
    steps = [{"shell": "true"}, spawn | {"namespace": "multi_agent_v1"}, pause, pause, {"say": "Seen."}]
    turns = machine.ask("codex", "Delegate it.", *steps).turns
    rollouts = [path.read_text() for path in isolated.glob(".codex/sessions/**/*.jsonl")]
    answered = set(re.findall(r'"response_id":"(\w+)"', "".join(rollouts)))
    assert len(rollouts) == 2 and len(answered) >= len(turns) - 1  # the last may be cut off at the exit
    assert repo.json("audit", "usage")["total"]["input"] == 100 * len(answered)
