//! A word in its sentence, and how alike the surroundings of two words are.

use super::sentence::{Kind, Sentence, Word};

/// How many words on each side make up a word's surroundings.
const WINDOW: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    pub(super) sentence: &'a Sentence<'a>,
    pub(super) at: usize,
}

impl<'a> Spot<'a> {
    pub(super) fn all_in(sentence: &'a Sentence<'a>) -> impl Iterator<Item = Self> + Clone {
        (0..sentence.words.len()).map(move |at| Self { sentence, at })
    }

    pub(super) fn word(self) -> &'a Word<'a> {
        &self.sentence.words[self.at]
    }

    /// Where the word starts in the sentence's text.
    pub(super) fn offset(self) -> usize {
        self.word().text.as_ptr().addr() - self.sentence.text.as_ptr().addr()
    }

    /// The key of the word so many steps on.
    pub(super) fn beside(self, steps: isize) -> Option<&'a str> {
        self.sentence.words.get(self.at.checked_add_signed(steps)?).map(Word::key)
    }

    pub(super) fn shares_neighbour(self, other: Spot, steps: isize) -> bool {
        self.beside(steps).is_some_and(|it| Some(it) == other.beside(steps))
    }

    /// Whether `other` stands between the same words.
    pub(super) fn has_place_of(self, other: Spot) -> bool {
        let (ours, theirs) = (self.sides(), other.sides());
        let same = |our: Option<&Word>, their: Option<&Word>| {
            our.is_none_or(|it| Some(it.key()) == their.map(Word::key))
        };
        same(ours.0.last(), theirs.0.last()) && same(ours.1.first(), theirs.1.first())
    }

    /// The words that are around both. A next neighbour counts 1, and one farther off less.
    pub(super) fn likeness(self, other: Spot) -> f32 {
        let shared = |(word, nearness): (&Word, f32)| {
            let same = other.around().filter(|(it, _)| it.key() == word.key());
            same.map(|(_, it)| it.min(nearness)).fold(0.0, f32::max)
        };
        self.around().map(shared).sum()
    }

    fn around(self) -> impl Iterator<Item = (&'a Word<'a>, f32)> {
        let (before, after) = self.sides();
        let window = before.iter().rev().zip(1..=WINDOW).chain(after.iter().zip(1..=WINDOW));
        window.filter(|(it, _)| it.kind != Kind::Negation).map(move |(word, distance)| {
            let nearness = (distance as f32).sqrt().recip();
            (word, if word.clause == self.word().clause { nearness } else { nearness / 2.0 })
        })
    }

    /// Whether the next word is the rest of the same name.
    pub(super) fn starts_name(self) -> bool {
        let next = Self { at: self.at + 1, ..self };
        self.word().may_be_name()
            && self.sentence.words.get(next.at).is_some_and(|it| it.kind == Kind::Name)
            && self.offset() + self.word().text.len() + 1 == next.offset()
    }

    /// The words before and after it, or before and after the name that it is half of.
    fn sides(self) -> (&'a [Word<'a>], &'a [Word<'a>]) {
        let ends_name = self.at > 0 && Self { at: self.at - 1, ..self }.starts_name();
        let words = &self.sentence.words;
        let after = self.at + 1 + usize::from(self.starts_name());
        (&words[..self.at - usize::from(ends_name)], &words[after..])
    }
}
