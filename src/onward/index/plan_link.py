"""Joining the plan's files: priority order, what each dependency names, and what does not add up."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from onward.base.errors import Problem
from onward.base.text import some
from onward.index.store import Database, report

_SOURCE = "links"

# Specifications give the order, then the index table, then IDs. A child follows its parent.
_MILESTONES = """
INSERT INTO milestones
SELECT id, path,
    coalesce((SELECT nullif(title, '') FROM documents WHERE id = d.id AND kind = 'spec'), title),
    kind,
    row_number() OVER (ORDER BY
        (SELECT min(line) FROM documents WHERE id = d.parent AND kind = 'spec') NULLS LAST,
        (SELECT min(line) FROM listed WHERE id = d.parent AND NOT retired) NULLS LAST,
        substr(parent, 1, 1), length(parent), id),
    outcome, delivered, kind = 'record', 0
FROM (SELECT *, substr(id, 1, instr(id || '-', '-') - 1) AS parent FROM documents WHERE kind != 'spec') d
"""
# A name without a milestone means a task of the same milestone, else a milestone, else the only task that
# ends so. (An entry of an ID column, such as T01, can look like a milestone.)
_BARE_NAMES = """
UPDATE deps SET target = coalesce(
    (SELECT id FROM tasks WHERE id = deps.milestone || '.' || deps.name),
    (SELECT id FROM milestones WHERE id = deps.name),
    (SELECT min(id) FROM tasks WHERE key = lower(deps.name) GROUP BY key HAVING count(*) = 1),
    name)
WHERE bare
"""
_WAITING = """
UPDATE milestones SET waiting = NOT waiting WHERE retired = 0 AND waiting != EXISTS (
    SELECT 1 FROM needs n WHERE n.milestone IN (milestones.id, substr(milestones.id, 1, instr(milestones.id, '-') - 1))
    AND NOT EXISTS (SELECT 1 FROM milestones WHERE id = n.target AND delivered)
    AND NOT EXISTS (SELECT 1 FROM tasks WHERE id = n.target AND state = 'completed'))
"""
_UNKNOWN = """NOT EXISTS (SELECT 1 FROM tasks WHERE id = target)
    AND NOT EXISTS (SELECT 1 FROM milestones WHERE id = target)"""
_IS_OPEN = "t.state IN ('pending', 'in_progress', 'blocked') AND NOT t.retired"

# rule, a query for (path, line, message), fix
_RULES = (
    (
        "duplicate-id",
        """SELECT path, line, id || ' is also the ID at ' || (
            SELECT path || ':' || line FROM tasks WHERE id = t.id AND rowid != t.rowid)
        FROM tasks t WHERE id IN (SELECT id FROM tasks GROUP BY id HAVING count(*) > 1)""",
        "give one of the rows another ID",
    ),
    (
        "duplicate-milestone",
        """SELECT a.path, a.line, a.id || ' is also defined at ' || b.path || ':' || b.line
        FROM documents a JOIN documents b ON a.id = b.id AND a.rowid != b.rowid
        WHERE (a.kind = 'spec') = (b.kind = 'spec') GROUP BY a.rowid""",
        "after a merge, run `onward resolve`; or else keep one, or give the other a new ID",
    ),
    (
        "missing-dependency",
        f"""SELECT path, line, 'the dependency ' || name || ' is no task or milestone of this bank'
        FROM deps d WHERE {_UNKNOWN}
            AND EXISTS (SELECT 1 FROM tasks t WHERE path = d.path AND line = d.line AND {_IS_OPEN})
        UNION ALL SELECT path, line, milestone || ' depends on ' || target || ', which is not in this bank'
        FROM needs WHERE {_UNKNOWN}""",
        "correct or remove the dependency",
    ),
    (
        "missing-status-file",
        """SELECT path, min(line), id || ' has no status file'
        FROM (SELECT path, line, id FROM documents WHERE kind = 'spec'
            UNION ALL SELECT path, line, id FROM listed WHERE NOT retired) named
        WHERE NOT EXISTS (SELECT 1 FROM milestones WHERE id = named.id) GROUP BY id""",
        "restore the status file, or remove the milestone from this file",
    ),
    (
        "missing-record",
        """SELECT path, line, id || ' is listed as retired but has no record' FROM listed
        WHERE retired AND NOT EXISTS (SELECT 1 FROM milestones WHERE id = listed.id AND retired)""",
        "restore the record from git",
    ),
)

_DOUBLED_BY_CONFLICT = """UPDATE problems SET fix = 'resolve the merge conflict first: `onward resolve`'
WHERE rule LIKE 'duplicate-%' AND path IN (SELECT path FROM problems WHERE rule = 'merge-conflict')"""

# Tasks wait for their dependencies. They also wait for their milestone's start, which waits for its
# dependencies, and a milestone's end waits for its tasks.
_EDGES = f"""
SELECT t.id, coalesce((SELECT id FROM tasks WHERE id = d.target), upper(d.target))
    FROM tasks t JOIN deps d USING (path, line) WHERE {_IS_OPEN}
UNION ALL SELECT id, 'start of ' || milestone FROM tasks t WHERE {_IS_OPEN}
UNION ALL SELECT milestone, id FROM tasks t WHERE {_IS_OPEN}
UNION ALL SELECT id, 'start of ' || id FROM milestones WHERE NOT retired
UNION ALL SELECT 'start of ' || milestone, coalesce((SELECT id FROM tasks WHERE id = target), upper(target))
    FROM needs
"""
# A cycle needs an edge that points down the plan. Most plans have none, and then nothing is searched.
_ANY_FORWARD_EDGE = """
SELECT 1 FROM deps d JOIN tasks b ON b.id = d.target
WHERE b.state IN ('pending', 'in_progress', 'blocked') AND CASE WHEN b.path = d.path THEN b.line >= d.line
    ELSE (SELECT rank FROM milestones WHERE path = b.path) > (SELECT rank FROM milestones WHERE path = d.path) END
UNION ALL SELECT 1 FROM milestones b CROSS JOIN deps d ON d.target = b.id JOIN milestones a ON a.path = d.path
    WHERE NOT b.retired AND b.rank >= a.rank
UNION ALL SELECT 1 FROM needs n JOIN milestones a ON a.id = n.milestone
    JOIN milestones b ON b.id = substr(n.target, 1, instr(n.target || '.', '.') - 1)
    WHERE NOT b.retired AND b.rank >= a.rank
LIMIT 1
"""


def link_files(database: Database, *, is_reshaped: bool) -> None:
    """Starting and finishing tasks leaves the plan's shape as it is, and cannot break a sound plan."""
    was_broken = database.execute("DELETE FROM problems WHERE source = ?", (_SOURCE,)).rowcount
    for statement in (*("DELETE FROM milestones", _MILESTONES) * is_reshaped, _BARE_NAMES, _WAITING):
        database.execute(statement)
    if is_reshaped or was_broken:
        _find_problems(database)


def _find_problems(database: Database) -> None:
    for rule, sql, fix in _RULES:
        found = [Problem(rule, path, line, message, fix) for path, line, message in database.execute(sql)]
        report(database, _SOURCE, found)
    database.execute(_DOUBLED_BY_CONFLICT)
    if database.execute(_ANY_FORWARD_EDGE).fetchall():
        report(database, _SOURCE, list(_cycle_problems(database)))


def dependency_edges(database: Database) -> dict[str, list[str]]:
    """What each open task and milestone waits for."""
    edges: dict[str, list[str]] = {}
    for waiter, awaited in sorted(database.execute(_EDGES)):
        edges.setdefault(waiter, []).append(awaited)
    return edges


def cycles(edges: Mapping[str, Sequence[str]]) -> Iterator[list[str]]:
    """Cycles that share no node. There is at least one if the graph has any."""
    finished: set[str] = set()
    for start in edges:
        trail = {} if start in finished else {start: iter(edges[start])}
        while trail:
            node = next(reversed(trail))
            following = next(trail[node], None)
            if following is None:
                finished.add(trail.popitem()[0])
            elif following in trail:
                cycle = [trail.popitem()[0]]
                while cycle[-1] != following:
                    cycle.append(trail.popitem()[0])
                finished.update(cycle)
                yield cycle[::-1]
            elif following in edges and following not in finished:
                trail[following] = iter(edges[following])


def _cycle_problems(database: Database) -> Iterator[Problem]:
    place = "SELECT path, line FROM tasks WHERE id = ?1 UNION ALL SELECT path, line FROM needs WHERE milestone = ?1"
    for cycle in cycles(dependency_edges(database)):
        names = list(dict.fromkeys(name.removeprefix("start of ") for name in cycle))
        path, line = next(row for name in names for row in database.execute(place, (name,)))
        message = f"dependency cycle through {some(names, 8)}"
        yield Problem("dependency-cycle", path, line, message, "remove one of these dependencies")
