"""Make an invented project to look at in the explorer: `python examples/lantern.py FOLDER`.

Its tasks are really started, checked and closed. Only the usage records are made up, as no model runs here.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import onward
from onward.base.errors import OnwardError
from onward.cli import main

PLAN = """
stages:
  - {name: One branch, intent: A single library lends and takes back books}
  - {name: Every branch, intent: Members borrow anywhere and return anywhere}
milestones:
  - title: Loans
    name: loans
    goal: Members borrow, renew and return books.
    acceptance: A book is lent once, and again only after its return.
    stage: One branch
    tasks:
      - {title: Import the catalogue, name: catalogue}
      - title: Lend a book for three weeks
        name: lend
        after: [catalogue]
        checks: [python -c "import loans; assert loans.due(0) == 21"]
        brief: |
          A loan runs for **21 days** from the day it is made.

          - Days are counted in the branch's own time zone.
          - Stop and ask if the policy for reference books is needed.
      - {title: Return a book at the desk, name: return, after: [lend]}
      - {title: Renew a loan at most twice, name: renew, after: [lend]}
      - {title: Print the due-date slip, name: slip, after: [lend], signoff: The slip is legible on the desk printer}
      - {title: Show a member's loans, name: show, after: [return, renew]}
  - title: Holds and reminders
    goal: Nobody forgets a book, and nobody waits in vain.
    acceptance: An overdue loan sends one reminder.
    stage: One branch
    tasks:
      - {title: Queue holds in order of request, name: holds, after: [return]}
      - {title: List overdue loans, name: overdue, after: [return]}
      - {title: Charge fines for late returns, name: fines, after: [overdue]}
      - {title: Send reminders by email, name: email, after: [overdue]}
      - {title: Expire a hold after seven days, name: expire, after: [holds]}
      - {title: Tell a member that a hold is ready, after: [holds, email]}
      - {title: Export loans as CSV, after: [show]}
  - title: Transfers between branches
    after: [loans]
    goal: A book finds its way home.
    acceptance: A book returned elsewhere is routed to its branch.
    stage: Every branch
    tasks:
      - {title: Track a book in transit, name: transit}
      - {title: Route returns to the home branch, after: [transit]}
candidates:
  - {direction: Self-service kiosks, why: No hardware yet, trigger: A branch buys one}
"""
LOANS = 'def due(day):\n    """The day on which a loan ends."""\n    return day + {}\n'
FINES = "def fine(days_late):\n    return min(days_late * {}, 500)\n"


def make(root):
    """Returns each task's ID under the first word of its title."""
    root.mkdir(parents=True)

    def run(*words):
        assert main(["-C", str(root), *words]) == 0, words

    def git(*words):
        identity = ["-c", "user.name=Mira", "-c", "user.email=mira@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *words], cwd=root, check=True, capture_output=True)

    (root / "loans.py").write_text(LOANS.format(14))
    (root / "fines.py").write_text(FINES.format(10))
    (root / "test_loans.py").write_text(
        "def test_due():\n    assert 1 < 2\n\n\ndef test_limit():\n    assert 2 < 3\n"
    )
    git("init", "--quiet")
    run("init", "--check", "python -B -c 'import loans, fines'")
    (proposal := root / "plan.yaml").write_text(PLAN)
    run("plan", "show", str(proposal))
    run("plan", "apply", str(proposal))
    proposal.unlink()
    git("add", "--all")
    git("commit", "--quiet", "-m", "Plan the library")
    project = onward.open(root, actor="night-agent")
    ids = {task.title.split()[0]: task.id for task in project.list()}

    status = root / project.task(ids["Import"]).path
    status.write_text(status.read_text().replace("catalogue | `[ ]`", "catalogue | `[+]`"))
    project.start(ids["Lend"])
    with suppress(OnwardError):
        project.done(ids["Lend"])
    (root / "loans.py").write_text(LOANS.format("3 * 7"))
    project.done(ids["Lend"])
    for word in ("Return", "Queue", "List", "Renew", "Show"):
        project.start(ids[word])
        if word == "Renew":
            (root / "test_loans.py").write_text("def test_due():\n    assert 1 < 2\n")
        project.done(
            ids[word], waive="The old limit of one renewal no longer applies" if word == "Renew" else None
        )
    project.start(ids["Print"])
    with suppress(OnwardError):
        project.done(ids["Print"])
    run("ask", "Do children's cards pay fines, or only adults'?", "--task", ids["Charge"])
    project.start(ids["Send"])

    run("remember", "Fines are 10 cents a day, capped at five dollars.", "--cite", "fines.py::fine")
    run("remember", f"Loans are counted in whole days, since {ids['Lend']}.", "--cite", "loans.py::due")
    run("remember", "Holds are served by time of request, never by branch.", "--kind", "decision")
    run("remember", "The desk printer drops the last line unless it gets a form feed.", "--kind", "lesson")
    (root / "fines.py").write_text(FINES.format(25))

    for back, (word, size) in enumerate(zip(ids, (9, 5, 7, 3, 8, 4, 6, 2), strict=False)):
        if word != "Import":
            at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - back * 2 * 86400))
            usage = {
                "input": size * 21_000,
                "cached": size * 64_000,
                "output": size * 7_500,
                "cost": size * 0.27,
            }
            run_of = {"run": f"run-{back}", "model": "example-model", "outcome": "done", "at": at}
            project.record(ids[word], {"event": "usage"} | run_of | usage)
    return ids


if __name__ == "__main__":
    os.environ["ONWARD_ACTOR"] = "night-agent"
    make(Path(sys.argv[1]).resolve())
    print(f"\nNext: onward -C {sys.argv[1]} explore")
