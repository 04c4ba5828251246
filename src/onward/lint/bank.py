"""The bank's files against each other, beyond what the plan's index reports as it reads them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from onward.bank.layout import HISTORY_INDEX, MILESTONES, Bank
from onward.bank.milestones import entries
from onward.bank.names import AGGREGATE, OPEN_STATES, TASK_ID
from onward.base.errors import OnwardError, Problem
from onward.base.files import read_text
from onward.base.markdown import Document
from onward.index.scan import scan_folder
from onward.lint.repository import Repository, joined
from onward.plan.view import Plan
from onward.proof.evidence import FOLDER, Evidence

_ACTIVE = f"m.kind = 'status' AND m.id != '{AGGREGATE}'"
_SPECS = "SELECT path, line, id FROM documents WHERE kind = 'spec'"

# rule, a query for (path, line, message), fix
_RULES = (
    (
        "missing-spec",
        f"""SELECT path, 1, id || ' has no specification in milestone.md' FROM milestones m
        WHERE {_ACTIVE} AND id NOT IN (SELECT id FROM ({_SPECS}))""",
        "add a section headed with its ID and title",
    ),
    (
        "index-mismatch",
        f"""SELECT path, 1, id || ' is not in the table of milestone.md' FROM milestones m
        WHERE {_ACTIVE} AND id NOT IN (SELECT id FROM listed WHERE NOT retired)
            AND EXISTS (SELECT 1 FROM listed WHERE NOT retired)
        UNION ALL SELECT path, 1, id || ' is not in the history index' FROM milestones
        WHERE retired AND id NOT IN (SELECT id FROM listed WHERE retired)""",
        "add its row",
    ),
    (
        "index-mismatch",
        f"""SELECT path, line, id || ' is retired but still has a specification here' FROM ({_SPECS})
        WHERE id IN (SELECT id FROM milestones GROUP BY id HAVING min(retired))""",
        "remove it; the record keeps its text",
    ),
    (
        "dead-dependency",
        f"""SELECT t.path, t.line, t.id || ' waits for ' || b.id || ', which will never be delivered'
        FROM tasks t JOIN deps d USING (path, line) JOIN tasks b ON b.id = d.target
        WHERE t.state IN {OPEN_STATES} AND NOT t.retired AND b.state IN ('cancelled', 'historical')
        UNION ALL SELECT n.path, n.line, n.milestone || ' waits for ' || m.id || ', which was ' || m.outcome
        FROM needs n JOIN milestones m ON m.id = n.target WHERE m.outcome IN ('cancelled', 'superseded')""",
        "depend on its successor, or remove the dependency",
    ),
    (
        "missing-successor",
        """SELECT path, line, id || ' is marked as replaced but names no successor' FROM tasks
        WHERE state = 'historical' AND NOT retired AND NOT instr(lower(text), 'successor')
            AND json_extract(clauses, '$.successor') IS NULL
        UNION ALL SELECT path, 1, id || ' was superseded but names no successor' FROM documents
        WHERE outcome = 'superseded' AND coalesce(json_extract(fields, '$.successor'), '') = ''""",
        "add `Successor:` and what replaced it, or mark it cancelled",
    ),
    (
        "bad-record",
        f"""SELECT path, line, 'a retired record holds the unfinished task ' || id FROM tasks
        WHERE retired AND state IN {OPEN_STATES}""",
        "restore the record from git, and put the work in an active milestone",
    ),
)
_PLACEHOLDER = re.compile(
    r"\{\{[^{}\n]{1,60}\}\}|(?:^|(?<=\|)|(?<=\*\*)|(?<=:)|(?<=^[-*#])|(?<=^##))[ \t]{0,8}"
    r"(TODO|TBD|FIXME|\[[A-Za-z][a-z]+[^\[\]\n]{2,80}\]|<[A-Za-z]+[ -][A-Za-z -]{2,60}>)\.?[ \t]*(?=\||$)"
)


def bank_problems(repository: Repository, bank: Bank, plan: Plan) -> Iterator[Problem]:
    yield from plan.problems()
    for rule, sql, fix in _RULES:
        yield from (Problem(rule, path, line, message, fix) for path, line, message in plan.index.query(sql))
    yield from _unknown_successors(plan)
    yield from _indexes(repository, bank, plan)
    yield from _evidence(bank, plan)
    for path in scan_folder(bank.root, bank.path("memory-bank"), (".md",)):
        yield from _placeholders(path, repository.text(path) or "")


def _unknown_successors(plan: Plan) -> Iterator[Problem]:
    for task in plan.tasks(states=["historical"]):
        for name in re.findall(rf"^`?({TASK_ID})", task.says("successor")):
            if not plan.has_task(name) or name == task.id:
                message = f"the successor {name} is no other task of this bank"
                yield Problem("missing-successor", task.path, task.line, message, "correct the ID")


def _indexes(repository: Repository, bank: Bank, plan: Plan) -> Iterator[Problem]:
    """Each row of the two index tables against the file that it stands for."""
    known = {row[0]: row[1:] for row in plan.index.query("SELECT id, path, outcome FROM milestones")}
    for path in (bank.path(MILESTONES), bank.path(HISTORY_INDEX)):
        document = Document(repository.text(path) or "")
        for entry in (entry for entry in entries(document) if entry.id in known):
            file, outcome = known[entry.id]
            links = re.findall(r"\]\(([^():#]*status[^():#/]*\.md)", document.lines[entry.at])
            said = entry.cells.get("outcome", "").strip("`*. ").lower()
            if links and file not in [joined(posixpath.dirname(path), link) for link in links]:
                message = f"the row of {entry.id} links {links[0]}, but its file is {file}"
            elif outcome and said in ("completed", "cancelled", "superseded") and said != outcome:
                message = f"the row says {entry.id} was {said}, but its record says {outcome}"
            else:
                continue
            yield Problem("index-mismatch", path, entry.at + 1, message, "correct or remove the row")


def _placeholders(path: str, text: str) -> Iterator[Problem]:
    if re.search(r"\{\{|TODO|TBD|FIXME|\[[A-Za-z][a-z]|<[A-Za-z]", text):
        for at, line in Document(text).unfenced():
            if match := _PLACEHOLDER.search(re.sub("`[^`]*`", "`", line.rstrip())):
                message = f"{match[0].strip()} is a leftover placeholder"
                yield Problem("placeholder", path, at + 1, message, "fill it in, or remove it", "warning")


def _evidence(bank: Bank, plan: Plan) -> Iterator[Problem]:
    """Evidence of a milestone, or of anything else that is no task, has no row to agree with."""
    seen: dict[str, Evidence] = {}
    rows = plan.index.query("SELECT id, path, line, state, retired FROM tasks")
    names = {row[0].lower() for row in rows}
    for path in scan_folder(bank.root, bank.path(FOLDER), (".jsonl",)):
        subject = posixpath.basename(path).removesuffix(".jsonl")
        try:
            text = read_text(bank.root, path) or ""
        except OnwardError as error:
            yield Problem("bad-evidence", path, 1, error.message, error.fix)
            continue
        seen[subject] = evidence = Evidence(text)
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        if len(lines) != len(evidence.records):
            number = next(number for number, line in lines if not Evidence(line).records)
            yield Problem(
                "bad-evidence", path, number, "this line is no record", "remove the line", "warning"
            )
        if re.fullmatch(TASK_ID, subject) and subject.lower() not in names:
            fix = "restore the row or its ID; cancel a task instead of deleting it"
            yield Problem("evidence-mismatch", path, 1, f"there is no task {subject}", fix, "warning")
    for name, path, line, state, retired in rows:
        evidence = seen.get(name) or Evidence(None)
        last = (evidence.records or [{}])[-1].get("event")
        if retired:
            continue
        if state == "completed" and evidence.proof == "claimed" and not evidence.all("done", "import"):
            if evidence.all("start"):  # a row that Onward never worked on is simply claimed
                message = f"{name} was started and is marked done, but Onward never saw its checks pass"
                yield Problem(
                    "evidence-mismatch", path, line, message, f"run `onward done {name}`", "warning"
                )
        elif state in OPEN_STATES and last == "done":
            fix = f"mark it `[+]` again, or take it up with `onward start {name}`"
            yield Problem(
                "evidence-mismatch", path, line, f"{name} was finished, but its row is open", fix, "warning"
            )
