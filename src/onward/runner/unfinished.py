"""A run that stopped halfway, for the inbox and `status`."""

from __future__ import annotations

import os
import sqlite3

from onward.base.errors import OnwardError
from onward.base.lock import locked
from onward.base.text import some
from onward.project.workspace import Workspace
from onward.runner.receipt import Receipt, has_receipt, run_folder

_ENDED = ("finished", "blocked", "task-limit", "closure-failed")


def unfinished_run(project: Workspace) -> tuple[str, str] | None:
    """Its ID and how it stopped, unless it is still working or its work has been seen to since."""
    try:
        receipt = Receipt.read(project.root) if has_receipt(project.root) else None
        if not receipt or (state := receipt.data.get("state")) in _ENDED:
            return None
        if state == "running":
            with locked(os.path.join(run_folder(project.root), "lock"), timeout=0):
                state = "killed"
    except (OnwardError, OSError, sqlite3.Error):
        return None
    plan, lanes = project.plan(), receipt.data.get("lanes", {})
    left = [name for name, lane in lanes.items() if os.path.isdir(lane["root"])]
    for name, job in receipt.jobs.items():
        is_open = plan.task(name).is_open if plan.has_task(name) else bool(plan.milestones(only=name))
        left += [name] * (name not in lanes and (is_open or "result" in job))
    if not left and (lanes or receipt.jobs or not plan.count_ready()):
        return None
    return receipt.id, f"stopped ({state})" + (f" with {some(left)} under way" if left else "")
