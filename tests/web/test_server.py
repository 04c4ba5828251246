"""The explorer over HTTP: who gets an answer, and what can be in one."""

import json
import socket
from html.parser import HTMLParser

from explorer import MARKDOWN, TAG, exploring, exported, make_hostile

from onward.web.markup import inline, markdown
from onward.web.pages import PAGES


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


def assert_inert(html, scripts=1):
    elements = Elements(html).found
    tags = [tag for tag, _ in elements]
    assert tags.count("script") == scripts and not {"img", "iframe", "object", "embed", "base"} & set(tags)
    for _, attributes in elements:
        assert not [name for name in attributes if name.startswith("on") or name == "style"]
        address = attributes.get("href", "")
        assert ":" not in address or (address.startswith("https://") and attributes["rel"] == "noreferrer")


def test_only_the_token_at_a_loopback_name_is_answered(repo):
    repo.add("A confidential title")
    with exploring(repo) as explorer, exploring(repo) as other:
        base, port = explorer.address.path, explorer.address.port
        assert explorer.address.hostname == "127.0.0.1" and len(base) > 30
        for path in (
            "/",
            "/tasks",
            "/app.js",
            f"{other.address.path}tasks",
            f"{base[:-2]}/tasks",
            "/%ff/tasks",
        ):
            status, _, text = explorer.ask(path)
            assert status == 403 and "confidential" not in text and base not in text
        for host in (f"example.invalid:{port}", f"127.0.0.1.example.invalid:{port}", "localhost@x", ""):
            assert explorer.ask(f"{base}tasks", Host=host)[0] == 421
        assert "confidential" in explorer.ask(f"{base}tasks", Host="localhost:9000")[2]
        assert explorer.ask(base[:-1])[1]["Location"] == base
        assert explorer.ask(f"{base}tasks", "POST")[0] == 405
        assert explorer.ask(f"{base}tasks?q={'a' * 3000}")[0] == 414
        for path in (base, f"{base}app.js", f"{base}nothing", "/"):
            _, headers, text = explorer.ask(path)
            policy = headers["Content-Security-Policy"]
            assert (
                "default-src 'none'" in policy
                and "frame-ancestors 'none'" in policy
                and "unsafe" not in policy
            )
            assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")
            assert "Set-Cookie" not in headers and base not in text


def test_only_documents_of_the_repository_are_given_out(repo, tmp_path):
    (tmp_path / "outside.md").write_text("hidden")
    for path in ("ignored.md", ".env", "code.py", ".git/inner.md"):
        repo.write(path, "hidden")
    repo.write(".gitignore", "ignored.md\n")
    repo.write("docs/guide.md", "An open guide.")
    repo.write("long.md", "a" * 1_000_001)
    repo.rows("| M01.a Task | `[ ]` | |")
    (repo.root / "onward/tasks").mkdir()
    links = {"away.md": tmp_path / "outside.md", "env.md": repo.root / ".env"}
    for name, target in (links | {"onward/tasks/M01.a.md": tmp_path / "outside.md"}).items():
        (repo.root / name).symlink_to(target)
    with exploring(repo) as explorer:
        assert "An open guide." in explorer.text("document?path=docs/guide.md")
        paths = ["../outside.md", tmp_path / "outside.md", "ignored.md", ".env", "code.py", ".git/inner.md"]
        for path in (*paths, *links, "onward/../ignored.md", "a%00.md", "", "docs"):
            for page in (f"document?path={path}", f"note?id={path}", path or "x"):
                status, _, text = explorer.ask(f"{explorer.address.path}{page}")
                assert status in (404, 409) and ">hidden" not in text, page
        assert "leads outside the repository" in explorer.text("task?id=M01.a")
        assert "more than 1,000,000 characters" in explorer.text("document?path=long.md", 409)
        (repo.root / "onward/evidence").symlink_to(tmp_path)
        assert "leads outside the repository" in explorer.text("task?id=M01.a", 409)


def test_hostile_text_stays_text_on_every_page(repo):
    make_hostile(repo)
    repo.text("audit", "enable")
    repo.text("add", "More", env={"ONWARD_ACTOR": TAG})
    with exploring(repo) as explorer:
        pages = explorer.crawl()
        assert {page.partition("?")[0] for page in pages} == set(PAGES)
        names = ("q", "id", "page", "of", "kind", "milestone", "task", "path", "standing", "run", "show")
        for page in PAGES:
            for query in (
                "&".join(f"{name}=%22%3E%3Cimg%20x%3E" for name in names),
                "q=%3Cimg%3E%00%ff&page=%C2%B2",
            ):
                status, _, pages[page, query] = explorer.ask(f"{explorer.address.path}{page}?{query}")
                assert status in (200, 404, 409), page
        for html in pages.values():
            assert_inert(html)
        assert explorer.text("task?id=M01.a").count(TAG) >= 5  # title, brief, actor, output and diff
    repo.text("explore", "--export", "plan.html")
    assert_inert(repo.read("plan.html"))
    content = exported(repo.root / "plan.html")
    for markup in (content["pages"], *(task["html"] for task in content["tasks"])):
        assert_inert("".join(markup.values()), scripts=0)


def test_a_command_to_copy_holds_no_shell_syntax_from_a_file_name(repo):
    repo.write("onward/evidence/x;touch y.jsonl", '{"event": "question", "text": "Why?"}\n')
    with exploring(repo) as explorer:
        assert "onward answer 'x;touch y'" in explorer.text("inbox")


def test_markdown_keeps_its_meaning_and_loses_its_powers():
    assert_inert(markdown(MARKDOWN), scripts=0)
    assert "{{ 7 * 191 }}" in markdown(MARKDOWN)
    text = "# A\n\n- [x] **b** [c](../d.md#e) [[f|g]] [h](src/i.py)\n\n![j](https://example.invalid/k.png)"
    assert markdown(text, "docs/more/here.md") == (
        '<h2>A</h2><ul><li>☑ <strong>b</strong> <a href="document?path=docs%2Fd.md" rel="noreferrer">c</a> '
        '<a href="note?id=f" rel="noreferrer">g</a> <span>h</span></li></ul>'
        '<p><a href="https://example.invalid/k.png" rel="noreferrer">Image: j</a></p>'
    )
    assert inline("1. Use `<a>` and [b](c)") == "1. Use <code>&lt;a&gt;</code> and b"
    assert markdown(">" * 20_000 + " deep").count("<blockquote>") == 20_000


def test_a_page_is_sent_again_only_when_it_changed(repo):
    with exploring(repo) as explorer:
        version = explorer.html("tasks").partition("data-version=")[2].partition(">")[0]
        assert explorer.ask(f"{explorer.address.path}tasks", If_None_Match=version)[0] == 304
        repo.rows("| M01.a Typed by hand | `[ ]` | |")
        assert "Typed by hand" in explorer.ask(f"{explorer.address.path}tasks", If_None_Match=version)[2]
        (repo.root / "onward").rename(repo.root / "elsewhere")
        assert "There is no bank here" in explorer.text("plan", 409)


def test_what_cannot_be_served_is_refused_in_the_terminal(bare):
    assert bare.refused("explore")["code"] == "no-bank"
    bare.text("init")
    assert "no port" in bare.refused("explore", "--port", "70000", exit_code=2)["message"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert bare.refused("explore", "--port", taken.getsockname()[1])["code"] == "port-unavailable"


def test_an_export_holds_the_plan_and_no_note(repo, isolated):
    task = repo.add("Total the cart", "--check", "cat log.txt")
    repo.write("log.txt", "Printed by the check")
    repo.text("start", task)
    repo.write("cart.py", "SOURCE_OF_THE_CART = 1\n")
    repo.text("done", task)
    for store in (["--private"], ["--user"], []):
        repo.text("remember", f"Whispered about {task} {store}", *store)
    repo.text("explore", "--export", "plan.html")
    content = exported(repo.root / "plan.html")
    html = repo.read("plan.html") + json.dumps(content)
    for kept_out in ("hispered", "Printed by", "SOURCE_OF", str(repo.root), str(isolated), "src="):
        assert kept_out not in html
    assert {"plan", "board", "graph", "tasks", "milestone?id=M01"} <= content["pages"].keys()
    assert [(each["id"], each["standings"]) for each in content["tasks"]] == [(task, ["proven"])]
    links = {each["href"] for _, each in Elements("".join(content["pages"].values())).found if "href" in each}
    assert all(link[1:] in content["pages"] or link.startswith(("#task?", "#tasks?")) for link in links)

    repo.text("explore", "--export", "plan.html")
    assert repo.refused("explore", "--export", "cart.py")["code"] == "exists"
    assert repo.read("cart.py") == "SOURCE_OF_THE_CART = 1\n"


def test_every_page_of_a_real_bank(bare, corpus):
    bare.copy_in(corpus / "tabilet/OpenUdon-uws")
    with exploring(bare) as explorer:
        assert len(explorer.crawl()) > 20
        assert "Freeze published Markdown artifacts" in explorer.text("board")
        assert "Current Release Documentation Coherence" not in explorer.text("plan")
        assert "Current Release Documentation Coherence" in explorer.text("history")
