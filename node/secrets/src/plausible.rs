//! Tells a secret from a placeholder, an example or a piece of code that has the same shape.

use std::ops::Range;

/// What people write into a value to show that it is made up, in lower case.
const MADE_UP: &[&str] = &[
    "example",
    "sample",
    "your",
    "placeholder",
    "changeme",
    "change-me",
    "change_me",
    "replace",
    "redacted",
    "dummy",
    "fake",
    "xxxx",
    "****",
    "...",
    "abc123",
    "a1b2c3",
    "1a2b3c",
    "deadbeef",
    // `{"sub":"1234567890"`, the claims of the usual sample JSON Web Token.
    "eyjzdwiioiixmjm0nty3odkw",
];

/// Parts of the stand-in passwords in connection strings.
const STAND_INS: &[&str] = &["pass", "pwd", "secret", "token", "key", "test"];

/// Parts of the names of keys and tokens that identify something and unlock nothing.
const NOT_CREDENTIALS: &[&str] = &[
    "pub",
    "cache",
    "idempot",
    "primary",
    "foreign",
    "partition",
    "sort",
    "object",
    "page",
    "next",
    "continuation",
    "site",
    "host",
    "gpg",
    "bypass",
];

/// How many repeating or consecutive characters (`000000`, `abcdef`) show that a person typed them.
const TYPED_RUN: usize = 6;
/// Beyond this, words in a value are there by chance.
const MOST_SWITCHES_IN_A_NAME: usize = 8;
/// How much of a name is looked at.
const LONGEST_NAME: usize = 64;

/// A value that a rule matched, in its text.
pub(crate) struct Candidate<'a> {
    before: &'a str,
    value: &'a str,
    after: &'a str,
}

impl<'a> Candidate<'a> {
    pub(crate) fn at(text: &'a str, span: Range<usize>) -> Self {
        Self { before: &text[..span.start], after: &text[span.end..], value: &text[span] }
    }

    /// The last name before the value, in lower case.
    fn name(&self) -> String {
        let in_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        let near = &self.before
            [self.before.ceil_char_boundary(self.before.len().saturating_sub(LONGEST_NAME))..];
        near.rsplit(|c| !in_name(c))
            .find(|name| !name.is_empty())
            .unwrap_or("")
            .to_ascii_lowercase()
    }
}

/// For a format so distinct that only a made-up value is no secret.
pub(crate) fn issued(candidate: &Candidate) -> bool {
    let value = candidate.value.to_ascii_lowercase();
    let is_typed = |run: &[u8; TYPED_RUN]| {
        [0, 1].iter().any(|&step| run.array_windows().all(|&[a, b]| b.wrapping_sub(a) == step))
    };
    !has_any(&value, MADE_UP)
        && !value.as_bytes().array_windows().any(is_typed)
        && !candidate.after.starts_with("...")
        && !candidate.after.starts_with('…')
}

/// For a format that words and identifiers fit too.
pub(crate) fn random(candidate: &Candidate) -> bool {
    looks_random(candidate.value) && issued(candidate)
}

/// For the password of `scheme://user:password@host`.
pub(crate) fn url_password(candidate: &Candidate) -> bool {
    let password = candidate.value.to_ascii_lowercase();
    let host = candidate.after[1..]
        .split(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c))
        .next();
    // A word is a likely password for a real host, and a stand-in for any other.
    let is_real_host = host.is_some_and(|host| {
        host.contains('.') && !host.starts_with("127.") && !host.contains("example")
    });
    let is_chosen = is_real_host && password != candidate.name() && !has_any(&password, STAND_INS);
    !is_template(&password) && issued(candidate) && (is_chosen || looks_random(candidate.value))
}

/// For a value that is assigned to a name such as `api_key`.
pub(crate) fn assigned(candidate: &Candidate) -> bool {
    let name = candidate.name();
    // A bare `key` is half of a key-value pair.
    let names_a_credential = name != "key" && !has_any(&name, NOT_CREDENTIALS);
    let is_code = candidate.after.starts_with(['(', '[', '<'])
        || candidate.after.starts_with("::")
        || candidate.before.ends_with("= ") && candidate.value.contains('.');
    names_a_credential && !is_code && !is_template(candidate.value) && random(candidate)
}

fn is_template(value: &str) -> bool {
    value.starts_with(['$', '[', '(']) || value.contains(['{', '<']) || value.starts_with("%(")
}

/// Random text keeps moving between digits, capitals and small letters; words and identifiers
/// seldom do. Character counts cannot tell the two apart at these lengths.
fn looks_random(value: &str) -> bool {
    let is_switch = |&&[a, b]: &&[u8; 2]| {
        a.is_ascii_lowercase() && b.is_ascii_uppercase()
            || a.is_ascii_alphabetic() && b.is_ascii_digit()
            || a.is_ascii_digit() && b.is_ascii_alphabetic()
    };
    let switches = value.as_bytes().array_windows().filter(is_switch).count();
    switches >= (value.len() / 5).max(4)
        && (switches > MOST_SWITCHES_IN_A_NAME || !is_mostly_words(value))
}

/// Whether half of `value` is pronounceable words, as in `toBase64Utf8String`.
fn is_mostly_words(value: &str) -> bool {
    let is_word = |run: &&[u8]| {
        let vowels = run.iter().filter(|letter| b"aeiouyAEIOU".contains(letter)).count();
        run.len() >= 4 && 6 * vowels >= run.len() && !run.iter().all(u8::is_ascii_hexdigit)
    };
    let runs = value.as_bytes().chunk_by(|a, b| a.is_ascii_alphabetic() && b.is_ascii_lowercase());
    2 * runs.filter(is_word).map(<[u8]>::len).sum::<usize>() >= value.len()
}

fn has_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}
