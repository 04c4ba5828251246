"""What a stranger's repository can hold, and what reading it must not do."""

import json
import re
import shutil

import pytest

READING = [["brief"], ["status"], ["list", "--all"], ["inbox"], ["recall", "outside"], ["lint"], ["tidy"]]
READING += [["code", "map"], ["show", "M01.1"], ["show", "linked", "--links"], ["archive"], ["goal"]]
SECRET = "outside-words-4711"


def read_everything(repo):
    outputs = [repo.run("--json", *words) for words in READING]
    event = {"session_id": "a", "cwd": str(repo.root), "prompt": "outside words"}
    for name in ("SessionStart", "UserPromptSubmit", "Stop"):
        outputs.append(repo.run("hook", "claude", input=json.dumps(event | {"hook_event_name": name})))
    for output in outputs:
        assert SECRET not in output.stdout + output.stderr and '"internal"' not in output.stdout, output


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path / "outside").mkdir()
    for name in ("secret.md", "M01.1.md", "status-M02.md"):
        (folder / name).write_text(f"# {SECRET}\n\n| {SECRET} | `[ ]` |\n")
    yield folder
    assert len(list(folder.iterdir())) == 3


def test_links_citations_and_ids_lead_nowhere_outside(repo, outside):
    run = f"touch {outside}/ran"
    repo.rows(f"| M01.1 Outside | `[~]` | Check: `{run}` |")
    repo.write(
        "onward/memory-bank/status-M03.md",
        "| ID | Task | State |\n|-|-|-|\n| ../../../outside/x | A | `[~]` |\n",
    )
    for path in (
        "notes/linked.md",
        "tasks/M01.1.md",
        "traces/a.md",
        "stages.md",
        "memory-bank/goal.txt",
        "../docs/a.md",
    ):
        (link := repo.root / "onward" / path).parent.mkdir(exist_ok=True)
        link.symlink_to(outside / "secret.md")
    (repo.root / "endless.py").symlink_to("/dev/zero")
    (repo.root / "onward/notes/loop").symlink_to(".")
    cites = f"  - ../outside/secret.md\n  - {outside}/secret.md:1-1\n  - docs/a.md\n  - endless.py::a\n"
    repo.write(
        "onward/notes/cites.md", f"---\nkind: requirement\ncheck: {run}\ncites:\n{cites}---\nOutside words.\n"
    )
    start = {
        "event": "start",
        "actor": "Tester",
        "base": f"--output={outside}/ran",
        "snapshot": f"--output={outside}/ran",
    }
    repo.write("onward/evidence/M01.1.jsonl", json.dumps(start) + "\n")
    read_everything(repo)


def test_linked_folders_are_not_entered(repo, outside):
    repo.rows("| M01.1 Outside | `[ ]` | |")
    shutil.rmtree(repo.root / "onward/.cache")
    for name in (".cache", "notes", "tasks", "traces", "evidence", "../docs"):
        (repo.root / "onward" / name).symlink_to(outside)
    read_everything(repo)


def test_records_of_the_wrong_shape_stop_nothing(repo):
    repo.rows("| M01.1 A | `[~]` | |", "| M01.2 B | `[+]` | |", "| M01.3 C | `[!]` | |")
    events = (
        "start",
        "check",
        "failed",
        "done",
        "waiver",
        "question",
        "approval",
        "usage",
        "review",
        "regression",
    )
    keys = ("at", "actor", "pins", "command", "checks", "findings", "id", "proof", "base", "tail", "outcome")
    lines = (
        json.dumps({"event": event} | dict.fromkeys(keys, value))
        for value in (None, 1, [[]], {})
        for event in events
    )
    text = "\n".join(lines)
    for subject in ("M01", "M01.1", "M01.2", "M01.3"):
        repo.write(f"onward/evidence/{subject}.jsonl", text)
    read_everything(repo)


def test_a_name_stays_one_word_in_a_command_to_copy(repo):
    name = "a b;c"
    repo.write(f"onward/evidence/{name}.jsonl", '{"event": "waiver", "reason": "Why not"}\n')
    repo.write(f"onward/notes/{name}.md", "---\ndisputed: Is it\n---\nOne\n")
    repo.write("onward/notes/old.md", f"---\nsuperseded_by: {name}\n---\nTwo\n")
    repo.write("onward/traces/d e;f.md", "---\nstatus: open\n---\n# Three\n")
    assert [item["command"] for item in repo.json("inbox")["items"]] == [
        f"onward approve '{name}'",
        f"onward note dispute '{name}'",
    ]
    for words in (["show", name], ["show", "old"], ["note", "dispute", name], ["show", "d e;f"]):
        assert re.search(r"Next: onward [a-z ]+ '. .;.'", repo.text(*words)), words
