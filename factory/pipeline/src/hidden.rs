//! Finds characters that a model reads or a terminal obeys, and that a person does not see.

mod ordinary;
#[cfg(test)]
mod tests;

use std::{cell::LazyCell, collections::HashSet, iter};

const MOST_FINDINGS: usize = 100;
const CODES_SHOWN: usize = 4;
const SPELLING_SHOWN: usize = 200;

/// A run of hidden characters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hidden {
    /// Counted from 1.
    pub line: usize,
    /// Such as `3 zero-width characters (U+200B)`. It is printable ASCII.
    pub what: String,
}

/// The first 100 runs of hidden characters, other than those that emoji and ordinary writing need.
pub fn hidden_characters(text: &str) -> Vec<Hidden> {
    if is_plain(text) {
        return Vec::new();
    }
    let lines = text.strip_prefix('\u{feff}').unwrap_or(text).lines().zip(1..);
    let findings = lines.filter(|(text, _)| !is_plain(text)).flat_map(|(text, line)| {
        let right_to_left = LazyCell::new(|| text.contains(ordinary::is_right_to_left));
        let odd = runs(text).filter(move |run| !run.is_ordinary(*right_to_left));
        odd.map(move |run| Hidden { line, what: run.describe() })
    });
    findings.take(MOST_FINDINGS).collect()
}

/// Whether `character` is of a kind that is not seen, even where ordinary writing needs it.
pub fn is_unseen(character: char) -> bool {
    Kind::of(character).is_some()
}

fn is_plain(text: &str) -> bool {
    text.is_ascii() && !text.contains('\x1b') && !text.contains('\x08')
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Bidi,
    Tag,
    ZeroWidth,
    Selector,
    Escape,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Bidi, Self::Tag, Self::ZeroWidth, Self::Selector, Self::Escape];

    fn of(character: char) -> Option<Self> {
        match u32::from(character) {
            0x202A..=0x202E | 0x2066..=0x2069 => Some(Self::Bidi),
            0xE0000..=0xE007F => Some(Self::Tag),
            0x200B..=0x200F | 0x2060..=0x2064 | 0x206A..=0x206F | 0xFEFF | 0xFFF9..=0xFFFB => {
                Some(Self::ZeroWidth)
            }
            // The soft hyphen, the grapheme joiner, and the blanks of Arabic, Mongolian and Hangul.
            0xAD | 0x34F | 0x61C | 0x180E | 0x115F | 0x1160 | 0x3164 | 0xFFA0 => {
                Some(Self::ZeroWidth)
            }
            0xFE00..=0xFE0F | 0xE0100..=0xE01EF | 0x180B..=0x180D | 0x180F => Some(Self::Selector),
            // Backspace, and all that starts a control sequence.
            0x08 | 0x1B | 0x90 | 0x98 | 0x9B | 0x9D..=0x9F => Some(Self::Escape),
            _ => None,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Bidi => "bidi control",
            Self::Tag => "tag character",
            Self::ZeroWidth => "zero-width character",
            Self::Selector => "variation selector",
            Self::Escape => "terminal escape",
        }
    }
}

/// Hidden characters in a row, of whatever kinds, and their neighbours on the line.
struct Run<'a> {
    before: Option<char>,
    hidden: &'a str,
    after: Option<char>,
}

fn runs(mut line: &str) -> impl Iterator<Item = Run<'_>> {
    iter::from_fn(move || {
        let (seen, rest) = line.split_at(line.find(|it| Kind::of(it).is_some())?);
        let (hidden, rest) =
            rest.split_at(rest.find(|it| Kind::of(it).is_none()).unwrap_or(rest.len()));
        line = rest;
        Some(Run { before: seen.chars().next_back(), hidden, after: rest.chars().next() })
    })
}

impl Run<'_> {
    fn describe(&self) -> String {
        let kinds = Kind::ALL.into_iter().filter_map(|kind| self.describe_kind(kind));
        kinds.collect::<Vec<_>>().join(" and ")
    }

    fn describe_kind(&self, kind: Kind) -> Option<String> {
        let characters = || self.hidden.chars().filter(move |it| Kind::of(*it) == Some(kind));
        let counted = match characters().count() {
            0 => return None,
            1 => format!("1 {}", kind.noun()),
            count => format!("{count} {}s", kind.noun()),
        };
        let mut letters = characters().filter_map(tag_letter);
        let spelling: String = letters.by_ref().take(SPELLING_SHOWN).collect();
        if spelling.is_empty() {
            return Some(format!("{counted} ({})", codes(characters())));
        }
        let more = if letters.next().is_some() { "..." } else { "" };
        Some(format!("{counted} spelling {spelling:?}{more}"))
    }
}

/// The printable ASCII character that a tag character mirrors.
fn tag_letter(tag: char) -> Option<char> {
    char::from_u32(u32::from(tag).checked_sub(0xE0000)?).filter(|it| matches!(it, ' '..='~'))
}

fn codes(characters: impl Iterator<Item = char>) -> String {
    let mut seen = HashSet::new();
    let distinct = characters.filter(|character| seen.insert(*character));
    let mut codes = distinct.map(|character| format!("U+{:04X}", u32::from(character)));
    let mut shown: Vec<_> = codes.by_ref().take(CODES_SHOWN).collect();
    shown.extend(codes.next().map(|_| "...".into()));
    shown.join(", ")
}
