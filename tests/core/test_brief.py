import pytest


def test_says_what_to_do_what_failed_and_where_to_read(repo):
    repo.write(
        "onward/memory-bank/architecture.md",
        "# A\n\n## Mail\n\nQueued.\n\n## Carts\n\nA cart's total is in cents.\n",
    )
    task = repo.add("Total the cart", "--check", "echo expected 600; false", "--scope", "src/**")
    repo.write(f"onward/tasks/{task}.md", "Round half up.\n")
    repo.text("block", repo.add("Pay"), "no account")
    assert repo.text("brief").endswith(f"Next: onward start {task}\n")
    repo.text("start")
    repo.refused("done")
    brief = repo.text("brief")
    for fact in (
        "Total the cart",
        "refused 1 time",
        "exit 1",
        "  expected 600",
        "src/**",
        "Round half up.",
        "no account",
    ):
        assert fact in brief
    assert "architecture.md:7 Carts" in brief and "Mail" not in brief
    assert brief.endswith(f"Next: onward done {task}\n")


@pytest.mark.parametrize("budget", [200, 500, 1500, None])
@pytest.mark.parametrize("state", [" ", "!"])
def test_fits_its_budget_at_any_size_and_says_what_it_left_out(repo, budget, state):
    words = "word " * 2000
    repo.write(
        "onward/memory-bank/milestone.md", f"## M01 - Big\n\n**Goal.** {words}\n\n**Acceptance.** {words}\n"
    )
    repo.rows(
        *(f"| M01.{n} Title {words[:900]} | `[{state}]` | {words[:900]}; Check: `make` |" for n in range(200))
    )
    brief = repo.text("brief", *(["--budget", budget] if budget else []))
    assert len(brief) <= (budget or 4000)
    assert "Left out" in brief and brief.splitlines()[-1].startswith("Next: onward ")
    assert brief.startswith("Task M01.0" if state == " " else "No task is ready")


def test_gives_directives_the_handoff_and_fresh_notes_on_the_task(repo):
    repo.write("src/tax.py", "RATE = 20\n")
    repo.write("src/old.py", "MODE = 1\n")
    repo.text("remember", "Never push to main", "--kind", "directive")
    assert "Never push to main" in repo.text("brief")
    required = repo.json("remember", "Receipts show VAT", "--kind", "requirement")["note"]["id"]
    task = repo.add("Round the invoice total", "--check", "true", "--scope", "src/**")
    repo.text("remember", "Invoice totals are in cents")
    repo.text("remember", "The rate is set by law", "--cite", "src/tax.py")
    repo.text("remember", f"Ask Finance before closing {task}")
    repo.text("remember", "Mail is queued")
    stale = repo.json("remember", "Mode one is the default", "--cite", "src/old.py")["note"]["path"]
    repo.write("src/old.py", "MODE = 2\n")
    repo.replace("onward/memory-bank/status-M01.md", "Check:", f"Requirement: {required[-5:]}; Check:")
    repo.text("start")
    repo.text("handoff", "Half way through the rounding")
    brief = repo.text("brief")
    for fact in (
        "Never push",
        "Half way",
        "in cents",
        "set by law",
        "Ask Finance",
        f"do not rely on: {stale}",
    ):
        assert fact in brief
    assert "Receipts show VAT" in brief and "Check: `" not in brief
    assert "Mail" not in brief and "Mode one is" not in brief
    assert "Never push to main" in repo.text("brief", "--budget", 500)
