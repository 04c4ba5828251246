import subprocess
import sys
from pathlib import Path

import pytest

import onward
from onward.memory.hints import for_files, for_prompt

NOTES = {
    "cents": "Invoice totals are stored in cents; never use floats for money.",
    "redis": "The integration tests need Redis on port 6380, because 6379 is taken on the CI runners.",
    "webhook": "Stripe webhooks can arrive twice, so the handler must be idempotent on the event ID.",
    "migrate": "Run migrations with `make migrate`; alembic alone skips the tenant schemas.",
    "session": "refreshSessionToken must not be called from a worker thread.",
}
PROMPTS = {
    "cents": "Add a discount field to the invoice total and make sure the tests pass",
    "redis": "why do the integration tests fail to connect to redis?",
    "webhook": "We charged a customer twice. Could you look at the Stripe webhook handler? It began on Friday.",
    "migrate": "write an alembic migration for the new column",
    "session": "refresh_session_token hangs",
}


def write(repo, names):
    for name in names:
        repo.write(f"onward/notes/{name}.md", NOTES[name])
    return onward.open(repo.root).bank


@pytest.mark.parametrize("names", [["cents"], list(NOTES)])
def test_a_tiny_store_speaks_only_to_the_point(repo, names):
    bank = write(repo, names)
    for name, prompt in PROMPTS.items():
        assert [hit.id for hit in for_prompt(bank, prompt)] == [name] * (name in names), prompt
    unrelated = (Path(__file__).parent / "unrelated.txt").read_text().splitlines()
    assert [prompt for prompt in unrelated if for_prompt(bank, prompt)] == []


def test_one_sentence_of_a_long_prompt_is_enough(repo):
    bank = write(repo, NOTES)
    other = (Path(__file__).parent / "unrelated.txt").read_text()
    assert for_prompt(bank, other) == []
    assert [hit.id for hit in for_prompt(bank, f"{other} {PROMPTS['redis']} {other}")] == ["redis"]


def test_keeps_back_what_was_shown_or_is_not_current(repo):
    bank, prompt = write(repo, ["webhook"]), PROMPTS["webhook"]
    for name, front in {"dormant/old": "", "retired": "status: retired", "order": "kind: directive"}.items():
        repo.write(f"onward/notes/{name}.md", f"---\n{front}\n---\n{NOTES['webhook']}")
    (hit,) = for_prompt(bank, prompt)
    assert hit.id == "webhook" and for_prompt(bank, prompt, exclude={hit.key}) == []


def test_notes_about_a_file(repo):
    repo.write("src/pay/cart.py", "X = 1\n")
    fronts = {
        "cited": "cites: [./src/pay/cart.py]",
        "glob": "paths: [src/pay/**]",
        "other": "paths: [src/mail/**]",
        "retired": "paths: [src/**]\nstatus: retired",
    }
    for name, front in fronts.items():
        repo.write(f"onward/notes/{name}.md", f"---\n{front}\n---\nSomething")
    bank = onward.open(repo.root).bank
    assert [hit.id for hit in for_files(bank, ["src/pay/cart.py"])] == ["cited", "glob"]
    assert for_files(bank, ["README.md"]) == []


def test_a_warm_hook_loads_no_model_plan_or_parser(repo):
    bank = write(repo, NOTES)
    program = f"""import sys
from onward.bank.layout import find_bank
from onward.memory.hints import for_prompt
assert for_prompt(find_bank("."), {PROMPTS["redis"]!r})
print(*sys.modules)"""
    for_prompt(bank, PROMPTS["redis"])
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=repo.root, text=True).split()
    assert not {"numpy", "onnxruntime", "onward.index.plan", "pyromark", "yaml", "argparse"} & set(loaded)


def test_the_brief_gives_an_answer_once_with_its_question(repo):
    task = repo.add("Store the orders")
    repo.text("ask", "Which database holds the orders?", "--task", task)
    repo.text("answer", task, "Use SQLite")
    brief = repo.text("brief")
    assert brief.count("Use SQLite") == brief.count("Which database") == 1 and "Notes: Answered in" in brief
