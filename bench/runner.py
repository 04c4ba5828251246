"""Onward's own time for each task of a run. The worker and the check do next to nothing."""

import json
import os
import shutil
import statistics
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import onward
from bench.timing import BASELINE, ONWARD, Timing, commit_all, git, once, report

FEW, MANY = 2, 12
EDIT = "echo $RANDOM >> work.txt"


class Model(BaseHTTPRequestHandler):
    """Asks for one edit, then finishes."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = {"id": "1", "function": {"name": "run_shell", "arguments": json.dumps({"cmd": EDIT})}}
        message = {"content": "Done."} if asked["messages"][2:] else {"tool_calls": [call]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *_):
        pass


def run(folder):
    if not shutil.which("bwrap"):
        return print("runner: skipped, as bubblewrap is not installed")
    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    api = ["--model", "none", "--api-key", "none", "--api-base", f"http://127.0.0.1:{server.server_port}/v1"]
    print("Each further task of a run")
    for name, root in _projects(folder):
        for worker, options in (("api", api), ("command", ["--command", EDIT])):
            samples = [_per_task(root, options) for _ in range(3)]
            timing = Timing(statistics.median(each.ratio for each in samples), samples[0].megabytes)
            report(f"{name}, {worker}", timing, 30 if name == "OpenUdon-uws" else None)
    return server.shutdown()


def _projects(folder):
    sizes = {"new bank": 0, "20,000 files": 20_000}
    if corpus := os.environ.get("ONWARD_CORPUS"):
        root = shutil.copytree(
            Path(corpus, "tabilet/OpenUdon-uws"), folder / "real", copy_function=shutil.copyfile
        )
        for path in [root, *root.rglob("*")]:
            path.chmod(0o755 if path.is_dir() else 0o644)
        for page in root.glob("tabilet/memory-bank/tech-stack.md"):
            page.write_text("# Tech stack\n")  # its checks need the project's code
        yield "OpenUdon-uws", _prepared(root)
    for name, count in sizes.items():
        root = folder / f"files-{count}"
        for number in range(count + 1):
            (root / f"part{number // 50}").mkdir(parents=True, exist_ok=True)
            (root / f"part{number // 50}/file{number}.txt").write_text(f"{number}\n")
        yield name, _prepared(root)


def _prepared(root):
    git(root, "init", "--quiet")
    git(root, "config", "user.name", "bench")
    git(root, "config", "user.email", "bench@example.com")
    onward.init(root)
    commit_all(root)
    return root


def _per_task(root, options):
    """The difference between a long run and a short one, which leaves the start-up out."""
    times, baselines = [], []
    for count in (FEW, MANY):
        tasks = [onward.open(root).add("Add a line", checks=["true"]).id for _ in range(count)]
        baselines += [once(BASELINE, root)[0] for _ in range(5)]
        times.append(once([ONWARD, "run", *tasks, *options], root))
    seconds = (times[1][0] - times[0][0]) / (MANY - FEW)
    return Timing(seconds / statistics.median(baselines), times[1][1])
