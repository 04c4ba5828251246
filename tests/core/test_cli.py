import os
import pty
import subprocess
from contextlib import suppress

import pytest
from support import ONWARD

import onward


def on_terminal(repo, *words):
    ours, theirs = pty.openpty()
    env = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    process = subprocess.Popen([ONWARD, *words], cwd=repo.root, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    output = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            output += chunk
    process.wait()
    os.close(ours)
    return output.decode()


def test_a_terminal_gets_colour_tables_and_live_output_and_a_pipe_does_not(repo):
    repo.rows("| M01.1 [red]Stays[/red] \x1b]0;title\x07 | `[ ]` | Check: `echo $((6 * 7))` |")
    shown, piped = on_terminal(repo, "list"), repo.text("list")
    assert "\x1b[" in shown and "─" in shown and "[red]Stays[/red]" in shown and "\x1b]" not in shown
    assert "\x1b" not in piped and piped.startswith("M01.1  pending  [red]Stays")
    assert "\n42" in on_terminal(repo, "check", "1") and "42" not in repo.text("check", "1")


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["breif"], "Did you mean brief?"),
        (["add", "A", "--chek", "x"], "Did you mean --check?"),
        (["list", "--state", "pendng"], "Did you mean pending?"),
        (["--nope", "list"], "--nope"),
        (["block", "1"], "REASON"),
    ],
)
def test_wrong_usage_exits_2_with_a_hint(repo, words, hint):
    assert hint in repo.refused(*words, exit_code=2)["message"]


def test_help_leads_with_the_daily_commands(bare):
    assert "Every day:\n  brief" in bare.text("--help")
    assert "--budget" in bare.text("help", "brief")


def test_completion_completes(bare):
    script = 'eval "$(onward completion bash)"; COMP_WORDS=(onward supe); COMP_CWORD=1; _shtab_onward; echo $COMPREPLY'
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout == "supersede\n"


def test_the_python_api_has_the_same_verbs(repo):
    project = onward.open(repo.root, actor="script")
    task = project.add("Make it", checks=["test -f made"])
    assert project.start().owner == "script" and project.brief().task.id == task.id
    with pytest.raises(onward.OnwardError, match="exit code 1"):
        project.done()
    repo.write("made", "")
    assert project.done().task.proof == "proven" == repo.task(task.id)["proof"]
    with pytest.raises(onward.OnwardError, match="no bank"):
        onward.open(repo.root.parent)


def test_a_noun_that_lists_takes_the_verb_list(repo):
    before = repo.files()
    for noun in ("archive", "candidate", "checkpoint", "evolution", "stage", "trace"):
        assert repo.text(noun, "list") == repo.text(noun)
    assert repo.files() == before and repo.json("checkpoint") == {"checkpoints": []}


def test_a_reason_is_the_last_argument_or_an_option(repo):
    repo.rows("| M01.1 A | `[ ]` | |", "| M01.2 B | `[ ]` | |")
    assert repo.json("block", "1", "No key")["task"]["clauses"] == {"blocked": ["No key"]}
    assert repo.json("block", "2", "--reason", "No key")["task"]["clauses"] == {"blocked": ["No key"]}
    repo.refused("block", "1", exit_code=2)
    assert repo.json("cancel", "--reason", "Late", "1")["task"]["clauses"]["reason"] == ["Late"]
