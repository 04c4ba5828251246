import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import onward

STATUS = "onward/memory-bank/status-M01.md"
PIECES = [
    "|",
    "\\|",
    "\\",
    "`",
    "``",
    ";",
    "Check: `rm`",
    "Depends on: M01.9",
    "[+]",
    "<br>",
    "合計",
    "$1",
    "\\1",
]
PIECES += ["word", "M01.3", " ", ". ", "*", "\n", "\r\n", "é", "Successor x", "Note:"]


def test_add_opens_a_milestone_and_any_unique_suffix_names_a_task(repo):
    task = repo.json("add", "Total\nthe | cart", "--check", "a | b", "--scope", "src/**")["task"]
    assert re.fullmatch(r"M01\.\w{5}", task["id"])
    assert (task["title"], task["state"], task["checks"]) == ("Total the | cart", "pending", ["a | b"])
    assert "[status-M01.md](status-M01.md)" in repo.read("onward/memory-bank/milestone.md")
    assert repo.task(task["id"][-3:].upper()) == task
    assert repo.json("status")["problems"] == []
    assert task["id"] in repo.refused("show", task["id"][:-1] + "0")["message"]


def test_an_ambiguous_suffix_lists_the_choices(repo):
    repo.rows("| M01.1 A | `[ ]` | |")
    repo.rows("| M02.1 B | `[ ]` | |", milestone="M02")
    assert "M01.1, M02.1" in repo.refused("show", "1")["message"]


def test_next_follows_dependencies_and_says_what_each_task_waits_for(repo):
    first, spare, other = repo.add("First"), repo.add("Spare"), repo.add("Other")
    waiters = [repo.add(f"After {name}", "--after", name) for name in (first, spare, other)]
    assert repo.json("next")["task"]["id"] == first
    repo.text("block", first, "needs a key; ask")
    assert waiters[1] in repo.text("supersede", spare, other)
    repo.text("cancel", other)
    upcoming = repo.json("next")
    assert upcoming["task"] is None
    assert [each["waits"][0]["reason"] for each in upcoming["waiting"]] == [
        "blocked: needs a key; ask",
        f"{first} is blocked",
        f"{spare} was superseded by {other}",
        f"{other} was cancelled",
    ]
    assert repo.refused("start", waiters[2])["code"] == "open-dependency"
    assert repo.refused("start", first)["code"] == "wrong-state"
    assert repo.json("unblock", first)["task"]["notes"] == ""
    assert repo.json("edit", waiters[2], "--after", "")["task"]["after"] == []


def test_next_resumes_own_or_unowned_work_and_never_a_teammates(repo):
    first, second, third = (repo.add(title, "--check", "true") for title in "ABC")
    teammate = {"ONWARD_ACTOR": "teammate"}
    repo.text("start", first, env=teammate)
    assert repo.json("next")["task"]["id"] == second
    assert repo.refused("start", first)["code"] == repo.refused("done", first)["code"] == "not-yours"
    repo.replace(STATUS, "C | `[ ]`", "C | `[~]`")
    assert repo.json("next")["task"]["id"] == third
    assert repo.json("next", env=teammate)["task"]["id"] == first
    assert repo.json("start", first, "--take")["task"]["owner"] == "Tester"


def test_refused_edits_change_nothing(repo):
    first = repo.add("First")
    second = repo.add("Second", "--after", first)
    before = repo.files()
    assert repo.refused("edit", first, "--after", second)["code"] == "dependency-cycle"
    assert repo.refused("add", "Third", "--after", "M01", "--milestone", "M01")["code"] == "dependency-cycle"
    assert repo.refused("add", "Third", "--after", "M09.1")["code"] == "unknown-task"
    assert repo.refused("add", "Third", "--milestone", "M09")["code"] == "unknown-milestone"
    assert repo.refused("add", "x" * 100_001)["code"] == "bad-text"
    for wrong in (
        ["add", " "],
        ["add", "A", "--check", "a\nb"],
        ["edit", first],
        ["supersede", first, first],
    ):
        repo.refused(*wrong, exit_code=2)
    assert repo.files() == before


def test_an_edit_keeps_the_prose_around_a_clause(repo):
    repo.rows("| M01.1 A | `[ ]` | Careful. Check: `old` on Linux only; ask first |")
    task = repo.json("edit", "1", "--check", "new")["task"]
    assert task["notes"] == "Careful. Check: `new` on Linux only; ask first"


@pytest.mark.parametrize("seed", range(8))
def test_an_edit_changes_only_its_own_cell(repo, seed):
    rng = random.Random(seed)
    order = rng.sample(["Item", "State", "Notes", "Extra"], 4)
    end = rng.choice(["\n", "\r\n"])

    def row(cells):
        padded = (" " * rng.randrange(3) + cells[name] + " " * rng.randrange(3) for name in order)
        return " " * rng.randrange(4) + "|" + "|".join(padded) + rng.choice(["|", "|  ", ""]) + end

    def text():
        return "x" + "".join(rng.choices(PIECES, k=rng.randrange(6)))

    rows = [
        row(
            {
                "Item": f"M01.{n} Task {n}",
                "State": "`[ ]`",
                "Notes": rng.choice(["Prose.", "a\\|b"]),
                "Extra": "é",
            }
        )
        for n in range(6)
    ]
    head = f"{rng.choice(['', chr(0xFEFF)])}# Status{end}{end}{row({name: name for name in order})}|-|-|-|-|{end}"
    repo.write(STATUS, (head + "".join(rows)).removesuffix(rng.choice(["", end])))
    project = onward.open(repo.root)
    for _ in range(25):
        number, value, before = rng.randrange(6), text(), repo.read(STATUS)
        name, line = f"M01.{number}", " ".join(value.split())
        old = project.task(name)
        action = rng.choice(["title", "check", "note", "state"])
        if action == "title":
            task, owned = project.edit(name, title=value), {"Item"}
            assert task.title == line
        elif action == "check":
            task, owned = project.edit(name, checks=[line]), {"Notes"}
            assert task.checks == [line]
        elif action == "note":
            task, owned = project.edit(name, note=value), {"Notes"}
            assert task.says("note") == line
        elif old.state == "blocked":
            task, owned = project.unblock(name), {"State", "Notes"}
        else:
            task, owned = project.block(name, value), {"State", "Notes"}
            assert (task.state, task.says("blocked")) == ("blocked", line)
        assert task.after == [] and (action == "check" or task.checks == old.checks)
        lines = list(zip(before.split("\n"), repo.read(STATUS).split("\n"), strict=True))
        cells = zip(*(re.split(r"(?<!\\)\|", each) for each in lines.pop(4 + number)), strict=True)
        assert all(was == now for was, now in lines)
        assert {order[at - 1] for at, (was, now) in enumerate(cells) if was != now} <= owned
    assert project.status().problems == []


def test_eight_writers_leave_exactly_eighty_tasks(repo):
    with ThreadPoolExecutor(8) as pool:
        batches = pool.map(lambda writer: [repo.add(f"Task {writer}-{n}") for n in range(10)], range(8))
        added = [task for batch in batches for task in batch]
    listed = repo.json("list")
    assert sorted(task["id"] for task in listed["tasks"]) == sorted(set(added)) and len(added) == 80
    assert listed["problems"] == []
