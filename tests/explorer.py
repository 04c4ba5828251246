"""A running `onward explore`, and the projects that its tests look at."""

import contextlib
import gzip
import json
import re
import runpy
import signal
import subprocess
from base64 import b64decode
from html import unescape
from http.client import HTTPConnection
from urllib.parse import urlsplit

from support import ONWARD, SOURCE, Repo

import onward

# If any of these takes effect, it sets `window.hacked` or asks for `/beacon`.
TAG = "<img src=/beacon onerror=window.hacked=1>\"'></title></template></pre><script>window.hacked=1</script>"
MARKDOWN = f"""{TAG}

<iframe src="/beacon"></iframe>

[script](javascript:window.hacked=1) [spaced]( JaVa&#10;Script:window.hacked=1 ) [data](data:text/html,x.md)
<javascript:window.hacked=1> [quoted](<https://example.invalid/" onmouseover="window.hacked=1>)
![remote](https://example.invalid/beacon.png) ![local](/beacon) [up](../../../outside.md) {{{{ 7 * 191 }}}}
"""


class Explorer:
    def __init__(self, url):
        self.url, self.address, self.printed = url, urlsplit(url), ""

    def ask(self, path, method="GET", **headers):
        """The status, headers and text for a whole path."""
        with contextlib.closing(HTTPConnection(self.address.netloc, timeout=60)) as connection:
            connection.request(
                method, path, headers={name.replace("_", "-"): headers[name] for name in headers}
            )
            reply = connection.getresponse()
            return reply.status, reply.headers, reply.read().decode()

    def html(self, page, status=200):
        found, _, text = self.ask(self.address.path + page)
        assert found == status, f"{page}: {found} {text}"
        return text

    def text(self, page, status=200):
        """The words of a page's content."""
        main = self.html(page, status).partition("<main")[2]
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", f"<{main}")).split())

    def crawl(self):
        """Every page that links lead to."""
        pages, pending = {}, ["inbox"]
        for page in pending:
            status, _, pages[page] = self.ask(self.address.path + page)
            assert status == 200 or "Nothing to show" in pages[page], f"{page}: {status}"
            found = map(unescape, re.findall(r'<a [^>]*href="([a-z]+(?:\?[^"]*)?)"', pages[page]))
            pending += [each for each in dict.fromkeys(found) if each not in pending]
        return pages


@contextlib.contextmanager
def exploring(repo):
    command = [ONWARD, "explore", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=repo.root, **pipes) as server:
        try:
            explorer = Explorer(json.loads(server.stdout.readline())["url"])
            yield explorer
        finally:
            server.send_signal(signal.SIGINT)
            printed = server.communicate(timeout=30)[0]
            print(printed)
    assert (server.returncode, printed) == (0, "")  # no log, and so no token in one


def exported(file):
    """The pages and tasks in an export."""
    packed = re.search('<template id="content">(.*)</template>', file.read_text())[1]
    return json.loads(gzip.decompress(b64decode(packed)))


def lantern(folder):
    """The example project, and its tasks' IDs by the first word of their titles."""
    ids = runpy.run_path(str(SOURCE / "examples/lantern.py"))["make"](folder / "lantern")
    return Repo(folder / "lantern"), ids


def make_hostile(repo):
    """Put markup in every text that a page shows."""
    repo.write("say.txt", TAG)
    repo.rows(
        f"| M01.a {TAG} | `[ ]` | {TAG}; Check: `cat say.txt` |",
        f"| M01.b **{TAG}** `{TAG}` | `[!]` | Blocked: {TAG}; Depends on: M01.a |",
        "| M01.c One | `[ ]` | Depends on: M01.d, M09.gone |",
        "| M01.d Other | `[ ]` | Depends on: M01.c |",
    )
    repo.write("onward/memory-bank/milestone.md", f"# Milestones\n\n## M01 - {TAG}\n\n**Goal.** {MARKDOWN}")
    repo.write("onward/stages.md", f"## STG-01\n\n**Name.** {TAG}\n\n**Intent.** {TAG}\n")
    for path in ("tasks/M01.a", "notes/plain", "memory-bank/product", "traces/one", "evolution/prompt-v1"):
        repo.write(f"onward/{path}.md", MARKDOWN)
    repo.write('onward/notes/"><img src=beacon>.md', "A note with a hostile name.\n")
    repo.commit()
    project = onward.open(repo.root, actor=TAG)
    project.start("M01.a")
    repo.write('"><img src=beacon>.txt', TAG)
    project.done("M01.a")
    repo.text("remember", MARKDOWN, "--cite", "say.txt")
    repo.write("say.txt", f"{TAG}!")
    fields = (
        "at",
        "actor",
        "command",
        "outcome",
        "error",
        "text",
        "run",
        "model",
        "cost",
        "input",
        "snapshot",
    )
    records = [
        {"event": event} | dict.fromkeys((*fields, "findings", "reason"), value)
        for event in ("start", "check", "usage", "review", "waiver", "done", "question", TAG)
        for value in (TAG, None, [TAG], {"a": 1}, float("nan"), 10**400, -1, "\ud800", "0000-99-99T00:00:00Z")
    ]
    repo.write("onward/evidence/M01.b.jsonl", "".join(json.dumps(each) + "\n" for each in records))
