"""What the API agent can do: run commands and edit files or, while planning, only read."""

from __future__ import annotations

import json
import os
import posixpath
import re
from functools import partial

from onward.base import process, system
from onward.base.files import locate, read_located, relative, write_atomic
from onward.base.git import git, split
from onward.base.secrets import mask
from onward.base.text import clip, one_line, printable
from onward.runner.site import Site
from onward.runner.territory import Territory, within
from onward.runner.workers.providers import Tool

TIMED_OUT, DENIED = 124, 126
# For the host's shell only. It catches slips, not an opponent.
_DANGEROUS = (
    r"(?:^|[;&|(`\n])\s*(?:sudo|su|doas|mkfs\S*|shutdown|reboot|killall|pkill)\b"
    r"|\brm\s+(?:-\S+\s+)+[\"']?(?:/|~/?|\$HOME/?|\.\./?)\*?[\"']?(?:\s|$)"
    r"|\bgit\s+(?:push|clean|reset\s+--hard)\b|\bdd\s[^;&|]{0,200}of=/dev/"
    r"|\b(?:curl|wget)\b[^|;]{0,500}\|\s*(?:ba|z)?sh\b|:\(\)\s*\{"
)


def editing_tools(site: Site) -> list[Tool]:
    edit = {
        "path": "from the root",
        "old": "text that occurs once; empty to write the whole file",
        "new": "its replacement",
    }
    return [
        Tool(
            "run_shell",
            "Run a bash command at the repository's root.",
            {"cmd": "the command"},
            partial(_shell, site),
        ),
        Tool("edit_file", "Change or create a file.", edit, partial(_edit, site.territory)),
    ]


def reading_tools(territory: Territory, limit: int) -> list[Tool]:
    """These run no command, and see only the files that git does not ignore."""

    def names(folder: str = "") -> list[str]:
        listed = split(git(territory.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        folder = posixpath.normpath(folder or ".")
        return [
            path
            for path in listed
            if path not in territory.hidden and (folder == "." or within(path, [folder]))
        ]

    def read(path: str, line: str) -> str:
        location = locate(territory.root, path)
        if relative(territory.root, location) not in names():
            return "error: there is no such file among those that list_files shows"
        lines = (read_located(location, path) or "").splitlines()
        numbered = [f"{number} {text}" for number, text in enumerate(lines, 1)][max(int(line or 1), 1) - 1 :]
        return clip(mask("\n".join(numbered)[: limit + 200]), limit) or "(nothing)"

    def search(text: str) -> str:
        hidden = [f":(exclude,literal){path}" for path in territory.hidden]
        words = ("grep", "--untracked", "--no-textconv", "-nIiF", "-e", text, "--", ".", *hidden)
        found = git(territory.root, *words, check=False)[: limit * 2].decode(errors="replace")
        return clip(mask(found), limit) or "(nothing)"

    def list_files(folder: str) -> str:
        return clip("\n".join(names(folder)).encode(errors="replace").decode(), limit) or "(nothing)"

    return [
        Tool(
            "list_files", "List the files below a folder.", {"folder": "from the root; . for all"}, list_files
        ),
        Tool(
            "read_file", "Read a file.", {"path": "from the root", "line": "where to start, usually 1"}, read
        ),
        Tool("search", "Find the lines that hold a text.", {"text": "literal, in any case"}, search),
    ]


def _shell(site: Site, command: str) -> str:
    run, log = site.run, site.scratch("command.log")
    run.say(f"  $ {clip(one_line(printable(mask(command[:1000]))), 100)}")
    if run.sandbox.name == "none" and not run.options.allow_dangerous and re.search(_DANGEROUS, command):
        return json.dumps(
            {"exit_code": DENIED, "output": "That command is not allowed here.", "truncated": False}
        )
    timeout = min(run.options.tool_timeout, run.meter.left("seconds"))
    with run.sandbox.confine(site.territory, system.shell(command), site.root) as arguments:
        finished = process.run(arguments, folder=site.root, timeout=timeout, log=log)
    output, is_cut = _both_ends(log, run.options.max_tool_output)
    code = TIMED_OUT if finished.exit_code is None else finished.exit_code
    return json.dumps({"exit_code": code, "output": output, "truncated": is_cut}, ensure_ascii=False)


def _both_ends(log: str, limit: int) -> tuple[str, bool]:
    size = os.path.getsize(log)
    with open(log, "rb") as file:
        if size <= limit:
            return file.read().decode(errors="replace"), False
        head = file.read(limit // 2)
        file.seek(size - limit // 2)
        return (head + b"\n[... cut ...]\n" + file.read()).decode(errors="replace"), True


def _edit(territory: Territory, path: str, old: str, new: str) -> str:
    """This runs outside the sandbox, between commands, so it holds the same lines itself."""
    location = locate(territory.root, path)
    name = relative(territory.root, location)
    ignored = [each for each in territory.ignored if not territory.is_lasting(each)]
    barred = map(str.lower, [*territory.protected, *territory.hidden, *ignored])  # as macOS sees names
    if name not in territory.editable and (territory.is_protected(name) or within(name.lower(), barred)):
        return f"error: {path} is read-only"
    text = read_located(location, path) or ""
    if "\r\n" in text and "\r" not in old + new:
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if old and (found := text.count(old)) != 1:
        return f"error: `old` occurs {found} times in {path}; it must occur once"
    write_atomic(location, (text.replace(old, new) if old else new).encode())
    return "Written."
