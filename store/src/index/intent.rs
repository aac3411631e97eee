//! Which words of an intent count, and how much.

use std::{
    collections::{BTreeSet, HashSet},
    ptr,
};

use super::{
    filler::{self, Listed},
    language::{Language, Stems},
    words::{self, Form, Words},
};

/// Together they bound the work of a search, and fit one bit each in a `u64`.
const MAX_CONTENT_TERMS: usize = 48;
const MAX_FILLER_TERMS: usize = 16;

/// The words of an intent that carry meaning, as typed, in order and each once.
pub fn content_words(text: &str) -> Vec<String> {
    typed(terms(text).iter().filter(|term| term.role.is_content()))
}

/// The same words, each in a form that its other forms have too.
pub fn stems(text: &str) -> BTreeSet<String> {
    let content = terms(text).into_iter().filter(|term| term.role.is_content());
    content.map(|IntentTerm { stems: [english, ..], .. }| english).collect()
}

/// Whether a search for `intent` could find `text`.
pub fn share_a_word(text: &str, intent: &str) -> bool {
    let held: HashSet<_> = terms(text).into_iter().flat_map(|term| term.stems).collect();
    let mut sought = terms(intent).into_iter().filter(|term| term.role.is_content());
    sought.any(|term| term.stems.iter().any(|stem| held.contains(stem)))
}

/// One thing to look up.
#[derive(Debug)]
pub(super) struct IntentTerm<'a> {
    /// The word that it came from, as typed.
    word: &'a str,
    /// One for each language.
    pub(super) stems: [String; 3],
    pub(super) role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A word that says what the intent is about.
    Subject,
    /// A piece of such a word, which overlaps with its other pieces.
    Piece,
    /// A word such as "use" or "best".
    Vague,
    /// A word such as "how" or "the". It can order matches, and never makes one.
    Filler,
}

impl Role {
    pub(super) fn is_content(self) -> bool {
        self != Self::Filler
    }
}

/// The terms that a search for `text` looks up: at most 64.
pub(super) fn searched_terms(text: &str) -> Vec<IntentTerm<'_>> {
    let (mut content, filler): (Vec<_>, Vec<_>) =
        terms(text).into_iter().partition(|term| term.role.is_content());
    if content.len() > MAX_CONTENT_TERMS {
        // The question comes before or after what was pasted.
        content.drain(MAX_CONTENT_TERMS / 2..content.len() - MAX_CONTENT_TERMS / 2);
    }
    content.extend(filler.into_iter().take(MAX_FILLER_TERMS));
    content
}

/// The words that `terms` came from, each once.
pub(super) fn typed<'a>(terms: impl Iterator<Item = &'a IntentTerm<'a>>) -> Vec<String> {
    let mut words: Vec<_> = terms.map(|term| term.word).collect();
    words.dedup_by(|a, b| ptr::eq(*a, *b));
    words.into_iter().map(String::from).collect()
}

fn terms(text: &str) -> Vec<IntentTerm<'_>> {
    let mut spelled = Vec::new();
    for word in Words(text) {
        words::spellings(word, |form, spelling| spelled.push((word, form, spelling)));
    }
    let (english, mut stems) = (Language::of(text) == Language::English, Stems::default());
    let mut seen = HashSet::new();
    let terms = spelled.iter().map(|(word, form, spelling)| IntentTerm {
        word,
        stems: Language::ALL.map(|language| {
            let mut term = spelling.clone();
            stems.apply(language, &mut term);
            term
        }),
        role: role(*form, spelling, english),
    });
    terms.filter(|term| seen.insert((term.stems[0].clone(), term.role.is_content()))).collect()
}

fn role(form: Form, spelling: &str, english: bool) -> Role {
    match (form, filler::listed(spelling)) {
        (Form::Gram, _) if spelling.contains(filler::is_particle) => Role::Filler,
        (Form::Gram | Form::Joined, _) => Role::Piece,
        (Form::Part, None) => Role::Subject,
        (Form::Part, Some(Listed::Homograph)) if english => Role::Subject,
        (Form::Part, Some(Listed::Vague)) => Role::Vague,
        (Form::Part, Some(_)) => Role::Filler,
    }
}
