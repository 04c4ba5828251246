import json
import os

import pytest
import yaml
from support import SOURCE, Repo

from onward.lint.rules import all_rules
from onward.lint.run import lint
from onward.project import Project

CART = "class Cart:\n    def total(self):\n        return 1\n\n\ndef round_half(x):\n    return x\n"
PROJECT = {
    "src/shop/cart.py": CART,
    "Makefile": ".PHONY: test\nBIN := app\ntest lint: $(BIN)\n\ttrue\n$(BIN):\ndocs-%:\n\ttrue\ninclude more.mk\n",
    "more.mk": "deploy:\n\ttrue\n",
    "web/package.json": '{"scripts": {"build": "x", "test:unit": "y"}}',
    "scripts/seed.py": "import argparse\nimport shared\nargparse.ArgumentParser().add_argument('--count')\n",
    "scripts/shared.py": "FLAGS = ['--verbose']\n",
    "scripts/wrap.sh": 'case $1 in --fast) ;; esac\npytest "$@"\n',
    "pyproject.toml": '[project.scripts]\nshop = "shop:main"\n',
    ".gitignore": "dist/\nsrc/shop/version.py\n",
    ".claude/skills/release/SKILL.md": "---\nname: release\ndescription: Ship\n---\nShip it.\n",
    ".claude/agents/reviewer.md": "Review.\n",
}

ROTTEN = [
    ("missing-path", "Totals are in `src/shop/total.py`."),
    ("missing-path", "Never edit `src/shop/schema.py` by hand."),
    ("missing-path", "Totals are in src/shop/total.py, mostly."),
    ("missing-path", "Start from `lib/main.py`."),
    ("missing-path", "Start from `main.py`."),
    ("missing-path", "| Code | Where |\n|---|---|\n| Tax | `src/tax/` |"),
    ("missing-path", "Read [the guide](docs/guide.md#top)."),
    ("missing-path", "@docs/rules.md"),
    ("missing-path", "```sh\nuv run python scripts/gone.py\n```"),
    ("moved-line", "See `src/shop/cart.py:90`."),
    ("moved-line", "Use `round_half` (`src/shop/cart.py:2`)."),
    ("missing-symbol", "Call `round_up()` for money."),
    ("missing-symbol", "Call `Cart.subtotal` first."),
    ("missing-symbol", "The `PriceList` class holds prices."),
    ("missing-symbol", "See `src/shop/cart.py::Cart.clear`."),
    ("missing-symbol", "Use `add_argument` in `src/shop/cart.py`."),
    ("missing-target", "Run `make tests`."),
    ("missing-target", "```bash\n$ CI=1 make -j4 lint check  # all\n```"),
    ("missing-script", "Run `npm run dev`."),
    ("missing-script", "```\ncd web\npnpm test:e2e\n```"),
    ("unknown-flag", "```sh\npython scripts/seed.py --count 3 \\\n  --force\n```"),
    ("unknown-flag", "Run `shop export --dry-run`."),
    ("missing-skill", "Use the `publish` skill to ship."),
    ("missing-agent", "Ask the `tester` subagent."),
    ("history-words", "Previously, totals were floats."),
    ("history-words", "We switched to integers."),
    ("bad-switch", "<!-- onward-lint: off mising-path -->"),
]
SOUND = """
Totals are in `src/shop/cart.py`, or `shop/cart.py`, or `cart.py`, or the module `src/shop/cart`.
`Cart.total()` (`src/shop/cart.py:2`) and `src/shop/cart.py::Cart.total` agree. Avoid `print()`.

- The build writes `dist/app.js` and `src/shop/version.py`; see `../other/README.md` and `~/.config/x.toml`.
- Create `src/shop/tax.py` for taxes. Name tests like `src/test_thing.py`, or `src/<name>.py`, or `src/**/*.py`.
- Read `src/LOCAL.md` if it exists. Branch from `origin/main`. We use `Node.js` and `application/json`.
- Import `github.com/a/b.go`. Use `os.path.join`, `requests.get()` and `snake_case`. [Site](https://example.com/a.md).
- Run `make test lint deploy docs-html`, `make -C elsewhere x`, `npm run build`, `npm install` and `yarn tsc`.
- Run `python scripts/seed.py --count=1 --verbose --help` and `scripts/wrap.sh --anything`.
- Use the `release` skill and the `reviewer` agent, or the `general-purpose` agent.
- Type `$skill-name` to call one. Fixtures are in `PROJECT/scripts/shared.py`.
- Remove code that is no longer used. This flag is used to sort.

```python
open("src/nothing.py")
```

```sh
cat <<END
make nothing
END
cd /tmp/other && make other
```

<!-- `src/commented.py` -->
"""


@pytest.fixture
def shop(bare):
    for path, text in PROJECT.items():
        bare.write(path, text)
    return bare


def found(repo, *paths, **options):
    findings = lint(Project(repo.root), paths, **options).findings
    assert all(each.fix and each.rule in all_rules() for each in findings)
    return [(each.rule, each.path, each.line) for each in findings]


def test_each_kind_of_rot_is_found_once(shop):
    for rule, text in ROTTEN:
        shop.write("AGENTS.md", f"# Shop\n\n{text}\n")
        assert [each[0] for each in found(shop)] == [rule], text


def test_sound_instructions_raise_no_alarm(shop):
    shop.write("AGENTS.md", SOUND.replace("PROJECT", shop.root.name))
    shop.write(".claude/agents/keeper.md", "Store results under the key `agents/keeper/results`.\n")
    shop.write("skills/deploy/SKILL.md", "Edit the user's `src/app.py`, then `make all` and `npm run dev`.\n")
    shop.write("docs/agents.md", "A manual that cites `src/gone.py`.\n")
    assert found(shop) == []
    shop.commit()
    assert found(shop) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_places_hold_for_any_line_end_and_nested_files(shop, newline):
    text = "\ufeff---\npaths: x\n---\n# Caf\u00e9\n\nSee `cart.py`, and\nalso `shop/gone.py`.\n"
    shop.write("src/CLAUDE.md", text.replace("\n", newline))
    assert found(shop) == [("missing-path", "src/CLAUDE.md", 7)]
    assert found(shop, "web") == []


def test_history_settles_what_wording_leaves_open(shop):
    shop.write("AGENTS.md", "Helpers such as `round_half` are small.\n\nCopy an example, like `more.mk`.\n")
    shop.write("CLAUDE.md", "Scripts are short, for example `scripts/wrap.sh`.\n")
    shop.commit()
    shop.replace("src/shop/cart.py", "round_half", "round_even")
    shop.write("CHANGES", "Renamed round_half.\n")
    os.remove(shop.root / "scripts/wrap.sh")
    assert found(shop) == [("missing-symbol", "AGENTS.md", 1), ("missing-path", "CLAUDE.md", 1)]


def test_fix_follows_moved_lines_and_changes_nothing_else(shop):
    text = "\ufeffSee `src/shop/cart.py:1`, `src/shop/cart.py:3` and [this](src/shop/cart.py#L6-L7).\r\n`src/gone.py`"
    shop.write("AGENTS.md", text)
    shop.commit()
    shop.write("src/shop/cart.py", "import os\n\n" + CART)
    shop.commit()
    assert "Next: onward lint --fix" in shop.run("lint").stdout
    assert shop.read("AGENTS.md") == text
    result = json.loads(shop.run("lint", "--fix", "--json").stdout)
    assert (len(result["fixed"]), [each["rule"] for each in result["findings"]]) == (3, ["missing-path"])
    mended = text.replace(":3", ":5").replace(":1", ":3").replace("L6-L7", "L8-L9")
    assert shop.read("AGENTS.md") == mended
    assert found(shop, fix=True) == [("missing-path", "AGENTS.md", 2)]
    shop.commit()
    assert found(shop, fix=True) == [("missing-path", "AGENTS.md", 2)]
    assert shop.read("AGENTS.md") == mended


@pytest.mark.parametrize("commits", [[], ["."], ["AGENTS.md", "."], ["src", "."]])
def test_fix_moves_a_citation_once(shop, commits):
    """Each corrected line reads as its neighbour did, and the code may be committed before or after the page."""

    def page(*numbers):
        return "".join(f"- `src/shop/cart.py:{number}:9`\n" for number in numbers)

    shop.write("AGENTS.md", page(1, 2, 3))
    shop.commit()
    shop.write("src/shop/cart.py", "import os\n" + CART)
    assert found(shop, fix=True) == []
    for path in ["", *commits]:
        if path:
            shop.git("commit", "--quiet", "-m", "Part", "--", path)
        assert found(shop, fix=True) == [] and shop.read("AGENTS.md") == page(2, 3, 4)
    if commits:
        shop.write("src/shop/cart.py", "import os\nimport re\n" + CART)
        assert found(shop, fix=True) == [] and shop.read("AGENTS.md") == page(3, 4, 5)


def test_repeats_sizes_and_copies(shop):
    fact = "Money is always counted in whole cents and is never kept as a float.\n"
    shop.write("AGENTS.md", f"# Shop\n\n{fact}\n" + "word\n" * 4000)
    os.symlink("AGENTS.md", shop.root / "CLAUDE.md")
    shop.write("src/AGENTS.md", "- " + fact.replace(" and ", "\n  and ") + "\n" + "word\n" * 4000)
    shop.write("skills/release/SKILL.md", PROJECT[".claude/skills/release/SKILL.md"] + "Then tag it.\n")
    assert [each[:2] for each in found(shop)] == [
        ("stale-copy", ".claude/skills/release/SKILL.md"),
        ("too-large", "src/AGENTS.md"),
        ("repeated-fact", "src/AGENTS.md"),
    ]


def test_rules_can_be_switched_off(shop):
    shop.write(
        "AGENTS.md",
        "`src/a.py` <!-- onward-lint: off missing-path -->\n\n<!-- onward-lint: off -->\n\n`src/b.py`\n\n"
        "`src/c.py` <!-- onward-lint: off too-large -->\n",
    )
    shop.write("GEMINI.md", "`src/d.py`\n\n<!-- onward-lint: off-file missing-path -->\n")
    assert found(shop) == [("missing-path", "AGENTS.md", 7)]
    assert found(shop, off=["missing-path"]) == []
    for setting in ('off = ["missing-path"]', 'ignore = ["*.md"]'):
        shop.write("onward/config.toml", f"[lint]\n{setting}\n")
        assert found(shop) == []
    assert "missing-path?" in shop.refused("lint", "--off", "mising-path", exit_code=2)["message"]


def test_outputs_and_exit_codes(shop):
    assert "No findings" in shop.text("lint")
    shop.write("a,b/AGENTS.md", "See [it](100%25.md).\n")
    result = shop.run("lint", "--github")
    assert result.returncode == 1
    assert result.stdout.startswith(
        "::error file=a%2Cb/AGENTS.md,line=1,title=missing-path::the link to 100%25.md"
    )
    shop.refused("lint", "nowhere", exit_code=2)


def test_bad_files_stop_nothing_and_nothing_is_run(tmp_path):
    repo = Repo(tmp_path / "no git")
    repo.write("Makefile", "X := $(shell touch ran)\ninclude Makefile\nall:\n")
    repo.write("package.json", "{ not json")
    repo.write(
        "AGENTS.md", "`make all $(touch ran)` `npm run x` `it's` [a](a%00b.md) `loop/x.py` `make none`\n"
    )
    repo.write("a/AGENTS.md", b"\xff\xfe")
    repo.write("b/AGENTS.md", "[" * 20_000 + "`a` " * 2000 + "\n" + "> " * 2000 + "x" * 50_000)
    repo.write("c/AGENTS.md", "x" * 1_000_001)
    os.symlink("loop", repo.root / "loop")
    os.symlink("/etc/passwd", repo.root / "GEMINI.md")
    os.mkfifo(repo.root / "CLAUDE.md")
    rules = {(rule, path) for rule, path, _ in found(repo)}
    assert rules >= {
        ("missing-target", "AGENTS.md"),
        ("not-utf-8", "a/AGENTS.md"),
        ("too-large", "c/AGENTS.md"),
    }
    assert not (repo.root / "ran").exists()


def test_the_pre_commit_hook_runs_lint(shop):
    [hook] = yaml.safe_load((SOURCE / ".pre-commit-hooks.yaml").read_text())
    shop.write("AGENTS.md", "`src/gone.py`\n")
    assert shop.run(*hook["entry"].split()[1:]).returncode == 1


def test_every_rule_is_documented():
    page = (SOURCE / "docs/lint.md").read_text(encoding="utf-8")
    assert [rule for rule in all_rules() if f"`{rule}`" not in page] == []
