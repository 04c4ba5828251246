"""One call through the doors that stay open, Python and MCP, which pay for no start-up."""

import json
import statistics
import subprocess
import time

import onward
from bench.tasks import make_bank
from bench.timing import BASELINE, ONWARD, once


def ratio(call, folder):
    samples = []
    for _ in range(12):
        baseline, began = once(BASELINE, folder)[0], time.perf_counter()
        call()
        samples.append((time.perf_counter() - began) / baseline)
    return statistics.median(samples[1:])


def time_doors(root):
    project = onward.open(root)
    with subprocess.Popen([ONWARD, "mcp"], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method, **message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **message}).encode() + b"\n")
            server.stdin.flush()
            if "id" in message and json.loads(server.stdout.readline())["result"].get("isError"):
                raise SystemExit(f"{message} failed")

        client = {"name": "bench", "version": "1"}
        send(
            "initialize",
            id=1,
            params={"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        )
        send("notifications/initialized")
        for name, given in (("brief", {}), ("recall", {"query": "cart case"}), ("add", {"title": "More"})):
            direct = ratio(lambda name=name, given=given: getattr(project, name)(**given), root)
            call = {"name": name, "arguments": given}
            served = ratio(lambda call=call: send("tools/call", id=2, params=call), root)
            print(f"  {name:<20}Python {direct:5.1f}x   MCP {served:5.1f}x", flush=True)


def run(folder):
    for count in (1000, 10_000):
        make_bank(root := folder / str(count), count)
        print(f"{count:,} tasks")
        time_doors(root)
