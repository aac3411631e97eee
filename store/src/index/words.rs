//! From text to words, and from a word to the terms by which it is found.

use std::{iter, ops::RangeInclusive};

use tantivy::tokenizer::{TextAnalyzer, Token, TokenStream, Tokenizer};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::language::{Language, Stems};

/// Longer terms are data, such as base64, that nobody types.
const MAX_TERM_BYTES: usize = 128;
const ACCENTS: RangeInclusive<char> = '\u{300}'..='\u{36f}';

/// The words of a text as typed. `--no-verify`, `std::mem::take` and `C++` are one word each, and
/// so is a run of a script that is written without spaces.
pub(super) struct Words<'a>(pub(super) &'a str);

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.0;
        // Most stand between two spaces.
        if let [b' ', after @ ..] = text.as_bytes()
            && let Some(length @ 1..) = after.iter().position(|it| !it.is_ascii_alphanumeric())
            && after[length].is_ascii_whitespace()
        {
            self.0 = &text[1 + length..];
            return Some(&text[1..=length]);
        }
        let start = text.find(char::is_alphanumeric)?;
        let (before, word) = text.split_at(start);
        let rest = if word.starts_with(is_unspaced) {
            word.trim_start_matches(is_unspaced)
        } else {
            after_spaced_word(word)
        };
        let lead = before.strip_suffix("--").or(before.strip_suffix('-'));
        let flag = lead.filter(|lead| lead.is_empty() || lead.ends_with(is_flag_boundary));
        let start = flag.map_or(start, str::len);
        self.0 = rest;
        Some(&text[start..text.len() - rest.len()])
    }
}

fn is_flag_boundary(c: char) -> bool {
    c.is_whitespace() || "`'\"([|".contains(c)
}

fn after_spaced_word(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_letter);
        let joined = text.strip_prefix("::").or(text.strip_prefix(['_', '-', '.', '[', ']']));
        match joined {
            Some(rest) if rest.starts_with(is_letter) => text = rest,
            _ => break,
        }
    }
    let suffixed = text.strip_prefix("++").or(text.strip_prefix('#'));
    suffixed.filter(|rest| !rest.starts_with(char::is_alphabetic)).unwrap_or(text)
}

fn is_letter(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c)
}

/// Thai, kana, Han and Hangul, in which spaces do not set words apart.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{e4e}' | '\u{3005}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{323af}')
}

/// How a spelling relates to the word that it came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// A plain word, or one part of a compound.
    Part,
    /// Neighbouring parts run together, or a flag with its dash. It sets the word as typed apart
    /// from its parts in any order, and lets `wi-fi` meet `wifi`.
    Joined,
    /// One or two characters of an unspaced script.
    Gram,
}

/// Calls `found` with each spelling of `word`, in lower case and without accents.
pub(super) fn spellings(word: &str, mut found: impl FnMut(Form, String)) {
    let mut found = |form, spelling: String| {
        if spelling.len() <= MAX_TERM_BYTES {
            found(form, spelling);
        }
    };
    let word = fold(word);
    if word.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return found(Form::Part, word);
    }
    if word.contains(is_unspaced) {
        let mut previous = None;
        for c in word.chars().filter(|c| is_unspaced(*c)) {
            found(Form::Gram, c.into());
            if let Some(previous) = previous.replace(c) {
                found(Form::Gram, String::from_iter([previous, c]));
            }
        }
        return;
    }
    // The parts of a version or an address mean nothing apart.
    if word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return found(Form::Part, word);
    }
    let is_joint = |c| matches!(c, '_' | '-' | '.' | ':' | '[' | ']');
    let parts: Vec<_> = word.split(is_joint).filter(|part| !part.is_empty()).collect();
    parts.iter().for_each(|part| found(Form::Part, (*part).into()));
    parts.windows(2).for_each(|pair| found(Form::Joined, pair.concat()));
    if parts.len() > 2 {
        found(Form::Joined, parts.concat());
    }
    if word.starts_with('-') {
        found(Form::Joined, format!("-{}", parts.concat()));
    }
}

fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let plain = word.nfkd().filter(|c| !ACCENTS.contains(c)).nfc().flat_map(char::to_lowercase);
    plain.collect::<String>().replace('ß', "ss").replace('œ', "oe").replace('ς', "σ")
}

/// `Hash` and `Map` of `HashMap`; nothing for a word with no capital inside.
fn humps(word: &str) -> impl Iterator<Item = &str> {
    let starts = word.as_bytes().windows(2).enumerate().filter_map(|(at, pair)| {
        (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).then_some(at + 1)
    });
    let mut start = 0;
    starts
        .chain(iter::once(word.len()))
        .map(move |end| &word[std::mem::replace(&mut start, end)..end])
        .filter(move |hump| hump.len() < word.len() && hump.chars().all(is_letter))
}

/// Turns a document's text into terms.
pub(super) fn analyzer() -> TextAnalyzer {
    TextAnalyzer::from(Terms { stems: Stems::default() })
}

/// How many terms [`analyzer`] makes of `text`.
pub(super) fn count_terms(text: &str) -> usize {
    let mut count = 0;
    Words(text).for_each(|word| all_spellings(word, |_| count += 1));
    count
}

fn all_spellings(word: &str, mut found: impl FnMut(String)) {
    iter::once(word)
        .chain(humps(word))
        .for_each(|word| spellings(word, |_, spelling| found(spelling)));
}

/// Whether its only spelling is itself in lower case. Most words are so, and need no allocation.
fn is_plain(word: &str) -> bool {
    let Some((first, rest)) = word.as_bytes().split_first() else { return false };
    word.len() <= MAX_TERM_BYTES
        && first.is_ascii_alphanumeric()
        && rest.iter().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}

#[derive(Clone)]
struct Terms {
    stems: Stems,
}

struct TermStream<'a> {
    words: Words<'a>,
    language: Language,
    stems: &'a mut Stems,
    pending: Vec<String>,
    token: Token,
}

impl Tokenizer for Terms {
    type TokenStream<'a> = TermStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> TermStream<'a> {
        let token = Token { position: 0, ..Token::default() };
        TermStream {
            words: Words(text),
            language: Language::of(text),
            stems: &mut self.stems,
            pending: Vec::new(),
            token,
        }
    }
}

impl TokenStream for TermStream<'_> {
    fn advance(&mut self) -> bool {
        let spelling = &mut self.token.text;
        loop {
            if let Some(pending) = self.pending.pop() {
                *spelling = pending;
                break;
            }
            let Some(word) = self.words.next() else { return false };
            if is_plain(word) {
                word.clone_into(spelling);
                spelling.make_ascii_lowercase();
                break;
            }
            all_spellings(word, |spelling| self.pending.push(spelling));
        }
        self.stems.apply(self.language, spelling);
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}
