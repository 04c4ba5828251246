"""What a stranger's repository can hold, and what reading it must not do."""

import json
import os
import re
import shutil
import sys
from hashlib import sha256
from itertools import product
from pathlib import Path

import pytest
from robustness.doors import doors
from robustness.world import watched

SECRET = "outside-words-4711"
BAIT = f"# Totals {SECRET}\n\n| {SECRET} | `[ ]` |\n\ndef total(): '{SECRET}'\n"
PARSER = [sys.executable, "-P", "-m", "onward.code.extract"]
NEEDED = (
    "onward/memory-bank/milestone.md",
    "onward/memory-bank/status-M02.md",
    "onward/evidence/M02.1.jsonl",
)
# What other programs keep in a repository, and Onward reads.
THEIRS = (
    *("CLAUDE.md", "Makefile", "package.json", "pyproject.toml", "go.mod", "Cargo.toml", "tsconfig.json"),
    *(".mcp.json", ".claude/settings.json", ".claude/settings.local.json", ".claude/skills/onward/SKILL.md"),
    *(".taskmaster/tasks/tasks.json", "backlog/tasks/a.md", "docs/adr/0001-a.md", "specs/001-a/tasks.md"),
    *("onward/GOAL.md", "onward/memory-bank/test-policy.md"),
)


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path.resolve() / "outside").mkdir()
    for name in ("secret.md", "secret.py", "M02.1.md", "M02.1.jsonl", "status-M09.md", "shop.yaml"):
        (folder / name).write_text(BAIT)
    os.mkfifo(folder / "endless")
    return folder


def read_everything(world, outside):
    faults, listed = [], sorted(outside.iterdir())

    def watch(event, arguments):
        if event in ("open", "os.listdir", "os.scandir", "os.mkdir", "sqlite3.connect"):
            is_path = isinstance(arguments[0], (str, Path)) and "\0" not in str(arguments[0])
            if is_path and os.path.realpath(arguments[0]).startswith(str(outside)):
                faults.append((name, event, arguments[0]))
        elif event == "subprocess.Popen" and arguments[1][0] != "git" and arguments[1][:4] != PARSER:
            faults.append((name, "ran", arguments[1]))

    with watched(watch):
        for name, door in doors(world).items():
            if SECRET in door():
                faults.append((name, "showed it"))
    assert not faults, "\n".join(map(str, faults))
    assert sorted(outside.iterdir()) == listed
    assert {file.read_text() for file in listed if file.is_file()} == {BAIT}


def replace(world, path, make):
    (place := world.root / path).parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(place) if place.is_dir() else place.unlink(missing_ok=True)
    make(place)


@pytest.mark.parametrize("kind", ["link", "pipe", "link to a pipe"])
def test_no_file_leads_outside_or_hangs(grown, outside, kind):
    target = outside / ("secret.md" if kind == "link" else "endless")
    spared = (
        () if kind == "link to a pipe" else (*NEEDED, "onward/config.toml", "onward/memory-bank/goal.txt")
    )
    for path in {*grown.files(), *THEIRS} - {*spared, "plan.json", ".gitattributes", "onward/.gitattributes"}:
        replace(grown, path, os.mkfifo if kind == "pipe" else lambda place: place.symlink_to(target))
    for folder, name in product(("onward/notes", "docs/adr", "backlog"), ("one", "two")):
        (grown.root / folder / name).symlink_to(".")
    read_everything(grown, outside)


def test_linked_folders_are_not_entered(grown, outside):
    inner = (".cache", "notes", "tasks", "traces", "evidence", "docs", "evolution", "archetypes")
    for path in (*(f"onward/{name}" for name in inner), "docs", ".claude", ".beads", "backlog", "specs"):
        replace(grown, path, lambda place: place.symlink_to(outside))
    read_everything(grown, outside)


def test_names_in_files_lead_nowhere_outside_and_run_nothing(grown, outside):
    run, up = f"touch {outside}/ran", os.path.relpath(outside, grown.root)
    places = [
        f"{up}/secret.md",
        f"{outside}/secret.md:1-1",
        f"{up}/secret.py::total",
        "linked/secret.py::total",
    ]
    spans, links = (", ".join(form.format(place) for place in places) for form in ("`{}`", "[a]({})"))
    (grown.root / "linked").symlink_to(outside)
    paths = "; ".join(f"{label}: {spans}" for label in ("Scope", "Consumes", "Produces", "Requirement"))
    grown.rows(f"| M02.1 Totals | `[~]` | Check: `{run}`; Metric: `{run}`; {paths} |", milestone="M02")
    table = f"| ID | Task | State |\n|-|-|-|\n| ../../{up}/secret | A | `[~]` |\n"
    grown.write("onward/memory-bank/status-M03.md", table)
    listed = "".join(f"  - {place}\n" for place in places)
    lists = "".join(f"{key}:\n{listed}" for key in ("cites", "paths", "links", "sources"))
    front = f"kind: requirement\ncheck: {run}\nsupersedes: ../../{up}/secret\n{lists}"
    code = f'tags: !!python/object/apply:os.system ["{run}"]\n'
    grown.write("onward/notes/cents.md", f"---\n{front}{code}---\nTotals: {links} [[../../{up}/secret]]\n")
    prose = f"\nTotals {spans} {links} @{up}/secret.md `make -f {up}/secret.md all` `cd {up} && make all`\n"
    for path in ("AGENTS.md", "onward/docs/archive-C01.md", "onward/memory-bank/lessons.md", NEEDED[0]):
        grown.write(path, grown.read(path) + prose)
    grown.write("Makefile", f"include {up}/secret.md\nall: $(shell {run})\n")
    grown.write("app.ts", f'import {{total}} from "{up}/secret"\n')
    grown.write("tsconfig.json", json.dumps({"extends": f"{up}/secret.md"}))
    grown.write(".claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(outside)}))
    grown.write(".gitattributes", f"* filter={outside}/ran diff={outside}/ran merge={outside}/ran\n")
    for path in ("onward/__init__.py", "json.py", "sitecustomize.py", "yaml.py"):
        grown.write(path, f"import os; os.system('{run}')\n")
    docs = json.dumps([f"{up}/*.md", f"{outside}/*.md", "linked/*.md", "linked/secret.md"])
    grown.write("onward/config.toml", f'[recall]\ndocs = {docs}\n[[check]]\ncommand = "{run}"\n')
    option = f"--output={outside}/ran"
    details = dict.fromkeys(("base", "snapshot", "tree", "commit", "head"), option) | {"actor": "Tester"}
    details |= {"log": f"{outside}/secret.md", "command": run, "at": "2027-01-01T00:00:00Z", "paths": places}
    for subject in ("M01", "M01.1", "M02.1"):
        events = ["start", "check", "failed", "dispatched"] + ["review", "done"] * (subject != "M02.1")
        lines = (json.dumps({"event": event} | details) + "\n" for event in events)
        grown.write(f"onward/evidence/{subject}.jsonl", "".join(lines))
    for path in ("onward/docs/archive-C01.md", "onward/docs/history/status-M01.md"):
        grown.write(path, re.sub(r"\b[0-9a-f]{40}\b", option, grown.read(path)))
    grown.commit()
    read_everything(grown, outside)


def test_a_committed_cache_is_never_opened(grown, outside):
    own = next(grown.root.glob("onward/.cache/*/"))
    (own / "journal").write_text(
        json.dumps([[str(outside / "secret.md"), None, sha256(BAIT.encode()).hexdigest()]])
    )
    for file in [*own.glob("*.sqlite3"), own / "lock", own.parent / "stamp", own.parent / ".gitignore"]:
        replace(grown, file, lambda place: place.symlink_to(outside / "secret.py"))
    read_everything(grown, outside)


def test_a_link_into_gits_folder_is_neither_read_nor_written(world):
    world.write(".git/hooks/pre-commit", hook := f"# Totals {SECRET}\n")
    for path in ("onward/evidence/M02.1.jsonl", "onward/notes/linked.md"):
        (world.root / path).symlink_to("../../.git/hooks/pre-commit")
    assert SECRET not in world.do("recall", "totals")
    assert "outside-repository" in world.call("start", "M02.1").output
    assert world.read(".git/hooks/pre-commit") == hook


def test_records_of_the_wrong_shape_stop_nothing(world, outside):
    world.rows("| M02.1 A | `[~]` | |", "| M02.2 B | `[+]` | |", "| M02.3 C | `[!]` | |", milestone="M02")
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
    for subject in ("M02", "M01.1", "M02.1", "M02.2", "M02.3"):
        world.write(f"onward/evidence/{subject}.jsonl", text)
    read_everything(world, outside)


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
