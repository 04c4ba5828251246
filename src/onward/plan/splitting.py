"""Moving the tasks of an aggregate status.md into one status file for each milestone."""

from __future__ import annotations

import re
from textwrap import dedent

from onward.bank import clauses, specs
from onward.bank.edits import TASK_HEADER, edited_row
from onward.bank.layout import MILESTONES
from onward.bank.names import AGGREGATE, MARKERS, MILESTONE_ID
from onward.bank.status import columns_of
from onward.bank.tables import Table, new_table, row, tables
from onward.base.markdown import Document
from onward.plan.ids import MilestoneIds
from onward.plan.model import Task
from onward.plan.writer import PlanWriter


def split_aggregate(writer: PlanWriter) -> list[str]:
    """Each section becomes a milestone. Prose stays in status.md, with a link where the tasks were.

    A written ID is kept. A derived one keeps its suffix, which still names the task. Returns the milestones.
    """
    tasks = writer.plan.tasks(milestone=AGGREGATE)
    if not tasks:
        return []
    path = tasks[0].path
    for problem in writer.plan.errors_in(path):
        if problem.rule != "missing-dependency":
            raise problem.refusal()
    document = Document(writer.change.read(path) or "")
    homes = {at: table for table in tables(document) for at in table.rows}
    lines, moved = list(document.lines), {task.line - 1 for task in tasks}
    groups = _groups(writer, document, tasks)
    new_ids: dict[str, str] = {}
    for (milestone, title), members in groups.items():
        text, header = f"# Status {milestone} - {specs.as_heading(title)}\n", None
        for task in members:
            table, at = homes.get(task.line - 1), task.line - 1
            identifier = new_ids[task.id] = re.sub(rf"^{AGGREGATE}\.", f"{milestone}.", task.id)
            if header != (header := _header(table)):
                text += f"\n{header}"
            text += _row(document.lines[at], table, task, identifier)
            _rename_files(writer, task.id, identifier)
            end = at + 1 if table else _item_end(document, at, moved)
            _keep_details(writer, identifier, document.lines[at:end])
            lines[at:end] = [""] * (end - at)
            if table and task.line - 1 == table.rows[0] and moved.issuperset(table.rows):
                lines[table.at : table.rows[0]] = [""] * (table.rows[0] - table.at)
        first = homes.get(members[0].line - 1)
        link = f"Tasks: [status-{milestone}.md](status-{milestone}.md)\n"
        at = first.at if first else members[0].line - 1
        lines[at] = (link + "\n" * bool(lines[at])).replace("\n", document.newline) + lines[at]
        writer.change.write(writer.status_path(milestone), text.replace("\n", document.newline))
    writer.change.write(path, document.bom + "".join(lines))
    described = writer.plan.index.query("SELECT id FROM documents WHERE kind = 'spec'")
    body = f"**Goal.** Deliver these tasks of [status.md]({path.rpartition('/')[2]})."
    if new := [(milestone, title, body) for milestone, title in groups if (milestone,) not in described]:
        index = writer.bank.path(MILESTONES)
        writer.change.write(index, specs.with_milestones(writer.intact(index), new))
    paths = [each.path for each in writer.plan.milestones()] + [
        writer.status_path(each) for each, _ in groups
    ]
    _repoint(writer, [*paths, writer.bank.path(MILESTONES)], new_ids)
    return [milestone for milestone, _ in groups]


def _repoint(writer: PlanWriter, paths: list[str], new_ids: dict[str, str]) -> None:
    """What waits for a task goes on waiting for it, under its new ID."""
    for path in paths:
        if text := writer.change.read(path):
            new = re.sub(rf"\b{AGGREGATE}\.[\w.-]*\w", lambda match: new_ids.get(match[0], match[0]), text)
            writer.change.write(path, new)


def _groups(writer: PlanWriter, document: Document, tasks: list[Task]) -> dict[tuple[str, str], list[Task]]:
    """Tasks by (milestone, title). A task's own ID, or else its heading, may name a milestone with no file."""
    ids, filed = (
        MilestoneIds(writer.bank, writer.plan),
        {each.id for each in writer.plan.milestones(retired=True)},
    )
    sections: dict[str, tuple[str, list[Task]]] = {}
    headings, title = list(reversed(document.headings)), "Earlier work"
    for task in tasks:
        while headings and headings[-1].at < task.line:
            title = headings.pop().title
        own, above = re.match(MILESTONE_ID, task.id), re.match(rf"({MILESTONE_ID})\b[\s:.–—-]*", title)
        named = [name for name in (own and own[0], above and above[1]) if name and name not in filed]
        key = named[0] if named and "-" not in named[0] else f"#{title}"
        sections.setdefault(key, (title[above.end() :] or title if above else title, []))[1].append(task)
    ids.taken.update(key for key in sections if key[0] != "#")
    return {
        (ids.new() if key[0] == "#" else key, title): members for key, (title, members) in sections.items()
    }


def _header(table: Table | None) -> str:
    names = table.header if table and table.header else TASK_HEADER
    return new_table(["ID" if name == "id" else name.capitalize() for name in names])


def _row(line: str, table: Table | None, task: Task, identifier: str) -> str:
    """A table's row moves as it is, with its ID written out. A checkbox becomes a row."""
    if table:
        line = line.rstrip("\r\n") + "\n"
        return (
            line
            if identifier == task.id
            else edited_row(line, columns_of(table), identifier, title=task.title)
        )
    cut = next((clause.start for clause in clauses.clauses(task.title) if clause.start), len(task.title))
    return row(
        [f"{identifier} {task.title[:cut].rstrip(' ;')}", f"`{MARKERS[task.state]}`", task.title[cut:]]
    )


def _item_end(document: Document, start: int, tasks: set[int]) -> int:
    """A checkbox has what is indented below it, up to the next task."""
    end, depth = start + 1, _indent(document.lines[start])
    for at in range(end, len(document.lines)):
        if line := document.lines[at].rstrip():
            if at in tasks or _indent(line) <= depth:
                break
            end = at + 1
    return end


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())


def _keep_details(writer: PlanWriter, task: str, item: list[str]) -> None:
    """A row is one line, so a checkbox with lists, code or paragraphs is kept whole in the task's brief."""
    if any(re.match(r"\s*([-*+] |\d+[.)] |[>|#]|```|~~~|$)", line) for line in item[1:]):
        path = writer.bank.path(f"tasks/{task}.md")
        brief = Document(writer.change.read(path) or f"# {task}\n")
        details = dedent("".join(line.rstrip("\r\n") + "\n" for line in item))
        writer.change.write(path, brief.with_block(len(brief.lines), details))


def _rename_files(writer: PlanWriter, old: str, new: str) -> None:
    for pattern in ("evidence/{}.jsonl", "tasks/{}.md") if old != new else ():
        if (text := writer.change.read(source := writer.bank.path(pattern.format(old)))) is not None:
            writer.change.write(writer.bank.path(pattern.format(new)), text)
            writer.change.write(source, None)
