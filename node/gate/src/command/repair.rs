//! Second tries at text that the grammar refuses.
//!
//! Some of it is valid Bash. The rest is a slip, on which Bash fails with a better message than a
//! hold would give. Either way, the nearest text that parses has the same calls.

const MAX_REPAIRED: usize = 8 << 10;

/// What may be missing at the end: a quote, a bracket, or the file after a `<placeholder>`.
const ENDINGS: [&str; 5] = ["'", "\"", ")", "`", " /dev/null"];

pub(super) fn attempts(code: &str) -> impl Iterator<Item = String> {
    let plain = (code.len() <= MAX_REPAIRED).then(|| {
        let code = code
            .trim_end()
            .trim_end_matches('\\')
            .replace("<>", ">>")
            .replace("> |", "> /dev/null |");
        with_plain_dollars(&code)
    });
    plain
        .into_iter()
        .flat_map(|code| [""].into_iter().chain(ENDINGS).map(move |end| code.clone() + end))
}

/// Escapes each `$` that starts nothing, as in `grep total$.`.
fn with_plain_dollars(code: &str) -> String {
    let mut plain = String::new();
    for (at, letter) in code.char_indices() {
        if letter == '$'
            && code[at + 1..].starts_with(['.', '`', '/', '|', ')', '\\'])
            && !plain.ends_with(['\\', '$'])
        {
            plain.push('\\');
        }
        plain.push(letter);
    }
    plain
}
