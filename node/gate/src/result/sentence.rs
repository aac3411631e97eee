//! Sentences, and the words by which two of them are compared.

use super::{
    figure,
    lexicon::{Class, Language, Sense},
    pattern::pattern,
};

// A citation after the full stop belongs to the sentence before it.
pattern!(END = r#"[.!?][*_"”)]*(?: ?\[\d+\])*\s+|\n\s*\n"#);
pattern!(NO_END = r"(?:\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr|Prof|Inc|approx|ca|bzw|Mio|Mrd|Nr|env|z|z\. ?B|d\. ?h|p\. ?ex)"
    r"|\b(?:[Aa]m|[Vv]om|[Zz]um|[Dd]e[mnr]|bis|[Aa]b|[Ss]eit) \d\d?)$");

/// The sentences of `text`. A single line break does not end one.
pub(super) fn split(text: &str) -> impl Iterator<Item = &str> {
    let ends = END.find_iter(text).filter(|end| {
        let before = &text[text.floor_char_boundary(end.start().saturating_sub(12))..end.start()];
        !(end.as_str().starts_with('.') && NO_END.is_match(before))
    });
    let mut start = 0;
    ends.map(|end| end.end())
        .chain([text.len()])
        .map(move |end| text[std::mem::replace(&mut start, end)..end].trim())
        .filter(|sentence| !sentence.is_empty())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// A proper name or an identifier.
    Name,
    /// A number, a version, a month, or any word with a digit.
    Figure,
    Negation,
}

pub(super) struct Word<'a> {
    pub(super) text: &'a str,
    pub(super) kind: Kind,
    pub(super) stem: String,
    pub(super) sense: Option<Sense>,
    /// The stem that its prefix turns into the opposite.
    pub(super) reversed: Option<String>,
    pub(super) clause: usize,
    /// Whether a negation reaches it.
    pub(super) is_denied: bool,
}

impl Word<'_> {
    /// What it shares with its inflections and synonyms.
    pub(super) fn key(&self) -> &str {
        self.sense.map_or(&self.stem, |sense| sense.name)
    }

    pub(super) fn is(&self, class: Class) -> bool {
        self.sense.is_some_and(|sense| sense.class == class)
    }

    pub(super) fn opposes(&self, other: &Self) -> bool {
        self.sense.zip(other.sense).is_some_and(|(one, other)| one.excludes(other))
            || self.reversed.as_ref() == Some(&other.stem)
            || other.reversed.as_ref() == Some(&self.stem)
    }

    /// Whether it is a name, the first word of a sentence, or a German noun.
    pub(super) fn may_be_name(&self) -> bool {
        let is_plain = self.kind == Kind::Plain && self.sense.is_none();
        self.kind == Kind::Name || (is_plain && self.text.starts_with(char::is_uppercase))
    }

    pub(super) fn is_month(&self) -> bool {
        self.stem.starts_with(figure::MONTH)
    }
}

/// A sentence without its grammar words.
pub(super) struct Sentence<'a> {
    pub(super) text: &'a str,
    pub(super) language: Language,
    pub(super) words: Vec<Word<'a>>,
}
