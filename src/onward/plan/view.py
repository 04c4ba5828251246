"""Questions about the plan, answered from its index."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from onward.bank.names import OPEN_STATES
from onward.base.errors import OnwardError, Problem, did_you_mean
from onward.base.text import clip, some
from onward.index.store import Index
from onward.plan.model import Milestone, Progress, Task, Wait

_TASK = """t.id, t.title, t.state, t.milestone, t.notes, t.clauses, t.path, t.line, t.retired,
    (SELECT group_concat(coalesce((SELECT id FROM tasks WHERE id = target), target), ' ') FROM (SELECT target FROM deps
        WHERE path = t.path AND line = t.line ORDER BY rowid))"""
_TASKS = "milestones m CROSS JOIN tasks t ON t.path = m.path"
_NAMED = (
    "t.id = replace(?1, '/', '.')",
    "t.key = lower(?1)",
    """instr(t.clauses, '"source"') AND lower(substr(json_extract(t.clauses, '$.source[0]'), -length(?1) - 1))
        IN (' ' || lower(?1), '/' || lower(?1))""",
    "substr(t.id, -length(?1)) = ?1 COLLATE NOCASE",
)
_DELIVERED = """coalesce(
    (SELECT min(state = 'completed') FROM tasks WHERE id = d.target),
    (SELECT min(delivered) FROM milestones WHERE id = d.target), 0)"""
_READY = f"""NOT m.waiting AND m.kind != 'option' AND t.state = 'pending'
    AND NOT EXISTS (SELECT 1 FROM deps d WHERE d.path = t.path AND d.line = t.line AND NOT {_DELIVERED})
    AND NOT EXISTS (SELECT 1 FROM problems WHERE path = t.path AND line = t.line AND rule = 'duplicate-id')"""


class Plan:
    """The plan as of the index's last refresh. Lists are in priority order."""

    def __init__(self, index: Index) -> None:
        self.index = index

    def task(self, name: str) -> Task:
        """The only task whose ID, or ID before an import, ends so. An active task wins over a retired."""
        name = name.strip()
        for condition in _NAMED:
            found = self._tasks(f"FROM tasks t WHERE {condition} ORDER BY t.retired LIMIT 9", name)
            active = [task for task in found if not task.retired]
            if len(found) == 1 or (len(active) == 1 and found[0].id != found[1].id):
                return found[0]
            if found:
                raise _ambiguous(name, found)
        raise self._unknown(name)

    def has_task(self, identifier: str) -> bool:
        return bool(self.index.query("SELECT 1 FROM tasks WHERE id = ?", identifier))

    def has_suffix(self, suffix: str) -> bool:
        return bool(self.index.query("SELECT 1 FROM tasks WHERE key = ?", suffix))

    def tasks(
        self,
        *,
        states: Sequence[str] = (),
        milestone: str | None = None,
        retired: bool = False,
        limit: int = -1,
    ) -> list[Task]:
        """Tasks of active milestones and, with `retired`, then the others."""
        conditions = ["1" if retired else "m.retired = 0", "m.id = ?" if milestone else "? IS NULL"]
        if states:
            conditions.append(f"t.state IN ({', '.join('?' * len(states))})")
        where = " AND ".join(conditions)
        sql = f"FROM {_TASKS} WHERE {where} ORDER BY m.retired, m.rank, t.line LIMIT {limit}"
        return self._tasks(sql, milestone, *states)

    def ready(self, *, milestone: str | None = None, limit: int = -1) -> list[Task]:
        """Pending tasks that nothing holds up."""
        where = f"m.retired = 0 AND (?1 IS NULL OR m.id = ?1) AND {_READY}"
        return self._tasks(f"FROM {_TASKS} WHERE {where} ORDER BY m.rank, t.line LIMIT {limit}", milestone)

    def count_ready(self) -> int:
        return int(self.index.query(f"SELECT count(*) FROM {_TASKS} WHERE m.retired = 0 AND {_READY}")[0][0])

    def dependants(self, identifier: str) -> list[Task]:
        sql = "FROM deps d JOIN tasks t USING (path, line) WHERE d.target = ? ORDER BY t.path, t.line"
        return [task for task in self._tasks(sql, identifier) if task.is_open]

    def waits(self, task: Task) -> list[Wait]:
        """The dependencies of the task and of its milestone that are not delivered."""
        own = self.index.query(
            f"SELECT target FROM deps d WHERE path = ? AND line = ? AND NOT {_DELIVERED} ORDER BY rowid",
            task.path,
            task.line,
        )
        inherited = self.index.query(
            f"SELECT DISTINCT target FROM needs d WHERE milestone IN (?, ?) AND NOT {_DELIVERED}",
            task.milestone,
            task.milestone.partition("-")[0],
        )
        return [Wait(target, self._why(target)) for (target,) in own] + [
            Wait(target, f"{self._why(target)}, and {task.milestone} depends on it")
            for (target,) in inherited
        ]

    def awaited_by(self, milestone: str) -> list[str]:
        """All that the open tasks of a milestone wait for."""
        open_rows = f"{_TASKS} WHERE m.id = ?1 AND NOT m.retired AND t.state IN {OPEN_STATES}"
        rows = self.index.query(
            f"""SELECT target FROM deps d WHERE (path, line) IN (SELECT t.path, t.line FROM {open_rows})
                AND NOT {_DELIVERED}
            UNION ALL SELECT target FROM needs d WHERE milestone IN (?1, ?2) AND NOT {_DELIVERED}
                AND EXISTS (SELECT 1 FROM {open_rows})""",
            milestone,
            milestone.partition("-")[0],
        )
        return [target for (target,) in rows]

    def upstream(self, identifier: str) -> set[str]:
        """A task or milestone, and all unfinished ones that must be delivered before it."""
        rows = self.index.query(
            f"""WITH RECURSIVE awaited(node) AS (SELECT ?1
            UNION SELECT d.target FROM awaited JOIN tasks t ON t.id = node JOIN deps d USING (path, line)
                WHERE t.state IN {OPEN_STATES}
            UNION SELECT n.target FROM awaited JOIN tasks t ON t.id = node
                JOIN needs n ON n.milestone = t.milestone WHERE t.state IN {OPEN_STATES}
            UNION SELECT n.target FROM awaited JOIN needs n ON n.milestone = node
            UNION SELECT t.id FROM awaited JOIN milestones m ON m.id = node JOIN tasks t ON t.path = m.path
                WHERE t.state IN {OPEN_STATES})
            SELECT node FROM awaited""",
            identifier,
        )
        return {row[0] for row in rows}

    def milestone(self, name: str) -> Milestone:
        found = self.milestones(retired=True, only=name)
        if not found:
            known = [row[0] for row in self.index.query("SELECT id FROM milestones")]
            message = f"there is no milestone {name}.{did_you_mean(name.upper(), known)}"
            raise OnwardError("unknown-milestone", message, "see `onward status`")
        return found[0]

    def milestones(self, *, retired: bool = False, only: str | None = None) -> list[Milestone]:
        rows = self.index.query(
            f"""SELECT m.id, m.title, m.kind, m.path, m.retired, m.outcome, own.fields, spec.fields, spec.line,
                (SELECT group_concat(DISTINCT target) FROM needs WHERE milestone = own.id)
            FROM milestones m JOIN documents own ON own.path = m.path
            LEFT JOIN documents spec ON spec.id = own.id AND spec.kind = 'spec'
            WHERE {"m.id = ?1" if only else "?1 IS NULL"} AND (?2 OR NOT m.retired)
            GROUP BY m.retired, m.rank ORDER BY m.retired, m.rank""",
            only,
            retired,
        )
        return [_milestone(*row) for row in rows]

    def milestone_ids(self) -> set[str]:
        """Every ID that the bank uses or mentions as a milestone of its own."""
        return {row[0] for row in self.index.query("SELECT id FROM documents UNION SELECT id FROM listed")}

    def progress(self) -> list[Progress]:
        """For each active milestone, how many tasks are in each state."""
        rows = self.index.query(
            """SELECT id, title, waiting, (SELECT json_group_object(state, count) FROM
                (SELECT state, count(*) AS count FROM tasks WHERE path = m.path GROUP BY state))
            FROM milestones m WHERE retired = 0 ORDER BY rank"""
        )
        return [
            Progress(name, title, bool(waiting), json.loads(states)) for name, title, waiting, states in rows
        ]

    def count_open(self) -> int:
        sql = f"SELECT count(*) FROM {_TASKS} WHERE m.retired = 0 AND t.state IN {OPEN_STATES}"
        return int(self.index.query(sql)[0][0])

    def count_retired(self) -> int:
        return int(self.index.query("SELECT count(*) FROM milestones WHERE retired = 1")[0][0])

    def completed_ids(self) -> list[str]:
        """The finished tasks of active milestones."""
        sql = f"SELECT group_concat(t.id, ' ') FROM {_TASKS} WHERE m.retired = 0 AND t.state = 'completed'"
        return str(self.index.query(sql)[0][0] or "").split()

    def outlook(self, table: str) -> list[dict[str, Any]]:
        """The bank's `candidates`, `stages` or `lanes`."""
        names = [row[1] for row in self.index.query(f"PRAGMA table_info({table})")]
        return [dict(zip(names, row, strict=True)) for row in self.index.query(f"SELECT * FROM {table}")]

    def problems(self, *, limit: int = -1) -> list[Problem]:
        """Errors first."""
        return self.index.problems(limit=limit)

    def errors_in(self, path: str, line: int | None = None) -> list[Problem]:
        return self.index.problems(
            "path = ?1 AND severity = 'error' AND line = coalesce(?2, line)", path, line
        )

    def _tasks(self, sql: str, *parameters: object) -> list[Task]:
        return [_task(*row) for row in self.index.query(f"SELECT {_TASK} {sql}", *parameters)]

    def _why(self, target: str) -> str:
        if found := self._tasks("FROM tasks t WHERE id = ? ORDER BY state = 'completed' LIMIT 1", target):
            task = found[0]
            if task.state == "historical":
                return f"{task.id} was superseded by {clip(task.says('successor'), 60) or 'another task'}"
            return f"{task.id} {'was' if task.state == 'cancelled' else 'is'} {task.state.replace('_', ' ')}"
        for milestone in self.milestones(retired=True, only=target):
            if not milestone.retired:
                return f"milestone {milestone.id} is not closed"
            reviewed = "" if milestone.outcome != "completed" else " without a passed review"
            return f"milestone {milestone.id} was retired as {milestone.outcome}{reviewed}"
        return f"{target} is not in this bank"

    def _unknown(self, name: str) -> OnwardError:
        for problem in self.index.problems("severity = 'error' AND instr(message, ?)", f'"{name}', limit=1):
            return problem.refusal()
        rows = self.index.query(
            "SELECT id, key FROM tasks WHERE NOT retired AND instr(key, ?)", name[-3:][:1]
        )
        choices = [row[0] if "." in name else row[1] for row in rows[:2000]]
        message = f"there is no task {clip(name, 60)}.{did_you_mean(name, choices)}"
        return OnwardError("unknown-task", message, "see `onward list`")


def _task(
    identifier: str,
    title: str,
    state: str,
    milestone: str,
    notes: str,
    encoded: str,
    path: str,
    line: int,
    retired: int,
    targets: str | None,
) -> Task:
    said: dict[str, list[str]] = json.loads(encoded)
    return Task(
        identifier,
        title,
        state,
        milestone,
        after=list(dict.fromkeys((targets or "").split())),
        checks=said.get("check", []),
        proof="claimed" if state == "completed" else "none",
        scope=said.get("scope", []),
        owner=None,
        notes=notes,
        clauses=said,
        path=path,
        line=line,
        retired=bool(retired),
    )


def _milestone(
    identifier: str,
    title: str,
    kind: str,
    path: str,
    retired: int,
    outcome: str | None,
    own: str,
    spec: str | None,
    spec_line: int | None,
    after: str | None,
) -> Milestone:
    said = json.loads(own) | json.loads(spec or "{}")
    needs = after.split(",") if after else []
    return Milestone(identifier, title, kind, path, bool(retired), outcome, needs, said, spec_line)


def _ambiguous(name: str, found: list[Task]) -> OnwardError:
    if len({task.id.lower() for task in found}) == 1:
        places = some([f"{task.path}:{task.line}" for task in found])
        return OnwardError("duplicate-id", f"{found[0].id} is at {places}", "give each row its own ID")
    matches = some([task.id for task in found], 8)
    return OnwardError("ambiguous-task", f"{name} could be {matches}", "type more of the ID")
