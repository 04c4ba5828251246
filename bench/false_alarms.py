"""The test guard on real test files. It needs ONWARD_TEST_SOURCES, a folder of unpacked projects.

Each file is reformatted (by those of `FORMATTERS` that are on PATH), moved, and added to: any finding is a
false alarm. Then one line that asserts is removed: no finding is a miss.
"""

import os
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from onward.proof.testguard import family_of, judge

PRETTIER = ["prettier", "--write", "--no-config", "--print-width=60", "--single-quote", "--no-semi"]
FORMATTERS = {
    "python": ["ruff", "format", "--isolated", "--line-length=60", "--config=format.quote-style='single'"],
    "javascript": [*PRETTIER, "--arrow-parens=avoid"],
    "rust": ["rustfmt", "--edition=2021", "--config=max_width=60"],
    "java": [*PRETTIER, "--plugin=prettier-plugin-java"],
}
ADDED = {
    "python": b"\n\ndef test_one_more():\n    assert more(1) == 2\n",
    "javascript": b"\n;test('one more', () => { expect(more(1)).toBe(2) })\n",
    "go": b'\nfunc TestOneMore(t *testing.T) { if More(1) != 2 { t.Error("no") } }\n',
    "rust": b"\n#[test]\nfn one_more() { assert_eq!(more(1), 2); }\n",
    "java": b"\nclass MoreTest { @Test void more() { assertEquals(2, more(1)); } }\n",
}
IS_TEST = rb"def test|\b(?:test|it)\(|func Test|#\[test\]|@Test"
ASSERTING = rb"(?m)^[ \t]+(?:assert |self\.assert|expect\(|assert\w*!?[.(]|t\.(?:Error|Fatal)f?\().*\n"


def changes(path, source, formatted):
    language, (parent, _, name) = family_of(path).module, path.rpartition("/")
    if formatted != source:
        yield "reformatted", {path: (source, formatted)}
    yield "moved", {path: (source, None), f"{parent}/moved/{name}": (None, source)}
    yield "added to", {path: (source, source + ADDED[language])}
    first = re.search(IS_TEST, source).start()
    lines = [each for each in re.finditer(ASSERTING, source) if each.start() > first]
    if whole := [each for each in lines if each[0].count(b"(") == each[0].count(b")")]:
        line = random.Random(path).choice(whole)
        yield "weakened", {path: (source, source[: line.start()] + source[line.end() :])}


def run(folder):
    if not (sources := os.environ.get("ONWARD_TEST_SOURCES")):
        return print("false alarms: ONWARD_TEST_SOURCES is not set")
    shutil.copytree(sources, copy := folder / "copy")
    paths = sorted(each.relative_to(copy).as_posix() for each in copy.rglob("*") if each.is_file())
    paths = [path for path in paths if family_of(path) and re.search(IS_TEST, (copy / path).read_bytes())]
    for language in ADDED:
        files = [path for path in paths if family_of(path).module == language]
        if files and (formatter := FORMATTERS.get(language)) and shutil.which(formatter[0]):
            subprocess.run([*formatter, *files], cwd=copy, capture_output=True)
        tried, wrong = Counter(), Counter()
        for path in files:
            for kind, versions in changes(path, Path(sources, path).read_bytes(), (copy / path).read_bytes()):
                found = judge(versions)
                tried[kind] += 1
                if bool(found) != (kind == "weakened"):
                    wrong[kind] += 1
                    print(f"    {kind}: {found[0] if found else f'{path}: missed'}")
        if tried:
            print(
                f"  {language}:", ", ".join(f"{kind} {wrong[kind]} wrong of {tried[kind]}" for kind in tried)
            )
    return None
