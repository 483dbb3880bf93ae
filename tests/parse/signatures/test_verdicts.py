import pytest

from ekglog.parse.signatures import says_nothing, shows_failure


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n\t",
        "Exit code 1",
        "Error: Exit code 2\n(no output)",
        "Command exited with code 1",
        "Command failed with exit code 1.",
        "exit status 1",
        "<returncode>1</returncode>\n<output>\n</output>",
        "<untrusted_context>\nOutput: (empty)\nExit Code: 1\nProcess Group PGID: 77\n</untrusted_context>",
    ],
)
def test_a_wrapper_alone_says_nothing(text):
    assert says_nothing(text)


@pytest.mark.parametrize("text", ["no", "Exit code 1\nkilled", "Exit code 1: disk full", "failed with status 429"])
def test_anything_else_says_something(text):
    assert not says_nothing(text)


@pytest.mark.parametrize(
    "output",
    [
        "===== 2 failed, 5 passed in 0.31s =====",
        "\x1b[31m3 passed, 1 error\x1b[0m in 0.1s",
        "FAILED tests/a.py::test_one - assert False",
        "Ran 2 tests\n\nFAILED (errors=1)",
        "ok  \tshop/a\t0.1s\nFAIL\tshop/b\t0.2s",
        "FAIL\r\n",
        "# shop\n./a.go:1:2: undefined: x",
        "src/a.ts(1,2): error TS2322: Type 'a' is not assignable",
        "error[E0425]: cannot find value `x`",
        "test result: FAILED. 1 passed; 1 failed",
        "a.c:1:2: error: expected ';'",
        "Tests:       1 failed, 3 passed, 4 total",
        "      Tests  2 failed | 8 passed (10)",
        " 12 pass\n 1 fail",
        "# fail 1",
        "✖ 3 problems (1 error, 2 warnings)",
        "Found 2 errors in 1 file (checked 9 source files)",
        "[ERROR] Tests run: 4, Failures: 0, Errors: 1, Skipped: 0",
        'error: script "lint" exited with code 1',
        "make[1]: *** [Makefile:2: all] Error 2",
    ],
)
def test_a_plain_failure_shows(output):
    assert shows_failure(output)


@pytest.mark.parametrize(
    "output",
    [
        "",
        "===== 5 passed, 2 xfailed, 3 warnings in 0.31s =====",
        "tests/a.py::test_error_when_2_failed PASSED",
        "test result: ok. 4 passed; 0 failed",
        " 12 pass\n 0 fail",
        "✓ reports 3 failed uploads in 2 batches\n✓ FAIL is printed",
        "✖ 2 problems (0 errors, 2 warnings)",
        "Found 0 errors. Watching for file changes.",
        "Found 2 errors (2 fixed, 0 remaining).",
        "0 errors, 3 warnings",
        "a.c:1:2: warning: unused variable 'error'",
        "=== RUN TestRetry\n    retry_test.go:12: error: connection refused\n--- PASS: TestRetry (0.00s)\nPASS",
        "ERROR shop.pay:pay.py:3 declined\nTraceback (most recent call last):\nValueError: expected\nOK",
        "Tests run: 4, Failures: 0, Errors: 0",
        "make: [Makefile:2: clean] Error 1 (ignored)",
        "npm warn deprecated left-pad@1.0.0",
    ],
)
def test_a_pass_does_not(output):
    assert not shows_failure(output)
