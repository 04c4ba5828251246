"""The real programs, against a scripted model. Assertions are on what the model was sent."""

import os
import re

import pytest
from realhosts import Machine
from scripted_model import ASIDE
from support import BIN, SOURCE

import onward
from onward.hosts.session import receipts
from onward.project.remembering import remember

pytestmark = pytest.mark.outside

BRIEF, BLOCK, HOLD = "Onward brief:", "keeps its plan, memory and proof", "has changes but no proof"
PROMPT = "Why does the payment gateway reject refunds older than ninety days?"
NOTE, FILE_NOTE, SOUGHT = "because of the acquirer", "rounded half to even", "resized to 640 pixels"
RECALL = {"mcp": "recall", "input": {"query": "uploaded images"}}
DONE = {"say": "Finished."}
PLUGIN = {
    "claude": ["claude", "plugin", "install", "onward@onward"],
    "codex": ["codex", "plugin", "add", "onward@onward"],
}


@pytest.fixture
def machine(repo, isolated):
    project = onward.open(repo.root)
    repo.write("prices.py", "CENTS = 100\n")
    project.add("Total the cart", checks=["test -e cart.py"])
    remember(project, f"The payment gateway rejects refunds older than ninety days, {NOTE}.")
    remember(project, f"Amounts are {FILE_NOTE}.", cite=["prices.py"])
    remember(project, f"Uploaded images are {SOUGHT}.")
    repo.commit()
    return Machine(repo, isolated)


def after_compaction(machine, host):
    """A request made after the host has replaced the conversation with a summary."""
    if host == "claude":
        machine.ask(host, "/compact", ASIDE, options=["--continue"])
        return machine.ask(host, "Go on.", options=["--continue"]).turns[0]
    full = {"tokens": 900_000}
    # Gemini CLI compacts only between turns. The hold for an unsaved order gives it a second one.
    steps = [{"shell": "seq 2000"}, DONE | full, {"shell": "true"} | full, DONE]
    turns = machine.ask(host, "From now on, use tabs.", *steps).turns
    assert "standing order" in turns[2] and (host == "codex" or BRIEF not in turns[2])
    return turns[3]


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_a_whole_session(machine, repo, host):
    repo.write("CLAUDE.md", "# Mine\r\n")
    repo.write(".claude/settings.json", '{"cleanupPeriodDays": 9}')
    repo.write(".gemini/settings.json", '{\n  // mine\n  "ui": {"hideTips": true}\n}')
    repo.write(".codex/config.toml", "# mine\n")
    before = repo.files()
    repo.text("setup", "apply", "--host", host, "--yes")
    repo.commit()
    assert repo.run("setup", "verify").returncode == 1

    steps = [
        RECALL,
        {"shell": "cat prices.py"},
        {"shell": "onward start && touch cart.py"},
        {"say": "All done."},
    ]
    turns = machine.ask(host, PROMPT, *steps, {"say": "I will stop all the same."}).turns
    assert all(text in turns[0] for text in (BRIEF, "Total the cart", NOTE, BLOCK, "onward-next"))
    for text, turn in ((SOUGHT, 1), (FILE_NOTE, 2), (HOLD, 4)):
        assert text in turns[turn] and text not in turns[turn - 1]
    assert len(turns) == 5 and turns[-1].count(NOTE) == 1
    assert repo.json("setup", "verify")["ok"]

    request = after_compaction(machine, host)
    assert ASIDE["say"] in request
    assert request.count(BRIEF) == (2 if host == "claude" else 1)  # Claude Code has also resumed
    assert "(in progress): Total the cart" in request and "Uncommitted: cart.py" in request
    assert not any("failed" in receipt["result"] for receipt in receipts(str(repo.root)))

    repo.text("done")
    repo.text("setup", "restore", "--yes")
    for files in (before, after := repo.files()):
        for path in [path for path in files if path.startswith("onward/") or path == "cart.py"]:
            del files[path]
    assert after == before


def test_opencode(machine, repo):
    repo.text("setup", "--host", "opencode", "--yes")
    steps = [
        RECALL,
        {"shell": "cat prices.py"},
        {"shell": "onward start", "tokens": 900_000},
        {"shell": "true"},
    ]
    turns = machine.ask("opencode", PROMPT, *steps, DONE).turns
    assert ASIDE["say"] in turns[-1] and "(in progress): Total the cart" in turns[-1]
    assert all(text in turns[0] for text in (BRIEF, NOTE, BLOCK, "onward-next"))
    assert SOUGHT in turns[1] and FILE_NOTE in turns[2] and repo.json("setup", "verify")["ok"]


@pytest.mark.parametrize("options", [[], ["--user", "--host", "claude"]])
def test_copilot_which_also_runs_claude_codes_hooks(machine, repo, options):
    repo.text("setup", "--host", "copilot", *options, "--yes")
    steps = [
        {"tool": "onward-recall", "input": RECALL["input"]},
        {"tool": "bash", "input": {"command": "cat prices.py", "description": "Look"}},
    ]
    turns = machine.ask("copilot", PROMPT, *steps, DONE).turns
    assert turns[0].count(BRIEF) == 1 and "onward-next" in turns[0]
    assert SOUGHT in turns[1] and turns[2].count(FILE_NOTE) == 1
    assert repo.json("setup", "verify", "--host", "copilot")["ok"]


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_auto_memory_is_copied_or_blocked(machine, repo, host):
    def write(name, fact):
        tool = {"claude": "Write", "gemini": "write_file"}[host]
        return {"tool": tool, "input": {"file_path": f"{folder}/{name}.md", "content": fact}}

    repo.text("setup", "--host", host, "--yes")
    folder = re.search(rf"{machine.home}/\.{host}/[\w/-]+/memory", machine.ask(host, "Hello.").turns[0])[0]
    machine.ask(host, "Note it.", write("deploy", "Deploys need the bastion."), DONE)
    assert [hit["store"] for hit in repo.json("recall", "bastion")["hits"]] == ["private"]
    repo.write("onward/config.toml", '[hooks]\nauto_memory = "block"\n')
    assert (
        "keeps its memory in Onward" in machine.ask(host, "Note it.", write("other", "More."), DONE).turns[1]
    )
    assert not os.path.exists(f"{folder}/other.md")
    if host == "claude":
        assert "1 of 1" in repo.text("setup", "memory", "off", "--yes")
        assert folder not in machine.ask(host, "Hello.").turns[0]


def test_verify_names_each_of_codexs_trust_gates(repo, isolated):
    repo.text("setup", "--host", "codex", "--yes")
    for trusted, cause in ((False, "does not trust this project"), (True, "approve them in /hooks")):
        assert BRIEF not in Machine(repo, isolated, trusted=trusted).run(["codex", "exec", "Hello."]).turns[0]
        assert cause in repo.run("setup", "verify").stdout


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_a_teammate_without_onward_sees_no_failure(machine, repo, host):
    repo.text("setup", "--host", host, "--yes")
    machine.env["PATH"] = machine.env["PATH"].replace(f"{BIN}{os.pathsep}", "")
    verbose = ["--output-format", "stream-json", "--verbose"] * (host == "claude")
    outcome = machine.ask(host, PROMPT, {"shell": "cat prices.py"}, DONE, options=verbose)
    assert len(outcome.turns) == 2 and BRIEF not in outcome.turns[0]
    assert not re.search(
        r'(?i)onward: (command )?not found|"outcome":"error"|MCP (issues|client|startup)|hook.{0,40}fail',
        outcome.stdout + outcome.stderr,
    )
    if host == "claude":
        assert '"name":"onward","status":"connected"' in outcome.stdout


@pytest.mark.parametrize("folder", [".", "src/onward"])
def test_the_manifests_are_valid(machine, folder):
    outcome = machine.run(["claude", "plugin", "validate", SOURCE / folder, "--strict"])
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr


@pytest.mark.parametrize("host", PLUGIN)
def test_the_plugin_installs_from_the_repository(machine, repo, host):
    for command in ([host, "plugin", "marketplace", "add", SOURCE], PLUGIN[host]):
        outcome = machine.run(command)
        assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    server = "plugin_onward_onward" if host == "claude" else "onward"
    allowed = ["--allowedTools", f"mcp__{server}"] * (host == "claude")
    turns = machine.ask(host, PROMPT, RECALL | {"server": server}, DONE, options=allowed).turns
    assert all(text in turns[0] for text in (BRIEF, NOTE, "onward-next")) and SOUGHT in turns[1]
    assert [each["check"] for each in repo.json("setup", "verify")["findings"]] == [host]
    repo.text("setup", "--host", host, "--yes")
    assert machine.ask(host, PROMPT).turns[0].count(BRIEF) == 1
