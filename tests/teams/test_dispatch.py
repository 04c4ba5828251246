import itertools
import random

import pytest
from support import Repo

import onward
from onward.base.errors import OnwardError
from onward.base.globs import matcher
from onward.plan.waves import overlap
from onward.project import dispatching


def titles(repo, **options):
    waves = dispatching.waves(onward.open(repo.root), **options)
    return ["".join(task.title[-1] for task in wave) for wave in waves]


def test_globs_that_cover_one_file_always_overlap():
    rng = random.Random(0)
    parts = ["a", "ab", "a*", "*b", "*", "**", "?", "[ab]"]
    ends = ["", "/x.py", "/*.py", "/*.md", "/x.*", "/**"]
    globs = {"/".join(rng.choices(parts, k=rng.randint(1, 2))) + rng.choice(ends) for _ in range(150)}
    folders = ["a", "ab", "b"]
    places = [*folders, *map("/".join, itertools.product(folders, folders))]
    files = [f"{place}/{name}" for place in places for name in ("x.py", "y.py", "x.md")]
    covered = {glob: set(filter(matcher([glob]), files)) for glob in globs}
    for first, second in itertools.combinations(globs, 2):
        assert overlap(first, second) or not covered[first] & covered[second], (first, second)
    apart = [("src/a/**", "src/b/**"), ("*.md", "src/*.py"), ("src/a_*.py", "src/b_*.py"), ("src", "src2/x")]
    assert not any(overlap(*pair) for pair in apart)


def test_waves_keep_apart_dependencies_writes_and_reads(crew):
    first = crew.task("a", scope=["src/a/**"])
    crew.task("b", scope=["src/b/**"])
    crew.task("c", scope=["docs/**"], clauses={"consumes": ["src/a/api.py"]})
    crew.task("d", scope=["lib/**"], after=[first])
    crew.task("e")
    assert titles(crew.repo) == ["ab", "cd", "e"]
    assert titles(crew.repo, worktrees=True) == ["abe", "cd"]
    assert titles(crew.repo, limit=1) == list("abced")
    assert "Wave 2:" in crew.repo.text("dispatch")


@pytest.mark.parametrize(("safe", "expected"), [("yes", ["ac", "b"]), ("no", ["a", "b", "c"])])
def test_a_milestones_boundaries_stand_for_its_tasks(repo, safe, expected):
    specs = "".join(
        f"## {name} - Part\n\n**Boundaries and parallel safety.**\n- Write set: `{name}/**`\n"
        f"- Contracts read: none\n- Parallel-safe: {safe}\n\n"
        for name in ("M01", "M02")
    )
    repo.write("onward/memory-bank/milestone.md", f"# Milestones\n\n{specs}")
    repo.rows("| M01.1 a | `[ ]` | |", "| M01.2 b | `[ ]` | |")
    repo.rows("| M02.1 c | `[ ]` | |", milestone="M02")
    assert titles(repo) == titles(repo, worktrees=True) == expected


def test_subagents_report_and_only_the_coordinator_closes_and_keeps_notes(crew):
    repo = crew.repo
    a, b, c, d = (crew.task(name, scope=[f"{name}.txt"]) for name in "abcd")
    assert f"dispatch brief {d}" in repo.text("dispatch", "send")
    brief = repo.text("dispatch", "brief", a)
    assert all(part in brief for part in ("test -f a.txt", "Change only: a.txt", f"dispatch report {a}"))
    notes = ["--note", "The oven needs ten minutes.", "--note", "I worked hard today."]
    repo.text("dispatch", "report", a, "DONE_WITH_CONCERNS", "It is slow.", *notes)
    project = onward.open(repo.root)
    dispatching.report(project, b, "needs context", "Which colour?")
    dispatching.report(project, c, "blocked", "No licence.")
    assert "Which colour?" in dispatching.assignment(project, b).brief
    assert "note 2: I worked" in repo.text("dispatch", "sweep")
    assert repo.refused("dispatch", "accept", a, "--keep", "1")["code"] == "check-failed"
    assert not list(repo.root.glob("onward/notes/*"))
    repo.write("a.txt", "")
    repo.write("b.txt", "another subagent's, and unfinished")
    accepted = repo.json("dispatch", "accept", a, "--keep", "1")
    assert accepted["task"]["proof"] == "proven" and "oven" in repo.read(*accepted["kept"])
    assert dispatching.accept(project, c).task.state == "blocked"
    with pytest.raises(OnwardError, match="Which colour"):
        dispatching.accept(project, b)
    swept = dispatching.sweep(project, release=True)
    assert (swept.released, [each.task.id for each in swept.out]) == ([d], [b])


def test_work_from_worktrees_is_accepted_only_if_it_fits_and_passes_together(crew):
    repo, project = crew.repo, onward.open(crew.repo.root)
    repo.write("list.txt", "start\n")
    a = crew.task("a", check="test -f a.txt && ! test -f bad.txt")
    b, c, d = map(crew.task, "bcd")
    with pytest.raises(OnwardError, match=r"list\.txt"):
        dispatching.send(project, worktrees=True)
    repo.commit()
    places = [Repo(each.worktree) for each in dispatching.send(project, worktrees=True)]
    for place, name, task, extra in zip(places, "abc", (a, b, c), ["list", "bad", "list"], strict=False):
        place.write(f"{name}.txt", b"\0binary")
        place.write(f"{extra}.txt", f"{name}\n")
        dispatching.report(onward.open(place.root), task, "done")
    dispatching.accept(project, a)
    for task, cause in ((b, "breaks finished work"), (c, "conflicts")):
        with pytest.raises(OnwardError, match=cause):
            dispatching.accept(project, task)
    assert {path.name for path in repo.root.glob("*.txt")} == {"a.txt", "list.txt"}
    (places[1].root / "bad.txt").unlink()
    assert dispatching.accept(project, b).task.proof == "proven"
    project.block(c, "later")
    swept = dispatching.sweep(project, release=True)
    assert (swept.removed, swept.unclaimed) == ([d], [str(places[2].root)])
    assert "worktrees" not in repo.git("status", "--porcelain")


def test_failed_work_in_a_worktree_is_corrected_there_and_never_judged_here(crew):
    repo, project = crew.repo, onward.open(crew.repo.root)
    task = crew.task("a")
    repo.commit()
    place = Repo(dispatching.send(project, worktrees=True)[0].worktree)
    place.write("wrong.txt", "")
    dispatching.report(project, task, "done")
    refused = repo.run("dispatch", "accept", task)
    said = refused.stdout + refused.stderr
    assert str(place.root) in said and f"dispatch accept {task}" in said and "onward done" not in said
    records = project.evidence(task).records
    for words in (["done", task], ["done"], ["check", task], ["check", "--detach"]):
        assert repo.refused(*words)["code"] == "in-worktree"
    assert project.evidence(task).records == records
    place.write("a.txt", "")
    assert dispatching.accept(project, task).task.proof == "proven"


def test_a_failure_that_changed_nothing_is_also_sent_back_to_the_worktree(crew):
    project, task = onward.open(crew.repo.root), crew.task("a")
    crew.repo.commit()
    (sent,) = dispatching.send(project, worktrees=True)
    dispatching.report(project, task, "done")
    assert sent.worktree in crew.repo.refused("dispatch", "accept", task)["fix"]
