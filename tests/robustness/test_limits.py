"""Input past a limit is refused by name. Below it, texts on which quadratic work would take minutes are read."""

import json
from contextlib import suppress

import pytest
from robustness.world import deadline

from onward import OnwardError
from onward.bank.harnesses import harnesses
from onward.bank.references import references
from onward.base.config import parse_toml
from onward.base.files import is_inside, read_text
from onward.base.globs import matcher
from onward.base.markdown import Document
from onward.base.syntax import definitions
from onward.hosts import jsonc
from onward.mcp.tools import TOOLS
from onward.memory import front
from onward.plan.proposal_file import parse_proposal
from onward.proof.testguard import judge
from onward.views.github import without_commands

LONG = 400_000
PATHS = [f"src/{number}.py" for number in range(201)]


@pytest.mark.parametrize(
    ("read", "limit"),
    [
        (lambda: parse_toml("a" + ".a" * 32 + " = 1"), "32 parts"),
        (lambda: parse_toml("[a" + ' . "a"' * 32 + "]"), "32 parts"),
        (lambda: parse_toml("a = " + "[" * LONG), "too deeply"),
        (lambda: parse_proposal("a: " + "[" * 13 + "]" * 13), "12 deep"),
        (lambda: parse_proposal('{"a": ' + "[" * LONG), "12 deep"),
        (lambda: matcher(["{a,b}" * 8]), "200 patterns"),
        (lambda: read_text("/", "a/" * 2049), "cannot be a path"),
        (lambda: read_text("/", "a\0"), "cannot be a path"),
        (
            lambda: front.value(block := front.split("---\na: [&b [c], *b]\n---\n"), block.entries[0]),
            "aliases",
        ),
        (lambda: TOOLS["recall"].checked({"query": "a" * 1_000_001}), "1,000,000"),
    ],
)
def test_a_refusal_names_the_limit(read, limit):
    with pytest.raises((OnwardError, ValueError), match=limit):
        read()


def test_too_many_paths_are_neither_written_nor_taken_for_no_scope(world):
    assert "200 paths" in world.call("add", "Wide", *(f"--scope={path}" for path in PATHS)).output
    assert "200 paths" in world.call("add", "Wide", *["--scope", "{a,b}" * 7] * 2).output
    world.rows(f"| M02.1 Wide | `[ ]` | Check: `true`; Scope: {', '.join(PATHS)} |", milestone="M02")
    error = json.loads(world.call("done", "M02.1").output)["error"]
    assert error["code"] == "unreadable-clause" and "200 paths" in error["message"]


@pytest.mark.parametrize("number", ["9" * 400, "nan"])
def test_a_setting_is_a_number_that_can_be_computed_with(world, number):
    world.write("onward/config.toml", f"[checks]\ntimeout = {number}\n")
    assert "must be a number" in world.call("next").output


def test_a_deep_key_in_the_settings_is_refused_by_each_reader(world):
    world.write("onward/config.toml", "a" + ".a" * 40 + " = 1\n")
    assert all("32 parts" in world.call(command).output for command in ("next", "lint"))


def test_definitions_are_read_to_a_depth():
    assert len(definitions("a.js", "function a() {\n" * 2000 + "}\n" * 2000)) == 500


def test_ranges_give_a_thousand_ids_and_name_the_rest():
    found = references("M01.1-M01.1000, M02.1-M02.2")
    assert (len(found.names), found.unclear) == (1000, ["M02.1-M02.2"])


def test_a_test_nested_too_deeply_is_a_finding_that_hides_no_other():
    old, start = b"def test_a():\n    assert a\n", b"def test_a():\n    assert "
    found = judge({"test_a.py": (old, start + b"(" * 3000 + b"a" + b")" * 3000), "test_b.py": (old, None)})
    assert [(each.path, each.rule) for each in found] == [
        ("test_a.py", "too-large"),
        ("test_b.py", "test-deleted"),
    ]


def test_one_long_line_or_many_empty_ones_are_read_in_linear_time():
    with deadline():
        table = "| Harness | Command |\n|-|-|\n| A | `" + "<a>" * LONG + "'` |\n"
        assert len(harnesses(Document(table), "tech-stack.md")[0]) == 1
        assert without_commands("\n" * LONG) == "\n" * LONG
        assert not is_inside("/", "a/" * LONG)
        assert judge({"Makefile": (b"\n" * LONG, b""), "jest.config.js": (b"\n" * LONG, b"")}) == []
        for text in ("/* " * LONG, '"' + '\\"' * LONG):
            with suppress(ValueError):
                jsonc.get("[" + text)
                pytest.fail("it is not JSON")
