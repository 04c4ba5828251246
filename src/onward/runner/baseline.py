"""Which of the project's checks failed before a worker touched anything."""

from __future__ import annotations

import threading

from onward.base.text import clip, indent, some
from onward.runner.receipt import Receipt
from onward.runner.site import Site

ALREADY = "already failed before the task began"
_measuring = threading.Lock()  # parallel tasks wait for the first one's result


def failing(site: Site, name: str) -> dict[str, str]:
    """The end of each such check's output, by command. Call it while the task's tree is untouched.

    The checks run once in a run. A failure holds for later tasks that begin on the same files.
    """
    receipt, project = site.run.receipt, site.project
    with _measuring:
        if "baseline" not in receipt.data:
            receipt.save(baseline=_measure(site, name))
    if not (failures := receipt.data["baseline"]):
        return {}
    now = project.runner(name).worktree.snapshot()
    return {
        each["command"]: each["tail"] for each in failures if now.fingerprint(each["paths"]) in each["trees"]
    }


def commands(receipt: Receipt) -> list[str]:
    return [each["command"] for each in receipt.data.get("baseline", ())]


def for_worker(failures: dict[str, str]) -> str:
    lines = [
        f"The project's check `{command}` {ALREADY}:\n{indent(tail)}" for command, tail in failures.items()
    ]
    advice = (
        "The task closes only when that passes. If the cause is no part of this task, GIVE UP and say so."
    )
    return "\n".join([*lines, advice]) if lines else ""


def for_row(failures: dict[str, str]) -> str:
    return f"the project's check {clip(some(list(failures), 2), 80)} {ALREADY}".replace("`", "")


def _measure(site: Site, name: str) -> list[dict[str, object]]:
    project, failures = site.project, list[dict[str, object]]()
    runner = project.runner(name)
    for check in project.project_checks(project.plan()):
        if check.moment != "task":
            continue
        (run,) = runner.run([check], now := runner.worktree.snapshot(), reuse=True)
        if run.outcome in ("failed", "timeout"):
            site.run.say(f"Before any work, {run.refusal('')[0]}")
            trees = [run.tree, runner.worktree.again(now).fingerprint(check.paths)]  # it may leave files
            failures.append(
                {"command": run.command, "paths": list(check.paths), "trees": trees, "tail": run.tail[-1500:]}
            )
    return failures
