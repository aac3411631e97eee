//! The language in which a rule names calls, such as `git clean -f|--force !-n`.
//!
//! | word | means |
//! |---|---|
//! | the first | the program |
//! | `-f` | this option, anywhere |
//! | `!word` | not this option or operand, anywhere |
//! | `~word` | this argument, anywhere, exactly as it was given |
//! | `...` | any number of operands |
//! | any other | the next operand |
//!
//! Each word is a list of globs with `|` between them.

use crate::command::call::Call;
use crate::command::glob;

pub(in crate::command) fn matches(pattern: &str, call: &Call) -> bool {
    let mut words = pattern.split_ascii_whitespace();
    let mut operands = call.operands();
    let mut skipping = false;
    let is_given = |word| call.arguments().iter().any(|it| glob::any(word, &it.text));
    words.next().is_some_and(|programs| call.is(programs))
        && words.all(|word| match word.split_at_checked(1).unwrap_or_default() {
            ("-", _) => call.has(word),
            ("!", word) => !call.has(word) && !is_given(word),
            ("~", word) => is_given(word),
            _ if word == "..." => {
                skipping = true;
                true
            }
            _ if std::mem::take(&mut skipping) => operands.any(|it| glob::any(word, &it.text)),
            _ => operands.next().is_some_and(|it| glob::any(word, &it.text)),
        })
}

/// Says what is wrong with a pattern that a person wrote.
pub(crate) fn check(pattern: &str) -> Result<(), &'static str> {
    let program = pattern.split_whitespace().next().unwrap_or_default();
    if program.starts_with(['-', '!', '~']) || program.contains('/') {
        Err("must start with a program's name, without its folder")
    } else if pattern
        .split_whitespace()
        .any(|word| glob::any(";|&&|>|>>|<", word) || word.split('|').any(str::is_empty))
    {
        Err("must be one call, with no pipe, list or redirect; write choices as `a|b`")
    } else {
        Ok(())
    }
}
