"""What the explorer's pages say."""

import itertools
import json
import random
import re
import shutil

from explorer import exploring, exported, lantern
from support import Repo

from onward.project.glance import Glance
from onward.web.layout import HEIGHT, WIDTH, draw
from onward.web.pages import Request, board, graph


def test_the_example_is_shown_as_it_is_and_left_as_it_was(tmp_path, isolated):
    repo, ids = lantern(tmp_path)
    repo.text("remember", "The staff door sticks.", "--private")
    repo.text("add", "Never run", "--check", "touch ran.txt")

    def state():
        kept = [path for path in isolated.rglob("*") if ".cache" not in path.parts]
        uses = [*repo.root.rglob("uses.tsv"), *isolated.rglob("uses.tsv"), repo.root / ".git/index"]
        return repo.files(), {path: path.is_file() and path.read_bytes() for path in (*kept, *uses)}

    repo.text("recall", "door")
    before = state()
    with exploring(repo) as explorer:
        inbox = explorer.text("")
        assert "Needs you 4" in inbox and "Proven 5 of 16" in inbox and "1 waived, 1 claimed" in inbox
        assert all(f"{item['command']} Copy" in inbox for item in repo.json("inbox")["items"])
        assert "5 proven 1 waived 1 claimed 2 in progress" in explorer.text("plan")
        assert "STG-01 current One branch" in explorer.text("plan")
        assert re.search(
            "Resume 1 .*Send.* Ready 3 .* Waiting 3 .* Blocked 1 .*Charge.* Needs review 2 .*Renew.*Print",
            explorer.text("board"),
        )
        assert "1 task: waived" in explorer.text("tasks?standing=waived")
        assert "Tasks 1 task," in explorer.text("tasks?q=HOLD+expire&milestone=m02")

        task = explorer.text(f"task?id={ids['Lend']}")
        assert re.search(
            "A loan runs for 21 days.* Attempt 2 accepted.* Attempt 1 refused.*AssertionError", task
        )
        assert "loans.py +1 −1" in task and "- return day + 14 + return day + 3 * 7" in task
        assert "Loans are counted in whole days" in task
        assert "has not seen its checks pass" in explorer.text(f"task?id={ids['Import']}")

        stale = explorer.text("memory?freshness=stale")
        assert "Fines are 10 cents" in stale and "Loans are counted" not in stale
        assert "The staff door sticks. private" in explorer.text("memory?q=door")
        pages = explorer.crawl()
        note = explorer.text(next(page for page in pages if page.startswith("note?id=fines")))
        assert "The source today fines.py::fine stale def fine(days_late): return min(days_late * 25" in note
        assert "Cost $9.45" in explorer.text("timeline")
        assert "Cost $1.35" in explorer.text(f"timeline?of={ids['Lend']}")
        assert state() == before

        shutil.rmtree(isolated / ".local/state")  # as in a teammate's clone
        assert "does not have the snapshots" in explorer.text(f"task?id={ids['Lend']}")
        assert not (isolated / ".local/state").exists()


def test_a_task_in_another_worktree_is_not_offered(repo, tmp_path):
    task = repo.add("Total the cart", "--check", "true")
    repo.commit()
    repo.git("worktree", "add", "--quiet", tmp_path / "secret-place")
    Repo(tmp_path / "secret-place").text("start", task, env={"ONWARD_ACTOR": "Ada"})
    with exploring(repo) as explorer:
        assert f"Resume 1 {task} Total the cart With Ada, in another worktree Ready 0" in explorer.text(
            "board"
        )
        assert "onward start" not in explorer.text(f"task?id={task}")
    repo.text("-C", "onward", "explore", "--export", "plan.html")
    content = json.dumps(exported(repo.root / "onward/plan.html"))
    assert "Ada" in content and "secret-place" not in content


def test_unknown_cost_is_never_zero(repo):
    def use(*costs):
        records = (
            {"event": "usage", "at": "2027-01-01T00:00:00Z", "output": 1500, "cost": each} for each in costs
        )
        repo.write("onward/evidence/M01.a.jsonl", "".join(json.dumps(each) + "\n" for each in records))

    with exploring(repo) as explorer:
        assert "Cost unknown" in explorer.text("inbox") and "are unknown" in explorer.text("timeline")
        use(None)
        assert "Cost unknown" in explorer.text("inbox") and "$" not in explorer.html("timeline")
        assert "Tokens 1.5k Input unknown" in explorer.text("timeline")
        use(None, 0.004)
        assert "Cost at least $0.0040 No price is known for 1 job" in explorer.text("timeline")
        use(0)
        assert "Cost $0.00" in explorer.text("timeline")


def test_the_audit_trail_is_shown_once_it_is_on(repo):
    with exploring(repo) as explorer:
        assert "onward audit enable" in explorer.text("audit")
        repo.text("audit", "enable")
        task = repo.add("Total the cart", "--check", "true")
        repo.text("start", task)
        assert f"start cli Tester {task} completed" in explorer.text("audit")
        assert "Cost unknown" in explorer.text("audit")
        run = re.search(r'href="(audit\?run=[^"]*)"', explorer.html("audit"))[1]
        assert task in explorer.text(run).partition("Cost")[0]


def test_a_large_change_is_cut_and_its_secrets_are_masked(repo):
    task = repo.add("Configure", "--check", "true")
    repo.text("start", task)
    repo.write("a-long.txt", "line\n" * 5000)
    repo.write("b-binary", b"\0\1")
    repo.write("c empty", "")
    repo.write("d-é*.py", "diff --git a b\npassword = 'hunter2hunter2'\n")
    repo.write("e.py", "LAST = 1\n")
    repo.text("done", task)
    with exploring(repo) as explorer:
        text = explorer.text(f"task?id={task}")
    assert "a-long.txt +5000 −0 No room" in text and "b-binary Binary" in text
    assert re.search(r"d-é\*.py \+2 .* \+password = '\[masked]' e.py \+1 .* \+LAST = 1", text)


def test_a_large_plan_is_collapsed_and_paged(repo):
    for number in range(1, 6):
        before = [f"M0{number - 1}.t99" * (number > 1), *(f"M0{number}.t{n}" for n in range(99))]
        rows = (
            f"| M0{number}.t{n} Step | `[{' +'[number == 1 and n < 70]}]` | {after and f'Depends on: {after}'} |"
            for n, after in enumerate(before)
        )
        repo.rows(*rows, milestone=f"M0{number}")

    def part(**query):
        return graph(Request(Glance(repo.root), query))["part"]

    assert sorted(part().edges) == [("M01", "M02"), ("M02", "M03"), ("M03", "M04"), ("M04", "M05")]
    assert set(part(milestone="M01").nodes) == {f"M01.t{n}" for n in range(59, 91)}  # where the open work is
    assert ("M01", "M02.t0") in part(milestone="M02").edges
    assert ("M02.t99", "M03") in part(milestone="M02", page="99").edges
    assert set(part(task="M02.t1").nodes) == {"M01.t98", "M01.t99", *(f"M02.t{n}" for n in range(5))}
    columns = board(Request(Glance(repo.root), {}))["columns"]
    assert (len(columns["ready"]), len(columns["waiting"])) == (1, 429)


def test_boxes_never_overlap_and_every_dependency_can_be_followed():
    chance = random.Random(1)
    for _ in range(100):
        names = [str(number) for number in range(chance.randint(2, 40))]
        edges = list({tuple(chance.sample(names, 2)) for _ in range(chance.randint(0, 80))})
        is_acyclic = chance.random() < 0.7
        edges = sorted({tuple(sorted(edge)) if is_acyclic else edge for edge in edges})
        drawing = draw(names, edges)
        assert set(drawing.places) == set(names)
        for x, y in drawing.places.values():
            assert 0 <= x <= drawing.width - WIDTH and 0 <= y <= drawing.height - HEIGHT
        for (x, y), (other_x, other_y) in itertools.combinations(drawing.places.values(), 2):
            assert abs(x - other_x) >= WIDTH or abs(y - other_y) >= HEIGHT
        assert {line[:2] for line in drawing.lines} <= set(edges)
        for first, then in edges:
            reached = [first]
            for name in reached:
                reached += {line.then for line in drawing.lines if line.first == name} - set(reached)
            assert then in reached
            assert not is_acyclic or drawing.places[first][1] < drawing.places[then][1]
