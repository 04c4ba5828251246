"""Each writing command, stopped at each of its file operations by a kill or a full disk."""

import argparse
import json
import os
import re
import resource
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partialmethod

import pytest
from robustness.table import OTHERS, READING, WRITING, run_all
from robustness.world import FOLDER, watched
from support import ONWARD

from onward.base import cache
from onward.cli.parsing import whole_parser

OPERATIONS = {"os.rename", "os.remove", "os.truncate", "os.link", "sqlite3.connect", "subprocess.Popen"}
PASSING = re.compile(
    r"/\.(cache|sync|audit)/|/\.git/(?!config$|onward-audit)|/objects/(?!info/checkpoints)|/remote/|/onward/projects/.*/(setup|hooks|audit-\w+)/|\.lock$|-tmp$"
)
CHECK_RECORD = re.compile(rb'(?m)^.*"event": ?"check".*\n')


def commands(parser, name=""):
    """Every command and verb that can be run."""
    verbs = next((each for each in parser._actions if isinstance(each, argparse._SubParsersAction)), None)
    if name and not (verbs and verbs.required):
        yield name
    for verb, inner in verbs.choices.items() if verbs else ():
        yield from commands(inner, f"{name} {verb}".strip())


def test_every_command_is_in_the_table():
    known = set(commands(whole_parser()))
    lines = [*(case.line for case in WRITING), *READING, *OTHERS]
    names = (" ".join(line.split()[:2]) for line in lines)
    assert {name if name in known else name.split()[0] for name in names} == known


def lasting(picture):
    """The files that matter. That a check ran is true whatever came of the command, so it is left out."""
    files = (
        (name, data) for name, data in picture.items() if data is not FOLDER and not PASSING.search(name)
    )
    return {name: kept for name, data in files if (kept := CHECK_RECORD.sub(b"", data)) or not data}


def shape(files):
    """What two runs share, though their IDs and times differ."""
    return sorted((os.path.dirname(name), re.sub(rb"\w+", b"w", data)) for name, data in files.items())


def differing(one, other):
    return {name for name, _ in one.items() ^ other.items()}


def opens_to_write(event, arguments):
    return event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and isinstance(arguments[0], str)


def run_and_picture(world, words):
    """Run a command to its end, and return each different thing that a kill would have left on the disk."""
    pictures = [world.picture()]

    def watch(event, arguments):
        if event in OPERATIONS or opens_to_write(event, arguments):
            if (picture := world.picture()) != pictures[-1]:
                pictures.append(picture)
            location = arguments[0] if event == "open" else ""
            is_emptied = location and (arguments[2] & os.O_TRUNC or location not in picture)
            if is_emptied and os.path.dirname(location) in picture:
                pictures.append(picture | {location: b""})

    with watched(watch):
        world.do(*words)
    return pictures


def run_on_full_disk(world, words, room):
    """The result of a command whose disk is full after `room` writes, or None if it needs no more."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def watch(event, arguments):
        nonlocal room
        if opens_to_write(event, arguments) and (room := room - 1) < 0:
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))

    if not room:
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        room -= 1
        with watched(watch):
            result = world.call(*words)
        return result if resource.getrlimit(resource.RLIMIT_FSIZE) != limits else None
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("case", WRITING, ids=lambda case: case.line)
def test_a_kill_or_a_full_disk_leaves_the_old_files_or_the_new(world, case, monkeypatch):
    # A cache that is put back must pass for the same one, and git must meet a failed write, not a signal.
    monkeypatch.setattr(cache, "hash", lambda _: 0, raising=False)
    popen = partialmethod(subprocess.Popen.__init__, restore_signals=False)
    monkeypatch.setattr(subprocess.Popen, "__init__", popen)
    run_all(world, ["status", *case.before])
    world.call("status")
    words = shlex.split(case.line)
    first, *killed = run_and_picture(world, words)
    old, new = lasting(first), lasting(last := world.picture())
    assert last != first
    tried = []

    def recover(is_same_run):
        """Run the next command, judge what is left, and try the stopped one again."""
        world.call("status")
        left = lasting(world.picture())
        is_whole = left == new if is_same_run else shape(left) == shape(new)
        if not case.stepwise:
            assert left == old or is_whole, (differing(left, old), differing(left, new))
        else:
            assert not [name for name in differing(left, old) if left.get(name) == b""]
        if shape(left) not in tried:
            tried.append(shape(left))
            again = world.call(*words)
            if left == old or not is_whole:
                assert again.code == 0, again.output
                assert case.line.startswith("revert") or shape(lasting(world.picture())) == shape(new)
        return is_whole

    for picture in killed:
        world.restore(picture)
        recover(is_same_run=True)
    for room in range(100):
        world.restore(first)
        if not (result := run_on_full_disk(world, words, room)):
            break
        assert recover(is_same_run=False) or result.code, "it reported success"
        assert not result.code or json.loads(result.output)["error"]["fix"]


def test_a_full_disk_is_a_clear_error_and_loses_nothing(world, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("no mount namespaces here")
    (small := tmp_path / "small").mkdir()
    script = """
        mount -t tmpfs -o size=4m none "$2" && cp -R "$1/." "$2" && cd "$2" && "$0" list > /dev/null
        cat /dev/zero > .git/filler 2> /dev/null
        "$0" --json add More; "$0" --json done M02.1; "$0" --json remember Cents; "$0" --json list
        rm .git/filler; git status --porcelain; "$0" --json add More
    """
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, ONWARD, world.root, small], capture_output=True
    )
    *refusals, listed, added = map(json.loads, done.stdout.splitlines())
    assert len(refusals) == 3 and all("space" in each["error"]["message"].lower() for each in refusals), (
        refusals
    )
    assert [task["state"] for task in listed["tasks"]][:2] == ["completed", "pending"] and added["task"]


def test_sixteen_writers_and_readers_lose_nothing(repo):
    tasks = [repo.add(f"Task {number}", "--check", "true") for number in range(4)]
    repo.commit()

    def work(number):
        task = tasks[number // 4]
        if number % 4 == 0:
            return [repo.json("start", task), repo.json("done", task)]
        if number % 4 == 1:
            return [repo.add(f"Added {number} {each}") for each in range(2)]
        if number % 4 == 2:
            return [repo.json("remember", f"Fact {number} {each}") for each in range(2)]
        assert repo.json("status")["problems"] == []
        return [repo.json("recall", "fact"), repo.json("brief")]

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    status = repo.json("status")
    assert (status["proof"]["proven"], status["ready"], status["problems"]) == (4, 8, [])
    assert len(list((repo.root / "onward/notes").iterdir())) == 8
