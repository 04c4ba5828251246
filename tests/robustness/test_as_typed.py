"""Files as people type them give the clean file's result, or a message that names the cause."""

import pytest

import onward
from onward.bank.clauses import clauses
from onward.bank.goals import read_goal
from onward.bank.harnesses import harnesses
from onward.bank.milestones import dependencies, described, specs
from onward.bank.status import StatusReader, damage
from onward.base.config import Settings
from onward.base.globs import matcher
from onward.base.markdown import Document
from onward.base.text import printable
from onward.plan.proposal_file import parse_proposal

HARNESSES = "| Harness | Command |\n|-|-|\n| Tests | `make test` |\n"


def said(notes):
    reader = StatusReader(Document(f"| M01.2 A | `[ ]` | {notes} |\n"), "status", "M01")
    return next(reader.rows()).clauses


@pytest.mark.parametrize(
    "label",
    [
        *("depends-on", "depends_on", "DependsOn", "Depends\xa0on", "Depends  on", "Depends", "Deps"),
        *("Depends upon", "Depend on", "Blocked-by", "After", "Requires", "Needs"),
    ],
)
def test_a_dependency_under_another_label(label):
    assert said(f"{label}: M01.1") == {"after": ["M01.1"]}


def test_clauses_as_typed():
    for label in ("Check -", "Check =", "Check\xa0:"):
        assert said(f"{label} `make test`") == {"check": ["make test"]}
    assert said('Signoff: Ann; Scope: "src/**"') == {"signoff": ["Ann"], "scope": ["src/**"]}
    assert clauses("Before: 9 s. After: p95 is 1s. Requires: patience. Check `notes.md` - it helps.") == []


@pytest.mark.parametrize("written", ["[M01.2]", "[M01.2](../tasks/M01.2.md)", "~~M01.2~~", "M01.2)"])
def test_an_id_keeps_its_meaning_in_markup(written):
    [row] = StatusReader(Document(f"| {written} Pay | `[ ]` |\n"), "status", "M01").rows()
    assert (row.id, row.title) == ("M01.2", "Pay")


@pytest.mark.parametrize("line", ["Depends on M01.", "**After:** M01"])
def test_a_milestone_waits_however_that_is_said(line):
    [spec] = specs(Document(f"## M02 - Pay\n\n{line}\n\nAfter: it is quicker.\n"))
    assert [found for _, found in dependencies(spec.fields)] == [(["M01"], [])]


def test_rows_that_only_look_hidden_or_only_look_like_rows_are_named():
    document = Document("<!-- A remark -->\n| A | `[ ]` |\n\n<!--\n| B | `[ ]` |\n-->\n\n｜ C ｜ `[ ]` ｜\n")
    list((reader := StatusReader(document, "status", "M01")).rows())
    assert [problem.line for problem in damage(document, "status") + reader.problems] == [5, 8]


@pytest.mark.parametrize(
    "heading",
    ["**Execution harnesses**", "##Execution harnesses", "## Execution\xa0harnesses", "## Harnesses"],
)
def test_the_project_keeps_its_checks_under_a_mistyped_heading(heading):
    found, problems = harnesses(Document(f"{heading}\n\n{HARNESSES}"), "tech-stack.md")
    assert ([each.command for each in found], problems) == (["make test"], [])


def test_no_harness_is_dropped_in_silence():
    more = "| A | `nonesuch x` |\n| B | `todo-lint` |\n| C | `TODO: choose` |\nLint | `ruff`\n"
    text = f"## Execution harnesses\n\n{HARNESSES}{more}\n## Execution harnesses (web)\n\n{HARNESSES}"
    found, problems = harnesses(Document(text), "tech-stack.md")
    assert [each.command for each in found] == ["make test", "nonesuch x", "todo-lint", "make test"]
    assert [(each.line, each.message) for each in problems] == [(9, "this harness is not a table row")]


@pytest.mark.parametrize("form", ["**{}** ", "__{}.__ ", "*{}:* ", "**{}：** ", "### {}\n\n", "**{}**\n"])
def test_a_milestone_keeps_its_gates_in_any_emphasis(form):
    fields = form.format("Depends\xa0on") + "M01\n\n" + form.format("Acceptance criteria") + "It pays.\n"
    [spec] = specs(Document(f"## Milestone M02 - Pay\n\n{fields}\nMore prose.\n"))
    assert [found.names for _, found in dependencies(spec.fields)] == [["M01"]]
    assert described(spec.fields)["acceptance"] == "It pays."


@pytest.mark.parametrize(
    "values", [{"Hooks": {}}, {"hook": {}}, {"Check": []}, {"format": 1, "stop": False}], ids=str
)
def test_a_setting_in_the_wrong_place_is_refused(values):
    settings = Settings("config.toml", values)
    with pytest.raises(onward.OnwardError, match=list(values)[-1]):
        settings.table("hooks", stop=True)
        settings.tables("check")


def test_braces_in_a_glob_are_choices():
    matches = matcher(["{src,web}/**/*.{ts, tsx}", "{{name}}/a"])
    paths = ["src/a/b.ts", "web/b.tsx", "{{name}}/a", "lib/b.ts", "src/b.js"]
    assert list(filter(matches, paths)) == paths[:3]


def test_other_spaces_and_line_ends():
    assert read_goal("STATUS_ORDER: M01\n\nCompletion\xa0condition: paid", "goal")[0].completion == "paid"
    assert printable("One\rTwo\r\nThree") == "One\nTwo\nThree"
    assert parse_proposal('{"tasks": [{"after": [" a "]}]}'.replace("tasks", "changes")).changes[0].after == [
        "a"
    ]


@pytest.mark.parametrize(
    "text", ['{"milestones": [],}', '// Plan\n{"milestones": []}', '{\n// Plan\n"a": 1}']
)
def test_json_with_a_comment_or_a_last_comma_is_told_so(text):
    with pytest.raises(onward.OnwardError) as refusal:
        parse_proposal(text)
    assert "no comments" in refusal.value.fix
