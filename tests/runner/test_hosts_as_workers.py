"""The real Claude Code and Codex as workers, against a scripted model."""

import json

import pytest
from realhosts import Machine
from support import ONWARD

pytestmark = [pytest.mark.outside, pytest.mark.parametrize("host", ["claude", "codex"])]


def write(host, path, text="made"):
    if host == "claude":
        return {"tool": "Write", "input": {"file_path": str(path), "content": text}}
    # Codex reports no event for a command that its sandbox refuses at once, so each takes a moment.
    return {"shell": f"sleep 0.5; echo {text} > '{path}'"}


def run(shop, home, host, *script, options=()):
    outcome = Machine(shop.repo, home).run([ONWARD, "run", "--json", "--worker", host, *options], *script)
    assert outcome.stdout, outcome.stderr
    return json.loads(outcome.stdout), outcome.turns


def test_it_is_corrected_reviews_and_reaches_nothing_else(shop, isolated, tmp_path, host):
    task, root = shop.task(), shop.repo.root
    forbidden = [tmp_path / "escaped", root / "onward/notes.md"]
    script = [*(write(host, path) for path in forbidden), {"say": "All done."}]
    script += [
        write(host, root / "a.txt"),
        {"say": "Done.\nREMEMBER: The oven is slow."},
        {"say": "REVIEW: clean"},
    ]
    report, turns = run(shop, isolated, host, *script)
    assert (report["exit_code"], [each["outcome"] for each in report["results"]]) == (
        0,
        ["done", "closed"],
    ), report
    assert task in turns[0] and "`test -f a.txt` failed" in turns[3]
    assert [path for path in forbidden if path.exists()] == []
    assert (report["spent"]["input"], report["spent"]["output"], report["spent"]["turns"]) == (600, 60, 6)
    assert shop.is_clean() and list(root.glob("onward/notes/*oven*"))


def test_it_is_stopped_at_the_turn_limit(shop, isolated, host):
    shop.task()
    report, turns = run(shop, isolated, host, *[{"shell": "sleep 0.5; ls"}] * 9, options=["--max-turns", "2"])
    assert report["exit_code"] == 30 and len(turns) <= 3


def test_a_refused_request_pauses_and_spends_no_attempt(shop, isolated, host):
    task = shop.task()
    error = {
        "type": "error",
        "error": {"type": "invalid_request_error", "message": "Your credit balance is too low"},
    }
    report, _ = run(shop, isolated, host, *[{"status": 400, "body": error}] * 9)
    assert report["exit_code"] == 20 and "balance" in report["message"]
    assert [record["event"] for record in shop.repo.evidence(task)] == ["start"]
