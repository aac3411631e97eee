//! Sentences, words, and the terms by which two sentences are compared.

use std::collections::BTreeSet;

use unicode_segmentation::UnicodeSegmentation;

use super::claim::pattern;

// A citation after the full stop belongs to the sentence before it.
pattern!(SENTENCE_END = r#"[.!?][*_"”)]*(?: ?\[\d+\])*\s+|\n\s*\n"#);
pattern!(STOP_WORD = "^(?:an?|the|and|or|but|if|of|to|in|on|at|by|for|with|from|as|into|than|then|so|that|this"
    "|these|those|it|its|is|are|was|were|be|been|being|has|have|had|do|does|did|can|could|will|would|may"
    "|should|i|we|you|your|our|he|she|his|her|they|their|them|there|which|who|what|when|also|very|just|yes|about)$");
const ABBREVIATIONS: [&str; 5] = ["e.g", "i.e", " vs", "Mr", "Dr"];

/// The sentences of `text`. A single line break does not end one.
pub(super) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let ends = SENTENCE_END.find_iter(text);
    let ends = ends.filter(|end| !ABBREVIATIONS.iter().any(|it| text[..end.start()].ends_with(it)));
    let mut start = 0;
    ends.map(|end| end.end())
        .chain([text.len()])
        .map(move |end| text[std::mem::replace(&mut start, end)..end].trim())
        .filter(|sentence| !sentence.is_empty())
}

/// The words, numbers and currency signs of `text`, in lower case and with one spelling each.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let is_word = |word: &&str| word.chars().any(char::is_alphanumeric) || is_currency(word);
    text.split_word_bounds().filter(is_word).map(|word| {
        let word = word.trim_matches('_').to_lowercase().replace('’', "'");
        match word.as_str() {
            "usd" | "dollar" | "dollars" => "$".to_owned(),
            "eur" | "euro" | "euros" => "€".to_owned(),
            "gbp" => "£".to_owned(),
            _ if is_figure(&word) => word.trim_end_matches(".00").replace(',', ""),
            _ => word,
        }
    })
}

pub(super) fn is_negation(word: &str) -> bool {
    matches!(word, "not" | "no" | "never" | "cannot" | "neither" | "nor" | "none" | "without")
        || word.ends_with("n't")
}

/// Whether a term must be matched exactly: a number, a version or a currency.
pub(super) fn is_figure(term: &str) -> bool {
    term.bytes().any(|byte| byte.is_ascii_digit()) || is_currency(term)
}

fn is_currency(word: &str) -> bool {
    matches!(word, "$" | "€" | "£" | "¥")
}

/// What one sentence is about.
#[derive(Default)]
pub(super) struct Terms {
    pub(super) all: BTreeSet<String>,
    /// The terms that directly follow a negation.
    negated: BTreeSet<String>,
}

impl Terms {
    pub(super) fn of(words: impl IntoIterator<Item = String>) -> Self {
        let mut terms = Self::default();
        let mut negating = false;
        for word in words {
            if is_negation(&word) {
                negating = true;
            } else if !STOP_WORD.is_match(&word) {
                let term = stem(word);
                if std::mem::take(&mut negating) {
                    terms.negated.insert(term.clone());
                }
                terms.all.insert(term);
            }
        }
        terms
    }

    /// Whether only one of `self` and `source` denies something that both speak of.
    pub(super) fn contradicts(&self, source: &Self) -> bool {
        let we_deny = !self.negated.is_empty();
        let denied_by_source = self.all.iter().any(|term| source.negated.contains(term));
        (we_deny && source.negated.is_empty()) || (denied_by_source && !we_deny)
    }
}

/// Drops the endings of English inflection, so that "shares", "shared" and "sharing" meet.
fn stem(mut word: String) -> String {
    for endings in [&["'s", "ing", "ed", "ly", "s"][..], &["ie", "e", "y", "i"], &["s"]] {
        let mut stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
        if let Some(stem) = stems.find(|stem| stem.len() >= 3) {
            word.truncate(stem.len());
        }
    }
    word
}
