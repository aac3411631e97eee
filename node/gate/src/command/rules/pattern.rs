//! The language in which a rule names calls, such as `git clean -f|--force !-n`.
//!
//! | word | means |
//! |---|---|
//! | the first | the program; after `!`, any other program |
//! | `-f` | this option, anywhere |
//! | `--env=prod` | this option with this value, however the two are joined |
//! | `!word` | not this option or operand, anywhere |
//! | `~word` | this argument, anywhere, exactly as it was given |
//! | `...` | any number of operands |
//! | any other | the next operand, passing over those that may be an option's value |
//!
//! Each word is a list of globs with `|` between them.

use crate::command::call::Call;
use crate::command::glob;

pub(in crate::command) fn matches(pattern: &str, call: &Call) -> bool {
    let (programs, rest) = pattern.split_once(' ').unwrap_or((pattern, ""));
    let is_program =
        programs.strip_prefix('!').map_or_else(|| call.is(programs), |it| !call.is(it));
    is_program && has_words(rest, call)
}

fn has_words(pattern: &str, call: &Call) -> bool {
    let is_given = |word| call.arguments().iter().any(|it| glob::any(word, &it.text));
    // Whether each operand may be the next one.
    let mut next = vec![true];
    let mut skipping = false;
    pattern.split_ascii_whitespace().all(|word| match word.split_at_checked(1) {
        Some(("-", _)) => has_option(word, call),
        Some(("!", word)) if word.contains('=') => !has_option(word, call),
        Some(("!", word)) => !has_option(word, call) && !is_given(word),
        Some(("~", word)) => is_given(word),
        _ if word == "..." => {
            skipping = true;
            true
        }
        _ => {
            let mut reached = false;
            let fits = call.operands_after().enumerate().map(|(at, (before, operand))| {
                reached |= next.get(at) == Some(&true);
                let fits = reached && glob::any(word, &operand.text);
                reached &= skipping || call.may_take_value(before);
                fits
            });
            next = [false].into_iter().chain(fits).collect();
            skipping = false;
            next.contains(&true)
        }
    })
}

fn has_option(word: &str, call: &Call) -> bool {
    let Some((names, values)) = word.split_once('=') else { return call.has(word) };
    call.values(names).any(|value| glob::any(values, &value.text))
        || call.operands_after().any(|(before, it)| {
            !before.contains('=') && glob::any(names, before) && glob::any(values, &it.text)
        })
        || call.arguments().iter().any(|word| {
            word.text
                .split_once('=')
                .is_some_and(|it| glob::any(names, it.0) && glob::any(values, it.1))
        })
}

/// Says what is wrong with a pattern that a person wrote.
pub(crate) fn check(pattern: &str) -> Result<(), &'static str> {
    let program = pattern.split(' ').next().unwrap_or_default();
    let is_shell =
        |word: &str| glob::any(";|&&|>|>>|<", word) || word.split('|').any(str::is_empty);
    if program.is_empty() || program.starts_with(['-', '~']) || program.contains('/') {
        Err("must start with a program's name, without its folder")
    } else if pattern.split_whitespace().any(is_shell) {
        Err("must be one call, with no pipe, list or redirect; write choices as `a|b`")
    } else {
        Ok(())
    }
}
