"""The audit's verbs. Those that answer a question only read; `catch_up` brings in what is waiting."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from onward.audit import gathering, reading, recording, store, upkeep, waiting
from onward.audit.reading import Coverage, Event, Filter, Overview, Run, Usage
from onward.audit.recording import Trail
from onward.audit.switch import CAPTURES, Switch, moment, new_database, read_switch, save_switch
from onward.audit.waiting import Origin
from onward.base.errors import OnwardError, UsageError
from onward.project import witness
from onward.project.workspace import Workspace

_MAX_DAYS = 36_500


class Status(NamedTuple):
    """`problem` says why the database cannot be read, if it cannot."""

    enabled: bool
    database: str | None = None
    capture: str | None = None
    keep_days: int | None = None
    schema: int = store.VERSION
    counts: dict[str, int] | None = None
    coverage: Coverage | None = None
    problem: str | None = None


class Spending(NamedTuple):
    total: Usage
    by: str
    groups: dict[str, Usage]
    coverage: Coverage


class Restored(NamedTuple):
    """`set_aside` is where a damaged database went."""

    events: int
    set_aside: str | None


def enable(project: Workspace, *, capture: str | None = None, keep_days: int | None = None) -> Status:
    """Turn the audit on, or change its settings. What is not given stays as it was."""
    if capture not in (None, *CAPTURES):
        raise UsageError(f"{capture} is not a way to capture", f"use {' or '.join(CAPTURES)}")
    if not 0 <= (keep_days or 0) <= _MAX_DAYS:
        raise UsageError(f"the days to keep must be from 0 to {_MAX_DAYS}", "use 0 to keep everything")
    with project.bank.change():
        old = _with_database(project, "deleted")
        days = old.keep_days if keep_days is None else keep_days
        new = Switch(True, old.database, capture or old.capture, days, old.since if old.enabled else moment())
        with recording.writing(project.bank, old) as trail:
            if new != old:
                record = {"event": "enabled", "capture": new.capture, "keep_days": days}
                trail.add(_origin(project), "", record)
        save_switch(project.bank, new)
    catch_up(project)
    return status(project)


def disable(project: Workspace) -> Status:
    """Stop recording. What was recorded stays."""
    if (switch := read_switch(project.bank)) and switch.enabled:
        catch_up(project)
        recording.attempt(project.bank, lambda trail: trail.add(_origin(project), "", {"event": "disabled"}))
        save_switch(project.bank, switch._replace(enabled=False))
    return status(project)


def catch_up(project: Workspace) -> None:
    """Bring in waiting events, new usage and commits, and expire what is old. If that fails, they go on waiting."""
    with suppress(OnwardError, OSError):
        switch = _switch(project)
        with recording.writing(project.bank, switch, wait=1) as trail:
            if switch.enabled:
                witness.follow_runner(trail, project)
                gathering.gather_usage(trail)
                gathering.gather_commits(trail, _origin(project))
            gathering.expire(trail)


def status(project: Workspace) -> Status:
    if not (switch := read_switch(project.bank)):
        return Status(False)
    known = Status(switch.enabled, switch.database, switch.capture, switch.keep_days)
    try:
        with _reading(project) as database:
            tables = ("runs", "events", "messages", "usage")
            counts = {name: database.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables}
            return known._replace(counts=counts, coverage=_coverage(project, database, Filter()))
    except OnwardError as error:
        gaps = sum(each.kind == "gap" for each in waiting.entries(project.bank, switch))
        coverage = Coverage(False, "", gaps, [error.message])
        return known._replace(coverage=coverage, problem=f"{error.message}; {error.fix}")


def overview(project: Workspace, *, since: str = "", task: str = "", limit: int = 200) -> Overview | None:
    """Runs, usage and coverage at once, or None if the audit was never enabled."""
    if not (switch := read_switch(project.bank)):
        return None
    with _reading(project) as database:
        wanted = _filter(project, database, since, task)
        runs = reading.runs(database, wanted, limit), reading.run_count(database, wanted)
        days, models = (reading.grouped(database, wanted, by) for by in ("day", "model"))
        total, coverage = reading.total(database, wanted), _coverage(project, database, wanted)
        return Overview(switch.enabled, *runs, total, days, models, coverage)


def runs(project: Workspace, *, since: str = "", task: str = "", run: str = "", limit: int = 50) -> list[Run]:
    with _reading(project) as database:
        return reading.runs(database, _filter(project, database, since, task, run), limit)


def events(
    project: Workspace,
    *,
    since: str = "",
    task: str = "",
    run: str = "",
    kind: str = "",
    limit: int = 50,
    content: bool = False,
) -> list[Event]:
    """Newest first. The text of messages is left out unless `content` is set."""
    with _reading(project) as database:
        wanted = _filter(project, database, since, task, run)
        return list(reading.events(database, wanted, kind.lower(), limit, content=content))


def usage(
    project: Workspace, *, by: str = "task", since: str = "", task: str = "", run: str = ""
) -> Spending:
    if by not in reading.GROUPS:
        raise UsageError(f"usage cannot be grouped by {by}", f"use {', '.join(reading.GROUPS)}")
    with _reading(project) as database:
        wanted = _filter(project, database, since, task, run)
        groups, coverage = reading.grouped(database, wanted, by), _coverage(project, database, wanted)
        return Spending(reading.total(database, wanted), by, groups, coverage)


def session_usage(project: Workspace) -> dict[str, Usage]:
    """By task, or nothing where there is no audit to read."""
    catch_up(project)
    with suppress(OnwardError), _reading(project) as database:
        return reading.in_sessions(database)
    return {}


def export(
    project: Workspace, file: str, *, since: str = "", task: str = "", run: str = "", content: bool = False
) -> int:
    """Write a new file of JSON lines, and count them."""
    with _reading(project) as database:
        wanted = _filter(project, database, since, task, run)
        coverage = _coverage(project, database, wanted)
        return upkeep.export(database, _located(project, file), wanted, coverage, content=content)


def purge(project: Workspace, names: Sequence[str], reason: str, *, everything: bool = False) -> list[str]:
    """Erase the text of the named events' messages, or of all. Backups and exports keep theirs."""
    if bool(names) == everything or not reason.strip():
        raise UsageError("a purge takes a reason, and either IDs or --all", "see `onward audit purge --help`")
    with recording.writing(project.bank, _switch(project)) as trail:
        return upkeep.purge(trail, _origin(project), names or _all_messages(trail), reason)


def backup(project: Workspace, file: str) -> str:
    with _reading(project) as database:
        upkeep.backup(database, location := _located(project, file))
    return location


def restore(project: Workspace, file: str) -> Restored:
    """Add what a backup has and the trail lacks. It does not turn the audit on."""
    with upkeep.backed_up(_located(project, file)) as source, project.bank.change():
        known = read_switch(project.bank)
        aside = upkeep.set_aside_if_damaged(known.database) if known else None
        switch = _with_database(project, "damaged" if aside else "deleted")
        with recording.writing(project.bank, switch) as trail:
            count = upkeep.merge(trail.database, source)
            trail.add(_origin(project), "", {"event": "restored", "count": count})
        save_switch(project.bank, switch)
    return Restored(count, aside)


def _switch(project: Workspace) -> Switch:
    if switch := read_switch(project.bank):
        return switch
    raise OnwardError("audit-off", "the audit has never been enabled here", "run `onward audit enable`")


def _with_database(project: Workspace, fate: str) -> Switch:
    """The switch, with a new database if there is none. A gap tells the `fate` of one that was there."""
    known = read_switch(project.bank)
    if known and os.path.exists(known.database):
        return known
    is_in_place = known and os.path.isdir(os.path.dirname(known.database))
    switch = known or Switch(False, "")
    switch = switch if is_in_place else switch._replace(database=new_database(project.bank))
    store.create(switch.database)
    with recording.writing(project.bank, switch) as trail:
        if known:
            trail.add(recording.NOBODY, "", {"event": "gap", "cause": f"the database was {fate}"})
    return switch


@contextmanager
def _reading(project: Workspace) -> Iterator[store.Database]:
    with store.opened(_switch(project).database) as database:
        database.execute("BEGIN")  # every answer is of one moment
        yield database


def _origin(project: Workspace) -> Origin:
    return Origin("", project.door, project.operation, project.actor, project.root)


def _coverage(project: Workspace, database: store.Database, wanted: Filter) -> Coverage:
    return reading.coverage(database, wanted, waiting.entries(project.bank, _switch(project)))


def _all_messages(trail: Trail) -> list[str]:
    return [name for (name,) in trail.database.execute("SELECT id FROM messages")]


def _located(project: Workspace, file: str) -> str:
    return os.path.join(project.start_folder, os.path.expanduser(file))


def _filter(project: Workspace, database: store.Database, since: str, task: str, run: str = "") -> Filter:
    """A task or a run may be named by any unique end of its ID."""
    return Filter(_time(since), task and _subject(project, database, task), run and _run(database, run))


def _subject(project: Workspace, database: store.Database, name: str) -> str:
    """As the plan means the name. A row that was deleted since goes by its whole ID."""
    if database.execute("SELECT 1 FROM events WHERE subject = ?", (name,)).fetchone():
        return name
    plan = project.plan()
    return next((each.id for each in plan.milestones(retired=True, only=name)), None) or plan.task(name).id


def _run(database: store.Database, end: str) -> str:
    sql = "SELECT id FROM runs WHERE substr(id, -length(?1)) = ?1 COLLATE NOCASE ORDER BY length(id) LIMIT 2"
    names = [str(name) for (name,) in database.execute(sql, (end,))]
    if not names:
        raise OnwardError("unknown-run", f"{end} names no run", "see `onward audit runs`")
    if names[1:] and len(names[0]) > len(end):
        raise UsageError(f"{end} could be {names[0]} or {names[1]}", "give more of the ID")
    return names[0]


def _time(given: str) -> str:
    """A date or time, in UTC unless it says otherwise, or an age such as 12h or 7d."""
    from datetime import UTC, datetime

    if not (text := given.strip().upper()):
        return ""
    try:
        if text[-1] in "HD" and text[:-1].isdecimal():
            age = int(text[:-1]) * (3600 if text[-1] == "H" else 86400)
            return moment(max(datetime.now(UTC).timestamp() - age, 0))
        time = datetime.fromisoformat(text.replace("/", "-"))
        return moment(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        raise UsageError(f"{given} is not a time", "write 2031-03-09, 2031-03-09T14:00, 12h or 7d") from None
