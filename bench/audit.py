"""Commands and hooks with the audit off and on, and the audit's own commands on a long trail."""

import json
import os

import onward
from bench.tasks import make_bank
from bench.timing import ONWARD, measure, report
from onward.audit import recording, store
from onward.audit.switch import moment, read_switch
from onward.project import auditing

EVENTS = 100_000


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

    report("start", measure(start, root), 12)
    report("done", measure(done, root), 12)
    report("add", measure([ONWARD, "add", "One more", "--check", "true"], root), 12)
    for name in ("UserPromptSubmit", "Stop"):
        event = {
            "hook_event_name": name,
            "session_id": "s",
            "transcript_path": str(transcript),
            "prompt": "go on",
        }
        report(f"hook {name}", measure(hook, root, stdin=json.dumps(event)))


def fill(project, tasks):
    with recording.writing(read_switch(project.bank)) as trail, store.transaction(trail.database):
        for number in range(EVENTS // 5):
            trail.begin(origin := recording.Origin(f"run{number}", "cli", "done", "bench", project.root))
            task = tasks[number % len(tasks)]
            for kind in ("start", "check", "done"):
                trail.add(origin, task, {"event": kind})
            for change in (("pending", "in_progress"), ("in_progress", "completed")):
                trail.add(origin, task, {"event": "transition", "from": change[0], "to": change[1]})


def run(folder):
    for name in ("CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID"):
        os.environ.pop(name, None)
    root, transcript = folder / "audited", folder / "transcript.jsonl"
    pending = make_bank(root, 10_000)
    print("10,000 tasks, the audit off")
    time_work(root, pending, transcript)
    auditing.enable(project := onward.open(root))
    fill(project, pending[100:])
    transcript.write_text("".join(replies(0, 20_000)))
    auditing.catch_up(project)
    print(f"The audit on, with {EVENTS:,} events and a transcript of 20,000 replies")
    time_work(root, pending, transcript)
    for words in (["status"], ["runs"], ["events"], ["events", "--task", pending[500]], ["usage"]):
        report(f"audit {' '.join(words[:2])}", measure([ONWARD, "audit", *words], root, runs=5))
