//! Why the evidence does not bear a sentence out, in a line for the reviewer.

use super::{sentence::Word, spot::Spot};

/// How many bytes of the evidence are shown on each side of the word in question.
const SHOWN: usize = 50;
const MOST_WORDS: usize = 6;

/// One line that says what differs.
pub(super) struct Doubt(pub(super) String);

impl Doubt {
    pub(super) fn differs(ours: &Word, theirs: Spot) -> Self {
        let (ours, word, quote) = (ours.text, theirs.word().text, quoted(theirs));
        Self(format!("it says “{ours}” where the evidence has “{word}”: {quote}"))
    }

    pub(super) fn added_negation(ours: &Word, theirs: Spot) -> Self {
        Self(format!(
            "it says “{}”, and the evidence has no such negation: {}",
            ours.text,
            quoted(theirs)
        ))
    }

    pub(super) fn dropped_negation(theirs: Spot) -> Self {
        Self(format!("it drops the evidence's “{}”: {}", theirs.word().text, quoted(theirs)))
    }

    pub(super) fn missing(words: &[&Word], closest: Option<Spot>) -> Self {
        let words =
            Vec::from_iter(words.iter().take(MOST_WORDS).map(|it| format!("“{}”", it.text)));
        let closest = closest.map(|it| format!("; the closest evidence is {}", quoted(it)));
        Self(format!("nothing supports {}{}", words.join(", "), closest.unwrap_or_default()))
    }
}

fn quoted(spot: Spot) -> String {
    excerpt(spot.sentence.text, spot.offset())
}

/// The whole words of `text` around the byte `at`, on one line and in quotation marks.
pub(super) fn excerpt(text: &str, at: usize) -> String {
    let start = text.floor_char_boundary(at.saturating_sub(SHOWN));
    let end = text.ceil_char_boundary(start + 2 * SHOWN);
    let parts = text[start..end].split(|c: char| c.is_whitespace() || c.is_control());
    let mut words = Vec::from_iter(parts.filter(|it| !it.is_empty()));
    if let ([first, _, ..], true) = (&mut words[..], start > 0) {
        *first = "…";
    }
    if let ([_, .., last], true) = (&mut words[..], end < text.len()) {
        *last = "…";
    }
    format!("“{}”", words.join(" "))
}
