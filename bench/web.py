"""Each page of the explorer, over HTTP, on large banks."""

import json
import statistics
import subprocess
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

from bench.tasks import make_bank
from bench.timing import BASELINE, ONWARD, Timing, measure, once, report

# tasks, rows in each status file, share that is finished
SHAPES = [(500, 50, 0.5), (10_000, 50, 0.5), (10_000, 10_000, 0.5), (10_000, 50, 0.98)]
NOTES = 200
RUNS = 9


def make(root, count, per_file, finished):
    """The task benchmark's bank, with notes and a month of usage. Returns the address of each page."""
    pending = make_bank(root, count, per_file, finished)
    (root / "onward/notes").mkdir()
    for number in range(NOTES):
        text = f"Case {number} of the cart keeps {number * 7919:x} apart from {number * 104729:x}.\n"
        (root / f"onward/notes/note-{number}.md").write_text(text)
    for number, file in enumerate(sorted((root / "onward/evidence").iterdir())):
        usage = {
            "event": "usage",
            "at": f"2027-01-{number % 28 + 1:02}T12:00:00Z",
            "run": f"run-{number // 20}",
        }
        with file.open("a") as evidence:
            evidence.write(json.dumps(usage | {"input": 9000, "output": 900, "cost": 0.04}) + "\n")
    task, milestone = pending[0], pending[0][:3]
    return [
        *("inbox", "plan", f"milestone?id={milestone}", "board", "tasks", "tasks?q=case+77", "graph"),
        *(f"graph?milestone={milestone}", f"graph?task={task}", f"task?id={task}", "task?id=M01.t0"),
        *("memory", "memory?q=cart+case", "note?id=note-1", "library", "history"),
        *("document?path=onward/memory-bank/milestone.md", "timeline", "audit"),
    ]


def time_page(url, page, root):
    """From connecting to the last byte, after one warm-up, over a baseline run before each."""
    address, samples = urlsplit(url), []
    for _ in range(RUNS + 1):
        baseline, began = once(BASELINE, root)[0], time.perf_counter()
        connection = HTTPConnection(address.netloc)
        connection.request("GET", address.path + page)
        reply = connection.getresponse()
        if reply.status != 200 or not reply.read():
            raise SystemExit(f"{page} answered {reply.status}")
        samples.append((baseline, time.perf_counter() - began))
        connection.close()
    baselines, seconds = zip(*samples[1:], strict=True)
    return statistics.median(seconds) / statistics.median(baselines)


def time_shape(folder, count, per_file, finished):
    root = folder / f"web-{count}-{per_file}-{finished}"
    pages = make(root, count, per_file, finished)
    print(f"{count:,} tasks, {per_file:,} to a file, {finished:.0%} finished, {NOTES} notes")
    with subprocess.Popen([ONWARD, "explore", "--json"], cwd=root, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            for page in pages:
                ratio = time_page(url, page, root)
                resident = subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.pid)])
                report(page[:32], Timing(ratio, int(resident) / 1024), 10)
        finally:
            server.terminate()
    exported = folder / "plan.html"
    timing = measure([ONWARD, "explore", "--export", exported], root, runs=1)
    report("explore --export", timing, remark=f"a file of {exported.stat().st_size / 1e6:.1f} MB")


def run(folder):
    for shape in SHAPES:
        time_shape(folder, *shape)
