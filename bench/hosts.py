"""Each hook as a host runs it, shell included."""

import shutil

import onward
from bench.recall import in_new_sessions, make_notes
from bench.tasks import make_bank
from bench.timing import ONWARD, measure, report
from onward.hosts.wiring import hook_command


def time_hooks(folder, root, question, target):
    command = ["sh", "-c", hook_command("claude").replace("onward", f"'{ONWARD}'", 1)]

    def row(label, name, target=None, **fields):
        def prepare(number):  # a task's stop is held only once
            for state in folder.glob("state/onward/projects/*/hooks") if name == "Stop" else ():
                shutil.rmtree(state)
            return command

        event = {"hook_event_name": name, "cwd": str(root)} | fields
        report(label, measure(prepare, root, stdin=in_new_sessions(event)), target)

    row("prompt, with notes", "UserPromptSubmit", target, prompt=question)
    row("prompt, silent", "UserPromptSubmit", target, prompt="thanks, go on")
    row("file read, with notes", "PostToolUse", tool_name="Read", tool_input={"file_path": "src/part7.py"})
    row("shell command, no file", "PostToolUse", tool_name="Bash", tool_input={"command": "make test"})
    row("before a write", "PreToolUse", tool_name="Write", tool_input={"file_path": "src/part7.py"})
    row("start", "SessionStart", source="startup")
    row("stop, held", "Stop")
    row("end", "SessionEnd")


def run(folder):
    for count, target in ((100, 4.5), (5000, 4.5), (10_000, 6)):
        root = folder / f"notes-{count}"
        pending = make_bank(root, 1000)
        question = " ".join(make_notes(root, count)[7].split()[:12])
        onward.open(root).start(pending[0])
        (root / "cart.py").write_text("TOTAL = 1\n")
        print(f"{count:,} notes, 1,000 tasks")
        time_hooks(folder, root, question, target)
