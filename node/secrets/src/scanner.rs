use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use crate::{escapes::Unescaped, prefilter};

/// A shorter value, such as the `ollama` or `EMPTY` that a local server takes for a key, would
/// blank ordinary text, and so show what it is.
pub const SHORTEST_REDACTED: usize = 8;
/// A line this long with no space, in a secret of several lines, is a secret by itself.
const KEY_LINE: usize = 20;

/// How the mark in the place of a secret starts.
pub const REDACTED: &str = "[redacted ";
const OWN_KIND: &str = "secret of this node";
const FINGERPRINT_BYTES: usize = 6;

/// A secret that was found. It never holds the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// What it looks like, such as "AWS access key".
    pub kind: &'static str,
    /// The line that it starts on, counted from 1.
    pub line: usize,
    /// The first 12 hex digits of the value's SHA-256, by which the owner can allow this finding.
    pub fingerprint: String,
    /// Whether it is one of this node's own secrets, which may never be allowed.
    pub own: bool,
}

/// Finds and redacts secrets. Making one costs nothing, and its clones share what they learn.
#[derive(Clone)]
pub struct Scanner {
    own: Arc<RwLock<Vec<String>>>,
}

struct Found {
    kind: &'static str,
    span: Range<usize>,
    own: bool,
}

impl Scanner {
    /// A scanner that also looks for `own`, the literal secrets of this node.
    pub fn new(mut own: Vec<String>) -> Self {
        own.retain(|secret| !secret.is_empty());
        Self { own: Arc::new(own.into()) }
    }

    /// Looks for one more of this node's secrets from now on.
    pub fn learn(&self, secret: &str) {
        // `head` or `grep` may show one line of a key, but the words around a key are no secret.
        let lines = secret.lines().map(str::trim);
        let lines = lines.filter(|line| line.len() >= KEY_LINE && !line.contains(' '));
        let mut own = self.own.write().unwrap_or_else(PoisonError::into_inner);
        for part in [secret].into_iter().chain(lines) {
            if part.len() >= SHORTEST_REDACTED && !own.iter().any(|known| known == part) {
                own.push(part.into());
            }
        }
    }

    /// The secrets in `text`, in the order in which they appear.
    pub fn scan(&self, text: &str) -> Vec<Secret> {
        let (mut line, mut counted) = (1, 0);
        let describe = |Found { kind, span, own }| {
            line += text[counted..span.start].matches('\n').count();
            counted = span.start;
            let fingerprint = HEXLOWER.encode(&Sha256::digest(&text[span])[..FINGERPRINT_BYTES]);
            Secret { kind, line, fingerprint, own }
        };
        self.find(text).into_iter().map(describe).collect()
    }

    /// `text` with `[redacted KIND]` in place of each secret.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, |_| 0)
    }

    /// The same, with the line ends of a secret kept, so that what follows keeps its line numbers.
    pub fn redact_keeping_lines<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, |secret| secret.matches('\n').count())
    }

    fn replace<'a>(&self, text: &'a str, line_ends: fn(&str) -> usize) -> Cow<'a, str> {
        let found = self.find(text);
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut redacted = String::with_capacity(text.len());
        let mut done = 0;
        for Found { kind, span, .. } in found {
            if span.start >= done {
                redacted.extend([&text[done..span.start], REDACTED, kind, "]"]);
            }
            let secret = &text[done.max(span.start)..done.max(span.end)];
            redacted.extend(std::iter::repeat_n('\n', line_ends(secret)));
            done = done.max(span.end);
        }
        Cow::Owned(redacted + &text[done..])
    }

    fn as_written(&self, text: &str) -> Vec<Found> {
        let own = self.own.read().unwrap_or_else(PoisonError::into_inner);
        let own = own.iter().flat_map(|secret| text.match_indices(secret.as_str())).map(
            |(start, value)| Found { kind: OWN_KIND, span: start..start + value.len(), own: true },
        );
        let shaped = prefilter::candidates(text).flat_map(|rule| {
            rule.find(text).map(|span| Found { kind: rule.kind, span, own: false })
        });
        own.chain(shaped).collect()
    }

    fn find(&self, text: &str) -> Vec<Found> {
        let mut found = self.as_written(text);
        if let Some(plain) = Unescaped::of(text) {
            let escaped = self.as_written(&plain.text).into_iter();
            found.extend(escaped.map(|it| Found { span: plain.original(it.span), ..it }));
        }
        // The sort is stable, so of equal spans the node's own leads, then the most specific rule.
        found.sort_by_key(|found| (found.span.start, Reverse(found.span.end)));

        // One finding for one value, but an own secret must not hide in one that can be allowed.
        let mut covered = 0;
        found.retain(|found| {
            let is_new = found.span.end > covered;
            covered = covered.max(found.span.end);
            is_new || found.own
        });
        found
    }
}

impl fmt::Debug for Scanner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scanner").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own(secrets: &[&str]) -> Scanner {
        Scanner::new(secrets.iter().map(|&secret| secret.to_owned()).collect())
    }

    fn aws_key() -> String {
        ["AKIA", "Q7RZ3MWT5KD2HVNB"].concat()
    }

    #[test]
    fn findings_come_in_order_with_their_lines() {
        let text = format!("café\r\n{}\n\nsesame and {}", aws_key(), aws_key());
        let found = own(&["sesame"]).scan(&text);
        let found: Vec<_> = found.iter().map(|secret| (secret.line, secret.own)).collect();
        assert_eq!(found, [(2, false), (4, true), (4, false)]);
    }

    #[test]
    fn the_fingerprint_is_the_start_of_the_values_sha256() {
        assert_eq!(own(&["abc"]).scan("x abc y")[0].fingerprint, "ba7816bf8f01");
    }

    #[test]
    fn a_value_that_two_rules_match_is_one_finding_of_the_more_specific_kind() {
        let found = own(&[]).scan(&format!("access_key = {}", aws_key()));
        assert_eq!(found.iter().map(|secret| secret.kind).collect::<Vec<_>>(), ["AWS access key"]);
    }

    #[test]
    fn an_own_secret_is_reported_as_own_whatever_else_it_matches() {
        let key = aws_key();
        let owned =
            |secret| -> Vec<_> { own(&[secret]).scan(&key).iter().map(|s| s.own).collect() };
        assert_eq!(owned(&key), [true]);
        assert_eq!(owned(&key[6..12]), [false, true]);
    }

    #[test]
    fn one_line_of_a_longer_secret_is_redacted_and_its_label_is_not() {
        let (scanner, line) = (own(&[]), "sesame".repeat(5));
        scanner.learn(&format!("the key of the tape robot\r\n{line}\r\n"));
        assert_eq!(scanner.redact(&line), "[redacted secret of this node]");
        assert_eq!(scanner.scan("the key of the tape robot"), []);
    }

    #[test]
    fn a_secret_is_found_under_the_escapes_of_markdown() {
        let redacted = own(&["_open*sesame_"]).redact(r"a\_b \_open\*sesame\_\_").into_owned();
        assert_eq!(redacted, r"a\_b [redacted secret of this node]\_");
    }

    #[test]
    fn redaction_replaces_the_value_and_keeps_the_rest() {
        let redacted = own(&[]).redact(&format!("é={}, ü", aws_key())).into_owned();
        assert_eq!(redacted, "é=[redacted AWS access key], ü");
    }

    #[test]
    fn redaction_leaves_no_part_of_overlapping_secrets() {
        assert_eq!(
            own(&["open se", "sesame"]).redact("<open sesame>"),
            "<[redacted secret of this node]>"
        );
    }

    #[test]
    fn clean_text_is_not_copied() {
        assert!(matches!(own(&["", "sesame"]).redact("a token of thanks"), Cow::Borrowed(_)));
    }

    #[test]
    fn debug_output_shows_no_secret() {
        let scanner = own(&["sesame"]);
        assert!(!format!("{scanner:?} {:?}", scanner.scan("sesame")).contains("sesame"));
    }
}
