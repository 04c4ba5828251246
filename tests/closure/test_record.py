"""Retired records, held to each rule that Tabilet's runner has for them, and what retiring leaves behind."""

import datetime
import re

import pytest
from other_tools import beads, issue, run

import onward
from onward.bank.retirement import without_milestone
from onward.base.markdown import Document

REQUIRED = [
    *("Milestone", "Outcome", "Retired", "Source status", "Source specification", "Evidence", "Worktree"),
    *("Review", "Review iterations", "Verification", "Consolidated into"),
]
SHAPE = (
    r"# Retired milestone (?P<id>\S+) - .+\n\n(?P<fields>(?:\*\*.+\n\n)+)"
    r"## Milestone specification\n\n(`{3,})markdown\n(?P<spec>(?s:.*?))\n\3\n\n"
    r"## Status record\n\n(`{3,})markdown\n(?P<status>(?s:.*?))\n\5\n"
)


def assert_valid(file, text, index):
    record = re.fullmatch(SHAPE, text)
    pairs = re.findall(r"(?m)^\*\*(.+?)\.\*\* (\S.*)$", record["fields"])
    said, name = dict(pairs), record["id"]
    assert list(said)[:11] == REQUIRED and len(said) == len(pairs)
    assert record[3] not in record["spec"] and record[5] not in record["status"]
    assert file == f"status-{name}.md" and said["Milestone"] == name
    assert said["Source status"].removeprefix("tabilet/") == f"memory-bank/{file}"
    assert re.fullmatch(r"(tabilet/)?memory-bank/milestone\.md#[\w-]+", said["Source specification"])
    assert re.fullmatch("[0-9a-f]{40}|unversioned", said["Evidence"])
    assert (said["Evidence"] == "unversioned") == (said["Worktree"] == "unversioned")
    assert said["Worktree"] in ("clean", "includes uncommitted changes", "unversioned")
    outcome, is_legacy = said["Outcome"], said["Review"] == "legacy"
    assert outcome in (("completed",) if is_legacy else ("completed", "cancelled", "superseded"))
    review = f"{said['Review']} {said['Review iterations']}"
    assert re.fullmatch("passed ([1-9]|10)|legacy not recorded", review)
    optional = [label in said for label in ("Disposition", "Successor", "Legacy closure")]
    assert optional == [outcome != "completed", outcome == "superseded", is_legacy]
    (heading,) = (each for each in Document(record["spec"]).headings if each.level == 2)
    assert heading.title.startswith(f"{name} ")
    markers = re.findall(r"(?m)^\|.*?\| `\[(.)\]` \|", record["status"])
    assert markers and set(markers) <= set("+X-")
    date = datetime.date.fromisoformat(said["Retired"])
    (row,) = re.findall(rf"(?m)^\| {name} \| {outcome} \| {date} \| \[{name}\]\({file}\) \|(.*)\|$", index)
    assert "|" not in row.replace("\\|", "")


def test_every_kind_of_ending_writes_a_valid_record(repo):
    project = onward.open(repo.root)
    for title in ("Done | well", "Dropped", "Replaced", "Heir"):
        project.new_milestone(title)
    project.done(project.add("Total ```", checks=["true"], milestone="M01").id)
    project.add("Never", milestone="M02")
    repo.replace("onward/memory-bank/milestone.md", "# Milestones\n", "# Milestones\n\nOrder: M01 -> M04\n")
    project.close_milestone("M01", reviewed=True)
    repo.commit()
    project.close_milestone("M02", cancelled=True, reason="Not wanted", reviewed=True)
    project.close_milestone("M03", superseded_by="M04", reason="Merged", reviewed=True)
    beads(repo, issue("x-1", "closed"), issue("x-2", "cancelled"))
    run(repo, "beads")

    records = sorted(repo.root.glob("onward/docs/history/status-*.md"))
    assert len(records) == 4
    for path in records:
        assert_valid(path.name, path.read_text(), repo.read("onward/docs/history/index.md"))
    active = repo.read("onward/memory-bank/milestone.md")
    assert set(re.findall(r"\b[MI]0\d\b", active)) == {"M04"} and active.count("/history/index.md)") == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Execution order: `M02`.", "Execution order: none."),
        ("**Order.** M01, M02,\nthen M03. Be kind.", "**Order.** M01, M03. Be kind."),
        ("- Status order: `M02 -> M03 -> C01?`\r", "- Status order: `M03 -> C01?`\r"),
        ("Current milestone: [M02](status-M02.md)", "Current milestone: none"),
        ("Order: M02 comes after the audit.", None),
        ("Order: M01 and M02-01", None),
        ("Depends on: M02", None),
        ("```\nOrder: M02\n```", None),
    ],
)
def test_a_retired_milestone_leaves_the_lists_of_what_is_to_be_done(before, after):
    text = without_milestone(Document(f"# Milestones\n\n{before}\n\n## M02 - Old\n"), "M02")
    assert f"\n{after or before}\n" in text
