import json
import os
import re

import pytest
from support import HEADER

import onward
from onward.bank.history import read_record
from onward.bank.reviews import written_count
from onward.base.errors import OnwardError
from onward.base.markdown import Document
from onward.project.approving import approve
from onward.project.closing import close
from onward.project.inbox import inbox
from onward.project.planning import new_milestone
from onward.project.reviewing import review

SPECS, STATUS = "onward/memory-bank/milestone.md", "onward/memory-bank/status-M01.md"
RECORD, INDEX = "onward/docs/history/status-M01.md", "onward/docs/history/index.md"
REQUIRED = [
    *("Milestone", "Outcome", "Retired", "Source status", "Source specification", "Evidence", "Worktree"),
    *("Review", "Review iterations", "Verification", "Consolidated into"),
]


@pytest.fixture
def project(repo):
    """M01, with one proven task."""
    project = onward.open(repo.root)
    new_milestone(
        project, "Cart & totals", goal="Total a cart.", acceptance="It adds up; `rm -r x` is prose."
    )
    repo.write("cart.txt", "1\n")
    project.done(project.add("Total", checks=["test -f cart.txt"]).id)
    repo.commit()
    return project


def refusal(verb, *arguments, **options):
    with pytest.raises(OnwardError) as raised:
        verb(*arguments, **options)
    return raised.value.code


def agree(what, command):
    """A person who types yes."""


def in_spec(repo, line):
    repo.replace(SPECS, "**Goal.**", f"{line}\n\n**Goal.**")


def envelope(text):
    """A record's fields, once its shape has been held to the strict format."""
    document = Document(text)
    assert [(each.level, each.title) for each in document.headings[1:]] == [
        (2, "Milestone specification"),
        (2, "Status record"),
    ]
    assert [(fence.tag, fence.closed) for fence in document.fences] == [("markdown", True)] * 2
    pairs = re.findall(r"(?m)^\*\*(.+?)\.\*\* (\S.*)$", "".join(document.lines[: document.headings[1].at]))
    assert [name for name, _ in pairs][:11] == REQUIRED and len(dict(pairs)) == len(pairs)
    assert text.startswith(f"# Retired milestone {pairs[0][1]} - ")
    return dict(pairs)


def test_a_small_milestone_closes_in_one_command(repo, project):
    new_milestone(project, "Pay", after=["M01"])
    waiting = project.add("Pay", milestone="M02")
    head = repo.commit()
    assert "--reviewed" in repo.text("milestone", "review") and not repo.git("status", "--porcelain")
    assert repo.refused("milestone", "close")["code"] == "needs-review"
    status = repo.read(STATUS)
    shown = repo.text("milestone", "close", "--reviewed", "--follow-up", "Round | tax")
    assert "Reconsider: M02" in shown

    said = envelope(repo.read(RECORD))
    assert (said["Evidence"], said["Worktree"], said["Review"], said["Review iterations"]) == (
        head,
        "clean",
        "passed",
        "1",
    )
    assert said["Source specification"] == "memory-bank/milestone.md#m01---cart--totals"
    assert "`test -f cart.txt`" in said["Verification"] and "rm -r" not in said["Verification"]
    assert str(read_record(Document(repo.read(RECORD))).status.document).startswith(status)
    assert f"| M01 | completed | {said['Retired']} | [M01](status-M01.md) | Cart & totals |" in repo.read(
        INDEX
    )
    assert STATUS not in repo.files() and "## M01" not in repo.read(SPECS) and "| M01" not in repo.read(SPECS)
    assert project.next().task.id == waiting.id
    assert [each["direction"] for each in project.status().candidates] == ["Round | tax"]
    assert project.status().problems == []

    assert refusal(close, project, "M01") == refusal(review, project, "M01") == "retired"
    close(project, "M02", cancelled=True, reason="Not wanted", reviewed=True)
    assert repo.read(SPECS).count("(../docs/history/index.md)") == 1
    assert new_milestone(project, "Third").id == "M03"


def test_findings_block_until_fixed_and_minor_ones_become_candidates(repo, project):
    shown = repo.text("milestone", "review", "--finding", "p1 - tax is | lost", "--finding", "P3: rename it")
    assert "active, 1 of 10" in shown
    findings = json.loads(re.search(r"Review findings\.\*\* (.*)", repo.read(STATUS))[1])
    assert findings[0] == {"severity": "P1", "text": "tax is | lost"}
    assert refusal(close, project) == "needs-review"
    assert refusal(close, project, reviewed=True) == refusal(review, project) == "unfixed-findings"
    assert refusal(review, project, "M01", ["no severity"]) == "usage"
    repo.write("cart.txt", "2\n")
    assert review(project).gate == "passed"
    repo.write("cart.txt", "3\n")
    assert refusal(close, project) == "needs-review"
    repo.write("cart.txt", "2\n")
    repo.write("onward/memory-bank/lessons.md", "# Lessons\n\nWritten up after the review.\n")
    assert close(project).candidates == ["rename it"]
    assert envelope(repo.read(RECORD))["Review iterations"] == "2"


def test_the_count_survives_and_stops_at_ten(repo, project):
    before = repo.read(STATUS)
    repo.write(STATUS, before + "\n**Review gate.** 8 of 10 iterations started; the lock is still wrong.\n")
    assert review(project, "M01", ["P2: slow"]).iterations == 9
    assert "the lock is still wrong" in repo.read(STATUS)
    repo.commit()
    repo.write(STATUS, before)
    os.remove(repo.root / "onward/evidence/M01.jsonl")
    assert review(project, "M01", ["P1: wrong"]).gate == "stopped"
    (blocked,) = project.list(states=["blocked"])
    assert blocked.title == "Fix P1: wrong" and inbox(project)[0].command == "onward approve M01"
    assert (
        refusal(review, project, "M01", note="fine")
        == refusal(close, project, "M01", reviewed=True)
        == "review-limit"
    )

    approve(project, "M01", more=1, confirm=agree)
    assert project.task(blocked.id).state == "pending"
    repo.write("cart.txt", "fixed\n")
    project.edit(blocked.id, checks=["grep -q fixed cart.txt"])
    project.done(blocked.id)
    close(project, reviewed=True)
    said = envelope(repo.read(RECORD))
    assert (said["Review iterations"], said["Review limit"]) == ("11", "11") and "Tester" in said[
        "Review limit approval"
    ]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("**Review gate.** 0 of 10 iterations started; no persisted findings.", 0),
        ("**Review gate.** Passed on iteration 3 of 10 on 2026-09-23.", 3),
        ("**Review state:** Begun.\r\n**Review iterations started:** 4 of at most 10.", 4),
        ("Review iterations: `2`", 2),
        ("Review iteration 1 found a P1. Iteration\n2 found a P2.", 2),
        ("## Review\n\n| Iteration | State |\n|---|---|\n| 1 | failed |\n| 5 | failed |", 5),
        ("Review is limited to 10 iterations. If iteration 10 finds a blocker, stop.", 0),
        ("**Review gate.** 10 iterations at most.", 0),
        ("| Fix the lock | `[+]` | Found in review iteration 6. |", 6),
        ("Review the solver, which diverges at iteration 40.", 0),
        ("The solver converges at iteration 40.", 0),
        ("## Review\n\nThe solver is slow.\n\n```\nreview iteration 7\n```", 0),
        ('**Review iterations.** 1\n\n**Review findings.** [{"text": "iteration 99 overflows"}]', 1),
    ],
)
def test_counts_that_people_wrote(text, count):
    assert written_count(Document(f"# Status M01 - Review tools\n\n{text}\n")) == count


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("| M01.a Open | `[ ]` | |", "open-rows"),
        ("| M01.a Stuck | `[!]` | |", "open-rows"),
        ("| M01.a Old | `[-]` | dropped |", "no-successor"),
        ("| M01.a Typo | done | |", "malformed-row"),
        ("| M01.a Claimed | `[+]` | Check: `false` |", "check-failed"),
        ("| M01.a Claimed | `[+]` | Check: `no-such-program` |", "check-failed"),
        ("| M01.a Claimed | `[+]` | Check: `date +%N >> cart.txt` |", "check-failed"),
        ("| M01.a Claimed | `[+]` | Sign-off: looks right |", "unproven-row"),
    ],
)
def test_rows_that_keep_it_open(repo, project, row, code):
    repo.write(STATUS, repo.read(STATUS) + row + "\n")
    assert refusal(close, project, "M01", reviewed=True) == code
    assert RECORD not in repo.files() and not project.evidence("M01").all("review")


@pytest.mark.parametrize(
    "line",
    [
        "**Check.** `true`, `test -f ok`",
        "Checks:\n\n- `true`\n- `test -f ok`",
        "**Acceptance.** Quick. Check: `test -f ok`",
    ],
)
def test_acceptance_checks_run(repo, project, line):
    in_spec(repo, line)
    assert refusal(close, project, reviewed=True) == "check-failed"
    repo.write("ok", "")
    assert "test -f ok" in [run.command for run in close(project, reviewed=True).runs]


def test_moments_and_unreadable_checks(repo, project):
    repo.write(
        "onward/config.toml",
        '[[check]]\ncommand = "test -f ok"\nmoment = "milestone"\n[[check]]\ncommand = "false"\nmoment = "ci"\n',
    )
    assert refusal(close, project, reviewed=True) == "check-failed"
    repo.write("ok", "")
    in_spec(repo, "**Check.** make all")
    assert refusal(close, project, reviewed=True) == "unreadable-clause"
    repo.replace(SPECS, "make all", "`true`")
    assert close(project, reviewed=True).outcome == "completed"


def test_sign_off_and_independent_review(repo, project):
    in_spec(repo, "**Sign-off.** It looks right.\n\n**Review.** independent")
    assert refusal(review, project) == "not-independent"
    assert repo.json("milestone", "review", "--clean", env={"ONWARD_ACTOR": "Robin"})["gate"] == "passed"
    assert refusal(close, project) == "needs-sign-off"
    repo.replace(SPECS, "**Sign-off.** It looks right.", "")
    assert refusal(close, project) == "needs-sign-off"
    assert [(item.kind, item.subject) for item in inbox(project)] == [("sign-off", "M01")]
    approve(project, "M01", confirm=agree)
    close(project)
    said = envelope(repo.read(RECORD))["Verification"]
    assert "Reviewed by Robin, independently" in said and "Signed off by Tester" in said
    assert inbox(project) == []


def test_an_amendment_holds_up_its_parent(repo, project):
    child = f"## M01-01 - Tax\n\nParent: M01\n\n{HEADER}| Tax | `[+]` | Check: `true` |\n"
    repo.write("onward/memory-bank/amend-M01-01.md", child)
    repo.write("onward/memory-bank/option-M01-02.md", "## M01-02 - Coupons\n\nParent: M01\n")
    assert refusal(close, project, "M01", reviewed=True) == "open-child"
    said = envelope(repo.read(close(project, "M01-01", reviewed=True).record))
    assert said["Source specification"] == said["Source status"] == "memory-bank/amend-M01-01.md"
    assert close(project, "M01", reviewed=True).downstream == ["M01-02"]
    said = envelope(repo.read(close(project, "M01-02", cancelled=True, reason="No").record))
    assert (said["Review"], said["Review iterations"]) == ("not applicable", "0")
    assert project.status().problems == []


def test_superseded_and_legacy(repo, project):
    new_milestone(project, "Better", after=["M01"])
    project.add("Left", milestone="M01")
    repo.rows("| Old | `[+]` | |", milestone="L01")
    assert refusal(close, project, "M01", superseded_by="M02") == "usage"
    close(project, "M01", superseded_by="M02", reason="A better way", reviewed=True)
    said = envelope(repo.read(RECORD))
    assert (said["Outcome"], said["Successor"]) == ("superseded", "M02") and "A better way" in said[
        "Disposition"
    ]
    assert [task.state for task in project.list(milestone="M01")] == ["completed", "cancelled"]
    assert project.status().milestones[0].waiting
    assert refusal(close, project, "L01", reviewed=True) == "no-check"
    said = envelope(repo.read(close(project, "L01", legacy=True, reason="Shipped in 2020").record))
    assert (said["Review"], said["Review iterations"], said["Legacy closure"]) == (
        "legacy",
        "not recorded",
        "Shipped in 2020",
    )


def test_legacy_is_no_way_round_a_review(project):
    assert refusal(close, project, legacy=True, reason="Quicker") == "not-legacy"


def test_line_ends_and_fences_survive(repo, project):
    for path in (SPECS, STATUS):
        text = repo.read(path) + ("\n````\n```\n## x\n````\n" if path == STATUS else "")
        repo.write(path, "\ufeff" + text.replace("\n", "\r\n"))
    review(project)
    status = repo.read(STATUS)
    close(project)
    envelope(repo.read(RECORD))
    assert status[1:] in repo.read(RECORD) and repo.read(SPECS).startswith("\ufeff")
    assert "\n" not in repo.read(SPECS).replace("\r\n", "") + status.replace("\r\n", "")


@pytest.mark.parametrize("survived", range(6))
def test_a_crash_leaves_all_or_nothing(repo, project, survived):
    review(project)
    if not (child := os.fork()):
        replace, count = os.replace, iter(range(99))
        os.replace = lambda *names: os._exit(0) if next(count) == survived else replace(*names)
        try:
            close(onward.open(repo.root))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert project.status().problems == []
    files = repo.files()
    marks = {RECORD in files, INDEX in files, STATUS not in files, "M01" not in repo.read(SPECS)}
    assert marks == {survived > 0}


def test_a_real_bank(bare, corpus):
    bare.copy_in(corpus / "tabilet/OpenUdon-uws")
    bare.write("tabilet/memory-bank/tech-stack.md", "# Stack\n\nSee [M02](status-M02.md).\n")
    project, before = onward.open(bare.root), bare.files()
    task = project.edit(project.next().task.id, checks=["true"])
    bare.commit()
    project.done(task.id)
    close(project, reviewed=True)
    said = envelope(bare.read("tabilet/docs/history/status-M02.md"))
    assert (
        said["Source specification"]
        == "tabilet/memory-bank/milestone.md#m02---published-markdown-immutability-guard"
    )
    assert (said["Review iterations"], said["Worktree"]) == ("1", "includes uncommitted changes")
    specs, index = "tabilet/memory-bank/milestone.md", "tabilet/docs/history/index.md"
    old = before[specs].decode()
    assert old[old.index("## M02") : old.index("## Candidate")] in bare.read(
        "tabilet/docs/history/status-M02.md"
    )
    assert bare.read(specs).endswith(old[old.index("## Candidate") :])
    assert bare.read(specs).count("](../docs/history/index.md)") == 1
    assert bare.read(index).startswith(before[index].decode()) and "[M02](status-M02.md)" in bare.read(index)
    assert "(../docs/history/status-M02.md)" in bare.read("tabilet/memory-bank/tech-stack.md")
    assert (project.status().retired, project.status().problems) == (2, [])


def test_closing_names_the_waivers_that_it_leaves(repo):
    task = repo.add("One", "--check", "true")
    repo.text("done", task)
    onward.open(repo.root).record(task, {"event": "waiver", "reason": "A test was renamed"})
    assert f"in `onward inbox`: {task}" in repo.text("milestone", "close", "--reviewed")


def test_a_blocking_finding_reaches_the_next_context(repo, project):
    review(project, "M01", ["P2: the total ignores tax", "P3: a typo"])
    said = repo.text("brief")
    assert "P2: the total ignores tax" in said and "typo" not in said
    assert repo.text("milestone", "review").endswith("Next: onward milestone review M01 --clean\n")
    repo.write("cart.txt", "2\n")
    review(project, "M01")
    assert "tax" not in repo.text("brief")


def test_an_outdated_check_of_a_task_shows_the_way_out(repo, project):
    repo.git("mv", "cart.txt", "basket.txt")
    assert "onward verify replace" in repo.refused("milestone", "close", "--reviewed")["fix"]
    repo.text("verify", "replace", "test -f cart.txt", "test -f basket.txt", "--reason", "Renamed")
    assert close(project, reviewed=True).outcome == "completed"
