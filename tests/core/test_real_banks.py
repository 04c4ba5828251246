from collections import Counter

import pytest


def counts(repo):
    return Counter(
        (task["milestone"], task["state"], task["retired"]) for task in repo.json("list", "--all")["tasks"]
    )


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("tabilet/OpenUdon-openudon", {("status", "completed", False): 40}),
        ("tabilet/OpenUdon-uws", {("M02", "pending", False): 1, ("M01", "completed", True): 2}),
        ("tabilet-records/OpenUdon-uws", {("C06", "completed", True): 1}),
        ("tabilet-records/OpenUdon-openudon", {("M87", "pending", False): 6, ("M02", "completed", True): 6}),
        ("tabilet-records/OpenUdon-browsertools", {("M05", "completed", True): 4}),
    ],
)
def test_counts(bare, corpus, folder, expected):
    bare.copy_in(corpus / folder)
    if "records" in folder:
        bare.write("tabilet/memory-bank/milestone.md", "# Milestones\n")
    before = bare.files()
    assert counts(bare) == expected
    assert [problem for problem in bare.json("status")["problems"] if problem["severity"] == "error"] == []
    assert len(bare.text("brief")) <= 4000
    assert bare.files() == before


def test_prose_dependencies_are_read_or_reported(bare, corpus):
    bare.copy_in(corpus / "tabilet-records/OpenUdon-openudon")
    bare.write("tabilet/memory-bank/milestone.md", "# Milestones\n")
    listed = bare.json("list")
    after = [[name[-1] for name in task["after"]] for task in listed["tasks"]]
    assert after == [[], ["1"], ["1", "2"], ["1"], ["1"], ["1", "2", "3", "4", "5"]]
    assert [problem["line"] for problem in listed["problems"]] == [
        listed["tasks"][at]["line"] for at in (3, 5)
    ]


@pytest.mark.parametrize("folder", ["tabilet", ""])
def test_the_loop_on_a_real_bank(bare, corpus, folder):
    bare.copy_in(corpus / "tabilet/OpenUdon-uws")
    if not folder:
        for name in ("memory-bank", "docs"):
            (bare.root / "tabilet" / name).rename(bare.root / name)
    bare.text("init", "--check", "test -f guard.txt")
    bare.commit()
    brief = bare.text("brief")
    assert len(brief) <= 4000 and "Freeze published Markdown" in brief and "The focused test proves" in brief
    task = bare.json("start")["task"]["id"]
    assert bare.refused("done")["code"] == "check-failed"
    bare.write("guard.txt", "")
    assert bare.json("done")["task"]["proof"] == "proven"
    prefix = f"{folder}/".lstrip("/")
    assert bare.git("diff", "--numstat") == f"1\t1\t{prefix}memory-bank/status-M02.md"
    untracked = bare.git("ls-files", "--others", "--exclude-standard").split()
    assert sorted(untracked) == sorted(["guard.txt", f"{prefix}evidence/{task}.jsonl"])


def test_the_oldest_layout_takes_new_work(bare, corpus):
    bare.copy_in(corpus / "tabilet/OpenUdon-openudon")
    bare.replace("memory-bank/status.md", "- [x] Memory bank scaffold", "- [ ] Memory bank scaffold")
    bare.text("init", "--check", "true")
    added = bare.add("New work")
    assert bare.json("done", added)["next"]["title"] == "Memory bank scaffold created."
    bare.text("start")
    bare.text("done")
    assert (
        bare.read("memory-bank/status.md")
        == (corpus / "tabilet/OpenUdon-openudon/memory-bank/status.md").read_text()
    )
    assert bare.json("status")["proof"] == {"proven": 2, "waived": 0, "claimed": 39}
