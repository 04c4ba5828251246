"""Whether what a finished task consumed is still what it was."""

from __future__ import annotations

import os
from hashlib import file_digest, sha256

from onward.base import git
from onward.base.files import is_inside
from onward.base.globs import matcher
from onward.plan.model import Task
from onward.project.workspace import Workspace


def fingerprints(project: Workspace, task: Task) -> dict[str, str]:
    """A digest for each path or glob that the task consumes. `done` records them as `consumed`."""
    patterns = task.clauses.get("consumes", ())
    files = sorted(git.listed_files(project.root, check=False)) if patterns else []
    digests = {}
    for pattern in patterns:
        named, digest = pattern.partition("::")[0], sha256()
        for path in list(filter(matcher([named]), files)) or [named]:
            if is_inside(project.root, path) and os.path.isfile(location := os.path.join(project.root, path)):
                with open(location, "rb") as file:
                    digest.update(os.fsencode(path) + b"\0" + file_digest(file, "sha256").digest())
        digests[pattern] = digest.hexdigest()[:16]
    return digests


def changed_inputs(project: Workspace, task: Task) -> list[str]:
    """Those of a finished task's inputs that differ from when its checks last passed, or are unrecorded."""
    if not task.clauses.get("consumes"):
        return []
    records = (record.get("consumed") for record in reversed(project.evidence(task.id).records))
    then = next((each for each in records if isinstance(each, dict)), {})
    return [pattern for pattern, digest in fingerprints(project, task).items() if then.get(pattern) != digest]
