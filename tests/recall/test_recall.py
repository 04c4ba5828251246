import json
import os
import random
import shutil
import time

import pytest

import onward
from onward.project.remembering import remember


def note(repo, name, text, **front):
    block = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front.items())
    repo.write(f"onward/notes/{name}.md", f"---\n{block}---\n{text}\n" if front else f"{text}\n")


def found(repo, query, **options):
    """The names of the files that match, the best first."""
    hits = onward.open(repo.root).recall(query, **options)
    return [hit.path.rpartition("/")[2].removesuffix(".md") for hit in hits]


def test_a_hit_has_its_place_snippet_and_freshness(repo):
    repo.write("cart.py", "def total():\n    return 1\n")
    kept = repo.json("remember", "Totals are in cents", "--cite", "cart.py::total")["note"]
    (hit,) = repo.json("recall", "total")["hits"]
    assert (hit["path"], hit["freshness"], hit["snippet"]) == (kept["path"], "fresh", "Totals are in cents")
    assert repo.read(hit["path"]).splitlines()[hit["line"] - 1] == "Totals are in cents"
    repo.write("cart.py", "def total():\n    return 2\n")
    text = repo.text("recall", "total")
    assert (
        "STALE" in text and "cart.py" in text and text.endswith(f"Next: onward note dispute {kept['id']}\n")
    )


def test_covers_every_kind_of_text(repo):
    record = "# M09\n\n**Outcome.** completed\n\n## Status\n\n```markdown\n# Status M09\n\n| Item | State | Notes |\n"
    places = {
        "onward/memory-bank/architecture.md": ("# A\n\nx\n\n## Mail\n\nalbatross\n", "bank", 5),
        "onward/memory-bank/lessons.md": ("## Slow\n\nbittern\n", "lesson", 1),
        "onward/tasks/M01.1.md": ("cormorant\n", "task", 1),
        "onward/traces/why.md": ("dunlin\n", "trace", 1),
        "onward/docs/archive-cart.md": ("egret\n", "archive", 1),
        "onward/docs/history/status-M09.md": (
            f"{record}|-|-|-|\n| M09.1 Old | `[+]` | fulmar |\n```\n",
            "history",
            12,
        ),
        "docs/adr/0001.md": ("gannet\n", "doc", 1),
        "CHANGELOG.md": ("heron\n", "doc", 1),
        "KNOWN_ISSUES.md": ("ibis\n", "doc", 1),
        "onward/notes/deep/er/any name.MD": ("jackdaw\n", "fact", 1),
    }
    for path, (text, _, _) in places.items():
        repo.write(path, text)
    places[repo.rows("| M01.1 Feed | `[ ]` | kestrel |")] = ("", "task", 5)
    birds = "albatross bittern cormorant dunlin egret fulmar gannet heron ibis jackdaw kestrel"
    hits = onward.open(repo.root).recall(birds, 20)
    assert sorted((hit.path, hit.kind, hit.line) for hit in hits) == sorted(
        (path, kind, line) for path, (_, kind, line) in places.items()
    )
    assert found(repo, birds, kinds=["notes"]) == ["any name.MD"]
    repo.write("onward/config.toml", '[recall]\ndocs = ["wiki/*.md"]\n')
    repo.write("wiki/birds.md", "heron\n")
    repo.write("wiki/not/this.md", "heron\n")
    assert found(repo, "heron") == ["birds"]


@pytest.mark.parametrize(
    ("written", "decoy", "queries"),
    [
        (
            "getUserName",
            "name the user you get",
            ["get_user_name", "GET_USER_NAME", "getusername", "GetUserName"],
        ),
        ("MAX_RETRY_COUNT", "count", ["maxRetryCount", "max retry", "max-retry-count"]),
        ("parseHTTPResponse", "response", ["http response", "parse_http_response"]),
        ("S01.k3f9x", "S01.p7wd2", ["S01.k3f9x", "k3f9x", "s01.K3F9X"]),
        ("libfoo 3.11.2,", "libfoo 2.11.3", ["3.11.2", "v3.11.2", "libfoo 3.11", "libfoo-3.11.2"]),
        ("CVE-2024-3094", "CVE-2024-1", ["cve-2024-3094"]),
        ("src/pay/cart.py", "src/mail/cart.rs", ["cart.py", "pay/cart"]),
        ("C++", "C", ["c++"]),
        ("UTF-8", "UTF-16", ["utf8"]),
        ("Café Zoë Straße", "cafeteria", ["cafe", "CAFÉ", "cafe\u0301", "zoe", "strasse", "ｃａｆｅ"]),
        ("支付服务的超时时间是三十秒", "时超的务", ["超时时间", "秒", "支付服务"]),
        ("決済はRedisでキャッシュする", "する", ["キャッシュ", "redis", "決済"]),
        ("결제서버는 느리다", "버서", ["서버"]),
        ("Платёж отклонён", "заказ", ["платеж", "ОТКЛОНЁН"]),
        ("भुगतान विफल", "भाग", ["भुगतान"]),
        ("the with statement", "a statement", ["`with` statement", "with"]),
        ("retrying failed jobs", "other", ["retry job", "failing"]),
    ],
)
def test_finds_words_however_they_are_written(repo, written, decoy, queries):
    note(repo, "right", f"Noted: {written}")
    note(repo, "decoy", f"Noted: {decoy}")
    for query in queries:
        assert found(repo, query)[:1] == ["right"], query


def test_no_input_is_query_syntax(repo):
    note(repo, "cart", "The cart is NOT near the till")
    project, chance = onward.open(repo.root), random.Random(1)
    pieces = [
        *"\"'*^:()-+{}.,#_\\%;\0\n",
        "AND",
        "OR",
        "NEAR",
        "NOT",
        "head:",
        "é",
        "\u0301",
        "時",
        "\ud800",
        "😀",
        " ",
    ]
    for _ in range(150):
        noise = "".join(chance.choices(pieces, k=chance.randint(1, 8)))
        assert project.recall(f"{noise} cart {noise}")[0].id == "cart", repr(noise)
        project.recall(f"{noise}x")
    assert project.recall("\x1b[31mcart\x1b[0m")
    assert repo.json("recall", "--", "--cart")["hits"]
    assert repo.text("recall", "?!").startswith("Nothing matches")
    repo.refused("recall", " ", exit_code=2)
    repo.refused("recall", "cart", "--limit", "0", exit_code=2)
    assert "decision" in repo.refused("recall", "cart", "--kind", "decison", exit_code=2)["message"]


def test_a_long_prompt_finds_the_one_word_that_matters(repo):
    note(repo, "right", "Kestrel deployments need a warm cache")
    filler = "please look into the matter and report " * 3000
    assert found(repo, f"{filler} kestrel {filler}")[0] == "right"


def test_a_long_note_is_one_hit_at_the_line_that_matched(repo):
    lines = [f"Line {number} says little about anything." for number in range(2000)]
    lines[1500] = "The kestrel hovers here."
    note(repo, "long", "\r\n".join(lines), tags=["birds"])
    (hit,) = onward.open(repo.root).recall("kestrel line")
    assert hit.line == 1504 and "kestrel hovers" in hit.snippet and len(hit.snippet) <= 240


def test_titles_neighbours_and_openings_count(repo):
    filler = "plain filler " * 20
    note(repo, "a-apart", f"{filler} retry {filler} limit")
    note(repo, "b-together", f"{filler} {filler} retry limit")
    note(repo, "c-first", f"retry limit {filler} {filler}")
    note(repo, "d-titled", f"# Retry limit\n{filler} {filler}")
    assert found(repo, "retry limit") == ["d-titled", "c-first", "b-together", "a-apart"]
    text = repo.text("recall", "retry limit", "--explain")
    assert all(word in text for word in ("Terms: ", "retri", "words ", "near ", "title "))


def test_a_superseded_note_leads_to_its_successor_and_is_never_shown(repo):
    old = repo.json("remember", "Sessions live in memcached")["note"]["id"]
    middle = repo.json("remember", "Logins are kept in Postgres", "--supersedes", old)["note"]["id"]
    new = repo.json("remember", "Use Valkey", "--supersedes", middle)["note"]["id"]
    (hit,) = repo.json("recall", "memcached")["hits"]
    assert (hit["id"], hit["replaces"], hit["snippet"]) == (new, old, "Use Valkey")
    assert (old, "superseded") in [
        (hit["id"], hit["state"]) for hit in repo.json("recall", "memcached", "--all")["hits"]
    ]
    assert found(repo, "", kinds=["note"]) == [new]


def test_notes_that_were_replaced_by_hand(repo):
    note(repo, "old", "kestrel")
    note(repo, "new", "falcon", supersedes="[[old]]")
    note(repo, "retired", "kestrel", status="retired")
    note(repo, "orphan", "kestrel", superseded_by="missing")
    note(repo, "ring-a", "kestrel", superseded_by="ring-b")
    note(repo, "ring-b", "kestrel", superseded_by="ring-a")
    note(repo, "dormant/asleep", "kestrel")
    note(repo, "awake", "kestrel")
    assert sorted(found(repo, "kestrel")) == ["asleep", "awake", "new"]
    assert found(repo, "kestrel")[0] == "awake"


def test_a_note_does_not_supersede_its_namesake_in_another_folder(repo):
    note(repo, "web/cache", "kestrel")
    note(repo, "db/cache", "kestrel")
    note(repo, "new", "falcon", supersedes="db/cache")
    assert sorted(hit.id for hit in onward.open(repo.root).recall("kestrel")) == ["new", "web/cache"]


def test_links_and_the_current_task_raise_a_note(repo):
    note(repo, "best", "kestrel nest, see [[reason]]")
    note(repo, "reason", "because of the cliffs")
    note(repo, "back", "as [the other](best.md) says")
    assert sorted(found(repo, "kestrel nest")[1:]) == ["back", "reason"]
    for name in ("a", "b", "c"):
        repo.write(f"{name}/code.py", "X = 1\n")
        note(repo, name, "falcon", cites=[f"{name}/code.py"])
    assert found(repo, "falcon", kinds=["note"]) == ["a", "b", "c"]
    repo.text("start", repo.add("Work", "--scope", "b/**", "--check", "true"))
    assert found(repo, "falcon", kinds=["note"]) == ["b", "a", "c"]
    os.utime(repo.root / "c/code.py", (time.time() + 5,) * 2)
    assert found(repo, "falcon", kinds=["note"]) == ["b", "c", "a"]


def test_one_document_does_not_fill_the_top_or_outlive_its_import(repo):
    repo.write("docs/one.md", "".join(f"## Part {number}\n\nA kestrel.\n\n" for number in range(5)))
    note(repo, "fact", "The kestrel hovers before it dives")
    assert "fact" in found(repo, "kestrel")[:2]
    note(repo, "copy", "A kestrel.", tags=["imported"], sources=["adr docs/one.md"])
    assert found(repo, "kestrel") == ["copy", "fact"] and "one" in found(repo, "part")
    note(repo, "copy", "A kestrel.", tags=["imported"], sources=["adr docs/one.md"], status="retired")
    assert found(repo, "kestrel") == ["fact"]


def test_follows_hand_edits_and_outlives_its_cache(repo):
    note(repo, "one", "kestrel")
    repo.write("docs/a.md", "# A\n\nosprey\n")
    assert found(repo, "kestrel") == ["one"]
    note(repo, "one", "falcons")
    repo.write("docs/a.md", "# New\n\nfirst\n\n# A\n\nosprey\n")
    assert (found(repo, "kestrel"), found(repo, "falcon")) == ([], ["one"])
    assert [hit.line for hit in onward.open(repo.root).recall("osprey")] == [5]
    for index in (repo.root / "onward/.cache").glob("*/*.sqlite3"):
        index.write_bytes(b"damaged" * 1000)
    assert found(repo, "falcon") == ["one"]
    shutil.rmtree(repo.root / "onward/notes")
    assert found(repo, "falcon") == []


def test_private_text_is_found_but_never_cached_in_the_checkout(repo):
    project = onward.open(repo.root)
    remember(project, "My zanzibar sandbox", private=True)
    remember(project, "I like zanzibar coffee", user=True)
    assert sorted(hit["store"] for hit in repo.json("recall", "zanzibar")["hits"]) == ["private", "user"]
    assert not [path for path in repo.root.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()]


def test_names_what_it_could_not_read_and_stays_in_the_repository(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret.md").write_text("kestrel secret")
    note(repo, "good", "kestrel")
    repo.write("onward/notes/latin.md", b"caf\xe9 kestrel")
    repo.write("CHANGELOG.md", b"kestrel\0\0")
    (repo.root / "onward/notes/link.md").symlink_to(tmp_path / "outside/secret.md")
    (repo.root / "docs").symlink_to(tmp_path / "outside")
    os.mkfifo(repo.root / "onward/notes/pipe.md")
    result = repo.json("recall", "kestrel")
    assert [hit["id"] for hit in result["hits"]] == ["good"]
    named = {problem["path"].rpartition("/")[2] for problem in result["problems"]}
    assert named == {"latin.md", "link.md", "pipe.md", "CHANGELOG.md", "docs"}
    assert "5 files not fully read" in repo.text("recall", "kestrel")


@pytest.mark.parametrize("budget", [400, 1000, 4000])
def test_fits_its_budget_and_says_what_it_left_out(repo, budget):
    for number in range(40):
        note(repo, f"{'long' * 30}{number}", "kestrel \x1b[2J" + "word " * 300)
    repo.write("onward/notes/latin.md", b"\xe9")
    text = repo.text("recall", "kestrel", "--limit", 40, "--budget", budget, "--explain")
    assert len(text) <= budget and "Left out: " in text and "\x1b" not in text
    assert text.splitlines()[-1].startswith("Next: ")


@pytest.mark.parametrize("form", ["lines", "list", "object"])
def test_evaluates_cases_in_each_form(repo, form):
    note(repo, "a", "kestrel kestrel")
    note(repo, "b", "kestrel and other birds of prey")
    cases = [
        {"query": "kestrel", "relevant": "onward/notes/b.md"},
        {"query": "prey", "relevant": [".claude/notes/b.md", "gone.md"]},
        {"query": "zebra", "relevant": ["a"]},
    ]
    texts = {"lines": "\r\n\r\n".join(map(json.dumps, cases)), "list": json.dumps(cases, indent=1)}
    repo.write("cases", "\ufeff" + texts.get(form, json.dumps({"cases": cases})))
    result = repo.json("recall", "--eval", "cases")
    expected = {"precision_at_k": 2 / 15, "recall_at_k": 1 / 2, "hit_rate_at_k": 2 / 3, "mrr": 1 / 2}
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert result["ndcg_at_k"] == pytest.approx((0.6309 + 1 / 1.6309) / 3, abs=1e-4)
    assert (result["missed"], result["unknown"]) == (["zebra"], ["gone.md"])
    assert "nDCG@5" in repo.text("recall", "--eval", "cases")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no cases"),
        ('{"query": "a", "relevant": "b"}\n{oops', "line 2"),
        ('[{"query": "a"}]', "case 1"),
        ("3", "query"),
    ],
)
def test_refuses_cases_that_it_cannot_read(repo, text, cause):
    repo.write("cases", text)
    assert cause in repo.refused("recall", "--eval", "cases")["message"]


def test_sees_an_edit_that_keeps_the_size_and_time_and_a_renamed_folder(repo):
    note(repo, "deep/er/one", "kestrel")
    file = repo.root / "onward/notes/deep/er/one.md"
    before = file.stat()
    time.sleep(0.1)  # until the file's stamp is trusted
    assert found(repo, "kestrel") == ["one"]
    note(repo, "deep/er/one", "falcons")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(0.1)
    assert found(repo, "falcon") == ["one"]
    file.parent.rename(file.parent.with_name("est"))
    assert onward.open(repo.root).recall("falcon")[0].id == "deep/est/one"


def test_the_next_line_has_a_long_path_whole(repo):
    note(repo, name := "folder/" * 20 + "zebra", "Zebras are striped")
    assert repo.text("recall", "zebras").endswith(f"Next: read onward/notes/{name}.md:1\n")
