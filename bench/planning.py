"""Proposals of growing size, and what an active goal adds to `next`."""

import shutil

import onward
from bench.tasks import make_bank
from bench.timing import ONWARD, commit_all, measure, report
from onward.project import goals


def proposal_text(count, per_milestone=50):
    lines = ["milestones:"]
    for number in range(count):
        if number % per_milestone == 0:
            lines.append(f"  - title: Part {number}\n    lane: MNP\n    acceptance: It works\n    tasks:")
        after = f", after: t{number - 1}" if number else ""
        lines.append(
            f"      - {{title: Case {number}, name: t{number}, checks: make, scope: src/{number}.py{after}}}"
        )
    return "\n".join(lines)


def time_proposal(folder, count):
    empty, root, plan = folder / f"empty-{count}", folder / f"planned-{count}", folder / f"plan-{count}.yaml"
    empty.mkdir()
    onward.init(empty)
    commit_all(empty)
    plan.write_text(proposal_text(count))

    def apply(number):
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(empty, root)
        return [ONWARD, "-C", root, "plan", "apply", plan]

    print(f"A proposal of {count:,} tasks")
    report("plan show", measure([ONWARD, "plan", "show", plan], empty, runs=3))
    report("plan apply", measure(apply, folder, runs=3))


def run(folder):
    for count in (10, 1000, 10_000):
        time_proposal(folder, count)
    root = folder / "goal"
    pending = make_bank(root, 10_000)
    print("10,000 tasks")
    report("next, no goal", measure([ONWARD, "next"], root), 6)
    goals.start(onward.open(root), list(dict.fromkeys(name[:3] for name in pending))[:5])
    report("next, with a goal", measure([ONWARD, "next"], root), 6)
    report("goal", measure([ONWARD, "goal"], root, runs=3))
    report("retro", measure([ONWARD, "retro"], root, runs=3))
