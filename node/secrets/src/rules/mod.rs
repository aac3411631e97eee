//! What secrets look like.

#[cfg(test)]
mod examples;
mod table;

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub(crate) use self::table::RULES;
use crate::plausible::Candidate;

/// One kind of secret.
pub(crate) struct Rule {
    pub(crate) kind: &'static str,
    /// Every match holds one of these, in either case. Each has three bytes or more.
    pub(crate) triggers: &'static [&'static str],
    /// Matches bytes, with ASCII classes. The secret is group 1, or else the whole match, and
    /// must start and end beside an ASCII character.
    pattern: &'static str,
    /// Tells a real secret from an example of one.
    is_real: fn(&Candidate) -> bool,
    regex: OnceLock<Regex>,
}

impl Rule {
    const fn new(
        kind: &'static str,
        triggers: &'static [&'static str],
        pattern: &'static str,
        is_real: fn(&Candidate) -> bool,
    ) -> Self {
        Self { kind, triggers, pattern, is_real, regex: OnceLock::new() }
    }

    /// Where `text` has secrets of this kind.
    pub(crate) fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let regex = self.regex.get_or_init(|| {
            let regex = RegexBuilder::new(self.pattern).unicode(false).build();
            regex.expect("the examples compile every pattern")
        });
        regex
            .captures_iter(text.as_bytes())
            .map(|groups| groups.get(1).unwrap_or(groups.get_match()).range())
            .filter(|span| (self.is_real)(&Candidate::at(text, span.clone())))
    }
}
