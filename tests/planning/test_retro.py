import json

import onward
from onward.project.remembering import remember
from onward.project.retrospect import Total, retro


def write(repo, task, *records):
    lines = [
        json.dumps({"event": event, "at": f"2099-01-01T10:{minute:02}:00Z", **more})
        for minute, event, more in records
    ]
    repo.write(f"onward/evidence/{task}.jsonl", "\n".join(lines) + "\n")


def check(outcome, signature=""):
    return {"command": "make a", "outcome": outcome, "seconds": 2, "signature": signature}


def test_retro_adds_up_what_was_seen_and_no_more(repo):
    repo.rows(
        "| M01.1 A | `[+]` | |",
        "| M01.2 B | `[+]` | |",
        "| M01.3 By hand | `[+]` | |",
        "| M01.4 Later | `[ ]` | |",
    )
    closed = {"proof": "proven", "checks": [{"command": "make a"}]}
    write(
        repo,
        "M01.1",
        (0, "start", {}),
        (1, "check", check("failed", "aaa")),
        (4, "check", check("passed")),
        (5, "done", closed),
        (5, "usage", {"input": 700, "cost": None}),
    )
    write(
        repo,
        "M01.2",
        (10, "start", {}),
        (11, "check", check("failed", "bbb")),
        (11, "failed", {}),
        (12, "stop", {}),
        (30, "start", {}),
        (33, "waiver", {"reason": "Renamed"}),
        (33, "done", closed),
    )
    project = onward.open(repo.root)
    lesson = remember(project, "Clear the cache first", kind="lesson", signatures=["bbb"]).note
    found = retro(project)
    assert [found.totals[key] for key in ("attempts", "seconds", "input", "cost")] == [
        Total(3, 1),
        Total(600, 1),
        Total(700, 2),
        Total(None, 3),
    ]
    assert found.regressions == [("M01.2", "make a", "M01.1")]
    text = repo.text("retro", "M01")
    for words in (
        "cost: unknown",
        "Waived in M01.2: Renamed",
        "--failure aaa",
        f"onward note confirm {lesson.id}",
    ):
        assert words in text
    repo.write("onward/config.toml", "[lessons]\noffer = false\n")
    assert retro(project).offers == []
