import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import onward
from onward.hosts import hints, takeover
from onward.hosts.hooks import respond
from onward.hosts.orders import standing_order
from onward.hosts.session import receipts, state_folder
from onward.hosts.setup import Setup
from onward.hosts.stopping import is_question
from onward.project.remembering import remember

NOTE = "The payment gateway rejects refunds that are older than ninety days."
ASKED = "Why does the payment gateway reject refunds older than ninety days?"
MEMORY = "---\nname: {name}\ndescription: {fact}\nmetadata:\n  type: project\n---\n\n{fact}\n"


@pytest.fixture
def project(repo):
    repo.write("pay.py", "DAYS = 90\n")
    project = onward.open(repo.root)
    project.add("Total the cart", checks=["true"])
    remember(project, NOTE, cite=["pay.py"])
    for filler in (
        "Images are resized on upload.",
        "The nightly export runs at two.",
        "Staging shares one queue.",
    ):
        remember(project, filler)
    repo.commit()
    return project


@pytest.fixture
def fire(project):
    def fire(event, door="claude", **fields):
        payload = {"hook_event_name": event, "session_id": "one", "cwd": project.root} | fields
        return respond(".", door.split(), json.dumps(payload).encode())

    return fire


def work(repo, project):
    task = project.start()
    repo.write("cart.py", "TOTAL = 1\n")
    return task


@pytest.mark.parametrize(
    ("host", "event", "keys"),
    [
        ("claude", {"hook_event_name": "SessionStart"}, ["hookSpecificOutput", "additionalContext"]),
        ("claude", {"hook_event_name": "sessionStart", "conversation_id": "c"}, ["additional_context"]),
        ("copilot", {"sessionId": "c", "source": "new"}, ["additionalContext"]),
    ],
)
def test_a_start_gives_the_brief_in_the_hosts_own_form(repo, project, host, event, keys):
    answer = json.loads(repo.text("hook", host, input=json.dumps(event)))
    for key in keys:
        answer = answer[key]
    assert project.brief().text in answer


@pytest.mark.parametrize(
    "given", ["", "not json", "[]", "[" * 100_000, '{"hook_event_name": "SessionStart", "cwd": "\\u0000"}']
)
def test_bad_input_fails_open(repo, given):
    result = repo.run("hook", "claude", input=given)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_fields_of_any_type_are_survived(fire, project, repo):
    work(repo, project)
    names = [
        "session_id",
        "prompt",
        "tool_name",
        "tool_input",
        "source",
        "last_assistant_message",
        "transcript_path",
    ]
    for event in ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"):
        for value in (None, 3, [{}], {"command": 3, "file_path": []}):
            fire(event, "gemini", **dict.fromkeys(names, value))
    assert {receipt["result"] for receipt in receipts(project.root)} == {"context", "silent"}


def test_outside_a_bank_and_in_a_worker_hooks_are_silent(bare, isolated):
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s"})
    assert bare.text("hook", "claude", input=event) == "" and os.listdir(isolated) == [".gitconfig"]
    onward.init(bare.root)
    assert bare.text("hook", "claude", input=event, env={"ONWARD_WORKER": "1"}) == ""


def test_a_note_is_shown_once_in_each_context(fire, project):
    read = {"tool_name": "Read", "tool_input": {"file_path": f"{project.root}/pay.py"}}
    assert fire("UserPromptSubmit", prompt="thanks, go on") == ""
    assert NOTE in fire("UserPromptSubmit", prompt=ASKED)
    assert fire("UserPromptSubmit", prompt=ASKED) == fire("PostToolUse", **read) == ""
    assert NOTE in fire("PostToolUse", agent_id="subagent", **read)
    assert NOTE in fire("UserPromptSubmit", prompt=ASKED, session_id="two")
    fire("SessionStart", source="resume")
    assert fire("PostToolUse", **read) == ""
    fire("SessionStart", source="compact")
    with ThreadPoolExecutor(4) as pool:
        assert (
            sum(NOTE in answer for answer in pool.map(lambda _: fire("PostToolUse", **read), range(4))) == 1
        )


def test_touching_a_file_gives_its_notes_within_the_budget(fire, project, repo):
    for number in range(5):
        remember(project, f"Rule {number} for queries. " + "Use the replica. " * 50, paths=["db/**"])
    patch = {"command": "*** Begin Patch\n*** Add File: db/new file.py\n+x\n*** End Patch"}
    told = json.loads(fire("PostToolUse", "codex", tool_name="apply_patch", tool_input=patch))
    assert "Rule" in (text := told["hookSpecificOutput"]["additionalContext"]) and len(text) <= hints.BUDGET
    repo.write("pay.py", "DAYS = 30\n")
    assert "STALE" in fire(
        "PostToolUse", "codex", tool_name="Bash", tool_input={"command": "sed -n 1,9p 'pay.py'"}
    )


def test_one_event_by_two_doors_is_answered_once(fire, project):
    event = {"conversation_id": "one", "cwd": None, "workspace_roots": [project.root]}
    assert "Total the cart" in fire("sessionStart", "claude", **event)
    assert fire("sessionStart", "cursor", **event) == ""
    assert fire("SessionStart", "claude plugin", session_id="two") and not fire(
        "SessionStart", session_id="two"
    )
    assert [(each["host"], each["result"]) for each in receipts(project.root)][:2] == [
        ("cursor", "context"),
        ("cursor", "repeat"),
    ]


def test_receipts_hold_no_content_and_damaged_state_is_replaced(fire, project):
    fire("UserPromptSubmit", prompt=ASKED)
    with open(os.path.join(state_folder(project.root), "sessions.db"), "wb") as file:
        file.write(b"damage" * 1000)
    assert "Total the cart" in fire("SessionStart")
    with open(os.path.join(state_folder(project.root), "receipts.jsonl")) as file:
        first = json.loads(file.readline())
    assert first == {
        "host": "claude",
        "event": "prompt",
        "time": pytest.approx(time.time(), abs=99),
        "result": "context",
    }


def test_a_failing_hook_is_silent_and_fails_verify(repo, project):
    repo.write("onward/config.toml", '[hooks]\nstop = "no"\n')
    assert repo.text("hook", "claude", input='{"hook_event_name": "Stop", "session_id": "s"}') == ""
    report = repo.run("doctor").stdout
    assert "the last stop hook failed (bad-config)" in report and "must be true or false" in report


def test_a_stop_is_held_once_for_unproven_changes(fire, project, repo):
    repo.write("mine.txt", "the user's own edit")
    task = project.start()
    assert fire("Stop") == ""
    repo.write("cart.py", "TOTAL = 1\n")
    assert fire("Stop", last_assistant_message="Cents or euros?") == ""
    assert fire("Stop", stop_hook_active=True) == fire("Stop", session_id="") == ""
    held = json.loads(fire("Stop", last_assistant_message="All done."))
    assert held["decision"] == "block" and f"onward done {task.id}" in held["reason"]
    assert fire("Stop") == fire("Stop", session_id="two") == ""


def test_only_the_session_that_started_a_task_is_held(fire, project, repo, monkeypatch):
    work(repo, project)
    fire("PostToolUse", tool_name="Bash", tool_input={"command": "cd . && onward start"})
    assert fire("Stop", session_id="bystander") == ""
    with monkeypatch.context() as patch:
        patch.setenv("ONWARD_ACTOR", "A teammate")
        assert fire("Stop") == ""
    assert "block" in fire("Stop")


def test_cursor_is_not_held_after_a_question_or_an_abort(fire, project, repo):
    work(repo, project)
    assert fire("stop", "claude", conversation_id="two", session_id="two") == ""
    fire("afterAgentResponse", "cursor", text="Shall I go on?")
    assert fire("stop", "cursor", status="completed") == ""
    fire("afterAgentResponse", "cursor", text="Done.")
    assert fire("stop", "cursor", status="aborted") == ""
    assert "onward done" in json.loads(fire("stop", "cursor", status="completed"))["followup_message"]


def test_hooks_run_no_check_and_can_be_told_not_to_hold(fire, project, repo):
    project.edit(project.next().task.id, checks=["touch ran"])
    work(repo, project)
    repo.write("onward/config.toml", "[hooks]\nstop = false\n")
    assert fire("Stop") == ""
    repo.write("onward/config.toml", "")
    assert fire("SessionStart") and fire("Stop") and not fire("PreCompact") and not fire("SessionEnd")
    assert not (repo.root / "ran").exists()


def test_an_unsaved_standing_order_holds_once(fire, project):
    time.sleep(0.05)
    fire("UserPromptSubmit", prompt="Fix the total. From now on, use tabs.")
    reason = json.loads(fire("Stop"))["reason"]
    assert "From now on, use tabs." in reason and "--kind directive" in reason
    assert fire("UserPromptSubmit", prompt=reason) == fire("Stop") == ""
    fire("UserPromptSubmit", prompt="Never push to main.")
    remember(project, "Never push to main.", kind="directive")
    assert fire("Stop") == ""


ORDERS = [
    "Always run the linter first.",
    "Good. Please never commit secrets",
    "use uv from now on",
    "- Don't ever touch vendor/",
    "Going forward, write British English.",
    "Remember that staging is read-only.",
    "Never bypass the hooks",
]
NOT_ORDERS = [
    "The test always fails on CI.",
    "Never mind, go on.",
    "Should we always rebase from now on?",
    'The log says "never retry. Always fail fast."',
    "```\n# Always close the file\n```",
    "Always fails after a restart.",
    "Never worked on Windows",
    "Do you remember that bug",
    "Always getting a 500 here, fix it",
    "Never got the email.",
    "Always null after login.",
    "Fix this:\n    // Never call this twice\n    # always flush first\n    f();",
    "<task-notification>\nAlways run the tests.\n</task-notification>",
]


def test_standing_orders_are_told_from_other_prompts():
    assert [prompt for prompt in ORDERS + NOT_ORDERS if standing_order(prompt)] == ORDERS


def test_questions_are_told_from_reports():
    asking = [
        "Which one?",
        "**Shall I?**",
        "Which?\n\n1. Cents\n2. Euros",
        "要继续吗？",
        "Let me know which you want.",
    ]
    reports = ["Done.", "Changed `a ? b : c`.", "See http://x/y?z=1", "Why? " + "Because. " * 200, ""]
    assert list(filter(is_question, asking + reports)) == asking


def test_the_handoff_is_private_bounded_and_in_the_next_brief(fire, project, repo):
    work(repo, project)
    for number in range(200):
        repo.write(f"made/{number}.py", "")
    before = repo.files()
    fire("PreCompact")
    fire("SessionEnd")
    brief = fire("SessionStart", session_id="two")
    assert "cart.py" in brief and len(brief) < 4500 and repo.files() == before


def test_a_start_says_when_copies_are_behind(fire, repo):
    assert "behind" not in fire("SessionStart")
    repo.replace("AGENTS.md", "Begin with", "Start with")
    assert "onward setup" in fire("SessionStart")


def test_the_prompt_hook_imports_little(repo, project):
    code = "import sys, onward.cli; onward.cli.main(['hook', 'claude']); print(*sys.modules)"
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "thanks"})
    for _ in range(2):
        time.sleep(0.06)
        loaded = subprocess.run(
            [sys.executable, "-c", code], cwd=repo.root, input=event, capture_output=True, text=True
        )
    assert "onward.memory.hints" in loaded.stdout
    assert not {"argparse", "subprocess", "yaml", "onward.project"} & set(loaded.stdout.split())


@pytest.fixture
def memorise(fire, project, isolated):
    folder = (
        isolated
        / ".claude/projects"
        / "".join(c if c.isascii() and c.isalnum() else "-" for c in project.root)
    )

    def memorise(name, fact, event="PostToolUse"):
        file = folder / "memory" / f"{name}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(MEMORY.format(name=name, fact=fact))
        return fire(event, tool_name="Write", tool_input={"file_path": str(file)}) if event else ""

    return memorise


def test_auto_memory_is_copied_blocked_or_left(memorise, project, repo):
    before = repo.files()
    assert memorise("deploy", "Deploys need the VPN.", "PreToolUse") == ""
    memorise("deploy", "Deploys need the VPN.")
    memorise("deploy", "Deploys need the bastion.")
    (hit,) = project.recall("deploys")
    assert hit.store == "private" and "bastion" in hit.snippet and repo.files() == before
    repo.write("onward/config.toml", '[hooks]\nauto_memory = "Block"\n')
    denial = json.loads(memorise("x", "Zebras.", "PreToolUse"))["hookSpecificOutput"]
    assert denial["permissionDecision"] == "deny" and "onward remember" in denial["permissionDecisionReason"]
    repo.write("onward/config.toml", '[hooks]\nauto_memory = "off"\n')
    assert memorise("x", "Zebras.", "PreToolUse") == memorise("x", "Zebras.") == "" and not project.recall(
        "zebras"
    )


def test_a_capture_that_cannot_be_written_is_replayed(memorise, fire, project, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    (tmp_path / "data").write_text("a file in the way")
    memorise("deploy", "Deploys need the VPN.")
    assert "1 capture" in repo.run("doctor").stdout
    (tmp_path / "data").unlink()
    fire("SessionStart")
    assert project.recall("deploys VPN") and "capture" not in repo.run("doctor").stdout


def test_auto_memory_goes_off_only_when_nothing_is_lost(memorise, fire, project, repo):
    def refusal():
        with pytest.raises(onward.OnwardError) as refused:
            takeover.require_ready(project)
        return refused.value.code

    for number in range(25):
        memorise(f"fact_{number}", "The same words.", None)
    assert refusal() == "not-imported"
    repo.text("import", "claude-memory", "--apply")
    assert refusal() == "poor-recall"
    for number in range(25):
        memorise(f"fact_{number}", f"Service svc{number}x listens on port {7000 + number}.", None)
    assert refusal() == "not-imported"
    assert repo.json("import", "claude-memory", "--apply")["new"] == 25
    Setup(project).apply(["claude"])
    assert refusal() == "hooks-unverified"
    fire("SessionStart")
    repo.commit()
    assert "20 of 20" in repo.text("setup", "memory", "off", "--yes")
    assert json.loads(repo.read(".claude/settings.local.json")) == {"autoMemoryEnabled": False}
    assert repo.git("status", "--porcelain") == ""
    repo.text("setup", "memory", "on", "--yes")
    assert not (repo.root / ".claude/settings.local.json").exists()
    assert "settings.local" not in repo.read(".git/info/exclude")
    for hit in project.recall("service listens", 6):
        remember(project, "That service has moved.", supersedes=hit.id)
    assert refusal() == "superseded-hit"
