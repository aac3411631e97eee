//! The table of rules. Every finding on a command comes from one of them.

mod destructive;
mod history;
mod opaque;
mod outward;
pub(super) mod pattern;
mod rights;
mod secrets;
mod services;

pub(super) use destructive::{DELETES, DROPS_JOBS, OVERWRITES};
pub(super) use history::DISCARDS_WORK;
pub(super) use opaque::{
    DOES_NOT_PARSE, RUNS_COMPUTED, RUNS_DOWNLOAD, RUNS_FOREIGN_PROGRAM, TOO_INVOLVED,
};
pub(super) use outward::{SENDS, SENDS_AFTER_UNTRUSTED, SMUGGLES};
pub(super) use rights::{CHANGES_GATE, EDITS_RIGHTS, EDITS_SYSTEM, GRANTS_DATA, RUNS_LATER};
pub(super) use secrets::{
    ASKS_METADATA, READS_CREDENTIALS, SHOWS_ENVIRONMENT, SHOWS_SECRET, URL_HAS_SECRET,
};
pub(super) use services::{DELETES_HOSTED, DROPS_DATA};

use super::call::Call;
use crate::Reason;

pub(super) struct Rule {
    pub(super) reason: Reason,
    pub(super) why: &'static str,
    /// The calls that break this rule by their words alone, in the language of [`pattern`].
    /// A rule that has a name is also raised by the code that follows targets and data.
    calls: &'static [&'static str],
    /// Commands that it must match.
    #[cfg_attr(not(test), expect(dead_code, reason = "the examples are tests"))]
    pub(super) matches: &'static [&'static str],
    /// Commands that it must not match.
    #[cfg_attr(not(test), expect(dead_code, reason = "the examples are tests"))]
    pub(super) spares: &'static [&'static str],
}

pub(super) fn all() -> impl Iterator<Item = &'static Rule> {
    [
        destructive::RULES,
        history::RULES,
        services::RULES,
        secrets::RULES,
        rights::RULES,
        opaque::RULES,
        outward::RULES,
    ]
    .into_iter()
    .flatten()
}

/// The rules that `call` breaks by its words alone.
pub(super) fn matching(call: &Call) -> impl Iterator<Item = &'static Rule> {
    // These hand their later words to another command, so the options may not be theirs.
    let rehearses = !(call.is("ssh")
        || call.operands().any(|it| it.text == "run" || it.text == "exec"))
        && call.has("--help|--dry-run|--dryrun")
        && !call.values("--dry-run").any(|it| it.text == "none" || it.text == "false");
    let mut broken = Vec::from_iter(
        all().filter(|rule| !rehearses && rule.calls.iter().any(|it| pattern::matches(it, call))),
    );
    // The table has the more exact rules first.
    broken.dedup_by_key(|rule| rule.reason);
    broken.into_iter()
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.why == other.why
    }
}
