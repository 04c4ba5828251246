import os
from collections import Counter

import pytest

from onward.lint.rules import all_rules
from onward.lint.run import lint
from onward.project import Project, coding
from onward.project.remembering import remember


def rules(repo, **options):
    findings = lint(Project(repo.root), **options).findings
    assert all(each.fix and each.rule in all_rules() for each in findings)
    return sorted(each.rule for each in findings)


@pytest.fixture
def worked(repo):
    """One proven task, one open task and a note."""
    repo.write("cart.py", "def total():\n    return 1\n\ndef other():\n    pass\n")
    project = Project(repo.root)
    repo.first = project.add("First", checks=["true"]).id
    repo.second = project.add("Second", checks=["true"]).id
    project.start(repo.first)
    project.done(repo.first)
    remember(project, "Totals are in cents", cite=["cart.py::total"])
    repo.commit()
    return repo


def test_what_onward_writes_is_clean_even_after_closing(worked):
    assert rules(worked) == []
    worked.text("cancel", worked.second, "Not needed")
    worked.commit()
    worked.text("milestone", "review", "M01", "--clean")
    worked.text("milestone", "close", "M01")
    assert rules(worked) == []
    worked.commit()
    record = "onward/docs/history/status-M01.md"
    worked.replace(record, "First", "Best")
    assert rules(worked) == ["frozen-record"]
    start = worked.git("rev-parse", "HEAD")
    worked.commit()
    assert (rules(worked), rules(worked, since=start)) == ([], ["frozen-record"])
    worked.replace("onward/docs/history/index.md", "completed", "cancelled")
    assert rules(worked) == ["index-mismatch"]


def test_a_block_behind_its_source_is_reported(repo):
    repo.text("lint")
    repo.replace("AGENTS.md", "onward brief", "onward begin")
    assert "warning [stale-copy]" in repo.run("lint").stdout
    assert [each.rule for each in Project(repo.root).lint().findings] == ["stale-copy"]


def test_an_applied_plan_is_clean(repo, tmp_path):
    (plan := tmp_path / "plan.yaml").write_text(
        "stages: [{name: First, intent: Lend}]\n"
        "milestones:\n"
        "  - {title: Loans, name: loans, acceptance: Books are lent, stage: First, tasks: [Lend]}\n"
        "  - {title: Mail, after: loans, acceptance: Mail is sent, tasks: [Send]}\n"
        "candidates: [{direction: Fines, why: No policy, trigger: Asked for}]\n"
    )
    repo.text("plan", "apply", plan)
    assert rules(repo) == []


def test_rows_against_each_other(repo):
    repo.add("First")
    repo.rows(
        "| M01.a One | `[X]` | |",
        "| M01.b Two | `[ ]` | Depends on: M01.a |",
        "| M01.c Three | `[-]` | |",
        "| M01.d Four | `[-]` | Successor: M01.zz |",
        "| M01.e Five | `[-]` | Successor: M01.b |",
        "| M01.f Six | done | |",
        "| M01.g Seven | `[ ]` | TBD |",
    )
    repo.rows("| M02.a Stray | `[ ]` | See [the docs](x) and `{{ x }}` |", milestone="M02")
    assert rules(repo) == [
        "dead-dependency",
        "index-mismatch",
        "malformed-row",
        "missing-spec",
        "missing-successor",
        "missing-successor",
        "placeholder",
    ]


def test_rows_against_evidence(worked):
    status, evidence = "onward/memory-bank/status-M01.md", f"onward/evidence/{worked.first}.jsonl"
    changes = [
        (status, "`[ ]`", "`[+]`", []),
        (status, "`[+]`", "`[ ]`", ["evidence-mismatch"]),
        (status, worked.first, "M01.other", ["evidence-mismatch"]),
        (evidence, "Tester", "Someone", ["rewritten-log"]),
        (evidence, "}\n", "}\n{torn\n", ["bad-evidence"]),
        (evidence, "\n", "\r\n", []),
        ("cart.py", "return 1", "return 2", ["stale-note"]),
    ]
    for path, old, new, expected in changes:
        worked.replace(path, old, new)
        assert rules(worked) == expected, (path, new)
        worked.git("restore", ".")
    worked.text("start", worked.second)
    worked.replace(status, "`[~]`", "`[+]`")
    assert rules(worked) == ["evidence-mismatch"]
    worked.text("done", worked.second)
    assert rules(worked) == []


def test_the_journal_only_grows_and_verified_archives_are_frozen(repo):
    journal = "onward/docs/history/knowledge.md"
    repo.write(journal, "# Knowledge\n\n## One\n\nOld text\n")
    repo.write("onward/docs/archive-C01.md", "# Archive C01\n\n**Coverage.** verified\n")
    repo.write("onward/docs/archive-C02.md", "# Archive C02\n\n**Coverage.** partial\n")
    repo.commit()
    repo.write(journal, repo.read(journal) + "\n## Two\n")
    repo.replace("onward/docs/archive-C02.md", "partial", "verified")
    assert rules(repo) == []
    repo.replace(journal, "Old", "New")
    os.remove(repo.root / "onward/docs/archive-C01.md")
    assert rules(repo) == ["frozen-record", "rewritten-log"]


def test_impact_lists_the_notes_that_cite_a_change(worked):
    project = Project(worked.root)
    for target, count in (("cart.py", 1), ("total", 1), ("other", 0)):
        assert [note.cites for note in coding.impact(project, [target]).notes] == ["cart.py"] * count


@pytest.mark.parametrize("name", ["OpenUdon-uws", "OpenUdon-openudon"])
def test_real_banks_lack_only_the_files_that_the_corpus_leaves_out(bare, corpus, name):
    bare.copy_in(corpus / "tabilet" / name)
    assert {"missing-path"} <= set(rules(bare)) <= {"missing-path", "missing-target", "repeated-fact"}


def test_normal_work_on_a_real_bank_adds_no_finding(bare, corpus):
    bare.copy_in(corpus / "tabilet/OpenUdon-uws")
    bare.commit()
    before, project = rules(bare), Project(bare.root)
    project.init(checks=["true"])
    by_hand = project.add("Left to a teammate without Onward", milestone="M02", checks=["true"])
    bare.replace(by_hand.path, "without Onward | `[ ]`", "without Onward | `[+]`")
    while (task := project.next().task) and task.milestone == "M02":
        project.start(task.id)
        project.done(task.id)
    project.remember("Published files are frozen", sources=[by_hand.id])
    project.handoff("M02 is ready to close")
    assert project.task(by_hand.id).proof == "claimed" and rules(bare) == before
    bare.commit()
    project.close_milestone("M02", reviewed=True)
    assert not Counter(rules(bare)) - Counter(before)
