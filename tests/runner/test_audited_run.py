"""An unattended run with the audit on."""

import subprocess
from pathlib import Path

import pytest
from scripted_api import say, shell
from support import Repo

import onward
from onward.project import auditing
from onward.project.retrospect import retro
from onward.runner.options import Options
from onward.runner.sandbox.bubblewrap import Bubblewrap
from onward.runner.territory import survey


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_run_has_its_transitions_usage_and_commit(shop, model, sandbox):
    task = shop.task()
    auditing.enable(project := onward.open(shop.repo.root))
    model.script += [shell("touch a.txt"), say("Done.")]
    report = shop.run(sandbox=sandbox, allow_unsandboxed_shell=True, prices=["1", "2"])
    assert report.exit_code == 0 and shop.is_clean() and not any("Undid" in line for line in shop.said)
    seen = auditing.overview(project)
    (run,) = seen.runs
    assert (run.id, run.door, run.result, run.tasks) == (report.run, "runner", "completed", [task])
    assert (
        run.usage == auditing.usage(project).groups[task] and run.usage.turns == 2 and seen.coverage.complete
    )
    assert (run.usage.input, run.usage.cost) == (report.spent["input"], pytest.approx(report.spent["cost"]))
    events = auditing.events(project, task=task)
    assert {each.kind for each in events} == {"start", "transition", "check", "done", "job", "commit"}
    assert events[0].details["commit"] == shop.repo.git("rev-parse", "HEAD")
    assert retro(project).totals["input"].value == run.usage.input


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("is_escorted", [False, True])
def test_a_sandboxed_worker_cannot_read_or_change_it(shop, tmp_path, is_linked, is_escorted):
    database = Path(auditing.enable(onward.open(shop.repo.root)).database)
    switch, repo = shop.repo.root / ".git/onward-audit", shop.repo
    if is_linked:
        repo.git("worktree", "add", "--quiet", (repo := Repo(tmp_path / "linked")).root)
    before = database.read_bytes(), switch.read_bytes()
    territory = survey(onward.open(repo.root).bank)
    sandbox = Bubblewrap("bubblewrap", Options(), {"PATH": "/usr/bin:/bin"})
    assert not sandbox.probe()
    command = ["sh", "-c", 'cat "$0"; echo x >>"$0"; rm -f "$0" "$1"; echo ran', str(database), str(switch)]
    with sandbox.confine(territory, command, territory.root) as confined:
        words = sandbox.escort(territory, command) if is_escorted else confined
        assert subprocess.run(words, capture_output=True).stdout == b"ran\n"
    assert (database.read_bytes(), switch.read_bytes()) == before


def test_parallel_tasks_belong_to_one_run(shop):
    tasks = {shop.task(name) for name in "ab"}
    auditing.enable(project := onward.open(shop.repo.root))
    worker = r"touch $(grep -oP -m1 '^Task .*: Make \K\w+').txt"
    shop.repo.text("run", "--parallel", "2", "--no-review", "--command", worker)
    seen = auditing.overview(project)
    assert [(run.door, run.result, set(run.tasks)) for run in seen.runs] == [("runner", "completed", tasks)]
    commits = {each.details["commit"] for each in auditing.events(project, kind="commit", task="M01")}
    assert commits == set(shop.repo.git("rev-list", "-2", "HEAD").split())
    assert seen.total.input is None and seen.coverage.reasons == ["no token counts for 2 turns"]
