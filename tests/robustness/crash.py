"""Run a command once for each of its file operations, killed at that one, and print what is left each time."""

import json
import os
import shutil
import sys
from pathlib import Path

import onward
from onward.cli import main

OPERATIONS = {"os.rename", "os.remove", "os.mkdir", "os.truncate", "sqlite3.connect"}
KILLED = 9


def summary(root):
    project = onward.open(root)
    tasks = [(task.title, task.state, task.proof, task.retired) for task in project.list(all=True)]
    with project.bank.change():  # the next writer clears away what a dead one had staged
        bank = [path for path in Path(root, "onward").rglob("*") if ".cache" not in path.parts]
    files = sorted(path.parent.name + path.suffix for path in bank if path.is_file())
    return [sorted(tasks), files, project.status().problems]


def killed_at(count, words):
    def hook(event, arguments):
        nonlocal count
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if event == "os.mkdir" and os.path.isdir(arguments[0]):
            return
        if (event in OPERATIONS or is_write) and (count := count - 1) < 0:
            os._exit(KILLED)

    if not (child := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.addaudithook(hook)
        os._exit(main(words))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    source, root, *words = sys.argv[1:]
    states, code = [summary(source)], KILLED
    while code == KILLED:
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(source, root, ignore=shutil.ignore_patterns(".cache"))
        onward.open(root).list()
        code = killed_at(len(states) - 1, ["-C", root, *words])
        states.append(summary(root))
    print(json.dumps({"code": code, "states": states}))
