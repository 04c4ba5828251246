"""Tackle: a workspace's board, briefs, decisions, questions and obligations, and the requirements base."""

import posixpath
import re
from collections.abc import Iterator

from onward.bank.fields import by_name, fields
from onward.bank.tables import cells, tables
from onward.base.markdown import Document, Heading, code_spans
from onward.importers.harvest import Group, Harvest, Item, stem
from onward.memory.notes import title_of

PLACES = ("docs/plans/*", "docs/seeds/*", "*")
MARKS = ("task-board.md", "board.md", "resource-usage.md")
_ID = r"\b[TPO]-\d+[a-z]?(?:\.\d+)*"
_BRIEF = rf"(?:tasks|points)/({_ID})(?!\w)"
_FOCUSED = "Gate: Lite"
_SIGNS = {"🔴": "draft", "🟡": "in progress", "⏸": "blocked", "🟢": "complete", "⚪": "skipped"}


def read(harvest: Harvest, folder: str) -> None:
    workspace = folder.rpartition("/")[2]
    files = {}
    for path, text in harvest.texts(folder):
        name = path.removeprefix(f"{folder}/")
        if name.startswith(("legacy-", "verification-records/", "evidence/")) or name == "AGENTS.md":
            harvest.skip(path, "is a backup, a check's record or Tackle's own instructions")
        else:
            files[name] = text
    harvest.groups[workspace] = Group(title_of(files.get("plan.md", "").removeprefix(_FOCUSED)) or workspace)
    board = next((name for name in MARKS[:2] if name in files), None)
    if board:
        harvest.items += (rows := list(_board(Document(files[board]), f"{folder}/{board}", workspace, files)))
        if not rows:
            harvest.remarks.append(f"{folder}/{board}: no table has a Task and a Status column, and a row")
    elif files.get("plan.md", "").lstrip().startswith(_FOCUSED):
        harvest.items.append(_focused(harvest, f"{folder}/plan.md", workspace, files))
    for name, text in files.items():
        path, document = f"{folder}/{name}", Document(text)
        entries = (
            list(_entries(document, r"[DQ]-\d+[a-z]?")) if name in ("decisions.md", "questions.md") else []
        )
        for label, heading, body in entries:
            _add_entry(harvest, path, f"{workspace}/{label}", heading.title, body)
        if not entries:
            harvest.note(path, text, f"{workspace}/{name.rpartition('.')[0]}", tags=[workspace])
    _read_requirements(harvest, posixpath.join(posixpath.dirname(posixpath.dirname(folder)), "requirements"))


def _focused(harvest: Harvest, path: str, workspace: str, files: dict[str, str]) -> Item:
    """A Focused plan has no board: it is one task. Its state is in the history's last snapshot, or in the plan."""
    plan, history = Document(files.pop("plan.md")), Document(files.get("history.md", ""))
    snapshots = [each for each in history.headings if each.title.lower().startswith("state snapshot")]
    said = [
        *fields(plan),
        *(field for last in snapshots[-1:] for field in fields(history, last.at, last.end)),
    ]
    statuses = [_status(field.value) for field in said if field.name in ("status", "state")]
    title, status = harvest.groups[workspace].title, statuses[-1] if statuses else "not stated"
    return Item(
        workspace,
        title,
        status,
        path,
        str(plan),
        workspace,
        checks=_acceptance(plan),
        scope=_write_scope(plan),
    )


def _board(document: Document, path: str, workspace: str, files: dict[str, str]) -> Iterator[Item]:
    """The rows of the task and obligation tables. A brief that a row takes leaves `files`."""
    briefs = {match[1]: name for name in reversed(files) if (match := re.match(_BRIEF, name))}
    for table in tables(document):
        key = table.column("task", "point", "obligation", "id")
        if key is None or table.column("status", "state") is None:
            continue
        for at in table.rows:
            said = dict(zip(table.header, cells(document.lines[at], len(table.header) - 1), strict=False))
            first = said.pop(table.header[key], "").replace("*", "").strip("` ")
            if not first and not any(said.values()):
                continue
            label = match[0] if (match := re.search(_ID, first)) else first
            title = first.replace(label, "", 1).strip(" ·—–-:") or said.pop("what", "")
            brief = Document(files.pop(briefs.get(label, ""), ""))
            awaited = re.findall(rf"({_ID})(?: \[([\w.-]+)\])?", said.get("depends on", ""))
            yield Item(
                f"{workspace}/{label}",
                title,
                _status(said.pop("status", "") or said.pop("state", "")),
                f"{path}:{at + 1}",
                str(brief),
                workspace,
                after=[f"{elsewhere or workspace}/{name}" for name, elsewhere in awaited],
                checks=_acceptance(brief),
                scope=_write_scope(brief),
                fields=said,
            )


def _status(text: str) -> str:
    """A draft task is planned but not yet refined, which here is simply pending."""
    word = next((word for sign, word in _SIGNS.items() if sign in text), re.split(r"[(:—]", text)[0])
    return "pending" if word.strip("*` ").lower() == "draft" else word


def _acceptance(brief: Document) -> list[str]:
    """The shell fence of the brief's acceptance section, on one line."""
    sections = [heading for heading in brief.headings if heading.title.lower().startswith("acceptance")]
    for fence in brief.fences:
        if fence.tag in ("sh", "bash", "shell") and any(each.at < fence.at < each.end for each in sections):
            margin = len(brief.lines[fence.at]) - len(brief.lines[fence.at].lstrip())
            script = "".join(
                line[margin:] or "\n" for line in brief.lines[fence.at + 1 : fence.end - 1]
            ).strip()
            if "\n" not in (joined := script.replace("\\\n", "")):
                return [joined] if joined else []
            quoted = script.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
            return [f"bash -eo pipefail -c $'{quoted}'"]
    return []


def _write_scope(brief: Document) -> list[str]:
    text = next((value for name, value in by_name(fields(brief)).items() if "write scope" in name), "")
    lines = (line.partition(" — ")[0] for line in text.split("\n"))
    paths = [span.code for line in lines for span in code_spans(line)] or text.split(",")
    paths = [path.strip() for path in paths]
    return paths if all(re.fullmatch(r"\S*[./*]\S*", path) for path in paths) else []


def _entries(document: Document, label: str) -> Iterator[tuple[str, Heading, str]]:
    for heading in document.headings:
        if match := re.match(label, heading.title):
            yield (
                match[0],
                heading,
                "".join(document.lines[heading.at : heading.end]).strip().removesuffix("---"),
            )


def _add_entry(harvest: Harvest, path: str, name: str, heading: str, body: str) -> None:
    workspace, _, label = name.rpartition("/")
    _, title, *rest = [*re.split(r"(?<!\s)\s+[·—]\s+", heading), ""]
    said = " ".join(rest).lower()
    if label.startswith("D"):
        successor = re.search(r"superseded by d-(\d+[a-z]?)", said)
        heir = f"{workspace}/D-{successor[1]}" if successor else ""
        harvest.note(
            path, body, name, kind="decision", title=title or heading, aliases=[label], superseded_by=heir
        )
    elif "🔴" in said or re.search(r"\bopen\b", said):
        harvest.items.append(Item(name, f"Answer: {title}", "waiting on owner", path, body, workspace))
    else:
        harvest.note(path, body, name, title=heading, aliases=[label], tags=["question"])


def _read_requirements(harvest: Harvest, folder: str) -> None:
    """Workspaces share these. Their checks stay text: `verify` would run them unasked."""
    known = {note.path for note in harvest.notes}
    for path, text in harvest.texts(folder, "*.md"):
        document = Document(text)
        retired = document.section("Retired")
        for label, heading, body in _entries(document, r"REQ-[\w-]*\w") if path not in known else ():
            status = "retired" if retired and retired.at < heading.at < retired.end else "active"
            harvest.note(
                path,
                body,
                label,
                kind="requirement",
                title=heading.title,
                status=status,
                aliases=[label],
                tags=[stem(path)],
            )
