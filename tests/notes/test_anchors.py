import random
import subprocess
import sys

import pytest
from support import Repo

from onward import OnwardError
from onward.memory.anchors import freshness
from onward.memory.citing import cite, renew

HEAD = "import math\n\nTIMEOUT = 30\n\n\n"
TOTAL = "def total(items):\n    amount = 0\n    for item in items:\n        amount += item.price\n    return amount\n"
OTHER = "\n\ndef discount(amount):\n    return math.floor(amount * 0.9)\n"
CART = HEAD + TOTAL + OTHER
PLACES = ["cart.py::total", "cart.py:6-10"]
IN_CLASS = "class Cart:\n" + "".join(f"    {line}\n" for line in TOTAL.splitlines())


def after(repo, citation, files, before=None):
    """The freshness of a citation once `files` are written, or removed where they are None."""
    for path, text in (before or {"cart.py": CART}).items():
        repo.write(path, text)
    anchors = cite(str(repo.root), [citation])
    assert freshness(str(repo.root), anchors).state == "fresh"
    for path, text in files.items():
        (repo.root / path).unlink() if text is None else repo.write(path, text)
    return freshness(str(repo.root), anchors)


@pytest.mark.parametrize("citation", PLACES)
@pytest.mark.parametrize(
    "files",
    [
        {"cart.py": "# A header\n" * 30 + CART},
        {"cart.py": HEAD + OTHER + "\n\n" + TOTAL},
        {"cart.py": CART.replace("0.9", "0.8").replace("30", "60")},
        {"cart.py": "\ufeff" + CART.replace("\n", "  \r\n")},
        {"cart.py": HEAD + IN_CLASS},
        {"cart.py": None, "shop/my básket.py": CART},
        {"cart.py": HEAD + OTHER, "sums.py": TOTAL},
    ],
    ids=["shifted", "reordered", "elsewhere", "resaved", "indented", "renamed", "moved"],
)
def test_what_only_moved_stays_fresh(bare, citation, files):
    assert after(bare, citation, files) == ("fresh", ())


@pytest.mark.parametrize("citation", PLACES)
@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CART.replace("amount = 0", "amount = 5"), "`amount = 0` is now `amount = 5`"),
        (CART.replace("    return amount\n", "        return amount\n"), "indented differently"),
        (CART.replace("    for item", "    check(items)\n    for item"), "`check(items)` was added"),
        (HEAD + OTHER, "is gone"),
        (None, "cart.py is gone"),
    ],
)
def test_a_change_is_stale_and_named(bare, citation, text, said):
    state, (change,) = after(bare, citation, {"cart.py": text})
    assert state == "stale" and said in change


@pytest.mark.parametrize("grown", [TOTAL + "    audit()\n", "@cache\n" + TOTAL])
def test_a_symbol_that_grew_around_its_old_text_is_stale(bare, grown):
    assert after(bare, "cart.py::total", {"cart.py": HEAD + grown + OTHER}).state == "stale"


def test_a_copy_that_was_always_there_does_not_hide_a_change(bare):
    before = {"cart.py": CART, "old.py": CART}
    state, changes = after(bare, "cart.py:3", {"cart.py": CART.replace("30", "60")}, before)
    assert (state, changes) == ("stale", ("cart.py:3-3 changed: `TIMEOUT = 30` is now `TIMEOUT = 60`",))
    assert after(bare, "cart.py", {"cart.py": None}, before).state == "stale"


@pytest.mark.parametrize(
    ("citation", "files"),
    [
        ("cart.py:3", {"cart.py": CART.replace("30", "60"), "new.py": "TIMEOUT = 30\n"}),
        ("cart.py:6-10", {"cart.py": CART.replace("= 0", "= 1"), "new.py": CART}),
        ("cart.py::total", {"cart.py": HEAD, "cart.py.orig": CART}),
        ("a.md::Store", {"a.md": "", "onward/docs/history/knowledge.md": "## Store\nFiles.\n"}),
    ],
)
def test_a_later_copy_of_the_old_text_is_no_move(bare, citation, files):
    assert after(bare, citation, files, {"cart.py": CART, "a.md": "## Store\nFiles.\n"}).state == "stale"


@pytest.mark.parametrize("citation", ["two.py::B.run", "two.py:7"])
def test_copies_in_one_file_are_told_apart(bare, citation):
    text = "class A:\n    def run(self):\n        return {}\n\nclass B:\n    def run(self):\n        return {}\n".format
    before = {"two.py": text(1, 1)}
    assert after(bare, citation, {"two.py": text(1, 2)}, before).state == "stale"
    assert after(bare, citation, {"two.py": text(2, 1)}, before).state == "fresh"


def test_whole_files_of_any_kind(bare):
    assert after(bare, "cart.py", {"cart.py": None, "basket.py": CART}).state == "fresh"
    assert after(bare, "basket.py", {"basket.py": CART + "x = 1\n"}, {"basket.py": CART}).state == "stale"
    image = {"logo.png": b"\x89PNG\0\xff\x01"}
    assert after(bare, "logo.png", {"logo.png": b"\x89PNG\0\xfe\x01"}, image).state == "stale"
    assert (
        after(bare, "logo.png", {"logo.png": None, "art/new.png": image["logo.png"]}, image).state == "fresh"
    )
    assert after(bare, "empty.txt", {"empty.txt": "now"}, {"empty.txt": ""}).state == "stale"


@pytest.mark.parametrize(
    ("path", "symbol", "text"),
    [
        (
            "a.go",
            "Cart.Total",
            "package a\n\nfunc (c *Cart) Total() int {\n\treturn 1\n}\n\nfunc B() int { return 7 }\n",
        ),
        ("a.ts", "total", "export const total = () => {\n  return 1;\n};\nfunction b() { return 7; }\n"),
        (
            "a.rs",
            "Cart::total",
            "impl Cart {\n    fn total() -> u8 {\n        1\n    }\n    fn b() -> u8 { 7 }\n}\n",
        ),
        ("a.py", "LIMIT", "LIMIT = 1\nOTHER = 7\n"),
        ("a.md", "Storage", "# Design\n\n## Storage\n\nIt has 1 file.\n\n## Speed\n\nIt takes 7 ms.\n"),
    ],
)
def test_symbols_in_other_languages(bare, path, symbol, text):
    assert after(bare, f"{path}::{symbol}", {path: text.replace("7", "8")}, {path: text}).state == "fresh"
    assert after(bare, f"{path}::{symbol}", {path: text.replace("1", "2")}, {path: text}).state == "stale"


def test_random_edits_are_stale_exactly_when_they_touch_the_span(bare):
    chance, root = random.Random(4), str(bare.root)
    lines = [f"value_{number} = compute({number})\n" for number in range(120)]
    for _ in range(25):
        bare.write("a.py", "".join(lines))
        first = chance.randrange(1, 60)
        last, at = first + chance.choice([0, 3, 55]), chance.randrange(120)
        anchors = cite(root, [f"a.py:{first}-{last}"])
        bare.write(
            "a.py", "# new\n" * chance.randrange(9) + "".join([*lines[:at], "edited()\n", *lines[at + 1 :]])
        )
        assert freshness(root, anchors).state == ("stale" if first <= at + 1 <= last else "fresh")


def test_renewing_follows_a_span_that_moved_and_changed(bare):
    bare.write("cart.py", CART)
    anchors = cite(str(bare.root), ["cart.py:6-10"])
    bare.write("cart.py", "# new\n" * 20 + CART.replace("    for item", "    check(items)\n    for item"))
    assert [str(anchor) for anchor in renew(str(bare.root), anchors)] == ["cart.py:26-31"]
    long = "".join(f"value_{number} = {number}\n" for number in range(100))
    bare.write("long.py", long)
    anchors = cite(str(bare.root), ["long.py:11-70"])
    bare.write("long.py", "# new\n" * 20 + long.replace("= 50", "= 0"))
    assert [str(anchor) for anchor in renew(str(bare.root), anchors)] == ["long.py:31-90"]


@pytest.mark.parametrize(
    ("citation", "said"),
    [
        ("../outside.py", "outside the repository"),
        ("link.py", "outside the repository"),
        ("nothing.py", "not a file"),
        (".", "not a file"),
        ("cart.py::totl", "Did you mean total?"),
        ("cart.py:90-99", "no text on those lines"),
        ("cart.py:9-3", "no text on those lines"),
        ("cart.py:0-3", "no text on those lines"),
        ("two.py::run", "could be A.run, B.run"),
        ("huge.txt", "larger than"),
    ],
)
def test_bad_citations_are_refused(bare, citation, said):
    bare.write("../outside.py", CART)
    bare.write("cart.py", CART)
    bare.write("two.py", "class A:\n  def run(): pass\nclass B:\n  def run(): pass\n")
    bare.write("huge.txt", b"x" * (9 << 20 if "huge" in citation else 1))
    (bare.root / "link.py").symlink_to("../outside.py")
    with pytest.raises(OnwardError, match=said):
        cite(str(bare.root), [citation])


def test_secrets_and_ignored_files_are_never_quoted(bare):
    bare.write(".gitignore", ".env\n")
    bare.write(".env", "DOOR=sesame\n")
    bare.write("keys.py", f"KEY = 'AKIA{'A1' * 8}'\n")
    anchors = cite(str(bare.root), [".env:1", "keys.py"])
    assert [anchor.quote for anchor in anchors] == ["", ""]
    bare.write(".env", "DOOR=barley\n")
    assert freshness(str(bare.root), anchors) == ("stale", (".env:1-1 changed",))


def test_anchors_work_in_a_fresh_clone_and_reading_never_refreshes(repo, tmp_path):
    repo.write("cart.py", CART)
    name = repo.json("remember", "Totals leave out tax", "--cite", "cart.py::total")["note"]["id"]
    repo.commit()
    repo.git("clone", "--quiet", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    assert clone.json("show", name)["freshness"] == "fresh"
    clone.replace("cart.py", "item.price", "item.price * 1.2")
    before = clone.files()
    assert "+        amount += item.price * 1.2" in clone.text("note", "dispute", name)
    assert clone.json("recall", "tax")["hits"][0]["freshness"] == "stale"
    assert clone.files() == before
    clone.text("note", "confirm", name)
    assert clone.json("show", name)["freshness"] == "fresh"


def test_an_intact_anchor_needs_no_parser_and_no_git(repo):
    repo.write("cart.py", CART)
    name = repo.json("remember", "Totals leave out tax", "--cite", "cart.py::total")["note"]["id"]
    repo.write("cart.py", "# moved\n" + CART)
    script = f"""import sys, onward, onward.project.linking as linking
print(linking.show_note(onward.open(), {name!r}).freshness, {{'yaml', 'tree_sitter', 'subprocess'}} & set(sys.modules))"""
    done = subprocess.run([sys.executable, "-c", script], cwd=repo.root, capture_output=True, text=True)
    assert done.stdout == "fresh set()\n", done.stderr
