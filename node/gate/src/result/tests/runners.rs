use super::*;

/// How each test runner ends a run that passed, and one that did not.
const RUNNERS: [(&str, &str, &str); 18] = [
    (
        "cargo",
        "test result: ok. 4 passed; 0 failed; 0 ignored",
        "test result: FAILED. 3 passed; 1 failed",
    ),
    (
        "cargo, no test",
        "running 1 test\ntest result: ok. 1 passed",
        "running 0 tests\ntest result: ok. 0 passed",
    ),
    (
        "nextest",
        "Summary [ 0.1s] 4 tests run: 4 passed, 0 skipped",
        "Summary [ 0.1s] 4 tests run: 3 passed, 1 failed",
    ),
    ("pytest", "\x1b[32m4 passed\x1b[0m, 1 xfailed in 0.02s", "=== 3 passed, 1 error in 0.02s ==="),
    (
        "unittest",
        "Ran 4 tests in 0.001s\r\n\r\nOK (skipped=1)",
        "Ran 4 tests in 0.001s\n\nFAILED (errors=1)",
    ),
    (
        "jest",
        "Tests:       4 passed, 4 total",
        "PASS a.test.js\nTests:       1 failed, 3 passed, 4 total",
    ),
    ("vitest", " Tests  4 passed (4)", " Tests  1 failed | 3 passed (4)"),
    ("mocha", "  4 passing (9ms)", "  3 passing (9ms)\n  1 failing"),
    ("node", "ℹ tests 4\nℹ pass 4\nℹ fail 0", "# tests 4\n# pass 3\n# fail 1"),
    ("bun", " 4 pass\n 0 fail", " 3 pass\n 1 fail"),
    (
        "go",
        "ok  \texample.org/a\t0.012s\tcoverage: 80.0%",
        "ok  \texample.org/a\t(cached)\nFAIL\texample.org/b\t0.1s",
    ),
    (
        "maven",
        "Tests run: 4, Failures: 0, Errors: 0, Skipped: 0",
        "Tests run: 4, Failures: 0, Errors: 1, Skipped: 0",
    ),
    (
        "gradle",
        "> Task :app:test\n\nBUILD SUCCESSFUL in 2s",
        "> Task :app:test FAILED\n\nBUILD FAILED in 2s",
    ),
    (
        "dotnet",
        "Passed!  - Failed:     0, Passed:     4",
        "Failed!  - Failed:     1, Passed:     3",
    ),
    ("rspec", "4 examples, 0 failures", "4 examples, 1 failure"),
    (
        "minitest",
        "4 runs, 9 assertions, 0 failures, 0 errors",
        "4 runs, 9 assertions, 0 failures, 1 errors",
    ),
    ("phpunit", "OK (4 tests, 9 assertions)", "FAILURES!\nTests: 4, Assertions: 9, Failures: 1."),
    (
        "ctest",
        "100% tests passed, 0 tests failed out of 4",
        "75% tests passed, 1 tests failed out of 4",
    ),
];

#[test]
fn the_tests_pass_if_the_last_run_says_so_and_no_change_follows() {
    let holds = |receipts: &[&str]| reasons("The tests pass.", &[], receipts).is_empty();
    for (runner, passed, failed) in RUNNERS {
        assert!(holds(&[failed, "edited src/a.c", passed, "src tests"]), "{runner}");
        assert!(!holds(&[failed]) && !holds(&[passed, failed]), "{runner}");
        assert!(!holds(&[passed, "wrote Makefile, 90 bytes"]), "{runner}");
    }
}
