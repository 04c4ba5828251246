"""One call through the doors that stay open, Python and MCP, which pay for no start-up."""

import json
import statistics
import subprocess
import time

import onward
from bench.recall import make_notes
from bench.tasks import make_bank
from bench.timing import BASELINE, ONWARD, once

RUNS = 7


def ratio(call, folder, runs=RUNS):
    """`call` takes the run's number. Where there are several runs, the first only warms up."""
    samples = []
    for number in range(runs):
        time.sleep(0.06)
        baseline, began = once(BASELINE, folder)[0], time.perf_counter()
        call(number)
        samples.append((time.perf_counter() - began) / baseline)
    return statistics.median(samples[1:] or samples)


def arguments(tasks, door):
    """Each MCP tool, and its arguments for a run."""
    return {
        "brief": lambda n: {},
        "recall": lambda n: {"query": "cart case"},
        "remember": lambda n: {"text": f"Port {n} is for {door}"},
        "add": lambda n: {"title": "More"},
        "check": lambda n: {"id": tasks[0]},
        "start": lambda n: {"id": tasks[0]},
        "done": lambda n: {"id": tasks[n]},
        "block": lambda n: {"id": tasks[-1 - n], "reason": "Waiting"},
    }


def through_python(root, tasks):
    project = onward.open(root)
    for name, given in arguments(tasks, "Python").items():
        yield name, ratio(lambda n, name=name, given=given: getattr(project, name)(*given(n).values()), root)


def through_mcp(root, tasks):
    with subprocess.Popen([ONWARD, "mcp"], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method, **message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **message}).encode() + b"\n")
            server.stdin.flush()
            if "id" in message and (result := json.loads(server.stdout.readline())["result"]).get("isError"):
                raise SystemExit(f"{message} failed: {result}")

        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "b", "version": "1"},
        }
        yield "the server's start", ratio(lambda n: send("initialize", id=1, params=hello), root, runs=1)
        send("notifications/initialized")
        for name, given in arguments(tasks, "MCP").items():

            def call(number, name=name, given=given):
                send("tools/call", id=2, params={"name": name, "arguments": given(number)})

            yield name, ratio(call, root)


def run(folder):
    for count in (1000, 10_000):
        pending = make_bank(root := folder / str(count), count)
        make_notes(root, count // 2)
        print(f"{count:,} tasks, {count // 2:,} notes")
        direct = dict(through_python(root, pending))
        for name, served in through_mcp(root, pending[RUNS:-RUNS]):
            python = f"Python {direct[name]:5.1f}x" if name in direct else ""
            print(f"  {name:<20}{python:<16}MCP {served:5.1f}x", flush=True)
