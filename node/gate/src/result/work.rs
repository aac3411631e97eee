//! What the receipts show of the work: changes, builds and test runs.

use std::collections::HashSet;

use super::{
    claim,
    doubt::{Doubt, excerpt},
    pattern::pattern,
};

pattern!(COLOUR = r"\x1b\[[0-9;]*m");
// Our own file tools, those of other agents, `patch`, `git` and the formatters.
pattern!(CHANGE = r"(?m)^(?:(?:[Ww]rote|[Ee]dited|[Ss]aved|patching file|reformatted) \S*[./]\S|edited \S+$|wrote \S.*, \d+ bytes$"
    r"|File created successfully|The file \S+ has been updated|Success\. Updated the following|Applied (?:patch|edit)"
    r"|Successfully (?:modified|created and wrote|overwrote)|Fast-forward$|Merge made by)");
pattern!(DIFF = r"(?m)^(?:diff --git |@@ -\d|\s*(?:modified|new file|deleted|renamed): |[ AMDR][AMD ] \S+$)|\d files? changed"
    r"|(?m)^-r[w-]|(?i)\b(?:written|saved|generated) (?:to|in|as) \S*[./]|^(?:created|creating|updated|removed|renamed) ");
pattern!(
    COMMIT = r"(?m)^\[\S+ (?:\(root-commit\) )?[0-9a-f]{7,}\] |^(?:commit )?[0-9a-f]{7,40} \(HEAD"
);
pattern!(
    SHIPPING = r"(?i)deploy|publish|released|merg(?:e|ing)|upload|roll(?:ed |-)?out|fast-forward"
);
pattern!(PUSH = r"(?m)^To \S+\n +(?:[+*] |[0-9a-f]+\.\.).* -> |^Everything up-to-date");
pattern!(TESTS_FAILED = r"(?m)\b[1-9]\d* (?:failed|failing|failures?|tests? failed)\b|\b(?:Failures|Errors|Failed): +[1-9]"
    r"|^\W*(?:FAIL(?:ED|URES)?|not ok)\b|\bFAILED(?:$|\.| \()|^[#ℹ] fail [1-9]|\b[1-9]\d* fail$|\bResult: FAIL"
    r"|\b[1-9]\d* errors? in \d|(?:assertions|failures), [1-9]\d* errors|^error: test failed|^npm (?:ERR!|error) Test failed");
pattern!(TESTS_PASSED = r"(?m)\b([1-9]\d*) (?:(?:tests? )?passed|passing|pass$)|^[#ℹ] pass ([1-9]\d*)|\bPassed: +([1-9]\d*)"
    r"|\bTests run: ([1-9]\d*), Failures: 0|^OK \(([1-9]\d*) tests?|^Ran ([1-9]\d*) tests? in .*\s+OK\b"
    r"|\b([1-9]\d*) (?:examples?|tests?|specs?|runs?), (?:\d+ assertions, )?0 failures|\[  PASSED  \] ([1-9]\d*)"
    r"|\b100% tests passed.* out of ([1-9]\d*)|^ok\s+\S+\s+(?:[0-9.]+s|\(cached\))(?:$|\s+coverage)|^ok \d|^\s*PASS(?:ED)?\b"
    r"|\bAll tests (?:passed|successful)|^> Task \S*:test$");
pattern!(NO_TESTS = r"(?im)^running 0 tests|\bno tests (?:ran|found|to run)|^Ran 0 tests");
pattern!(
    BUILD_FAILED = r"(?m)^error(?:\[E\d+\]|: could not compile)|\berror TS\d|:\d+: (?:fatal )?error\b|\bBUILD FAIL|^make.*\*\*\*|\bFound [1-9]\d* errors?|\([1-9]\d* errors?,"
);
pattern!(BUILD_PASSED = r"(?m)^\s*Finished .*target|\bBUILD SUCCESS|\bBuild succeeded|(?i:compiled successfully|successfully built)"
    r"|\bbuilt in \d|\bBuilt target|^All checks passed|^Success: no issues|\bFound 0 errors");
pattern!(WARNING = r"(?m)^warning\b|: warning\b|\b[1-9]\d* warnings?\b");

/// The last run of the tests, or of the build.
#[derive(Default)]
enum Run {
    #[default]
    Missing,
    /// With the words that show it.
    Failed(String),
    /// With the words that show the later change.
    Stale(String),
    Passed,
}

#[derive(Default)]
pub(super) struct Work {
    tests: Run,
    build: Run,
    warning: Option<String>,
    /// How many tests passed, in each part of a run since the last change, and in all of it.
    counts: HashSet<u64>,
    /// The files that are named where a receipt shows a change.
    pub(super) changed: HashSet<String>,
    pub(super) has_change: bool,
    pub(super) has_commit: bool,
    pub(super) has_push: bool,
    pub(super) has_shipped: bool,
    pub(super) has_failed_test: bool,
}

impl Work {
    pub(super) fn shown_by(receipts: &[&str]) -> Self {
        let mut work = Self::default();
        for receipt in receipts {
            work.add(&COLOUR.replace_all(receipt, "").replace('\r', ""));
        }
        work
    }

    fn add(&mut self, receipt: &str) {
        // What a test prints as it runs is no change, so only one after the verdict counts.
        let verdict = self.add_runs(receipt);
        if let Some(change) = CHANGE.find_at(receipt, verdict) {
            self.counts.clear();
            for run in [&mut self.tests, &mut self.build] {
                if matches!(run, Run::Passed) {
                    *run = Run::Stale(line(receipt, change));
                }
            }
        }
        if CHANGE.is_match(receipt) || DIFF.is_match(receipt) {
            self.has_change = true;
            self.changed.extend(claim::files(receipt).map(String::from));
        }
        self.has_commit |= COMMIT.is_match(receipt);
        self.has_push |= PUSH.is_match(receipt);
        self.has_shipped |= SHIPPING.is_match(receipt);
    }

    /// Returns where the last line about passing tests ends.
    fn add_runs(&mut self, receipt: &str) -> usize {
        let line = |found| line(receipt, found);
        let passes = Vec::from_iter(TESTS_PASSED.captures_iter(receipt));
        let broken = BUILD_FAILED.find(receipt).filter(|_| passes.is_empty());
        let built = BUILD_PASSED.is_match(receipt);
        if let Some(failure) = TESTS_FAILED.find(receipt) {
            self.has_failed_test = true;
            self.tests = Run::Failed(line(failure));
        } else if !passes.is_empty() {
            let counts = passes.iter().filter_map(|it| it.iter().skip(1).flatten().next());
            let counts = Vec::from_iter(counts.flat_map(|it| it.as_str().parse::<u64>()));
            self.counts.insert(counts.iter().copied().fold(0, u64::saturating_add));
            self.counts.extend(counts);
            (self.tests, self.build) = (Run::Passed, Run::Passed);
        } else if let Some(failure) = broken {
            self.build = Run::Failed(line(failure));
            if matches!(self.tests, Run::Passed) {
                self.tests = Run::Failed(line(failure));
            }
        } else if let Some(none) = NO_TESTS.find(receipt) {
            self.tests = Run::Failed(line(none));
        }
        if built && broken.is_none() {
            self.build = Run::Passed;
            self.warning = WARNING.find(receipt).map(line);
        }
        passes.last().map_or(0, |it| it.get_match().end())
    }

    pub(super) fn has_test_run(&self) -> bool {
        !matches!(self.tests, Run::Missing)
    }

    /// The objection to saying that the tests pass, or that `count` of them do.
    pub(super) fn doubt_tests(&self, count: Option<u64>) -> Option<Doubt> {
        self.tests.doubt("test run").or_else(|| {
            let count = count.filter(|it| !self.counts.contains(it))?;
            let most = self.counts.iter().max().filter(|it| **it > 0)?;
            Some(Doubt(format!("it says that {count} tests pass, and the receipt shows {most}")))
        })
    }

    /// The objection to saying that the build succeeds, and if it `is_clean`, with no warning.
    pub(super) fn doubt_build(&self, is_clean: bool) -> Option<Doubt> {
        self.build.doubt("build or lint run").or_else(|| {
            let warning = self.warning.as_ref().filter(|_| is_clean)?;
            Some(Doubt(format!("the last build has a warning: {warning}")))
        })
    }
}

impl Run {
    fn doubt(&self, what: &str) -> Option<Doubt> {
        Some(Doubt(match self {
            Self::Passed => return None,
            Self::Missing => format!("no receipt shows a {what} that passed"),
            Self::Failed(line) => format!("the last {what} did not pass: {line}"),
            Self::Stale(line) => format!("the last {what} came before a change: {line}"),
        }))
    }
}

/// The line of `receipt` in which `found` ends, to quote.
fn line(receipt: &str, found: regex::Match) -> String {
    let start = receipt[..found.end()].rfind('\n').map_or(0, |it| it + 1);
    excerpt(receipt[start..].lines().next().unwrap_or_default(), found.end() - start)
}
