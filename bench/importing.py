"""Importing each format at two sizes. Items have a description, a third are open, and most have a dependency."""

import json

import onward
from bench.timing import ONWARD, git, measure, report

TEXT = "The case goes wrong when the cart is empty.\n" * 8


def items(count):
    """(number, title, whether it is open, the numbers that it waits for)"""
    for number in range(1, count + 1):
        yield number, f"Handle case {number} of the cart", number % 3 == 0, [number - 3] * (number > 3)


def beads(count):
    issues = (
        {
            "id": f"shop-{number}",
            "title": title,
            "description": TEXT,
            "status": "open" if is_open else "closed",
            "priority": number % 5,
            "created_at": "2027-01-01T00:00:00Z",
            "dependencies": [{"depends_on_id": f"shop-{each}", "type": "blocks"} for each in after],
        }
        for number, title, is_open, after in items(count)
    )
    yield ".beads/issues.jsonl", "".join(json.dumps(issue) + "\n" for issue in issues)


def backlog_md(count):
    for number, title, is_open, after in items(count):
        listed = "".join(f"\n  - task-{each}" for each in after)
        said = f"title: {title}\nstatus: {'To Do' if is_open else 'Done'}\ndependencies:{listed}"
        yield f"backlog/tasks/task-{number}.md", f"---\nid: task-{number}\n{said}\n---\n{TEXT}"


def task_master(count):
    tasks = [
        {"id": number, "title": title, "description": TEXT, "dependencies": after}
        | {"status": "pending" if is_open else "done"}
        for number, title, is_open, after in items(count)
    ]
    yield ".taskmaster/tasks/tasks.json", json.dumps({"master": {"tasks": tasks}})


def spec_kit(count):
    lines = (
        f"- [{' ' if is_open else 'X'}] T{number} {title}\n" for number, title, is_open, _ in items(count)
    )
    yield "specs/001-cart/tasks.md", "".join(lines)


def tackle(count):
    rows = ["| Task | What | Depends on | Status |\n|---|---|---|---|\n"]
    for number, title, is_open, after in items(count):
        awaited = "".join(f"T-{each}" for each in after)
        rows.append(f"| T-{number} | {title} | {awaited} | {'Ready to run' if is_open else 'Complete'} |\n")
        yield f"docs/plans/cart/tasks/T-{number}-case.md", f"# Task T-{number}\n\n{TEXT}"
    yield "docs/plans/cart/task-board.md", "".join(rows)


def cline(count):
    yield "memory-bank/projectbrief.md", TEXT
    yield "memory-bank/progress.md", next(spec_kit(count))[1]


def fable(count):
    for number, title, _, after in items(count):
        links = "".join(f"\n  - case-{each}.md" for each in after)
        yield (
            f".claude/notes/cart/case-{number}.md",
            f"# {title}\n---\nstatus: active\nlinks:{links}\n---\n{TEXT}",
        )


def adr(count):
    for number, title, _, after in items(count):
        links = "".join(f"Supersedes [it]({each:05}-case.md)" for each in after)
        yield f"docs/adr/{number:05}-case.md", f"# {title}\n\n{TEXT}\n## Status\n\nAccepted\n\n{links}\n"


def claude_memory(count):
    yield ".claude/memory/MEMORY.md", "# Index\n"
    for number, title, _, _ in items(count):
        yield f".claude/memory/case-{number}.md", f"---\nname: {title}\ntype: project\n---\n{TEXT}"


SOURCES = (beads, backlog_md, task_master, spec_kit, tackle, cline, fable, adr, claude_memory)


def written(folder, files):
    for path, text in files:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def run(folder):
    for count in (1000, 10_000):
        print(f"import --apply, {count:,} items")
        for files in SOURCES:
            name = files.__name__.replace("_", "-")
            source = written(folder / f"{name}-{count}/source", files(count))

            def command(number, name=name, source=source):
                (root := source.parent / f"project-{number}").mkdir()
                git(root, "init", "--quiet")
                onward.init(root)
                return [ONWARD, "-C", root, "import", name, source, "--apply"]

            target = 300 if (files, count) == (beads, 10_000) else None
            report(name, measure(command, folder, runs=3 if target else 1), target)
