import random
from contextlib import suppress

import pytest

import onward
from onward.bank.merge import Merger
from onward.base.config import parse_toml
from onward.base.globs import matcher
from onward.base.markdown import Document, code_spans
from onward.hosts import jsonc
from onward.memory import front
from onward.plan.proposal_file import parse_proposal
from onward.plan.waves import overlap
from onward.proof import output
from onward.proof.testguard import judge

OPEN = ("pending", "in_progress", "blocked")
# verb: the states that allow it, and the state that it leaves
MOVES = {
    "start": (("pending", "in_progress"), "in_progress"),
    "done": (("pending", "in_progress", "completed"), "completed"),
    "block": (OPEN, "blocked"),
    "unblock": (("blocked",), "pending"),
    "cancel": (OPEN, "cancelled"),
}


@pytest.mark.parametrize("seed", range(3))
def test_the_plan_behaves_like_a_simple_model(repo, seed):
    rng, project = random.Random(seed), onward.open(repo.root)
    states, after = {}, {}

    def is_free(task):
        return all(states[other] == "completed" for other in after[task])

    def upstream(task):
        return {task}.union(*(upstream(other) for other in after[task] if states[task] in OPEN))

    for step in range(60):
        verb = rng.choice(["add", "add", "edit", *MOVES]) if states else "add"
        others = rng.sample(list(states), min(len(states), rng.randrange(3)))
        if verb == "add":
            task = project.add(f"Task {step}", checks=["true"], after=others).id
            states[task], after[task] = "pending", others
            continue
        task = rng.choice(list(states))
        if verb == "edit" and states[task] != "pending":
            continue
        if verb == "edit":
            allowed = not any(task in upstream(other) for other in others)
        else:
            is_proven = verb == "done" and states[task] == "completed"
            allowed = states[task] in MOVES[verb][0] and (
                verb not in ("start", "done") or is_free(task) or is_proven
            )
        accepted = False
        with suppress(onward.OnwardError):
            options = {"edit": {"after": others}, "block": {"reason": "Why"}}.get(verb, {})
            accepted = bool(getattr(project, verb)(task, **options))
        assert accepted == allowed, (step, verb)
        if accepted and verb == "edit":
            after[task] = others
        elif accepted:
            states[task] = MOVES[verb][1]
        assert [(each.id, each.state, each.after) for each in project.list()] == [
            (name, state, after[name]) for name, state in states.items()
        ]
        started = [name for name, state in states.items() if state == "in_progress"]
        ready = [name for name, state in states.items() if state == "pending" and is_free(name)]
        upcoming = project.next().task
        assert (upcoming and upcoming.id) == next(iter(started + ready), None)


PIECES = [
    *"|||\n\n\n`-#*_[]():;>\\ \t\r\0\ufeff\x1e\u2028é",
    *"{},\"'/&=@",
    "```",
    "---\n",
    "\n## ",
    "<<<<<<<",
    "|---|",
    "`[ ]`",
    "[x]",
]
PIECES += [
    "M01",
    "M01.1",
    "M01-01",
    "Depends on: ",
    "Check: ",
    "State",
    "ID",
    "**Goal.** ",
    "9" * 5000,
    "–M01.9",
]
SAMPLES = {
    "memory-bank/status-M01.md": "# Status M01 - A\n\n| Item | State | Notes |\n|-|-|-|\n"
    "| M01.1 A | `[+]` | Check: `true` |\n| B | `[~]` | Depends on: M01.1; Scope: `a/**` |\n",
    "memory-bank/status.md": "# Status\n\n- [ ] A\n  b\n- [x] C\n",
    "memory-bank/milestone.md": "| Milestone | Dependencies |\n|-|-|\n| M01 | M00 |\n\n## M01 - A\n\n**Goal.** B\n\n"
    "## Candidate Directions\n\n| A | B | Direction | Why Deferred | C | Promotion Trigger |\n|-|-|-|\n| a | b | c |\n",
    "memory-bank/tech-stack.md": "## Execution harnesses\n\n| Harness | Command |\n|-|-|\n| A | `true` |\n",
    "memory-bank/goal.txt": "STATUS_ORDER: M01 -> M02?\nCOMMIT_POLICY: task\n",
    "docs/history/status-M00.md": "# M00\n\nOutcome: `completed`\nReview: `passed`\n\n"
    "## Status\n\n```\n| A | `[+]` |\n```\n",
    "../CLAUDE.md": "Run `make test` or `npm run a`, and see [b](AGENTS.md#b), `onward/stages.md:1` and @c.md.\n\n"
    "```sh\ncd onward && pytest -k a\n```\n",
    "docs/archive-C01.md": "# Archive C01 - A\n\n**Coverage.** verified\n\n## Evidence\n\n| A | `AGENTS.md:1` |\n",
    "stages.md": "**Current stage.** STG-01\n\n## STG-01\n\n**Name.** A\n",
    "notes/a.md": "---\nkind: decision\ntags:\n  - a\ncites:\n  - AGENTS.md:1-2\n---\n# A\n\nSee [[b]] and [c](c.md).\n",
    "traces/a.md": "---\nstatus: open\n---\n# A\n\n## Orient\n\n- B\n",
    "evidence/M01.1.jsonl": '{"event": "start", "at": "2027-01-01T00:00:00Z"}\n{"event": "done", "proof": "proven"}\n',
}


def mutated(rng, text):
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + "".join(rng.choices(PIECES, k=rng.randrange(4))) + text[at + rng.randrange(6) :]
    return text


@pytest.mark.parametrize("seed", range(4))
def test_any_text_is_read_or_refused_with_a_cause(repo, seed):
    rng, project = random.Random(seed), onward.open(repo.root)
    verbs = [project.status, project.brief, project.inbox, project.lint, project.tidy]
    verbs += [
        lambda: project.recall("a"),
        lambda: project.add("New"),
        lambda: project.block(project.list()[-1].id, "Why"),
    ]
    answered = 0
    for _ in range(25):
        for path, text in SAMPLES.items():
            repo.write(f"onward/{path}", mutated(rng, text))
            assert isinstance(Merger(path).merge(text, mutated(rng, text), mutated(rng, text)), str)
        for verb in verbs:
            with suppress(onward.OnwardError):
                answered += bool(verb())
    assert answered > 100


def guarded(path):
    return lambda text: judge({path: (PARSERS[path][0].encode(), text.encode())})


def in_front_matter(text):
    block = front.split(text)
    assert front.edited(text, {}) == text or block.end < 0
    return [front.value(block, entry) for entry in block.entries]


def in_jsonc(text):
    assert jsonc.get(added := jsonc.put(text, ["new"], [1]), ["new"]) == [1]
    assert jsonc.get(jsonc.drop(added, ["new"])) == jsonc.get(text)


def in_output(text):
    assert "hunter2222" not in output.masked(f"{text}\npassword=hunter2222\n")
    return output.ran_no_tests(text), output.signature("make", output.key_lines(text))


def in_markdown(text):
    assert str(document := Document(text)) == text
    assert all(heading.at < heading.end <= len(document.lines) for heading in document.headings)
    assert all(text[span.start] == text[span.end - 1] == "`" for span in code_spans(text))


TESTS = {
    "test_a.py": "@pytest.mark.parametrize('a', [1])\ndef test_a(a):\n    if a:\n        assert f(a) == 1\n",
    "a.test.ts": "describe('a', () => { it.each([1])('b', (a) => { expect(f(a)).toBe(1) }) })\n",
    "a_test.go": 'package a\nfunc TestA(t *testing.T) { t.Run("b", func(t *testing.T) { if f() != 1 { t.Fail() } }) }\n',
    "a.rs": "#[cfg(test)]\nmod tests { #[test]\nfn a() { assert_eq!(f(), 1); } }\n",
    "ATest.java": "class ATest { @Test void a() { assertEquals(1, f()); } }\n",
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-q"\n',
    "package.json": '{"scripts": {"test": "jest"}, "jest": {"bail": 1}}',
    "setup.cfg": "[tool:pytest]\naddopts = -q\n",
    "Makefile": "test: a\n\tpytest\n",
}
# By name: a sample, a function that reads it, and how that may refuse.
PARSERS = {path: (text, guarded(path), ()) for path, text in TESTS.items()} | {
    "front matter": (SAMPLES["notes/a.md"], in_front_matter, ValueError),
    "JSON with comments": ('{\n  // a\n  "b": [1, "c",], /* d */\n  "e": {}\n}\n', in_jsonc, ValueError),
    "TOML": (TESTS["pyproject.toml"], parse_toml, ValueError),
    "output": ("Ran 0 tests in 0.1s\nE  assert 1\n2 passed in 1s\n", in_output, ()),
    "Markdown": (SAMPLES["docs/history/status-M00.md"], in_markdown, ()),
    "glob": ("src/**/[a-c]?.{ts,tsx}", lambda text: (matcher([text])("src/a.ts"), overlap(text, "a*/b")), ()),
    "YAML proposal": (
        "milestones:\n  - title: A\n    tasks: [B, {title: C}]\n",
        parse_proposal,
        onward.OnwardError,
    ),
    "JSON proposal": ('{"milestones": [{"title": "A", "tasks": ["B"]}]}', parse_proposal, onward.OnwardError),
}


@pytest.mark.parametrize("name", PARSERS)
def test_each_parser_reads_any_text_or_refuses_it(name):
    rng, (sample, read, refusal) = random.Random(name), PARSERS[name]
    read(sample)
    for _ in range(150):
        with suppress(refusal):
            read(mutated(rng, sample))
