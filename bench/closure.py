"""The inbox, verify, milestone closure and revert, on small and large projects."""

import itertools
import json

from bench.tasks import make_bank
from bench.timing import ONWARD, commit_all, measure, once, report


def run(folder):
    for count in (100, 10_000):
        root = folder / f"finished-{count}"
        make_bank(root, count, per_file=50 if count > 100 else 10, finished=1)
        for path in itertools.islice((root / "onward/evidence").iterdir(), 10):
            path.write_text(json.dumps({"event": "waiver", "reason": "Needed"}) + "\n" + path.read_text())
        commit_all(root)
        print(f"{count:,} finished tasks, each with an evidence file")
        report("inbox", measure([ONWARD, "inbox"], root))
        report("verify", measure([ONWARD, "verify"], root, runs=3))
        report("verify --since", measure([ONWARD, "verify", "--since", "HEAD"], root, runs=3))
        report(
            "milestone close",
            measure(lambda n: [ONWARD, "milestone", "close", f"M{n + 1:02}", "--reviewed"], root, runs=5),
        )
        for number in range(count):
            (path := root / f"src/{number % 100}/{number}.txt").parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{number}\n")
        commit_all(root)
        report(
            "checkpoint",
            measure(lambda n: [ONWARD, "checkpoint", f"c{n}"], root, runs=5),
            remark=f"{count:,} source files",
        )
        once([ONWARD, "add", "Change a file"], root)
        once([ONWARD, "start"], root)
        (root / "src/0/0.txt").write_text("changed\n")
        report("revert", measure([ONWARD, "revert"], root, runs=3))
