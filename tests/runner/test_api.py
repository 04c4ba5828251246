"""The API agent, through the real SDKs, against a scripted server."""

import json

import pytest
from scripted_api import call, say, shell

import onward
from onward.base.config import Settings
from onward.base.userdirs import project_state
from onward.runner.meter import Meter
from onward.runner.options import resolve
from onward.runner.receipt import Receipt
from onward.runner.stops import Stop
from onward.runner.workers import prompt, read_answer
from onward.runner.workers.agent import TRIMMED, Agent
from onward.runner.workers.providers import Tool

both = pytest.mark.parametrize("provider", ["openai", "anthropic"])
WORK = [shell("echo hello > a.txt; echo made"), say("Done.")]
QUICKLY = {"retry-after-ms": "1"}


def agent(folder, commands=None, **given):
    """An agent with no project, whose shell only lists its commands."""
    commands = [] if commands is None else commands
    meter = Meter(Receipt.new(str(folder), jobs={"T": {}}), resolve(Settings("", {}), given), print)
    tool = Tool(
        "run_shell", "Run.", {"cmd": "the command"}, lambda command: commands.append(command) or "ran"
    )
    return Agent(meter, "T", "Rules.", [tool], "scripted")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1. **ASK:** Which?\r\n- REMEMBER: Slow.", {"question": "Which?", "notes": ["Slow."]}),
        ("Remember: run it.\nASK: none\nGIVE UP: N/A\nI will not GIVE UP: ever", {}),
        ("`Review: Clean.`\nFINDING P1: None.", {"is_clean": True}),
        ("REVIEW: not clean\nFinding P3: a\nFINDING P1: b", {"findings": [("P1", "b"), ("P3", "a")]}),
        (f"{prompt('task')}\n{prompt('review')}\n{prompt('bare')}", {}),
    ],
    ids=range(5),
)
def test_what_counts_in_a_workers_answer(text, expected):
    assert {name: value for name, value in read_answer(text)._asdict().items() if value} == expected


@both
def test_a_task_is_worked_checked_and_committed(shop, model, provider):
    task = shop.task()
    model.script += WORK
    report = shop.run(provider=provider, prices="1,10,0.1,2")
    assert (report.exit_code, shop.state(task), shop.is_clean()) == (0, ("completed", "proven"), True)
    assert shop.subjects()[0] == f"{task} Make a"
    assert "made" in model.heard()
    assert f"{task} turn 2: input 70, cached 20, cache_write 10, output 5, $0.0001" in shop.said
    usage = shop.repo.evidence(task)[-1]
    assert (usage["event"], usage["turns"], usage["input"], usage["output"]) == ("usage", 2, 140, 10)
    assert usage["cost"] == pytest.approx(2 * (70 + 50 + 2 + 20) / 1e6)
    with open(project_state(str(shop.repo.root), "turns.jsonl")) as log:
        assert [json.loads(line)["cached"] for line in log] == [20, 20]


@both
def test_retries_wait_as_long_as_the_server_asks_and_are_counted(model, tmp_path, provider):
    model.script += [{"status": 429, "headers": {"retry-after": "1"}, "body": {}}]
    model.script += [{"status": 503, "headers": QUICKLY, "body": "busy"}, shell("ls")]
    model.script += [say("Done.", drop=True), say("Done \ud83d.")]
    worker = agent(tmp_path, provider=provider)
    assert worker.send("Work.") == "Done ?."
    assert (worker.meter.of("T")["requests"], worker.meter.of("T")["turns"]) == (5, 2)
    assert model.arrivals[1][0] - model.arrivals[0][0] >= 1


@both
@pytest.mark.parametrize(
    ("steps", "code"),
    [
        ([{"status": 500, "headers": QUICKLY, "body": {}}] * 3, 20),
        ([{"status": 429, "headers": {"retry-after": "7200"}, "body": {}}], 20),
        ([{"status": 401, "body": {"error": "bad key dummy-key-7731"}}], 20),
        ([{"body": "<html>Sign in</html>"}], 22),
        ([{"body": {"choices": [], "content": None}}], 22),
        ([say("No.", ending="refusal")], 23),
        ([say("")], 23),
    ],
)
def test_each_failure_of_the_api_has_its_stop(model, tmp_path, provider, steps, code):
    model.script += steps
    with pytest.raises(Stop) as stop:
        agent(tmp_path, provider=provider).send("Work.")
    assert (stop.value.exit_code, len(model.requests)) == (code, len(steps))
    assert "dummy-key" not in stop.value.message


def test_a_lost_network_resumes_with_the_work_and_the_counters(shop, model):
    task = shop.task()
    model.script += [WORK[0], say("Done.", drop=True)]
    assert shop.run(max_retries=0).exit_code == 21
    model.script += [{"status": 429, "headers": {"retry-after": "7200"}, "body": "quota"}]
    assert shop.run(resume=True, max_retries=2).exit_code == 20
    assert [record["event"] for record in shop.repo.evidence(task)] == ["start"]  # no attempt is spent
    model.script += [say("It was nearly done.")]
    report = shop.run(resume=True)
    assert (report.exit_code, report.spent["requests"], report.spent["input"]) == (0, 4, 140)
    assert "a.txt" in model.heard() and shop.state(task) == ("completed", "proven")


@both
def test_a_cut_off_call_is_not_run_and_a_broken_one_is_explained(model, tmp_path, provider):
    broken = {"call": "run_shell", "arguments": '{"cmd": "tou' if provider == "openai" else {"command": 1}}
    model.script += [shell("touch half.txt") | {"ending": "cut-off"}, broken, call("fly"), *WORK]
    commands = []
    agent(tmp_path, commands, provider=provider).send("Work.")
    assert commands == [WORK[0]["arguments"]["cmd"]]
    assert ["cut off" in model.heard(1), "takes a JSON" in model.heard(2), "no such" in model.heard(3)] == [
        True
    ] * 3


def test_a_server_without_tools_gets_the_json_protocol(shop, model):
    shop.task()
    model.script += [
        {"status": 400, "body": {"error": "this model does not support tools"}},
        say("Hmm.", usage=None),
    ]
    model.script += [
        say('Here:\n```json\n{"tool": "run_shell", "cmd": "touch a.txt; exit 3", "why": "x"}\n```')
    ]
    model.script += [say('{"final": "done"}')]
    assert shop.run().exit_code == 0
    assert "tools" not in model.requests[-1] and '"exit_code": 3' in model.heard()
    assert any(
        line.endswith("input unknown, cached unknown, cache_write unknown, output unknown")
        for line in shop.said
    )


def test_requests_only_grow_at_the_end_and_carry_markers_where_wanted(shop, model):
    shop.task("a"), shop.task("b")
    model.script += [shell("ls"), *WORK, shell("touch b.txt"), say("Done.")]
    assert (
        shop.run(provider="anthropic", prompt_cache="on", prompt_cache_ttl="1h", temperature=0).exit_code == 0
    )
    first, second, third, other = model.requests[:4]
    assert (first["system"], first["tools"], first["temperature"]) == (other["system"], other["tools"], 0)
    assert third["messages"][:2] == second["messages"][:2]
    marker = {"type": "ephemeral", "ttl": "1h"}
    assert (
        third["system"][0]["cache_control"] == third["messages"][-1]["content"][-1]["cache_control"] == marker
    )
    assert json.dumps(third).count("cache_control") == 2


def test_old_output_is_trimmed_and_reasoning_is_sent_back(shop, model):
    shop.task()
    too_long = {"status": 400, "body": {"error": {"code": "context_length_exceeded"}}}
    model.script += [*[shell("seq 100000")] * 5, too_long, *WORK]
    assert shop.run(max_history_chars=14_000, max_tool_output=2000).exit_code == 0
    assert max(size for *_, size in model.arrivals) < 15_500
    messages = model.requests[-1]["messages"]
    assert messages[3]["content"] == TRIMMED and messages[2]["reasoning_content"] == "Let me see."
    assert "100000" in model.heard(1) and '"truncated": true' in model.heard(1)


@pytest.mark.parametrize(
    ("limit", "code", "requests"),
    [
        ({"max_turns": 3}, 30, 3),
        ({"max_requests": 2}, 16, 2),
        ({"max_total_tokens": 200}, 16, 2),
        ({"max_cost": 0.25, "prices": "1000,0"}, 16, 3),
        ({"max_history_chars": 100}, 31, 0),
    ],
)
def test_a_runaway_meets_each_limit(model, tmp_path, limit, code, requests):
    model.script += [shell("true")] * 9
    with pytest.raises(Stop) as stop:
        agent(tmp_path, **limit).send("Work. " * 50)
    assert (stop.value.exit_code, len(model.requests)) == (code, requests)


def test_a_limit_holds_across_a_resume_until_it_is_raised(shop, model):
    shop.task()
    model.script += WORK
    assert (shop.run(max_turns=1).exit_code, shop.run(resume=True).exit_code, len(model.requests)) == (
        30,
        30,
        1,
    )
    assert shop.run(resume=True, max_turns=2).exit_code == 0


def test_time_limits_end_a_command_and_a_program(shop, model):
    shop.task()
    model.script += [shell("sleep 600"), say("")]
    report = shop.run(tool_timeout=0.1)
    assert '"exit_code": 124' in model.heard()
    report = shop.run(resume=True, command="sleep 600", max_seconds=report.spent["seconds"] + 1)
    assert (report.exit_code, "seconds" in report.message) == (16, True)


def test_edit_file_keeps_line_ends_and_holds_the_sandboxs_lines(shop, model, tmp_path):
    shop.repo.write("a.txt", "one\r\ntwo\r\n")
    shop.repo.write(".gitignore", ".venv/\n")
    shop.repo.write(".venv/bin/tool", "real")
    (shop.repo.root / "out").symlink_to(tmp_path)
    shop.task()
    refused = [
        "../x",
        "out/x",
        ".git/config",
        "onward/config.toml",
        ".venv/bin/tool",
        "sub/.claude/settings.json",
    ]
    model.script += [call("edit_file", path=path, old="", new="x") for path in refused]
    model.script += [call("edit_file", path="a.txt", old="one\ntwo", new="1\n2"), say("Done.")]
    assert shop.run().exit_code == 0
    assert all("error:" in model.heard(number + 1) for number in range(len(refused)))
    assert shop.repo.read("a.txt") == "1\r\n2\r\n" and not (tmp_path / "x").exists()


def test_the_first_request_on_a_real_bank_is_small(bare, model, bubblewrap, corpus):
    bare.copy_in(corpus / "tabilet/OpenUdon-uws")
    project = onward.open(bare.root)
    task = project.add("Reject a workflow whose steps share a name", checks=["false"]).id
    bare.commit()
    assert bare.run("run", task).returncode == 20  # the script is empty
    assert task in model.heard(0) and model.arrivals[0][3] < 8000


def test_words_about_a_limit_in_the_work_stop_nothing(shop, model):
    task, words = shop.task(), "429: usage limit reached, quota exceeded"
    model.script += [shell(f"echo '{words}' | tee a.txt"), say(f"Done. The file says {words}.")]
    assert (shop.run().exit_code, shop.state(task)) == (0, ("completed", "proven")) and words in model.heard()
