"""The task commands, beside Backlog.md when `backlog` is on PATH."""

import json
import shutil
import subprocess

import onward
from bench.timing import ONWARD, commit_all, git, measure, report

# tasks, rows in each status file, share that is finished
SHAPES = [(100, 50, 0.5), (1000, 50, 0.5), (10_000, 50, 0.5), (10_000, 10_000, 0.5), (10_000, 50, 0.98)]


def make_bank(root, count, per_file=50, finished=0.5):
    """Each task depends on the one before, and each finished task has an evidence file."""
    root.mkdir()
    onward.init(root)
    (root / "onward/evidence").mkdir()
    names = [f"{'MNPQ'[n // per_file // 99]}{n // per_file % 99 + 1:02}.t{n}" for n in range(count)]
    files, specs = {}, "# Milestones\n"
    for number, name in enumerate(names):
        is_done = number < count * finished
        after = f"Depends on: {names[number - 1]}; " if number else ""
        row = f"| {name} Handle case {number} of the cart | `[{'+' if is_done else ' '}]` | {after}Check: `true` |\n"
        files.setdefault(name[:3], []).append(row)
        if is_done:
            records = [{"event": "start", "actor": "bench"}, {"event": "done", "proof": "proven"}]
            (root / f"onward/evidence/{name}.jsonl").write_text(
                "".join(json.dumps(r) + "\n" for r in records)
            )
    for milestone, rows in files.items():
        specs += f"\n## {milestone} - Part {milestone}\n\n**Goal.** Build it.\n\n**Acceptance.** It works.\n"
        header = f"# Status {milestone} - Part\n\n| Item | State | Notes |\n|---|---|---|\n"
        (root / f"onward/memory-bank/status-{milestone}.md").write_text(header + "".join(rows))
    (root / "onward/memory-bank/milestone.md").write_text(specs)
    commit_all(root)
    git(root, "config", "user.name", "bench")
    return names[int(count * finished) :]


def make_backlog(root, count):
    root.mkdir()
    git(root, "init", "--quiet")
    setup = ["backlog", "init", "bench", "--defaults", "--integration-mode", "none"]
    subprocess.run(setup, cwd=root, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    for number in range(1, count + 1):
        (root / f"backlog/tasks/task-{number} - Handle-case-{number}.md").write_text(
            f"---\nid: TASK-{number}\ntitle: Handle case {number} of the cart\n"
            f"status: {'Done' if number <= count / 2 else 'To Do'}\ncreated_date: '2027-01-01'\n"
            f"dependencies: [{f'TASK-{number - 1}' * (number > 1)}]\n---\n"
        )
    commit_all(root)


def peer_timings(root, count):
    make_backlog(root, count)
    last = str(count)
    commands = {
        "next": ["list", "--status", "To Do", "--plain"],
        "show": ["view", last, "--plain"],
        "add": ["create", "One more"],
        "done": ["edit", last, "--status", "Done"],
    }
    return {name: measure(["backlog", "task", *words], root, runs=3) for name, words in commands.items()}


def time_shape(folder, count, per_file, finished):
    root = folder / f"onward-{count}-{per_file}-{finished}"
    pending = make_bank(root, count, per_file, finished)
    with_peer = shutil.which("backlog") and (per_file, finished) == (50, 0.5)
    peers = peer_timings(folder / f"backlog-{count}", count) if with_peer else {}
    project = onward.open(root)

    def row(name, command, target):
        peer = peers.get(name)
        remark = f"Backlog.md {peer.ratio:.0f}x, {peer.megabytes:.0f} MB" if peer else ""
        report(name, measure(command, root), target, remark)

    def start(number):
        if number:
            project.done(pending[number - 1])
        return [ONWARD, "start", pending[number]]

    def done(number):
        project.start(pending[11 + number])
        return [ONWARD, "done"]

    print(f"{count:,} tasks, {per_file:,} to a file, {finished:.0%} finished")
    row("start", start, 12)
    for words in (["next"], ["status"], ["show", pending[11]], ["brief"]):  # with a task in progress
        row(words[0], [ONWARD, *words], 5 if count <= 1000 else 6)
    row("done", done, 12)
    row("add", [ONWARD, "add", "One more", "--check", "true"], 12)


def run(folder):
    for shape in SHAPES:
        time_shape(folder, *shape)
