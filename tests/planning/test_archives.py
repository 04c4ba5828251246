import pytest

import onward
from onward.base.errors import OnwardError
from onward.plan.topology import is_source, survey_of
from onward.project import archives, evolution

DOSSIER = "onward/docs/archive-C01.md"
RULE = "|---|---|\n"


def test_the_survey_counts_only_the_products_own_source(bare):
    bare.write("src/app/billing/a.py", "x" * 200_000)
    bare.write("node_modules/big.js", "x" * 900_000)
    assert not bare.json("archive", "survey")["needs_archives"]
    sizes = {
        "src/app/billing/a.py": 200_000,
        "src/app/mail/b.go": 190_000,
        "src/app/main.py": 30_000,
        "x.py": 9,
    }
    survey = survey_of(sizes)
    assert survey.needs_archives
    assert [each.path for each in survey.contexts] == ["src/app/billing/**", "src/app/mail/**", "src/app/*.*"]
    assert not any(map(is_source, ["tests/a.py", "a_test.go", "web/a.spec.ts", "README.md"]))


def test_a_dossier_from_scaffold_to_successor(repo):
    project = onward.open(repo.root)

    def states():
        return [
            (each.state, [problem.rule for problem in each.problems]) for each in archives.archives(project)
        ]

    repo.write("billing/tax.py", "RATE = 1\n")
    with pytest.raises(OnwardError, match="uncommitted"):
        archives.new_archive(project, "Billing", ["billing/**"])
    commit = repo.commit()
    repo.text("archive", "new", "Billing", "--path", "billing/**")
    assert states() == [("draft", ["no-evidence"])]
    repo.replace(DOSSIER, RULE, RULE + "| One rate | `RATE` in `billing/tax.py:1`, `billing/gone.py` |\n")
    assert "billing/gone.py is not in the baseline" in repo.refused("archive", "freeze", "C01")["message"]
    repo.replace(DOSSIER, "`billing/gone.py`", "[it](../../billing/tax.py#L1)")
    repo.text("archive", "freeze", "c01")
    assert "System Shape" not in repo.read(DOSSIER)
    assert f"| Billing | {commit} | verified | none |" in repo.read("onward/memory-bank/architecture.md")
    repo.write("mail/send.py", "")
    repo.write(DOSSIER, repo.read(DOSSIER).replace("\n", "\r\n"))
    assert states() == [("frozen", [])]
    repo.write("billing/tax.py", "RATE = 2\n")
    repo.commit()
    drift = repo.run("archive", "check")
    assert drift.returncode == 1 and "billing/tax.py" in drift.stdout and "--supersedes C01" in drift.stdout
    successor = archives.new_archive(project, supersedes="C01")
    repo.replace(successor.path, RULE, RULE + "| Two | `billing/tax.py` |\n")
    archives.freeze_archive(project, "C02")
    repo.replace(DOSSIER, "One rate", "No rate")
    assert states() == [("superseded", ["frozen-edited"]), ("frozen", [])]


def test_snapshots_are_numbered_and_frozen(repo):
    project = onward.open(repo.root)
    repo.write("onward/evolution/prompt-v9.md", "# Prompt - v9\n\nOld\n")
    repo.write("onward/evolution/result-v9.md", "# Result - v9\n\nOld\n")
    assert evolution.new_snapshot(project, prompt="Go public").number == 10
    with pytest.raises(OnwardError, match="says nothing"):
        evolution.freeze_snapshot(project)
    repo.write("onward/evolution/result-v10.md", "# Result - v10\n\nPublic\n")
    assert [each["state"] for each in repo.json("evolution", "freeze")["snapshots"]] == ["frozen", "frozen"]
    repo.replace("onward/evolution/prompt-v10.md", "public", "private")
    assert repo.run("evolution").returncode == 1


def test_a_successor_settles_a_baseline_that_a_squash_dropped(repo):
    repo.write("billing/tax.py", "RATE = 1\n")
    repo.commit()
    lost = f"**Baseline.** {'a' * 40}\n\n**Coverage.** verified\n\n**Paths.** `billing/**`\n"
    repo.write(DOSSIER, f"# Archive C01\n\n**Context.** Billing\n\n{lost}")
    assert "--supersedes C01" in repo.run("archive", "check").stdout
    project = onward.open(repo.root)
    repo.replace(
        archives.new_archive(project, supersedes="C01").path, RULE, RULE + "| One | `billing/tax.py` |\n"
    )
    archives.freeze_archive(project, "C02")
    repo.text("archive", "check")
