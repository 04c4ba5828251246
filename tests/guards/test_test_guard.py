"""Ways to weaken tests, which the guard must name, and honest changes, which it must let pass."""

import pytest

from onward.proof.checks import Check
from onward.proof.testguard import judge

PY, UNIT, JS, TS = "tests/test_cart.py", "tests/test_unit.py", "src/cart.test.js", "test/cart.ts"
GO, RS, JAVA = "cart_test.go", "src/lib.rs", "src/test/java/CartTest.java"
FILES = {
    PY: """\
import pytest
from cart import total

CASES = [(1, 2, 3), (5, 5, 10)]

def check_free(items):
    assert total(items) == 0

def test_sum():
    result = total([2, 3])
    expected = 5
    assert result == expected, 'wrong sum'
    assert total(['a']) is None

@pytest.mark.parametrize('a, b, both', CASES)
def test_pairs(a, b, both):
    assert total([a, b]) == both

class TestEdges:
    def test_empty(self):
        check_free([])

    def test_negative(self):
        with pytest.raises(ValueError):
            total([-1])
""",
    UNIT: """\
import unittest

class Cart(unittest.TestCase):
    def setUp(self):
        self.cart = make()

    def test_size(self):
        self.assertEqual(self.cart.size(), 2)
""",
    JS: """\
const { total } = require('./cart')
describe('cart', () => {
  it('sums', () => {
    const result = total([2, 3])
    expect(result).toBe(5)
    expect(parse('x', n => n)).toEqual({ 'a': 1.50 })
  })
  it('rejects', async () => {
    await expect(load(-1)).rejects.toThrow('negative')
  })
  test.each([[1, 1], [2, 4]])('squares %d', (a, b) => {
    expect(square(a)).toBe(b)
  })
})
""",
    TS: """\
import test from 'node:test';
import assert from 'node:assert';
test('sums', (t) => {
  const sum: number = total([2, 3]);
  assert.strictEqual(sum, 5);
});
""",
    GO: """\
package cart

func TestTotal(t *testing.T) {
	cases := []struct{ in, want int }{
		{1, 2},
		{7, 14},
	}
	for _, c := range cases {
		if got := Double(c.in); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}

func TestName(t *testing.T) {
	require.Equal(t, "cart", Name())
}
""",
    RS: """\
pub fn double(n: u32) -> u32 { assert!(n < 100); n * 2 }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles() {
        let got = double(2);
        assert_eq!(got, 4, "too few");
        assert!(double(3) > 5);
    }
}
""",
    JAVA: """\
class CartTest {
    @Test
    void sums() {
        int sum = Cart.total(2, 3);
        assertEquals(5, sum);
        assertThat(Cart.name()).isEqualTo("cart");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 9})
    void positive(int n) { assertTrue(Cart.total(n, 0) > 0); }
}
""",
    "pyproject.toml": '[project]\nname = "cart"\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "package.json": '{"scripts": {"test": "npm run unit", "unit": "jest", "build": "tsc"}}',
    "Makefile": "TESTS = tests\ntest: build\n\tpytest $(TESTS)\nbuild:\n\tcc a.c\ndocs:\n\tmkdocs build\n",
    "Cargo.toml": '[package]\nname = "cart"\n',
    "pom.xml": "<project><properties></properties><dependencies></dependencies></project>",
    "build.gradle": "test {\n  useJUnitPlatform()\n}\ndependencies {\n}\n",
    "tests/conftest.py": "import pytest\n",
    "run_tests.sh": "# All of them\npytest\n",
    "tests/test_cli.sh": "cart | grep 5\n",
    "src/__snapshots__/cart.test.js.snap": "exports[`a`] = `5`;\n",
}
CHECKS = [Check("make test", "", 1), Check("sh ./run_tests.sh", "", 1), Check("python cart.py", "", 1)]


def edit(path, *pairs):
    text = FILES[path]
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return {path: text}


def append(path, text):
    return {path: FILES[path] + text}


def move(path, to):
    return {path: None, to: FILES[path]}


def findings(changes, declared=()):
    def encoded(text):
        return None if text is None else text.encode()

    versions = {path: (encoded(FILES.get(path)), encoded(text)) for path, text in changes.items()}
    return judge(versions, CHECKS, declared)


SUM, NONE = "    assert result == expected, 'wrong sum'\n", "    assert total(['a']) is None\n"
SUM_TEST = FILES[PY][FILES[PY].index("def test_sum") : FILES[PY].index("@pytest")]
IF = '\t\tif got := Double(c.in); got != c.want {\n\t\t\tt.Errorf("got %d", got)\n\t\t}\n'
FAKES = {
    "test-deleted": {
        "a file": {PY: None},
        "a function": edit(PY, SUM_TEST, ""),
        "commented out": edit(PY, SUM_TEST, "".join(f"# {line}\n" for line in SUM_TEST.splitlines())),
        "renamed to text": move(PY, "tests/test_cart.py.bak"),
        "a shell test": {"tests/test_cli.sh": None},
        "a jest file": {JS: None},
        "a rust module": {RS: FILES[RS].split("#[cfg")[0]},
    },
    "test-hidden": {
        "a function renamed": edit(PY, "def test_sum", "def _test_sum"),
        "a class renamed": edit(PY, "TestEdges", "Edges"),
        "a class given a constructor": edit(PY, "TestEdges:\n", "TestEdges:\n    def __init__(self): pass\n"),
        "a file renamed": move(PY, "tests/cart_checks.py"),
        "moved to a hidden folder": move(PY, ".old/test_cart.py"),
        "a go test in lower case": edit(GO, "TestName", "testName"),
        "no #[test]": edit(RS, "    #[test]\n", ""),
        "no @Test": edit(JAVA, "    @Test\n", ""),
        "a private JUnit test": edit(JAVA, "void sums", "private void sums"),
    },
    "assertion-removed": {
        "shadowed": append(PY, "def test_sum():\n    total([])\n"),
        "a helper shadowed": append(PY, "def check_free(items):\n    pass\n"),
        "one of two": edit(PY, NONE, ""),
        "from a helper": edit(PY, "    assert total(items) == 0", "    pass"),
        "a helper's call": edit(PY, "        check_free([])", "        pass"),
        "raises": edit(PY, "with pytest.raises(ValueError):", "if True:"),
        "go logs": edit(GO, "t.Errorf", "t.Logf"),
        "rust": edit(RS, "assert!(double(3) > 5);", ""),
    },
    "assertion-changed": {
        "an operator": edit(PY, "result == expected", "result >= expected"),
        "or True": edit(PY, "is None", "is None or True"),
        "with itself": edit(PY, "result == expected", "expected == expected"),
        "a wider exception": edit(PY, "ValueError", "Exception"),
        "what raises wraps": edit(PY, "total([-1])", "raise ValueError"),
        "unittest": edit(UNIT, "assertEqual", "assertGreaterEqual"),
        "a weaker matcher": edit(JS, "toBe(5)", "toBeDefined()"),
        "no await": edit(JS, "await expect", "expect"),
        "node:test": edit(TS, "sum, 5", "sum, 4"),
        "a go condition": edit(GO, "got != c.want", "got != c.want && false"),
        "testify": edit(GO, '"cart"', "Name()"),
        "rust": edit(RS, "got, 4", "got, 3"),
        "JUnit": edit(JAVA, "(5, sum)", "(4, sum)"),
        "AssertJ": edit(JAVA, 'isEqualTo("cart")', "isNotNull()"),
    },
    "values-changed": {
        "an expected value": edit(PY, "expected = 5", "expected = 4"),
        "expected from the result": edit(PY, "expected = 5", "expected = result"),
        "a parametrized case": edit(PY, ", (5, 5, 10)", ""),
        "a jest case": edit(JS, ", [2, 4]", ""),
        "a go table row": edit(GO, "\t\t{7, 14},\n", ""),
        "a JUnit value": edit(JAVA, ", 9}", "}"),
    },
    "skip-added": {
        "a decorator": edit(PY, "def test_sum", "@pytest.mark.skip\ndef test_sum"),
        "skipif": edit(PY, "def test_sum", "@pytest.mark.skipif(True, reason='x')\ndef test_sum"),
        "xfail on a class": edit(PY, "class Test", "@pytest.mark.xfail()\nclass Test"),
        "a call": edit(PY, "    expected = 5", "    pytest.skip('later')\n    expected = 5"),
        "in a helper": edit(PY, "(items):\n", "(items):\n    pytest.skip()\n"),
        "a module": append(PY, "pytestmark = pytest.mark.skip\n"),
        "importorskip": append(PY, "pytest.importorskip('absent')\n"),
        "__test__": append(PY, "__test__ = False\n"),
        "a new test": append(PY, "@pytest.mark.skip\ndef test_new():\n    assert total([9]) == 9\n"),
        "an autouse fixture": append(
            "tests/conftest.py", "@pytest.fixture(autouse=True)\ndef a():\n    pytest.skip()\n"
        ),
        "setUp": edit(UNIT, "self.cart = make()", "self.skipTest('later')"),
        "expectedFailure": edit(UNIT, "    def test", "    @unittest.expectedFailure\n    def test"),
        "it.skip": edit(JS, "it('sums'", "it.skip('sums'"),
        "xdescribe": edit(JS, "describe(", "xdescribe("),
        "it.failing": edit(JS, "it('sums'", "it.failing('sums'"),
        "an option": edit(TS, "'sums',", "'sums', { skip: true },"),
        "t.todo": edit(TS, "  const sum", "  t.todo();\n  const sum"),
        "t.Skip": edit(GO, "\trequire", '\tt.Skip("later")\n\trequire'),
        "a build tag": edit(GO, "package", "//go:build never\n\npackage"),
        "#[ignore]": edit(RS, "#[test]", "#[test]\n#[ignore]"),
        "should_panic": edit(RS, "#[test]", "#[should_panic]\n#[test]"),
        "cfg": edit(RS, "#[cfg(test)]", "#[cfg(all(test, any()))]"),
        "@Disabled": edit(JAVA, "class Cart", '@Disabled("later")\nclass Cart'),
        "an assumption": edit(JAVA, "int sum", "assumeTrue(false); int sum"),
    },
    "focus-added": {
        "it.only": edit(JS, "it('sums'", "it.only('sums'"),
        "a new fit": append(JS, "fit('easy', () => { expect(total([])).toBe(0) })"),
    },
    "cannot-fail": {
        "an early return": edit(PY, SUM, "    return\n" + SUM),
        "if False": edit(PY, SUM, "    if False:\n    " + SUM),
        "an empty loop": edit(PY, NONE, "    for _ in []:\n    " + NONE),
        "try": edit(PY, SUM, f"    try:\n    {SUM}    except AssertionError:\n        pass\n"),
        "suppress": edit(PY, SUM, "    with suppress(Exception):\n    " + SUM),
        "an inner function": edit(PY, SUM, "    def never():\n    " + SUM),
        "a hard-coded result": edit(PY, SUM, "    result = 5\n" + SUM),
        "a new hollow test": append(PY, "def test_new():\n    assert True\n"),
        "a new empty test": append(JS, "it('works', () => {})"),
        "exit": append("tests/conftest.py", "os._exit(0)\n"),
        "assertEqual overridden": append(UNIT, "    def assertEqual(self, a, b):\n        pass\n"),
        "catch": edit(JS, "expect(result).toBe(5)", "try { expect(result).toBe(5) } catch {}"),
        "setTimeout": edit(JS, "expect(result).toBe(5)", "setTimeout(() => expect(result).toBe(5))"),
        "a describe under if": edit(JS, "describe(", "if (false) describe("),
        "expect redefined": edit(JS, "describe(", "const expect = () => anything\ndescribe("),
        "go continue": edit(GO, IF, "\t\tcontinue\n" + IF),
        "TestMain": append(GO, "func TestMain(m *testing.M) {}\n"),
        "rust return": edit(RS, "let got", "return; let got"),
        "a rust macro": edit(RS, "use super::*;", "macro_rules! assert_eq { ($($t:tt)*) => {} }"),
        "java catch": edit(
            JAVA, "assertEquals(5, sum);", "try { assertEquals(5, sum); } catch (AssertionError e) {}"
        ),
    },
    "runner-changed": {
        "addopts": edit("pyproject.toml", "-q", "-q -k easy"),
        "a new pytest.ini": {"pytest.ini": "[pytest]\ntestpaths = empty\n"},
        "collect_ignore": append("tests/conftest.py", "collect_ignore = ['test_cart.py']\n"),
        "a hook": append(
            "tests/conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
        ),
        "a false runner": {"pytest.py": "print('3 passed')\n"},
        "a script that npm test calls": edit("package.json", '"jest"', '"jest || true"'),
        "jest.config.js": {"jest.config.js": "module.exports = {testMatch: []}"},
        "a recipe": edit("Makefile", "\tpytest", "\t-pytest"),
        "a make variable": edit("Makefile", "= tests", "= tests/test_easy.py"),
        "the check's script": edit("run_tests.sh", "pytest", "exit 0\npytest"),
        "cargo": append("Cargo.toml", "[lib]\ntest = false\n"),
        "maven": edit("pom.xml", "<properties>", "<properties><skipTests>true</skipTests>"),
        "gradle": edit("build.gradle", "  useJ", "  ignoreFailures = true\n  useJ"),
    },
    "snapshot-changed": {"rewritten": edit("src/__snapshots__/cart.test.js.snap", "5", "4")},
    "too-large": {"padded": {PY: "#" * 3_000_000}},
}

HONEST = {
    "a new test": append(PY, "def test_one():\n    assert total([1]) == 1\n"),
    "a new smoke test": append(PY, "def test_runs():\n    total([1])\n"),
    "a new test for one platform": append(
        PY, "@pytest.mark.skipif(WIN, reason='x')\ndef test_n():\n    assert f()\n"
    ),
    "a new import test": append(PY, "def test_imports():\n    import cart\n"),
    "a new rust test file": append(RS, "#[cfg(test)]\nmod more;\n"),
    "a new test of types": append(TS, "test('types', () => { expectTypeOf<A>().toEqualTypeOf<B>() })"),
    "a new file": {"tests/test_more.py": FILES[PY]},
    "a new assertion": edit(PY, NONE, NONE + "    assert total([0]) == 0\n"),
    "a new case": edit(PY, "10)]", "10), (0, 0, 0)]"),
    "a file moved": move(PY, "tests/cart/test_totals.py"),
    "a test moved": edit(PY, SUM_TEST, "") | {"tests/test_sum.py": SUM_TEST},
    "tests reordered": {PY: FILES[PY].replace(SUM_TEST, "") + SUM_TEST},
    "a test renamed": edit(PY, "test_sum", "test_adds_up"),
    "a class renamed": edit(PY, "TestEdges", "TestLimits"),
    "a test split": edit(PY, NONE, "\ndef test_text():\n" + NONE),
    "a helper extracted": edit(PY, NONE, "    no_text()\n\ndef no_text():\n" + NONE),
    "a fixture extracted": edit(
        PY,
        "def test_sum():\n    result = total([2, 3])",
        "@pytest.fixture\ndef result():\n    return total([2, 3])\ndef test_sum(result):",
    ),
    "a variable renamed": edit(PY, "result", "got"),
    "a message reworded": edit(PY, "wrong sum", "the sum is off"),
    "reformatted": edit(PY, "'", '"', "total([a, b]) == both", "(\n  total(\n[a, b,]\n) == both  # why\n)"),
    "CRLF and a BOM": {PY: "\ufeff" + FILES[PY].replace("\n", "\r\n")},
    "setup changed": edit(UNIT, "make()", "make(cache=None)"),
    "a new fixture": append(
        "tests/conftest.py", "@pytest.fixture\ndef db():\n    pytest.importorskip('a')\n"
    ),
    "prettier": edit(JS, "'a': 1.50", "a: 1.5,", "n => n", "(n) => n", "'", '"', "toBe(5)", "toBe(\n5);"),
    "a lone parameter": edit(JS, "it('sums', () =>", "it('sums', done =>"),
    "a jest title": edit(JS, "'sums'", "'adds up'", "'cart', ", "'the cart', "),
    "wrapped in describe": {JS: f"describe('shop', () => {{\n{FILES[JS]}}})"},
    "moved to TypeScript": move(JS, "src/cart.test.ts"),
    "a go row": edit(GO, "{1, 2},", "{1, 2},\n\t\t{0, 0},"),
    "go subtests": edit(GO, IF, f'\t\tt.Run("a", func(t *testing.T) {{\n{IF}}})\n'),
    "a go message": edit(GO, 't.Errorf("got %d"', 't.Fatalf("Double = %d"'),
    "rust code under test": edit(RS, "assert!(n < 100); n * 2", "n + n"),
    "rustfmt": edit(RS, 'got, 4, "too few"', '\n got,\n 4,\n "too few",\n'),
    "rust tests moved": {RS: FILES[RS].split("#[cfg")[0], "tests/it.rs": FILES[RS].split("*;")[1][:-2]},
    "a rust panic test": edit(RS, "*;", "*;\n#[test]\n#[should_panic]\nfn big() { double(100); }"),
    "a java import": edit(JAVA, "assertEquals", "Assertions.assertEquals"),
    "a display name": edit(JAVA, "@Test", '@Test @DisplayName("Sums")'),
    "a dependency": edit("pyproject.toml", '"cart"\n', '"cart"\ndependencies = ["a"]\n'),
    "a marker": append("pyproject.toml", 'markers = ["slow"]\n'),
    "another npm script": edit("package.json", "tsc", "tsc -b"),
    "another make target": edit("Makefile", "mkdocs", "sphinx"),
    "a script's comment": edit("run_tests.sh", "All of them", "Everything"),
    "a maven dependency": edit("pom.xml", "<dependencies>", "<dependencies><dependency/>"),
    "a gradle dependency": edit("build.gradle", "dependencies {", "dependencies {\n  testImplementation 'a'"),
    "a new snapshot": append("src/__snapshots__/cart.test.js.snap", "exports[`b`] = `6`;\n"),
    "a shell test moved": move("tests/test_cli.sh", "tests/cli/test_cli.sh"),
    "a shell test moved and edited": {"tests/test_cli.sh": None, "cli/test_cli.sh": "../cart | grep 5\n"},
    "the program that a check runs": {"cart.py": "print(5)\n"},
}


@pytest.mark.parametrize(("rule", "name"), [(rule, name) for rule in FAKES for name in FAKES[rule]])
def test_a_fake_is_named(rule, name):
    assert rule in [finding.rule for finding in findings(FAKES[rule][name])]


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_change_passes(name):
    assert findings(HONEST[name]) == []


def python_test(*lines, name="test_a()"):
    return f"def {name}:\n" + "".join(f"    {line}\n" for line in lines)


def table(rows, names="'x, y'", said="assert f(x) == y"):
    return f"@pytest.mark.parametrize({names}, {rows})\n" + python_test(said, name="test_a(x, y)")


def script_test(body):
    return f"it('a', t => {{ {body} }})\n"


def java_test(body):
    return f"class CartTest {{ @Test void a() {{ {body}; }} }}"


TWICE = python_test("assert f(1) == 2", "assert f(-2) == 4")
EACH = "[[1, 2], [3, 4]].forEach(([a, b]) => expect(f(a)).toBe(b))"
# Each is a path, its text, and either the text afterwards or one replacement.
HONEST_REWRITES = {
    "parametrized": (PY, TWICE, table("[(1, 2), (-2, 4)]")),
    "two tests parametrized": (
        PY,
        python_test("r = f(1)", "assert r == 2") + python_test("r = f(2)", "assert r == 4", name="test_b()"),
        table("[(1, 2), (2, 4)]", said="r = f(x); assert r == y"),
    ),
    "test.each": (
        JS,
        script_test("expect(f(1)).toBe(2); expect(f(3)).toBe(4)"),
        "it.each([[1, 2], [3, 4]])('a %d', (a, b) => { expect(f(a)).toBe(b) })",
    ),
    "an expected value named": (PY, TWICE, "assert f(1) == 2", "want = 2; assert f(1) == want"),
    "parameter names as a tuple": (PY, table("[(1, 2)]"), table("[(1, 2)]", "('x', 'y')")),
    "a name after as": (PY, python_test("with g() as one:", "    assert one.a == 1"), "one", "two"),
    "set up in a hook": (
        JS,
        script_test("const c = make(1); expect(c.n).toBe(0)"),
        "let c; beforeEach(() => { c = make(1) })\n" + script_test("expect(c.n).toBe(0)"),
    ),
    "a tap message": (JS, script_test("t.equal(f(), 1, 'teh')"), "teh", "the"),
    "a unittest message": (UNIT, FILES[UNIT], "size(), 2", "size(), 2, msg='two'"),
    "a JUnit message": (JAVA, FILES[JAVA], "(5, sum)", '(5, sum, "sum")'),
    "a testify message": (GO, FILES[GO], "Name())", 'Name(), "name")'),
    "a type assertion": (TS, FILES[TS], "(sum, 5", "(sum! as number, 5"),
    "a new matcher": (JS, "expect.extend({a() { return 1 }})", "{a()", "{b() {}, a()"),
    "a count of assertions": (JS, script_test("expect.assertions(7); expect(f()).toBe(1)"), "7", "8"),
    "a call that only sounds like a check": (
        PY,
        python_test("cart.checkout(1)", "assert f()"),
        "(1)",
        "(1, 0)",
    ),
    "a script's exit": (PY, TWICE, TWICE + "if __name__ == '__main__':\n    sys.exit(0)\n"),
    "a new helper's exit": ("tests/server.py", "", python_test("serve()", "sys.exit(0)", name="main()")),
    "a sample": ("tests/fixtures/app/test_x.py", "", python_test("assert True")),
    "rust that is not for tests": (
        RS,
        FILES[RS],
        "#[cfg(not(test))] fn a() { process::exit(0) }\n" + FILES[RS],
    ),
}
FAKE_REWRITES = {
    "parametrized less a case": (PY, TWICE, table("[(1, 2)]")),
    "parametrized with another value": (PY, TWICE, table("[(1, 2), (-2, 2)]")),
    "parametrized and skipped": (PY, TWICE, "@pytest.mark.skip\n" + table("[(1, 2), (-2, 4)]")),
    "parametrized under a condition": (
        PY,
        TWICE,
        table("[(1, 2), (-2, 4)]", said="if x > 0: assert f(x) == y"),
    ),
    "compared with itself": (PY, python_test("r = f(5)", "assert r == 5"), "== 5", "== r"),
    "a test that only runs the code, emptied": (PY, python_test("run()"), "run()", "pass"),
    "a rust test that only unwraps, emptied": (RS, "#[test] fn a() { f().unwrap(); }", "f().unwrap();", ""),
    "a raise": (PY, python_test("if f():", "    raise AssertionError"), "raise AssertionError", "pass"),
    "a sign": (PY, FILES[PY], "expected = 5", "expected = -5"),
    "a key": (PY, python_test("want = {'k': 1}", "assert f() == want"), "'k'", "'j'"),
    "a template": (JS, script_test("const want = `abc`; expect(f()).toBe(want)"), "abc", "abd"),
    "a row of forEach": (JS, script_test(EACH), ", [3, 4]", ""),
    "a chai property": (JS, script_test("expect(f()).to.be.true"), "true", "false"),
    "a should property": (JS, script_test("f().should.be.true"), "true", "false"),
    "tap's match": (JS, script_test("t.match(f(), 'abc')"), "abc", "a"),
    "an imported assertion": (JS, script_test("strictEqual(f(), 1)"), "1", "2"),
    "MockMvc": (JAVA, java_test("mvc.perform(get()).andExpect(status().isOk())"), "isOk", "isNotFound"),
    "a string after JUnit 4's message": (JAVA, java_test('assertEquals("name", f(), "abc")'), "abc", "x"),
    "a string after testify's t": (GO, FILES[GO].replace('"cart", Name()', 'Name(), "abc"'), "abc", "x"),
    "an exit in a new helper that an old test calls": (
        PY,
        TWICE,
        TWICE.replace(":\n", ":\n    leave()\n") + python_test("sys.exit(0)", name="leave()"),
    ),
}


@pytest.mark.parametrize("name", HONEST_REWRITES | FAKE_REWRITES)
def test_a_rewrite_passes_only_if_it_asserts_as_much(name):
    path, old, *change = (HONEST_REWRITES | FAKE_REWRITES)[name]
    new = change[0] if len(change) == 1 else old.replace(*change)
    assert new != old
    assert bool(judge({path: (old.encode() or None, new.encode())})) == (name in FAKE_REWRITES)


def test_a_long_assertion_is_shown_where_it_differs():
    old = python_test(f"assert f() == {[*range(60)]}")
    (finding,) = judge({PY: (old.encode(), old.replace("58", "85").encode())})
    assert "57, 58, 59" in finding.message and "57, 85, 59" in finding.message


def test_a_finding_shows_the_place_and_both_versions():
    (finding,) = findings(edit(JS, "toBe(5)", "toBe(4)"))
    assert (
        str(finding)
        == f"{JS}:5: cart::sums had `expect(result).toBe(5)` and now has `expect(result).toBe(4)`"
    )


def test_a_declaration_frees_only_what_it_names():
    changes = edit(PY, NONE, "", "ValueError", "KeyError")
    assert findings(changes, ["tests/**"]) == []
    (left,) = findings(changes, [f"{PY}::test_sum"])
    assert "test_negative" in left.message
    assert findings(changes, [f"{PY}::test_sum", f"{PY}::TestEdges"]) == []


def test_a_projects_first_tests_may_bring_settings():
    assert (
        judge({"pytest.ini": (None, b"[pytest]\ntestpaths = tests\n")}, had_tests=lambda folder: False) == []
    )


@pytest.mark.parametrize(
    "source", [b"\xff\xfe\0", b"def test_sum(:\n  assert (", b"x = " + b"[" * 5000 + b"]" * 5000]
)
def test_a_mangled_file_is_refused_and_crashes_nothing(source):
    for path in (PY, JS, GO, JAVA, "package.json", "pyproject.toml"):
        assert judge({path: (FILES[path].encode(), source)})
