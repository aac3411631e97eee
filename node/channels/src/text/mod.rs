//! An answer is Markdown that a document or a model wrote. It is taken apart into text, bold, code
//! and addresses, and written anew for each service. So none of its own markup gets there.

mod dialects;
mod spans;
mod split;
#[cfg(test)]
mod tests;

pub(crate) use self::dialects::{DISCORD, GITHUB, LINEAR, SLACK, TELEGRAM, WHATSAPP};

/// How a service writes text, and how much it takes at once.
pub(crate) struct Dialect {
    limit: usize,
    /// A text's length, in the service's own unit.
    length: fn(&str) -> usize,
    /// Markup that is closed in itself, and shows the text as it is.
    write: fn(Style, &str) -> String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Style {
    Plain,
    Bold,
    /// Within a line. It has no backtick.
    Code,
    /// Lines of code.
    Block,
    /// A web address. It has no space, backtick or angle bracket.
    Link,
}

/// `text` without `mention`, if it has that outside code and quotations. Case does not count.
pub(crate) fn addressed(text: &str, mention: &str) -> Option<String> {
    let (lower, mention) = (text.to_ascii_lowercase(), mention.to_ascii_lowercase());
    let (quoted, in_name) =
        (spans::quoted(text), |it: char| it.is_alphanumeric() || "-_/".contains(it));
    let (at, _) = lower.match_indices(&mention).find(|(at, _)| {
        let (before, after) = (&text[..*at], &text[at + mention.len()..]);
        let is_whole = !before.ends_with(in_name) && !after.starts_with(in_name);
        (is_whole || mention.ends_with('>')) && !quoted.iter().any(|range| range.contains(at))
    })?;
    let after = text[at + mention.len()..].trim_start_matches([',', ':', ' ']);
    Some([&text[..at], after].concat().trim().into())
}
