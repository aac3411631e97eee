//! Splits code in another language into names, strings and signs.

use crate::command::value::{UNKNOWN, Value};

pub(super) enum Token<'a> {
    Name(&'a str),
    /// A string, or unknown if something is interpolated in it.
    Text(Value),
    Sign(char),
}

pub(super) fn tokens(code: &str) -> Vec<Token<'_>> {
    let is_name = |it: char| it.is_alphanumeric() || it == '_' || it == '.';
    let mut tokens = Vec::new();
    let mut rest = code.trim_start();
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if is_name(first) {
            length = rest.find(|it| !is_name(it)).unwrap_or(rest.len());
            tokens.push(Token::Name(&rest[..length]));
        } else if let Some((text, quotes)) = long_string(rest).or_else(|| string(rest, first)) {
            length = text.len() + quotes;
            let interpolates =
                text.contains([UNKNOWN, '\\']) || text.contains("#{") || text.contains("${");
            tokens.push(Token::Text(if interpolates {
                Value::unknown()
            } else {
                Value::written(text)
            }));
        } else if (rest.starts_with("# ") || rest.starts_with("// "))
            && code[..code.len() - rest.len()].trim_end_matches(' ').ends_with('\n')
        {
            length = rest.find('\n').unwrap_or(rest.len());
        } else {
            tokens.push(Token::Sign(first));
        }
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The inside of the string in triple quotes that `code` starts with, and the length of its quotes.
fn long_string(code: &str) -> Option<(&str, usize)> {
    let quotes = ["\"\"\"", "'''"].into_iter().find(|it| code.starts_with(it))?;
    Some((code[3..].split_once(quotes)?.0, 6))
}

/// The same of any other string. It must end on the same line, or an
/// apostrophe in a comment would hide the code after it.
fn string(code: &str, quote: char) -> Option<(&str, usize)> {
    let inside = code.strip_prefix(['"', '\'', '`'])?;
    let mut escaped = false;
    let end = inside.find(|it| {
        let ends = it == '\n' || (it == quote && !escaped);
        escaped = it == '\\' && !escaped;
        ends
    })?;
    inside[end..].starts_with(quote).then(|| (&inside[..end], 2))
}
