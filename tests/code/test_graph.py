import ast
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import Repo

from onward.base import syntax
from onward.code import workers
from onward.project import Project, coding

SHOP = {
    "src/shop/__init__.py": "from .cart import Cart as Basket\n",
    "src/shop/money.py": "RATE = 2\n\ndef cents(x):\n    return x * RATE\n",
    "src/shop/cart.py": (
        "from . import money\n\nclass Cart:\n    def total(self):\n        return money.cents(1)\n\n"
        "    def show(self):\n        return self.total()\n"
    ),
    "src/shop/pay.py": (
        "import json\nfrom shop import Basket\n\n"
        "def pay(cart):\n    json.total()\n    Basket()\n    cart.total()\n"
    ),
    "src/shop/other.py": "def cents():\n    pass\n\ncents()\n",
    "tests/test_pay.py": "from shop.pay import pay\n\ndef test_pay():\n    pay(None)\n",
    "tests/test_other.py": "from shop.other import cents\n",
}

# For each language: files, the symbol, its certain callers, and the tests that a change to it reaches.
LANGUAGES = {
    "javascript": (
        {
            "lib/sum.js": "module.exports = function sum() {}\n",
            "lib/use.js": "const add = require('./sum')\nadd()\n",
            "lib/far.js": "const { sum } = require('lodash')\nsum()\n",
            "test/use.js": "require('../lib/use')\n",
        },
        "sum",
        ["lib/use.js:2"],
        ["test/use.js"],
    ),
    "typescript": (
        {
            "src/sum.ts": "export const sum = (a: number) => a\n",
            "src/index.ts": "export * from './sum.js'\n",
            "src/use.ts": "import { sum as add } from '.'\nimport * as all from './sum'\nadd(1)\nall.sum(2)\n",
            "src/use.spec.ts": "import './use'\n",
        },
        "sum",
        ["src/use.ts:3", "src/use.ts:4"],
        ["src/use.spec.ts"],
    ),
    "tsx": (
        {
            "ui/Button.tsx": "export default function Button() { return <b/> }\n",
            "ui/Page.tsx": "import Knob from './Button'\nconst Page = () => <Knob/>\n",
            "ui/__tests__/page.tsx": "import '../Page'\n",
        },
        "Button",
        ["ui/Page.tsx:2"],
        ["ui/__tests__/page.tsx"],
    ),
    "go": (
        {
            "go.mod": "module example.com/shop\n",
            "cart/sum.go": "package cart\nfunc Sum() {}\n",
            "cart/use.go": "package cart\nfunc use() { Sum() }\n",
            "main.go": 'package main\nimport ("md5"; "example.com/shop/cart")\nfunc main() { cart.Sum()\nmd5.Sum() }\n',
            "cart/all_test.go": "package cart\n",
        },
        "Sum",
        ["cart/use.go:2", "main.go:3"],
        ["cart/all_test.go"],
    ),
    "rust": (
        {
            "Cargo.toml": '[package]\nname = "my-shop"\n',
            "src/lib.rs": "pub mod cart;\nmod pay;\n",
            "src/cart.rs": "pub fn sum() {}\nmod tests {\n use super::*;\n #[test]\n fn t() { sum(); } }\n",
            "src/pay.rs": "use crate::{cart::{self, sum as add}};\nfn a() {add();\ncart::sum();\ncrate::cart::sum()}\n",
            "tests/all.rs": "use my_shop::cart::sum;\nfn t() { sum(); }\n",
        },
        "sum",
        ["src/cart.rs:5", "src/pay.rs:2", "src/pay.rs:3", "src/pay.rs:4", "tests/all.rs:2"],
        ["src/cart.rs", "tests/all.rs"],
    ),
    "java": (
        {
            "src/main/java/a/b/Cart.java": "class Cart { static int sum() { return 1; } }\n",
            "src/main/java/a/c/Pay.java": "import static a.b.Cart.sum;\nclass Pay { int x() { return sum(); } }\n",
            "src/test/java/a/b/AllTest.java": "class AllTest { void t() { Cart.sum(); } }\n",
        },
        "Cart.sum",
        ["src/main/java/a/c/Pay.java:2", "src/test/java/a/b/AllTest.java:1"],
        ["src/test/java/a/b/AllTest.java"],
    ),
    "c": (
        {
            "include/sum.h": "int sum(void);\n",
            "src/sum.c": '#include "sum.h"\nint sum(void) { return 1; }\n',
            "src/own.c": "static int sum(void) { return 2; }\nint f(void) { return sum(); }\n",
            "tests/all.c": '#include "sum.h"\nint main(void) { return sum(); }\n',
        },
        "src/sum.c::sum",
        ["tests/all.c:2"],
        ["tests/all.c"],
    ),
    "cpp": (
        {
            "cart.hpp": "namespace shop { class Cart { static int sum(); }; }\n",
            "cart.cpp": '#include "cart.hpp"\nnamespace shop { int Cart::sum() { return 1; } }\n',
            "all_test.cpp": '#include "cart.hpp"\nint main() { return shop::Cart::sum(); }\n',
        },
        "Cart::sum",
        ["all_test.cpp:2"],
        ["all_test.cpp"],
    ),
}


def filled(repo, files):
    for path, text in files.items():
        repo.write(path, text)
    return Project(repo.root)


def places(rows):
    return [f"{row.path}:{row.line}" for row in rows]


def test_commands_need_no_bank_and_leave_nothing_in_the_repository(bare):
    filled(bare, SHOP)
    before = bare.files()
    [symbol] = bare.json("code", "find", "Cart.total", cwd="tests")["symbols"]
    assert (
        symbol.items() >= {"name": "total", "kind": "method", "path": "src/shop/cart.py", "line": 4}.items()
    )
    assert bare.text("code", "callers", "total").splitlines()[1:4] == [
        "2 calls, 1 matched by name only:",
        "src/shop/cart.py:8 in Cart.show",
        "src/shop/pay.py:7 in pay (by name only)",
    ]
    assert "tests/test_pay.py:1 uses src/shop/pay.py" in bare.text("code", "impact", "src/shop/money.py")
    assert "Cart.total" in bare.refused("code", "callers", "tota")["message"]
    assert bare.files() == before


def test_calls_follow_imports_aliases_and_scopes(bare):
    project = filled(bare, SHOP)
    assert places(coding.callers(project, "money.cents").callers) == ["src/shop/cart.py:5"]
    assert places(coding.callers(project, "other.py::cents").callers) == ["src/shop/other.py:4"]
    assert places(coding.callers(project, "Cart").callers) == ["src/shop/pay.py:6"]
    assert [each.path for each in coding.impact(project, ["RATE"]).tests] == ["tests/test_pay.py"]
    assert [len(part) for part in coding.find(project, "cent")] == [0, 2, 0]
    assert coding.find(project, "%").similar == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language(bare, language):
    files, name, callers, tests = LANGUAGES[language]
    project = filled(bare, files)
    found = coding.callers(project, name)
    assert places(found.callers) == callers
    assert not any(call.by_name for call in found.callers)
    for target in (name, found.symbols[0].path):
        assert sorted(each.path for each in coding.impact(project, [target]).tests) == tests


def test_only_changed_files_are_read_again(bare, monkeypatch):
    from onward.code import load

    project = filled(bare, SHOP)
    coding.find(project, "cents")
    read, extract = [], load.extract
    monkeypatch.setattr(load, "extract", lambda path, text: read.append(path) or extract(path, text))
    bare.write("src/shop/money.py", "def pence(): pass\n")
    os.remove(bare.root / "src/shop/other.py")
    assert places(coding.find(project, "pence").symbols) == ["src/shop/money.py:1"]
    assert coding.find(project, "cents").symbols == []
    assert read == ["src/shop/money.py"]


def test_a_new_file_is_linked_to_imports_that_waited_for_it(bare):
    project = filled(bare, {"a.py": "from b import f\nf()\n"})
    coding.find(project, "f")
    bare.write("b.py", "def f(): pass\n")
    assert places(coding.callers(project, "f").callers) == ["a.py:2"]


def test_impact_of_the_diff_includes_deleted_files_and_branches(repo):
    project = filled(repo, SHOP)
    repo.commit()
    assert "Nothing has changed" in repo.text("code", "impact")
    repo.git("switch", "-c", "work")
    os.remove(repo.root / "src/shop/money.py")
    repo.write("data.csv", "1\n")
    found = coding.impact(project)
    assert places(found.dependants)[0] == "src/shop/cart.py:1"
    assert (places(found.tests), found.unknown) == (["tests/test_pay.py:1"], ["data.csv"])
    repo.commit()
    assert coding.impact(project, since="main") == found
    assert repo.refused("code", "impact", "--since=--output=x")["code"] == "unknown-ref"


def test_map_fits_its_budget_and_draws_odd_names_as_text(bare):
    filled(bare, SHOP | {'we"ird]/x.py': "import shop.money\n"})
    text = bare.text("code", "map", "--budget", 300)
    assert len(text) <= 300 and text.startswith("src/shop/money.py (used by 2)") and "Left out" in text
    diagram = bare.text("code", "map", "--mermaid")
    assert diagram.startswith("flowchart LR") and "-->|1|" in diagram and "we#34;ird#93;" in diagram


@pytest.mark.parametrize("with_git", [True, False])
def test_bad_files_never_stop_a_build(tmp_path, with_git):
    repo = Repo(tmp_path / "project")
    if with_git:
        repo.git("init", "--quiet")
    (tmp_path / "secret.py").write_text("def wanted(): pass\n")
    files = {
        ".gitignore": "build/\n*.gen.py\n",
        "keep/.gitignore": "!*.gen.py\n",
        "build/a.py": "def wanted(): pass\n",
        "a.gen.py": "def wanted(): pass\n",
        "keep/a.gen.py": "def wanted(): pass\n",
        "broken.py": "def wanted():\n    pass\n\nclass ((( \0\n",
        "windows.py": "\ufeff# a\r\ndef wanted():\r\n    pass\r\n",
        "latin.py": b"# \xe9\n",
        "packed.js": "function wanted(){};" * 2000,
        "deep.js": "x = " + "[\n" * 5000 + "]\n" * 5000,
        "onward/__init__.py": "raise SystemExit('imported from the project')\n",
        "a.rb": "def wanted; end\n",
    } | {f"many/m{number}.py": "x = 1\n" for number in range(20)}
    filled(repo, files)
    os.symlink(".", repo.root / "loop")
    os.symlink("self.py", repo.root / "self.py")
    os.symlink(tmp_path / "secret.py", repo.root / "outside.py")
    os.mkfifo(repo.root / "pipe.py")
    result = repo.run("code", "find", "wanted")
    assert "source files" in result.stderr
    assert [line.split()[0] for line in result.stdout.splitlines()[:-2]] == [
        "broken.py:1",
        "keep/a.gen.py:1",
        "windows.py:2",
    ]
    assert "Not read: latin.py (is not UTF-8 text), packed.js (is minified)" in result.stdout


def test_a_worker_that_dies_costs_only_its_file(monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    results = dict(workers.extract_all([("a.py", "x = 1\n"), ("b.py", "x = 1\n" * 50_000)]))
    assert [each.skipped for each in results.values()] == ["could not be parsed"] * 2


def test_python_definitions_agree_with_ast():
    def expected(node, prefix=""):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                yield prefix + child.name, child.lineno
                yield from expected(child, f"{prefix}{child.name}.")
            else:
                yield from expected(child, prefix)

    for path in Path(ast.__file__).parent.glob("asyncio/*.py"):
        text = path.read_text(encoding="utf-8")
        found = {
            (each.name, each.line) for each in syntax.definitions(path.name, text) if each.kind != "variable"
        }
        assert found == set(expected(ast.parse(text)))


def test_impact_counts_the_calls_behind_a_files_one_line(bare):
    bare.write("words.py", "def low(text):\n    pass\n\ndef a():\n    low(1)\n\ndef b():\n    low(2)\n")
    assert "Files that depend on it: 1\n  words.py:5 uses low, 2 calls" in bare.text("code", "impact", "low")


TEST = "#[test]\nfn t() { %s }\n"
# The files, what changes, and the one test that must run.
ROUNDABOUT = {
    "a function kept in a table": (
        {"a.py": "def f(): pass\nRUN = [f]\n", "test_x.py": "from a import RUN\n", "test_y.py": ""},
        "f",
    ),
    "a function passed on from a module": (
        {"a.py": "def f(): pass\n", "test_x.py": "import a\nmap(a.f, [])\n", "test_y.py": "import a\n"},
        "f",
    ),
    "a method that the language calls": (
        {
            "a.py": "class A:\n def __eq__(s, o): pass\ndef make(): return A()\n",
            "test_x.py": "from a import make\n",
        },
        "A.__eq__",
    ),
    "a module loaded by name": ({"p/a.py": "", "test_x.py": "importlib.import_module('p.a')\n"}, "p/a.py"),
    "a module loaded by a computed name": (
        {"p/__init__.py": "", "p/to_a.py": "", "test_x.py": "import_module(f'p.to_{kind}')\n"},
        "p/to_a.py",
    ),
    "a pytest plugin": (
        {"p/a.py": "", "conftest.py": "pytest_plugins = ['p.a']\n", "test_x.py": ""},
        "p/a.py",
    ),
    "a loader of the test's own": ({"a.js": "", "x.test.js": "proxyquire('./a', {})\n"}, "a.js"),
    "a test in a nested folder": (
        {"a.js": "", "test/unit/x.js": "require('../../a')\n", "test/fixtures/y.js": "require('../../a')\n"},
        "a.js",
    ),
    "a package's own folder": (
        {"package.json": '{"main": "lib/a"}', "lib/a.js": "", "test/x.js": "require('..')\n"},
        "lib/a.js",
    ),
    "a workspace package": (
        {
            "p/package.json": '{"author": {"name": "Al"}, "name": "p", "exports": {".": {"import": "./a.js"}}}',
            "p/a.js": "",
            "x.test.js": "import 'p'\n",
        },
        "p/a.js",
    ),
    "a named alias": ({"src/ui/a.ts": "", "x.test.ts": "import '@app/ui/a'\n"}, "src/ui/a.ts"),
    "a stray __init__.py": (
        {"src/__init__.py": "", "src/p/a.py": "", "test_x.py": "import p.a\n"},
        "src/p/a.py",
    ),
    "a crate whose name follows a list": (
        {
            "p/Cargo.toml": '[package]\nauthors = ["Al"]\nname = "p"\n',
            "p/src/lib.rs": "",
            "q/tests/x.rs": "use p::f;\n",
        },
        "p/src/lib.rs",
    ),
    "a Go function passed on": (
        {"a.go": "package p\nfunc F() {}\n", "b.go": "package p\nvar All = F\n", "x_test.go": "package p\n"},
        "F",
    ),
    "a crate used by full paths": (
        {"src/lib.rs": "mod a;\n", "src/a.rs": "", "tests/x.rs": TEST % "assert!(shop::ok());"},
        "src/a.rs",
    ),
    "an async Rust test": (
        {"src/a.rs": "", "src/x.rs": "use crate::a;\n#[tokio::test]\nasync fn t() {}\n", "src/lib.rs": ""},
        "src/a.rs",
    ),
    "a Java test in another source set": (
        {"src/main/java/p/A.java": "class A {}", "src/it/java/p/x.java": "class x { @Test void t(A a) {} }"},
        "src/main/java/p/A.java",
    ),
    "a Java annotation": ({"A.java": "@interface A {}", "xTest.java": "@A class xTest {}"}, "A.java"),
    "a C++ constructor": (
        {
            "a.h": "struct A { A(); };\n",
            "a.cpp": '#include "a.h"\nA::A() {}\n',
            "x_test.cpp": '#include "a.h"\nA a;\n',
        },
        "a.cpp",
    ),
}


@pytest.mark.parametrize("case", ROUNDABOUT)
def test_impact_finds_a_test_that_makes_no_plain_call(bare, case):
    files, target = ROUNDABOUT[case]
    [test] = coding.impact(filled(bare, files), [target]).tests
    assert "x" in Path(test.path).stem
