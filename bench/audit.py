"""Commands and hooks with the audit off and on, and the audit's own commands on a long trail."""

import json
import os
import time

import onward
from bench.tasks import make_bank
from bench.timing import ONWARD, measure, report
from onward.audit import recording, store
from onward.audit.switch import moment, read_switch
from onward.audit.waiting import Origin
from onward.project import auditing

RUNS = 3


def replies(first, count):
    usage = {"input_tokens": 60, "cache_read_input_tokens": 30_000, "output_tokens": 200}
    for number in range(first, first + count):
        message = {"id": f"msg_{number}", "model": "m", "usage": usage, "content": "word " * 100}
        yield json.dumps({"type": "assistant", "timestamp": moment(), "message": message}) + "\n"
        yield json.dumps({"type": "user", "message": {"content": "output " * 600}}) + "\n"


def time_work(root, pending, transcript):
    project = onward.open(root)

    def start(number):
        if number:
            project.done(pending.pop(0))
        return [ONWARD, "start", pending[0]]

    def done(number):
        project.start(pending.pop(0))
        return [ONWARD, "done"]

    def hook(number):
        with transcript.open("a") as file:
            file.writelines(replies(transcript.stat().st_size, 10))
        return [ONWARD, "hook", "claude"]

    report("start", measure(start, root, runs=RUNS), 12)
    report("done", measure(done, root, runs=RUNS), 12)
    for name in ("UserPromptSubmit", "Stop"):
        event = {
            "hook_event_name": name,
            "session_id": "s",
            "transcript_path": str(transcript),
            "prompt": "go on",
        }
        report(f"hook {name}", measure(hook, root, runs=RUNS, stdin=json.dumps(event)))


def long_trail(project, tasks, scale):
    """A year in which each task was added, and then done in a session of 100 replies."""
    auditing.enable(project)
    steps = [{"event": "transition", "from": "pending", "to": "in_progress"}]
    steps += [{"event": kind} for kind in ("start", *("check", "turn_ended") * 22, "done")]
    steps += [{"event": "transition", "from": "in_progress", "to": "completed"}]
    sessions, now = 200 * scale, time.time()
    with (
        recording.writing(project.bank, read_switch(project.bank)) as trail,
        store.transaction(trail.database),
    ):
        for number in range(sessions):
            task, at = tasks[number % len(tasks)], moment(now - 365 * 86400 * (1 - number / sessions))
            trail.begin(adding := Origin(f"run{number}", "cli", "add", "bench", project.root), at)
            trail.add(adding, task, {"event": "transition", "to": "pending"}, at=at)
            trail.begin(origin := Origin(f"claude-{number}", "hook", "claude", "bench", project.root), at)
            for step in (*steps, {"event": "run_finished"}):
                trail.add(origin, task, step, at=at)
            turns = ((f"{number} {turn}", at, origin.run, task) for turn in range(100))
            sql = "INSERT INTO usage VALUES (?, ?, ?, ?, 'm', 1, 60, 30000, 0, 200, NULL)"
            trail.database.executemany(sql, turns)
        store.add_up(trail.database)
    return f"an audit of {50 * sessions:,} events and {100 * sessions:,} replies"


def run(folder):
    for name in ("CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID"):
        os.environ.pop(name, None)
    for scale in (1, 10):
        root, transcript = folder / f"audited-{scale}", folder / f"transcript-{scale}.jsonl"
        pending = make_bank(root, 1000 * scale)
        if scale == 10:
            print("10,000 tasks, the audit off")
            time_work(root, pending, transcript)
        trail = long_trail(onward.open(root), pending[100:], scale)
        transcript.write_text("".join(replies(0, 500 * scale)))
        print(f"{1000 * scale:,} tasks, {trail}, a transcript of {500 * scale:,}")
        time_work(root, pending, transcript)
        for words in (["status"], ["runs"], ["events", "--task", pending[200]], ["usage"]):
            report(f"audit {' '.join(words[:2])}", measure([ONWARD, "audit", *words], root, runs=RUNS))
