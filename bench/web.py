"""Each page of the explorer over HTTP, and its export, on banks of each shape at one size and at ten times that."""

import json
import statistics
import subprocess
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import onward
from bench.audit import long_trail
from bench.notes import make, sentences, usual
from bench.shapes import retired_records
from bench.tasks import make_bank
from bench.timing import BASELINE, ONWARD, Timing, once, report

RUNS = 3
TARGET = 10
PLAN = [
    "inbox",
    "plan",
    "milestone?id=M01",
    "board",
    "tasks?q=case",
    "graph",
    "graph?milestone=M01",
]
PLAN += ["graph?task=M01.t9", "task?id=M01.t0", "timeline"]


def many_tasks(root, scale):
    make_bank(root, 1000 * scale)
    for number, file in enumerate(sorted((root / "onward/evidence").iterdir())):
        usage = {
            "event": "usage",
            "at": f"2027-01-{number % 28 + 1:02}T12:00:00Z",
            "run": f"run-{number // 20}",
        }
        with file.open("a") as evidence:
            evidence.write(json.dumps(usage | {"input": 9000, "output": 900, "cost": 0.04}) + "\n")
    return f"{1000 * scale:,} tasks", [*PLAN, "document?path=onward/memory-bank/milestone.md"]


def one_status_file(root, scale):
    make_bank(root, 1000 * scale, per_file=1000 * scale)
    return f"{1000 * scale:,} tasks in one file", PLAN


def many_records(root, scale):
    make_bank(root, 200)
    return retired_records(root, scale), ["inbox", "plan", "plan?show=retired", "board", "tasks", "history"]


def many_notes(root, scale):
    make(root, lambda root: usual(root, 500 * scale))
    text = sentences(500 * scale)[0]
    pages = ["inbox", "memory", "memory?freshness=stale", f"memory?q={'+'.join(text.split()[:3])}"]
    return f"{500 * scale:,} notes", [*pages, "note?id=note-0", "library"]


def long_audit(root, scale):
    tasks = make_bank(root, 200 * scale)
    return long_trail(onward.open(root), tasks, scale), [
        "inbox",
        "audit",
        "audit?of=M04",
        "audit?run=claude-1",
    ]


def time_page(url, page, baseline):
    """From connecting to the last byte: the median after one warm-up."""
    address, seconds = urlsplit(url), []
    for _ in range(RUNS + 1):
        began, connection = time.perf_counter(), HTTPConnection(address.netloc)
        connection.request("GET", address.path + page)
        reply = connection.getresponse()
        if reply.status != 200 or not reply.read():
            raise SystemExit(f"{page} answered {reply.status}")
        seconds.append(time.perf_counter() - began)
        connection.close()
    return statistics.median(seconds[1:]) / baseline


def time_shape(root, shape, scale):
    label, pages = shape(root, scale)
    print(label)
    with subprocess.Popen([ONWARD, "explore", "--json"], cwd=root, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            baseline = statistics.median(once(BASELINE, root)[0] for _ in range(7))
            for page in pages:
                ratio = time_page(url, page, baseline)
                resident = subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.pid)])
                report(page[:32], Timing(ratio, int(resident) / 1024), TARGET)
        finally:
            server.terminate()
    if shape in (many_tasks, one_status_file):
        seconds, megabytes = once([ONWARD, "explore", "--export", exported := root / "plan.html"], root)
        size = f"a file of {exported.stat().st_size / 1e6:.1f} MB"
        report("explore --export", Timing(seconds / baseline, megabytes), remark=size)


def run(folder):
    for shape in (many_tasks, one_status_file, many_records, many_notes, long_audit):
        for scale in (1, 10):
            time_shape(folder / f"web-{shape.__name__}-{scale}", shape, scale)
