"""The commands that no other suite times, in a project of usual size and in one ten times that."""

import shlex

from bench.recall import make_notes
from bench.tasks import make_bank
from bench.timing import ONWARD, git, measure, once

RUNS = 3
# What is timed, then what each run needs first. {n} is the run's number and {task} a task that nothing else uses.
COMMANDS = (
    ("list",),
    ("list --all --json",),
    ("edit {task} --note Soon",),
    ("block {task} Waiting",),
    ("unblock {task}", "block {task} Waiting"),
    ("cancel {task}",),
    ("supersede {task} {first}",),
    ("ask Why{n}? --task {task}",),
    ("answer {task} Because", "ask Why? --task {task}"),
    ("check {first}",),
    ("release {first}", "start {first}"),
    ("dispatch",),
    ("dispatch send", "dispatch sweep --release"),
    ("dispatch brief {first}",),
    ("dispatch sweep --release",),
    ("milestone new Later{n} --lane Z",),
    ("milestone review M01 --clean",),
    ("candidate add Idea{n}",),
    ("stage add Stage{n} --intent Ship",),
    ("goal suggest",),
    ("goal start {milestone}",),
    ("goal stop", "goal start {milestone}"),
    ("plan save shape{n} M01",),
    ("archive survey",),
    ("evolution new --prompt Intent --result State",),
    ("sync ../remote", "remember 'Port {n} is mine' --private"),
    ("upgrade",),
    ("resolve",),
    ("init",),
    ("setup plan --host claude --host codex",),
    ("doctor",),
    ("guide goals",),
    ("--help",),
)


def time_commands(root, scale):
    pending = make_bank(root, 1000 * scale)
    make_notes(root, 500 * scale)
    git(root.parent, "init", "--quiet", "--bare", "remote")
    spare = iter(pending[1:])
    for line, *before in COMMANDS:

        def prepare(number, line=line, before=before):
            names = {"n": number, "task": next(spare), "first": pending[0], "milestone": pending[0][:3]}
            timed, *steps = ([ONWARD, *shlex.split(each.format(**names))] for each in (line, *before))
            for step in steps:
                once(step, root)
            return timed

        yield measure(prepare, root, runs=RUNS)


def run(folder):
    sizes = []
    for scale in (1, 10):
        (home := folder / str(scale)).mkdir()
        sizes.append(time_commands(home / "project", scale))
    print(f"{'tasks and notes':<46}{'1,000 and 500':>16}{'10,000 and 5,000':>20}")
    for (line, *_), *timings in zip(COMMANDS, *sizes, strict=True):
        figures = "".join(f"{each.ratio:12.1f}x {each.megabytes:3.0f} MB" for each in timings)
        print(f"  {line.split(' {')[0].replace('{n}', ''):<40}{figures}", flush=True)
