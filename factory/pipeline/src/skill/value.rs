//! A value in frontmatter, and how to write one so that every YAML reader takes it the same way.

use std::{borrow::Cow, fmt::Write};

/// A YAML value whose scalars are the text as typed, never a number or a date.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Value {
    Text(String),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
}

impl Value {
    pub(super) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::List(_) | Self::Map(_) => None,
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(it, _)| it == key).map(|(_, value)| value)
    }

    /// Text as it is; a list or a map in brackets.
    pub(super) fn to_text(&self) -> Cow<'_, str> {
        self.as_text().map_or_else(|| self.flow().into(), Into::into)
    }

    /// The value as YAML on one line.
    pub(super) fn flow(&self) -> String {
        match self {
            Self::Text(text) => flow_scalar(text),
            Self::List(items) => {
                format!("[{}]", items.iter().map(Self::flow).collect::<Vec<_>>().join(", "))
            }
            Self::Map(entries) => {
                let entry = |(key, value): &(String, Self)| {
                    format!("{}: {}", flow_scalar(key), value.flow())
                };
                format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// A measure of the memory that a copy takes.
    pub(super) fn size(&self) -> usize {
        1 + match self {
            Self::Text(text) => text.len(),
            Self::List(items) => items.iter().map(Self::size).sum(),
            Self::Map(entries) => entries.iter().map(|(key, value)| key.len() + value.size()).sum(),
        }
    }
}

/// A line of a mapping whose value is text.
pub(super) fn line(key: &str, text: &str) -> String {
    format!("{}: {}\n", scalar(key), scalar(text))
}

/// `text` as a scalar that reads as text: bare if it is a plain word, else in quotes.
pub(super) fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        && !text.contains("---")
        && !KEYWORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_word { text.into() } else { quoted(text) }
}

/// Leaves `true` and `3` bare, and a hint such as `[path/to/file | --all]` as it was typed.
fn flow_scalar(text: &str) -> String {
    let starts_bare = text.starts_with(|c: char| c.is_alphanumeric() || "<./(".contains(c));
    let is_bare = (starts_bare || text.starts_with("--"))
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " -_./|()<>=+*".contains(c));
    if is_bare { text.into() } else { quoted(text) }
}

/// `text` in double quotes, on one line.
pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            // Some readers end the frontmatter at three hyphens, wherever they are.
            '-' if quoted.ends_with("--") => quoted.push_str("\\x2d"),
            c if is_unprintable(c) => {
                write!(quoted, "\\u{:04x}", u32::from(c)).expect("a string takes any text");
            }
            c => quoted.push(c),
        }
    }
    quoted + "\""
}

/// Whether some YAML reader refuses the character, or breaks the line at it.
pub(super) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
