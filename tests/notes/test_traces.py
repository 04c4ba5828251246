import pytest

import onward
from onward import OnwardError
from onward.memory.traces import PATTERNS, Step, Trace, unmet
from onward.project import tracing

MET = {
    "classify-and-act": "classify:0.5 fallback",
    "fan-out-and-synthesize": "result result synthesis",
    "adversarial-verification": "finding resolution finding resolution",
    "generate-and-filter": "candidate candidate criteria select",
    "tournament": "match winner",
    "loop-until-done": "act stop",
}


def lacking(patterns, words):
    steps = [Step(name, "text", mark) for name, _, mark in (word.partition(":") for word in words.split())]
    trace = Trace(
        "t", "t.md", "T", patterns=patterns, steps=[Step("inspect", ""), Step("decide", ""), *steps]
    )
    return [rule.step for rule in unmet(trace)]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_each_pattern_needs_its_steps_in_order(pattern):
    *earlier, last = MET[pattern].split()
    assert lacking([pattern], MET[pattern]) == []
    assert lacking([pattern], " ".join(earlier)) == lacking([pattern], " ".join([last, *earlier])) == [last]


def test_patterns_compose():
    assert lacking(list(PATTERNS), " ".join(MET.values())) == []
    assert lacking(["classify-and-act", "tournament"], "classify:0.9") == ["match", "winner"]


@pytest.fixture
def traced(repo):
    """A project with an open trace that has acted, and whose check wants the file `ok`."""
    project = onward.open(repo.root)
    task = project.add("Pick a store", checks=["test -f ok"])
    name = tracing.new_trace(project, "Pick a store", task=task.id, iterations=2).trace.id
    assert code(tracing.log_step, project, name, "act", "Too soon") == "trace-order"
    for step, text in (("inspect", "Read the load"), ("decide", "Use SQLite"), ("act", "Wrote it")):
        tracing.log_step(project, name, step, text)
    return project, name


def code(verb, *arguments, **options):
    with pytest.raises(OnwardError) as caught:
        verb(*arguments, **options)
    return caught.value.code


def test_a_durable_decision_is_promoted_before_closing(repo, traced):
    name = traced[1][-5:]
    repo.write("ok", "")
    assert "promote" in repo.refused("trace", "close", name)["fix"]
    note = repo.json("trace", "promote", name, "--scope", "storage")["note"]
    assert (note["kind"], note["text"]) == ("decision", "Use SQLite")
    assert repo.json("trace", "close", name, "It works")["trace"]["status"] == "closed"
    assert f"Source of:\n  note {note['id']}" in repo.text("show", name, "--links")
    assert "verify (passed)" in repo.text("show", name) and "closed" in repo.text("trace", "list")
    assert code(tracing.log_step, traced[0], name, "act", "More") == "trace-closed"


def test_only_checks_on_the_present_tree_verify(repo, traced):
    project, name = traced
    tracing.promote(project, name)
    assert code(tracing.log_step, project, name, "verify", "All tests pass") == "usage"
    repo.write("ok", "")
    assert tracing.log_step(project, name, "verify").runs[0].passed
    (repo.root / "ok").unlink()
    path = f"onward/traces/{name}.md"
    repo.write(path, repo.read(path) + "- verify (passed): trust me\n")
    assert code(tracing.close_trace, project, name) == "check-failed"


def test_the_iteration_budget_is_enforced(traced):
    project, name = traced
    assert [code(tracing.log_step, project, name, "verify") for _ in range(3)] == ["check-failed"] * 2 + [
        "budget-spent"
    ]
    assert code(tracing.log_step, project, name, "act", "Once more") == "budget-spent"
    assert tracing.close_trace(project, name, "It never passed", blocked=True).trace.status == "blocked"


def test_a_local_decision_needs_no_note_and_an_unreadable_rule_never_holds(repo):
    project = onward.open(repo.root)
    trace = tracing.new_trace(project, "Name a variable").trace
    tracing.log_step(project, trace.id, "inspect", "Looked\n- decide: smuggled")
    assert tracing.log_step(project, trace.id, "decide", "Call it n", local=True).missing == []
    repo.replace(trace.path, "status: open", "status: open\npatterns: tornament")
    assert code(tracing.close_trace, project, trace.id) == "trace-schema"
    repo.replace(trace.path, "patterns: tornament\n", "")
    assert tracing.close_trace(project, trace.id).trace.status == "closed"
