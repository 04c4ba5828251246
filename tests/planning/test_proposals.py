import json
import os
import random
import subprocess

import pytest

import onward
from onward.base import change
from onward.base.errors import OnwardError
from onward.plan.proposal import CandidatePlan, MilestonePlan, Proposal, StagePlan, TaskPlan
from onward.plan.proposal_file import parse_proposal
from onward.project import archetypes, inputs, planning

PLAN = """\
stages:
  - {name: First, intent: Lend}
milestones:
  - title: Loans
    name: loans
    lane: b
    acceptance: Books are lent.
    checks: [make e2e]
    stage: First
    tasks:
      - title: Lend
        name: lend
        checks: ["true"]
        produces: [loans.py]
        tier: small
      - title: Return
        checks: true
        consumes: loans.py
        brief: |
          Two lines,
          kept apart.
  - title: Mail
    after: loans
    acceptance: no
    tasks: [Send]
candidates:
  - {direction: Fines, why: No policy, trigger: Asked for}
"""
INDEX = "onward/memory-bank/milestone.md"


def apply(repo, text):
    return planning.apply(onward.open(repo.root), parse_proposal(text))


def problems(repo, text):
    before = repo.files()
    with pytest.raises(OnwardError) as caught:
        apply(repo, text)
    assert repo.files() == before
    return [(each.line, each.rule) for each in caught.value.details["problems"]]


def test_show_prints_the_diff_that_apply_writes(repo, tmp_path):
    (plan := tmp_path / "plan.yaml").write_text(PLAN)
    before = repo.files()
    shown = repo.json("plan", "show", plan)
    assert repo.files() == before
    applied = repo.json("plan", "apply", plan)
    assert (applied["milestones"], applied["tasks"]) == (["B01", "M01"], shown["tasks"])
    lend, giving_back, send = map(onward.open(repo.root).task, applied["tasks"])
    assert giving_back.after == [lend.id] and giving_back.checks == ["true"] and lend.says("tier") == "small"
    assert "Two lines,\nkept apart." in repo.read(f"onward/tasks/{giving_back.id}.md")
    assert "B01 is not closed" in repo.refused("start", send.id)["message"]
    assert repo.refused("plan", "apply", plan)["message"].count("planned already") == 2
    subprocess.run(["git", "apply", "-R"], cwd=repo.root, input=shown["diff"].encode(), check=True)
    assert repo.files() == before


@pytest.mark.parametrize("edited", ["plan.yaml", INDEX])
def test_apply_refuses_what_was_not_shown(repo, edited):
    project = onward.open(repo.root)
    repo.write("plan.yaml", PLAN)
    planning.show_file(project, "plan.yaml")
    repo.write(edited, repo.read(edited).replace("Send", "Post").replace("priority", "some"))
    before = repo.files()
    with pytest.raises(OnwardError, match="changed since it was shown"):
        planning.apply_file(project, "plan.yaml")
    assert repo.files() == before
    planning.show_file(project, "plan.yaml")
    assert len(planning.apply_file(project, "plan.yaml").tasks) == 3


def test_every_problem_comes_at_once_with_its_line(repo):
    repo.rows("| M01.1 Old | `[+]` | |", "| M01.2 Open | `[ ]` | |")
    text = """\
milestones:
  - title: New
    acceptence: typo
    tasks:
      - {title: A, name: a, after: b}
      - {title: B, name: b, after: a}
      - {title: C, name: a, after: nowhere}
      - {title: D, consumes: absent.py}
      - {title: E, state: completed}
      - title: Fix bug #12
      - {title: F, id: M01.9}
  - {id: M01, title: Something else}
  - {title: G, stage: STG-09}
changes:
  - {id: M01.1, title: Rewritten}
documents:
  - {path: ../../etc/passwd, text: x}
"""
    assert problems(repo, text) == [
        (3, "unknown-key"),
        (6, "dependency-cycle"),
        (7, "reused-name"),
        (7, "missing-dependency"),
        (8, "missing-input"),
        (9, "bad-value"),
        (10, "bad-syntax"),
        (11, "reused-id"),
        (12, "reused-id"),
        (13, "unknown-stage"),
        (15, "finished-work"),
        (17, "bad-document"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "- a list",
        "milestones: [{title: a: b}]",
        "milestones: [{title: A, title: B}]",
        '{"milestones": [], "milestones": []}',
        '{"milestones": [{"title": {"a": 1}}]}',
        "a: &a [x]\nmilestones: *a",
        "[" * 100_000,
        '{"a":' * 100_000,
        "stages: []\n---\nstages: []",
        'milestones: [{title: A, tasks: [{title: B, checks: "one\\ntwo"}]}]',
        "changes: [{title: No ID}]",
        "candidates: [{direction: Absent, drop: true}]",
    ],
    ids=lambda text: text[:30],
)
def test_malformed_proposals_are_refused(repo, text):
    assert problems(repo, text)


def test_a_cycle_through_the_existing_plan_is_refused(repo):
    apply(repo, PLAN)
    assert problems(repo, "milestones: [{id: B01, after: M01}]") == [(1, "dependency-cycle")]
    assert problems(repo, "milestones: [{id: B01, tasks: [{title: X, after: M01}]}]") == [
        (1, "dependency-cycle")
    ]


def test_warnings_for_no_check_and_for_scopes_that_meet_out_of_order(repo):
    text = """\
milestones:
  - title: Work
    acceptance: Done
    tasks:
      - {title: A, name: a, checks: x, scope: "src/**"}
      - {title: B, name: b, checks: x, scope: src/b.py, after: a}
      - {title: C, checks: x, scope: src/b.py, after: b}
      - {title: D, checks: x, scope: src/d.py}
      - {title: E, scope: "docs/*.md"}
      - {title: F, checks: x, scope: "docs/*.png"}
"""
    assert sorted((each.line, each.rule) for each in apply(repo, text).warnings) == [
        (8, "scope-overlap"),
        (9, "no-check"),
    ]


def test_forms_of_one_proposal_read_alike():
    import yaml

    def shape(text):
        found = parse_proposal(text)
        assert not found.unread
        return [[task._replace(line=0) for task in each.tasks] for each in found.milestones]

    forms = [
        f"```yaml\n{PLAN}```\n",
        "\ufeff" + PLAN.replace("\n", "\r\n"),
        "---\n# A title\n" + PLAN.replace("title:", "Title:").replace("checks:", "check:") + "\n\n",
        json.dumps(yaml.safe_load(PLAN), indent="\t"),
    ]
    assert all(shape(form) == shape(PLAN) for form in forms)


def test_text_cannot_forge_structure(repo):
    pieces = [
        "\n## M77 - Forged\n",
        "\n**Depends on.** M77\n",
        "Depends on: M77",
        "| M01.9 X | `[ ]` | |",
        "\n",
        "```",
        "~~~",
    ]
    pieces += [
        "; Check: `evil`",
        "`",
        "\\",
        "|",
        "M77",
        "State",
        "# ",
        "\u2028",
        "\r",
        "<!--",
        "- ",
        "**Check.** `evil`",
        "---",
    ]
    chance = random.Random(6)

    def text():
        return "".join(chance.choices(pieces, k=chance.randint(1, 3))) + chance.choice(["", "x"])

    def title():
        return found if (found := text()).strip() else title()

    def task():
        return TaskPlan(title(), note=text(), source=text(), tier=text(), state="blocked", reason=text())

    plans = [
        MilestonePlan(
            title(),
            lane="ABC",
            goal=text(),
            scope=[text(), text()],
            details=text(),
            source=text(),
            tasks=[task(), task()],
        )
        for _ in range(200)
    ]
    directions = list(
        {" ".join(each.lower().split()): each for each in [title() for _ in range(80)]}.values()
    )
    candidates = [CandidatePlan(each, text(), text()) for each in directions]
    stages = [StagePlan(f"{title()}{number}", intent=title()) for number in range(30)]
    project = onward.open(repo.root)
    planned = planning.apply(project, Proposal(plans, candidates=candidates, stages=stages))
    plan = project.plan()
    assert plan.problems() == [] and plan.milestone_ids() == set(planned.milestones)
    assert all(
        not each.after and each.fields.keys() <= {"goal", "scope", "source"} for each in plan.milestones()
    )
    assert [each.id for each in plan.tasks()] == planned.tasks
    assert all(each.clauses.keys() <= {"note", "source", "tier", "blocked"} for each in plan.tasks())
    assert (len(plan.outlook("candidates")), len(plan.outlook("stages"))) == (len(candidates), 30)


def test_changes_touch_only_what_they_name(repo):
    lend, giving_back, send = apply(repo, PLAN).tasks
    repo.write(INDEX, repo.read(INDEX).replace("\n", "\r\n"))
    apply(
        repo,
        f"""\
milestones:
  - {{id: M01, after: [], goal: Tell members, tasks: [{{title: Text them, name: text}}]}}
changes:
  - {{id: {lend}, checks: [make lend]}}
  - {{id: {send}, state: historical, successor: text}}
""",
    )
    project = onward.open(repo.root)
    assert project.task(lend).notes == "Check: `make lend`; Produces: `loans.py`; Tier: small"
    assert project.task(giving_back).after == [lend] and project.task(send).state == "historical"
    mail = project.plan().milestone("M01")
    assert (mail.after, mail.fields) == ([], {"goal": "Tell members", "acceptance": "no"})
    assert "\n" not in repo.read(INDEX).replace("\r\n", "")


def test_document_edits_keep_the_old_wording_in_the_journal(repo):
    repo.write(
        path := "onward/memory-bank/product.md", "# Product\n\n## Users\n\nChildren\n\n## Price\n\nFree\n"
    )
    apply(
        repo,
        "documents:\n- {path: product.md, section: users, text: Adults, reason: Survey}\n"
        "- {path: product.md, old: Free, text: Paid}",
    )
    assert repo.read(path) == "# Product\n\n## Users\n\nAdults\n\n## Price\n\nPaid\n"
    assert all(
        word in repo.read("onward/docs/history/knowledge.md") for word in ("Children", "Survey", "Free")
    )
    assert problems(repo, 'documents: [{path: product.md, section: Users, text: "## Price"}]') == [
        (1, "bad-document")
    ]


def test_a_crash_leaves_the_old_plan_or_the_new(repo, monkeypatch):
    real, calls = change._apply, []

    def dying(location, staged):
        if len(calls) == 2:
            raise KeyboardInterrupt
        calls.append(real(location, staged))

    monkeypatch.setattr(change, "_apply", dying)
    with pytest.raises(KeyboardInterrupt):
        apply(repo, PLAN)
    status = repo.json("status")
    assert (status["states"]["pending"], status["problems"]) == (3, [])


def test_ids_avoid_branches_worktrees_and_deleted_files(repo, tmp_path):
    project = onward.open(repo.root)
    repo.git("switch", "-qc", "side")
    path = repo.rows(milestone="M04")
    repo.commit()
    os.remove(repo.root / path)
    repo.commit()
    repo.git("switch", "-q", "main")
    assert project.add("First").milestone == "M05"
    repo.git("worktree", "add", "-q", tmp_path / "other", "side")
    (tmp_path / "other/onward/memory-bank/status-M07.md").write_text("")
    assert planning.new_milestone(project, "Next").id == "M08"
    assert problems(repo, "milestones: [{id: M04, title: Again}]") == [(1, "reused-id")]
    repo.rows(milestone="M99")
    with pytest.raises(OnwardError, match="lane M has used all") as caught:
        planning.new_milestone(project, "Too many")
    assert "new lane letter" in caught.value.fix
    assert planning.new_milestone(project, "Spills", lane="MN").id == "N01"


def test_imported_work_arrives_as_claimed(repo):
    tasks = [
        TaskPlan("Done", state="completed", source="bd-1"),
        TaskPlan("Stuck", state="blocked", reason="Vendor"),
    ]
    project = onward.open(repo.root)
    done, stuck = map(
        project.task, planning.apply(project, Proposal([MilestonePlan("Old", tasks=tasks)])).tasks
    )
    assert (done.proof, done.says("source"), stuck.says("blocked")) == ("claimed", "bd-1", "Vendor")


def test_findings_go_where_their_severity_and_owner_say(repo):
    repo.rows("| M01.1 Open | `[ ]` | |")
    repo.write(
        "onward/docs/history/status-B01.md", "# Retired milestone B01 - Old\n\n**Outcome.** completed\n"
    )
    common = "source: Audit, evidence: a.py line 3, source_severity: high"
    planned = apply(
        repo,
        f"""findings:
  - {{title: Joins, severity: P1, disposition: confirmed, milestone: M01, {common}}}
  - {{title: Remedied, severity: p2, disposition: partial, milestone: B01, {common}}}
  - {{title: Optional, severity: P3, disposition: confirmed, {common}}}
  - {{title: Wrong, disposition: unsupported, {common}}}""",
    )
    plan = onward.open(repo.root).plan()
    assert [(plan.task(name).milestone, plan.task(name).title) for name in planned.tasks] == [
        ("M01", "Joins"),
        ("B02", "Remedied"),
    ]
    assert (
        plan.task(planned.tasks[0]).says("note")
        == "P1 here, high in the review, confirmed. Evidence: a.py line 3"
    )
    assert plan.milestone("B02").fields["lineage"] == "B01"
    assert [each["direction"] for each in plan.outlook("candidates")] == ["Optional"]
    assert (
        problems(repo, "findings: [{title: Bare, source: Audit, disposition: confirmed}]")
        == [(1, "bad-finding")] * 2
    )


def test_a_p1_remedy_goes_before_other_work(repo):
    apply(repo, PLAN)
    finding = "findings: [{title: Leak, source: Audit, severity: P1, disposition: confirmed, evidence: Seen}]"
    apply(repo, finding)
    assert [each.id for each in onward.open(repo.root).plan().milestones()] == ["M02", "B01", "M01"]


def test_short_forms(repo):
    repo.text("candidate", "add", "Offline mode", "--reason", "No demand")
    assert repo.json("candidate", "promote", "offline")["milestone"]["title"] == "Offline mode"
    assert repo.refused("candidate", "drop", "offline")["code"] == "unknown-candidate"
    apply(repo, "stages: [{name: One, intent: First}]")
    repo.text("stage", "add", "Two", "--intent", "Second")
    assert repo.refused("stage", "withdraw", "STG-01")["message"] == "STG-01 is current"
    assert [each["current"] for each in repo.json("stage", "enter", "stg-02")["stages"]] == [0, 1]


@pytest.mark.parametrize("user", [False, True])
def test_an_archetype_gives_the_same_plan_again(repo, user):
    project = onward.open(repo.root)
    apply(repo, PLAN)
    saved = archetypes.save_archetype(project, "lending", ["B01", "M01"], user=user)
    assert os.path.isabs(saved.path) == user
    again = apply(
        repo,
        archetypes.archetype_text(project, "lending").replace("Loans", "Loans 2").replace("Mail", "Mail 2"),
    )
    lend, giving_back, _ = map(project.task, again.tasks)
    assert again.milestones == ["M02", "M03"] and project.plan().milestone("M03").after == ["M02"]
    assert giving_back.after == [lend.id] and "make e2e" in project.plan().milestone("M02").fields["check"]
    assert repo.read(f"onward/tasks/{giving_back.id}.md").endswith("Return\n\nTwo lines,\nkept apart.\n")


def test_a_changed_input_brings_a_finished_task_back(repo):
    repo.write("schema/a.sql", "one")
    (name,) = apply(
        repo, 'milestones: [{title: A, tasks: [{title: Use, checks: "true", consumes: "schema/**"}]}]'
    ).tasks
    repo.commit()
    project = onward.open(repo.root)
    project.done(name)
    repo.write("other.txt", "unrelated")
    assert inputs.changed_inputs(project, project.task(name)) == []
    repo.write("schema/b.sql", "two")
    assert inputs.changed_inputs(project, project.task(name)) == ["schema/**"]


@pytest.mark.parametrize(
    ("check", "scope", "missing"),
    [
        ("pytest -q 'tests/test_new.py::test_one'", "src/**", "tests/test_new.py"),
        ("python -m unittest tests.test_new.Case", "src/**", "tests/test_new.py"),
        ("npx jest ./web/new.spec.ts", "src/**", "web/new.spec.ts"),
        ("pytest tests/test_new.py", "tests/**", None),
        ("pytest tests/test_old.py --junitxml test.xml", "src/**", None),
        ("pytest tests/test_earlier.py", "src/**", None),
        ("cd src && pytest test_new.py", "src/**", None),
    ],
)
def test_a_new_test_that_its_task_may_not_write_is_warned_about(repo, check, scope, missing):
    repo.write("tests/test_old.py", "")
    earlier = TaskPlan("Earlier", "earlier", checks=["true"], scope=["tests/test_e*.py"])
    task = TaskPlan("Lend", after=["earlier"], checks=[check], scope=[scope])
    proposal = Proposal([MilestonePlan("Loans", acceptance="Lent", tasks=[earlier, task])])
    warnings = planning.apply(onward.open(repo.root), proposal).warnings
    assert [each.message.split()[2] for each in warnings] == [f"{missing},"] * bool(missing)


def test_a_change_drops_no_text_that_it_does_not_replace(repo):
    repo.rows("| M01.1 Lend | `[!]` | Blocked: no key yet |")
    repo.write(INDEX, "# Milestones\n\n## M01 - Work\n\n**Scope and non-goals.** Loans. No fines.\n")
    apply(repo, "changes: [{id: M01.1, state: blocked, tier: small}]")
    assert "no key yet" in repo.task("M01.1")["notes"]
    with pytest.raises(OnwardError, match="Scope and non-goals"):
        apply(repo, "milestones: [{id: M01, scope: [Returns]}]")
