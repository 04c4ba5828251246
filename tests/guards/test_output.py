import pytest

from onward.proof import metrics, output

NOTHING = [
    "=========== no tests ran in 0.01s ===========",
    "2 skipped, 3 deselected, 1 warning in 0.02s",
    "Ran 2 tests in 0.000s\n\nOK (skipped=2)",
    "No tests found, exiting with code 0",
    "Test Suites: 1 skipped, 0 of 1 total\nTests:       3 skipped, 3 total",
    " Test Files  1 skipped (1)\n      Tests  \x1b[33m2 skipped\x1b[39m (2)",
    "  0 passing (1ms)",
    "# tests 0\n# pass 0\n# fail 0",
    "ok  \tcart\t0.002s [no tests to run]\n?   \tcart/cmd\t[no test files]",
    "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out",
    "[INFO] Tests are skipped.\n[INFO] BUILD SUCCESS",
    "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 2",
    "> Task :test NO-SOURCE",
]
SOMETHING = [
    "3 passed, 2 skipped in 0.02s",
    "Ran 2 tests in 0.000s\n\nOK (skipped=1)",
    "Tests:       1 skipped, 2 passed, 3 total",
    "ℹ pass 4",
    "ok  \tcart\t(cached)",
    "test result: ok. 3 passed; 0 failed",
    "[INFO] Tests run: 20, Failures: 0, Errors: 0, Skipped: 2",
]


@pytest.mark.parametrize("nothing", NOTHING)
def test_a_run_is_empty_unless_another_suite_ran_something(nothing):
    assert output.ran_no_tests(nothing)
    for something in SOMETHING:
        assert not output.ran_no_tests(something)
        assert not output.ran_no_tests(f"{something}\n{nothing}\n")


def test_a_signature_follows_the_failure_and_not_its_noise():
    def signature(line, got, seconds):
        text = f"a.py:{line}: AssertionError\nE   assert {got} == 5 at 0x{line}f\n1 failed in {seconds}s\n"
        return output.signature("pytest", output.key_lines(text))

    assert signature(3, 4, 0.1) == signature(19, 4, 12.75) != signature(3, 6, 0.1)


@pytest.mark.parametrize(
    ("threshold", "printed", "is_met"),
    [
        (">= 0.9", "recall@10: .9", True),
        (">0.9", "0.9", False),
        ("At most 1,500 ms", "p95 = 1,200.5 ms\n", True),
        ("≤ 1e-3", "loss 2E-3", False),
        ("above -2", "-1", True),
    ],
)
def test_thresholds(threshold, printed, is_met):
    assert metrics.threshold(threshold).is_met(metrics.measured(printed)) == is_met
