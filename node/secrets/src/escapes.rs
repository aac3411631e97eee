//! Markdown puts a backslash before `_` and `*`, also in the middle of a key.

use std::ops::Range;

const ESCAPED: [char; 9] = ['_', '*', '$', '&', '[', ']', '`', '~', '<'];

/// A text without those backslashes.
pub(crate) struct Unescaped {
    pub text: String,
    /// Where in it each character stands that had one.
    escapes: Vec<usize>,
}

impl Unescaped {
    /// None if `original` has none.
    pub(crate) fn of(original: &str) -> Option<Self> {
        let (mut text, mut escapes, mut done) = (String::new(), Vec::new(), 0);
        for (at, _) in original.match_indices('\\') {
            if original[at + 1..].starts_with(ESCAPED) {
                text += &original[done..at];
                escapes.push(text.len());
                done = at + 1;
            }
        }
        (done > 0).then(|| Self { text: text + &original[done..], escapes })
    }

    /// Where `span` of this text is in the original.
    pub(crate) fn original(&self, span: Range<usize>) -> Range<usize> {
        let moved = |at| at + self.escapes.partition_point(|escape| *escape < at);
        moved(span.start)..moved(span.end)
    }
}
