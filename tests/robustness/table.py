"""Every command, by whether it writes, with arguments that work in the world that `furnish` makes."""

import json
import shlex
import shutil
from collections.abc import Callable
from typing import NamedTuple

import pytest
from support import HEADER

from onward.base.claude import memory_folder


class Case(NamedTuple):
    """`before` are commands to run first, or functions of the world.

    A `stepwise` command changes files that no one journal covers. Each is whole, and a second run finishes the job.
    """

    line: str
    before: tuple[str | Callable, ...] = ()
    stepwise: bool = False


def writes(line, *before, stepwise=False):
    return Case(line, before, stepwise)


def run_all(world, steps):
    for step in steps:
        step(world) if callable(step) else world.do(*shlex.split(step))


def furnish(world):
    world.git("init", "--quiet", "--template=")
    world.write("cart.py", "def total():\n    return 1\n\n\ndef pay():\n    return total()\n")
    world.do("init")
    run_all(world, ["milestone new First --acceptance Works", "milestone new Second --acceptance Works"])
    world.rows("| M01.1 Finished | `[ ]` | Check: `true` |")
    world.rows(
        "| M02.1 Open | `[ ]` | Check: `true`; Scope: `cart.py` |",
        "| M02.2 Stuck | `[!]` | Blocked: No key |",
        "| M02.3 Judged | `[ ]` | Sign-off: Looks right |",
        milestone="M02",
    )
    world.write("onward/notes/cents.md", "---\ncites:\n  - cart.py::total\n---\nTotals are in cents.\n")
    world.write("onward/traces/queue.md", "---\nstatus: open\n---\n# Choose a queue\n")
    tasks = [{"title": "One", "brief": "Long."}, {"title": "Two"}]
    world.write("plan.json", json.dumps({"milestones": [{"title": "Next", "tasks": tasks}]}))
    issues = ({"id": each, "title": each, "status": each, "description": "A"} for each in ("open", "closed"))
    world.write(".beads/issues.jsonl", "\n".join(map(json.dumps, issues)))
    run_all(
        world,
        [
            "stage add First --intent Ship",
            "stage add Second --intent Ship",
            "candidate add Fines --reason Later --trigger Asked",
            "note confirm cents",
        ],
    )
    world.commit()
    world.do("done", "M01.1")
    world.commit()
    world.git("gc", "--quiet")
    world.do("brief")


def no_bank(world):
    shutil.rmtree(world.root / "onward")


def old_layout(world):
    no_bank(world)
    world.write(
        "memory-bank/milestone.md", "# Milestones\n\n## M01 - Work\n\nSee memory-bank/status-M01.md.\n"
    )
    world.write("memory-bank/status-M01.md", f"{HEADER}| M01.1 Open | `[ ]` | |\n")
    world.write("evolution/prompt-v1.md", "Intent\n")


def edit_code(world):
    world.write("cart.py", "# Money\n" + world.read("cart.py"))
    world.write("new.py", "NEW = 1\n")


def cite_a_line(world):
    for path in ("AGENTS.md", "onward/memory-bank/lessons.md"):
        world.write(path, world.read(path) + "\nPaying is at `cart.py:5`.\n")
    world.commit()


def conflict(world):
    for branch in (["-b", "other"], ["main"]):
        world.git("checkout", "--quiet", *branch)
        run_all(
            world,
            [
                f"add {branch[-1]} --milestone M02",
                f"candidate add {branch[-1]} --reason Later --trigger Asked",
            ],
        )
        world.commit()
    with pytest.raises(AssertionError, match="CONFLICT"):
        world.git("merge", "other")


def fill_dossier(world):
    path = "onward/docs/archive-C01.md"
    world.replace(path, "|---|---|\n", "|---|---|\n| Totals are whole | `cart.py:1` |\n")
    world.replace(path, "Responsibilities\n", "Responsibilities\n\nTotals.\n")


def orphan(world):
    world.git("rm", "--quiet", "cart.py")


def remote(world):
    world.git("init", "--quiet", "--bare", "--template=", "../remote")


def auto_memory(world):
    world.write(f"{memory_folder(str(world.root))}/port.md", "The port is 81.\n")


def fire_hook(world):
    world.hook("SessionStart")


def goal_with_grant(world):
    grant = "  M02:\n    - [+] grant_id: go\n      action: git.commit\n      executor: coordinator\n"
    world.write("onward/memory-bank/goal.txt", f"STATUS_ORDER: M02\nAUTHORIZATION_GRANTS:\n{grant}")


def grow(world):
    """Add the kinds of file that only readers need."""
    steps = ["plan save shop M02", ARCHIVE, fill_dossier, "archive freeze C01", "goal start M02"]
    steps += ["evolution new --prompt Intent --result State", "evolution freeze", "goal suggest M02"]
    run_all(world, [*steps, "milestone close M01 --reviewed", "handoff Begun", "note retire cents Why"])
    run_all(world, ["remember 'Totals are in cents.' --cite cart.py::total", SEND])
    world.write("onward/tasks/M02.1.md", "Totals, at length.\n")
    world.write("docs/guide.md", "# Totals\n\nSee `cart.py:1`.\n")
    world.commit()


START, AUDIT, SEND = "start M02.1", "audit enable --capture relevant", "dispatch send --limit 1"
ARCHIVE = "archive new Cart --path cart.py"
DECIDE = ("trace log queue inspect Load", "trace log queue decide SQLite")
SETUP = "--host claude --yes"

WRITING = [
    writes("add More --milestone M02"),
    writes("answer M02.1 Yes", "ask Why? --task M02.1"),
    writes("approve M02.3"),
    writes("plan save shop M02"),
    writes("archive freeze C01", ARCHIVE, fill_dossier),
    writes(ARCHIVE),
    writes("ask Why? --task M02.1"),
    writes("audit backup ../backup", AUDIT),
    writes("audit disable", AUDIT, stepwise=True),
    writes(AUDIT, stepwise=True),
    writes("audit export ../export.jsonl", AUDIT),
    writes("audit purge --all --reason Private", AUDIT, "block M02.1 Why"),
    writes("audit restore ../backup", AUDIT, "audit backup ../backup"),
    writes("block M02.1 Why", START),
    writes("cancel M02.1 Why"),
    writes("candidate add Loans --reason Later --trigger Asked"),
    writes("candidate drop Fines"),
    writes("candidate promote Fines"),
    writes("check M02.1"),
    writes("checkpoint before"),
    writes("dispatch accept M02.1", SEND, "dispatch report M02.1 done"),
    writes("dispatch report M02.1 done", SEND),
    writes(SEND),
    writes("dispatch sweep --release", SEND),
    writes("done M02.1", START),
    writes("edit M02.1 --note Soon"),
    writes("evolution freeze", "evolution new --prompt Intent --result State"),
    writes("evolution new --prompt Intent --result State"),
    writes("explore --export plan.html"),
    writes("goal approve", goal_with_grant),
    writes("goal start M02"),
    writes("goal stop", goal_with_grant, "goal approve", stepwise=True),
    writes("goal suggest M02"),
    writes("handoff Halfway", "handoff Begun"),
    writes("import beads --apply"),
    writes("init", no_bank),
    writes("lint --fix AGENTS.md onward/memory-bank/lessons.md", cite_a_line, edit_code),
    writes("mcp allow M02.1", "edit M02.1 --check :"),
    writes("milestone close M01 --reviewed"),
    writes("milestone new Later"),
    writes("milestone review M01 --finding 'P1: Wrong'"),
    writes("note confirm cents --cite cart.py::pay"),
    writes("note dispute cents Why"),
    writes("note reactivate cents", orphan, "tidy --apply"),
    writes("note retire cents Why"),
    writes("note supersede cents 'Totals are in mills.'"),
    writes("plan apply plan.json"),
    writes("release M02.1", START),
    writes("remember 'Refunds take a week.'"),
    writes("remember 'My port is 81.' --private"),
    writes("resolve", conflict),
    writes("revert M02.1 --apply", START, edit_code, stepwise=True),
    writes(f"setup apply {SETUP}", stepwise=True),
    writes("setup git --yes", stepwise=True),
    writes("import claude-memory --apply", auto_memory),
    writes("setup memory off --yes", f"setup apply {SETUP}", fire_hook, stepwise=True),
    writes(f"setup restore {SETUP}", f"setup apply {SETUP}", stepwise=True),
    writes("stage add Third --intent Ship"),
    writes("stage enter STG-02"),
    writes("stage withdraw STG-02"),
    writes(START),
    writes("supersede M02.2 M02.1"),
    writes("sync ../remote", remote, "remember Mine --user", stepwise=True),
    writes("tidy --apply", orphan),
    writes("trace close queue Done", *DECIDE, "trace promote queue"),
    writes(DECIDE[0]),
    writes("trace new Choose"),
    writes("trace promote queue", *DECIDE),
    writes("unblock M02.2"),
    writes("upgrade --apply", old_layout, stepwise=True),
    writes(
        "verify --prove", lambda world: world.rows("| M03.1 A | `[+]` | Check: `true` |", milestone="M03")
    ),
    writes("verify replace true : --reason Why"),
    writes("verify retire true --reason Why"),
]

READING = [
    *("plan saved", "plan saved shop", "archive", "archive check", "archive survey", "evolution"),
    *("audit", "audit events", "audit runs", "audit status", "audit usage"),
    *("brief", "brief M02.1", "inbox", "list --all", "next", "status", "retro M01", "recall totals"),
    *("show M01.1", "show M02.1", "show cents", "show cents --links", "show queue", "note dispute cents"),
    *("candidate", "stage", "goal", "goal may git.commit", "milestone review M02", "plan show plan.json"),
    *(
        "code callers total",
        "code find total",
        "code impact",
        "code map",
        "lint",
        "tidy",
        "trace",
        "trace list",
    ),
    *("checkpoint", "revert M02.1", "dispatch", "dispatch brief M02.1", "import", "import beads", "upgrade"),
    *("archive list", "candidate list", "evolution list", "stage list", "trace"),
    *("doctor", "setup plan --host claude", "setup verify", "guide"),
]

# Servers and hooks are read through their own doors. Unattended runs are killed in tests/runner.
OTHERS = ["hook", "mcp", "explore", "completion", "setup", "run", "chat", "eval"]
