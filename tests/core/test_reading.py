import pytest
from support import HEADER

STATUS = "onward/memory-bank/status-M01.md"
MILESTONES = "onward/memory-bank/milestone.md"
CLEAN = (
    f"# Status M01 - Work\n\n{HEADER}"
    "| M01.1 合計 a\\|b | `[+]` | Check: `x \\| y` |\n"
    "| M01.2 Second | `[ ]` | Depends on: M01.1; Scope: `src/**` |\n"
)
EXPECTED = [
    ("M01.1", "合計 a|b", "completed", [], ["x | y"], []),
    ("M01.2", "Second", "pending", ["M01.1"], [], ["src/**"]),
]


def summary(repo):
    listed = repo.json("list")
    keys = ("id", "title", "state", "after", "checks", "scope")
    return [tuple(task[key] for key in keys) for task in listed["tasks"]], listed["problems"]


def places(repo):
    return [(problem["rule"], problem["line"]) for problem in repo.json("status")["problems"]]


VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom, no title": "\ufeff" + CLEAN.partition("\n\n")[2],
    "no final newline": CLEAN.rstrip(),
    "no backticks": CLEAN.replace("`[+]`", "[+]").replace("`[ ]`", "[ ]"),
    "lower-case x": CLEAN.replace("[+]", "[x]"),
    "letter case": CLEAN.replace("State", "STATE").replace("Check", "check").replace("on: M", "ON: m"),
    "no header": CLEAN.replace(HEADER, ""),
    "no rule": CLEAN.replace("|---|---|---|\n", ""),
    "blank line and empty row": CLEAN.replace("| M01.2", "\n| | | |\n| M01.2"),
    "indented, no last pipe": CLEAN.replace("\n|", "\n   |").replace(" |\n", "\n"),
    "bare pipe in notes": CLEAN.replace("x \\| y", "x | y"),
    "bold labels": CLEAN.replace("Check:", "**Check:**").replace("Scope:", "**Scope**:"),
    "a suffix as dependency": CLEAN.replace("on: M01.1", "on: 1"),
    "fenced example": CLEAN + "\n````\n```\n| M01.3 No | `[ ]` | |\n````\n",
    "legend and findings": CLEAN
    + "\n| Symbol | State |\n|---|---|\n| `[ ]` | pending |\n\n| Iteration | State |\n|---|---|\n| 1 | passed |\n",
    "own columns": (
        "| State | Depends on | Task | ID | Notes |\n|:-|:-|:-|:-|:-|\n"
        "| `[+]` | none | 合計 a\\|b | 1 | Check: `x \\| y` |\n| `[ ]` | M01/1 | Second | 2 | Scope: src/** |\n"
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(repo, name):
    repo.write(STATUS, VARIANTS[name])
    assert summary(repo) == (EXPECTED, [])
    added = repo.add("Third", "--check", "true", "--after", "M01.2")
    assert summary(repo) == ([*EXPECTED, (added, "Third", "pending", ["M01.2"], ["true"], [])], [])


def test_all_six_markers(repo):
    repo.rows(*(f"| Task {marker} | `[{marker}]` | |" for marker in " ~+!X-"))
    states = [task["state"] for task in repo.json("list")["tasks"]]
    assert states == ["pending", "in_progress", "completed", "blocked", "cancelled", "historical"]


def test_derived_ids_survive_insertions_and_a_new_title(repo):
    repo.rows("| Same | `[ ]` | |", "| Same | `[ ]` | |")
    first, second = (task["id"] for task in repo.json("list")["tasks"])
    repo.rows("| New | `[ ]` | |", "| Same | `[ ]` | |", "| Between | `[ ]` | |", "| Same | `[ ]` | |")
    assert [task["id"] for task in repo.json("list")["tasks"]][1::2] == [first, second]
    assert repo.json("edit", second, "--title", "Renamed")["task"]["id"] == second != first


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["| M01.1 A | done | |"], [("malformed-row", 5)]),
        (["| M01.1 A | `[?]` | |"], [("malformed-row", 5)]),
        (["| M01.1 A | B | `[ ]` | |"], [("malformed-row", 5)]),
        (["M01.1 A | `[ ]` | x"], [("malformed-row", 5)]),
        (["| M01.1 A | `[ ]` | |", "| M01.1 B | `[ ]` | |"], [("duplicate-id", 5), ("duplicate-id", 6)]),
        (["| M01.1 A | `[ ]` | Depends on: M01.7 |"], [("missing-dependency", 5)]),
        (["| M01.1 A | `[ ]` | Depends on: M01.1 |"], [("dependency-cycle", 5)]),
        (["| M01.1 A | `[ ]` | Depends on: M01 |"], [("dependency-cycle", 5)]),
        (
            ["| M01.1 A | `[ ]` | Depends on: M01.2 |", "| M01.2 B | `[ ]` | Depends on: M01.1 |"],
            [("dependency-cycle", 5)],
        ),
        (
            ["<<<<<<< ours", "| M01.1 A | `[ ]` | |", "=======", "| M01.1 A | `[+]` | |", ">>>>>>> theirs"],
            [("merge-conflict", 5), ("duplicate-id", 6), ("duplicate-id", 8)],
        ),
    ],
)
def test_bad_input_is_named_by_line_and_the_rest_keeps_working(repo, rows, expected):
    repo.rows(*rows, "| M01.9 Fine | `[ ]` | Check: `true` |")
    assert places(repo) == expected
    for command in ("next", "list", "brief"):
        assert f"{STATUS}:{expected[0][1]}" in repo.text(command)
    assert repo.json("next")["task"]["id"] == "M01.9"
    assert repo.json("done", "M01.9")["task"]["proof"] == "proven"
    assert places(repo) == expected


def test_files_that_cannot_be_read_are_named_and_left_alone(repo):
    repo.rows("| M01.1 Fine | `[ ]` | |")
    repo.write("onward/memory-bank/status-M02.md", CLEAN.encode("utf-16"))
    repo.write("onward/memory-bank/status-two.md", CLEAN)
    repo.write("onward/memory-bank/status-M03.md", f"```\n{HEADER}| Hidden | `[ ]` | |\n")
    assert sorted(places(repo)) == [("bad-file-name", 1), ("not-utf-8", 1), ("open-fence", 1)]
    assert repo.refused("add", "More", "--milestone", "M03")["code"] == "open-fence"
    assert repo.json("next")["task"]["id"] == "M01.1"


def test_links_out_of_the_repository_are_neither_read_nor_written(repo, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "status.md").write_text(CLEAN)
    (repo.root / "onward/memory-bank/status-M07.md").symlink_to(outside / "status.md")
    assert summary(repo)[0] == [] and places(repo) == [("outside-repository", 1)]
    task = repo.add("Work")
    (repo.root / "onward/evidence").symlink_to(outside)
    assert repo.refused("start", task)["code"] == "outside-repository"
    assert [path.name for path in outside.iterdir()] == ["status.md"]


@pytest.mark.parametrize(
    ("notes", "after", "unclear"),
    [
        ("Depends on M01.1–M01.3. Then M01.4 follows.", ["M01.1", "M01.2", "M01.3"], []),
        ("Blocked by: `M01.1`, M01/2 and M01.3", ["M01.1", "M01.2", "M01.3"], []),
        ("Depends on M01.1 and a published API.", ["M01.1"], ["a published API"]),
        ("Dependency: Kinet W03, UWS M01.2", [], ["Kinet W03", "UWS M01.2"]),
        ("Depends on: M01.1 or M01.2", [], ["M01.1 or M01.2"]),
        ("Depends on: none. M01.1 is unrelated.", [], []),
        ("The speed depends on M01.1", [], []),
    ],
)
def test_dependency_wording(repo, notes, after, unclear):
    repo.rows(*(f"| M01.{n} A | `[+]` | |" for n in range(1, 5)), f"| M01.5 B | `[ ]` | {notes} |")
    task = repo.task("M01.5")
    assert (task["after"], task["clauses"].get("condition", [])) == (after, unclear)
    assert places(repo) == [("unclear-dependency", 9)] * bool(unclear)


def test_specifications_give_the_order_and_milestones_wait_for_retirement(repo):
    repo.write(
        MILESTONES,
        "# Milestones\n\n## Status ID Pattern\n\n- `B` - Billing\n\n"
        "## B02 - Later\n\n**Boundaries and parallel safety.**\n\n- Depends on: M01\n- Write set: none\n\n"
        "## M01 - First\n\n**Goal.** Begin\nwell.\n\n## A01 - Last\n\n"
        "## Candidate Directions\n\n| Direction | Why Deferred | Promotion Trigger |\n|-|-|-|\n| Fax | Rare | Asked |\n",
    )
    repo.write("onward/stages.md", "# Stages\n\n**Current stage.** STG-01\n\n## STG-01\n\n**Name.** Pilot\n")
    for name in ("A01", "B02", "M01"):
        repo.rows(f"| {name}.1 Work | `[ ]` | |", milestone=name)
    repo.write(
        "onward/memory-bank/option-M01-01.md", f"Parent: M01\n\n{HEADER}| M01-01.1 Maybe | `[ ]` | |\n"
    )
    assert [task["id"] for task in repo.json("list")["tasks"]] == ["B02.1", "M01.1", "M01-01.1", "A01.1"]
    status = repo.json("status")
    assert (status["ready"], status["problems"], status["stages"][0]["name"]) == (2, [], "Pilot")
    assert status["candidates"][0]["direction"] == "Fax"
    assert repo.json("show", "M01.1")["milestone"]["fields"]["goal"] == "Begin well."
    assert "milestone M01 is not closed" in repo.refused("start", "B02.1")["message"]

    repo.replace(MILESTONES, "## M01 - First", "## Gone")
    (repo.root / STATUS).unlink()
    for outcome, first in (("cancelled", "A01.1"), ("completed", "B02.1")):
        repo.write(
            "onward/docs/history/status-M01.md",
            f"# Retired milestone M01 - First\n\n**Outcome.** {outcome}\n**Review.** passed\n\n"
            f"## Status record\n\n```markdown\n{HEADER}| M01.1 Work | `[+]` | |\n```\n",
        )
        assert repo.json("next")["task"]["id"] == first
    assert repo.refused("edit", "M01.1", "--title", "New")["code"] == "retired"


def test_a_cycle_between_milestones_is_reported(repo):
    repo.write(MILESTONES, "## M01 - A\n\nDepends on: M02\n\n## M02 - B\n\n**Dependencies.** M01.\n")
    repo.rows("| M01.1 A | `[ ]` | |")
    repo.rows("| M02.1 B | `[ ]` | |", milestone="M02")
    assert [rule for rule, _ in places(repo)] == ["dependency-cycle"]


def test_list_takes_each_word_that_it_prints(repo):
    repo.rows(
        "| M01.1 A | `[+]` | |",
        "| M01.2 B | `[ ]` | Check: `true` |",
        "| M01.3 C | `[ ]` | Depends on: M01.4 |",
        "| M01.4 D | `[ ]` | |",
        "| M01.5 E | `[-]` | Successor: M01.4 |",
    )
    repo.text("done", "2")

    def listed(*words):
        return [task["id"][-1] for task in repo.json("list", *(f"--state={w}" for w in words))["tasks"]]

    assert (listed("claimed"), listed("proven"), listed("completed")) == (["1"], ["2"], ["1", "2"])
    assert (listed("ready"), listed("Ready", "pending"), listed("superseded")) == (["4"], ["3", "4"], ["5"])
    assert "onward done M01.1" in repo.refused("start", "1")["fix"]
