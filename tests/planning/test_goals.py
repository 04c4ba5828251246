import os
import pty
import subprocess

import pytest
from support import ONWARD

import onward
from onward.bank.goals import read_goal
from onward.base.errors import OnwardError
from onward.project import goals, reading

ACTIVE = "onward/memory-bank/goal.txt"
REQUEST = """\
# A comment
Follow onward/GOAL.md.

STATUS_ORDER:
M02 -> M03? -> M01
DOWNSTREAM_IMPACTS:
  M02 -> M01, M03
COMMIT_POLICY: task
EXTERNAL_MUTATIONS: origin
NOTIFY_EMAIL: nobody
PARALLELISM:
AUTHORIZATION_GRANTS:
  GLOBAL:
    - [+] grant_id: ship
      action: git.push
      executor: coordinator
      scope: {repository: app, remote: origin, ref: refs/heads/main, mode: fast-forward}
    - [ ] grant_id: root
      action: sudo
      executor: coordinator
      scope: {commands: [make install]}
  M01:
    - [X] grant_id: hold
      action: git.push

Completion condition: all are retired.
"""
PUSH = {"repository": ["app"], "remote": ["origin"], "ref": ["refs/heads/main"], "mode": ["fast-forward"]}


@pytest.fixture
def project(repo):
    for name in ("M01", "M02", "M03"):
        repo.rows(f"| {name}.1 Work | `[ ]` | Check: `true` |", milestone=name)
    return onward.open(repo.root)


def retire(repo, name):
    os.remove(repo.root / f"onward/memory-bank/status-{name}.md")
    record = (
        "**Outcome.** completed\n\n**Review.** passed\n\n## Status record\n\n```markdown\n# Status\n```\n"
    )
    repo.write(f"onward/docs/history/status-{name}.md", f"# Retired milestone {name}\n\n{record}")


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("STATUS_ORDER:\n", "Status order: ").replace(
            "M02 -> M03? -> M01", "m02 → m03?, `M01`"
        ),
        lambda text: text.replace("COMMIT_POLICY: task", "  commit_policy : Task  # a commit each"),
    ],
)
def test_requests_read_alike(form):
    goal, problems = read_goal(form(REQUEST), "goal")
    assert not problems
    assert goal[:-1] == (
        ["M02", "M03", "M01"],
        True,
        ["M03"],
        "task",
        {"M02": ["M01", "M03"]},
        ["origin"],
        3,
        "none",
        "all are retired.",
    )


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("COMMIT_POLICY", "COMIT_POLICY", "Did you mean COMMIT_POLICY"),
        ("POLICY: task", "POLICY: always", "cannot be always"),
        ("NOTIFY_EMAIL: nobody", "STATUS_PRIORITY: M01", "either"),
        ("M03? ->", "M02 ->", "twice"),
        ("M03? ->", "M09 ->", "no milestone M09"),
        ("refs/heads/main", '"refs/heads/*"', "wildcard"),
        ("fast-forward", "force", "rewrite"),
        pytest.param("nobody", "x" * 100_000, "at most", id="long"),
        ("remote: origin, ", "", "no remote"),
        ("[X] ", "", "no marker"),
        ("make install", "login --token=abc123def456ghi", "secret"),
        ("  M01:\n", "  GLOBAL:\n", "twice"),
    ],
)
def test_a_wrong_request_is_not_started(repo, project, old, new, said):
    repo.write("request.txt", REQUEST.replace(old, new))
    with pytest.raises(OnwardError, match=said):
        goals.start(project, file="request.txt")
    assert goals.active(project) is None


def test_next_follows_a_strict_order_to_its_end(repo, project):
    repo.text("goal", "start", "M02", "M03?", "M01", "--commit", "task")
    assert all(words in repo.text("brief") for words in ("Task M02.1", "commit policy: task"))
    project.block("M02.1", "Vendor")
    assert project.next().task is None
    project.unblock("M02.1")
    assert repo.text("done", "M02.1").endswith("Next: onward milestone review M02\n")
    assert (project.next().task, project.next().command) == (None, "onward milestone review M02")
    retire(repo, "M02")
    assert project.next().task.id == "M01.1"
    repo.replace(
        "onward/memory-bank/status-M03.md", "`[ ]` | Check: `true` |", "`[+]` | |\n| M03.2 More | `[ ]` | |"
    )
    assert project.next().task.id == "M03.2"
    retire(repo, "M03")
    retire(repo, "M01")
    assert project.next().command == "onward goal stop"


def test_a_priority_passes_over_what_is_stuck(project):
    goals.start(project, ["M03", "M02"], priority=True)
    assert [task.id for task in reading.ready_tasks(project, project.plan())] == ["M03.1", "M02.1"]
    project.block("M03.1", "Vendor")
    assert project.next().task.id == "M02.1"
    goals.stop(project)
    assert project.next().task.id == "M01.1"


def test_a_draft_puts_dependencies_first_and_steers_nothing(repo, project):
    project.edit("M01.1", after=["M03.1"])
    goal, problems = read_goal(repo.read(goals.suggest(project, commit="milestone")), "draft")
    assert (goal.order, goal.commit_policy, problems) == (["M03", "M01", "M02"], "milestone", [])
    assert project.next().task.id == "M02.1" and len(repo.read("onward/GOAL.md")) < 1500
    with pytest.raises(OnwardError, match="M01 waits for M03"):
        goals.start(project, ["M01", "M03"])


def test_a_goal_asks_for_the_tasks_of_an_empty_milestone(repo, project):
    repo.rows(milestone="M04")
    goals.start(project, ["M04", "M01"])
    assert "--milestone M04" in project.next().command


def test_an_unreadable_goal_offers_nothing(repo, project):
    repo.write(ACTIVE, "STATUS_ORDER: soon\n")
    assert project.next().task is None and project.next().problems[0].rule == "bad-goal"


def test_grants_count_only_as_a_person_approved_them(repo, project):
    def verdict(action="git.push", milestone="M02", scope=PUSH, **more):
        return goals.may(project, action, milestone, scope, **more).verdict

    repo.write(ACTIVE, REQUEST)
    assert (verdict(), verdict(milestone="M01"), verdict("git.commit", scope={})) == (
        "ask",
        "denied",
        "allowed",
    )
    assert repo.refused("goal", "approve", input="yes\n")["code"] == "needs-terminal"
    before, (person, terminal) = repo.files(), pty.openpty()
    os.write(person, b"yes\n")
    subprocess.run(
        [ONWARD, "goal", "approve"],
        cwd=repo.root,
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        check=True,
    )
    assert b"refs/heads/main" in os.read(person, 10_000) and repo.files() == before
    os.close(person), os.close(terminal)
    assert repo.text(
        "goal", "may", "git.push", *(f"{key}={value}" for key, (value,) in PUSH.items())
    ).startswith("allowed")
    assert verdict(milestone="M01") == "denied"
    assert (
        verdict(scope=PUSH | {"ref": ["refs/heads/other"]}) == verdict(scope={"remote": ["origin"]}) == "ask"
    )
    assert (
        verdict(executor="assigned-agent") == verdict("sudo", scope={"commands": ["make install"]}) == "ask"
    )
    repo.write(ACTIVE, REQUEST + "\n")
    assert verdict() == "ask"
    repo.write(ACTIVE, REQUEST)
    assert verdict() == "allowed"
    with pytest.raises(OnwardError, match="holds grants"):
        goals.start(project, ["M01"])
    goals.stop(project)
    repo.write(ACTIVE, REQUEST)
    assert verdict() == "ask"


def test_policies_bind_and_requirements_permit_nothing(repo, project):
    repo.write(ACTIVE, text := REQUEST.replace("origin\n", "none\n").replace("POLICY: task", "POLICY: none"))
    goals.approve(project, goals.checksum(text))
    assert (
        goals.may(project, "git.push", "M02", PUSH).verdict
        == goals.may(project, "git.commit").verdict
        == "denied"
    )
    repo.write(ACTIVE, "STATUS_ORDER: M02\nCOMMIT_POLICY: task\n")
    needs = "AUTHORIZATION_REQUIREMENTS:\n  git.commit: {via: explicit}\n"
    needs += "  cli.local: {via: goal-policy}\n  sudo: {via: goal-policy}\n"
    repo.write("onward/memory-bank/milestone.md", f"# Milestones\n\n## M02 - Two\n\n```yaml\n{needs}```\n")
    assert [need.decision.verdict for need in goals.standing(project).needs] == ["ask", "allowed", "ask"]
    assert repo.run("goal", "may", "git.commit").returncode == 1


def test_a_grant_counts_only_within_every_limit_that_it_states(project, repo):
    repo.write(ACTIVE, REQUEST.replace("mode: fast-forward", "mode: fast-forward, port: 22"))
    goals.approve(project, goals.standing(project).checksum)
    assert "port" in goals.may(project, "git.push", "M02", PUSH).reason
    assert goals.may(project, "git.push", "M02", PUSH | {"port": ["22"]}).verdict == "allowed"
    repo.write(ACTIVE, REQUEST.replace("grant_id: ship\n", "grant_id: ship\n      expires: 2020-01-01\n"))
    assert "expires" in repo.refused("goal")["message"]


def test_a_new_task_joins_the_goal(project, repo):
    goals.start(project, ["M02"])
    assert project.add("Found on the way").milestone == "M02"


def test_a_goal_that_could_never_begin_is_refused(project, repo):
    repo.write("onward/memory-bank/milestone.md", "# Milestones\n\n## M02 - Work\n\n**Depends on.** M01\n")
    assert repo.refused("goal", "start", "M02")["fix"] == "put M01 before it"
    repo.text("goal", "start", "M01", "M02")
