"""Commands and hooks with the audit off and on, and the audit's own commands on a long trail."""

import json
import os
import time

import onward
from bench.tasks import make_bank
from bench.timing import ONWARD, measure, report
from onward.audit import store
from onward.audit.switch import moment, read_switch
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
    kinds = ("start", "transition", *("check", "turn_ended") * 22, "done", "transition", "run_finished")
    sessions, now = 200 * scale, time.time()
    with (
        store.opened(read_switch(project.bank).database, writing=True) as database,
        store.transaction(database),
    ):
        for number in range(sessions):
            task, at = tasks[number % len(tasks)], moment(now - 365 * 86400 * (1 - number / sessions))
            for run, door, events in (
                (f"run{number}", "cli", ["transition"]),
                (f"claude-{number}", "hook", kinds),
            ):
                sql = "INSERT INTO runs VALUES (?1, ?2, 'work', 'bench', ?3, ?4, ?4, 'completed')"
                database.execute(sql, (run, door, project.root, at))
                sql = """INSERT INTO events SELECT ?1 || ' ' || key, ?2, ?1, value, ?3, ?4, 'bench', ?5,
                    json_object('from', 'in_progress', 'to', 'completed') FROM json_each(?6)"""
                database.execute(sql, (run, at, task, door, project.root, json.dumps(events)))
            sql = """INSERT INTO usage SELECT ?1 || ' ' || key, ?2, ?1, ?3, 'm', 1, 60, 30000, 0, 200, NULL
                FROM json_each(?4)"""
            database.execute(sql, (run, at, task, json.dumps([0] * 100)))
        store.add_up(database)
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
