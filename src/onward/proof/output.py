"""What a check's output says: why it failed, and whether any test ran."""

from __future__ import annotations

import os
import re
from hashlib import sha256

from onward.base.secrets import MASK, mask
from onward.base.text import clip, printable

_KEY_LINES = 5
_SECRET_NAME = r"(?i)(^|_)(token|secret|password|passwd|key|credentials?)$"
_ERROR = r"(?i)error\b|exception\b|\bfail|panic|\bassert|not found|not ok|^E\s|[✕✖×●]|\.go:\d+: "
_VOLATILE = (
    r"0x[0-9a-fA-F]+|\b[0-9a-f-]{12,}\b|\d[\d.]* ?(?:[mµn]?s|sec\w*)\b|duration_ms\W+[\d.]+|\d{4}-\d\d-\d\d"
    r"|\d+:\d\d:[\d.]+|(?<=:)\d+|(?<=line )\d+|(?<=' \()\d+|/(?:tmp|var/folders)/\S+|[=_-]{3,}|\s+"
)
# How pytest, unittest, Go, Cargo, TAP, and Jest and its like name a test that failed.
_FAILED_TEST = (
    r"(?m)^ *(?:(?:FAILED|ERROR) (\S+::\S+)|(\S+::\S+) FAILED|(?:FAIL|ERROR): (\w+ \(\S+\))|--- FAIL: (\S+)"
    r"|test (\S+) \.\.\. FAILED|not ok \d+ - (.+)"
    r"|[✕✖×●] (?!failing tests:|Console$|Test suite failed)(.+?)(?: \(?\d[\d.]{0,12} ?m?s\)?)?$)"
)

# For each runner: a word to look for first, how it says that nothing ran, and how it says that something did.
_RUNNERS = {
    "pytest": (
        (" in ",),
        r"^[= ]*(?:no tests (?:ran|collected)|(?:\d+ (?:skipped|deselected|xfailed|warnings?),? )+"
        r"|[\d/]+ tests? collected)[^\n]{0,40}in [\d.]+s",
        r"\b[1-9]\d* (?:passed|failed|errors?|passing)\b",
    ),
    "unittest": (
        ("Ran ",),
        r"^Ran 0 tests in|^Ran (\d+) tests? in \S+\s+OK \(skipped=\1\)",
        r"^Ran ([1-9]\d*) tests? in \S+\s+(?!\s|OK \(skipped=\1\))",
    ),
    "jest, vitest, mocha": (
        ("No test", "Tests", "0 passing"),
        r"^ *No tests? (?:files )?found|^ *Tests:? +(?:0 total|no tests|\d+ (?:skipped|todo))|^ *0 passing",
        r"^ *[1-9]\d* failing",
    ),
    "node:test": (("pass 0",), r"^[#ℹ] pass 0$", r"^[#ℹ] (?:pass|fail) [1-9]"),
    "go": (
        ("[no test",),
        r"\[no test(?: files|s to run)\]",
        r"^(?:ok |FAIL)\s+\S+\s+(?:[\d.]+s|\(cached\)|\[build)(?!.*\[no tests to run)",
    ),
    "cargo": (("test result",), r"^test result: ok\. 0 passed", r"^test result: FAILED"),
    "maven, gradle": (
        ("Tests run", "No tests", "Tests are", ":test "),
        r"Tests run: (\d+), Failures: 0, Errors: 0, Skipped: \1\b|\] (?:No tests to run|Tests are skipped)"
        r"|:test (?:NO-SOURCE|SKIPPED)",
        r"Tests run: (\d+), (?!Failures: 0, Errors: 0, Skipped: \1\b)|:test(?: UP-TO-DATE| FROM-CACHE| FAILED)?$",
    ),
}


def masked(output: str) -> str:
    """Output without credentials: those of a known shape, and the values of secret variables."""
    output = printable(output.replace("\r\n", "\n").replace("\r", "\n"))
    for name, value in os.environ.items():
        if len(value) >= 8 and value in output and re.search(_SECRET_NAME, name):
            output = output.replace(value, MASK)
    return mask(output)


def key_lines(output: str) -> str:
    """The last few lines that name an error or, if none does, the last lines."""
    lines = [clip(line.strip(), 200) for line in output.split("\n") if line.strip()]
    errors = [line for line in lines if re.search(_ERROR, line)]
    return "\n".join(list(dict.fromkeys(errors or lines))[-_KEY_LINES:])


def signature(command: str, lines: str) -> str:
    """The same for the same failure, whatever its times, addresses and line numbers."""
    return sha256(os.fsencode(f"{command}\0{re.sub(_VOLATILE, '', lines)}")).hexdigest()[:12]


def failed_tests(lines: str) -> list[str]:
    """A signature for each. It is the same under any command, and whatever failed beside it."""
    names = ("".join(groups) for groups in re.findall(_FAILED_TEST, lines))
    return [sha256(os.fsencode(name)).hexdigest()[:12] for name in dict.fromkeys(names)]


def ran_no_tests(output: str) -> bool:
    """Whether a runner says that it ran nothing, and none says otherwise."""
    output = printable(output)
    if not any(
        any(word in output for word in words) and re.search(nothing, output, re.MULTILINE)
        for words, nothing, _ in _RUNNERS.values()
    ):
        return False
    return not any(re.search(something, output, re.MULTILINE) for _, _, something in _RUNNERS.values())
