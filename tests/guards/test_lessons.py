import pytest

from onward.proof import output

FAILING = "def test_{0}():\n    assert open('{0}').read() == 'ok'\n"


def test_a_lesson_follows_its_test_to_other_commands_and_to_verify(repo):
    for name in ("port", "other"):
        repo.write(f"test_{name}.py", FAILING.format(name))
        repo.write(name, "")
    first = repo.add("One", "--check", "python -m pytest -q test_port.py")
    repo.text("start", first)
    repo.refused("done")
    repo.write("port", "ok")
    offered = next(line for line in repo.text("done").splitlines() if "onward remember" in line)
    repo.text("remember", "Start the database first", *offered.partition('FIX"')[2].split())
    second = repo.add("Two", "--check", "python -m pytest -v")
    assert "Lesson" not in repo.run("check", second).stderr
    repo.write("port", "")
    assert "Start the database first" in repo.run("check", second).stderr
    assert "Start the database first" in repo.run("verify").stdout


@pytest.mark.parametrize(
    ("one", "same"),
    [
        ("FAILED t.py::test_a - assert 1 == 2", "t.py::test_a FAILED     [ 50%]"),
        ("FAIL: test_a (t.Case.test_a)", "ERROR: test_a (t.Case.test_a)"),
        ("--- FAIL: TestA (0.00s)", "    --- FAIL: TestA (1.20s)"),
        ("test a::b ... FAILED", "test a::c ... ok\ntest a::b ... FAILED\ntest result: FAILED. 1 passed"),
        ("not ok 1 - adds up", "✖ adds up (1.25ms)\n✖ failing tests:"),
        ("  ✕ adds up (3 ms)", "  ● adds up\n  ● Console"),
    ],
)
def test_a_failed_test_has_one_signature(one, same):
    assert len(output.failed_tests(one)) == 1
    assert output.failed_tests(one) == output.failed_tests(same)
    assert output.failed_tests(one) != output.failed_tests(one.replace("a", "z").replace("A ", "Z "))


def test_done_names_the_notes_that_its_change_left_stale(repo):
    repo.write("cart.py", "def total():\n    return 1\n\n\ndef pay():\n    return 2\n")
    total, pay = (
        repo.json("remember", text, "--cite", f"cart.py::{name}")["note"]["id"]
        for text, name in (("Totals are in cents", "total"), ("Cards come first", "pay"))
    )
    repo.text("start", repo.add("Round", "--check", "true"))
    repo.text("brief")
    repo.replace("cart.py", "return 1", "return 1.0")
    said = repo.text("done")
    assert f"Stale notes on what changed: {total};" in said and pay not in said
